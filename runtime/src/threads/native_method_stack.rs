//! The native method stack (JVMS §2.5.6): the OS thread's own stack, which holds the frames of native methods, of
//! compiled methods and of the VM itself. It grows downwards, and the collector scans it conservatively.

use std::cell::Cell;
use std::mem::offset_of;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{JavaResult, Thread, arch};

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

    /// Every word of a stopped thread's stack, saved registers included.
    pub(crate) fn words(&self) -> impl Iterator<Item = usize> {
        // SAFETY: the range is in use by a thread that cannot return from it until the world resumes.
        (self.stopped_at.get()..self.base.get())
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

    #[cold]
    fn native_stack_tripped(&self) -> JavaResult<()> {
        self.poll_tripped();
        // Compiled code compares its own, higher, stack pointer; either way a deeper call would fail soon.
        if arch::stack_pointer() < self.native_stack.limit.get() { Err(self.throw_stack_overflow()) } else { Ok(()) }
    }
}

/// Zeroes the stack just below the caller. The collector would take the references that are left there for roots, once
/// other frames have grown over them.
#[inline(never)]
pub(crate) fn clear_free_stack() {
    std::hint::black_box(&mut [0u8; 16 << 10]);
}
