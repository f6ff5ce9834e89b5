//! What depends on the processor.

pub(crate) const CACHE_LINE_BYTES: usize = 64;

/// Starts fetching the cache line at `address`.
#[inline(always)]
pub fn prefetch(address: usize) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: every x86-64 has SSE, and a prefetch neither faults nor changes memory.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address as *const i8) }
}

/// Runs `action`, compiled to count a word's bits in one instruction if the processor can.
#[inline(always)]
pub(crate) fn with_bit_counts(action: impl FnOnce()) {
    #[target_feature(enable = "popcnt")]
    fn run(action: impl FnOnce()) {
        action();
    }
    if is_x86_feature_detected!("popcnt") {
        // SAFETY: the processor has the instruction.
        unsafe { run(action) }
    } else {
        action();
    }
}
