//! Any options of a measure are either refused, or read back alike and give a value in its range.

#![no_main]

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use alignment::{Chosen, Cloud, Pair};

/// Options can ask for any amount of work, which is cancelled after so many polls.
const PATIENCE: u32 = 2000;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let values: [f32; 60] = std::array::from_fn(|at| (at * at % 17) as f32);
    let pair = Pair::new(Cloud::new(&values[..24], 2), Cloud::new(&values[24..], 3)).unwrap();
    let _ = Chosen::parse(&Chosen::names(), input);
    for name in Chosen::names() {
        let Ok(chosen) = Chosen::parse(&[name], input) else { continue };
        let Chosen { measure, options } = &chosen[0];
        assert_eq!(Chosen::parse(&[name], options).unwrap()[0].measure.name(), name);
        let polls = AtomicU32::new(0);
        let stop = || polls.fetch_add(1, Relaxed) > PATIENCE;
        if let Ok(value) = measure.bytes(pair.size()).and_then(|_| measure.value(pair, &stop)) {
            let [least, most] = measure.range();
            assert!((least..=most).contains(&value), "{measure:?} is {value}");
        }
    }
});
