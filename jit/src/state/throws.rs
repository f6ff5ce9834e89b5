//! How often each compiled instruction has thrown. The counts are only a hint, so threads race for them with no lock.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

const FULL_THROWS: u32 = 5000;

/// A hash table by return address. An instruction that finds another's entry takes it over.
pub struct Throws([Entry; 251]);

#[derive(Default)]
struct Entry {
    address: AtomicU32,
    count: AtomicU32,
}

impl Default for Throws {
    fn default() -> Throws {
        Throws(std::array::from_fn(|_| Entry::default()))
    }
}

impl Throws {
    /// Counts a throw, and says whether the instruction has had its share of those with a message and a stack trace.
    pub fn count(&self, return_address: usize) -> bool {
        let address = return_address as u32;
        let entry = &self.0[address as usize % self.0.len()];
        let before = if entry.address.load(Relaxed) == address { entry.count.load(Relaxed) } else { 0 };
        if before < FULL_THROWS {
            entry.address.store(address, Relaxed);
            entry.count.store(before + 1, Relaxed);
        }
        before >= FULL_THROWS
    }
}
