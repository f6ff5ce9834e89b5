//! The two protocols that threads follow with atomic instructions alone on their fast paths.
//!
//! They know nothing of the VM, and take their primitives from this module. So `tests/protocols` can compile the same
//! files against loom's, and try every interleaving.

pub(super) mod handshake;
pub(super) mod lock_word;

use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

use parking_lot::lock_api::RawMutex as _;
use parking_lot::{Condvar, Mutex, RawMutex};

/// A lock with no owner and no guard: a thread that inflates a thin lock takes it for another.
struct Latch(RawMutex);

impl Default for Latch {
    fn default() -> Latch {
        Latch(RawMutex::INIT)
    }
}

impl Latch {
    fn lock(&self) {
        self.0.lock();
    }

    fn try_lock(&self) -> bool {
        self.0.try_lock()
    }

    fn is_locked(&self) -> bool {
        self.0.is_locked()
    }

    fn unlock(&self) {
        // SAFETY: `FatLock`, the only user, unlocks only what is locked, and parking_lot lets any thread do that.
        unsafe { self.0.unlock() };
    }
}
