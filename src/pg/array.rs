//! Making arrays of numbers, and reading lists.

use bytemuck::Pod;
use pgrx::IntoDatum;
use pgrx::pg_sys::{self, Datum};

use super::bytes::Bytes;
use super::guard::check_for_interrupts;
use super::toast::Detoasted;

/// An element type that an array stores as Rust does.
pub trait Number: Pod + IntoDatum {}
impl Number for i32 {}
impl Number for f32 {}
impl Number for f64 {}

/// An array in the current memory context, with lower bounds of 1.
pub fn number_array<T: Number>(lengths: &[usize], values: &[T]) -> Datum {
    assert_eq!(lengths.iter().product::<usize>(), values.len());
    let lengths = if values.is_empty() { &[] } else { lengths };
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

/// The elements of an array of any shape, with `None` for NULL. Varlenas point into it.
///
/// # Safety
///
/// `array` must be an array, and the current memory context must outlive the result.
pub unsafe fn elements<'a>(array: &'a Detoasted) -> impl Iterator<Item = Option<Datum>> + 'a {
    struct Owned(pg_sys::ArrayIterator);
    impl Drop for Owned {
        fn drop(&mut self) {
            // SAFETY: it is ours, and its memory context is still there.
            unsafe { pg_sys::array_free_iterator(self.0) };
        }
    }
    // SAFETY: the iterator is in the current memory context, and reads no slices.
    let iterator = Owned(unsafe {
        pg_sys::array_create_iterator(array.datum().cast_mut_ptr(), 0, std::ptr::null_mut())
    });
    std::iter::from_fn(move || {
        check_for_interrupts();
        let (iterator, mut value, mut is_null) = (&iterator, Datum::null(), false);
        // SAFETY: the array is borrowed for as long as this is used.
        unsafe { pg_sys::array_iterate(iterator.0, &mut value, &mut is_null) }
            .then(|| (!is_null).then_some(value))
    })
}
