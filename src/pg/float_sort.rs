//! Order statistics of more floats than memory holds.

use std::ptr;

use pgrx::pg_sys::{self, Datum, Tuplesortstate};

/// A sort of `float8` values, which spills to a temporary file past `work_mem`.
///
/// It stays in the memory context where it began. After an error, the abort cleans up.
pub struct FloatSort(*mut Tuplesortstate);

impl FloatSort {
    pub fn new() -> Self {
        // SAFETY: the operator is the type's own. The last argument, a flag or a set of flags by
        // version, asks for nothing.
        Self(unsafe {
            pg_sys::tuplesort_begin_datum(
                pg_sys::FLOAT8OID,
                pg_sys::Float8LessOperator.into(),
                pg_sys::InvalidOid,
                false,
                pg_sys::work_mem,
                ptr::null_mut(),
                Default::default(),
            )
        })
    }

    pub fn push(&mut self, value: f64) {
        // SAFETY: the sort is still taking input, and `float8` is passed by value.
        unsafe { pg_sys::tuplesort_putdatum(self.0, value.to_bits().into(), false) };
    }

    /// The values at ascending `ranks`, which are numbered from 0 and must exist.
    pub fn select<const N: usize>(self, ranks: [usize; N]) -> [f64; N] {
        let (mut value, mut is_null, mut read) = (Datum::null(), false, 0);
        // SAFETY: the sort is read forward only, between sorting it and ending it.
        unsafe {
            pg_sys::tuplesort_performsort(self.0);
            let values = ranks.map(|rank| {
                if rank >= read {
                    pg_sys::tuplesort_skiptuples(self.0, (rank - read) as i64, true);
                    let found = pg_sys::tuplesort_getdatum(
                        self.0,
                        true,
                        #[cfg(not(any(feature = "pg14", feature = "pg15")))]
                        false,
                        &mut value,
                        &mut is_null,
                        ptr::null_mut(),
                    );
                    assert!(found);
                    read = rank + 1;
                }
                f64::from_bits(value.value() as u64)
            });
            pg_sys::tuplesort_end(self.0);
            values
        }
    }
}
