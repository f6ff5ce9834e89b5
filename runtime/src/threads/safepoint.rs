//! Safepoints: stopping every thread at a place where its references can be found.
//!
//! Each thread has one status byte. The thread sets and clears `BLOCKED`; the thread that stops the world sets and
//! clears `STOP`. Whoever changes the byte second sees the other's bit, so the stopper knows exactly how many threads
//! will report, and a blocked thread cannot start running unnoticed.

use std::sync::atomic::{AtomicU8, Ordering};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::{Thread, ThreadId};
use crate::{JavaResult, arch, vm};

const BLOCKED: u8 = 1;
const STOP: u8 = 2;
/// Keeps the thread polling until it has taken the exception of a `Thread.stop`.
const DOOMED: u8 = 4;

#[derive(Default)]
#[repr(transparent)]
pub(super) struct Status(AtomicU8);

impl Status {
    /// Sets `bit`, which is clear, and returns the old byte. Adding is one instruction where `fetch_or` is a loop.
    #[inline]
    fn set(&self, bit: u8) -> u8 {
        self.0.fetch_add(bit, Ordering::SeqCst)
    }

    pub(super) fn set_doomed(&self, is_doomed: bool) {
        match is_doomed {
            true => self.0.fetch_or(DOOMED, Ordering::SeqCst),
            false => self.0.fetch_and(!DOOMED, Ordering::SeqCst),
        };
    }
}

#[derive(Default)]
pub(crate) struct Safepoints {
    /// How many threads have reported since the world was asked to stop.
    arrived: Mutex<usize>,
    arrival: Condvar,
    resumption: Condvar,
}

/// Proof that every other thread is stopped.
pub struct StoppedWorld<'a> {
    threads: &'a [ThreadId],
}

impl StoppedWorld<'_> {
    /// All attached threads, the caller included.
    pub fn threads(&self) -> &[ThreadId] {
        self.threads
    }

    /// Every word on the native stacks of all threads.
    pub fn stack_words(&self) -> impl Iterator<Item = usize> {
        self.threads.iter().flat_map(|thread| thread.native_stack.words())
    }
}

impl Thread {
    /// Whether [`Thread::poll`] would stop.
    #[inline(always)]
    pub fn must_poll(&self) -> bool {
        self.status.0.load(Ordering::Relaxed) != 0
    }

    /// Stops here if another thread is waiting for the world to stop.
    #[inline]
    pub fn poll(&self) {
        if self.must_poll() {
            self.blocking(|| ());
        }
    }

    /// The poll for a thread whose stack check failed, which may only have been a request to stop.
    #[cold]
    pub fn poll_tripped(&self) -> JavaResult<()> {
        self.native_stack.rearm();
        self.jvm_stack.rearm();
        self.poll_or_throw()
    }

    /// Runs `action`, which may take long, while the thread counts as stopped. It must not allocate, store a
    /// reference or use this thread's state; it may read and write the primitive contents of live objects.
    #[inline]
    pub fn blocking<R>(&self, action: impl FnOnce() -> R) -> R {
        let result = arch::with_registers_on_stack(|stack_pointer| {
            self.native_stack.stopped_at.set(stack_pointer);
            self.become_blocked();
            let result = action();
            self.become_running();
            result
        });
        self.native_stack.resume();
        result
    }

    /// The inverse of [`Thread::blocking`], for native code that calls back into the VM.
    #[inline]
    pub fn running<R>(&self, action: impl FnOnce() -> R) -> R {
        self.become_running();
        let stopped_at = self.native_stack.stopped_at.get();
        let result = action();
        self.native_stack.stopped_at.set(stopped_at);
        self.become_blocked();
        result
    }

    /// Hands a thread with no Java frames to the native code that attached it. It counts as stopped from here on.
    pub fn enter_native_code(&self) {
        self.native_stack.stopped_at.set(usize::MAX);
        self.become_blocked();
    }

    /// Like [`Thread::enter_native_code`], for a thread that may be blocked already, and will never run again.
    pub fn abandon(&self) {
        if self.status.0.load(Ordering::SeqCst) & BLOCKED != 0 {
            self.become_running();
        }
        self.local_roots.take();
        self.enter_native_code();
    }

    /// Undoes [`Thread::enter_native_code`].
    pub fn leave_native_code(&self) {
        self.become_running();
    }

    /// Takes a lock that its holder may keep across a safepoint.
    pub fn lock<'a, T>(&self, mutex: &'a Mutex<T>) -> MutexGuard<'a, T> {
        mutex.try_lock().unwrap_or_else(|| self.blocking(|| mutex.lock()))
    }

    #[inline]
    fn become_blocked(&self) {
        if self.status.set(BLOCKED) & STOP != 0 {
            report_arrival();
        }
    }

    #[inline]
    fn become_running(&self) {
        let mut kept = 0;
        while self.status.0.compare_exchange(BLOCKED | kept, kept, Ordering::SeqCst, Ordering::SeqCst).is_err() {
            self.wait_for_resumption();
            kept = self.status.0.load(Ordering::SeqCst) & DOOMED;
        }
    }

    #[cold]
    fn wait_for_resumption(&self) {
        assert!(self.status.0.load(Ordering::SeqCst) & BLOCKED != 0, "the thread is already running");
        let safepoints = &vm().safepoints;
        let stopped = |_: &mut usize| self.status.0.load(Ordering::SeqCst) & STOP != 0;
        safepoints.resumption.wait_while(&mut safepoints.arrived.lock(), stopped);
    }

    /// Stops all other threads, runs `action` and resumes them. `action` must not allocate or call Java code.
    pub fn stop_the_world<R>(&self, action: impl FnOnce(&StoppedWorld) -> R) -> R {
        // Holding the list keeps threads from coming and going, and other stoppers out.
        let threads = self.lock(&vm().threads.attached);
        let safepoints = &vm().safepoints;
        let others = || threads.iter().filter(|thread| **thread != self.id);
        let mut expected = 0;
        for thread in others() {
            if thread.status.set(STOP) & BLOCKED == 0 {
                thread.native_stack.trip();
                thread.jvm_stack.trip();
                expected += 1;
            }
        }
        safepoints.arrival.wait_while(&mut safepoints.arrived.lock(), |arrived| *arrived < expected);
        let result = arch::with_registers_on_stack(|stack_pointer| {
            self.native_stack.stopped_at.set(stack_pointer);
            action(&StoppedWorld { threads: &threads })
        });
        let mut arrived = safepoints.arrived.lock();
        *arrived = 0;
        for thread in others() {
            thread.status.0.fetch_and(!STOP, Ordering::SeqCst);
        }
        safepoints.resumption.notify_all();
        self.native_stack.resume();
        result
    }
}

#[cold]
fn report_arrival() {
    let safepoints = &vm().safepoints;
    *safepoints.arrived.lock() += 1;
    safepoints.arrival.notify_one();
}
