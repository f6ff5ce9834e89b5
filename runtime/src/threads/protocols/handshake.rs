//! The handshake by which one thread stops all others.
//!
//! Each thread has one status byte. The thread sets and clears `BLOCKED`; the thread that stops the world sets and
//! clears `STOP`. Whoever changes the byte second sees the other's bit, so the stopper knows exactly how many threads
//! will report, and a blocked thread cannot start running unnoticed.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::{AtomicU8, Condvar, Mutex};

const BLOCKED: u8 = 1;
const STOP: u8 = 2;
/// Keeps the thread polling until it has taken the exception of a `Thread.stop`.
const ASYNC_EXCEPTION: u8 = 4;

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
        match is_pending {
            true => self.0.fetch_or(ASYNC_EXCEPTION, SeqCst),
            false => self.0.fetch_and(!ASYNC_EXCEPTION, SeqCst),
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
        status.0.load(SeqCst) & ASYNC_EXCEPTION
    }
}
