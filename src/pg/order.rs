//! The functions behind a type's btree and hash operator classes.

/// Exports a type's comparisons, given `fn(&Type, &Type) -> Ordering`.
macro_rules! export_comparisons {
    ($type:ty, $compare:ident: $cmp:ident, $($name:ident = $test:ident),+ $(,)?) => {
        $crate::pg::fmgr::export!($cmp, $($name),+);

        fn $cmp(a: $type, b: $type) -> i32 {
            $compare(&a, &b) as i32
        }

        $(fn $name(a: $type, b: $type) -> bool {
            $compare(&a, &b).$test()
        })+
    };
}
pub(crate) use export_comparisons;

pub fn hash_bytes(bytes: &[u8], seed: u64) -> u64 {
    // From common/hashfn.h, which pgrx does not bind.
    unsafe extern "C" {
        fn hash_bytes_extended(key: *const u8, len: i32, seed: u64) -> u64;
    }
    // SAFETY: it reads `len` bytes, and never raises an error.
    unsafe { hash_bytes_extended(bytes.as_ptr(), bytes.len() as i32, seed) }
}
