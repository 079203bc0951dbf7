//! Asking for memory before it is needed.

/// The values in a cache line.
const LINE: usize = 64 / size_of::<f32>();

/// Starts to bring `values` into the cache, on processors for which that is written.
#[inline(always)]
pub(crate) fn prefetch(values: &[f32]) {
    for _line in values.chunks(LINE) {
        #[cfg(target_arch = "x86_64")]
        if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
            sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_line.as_ptr().cast());
        }
    }
}
