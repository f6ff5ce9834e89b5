//! Safepoints: stopping every thread at a place where its references can be found.
//!
//! No thread is stopped from outside. It is asked to, by the [handshake](super::protocols::handshake), and stops itself
//! at its next *poll*, where each of its frames has a map of its references. Around anything that may take long, it
//! declares itself stopped beforehand:
//!
//! ```text
//! thread.blocking(|| file.read(buffer))    // a collection may come and go meanwhile
//! thread.stop_the_world(|world| ...)       // every other thread is at a poll, or inside `blocking`
//! ```
//!
//! A back edge polls by testing the thread's status byte. A call polls at no cost: the stopper *trips* the thread's stack
//! limits, so that the next check for overflow fails and leads to [`Thread::poll_tripped`].
//!
//! # Why it is correct
//!
//! - **Every thread arrives.** Code that runs for long has a loop or a call, and so polls, or else is inside `blocking`.
//! - **A trip is never missed.** The stopper sets `STOP` and then trips. The thread rearms its limits and then polls. So if
//!   it undoes a trip, it also sees the request.
//! - **The set of threads is fixed.** The stopper holds the list of attached threads throughout. A second stopper waits
//!   for that list in [`Thread::lock`], where it counts as stopped, so the two cannot wait for each other.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Instant;

use parking_lot::{Mutex, MutexGuard};

use super::{CURRENT, Thread, ThreadId};
use crate::vm::try_vm;
use crate::{JavaResult, arch, vm};

/// Going through more than this takes long enough to hold up a pause.
pub const BULK_BYTES: usize = 1 << 20;

/// Proof that every other thread is stopped.
pub struct StoppedWorld<'a> {
    threads: &'a [ThreadId],
    /// How many of them had to be stopped.
    pub(crate) were_running: usize,
}

impl StoppedWorld<'_> {
    /// All attached threads, the caller included.
    pub fn threads(&self) -> impl Iterator<Item = &Thread> {
        self.threads.iter().map(|thread| &*thread.0)
    }

    /// `None` unless it is attached.
    pub fn thread(&self, id: ThreadId) -> Option<&Thread> {
        self.threads().find(|thread| thread.id == id)
    }

    /// The thread that runs `object`, if that is alive. One that has yet to attach has no frames.
    pub fn thread_of(&self, object: &crate::Object) -> Option<&Thread> {
        // SAFETY: records are never freed, and this one passes to no other thread while the world is stopped.
        Thread::of(object).map(|id| unsafe { &*std::ptr::from_ref::<Thread>(&id.0) })
    }
}

impl Thread {
    /// Whether [`Thread::poll`] would stop.
    #[inline(always)]
    pub fn must_poll(&self) -> bool {
        self.status.must_poll()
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
        let outcome = self.poll_or_throw();
        if self.status.is_controlled() {
            self.trip();
        }
        outcome
    }

    /// Makes the next call of each engine take its slow path.
    pub(crate) fn trip(&self) {
        self.native_stack.trip();
        self.jvm_stack.trip();
    }

    /// Runs `action`, which may take long, while the thread counts as stopped. It may read and write the primitive
    /// contents of objects. Taking or storing a reference panics, and it must not use this thread's state.
    #[inline]
    pub fn blocking<R>(&self, action: impl FnOnce() -> R) -> R {
        self.become_blocked();
        let result = action();
        self.become_running();
        result
    }

    /// Runs `action`, which goes through so many `bytes`, as [`Thread::blocking`] does if they are many.
    #[inline]
    pub fn in_bulk<R>(&self, bytes: usize, action: impl FnOnce() -> R) -> R {
        if bytes <= BULK_BYTES {
            return action();
        }
        let result = self.blocking(action);
        self.bulk_operations.update(|count| count + 1);
        result
    }

    /// [`Thread::blocking`] for a `call` of a library's code.
    #[inline]
    pub fn in_native_code<R>(&self, call: impl FnOnce() -> R) -> R {
        self.blocking(|| {
            let result = call();
            arch::reset_float_mode();
            result
        })
    }

    /// The inverse of [`Thread::in_native_code`], for native code that calls back into the VM.
    #[inline]
    pub fn running<R>(&self, action: impl FnOnce() -> R) -> R {
        let _mode = arch::JavaFloatMode::enter();
        self.running_in_any_float_mode(action)
    }

    /// A quicker [`Thread::running`], for an `action` that neither computes with floating point nor runs Java code.
    #[inline]
    pub fn running_in_any_float_mode<R>(&self, action: impl FnOnce() -> R) -> R {
        self.become_running();
        let result = action();
        self.become_blocked();
        result
    }

    /// Hands a thread with no Java frames to the native code that attached it. It counts as stopped from here on.
    pub fn enter_native_code(&self) {
        self.become_blocked();
    }

    /// Like [`Thread::enter_native_code`], for a thread that may be blocked already, and will never run again.
    pub fn abandon(&self) {
        if self.status.is_blocked() {
            self.become_running();
        }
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
        self.status.become_blocked(|| &vm().handshake);
    }

    #[inline]
    fn become_running(&self) {
        self.status.become_running(|| &vm().handshake);
        self.idle_collections.store(0, Relaxed);
    }

    /// Stops all other threads, runs `action` and resumes them. `action` must not allocate or call Java code.
    pub fn stop_the_world<R>(&self, action: impl FnOnce(&StoppedWorld) -> R) -> R {
        // Holding the list keeps threads from coming and going, and other stoppers out.
        let threads = self.lock(&vm().threads.attached);
        let others = || threads.iter().filter(|thread| **thread != self.id);
        let asked = Instant::now();
        let were_running = stop(others());
        let arrival = asked.elapsed();
        let result = action(&StoppedWorld { threads: &threads, were_running });
        vm().handshake.resume(others().map(|thread| &thread.0.status));
        drop(threads);
        for observer in &vm().observers {
            observer.note_pause(asked, arrival);
        }
        result
    }

    /// Runs `action` with the thread of `object` stopped, or with `None` unless that has attached. Others run on, but no
    /// collection comes. `action` must not allocate or call Java code.
    pub fn stop_one<R>(&self, object: &crate::Object, action: impl FnOnce(Option<&Thread>) -> R) -> R {
        let threads = self.lock(&vm().threads.attached);
        match Thread::of(object).filter(|id| threads.contains(id)) {
            None => action(None),
            Some(id) if id == self.id => action(Some(self)),
            Some(id) => {
                stop([&id].into_iter());
                let result = action(Some(&id.0));
                vm().handshake.resume([&id.0.status].into_iter());
                result
            }
        }
    }
}

/// Returns once all of `threads` have stopped, with how many were running.
fn stop<'a>(threads: impl Iterator<Item = &'a ThreadId>) -> usize {
    let mut expected = 0;
    for ThreadId(thread) in threads {
        if thread.status.ask_to_stop() {
            thread.trip();
            expected += 1;
        }
    }
    vm().handshake.wait_for_arrivals(expected);
    expected
}

/// Stops all other threads for good, and the caller counts as detached. Only the first call returns.
pub fn stop_for_ever() {
    let Some(vm) = try_vm() else { return };
    let caller = CURRENT.take();
    if let Some(thread) = caller {
        thread.0.abandon();
    }
    let threads = vm.threads.attached.lock();
    vm.threads.are_stopped_for_ever.store(true, SeqCst);
    stop(threads.iter().filter(|&&thread| Some(thread) != caller));
    std::mem::forget(threads);
}

/// Whether a thread that entered the VM now would never come back.
pub fn is_stopped_for_ever() -> bool {
    try_vm().is_some_and(|vm| vm.threads.are_stopped_for_ever.load(SeqCst))
}
