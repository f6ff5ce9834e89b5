//! `Thread.stop`, which JDK 17 still has: making another thread throw an *asynchronous exception* (JVMS §2.10).
//!
//! The exception waits in the victim's record. The victim takes it at its next call, back edge or row of a new array, or
//! on waking from `sleep` or `wait`: the places that poll, and from which an exception can be dispatched.
//!
//! ```text
//! stopper                                     victim, in `while (true) {}`
//! stops the world                             stops in the poll at its back edge
//! leaves the exception, and a status bit
//! resumes the world                           takes the exception, clears the bit, and throws
//! ```
//!
//! # Why it is correct
//!
//! - **There is no race.** The record is written with the world stopped, so the victim is neither taking an earlier
//!   exception nor ending.
//! - **It is not overlooked.** Some polls cannot throw, and the victim may be stopped in one. The status bit outlasts the
//!   safepoint, so each later poll takes its slow path too, until one that can throw has cleared it. A victim that
//!   sleeps is interrupted.
//! - **Frames stay sound.** The victim throws by itself, in the usual way, so its `finally` blocks run and its locks are
//!   released.

use super::{StoppedWorld, Thread};
use crate::{JavaResult, Object, Reference, known};

impl Thread {
    /// Makes the thread that runs `victim`, if it is alive, throw `throwable`.
    pub fn stop(&self, victim: &Object, throwable: &Object) -> JavaResult<()> {
        if self.object.get() == Some(victim.unrooted()) {
            return Err(self.throw_object(throwable));
        }
        self.stop_the_world(|world| {
            if let Some(target) = world.thread_of(victim) {
                target.leave_exception(world, throwable);
            }
        });
        Ok(())
    }

    /// Has the thread whose frames are innermost throw `throwable` at a later poll.
    pub fn leave_exception(&self, _: &StoppedWorld, throwable: &Object) {
        assert!(known::THROWABLE.has_instance(throwable));
        self.async_exception.set(Some(throwable.unrooted()));
        self.status.set_has_async_exception(true);
        self.trip();
        for interrupted in [self.object(), self.java_object()].into_iter().flatten() {
            known::THREAD_INTERRUPTED.set(&interrupted, true);
        }
        self.id.unpark();
    }

    /// [`Thread::poll`], where an exception may be thrown.
    #[inline]
    pub fn poll_or_throw(&self) -> JavaResult<()> {
        if !self.must_poll() {
            return Ok(());
        }
        self.poll();
        // A debugger's threads go on to the start of an instruction.
        if !crate::tools::is_debugging() {
            self.wait_while_suspended();
        }
        match self.take_async_exception() {
            Some(throwable) => Err(self.throw_object(&throwable)),
            None => Ok(()),
        }
    }

    pub(super) fn take_async_exception(&self) -> Reference {
        let throwable = self.async_exception.take()?;
        self.status.set_has_async_exception(false);
        // SAFETY: it has been a root up to here.
        Some(unsafe { throwable.root() })
    }
}
