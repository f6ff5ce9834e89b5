//! The arrays whose addresses C code has from `GetPrimitiveArrayCritical`.
//!
//! They are roots, and so do not move, until all have been released. No collection has to wait for that.

use std::cell::RefCell;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::Thread;
use crate::{Object, Unrooted};

#[derive(Default)]
pub(super) struct CriticalArrays {
    /// Only the owner changes it, and the list only while it is running.
    unreleased: AtomicU32,
    arrays: RefCell<Vec<Unrooted>>,
}

impl CriticalArrays {
    /// The owner is the caller, or is stopped.
    pub(super) fn visit(&self, visit: impl FnMut(Unrooted)) {
        if self.unreleased.load(Acquire) > 0 {
            self.arrays.borrow().iter().copied().for_each(visit);
        }
    }

    pub(super) fn clear(&self) {
        self.unreleased.store(0, Release);
    }
}

impl Thread {
    pub fn enter_critical_region(&self, array: &Object) {
        Thread::assert_running();
        let CriticalArrays { unreleased, arrays } = &self.critical_arrays;
        let mut arrays = arrays.borrow_mut();
        if unreleased.load(Relaxed) == 0 {
            arrays.clear();
        }
        if !arrays.contains(&array.unrooted()) {
            arrays.push(array.unrooted());
        }
        unreleased.store(unreleased.load(Relaxed) + 1, Relaxed);
    }

    /// The thread need not be running.
    pub fn leave_critical_region(&self) {
        let unreleased = &self.critical_arrays.unreleased;
        unreleased.store(unreleased.load(Relaxed).saturating_sub(1), Release);
    }
}
