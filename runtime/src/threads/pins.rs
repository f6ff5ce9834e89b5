//! Pins: what keeps the [`Id`](crate::Id)s in Rust frames valid.
//!
//! An id is `Copy`, and names a record that is freed once its class has been unloaded. So whatever gets an id from
//! something other than a record, such as an object's header or another thread's frame, *pins* the object that keeps that
//! record alive. The pin lasts until control goes back to the engine or the library that has called the VM. A class that
//! cannot be unloaded, as nearly all cannot, needs none.

use std::cell::UnsafeCell;

use super::Thread;
use crate::{Object, Unrooted};

/// Code tends to pin the same few objects again and again.
const RECENT: usize = 8;

/// A stack, which only its owner changes, and only while it is running.
#[derive(Default)]
pub(crate) struct Pins(UnsafeCell<Vec<Unrooted>>);

impl Pins {
    /// # Safety
    /// The owner is the caller or is stopped, and adds no pin meanwhile.
    pub(super) unsafe fn objects(&self) -> impl Iterator<Item = Unrooted> {
        // SAFETY: by this function's contract.
        unsafe { &*self.0.get() }.iter().copied()
    }
}

/// How many pins a thread had at some time.
#[derive(Clone, Copy)]
pub struct PinMark(usize);

impl PinMark {
    pub(super) const NONE: PinMark = PinMark(0);
}

impl Object {
    /// Keeps the object alive until the innermost [`Thread::with_pins`] of the calling thread ends.
    pub fn pin(&self) {
        Thread::with_running(|thread| {
            // SAFETY: the owner is running, so nobody else looks at its pins.
            let pins = unsafe { &mut *thread.pins.0.get() };
            if !pins[pins.len().saturating_sub(RECENT)..].contains(&self.unrooted()) {
                pins.push(self.unrooted());
            }
        });
    }
}

impl Thread {
    /// Runs `action`, and then drops the pins that it has made.
    ///
    /// # Safety
    /// As for [`Thread::unpin`].
    #[inline(always)]
    pub unsafe fn with_pins<R>(&self, action: impl FnOnce() -> R) -> R {
        let mark = self.pin_mark();
        let result = action();
        // SAFETY: by this function's contract.
        unsafe { self.unpin(mark) };
        result
    }

    #[inline(always)]
    pub fn pin_mark(&self) -> PinMark {
        // SAFETY: only this thread changes the stack.
        PinMark(unsafe { &*self.pins.0.get() }.len())
    }

    /// Drops the pins that have been made since `mark`.
    ///
    /// # Safety
    /// The thread is running. Nothing that only they keep alive is used after the next safepoint.
    #[inline(always)]
    pub unsafe fn unpin(&self, mark: PinMark) {
        // SAFETY: by this function's contract, nobody else looks at the pins.
        unsafe { &mut *self.pins.0.get() }.truncate(mark.0);
    }

    /// What the thread has pinned, oldest first.
    pub fn pinned(&self) -> Vec<Unrooted> {
        // SAFETY: only this thread changes the stack.
        unsafe { self.pins.objects() }.collect()
    }
}
