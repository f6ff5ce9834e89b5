//! The handshake by which one thread stops all others.
//!
//! The stopper need not wait for a thread that is blocked, since that touches no references. It only has to keep it from
//! running again. So each thread has one status byte with both facts in it: the thread sets and clears `BLOCKED`, and the
//! stopper sets and clears `STOP`.
//!
//! ```text
//! stopper                          A, in a loop                  B, reading a socket (BLOCKED)
//! sets A's STOP: it is running
//! sets B's STOP: it is blocked
//! waits for one arrival            polls, and sets BLOCKED
//!                                  sees STOP, so reports
//! collects                         waits                         its read returns; sees STOP, so waits
//! clears each STOP                 clears BLOCKED                clears BLOCKED
//! ```
//!
//! # Why it is correct
//!
//! - **The count is exact.** Each bit is set by an atomic step that returns the old byte, so whoever comes second sees the
//!   other's bit. If that is the stopper, it sees `BLOCKED` and expects nothing. If it is the thread, it sees `STOP` and
//!   reports, and the stopper, which saw it running, expects just that.
//! - **Nobody starts to run.** `BLOCKED` is cleared only by a compare-and-swap that expects `STOP` to be clear. A thread
//!   that sleeps through one resumption into the next stop just fails that swap again.
//! - **No wake-up is lost.** `STOP` is cleared, and arrivals are counted, under the mutex that the waiters test them under.
//!
//! `tests/protocols` tries the interleavings.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::{AtomicU8, Condvar, Mutex};

const BLOCKED: u8 = 1;
const STOP: u8 = 2;
/// Keeps the thread polling until it has taken the exception of a `Thread.stop`.
const ASYNC_EXCEPTION: u8 = 4;
/// Keeps it polling while it is suspended, or a debugger follows it.
const CONTROLLED: u8 = 8;

#[derive(Default)]
#[repr(transparent)]
pub struct Status(AtomicU8);

impl Status {
    #[inline(always)]
    pub fn must_poll(&self) -> bool {
        self.0.load(Relaxed) != 0
    }

    pub fn is_blocked(&self) -> bool {
        self.0.load(SeqCst) & BLOCKED != 0
    }

    pub fn set_has_async_exception(&self, is_pending: bool) {
        self.keep(ASYNC_EXCEPTION, is_pending);
    }

    #[inline]
    pub fn is_controlled(&self) -> bool {
        self.0.load(Relaxed) & CONTROLLED != 0
    }

    pub fn set_is_controlled(&self, is_controlled: bool) {
        self.keep(CONTROLLED, is_controlled);
    }

    fn keep(&self, bit: u8, is_set: bool) {
        match is_set {
            true => self.0.fetch_or(bit, SeqCst),
            false => self.0.fetch_and(!bit, SeqCst),
        };
    }

    #[inline]
    pub fn become_blocked<'a>(&self, handshake: impl Fn() -> &'a Handshake) {
        if self.set(BLOCKED) & STOP != 0 {
            handshake().report_arrival();
        }
    }

    #[inline]
    pub fn become_running<'a>(&self, handshake: impl Fn() -> &'a Handshake) {
        let mut kept = 0;
        while self.0.compare_exchange(BLOCKED | kept, kept, SeqCst, SeqCst).is_err() {
            kept = handshake().wait_for_resumption(self);
        }
    }

    /// Returns whether the thread is running, and so will report.
    pub fn ask_to_stop(&self) -> bool {
        self.set(STOP) & BLOCKED == 0
    }

    /// Sets `bit`, which is clear, and returns the old byte. Adding is one instruction where `fetch_or` is a loop.
    #[inline]
    fn set(&self, bit: u8) -> u8 {
        self.0.fetch_add(bit, SeqCst)
    }
}

/// Where threads and their stopper wait for each other. There is one stopper at a time.
#[derive(Default)]
pub struct Handshake {
    /// How many threads have reported since the world was asked to stop.
    arrived: Mutex<usize>,
    arrival: Condvar,
    resumption: Condvar,
}

impl Handshake {
    pub fn wait_for_arrivals(&self, expected: usize) {
        self.arrival.wait_while(&mut self.arrived.lock(), |arrived| *arrived < expected);
    }

    pub fn resume<'a>(&self, stopped: impl Iterator<Item = &'a Status>) {
        let mut arrived = self.arrived.lock();
        *arrived = 0;
        for status in stopped {
            status.0.fetch_and(!STOP, SeqCst);
        }
        self.resumption.notify_all();
    }

    #[cold]
    fn report_arrival(&self) {
        *self.arrived.lock() += 1;
        self.arrival.notify_one();
    }

    /// Returns the bits that the thread keeps while it runs.
    #[cold]
    fn wait_for_resumption(&self, status: &Status) -> u8 {
        assert!(status.is_blocked(), "the thread is already running");
        self.resumption.wait_while(&mut self.arrived.lock(), |_| status.0.load(SeqCst) & STOP != 0);
        status.0.load(SeqCst) & (ASYNC_EXCEPTION | CONTROLLED)
    }
}
