//! The numbers that become identity hashes. Each thread has a generator of its own, so that drawing one takes no lock.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxBuildHasher;

use crate::{Class, Object, Thread, known};

/// SplitMix64, which passes for random whatever its seed. As on HotSpot, the main thread draws the same in each run.
pub(super) struct HashGenerator(Cell<u64>);

const STEP: u64 = 0x9e37_79b9_7f4a_7c15;

impl HashGenerator {
    /// Seeds are drawn from `seeds`, so that no two threads go through the same numbers.
    pub(super) fn new(seeds: &AtomicU64) -> HashGenerator {
        HashGenerator(Cell::new(scramble(seeds.fetch_add(STEP, Relaxed))))
    }

    /// The hash of `object`, which has none yet.
    pub(super) fn draw(&self, object: &Object) -> u32 {
        // The JDK hashes its classes as it links lambdas, which a saved VM has done already. That must not change
        // what the program's objects get.
        if known::CLASS.is_class_of(object) {
            let class = Class::mirrored_by(object);
            if class.loader.is_boot() && !class.is_hidden() {
                return hash_from(FxBuildHasher.hash_one(class.name().as_bytes()));
            }
        }
        self.0.update(|state| state.wrapping_add(STEP));
        hash_from(self.0.get())
    }
}

impl Thread {
    /// Makes the main thread draw the same from here on, whether or not it has booted the JDK itself.
    pub fn restart_hashes(&self) {
        self.hashes.0.set(scramble(!0));
    }
}

/// 31 bits, not all zero.
fn hash_from(bits: u64) -> u32 {
    ((scramble(bits) >> 33) as u32).max(1)
}

fn scramble(mut bits: u64) -> u64 {
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}
