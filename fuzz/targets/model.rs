//! Any bytes are either refused, or are a model that runs without overflow and keeps its promises.

#![no_main]

#[path = "../../crates/embed/tests/files/mod.rs"]
mod files;

use embed::{Task, stored};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    files::is_accepted(input);
    if let Ok(file) = stored::from_text(input) {
        assert!(stored::to_text(&file).eq_ignore_ascii_case(input.trim_ascii()));
    }
    // Chance would never find a whole file, so the input also says what to change in a good one.
    let task = if input.len().is_multiple_of(2) { Task::Edit } else { Task::Subgraph };
    let mut file = files::file(task, |_| 200);
    for &[low, high, byte] in input.as_chunks().0 {
        let position = usize::from(u16::from_le_bytes([low, high])) % file.len();
        file[position] = byte;
    }
    files::is_accepted(&file);
});
