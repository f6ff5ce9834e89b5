//! The native method stack (JVMS §2.5.6): the OS thread's own stack, which holds the frames of native methods, of
//! compiled methods and of the VM itself. It grows downwards, and the collector [scans](super::roots) parts of it.

use std::cell::Cell;
use std::mem::offset_of;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{JavaResult, MethodId, Thread, arch};

/// Room below the limit for code that makes no checks: the JDK's libraries, the collector, a large compiled frame.
pub(super) const RESERVE: usize = 256 << 10;

#[derive(Default)]
#[repr(C)]
pub struct NativeMethodStack {
    /// The limit, or the highest address while a safepoint is wanted, so that one comparison serves for both.
    trip: AtomicUsize,
    limit: Cell<usize>,
    base: Cell<usize>,
    /// The stack pointer when the thread last stopped. All of its references lie between here and `base`.
    pub(super) stopped_at: Cell<usize>,
    /// Whether there has been a collection since the free part was cleared.
    is_stale: Cell<bool>,
}

impl NativeMethodStack {
    pub(super) const TRIP_OFFSET: usize = offset_of!(NativeMethodStack, trip);

    pub(super) fn adopt(&self, stack: Range<usize>) {
        self.base.set(stack.end);
        self.limit.set(stack.start + RESERVE.min(stack.len() / 2));
        self.rearm();
    }

    pub(super) fn trip(&self) {
        self.trip.store(usize::MAX, Ordering::SeqCst);
    }

    pub(super) fn rearm(&self) {
        self.trip.store(self.limit.get(), Ordering::SeqCst);
    }

    /// Zeroes what earlier calls left below the caller, who owns this stack. Once other frames have grown over those
    /// words, the collector would take them for roots, even of newer objects that have come to lie at the same addresses.
    #[inline(always)]
    pub(crate) fn clear_free_part(&self) {
        // SAFETY: the stack is the caller's, and reaches to its limit.
        unsafe { arch::clear_stack_down_to(self.limit.get()) };
    }

    /// Has a stopped thread clear the free part when it goes on.
    pub(crate) fn note_collection(&self) {
        self.is_stale.set(true);
    }

    #[inline(always)]
    pub(super) fn resume(&self) {
        if self.is_stale.take() {
            self.clear_free_part();
        }
    }

    /// Every word of a stopped thread's stack, saved registers included.
    pub(super) fn words(&self) -> impl Iterator<Item = usize> {
        self.words_in(0..usize::MAX)
    }

    /// Those of the words that lie at `addresses`.
    pub(super) fn words_in(&self, addresses: Range<usize>) -> impl Iterator<Item = usize> {
        // SAFETY: the range is in use by a thread that cannot return from it until the world resumes.
        (self.stopped_at.get().max(addresses.start)..self.base.get().min(addresses.end))
            .step_by(8)
            .map(|word| unsafe { (word as *const usize).read_volatile() })
    }
}

impl Thread {
    /// Throws `StackOverflowError` if the native stack is nearly full. This is a safepoint.
    #[inline]
    pub fn check_native_stack(&self) -> JavaResult<()> {
        if arch::stack_pointer() >= self.native_stack.trip.load(Ordering::Relaxed) {
            return Ok(());
        }
        self.native_stack_tripped()
    }

    /// The same, on the way into `method`.
    #[inline]
    pub(crate) fn check_native_stack_for(&self, method: MethodId) -> JavaResult<()> {
        if arch::stack_pointer() >= self.native_stack.trip.load(Ordering::Relaxed) {
            return Ok(());
        }
        method.class.pinned(self, || self.native_stack_tripped())
    }

    #[cold]
    fn native_stack_tripped(&self) -> JavaResult<()> {
        self.poll_tripped()?;
        // Compiled code compares its own, higher, stack pointer; either way a deeper call would fail soon.
        if arch::stack_pointer() < self.native_stack.limit.get() { Err(self.throw_stack_overflow()) } else { Ok(()) }
    }
}
