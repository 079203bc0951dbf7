//! Any bytes are either refused, or are the one binary form of a valid matrix.

#![no_main]

use nodematrix::binary;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut values = Vec::new();
    let shape = match binary::read(input, |row| values.extend_from_slice(row)) {
        Ok(shape) => shape,
        Err(error) => return assert!(error.to_string().is_ascii()),
    };
    assert_eq!(values.len(), shape.values());
    assert!(values.iter().all(|value| value.is_finite()));

    let mut written = Vec::new();
    binary::write(shape, &values, |piece| written.extend_from_slice(piece));
    assert_eq!(written, input);
});
