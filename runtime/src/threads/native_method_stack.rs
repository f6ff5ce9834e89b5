//! The native method stack (JVMS §2.5.6): the OS thread's own stack, which holds the frames of native methods, of
//! compiled methods and of the VM itself. It grows downwards.

use std::cell::Cell;
use std::mem::offset_of;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{JavaResult, Thread, arch};

/// Room below the limit for code that makes no checks: the JDK's libraries, the collector, a large compiled frame.
pub(super) const RESERVE: usize = 256 << 10;
/// How much of that a thread may use to finish [rebinding](Thread::is_rebinding).
const GRACE: usize = 64 << 10;

#[derive(Default)]
#[repr(C)]
pub struct NativeMethodStack {
    /// The limit, or the highest address while a safepoint is wanted, so that one comparison serves for both.
    trip: AtomicUsize,
    limit: Cell<usize>,
    ends: Cell<(usize, usize)>,
}

impl NativeMethodStack {
    pub(super) const TRIP_OFFSET: usize = offset_of!(NativeMethodStack, trip);

    pub(super) fn adopt(&self, stack: Range<usize>) {
        self.limit.set(stack.start + RESERVE.min(stack.len() / 2));
        self.ends.set((stack.start, stack.end));
        self.rearm();
    }

    pub fn addresses(&self) -> Range<usize> {
        let (start, end) = self.ends.get();
        start..end
    }

    pub(super) fn trip(&self) {
        self.trip.store(usize::MAX, Ordering::SeqCst);
    }

    pub(super) fn rearm(&self) {
        self.trip.store(self.limit.get(), Ordering::SeqCst);
    }

    /// Whether [`Thread::check_native_stack`] has anything to do.
    #[inline(always)]
    pub(crate) fn is_tripped(&self) -> bool {
        arch::stack_pointer() < self.trip.load(Ordering::Relaxed)
    }
}

impl Thread {
    /// [`Thread::check_native_stack`], where a suspended thread that is in the VM's own code waits too.
    pub(crate) fn check_before_call(&self) -> JavaResult<()> {
        if self.pc_register.engine() == super::Engine::Runtime {
            self.wait_while_suspended();
        }
        self.check_native_stack()
    }

    /// Throws `StackOverflowError` if the native stack is nearly full. This is a safepoint.
    #[inline]
    pub fn check_native_stack(&self) -> JavaResult<()> {
        if self.native_stack.is_tripped() { self.native_stack_tripped() } else { Ok(()) }
    }

    #[cold]
    fn native_stack_tripped(&self) -> JavaResult<()> {
        self.poll_tripped()?;
        // Compiled code compares its own, higher, stack pointer; either way a deeper call would fail soon.
        match self.native_stack.limit.get().saturating_sub(arch::stack_pointer()) {
            0 => Ok(()),
            ..GRACE if self.is_rebinding() => Ok(()),
            _ => Err(self.throw_stack_overflow()),
        }
    }
}
