//! What depends on the processor.

pub(crate) const CACHE_LINE_BYTES: usize = 64;

/// Starts fetching the cache line at `address`.
#[inline(always)]
pub(crate) fn prefetch(address: usize) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: every x86-64 has SSE, and a prefetch neither faults nor changes memory.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address as *const i8) }
}
