//! Any text is either refused with a message, or is a valid matrix that prints and reads back.

#![no_main]

use nodematrix::{Error, Shape, text};

fn read(input: &[u8]) -> Result<(Shape, Vec<f32>), Error> {
    let mut values = Vec::new();
    let shape = text::read(input, |row| values.extend_from_slice(row))?;
    Ok((shape, values))
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (shape, values) = match read(input) {
        Ok(matrix) => matrix,
        Err(error) => {
            // The message must be a C string, and valid in every server encoding.
            let message = error.to_string();
            assert!(message.is_ascii() && !message.contains('\0'), "{message:?}");
            return;
        }
    };
    assert_eq!(values.len(), shape.values());
    assert!(values.iter().all(|value| value.is_finite()));

    let mut printed = Vec::new();
    text::write(shape, &values, |piece| printed.extend_from_slice(piece));
    let (same_shape, same_values) = read(&printed).unwrap();
    assert_eq!(same_shape, shape);
    assert_eq!(
        bytemuck::cast_slice::<_, u32>(&same_values),
        bytemuck::cast_slice::<_, u32>(&values)
    );
});
