//! Putting a thread to sleep and waking it: `sleep`, `park`, the waiting half of `Object.wait`, and interrupts.
//!
//! All of these sleep in one place, [`Thread::doze`], on the thread's own condition variable. They differ in which of its
//! [`Signals`] ends the sleep. A signal is a state and not an event, so it may come first:
//!
//! ```text
//! B: unpark(A)    sets A's permit; nobody is asleep
//! A: park()       takes the permit, and returns at once
//! A: park()       sleeps
//! ```
//!
//! An interrupt is the flag in the `java.lang.Thread`, which Java code sets, followed by an unpark.
//!
//! # Why it is correct
//!
//! The sleeper tests its signals and the flag while it holds the parker's mutex, and gives that up only by going to sleep.
//! A waker makes its change no later than it takes the same mutex. So either the sleeper sees the change, or it is already
//! asleep and is woken. After any wake-up it tests again, so a signal that is meant for something else, such as an unpark
//! during `sleep`, does not end the sleep, and stays for the next `park`.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::{Thread, ThreadId, ThreadStatus};
use crate::{JavaResult, known};

#[derive(Default)]
pub(super) struct Parker {
    signals: Mutex<Signals>,
    changed: Condvar,
}

#[derive(Default)]
pub(super) struct Signals {
    /// `LockSupport`'s permit.
    permit: bool,
    /// Set by `notify`, for a thread in `wait`.
    pub(super) notified: bool,
}

impl Parker {
    pub(super) fn signal(&self, change: impl FnOnce(&mut Signals)) {
        change(&mut self.signals.lock());
        self.changed.notify_one();
    }
}

impl ThreadId {
    /// `LockSupport.unpark`. It also delivers an interrupt, once Java code has set the thread's flag.
    pub fn unpark(self) {
        self.0.parker.signal(|signals| signals.permit = true);
    }
}

impl Thread {
    /// Blocks until `woken` says so, the thread is interrupted or `timeout` has passed.
    pub(super) fn doze(&self, status: ThreadStatus, timeout: Option<Duration>, woken: impl Fn(&mut Signals) -> bool) {
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let object = self.object();
        let interrupted = || object.as_ref().is_some_and(|object| known::THREAD_INTERRUPTED.get(object));
        self.blocking_as(status, || {
            let mut signals = self.parker.signals.lock();
            while !woken(&mut signals) && !interrupted() {
                match deadline {
                    None => self.parker.changed.wait(&mut signals),
                    Some(deadline) if self.parker.changed.wait_until(&mut signals, deadline).timed_out() => break,
                    Some(_) => {}
                }
            }
        });
    }

    pub fn is_interrupted(&self) -> bool {
        self.object().is_some_and(|object| known::THREAD_INTERRUPTED.get(&object))
    }

    /// `Thread.sleep`.
    pub fn sleep(&self, duration: Duration) -> JavaResult<()> {
        self.doze(ThreadStatus::Sleeping, Some(duration), |_| false);
        self.check_interrupt(Some("sleep interrupted"))
    }

    /// `LockSupport.park`.
    pub fn park(&self, timeout: Option<Duration>) {
        let status = if timeout.is_some() { ThreadStatus::ParkedTimed } else { ThreadStatus::Parked };
        self.doze(status, timeout, |signals| std::mem::take(&mut signals.permit));
    }

    /// Throws `InterruptedException` if the thread's flag is set, and clears it.
    pub(super) fn check_interrupt(&self, message: Option<&str>) -> JavaResult<()> {
        let Some(object) = self.object().filter(|object| known::THREAD_INTERRUPTED.get(object)) else {
            return Ok(());
        };
        known::THREAD_INTERRUPTED.set(&object, false);
        // The interrupt may be that of a `Thread.stop`.
        self.poll_or_throw()?;
        Err(match message {
            Some(message) => self.throw(&known::INTERRUPTED_EXCEPTION, message),
            None => self.throw_plain(&known::INTERRUPTED_EXCEPTION),
        })
    }
}
