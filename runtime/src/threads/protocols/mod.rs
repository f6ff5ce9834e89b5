//! The two protocols that threads follow with atomic instructions alone on their fast paths.
//!
//! They know nothing of the VM, and take their primitives from this module. So `tests/protocols` can compile the same
//! files against loom's, and try every interleaving.

pub(super) mod handshake;
pub(super) mod lock_word;

use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

use parking_lot::{Condvar, Mutex};
