//! Any bytes are either refused, or are a graph that equals itself by every measure.

#![no_main]

use labelgraph::{Pause, stored};
use matching::edit::{Costs, Goal, Solver};
use matching::{Features, Signature, fingerprint};

const NEVER: Pause = &|| ();

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(graph) = stored::read(input) else { return };
    let reversed = graph.renumbered(&Vec::from_iter((0..graph.nodes().len() as u16).rev()));
    assert_eq!(fingerprint(&graph, NEVER), fingerprint(&reversed, NEVER));
    Signature::of(&graph, &mut Features::default(), drop);
    let bounds = Solver::default().bounds(&graph, &Goal::new(reversed, Costs::UNIT), 50_000, NEVER);
    assert_eq!(bounds.lower, 0.0);
});
