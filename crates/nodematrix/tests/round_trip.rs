//! What is written reads back to the same bits, and no input makes a reader misbehave.

use nodematrix::{Error, MAX_DIMS, MAX_VALUES, Shape, binary, text};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

#[derive(Clone, Copy, Debug)]
enum Form {
    Text,
    Binary,
}

impl Form {
    fn write(self, shape: Shape, values: &[f32]) -> Vec<u8> {
        let mut bytes = Vec::new();
        match self {
            Self::Text => text::write(shape, values, |piece| bytes.extend(piece)),
            Self::Binary => binary::write(shape, values, |piece| bytes.extend(piece)),
        }
        bytes
    }

    fn read(self, bytes: &[u8]) -> Result<(Shape, Vec<f32>), Error> {
        let mut values = Vec::new();
        let shape = match self {
            Self::Text => text::read(bytes, |row| values.extend(row)),
            Self::Binary => binary::read(bytes, |row| values.extend(row)),
        }?;
        Ok((shape, values))
    }
}

fn bits(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}

fn random_value(rng: &mut SmallRng) -> f32 {
    const EDGES: [f32; 7] = [0.0, -0.0, 1e-45, f32::MIN_POSITIVE, f32::MAX, f32::MIN, 10.0];
    let any = f32::from_bits(rng.random());
    if any.is_finite() && rng.random_ratio(9, 10) { any } else { *EDGES.choose(rng).unwrap() }
}

fn random_matrix(rng: &mut SmallRng) -> (Shape, Vec<f32>) {
    let shape = Shape::new(rng.random_range(1..8), rng.random_range(1..8)).unwrap();
    let values = (0..shape.values()).map(|_| random_value(rng)).collect();
    (shape, values)
}

#[test]
fn both_forms_keep_every_bit() {
    let mut rng = SmallRng::seed_from_u64(1);
    for _ in 0..20_000 {
        let (shape, values) = random_matrix(&mut rng);
        for form in [Form::Text, Form::Binary] {
            let (read_shape, read) = form.read(&form.write(shape, &values)).unwrap();
            assert_eq!((read_shape, bits(&read)), (shape, bits(&values)), "{form:?}");
        }
    }
}

#[test]
fn text_is_as_short_as_the_standard_librarys_and_the_largest_matrix_fits_a_gigabyte() {
    let significant = |number: &str| {
        let mantissa = number.split('e').next().unwrap();
        let digits: String = mantissa.chars().filter(char::is_ascii_digit).collect();
        digits.trim_matches('0').len()
    };
    let mut rng = SmallRng::seed_from_u64(2);
    for _ in 0..200_000 {
        let value = random_value(&mut rng);
        let written = Form::Text.write(Shape::new(1, 1).unwrap(), &[value]);
        let written = String::from_utf8(written).unwrap();
        assert_eq!(significant(&written), significant(&format!("{value:e}")));
        // A further row would add its own text and a comma, but not the outer brackets.
        assert!((written.len() - 1) * MAX_VALUES < 1 << 30, "{written}");
    }
}

#[test]
fn damaged_input_is_refused_or_gives_a_valid_matrix() {
    let mut rng = SmallRng::seed_from_u64(3);
    for form in [Form::Text, Form::Binary] {
        let (mut accepted, mut refused) = (0, 0);
        for _ in 0..50_000 {
            let (shape, values) = random_matrix(&mut rng);
            let mut bytes = form.write(shape, &values);
            let at = rng.random_range(0..bytes.len());
            let byte = *b"[]{},. \n-e9n\0\x7f\xff".choose(&mut rng).unwrap();
            match rng.random_range(0..3) {
                0 => bytes[at] = byte,
                1 => bytes.insert(at, byte),
                _ => _ = bytes.remove(at),
            }
            match form.read(&bytes) {
                Ok((shape, values)) => {
                    assert_eq!(shape.values(), values.len());
                    assert!(values.iter().all(|value| value.is_finite()));
                    accepted += 1;
                }
                Err(error) => {
                    assert!(format!("{error}{}", error.detail().unwrap_or_default()).is_ascii());
                    refused += 1;
                }
            }
        }
        assert!(accepted > 1000 && refused > 1000, "{form:?}");
    }
}

#[test]
fn input_cut_short_is_always_refused() {
    let mut rng = SmallRng::seed_from_u64(4);
    for _ in 0..200 {
        let (shape, values) = random_matrix(&mut rng);
        for form in [Form::Text, Form::Binary] {
            let bytes = form.write(shape, &values);
            assert!((0..bytes.len()).all(|len| form.read(&bytes[..len]).is_err()));
        }
    }
}

#[test]
fn limits_are_inclusive() {
    assert!(Shape::new(MAX_VALUES / MAX_DIMS, MAX_DIMS).is_ok());
    assert!(Shape::new(MAX_VALUES, 1).is_ok());
    assert_eq!(Shape::new(MAX_VALUES + 1, 1), Err(Error::TooLarge));
    assert_eq!(Shape::new(usize::MAX, 2), Err(Error::TooLarge));
    assert_eq!(Shape::new(1, MAX_DIMS + 1), Err(Error::TooWide));
}

#[test]
fn no_value_is_counted_as_long_unless_it_is_written_so() {
    let digits = |value: f32| format!("{:e}", value.abs()).replace('.', "").find('e').unwrap();
    let mut rng = SmallRng::seed_from_u64(9);
    let mut long = 0;
    for _ in 0..5000 {
        let short = format!("{}e{}", rng.random_range(-9999..=9999), rng.random_range(-48..35));
        assert_eq!(text::count_long(&[short.parse().unwrap()]), 0, "{short}");
        let value = f32::from_bits(rng.random_range(0..0x7f80_0000));
        if text::count_long(&[value]) == 1 {
            assert!(digits(value) > 4, "{value:e}");
            long += 1;
        }
    }
    assert!(long > 4800, "only {long} were counted");
}
