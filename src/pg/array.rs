//! Making arrays of floats.

use bytemuck::Pod;
use pgrx::IntoDatum;
use pgrx::pg_sys::Datum;

use super::bytes::Bytes;

/// An element type that an array stores as Rust does.
pub trait Float: Pod + IntoDatum {}
impl Float for f32 {}
impl Float for f64 {}

/// An array in the current memory context, with lower bounds of 1. `values` must not be empty.
pub fn float_array<T: Float>(lengths: &[usize], values: &[T]) -> Datum {
    assert_eq!(lengths.iter().product::<usize>(), values.len());
    // As array.h lays it out. The header is a multiple of eight bytes, so it needs no padding.
    let no_null_bitmap = 0;
    let header = [lengths.len() as u32, no_null_bitmap, T::type_oid().to_u32()]
        .into_iter()
        .chain(lengths.iter().map(|&length| length as u32))
        .chain(lengths.iter().map(|_| 1));

    let mut array = Bytes::varlena();
    header.for_each(|word| array.append(&word.to_ne_bytes()));
    array.append(bytemuck::cast_slice(values));
    array.into_varlena()
}
