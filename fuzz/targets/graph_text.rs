//! Any JSON or SMILES is either refused with a message, or is a graph that both forms give back.

#![no_main]

use labelgraph::{Pause, stored, text};

const NEVER: Pause = &|| ();

libfuzzer_sys::fuzz_target!(|input: &str| {
    match text::read(input, NEVER) {
        // The server passes no text with a zero byte, and takes no message with one.
        Err(error) => assert!(input.contains('\0') || !error.to_string().contains('\0')),
        Ok(graph) => {
            let mut printed = String::new();
            text::write(&graph, |piece| printed.push_str(piece));
            assert_eq!(text::read(&printed, NEVER).unwrap(), graph);
            assert_eq!(stored::read(&stored::write(&graph)).unwrap(), graph);
        }
    }
});
