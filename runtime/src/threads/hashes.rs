//! The numbers that become identity hashes. Each thread has a generator of its own, so that drawing one takes no lock.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// SplitMix64, which passes for random whatever its seed. As on HotSpot, the main thread draws the same in each run.
pub(super) struct HashGenerator(Cell<u64>);

const STEP: u64 = 0x9e37_79b9_7f4a_7c15;

impl HashGenerator {
    /// Seeds are drawn from `seeds`, so that no two threads go through the same numbers.
    pub(super) fn new(seeds: &AtomicU64) -> HashGenerator {
        HashGenerator(Cell::new(scramble(seeds.fetch_add(STEP, Relaxed))))
    }

    /// 31 bits, not all zero.
    pub(super) fn draw(&self) -> u32 {
        self.0.update(|state| state.wrapping_add(STEP));
        ((scramble(self.0.get()) >> 33) as u32).max(1)
    }
}

fn scramble(mut bits: u64) -> u64 {
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}
