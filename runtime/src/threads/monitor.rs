//! Monitors: `synchronized`, `wait` and `notify`.
//!
//! An object's lock word is one of:
//! - zero: unlocked;
//! - thin: the owner's [`ThreadId`](super::ThreadId), plus twice the number of times that it has entered again;
//! - inflated: the id of a [`Monitor`], plus one.
//!
//! A contender inflates a thin lock on behalf of its owner, so every change of the word is a compare-and-swap.
//! Monitors are deflated only while the world is stopped.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Duration;

use parking_lot::lock_api::RawMutex as _;
use parking_lot::{Mutex, RawMutex};

use super::{StoppedWorld, Thread, ThreadId, ThreadStatus};
use crate::arena::Id;
use crate::events::{self, Event, MonitorAction};
use crate::{JavaResult, Object, Thrown, known, vm};

const INFLATED: u32 = 1;
/// No monitor lies within a thread's record, so a word that differs from a thread's id by less than the mask is that
/// thread's thin lock.
pub const REENTRY: u32 = 2;
pub const REENTRY_MASK: u32 = align_of::<Thread>() as u32 - REENTRY;
/// Most critical sections are short, so a contender watches the lock for about this many pauses before it sleeps.
const SPINS: u32 = 1 << 10;

struct Monitor {
    lock: RawMutex,
    owner: AtomicU32,
    reentries: AtomicU64,
    /// Threads that are blocked on the lock or in `wait`, and so keep the monitor from being deflated.
    sleepers: AtomicU32,
    waiters: Mutex<VecDeque<ThreadId>>,
}

#[derive(Default)]
pub(crate) struct Monitors {
    inflated: Vec<(Object, Id<Monitor>)>,
    spare: Vec<Id<Monitor>>,
}

enum LockWord {
    Unlocked,
    Thin { owner: u32, reentries: u32 },
    Inflated(Id<Monitor>),
}

#[inline]
fn decode(word: u32) -> LockWord {
    if word & INFLATED != 0 {
        // SAFETY: only `inflate` sets the bit, beside the id of a monitor.
        LockWord::Inflated(unsafe { Id::from_bits(word - INFLATED) }.expect("a monitor has an id"))
    } else if word == 0 {
        LockWord::Unlocked
    } else {
        LockWord::Thin { owner: word & !REENTRY_MASK, reentries: (word & REENTRY_MASK) / REENTRY }
    }
}

#[inline]
fn replace_word(object: Object, old: u32, new: u32) -> bool {
    object.lock_word().compare_exchange(old, new, AcqRel, Acquire).is_ok()
}

/// Takes the lock if it is unlocked. Unlike [`enter`], this is never a safepoint.
#[inline]
pub fn try_enter_thin(thread: &Thread, object: Object) -> bool {
    replace_word(object, 0, thread.id.bits())
}

/// Releases a lock that [`try_enter_thin`] could have taken, if nothing else has happened to it.
#[inline]
pub fn try_exit_thin(thread: &Thread, object: Object) -> bool {
    replace_word(object, thread.id.bits(), 0)
}

/// `monitorenter`.
pub fn enter(thread: &Thread, object: Object) {
    if events::is_watching() && is_held_by_another(thread, object) {
        events::report(thread, || Event::Monitor { action: MonitorAction::Blocked, object });
    }
    let mut backoff = Backoff::default();
    loop {
        let word = object.lock_word().load(Acquire);
        let entered = match decode(word) {
            LockWord::Unlocked => try_enter_thin(thread, object),
            LockWord::Inflated(monitor) => return monitor.enter(thread, object),
            LockWord::Thin { owner, .. } if owner == thread.id.bits() && word & REENTRY_MASK != REENTRY_MASK => {
                replace_word(object, word, word + REENTRY)
            }
            LockWord::Thin { owner, .. } if owner != thread.id.bits() && backoff.pause() => false,
            LockWord::Thin { .. } => return inflate(object).enter(thread, object),
        };
        if entered {
            return;
        }
    }
}

/// `monitorexit`.
pub fn exit(thread: &Thread, object: Object) -> JavaResult<()> {
    if release(thread, object) { Ok(()) } else { Err(not_owner(thread)) }
}

/// Leaves the monitor once, or returns false if `thread` does not own it. This is never a safepoint.
pub fn release(thread: &Thread, object: Object) -> bool {
    loop {
        let word = object.lock_word().load(Acquire);
        match decode(word) {
            LockWord::Thin { owner, reentries } if owner == thread.id.bits() => {
                if replace_word(object, word, if reentries == 0 { 0 } else { word - REENTRY }) {
                    return true;
                }
            }
            LockWord::Inflated(monitor) if monitor.is_owned_by(thread) => {
                match monitor.reentries.load(Relaxed) {
                    0 => monitor.unlock(),
                    reentries => monitor.reentries.store(reentries - 1, Relaxed),
                }
                return true;
            }
            _ => return false,
        }
    }
}

/// `Thread.holdsLock`.
pub fn is_held(thread: &Thread, object: Object) -> bool {
    owner(object) == Some(thread.id)
}

/// The thread that holds the monitor of `object`.
pub fn owner(object: Object) -> Option<ThreadId> {
    let bits = match decode(object.lock_word().load(Acquire)) {
        LockWord::Unlocked => 0,
        LockWord::Thin { owner, .. } => owner,
        LockWord::Inflated(monitor) => monitor.owner.load(Relaxed),
    };
    // SAFETY: an owner is zero or a thread's id.
    unsafe { Id::from_bits(bits) }
}

fn is_held_by_another(thread: &Thread, object: Object) -> bool {
    let is_locked = match decode(object.lock_word().load(Acquire)) {
        LockWord::Inflated(monitor) => monitor.lock.is_locked(),
        word => matches!(word, LockWord::Thin { .. }),
    };
    is_locked && !is_held(thread, object)
}

/// `Object.wait`.
pub fn wait(thread: &Thread, object: Object, timeout: Option<Duration>) -> JavaResult<()> {
    if !is_held(thread, object) {
        return Err(not_owner(thread));
    }
    thread.check_interrupt(None)?;
    let monitor = inflate(object);
    let reentries = monitor.reentries.swap(0, Relaxed);
    thread.parker.signal(|signals| signals.notified = false);
    monitor.sleepers.fetch_add(1, Relaxed);
    monitor.waiters.lock().push_back(thread.id);
    events::report(thread, || Event::Monitor { action: MonitorAction::Waiting, object });
    monitor.unlock();

    let status = if timeout.is_some() { ThreadStatus::WaitingTimed } else { ThreadStatus::Waiting };
    thread.awaiting(object, || thread.doze(status, timeout, |signals| signals.notified));

    // A thread that gave up leaves the queue at once, so that no notification is spent on it.
    let mut waiters = monitor.waiters.lock();
    let gave_up = waiters.iter().position(|&waiter| waiter == thread.id).and_then(|at| waiters.remove(at)).is_some();
    drop(waiters);
    monitor.enter(thread, object);
    monitor.reentries.store(reentries, Relaxed);
    events::report(thread, || Event::Monitor { action: MonitorAction::Woke, object });
    monitor.sleepers.fetch_sub(1, Relaxed);
    if gave_up { thread.check_interrupt(None) } else { Ok(()) }
}

/// `Object.notify`, or `notifyAll` with a `count` of `usize::MAX`.
pub fn notify(thread: &Thread, object: Object, count: usize) -> JavaResult<()> {
    if !is_held(thread, object) {
        return Err(not_owner(thread));
    }
    if let LockWord::Inflated(monitor) = decode(object.lock_word().load(Acquire)) {
        let mut waiters = monitor.waiters.lock();
        let count = count.min(waiters.len());
        for waiter in waiters.drain(..count) {
            waiter.set_status(ThreadStatus::Blocked);
            waiter.parker.signal(|signals| signals.notified = true);
        }
    }
    Ok(())
}

fn not_owner(thread: &Thread) -> Thrown {
    thread.throw(&known::ILLEGAL_MONITOR_STATE_EXCEPTION, "current thread is not owner")
}

fn inflate(object: Object) -> Id<Monitor> {
    if let LockWord::Inflated(monitor) = decode(object.lock_word().load(Acquire)) {
        return monitor;
    }
    let mut monitors = vm().monitors.lock();
    let monitor = monitors.spare.pop().unwrap_or_else(|| vm().arena.add(Monitor::new()));
    loop {
        let word = object.lock_word().load(Acquire);
        match decode(word) {
            LockWord::Inflated(other) => {
                monitors.spare.push(monitor);
                return other;
            }
            LockWord::Thin { owner, reentries } => {
                monitor.lock.lock();
                monitor.owner.store(owner, Relaxed);
                monitor.reentries.store(reentries.into(), Relaxed);
            }
            LockWord::Unlocked => {}
        }
        if replace_word(object, word, monitor.bits() + INFLATED) {
            monitors.inflated.push((object, monitor));
            return monitor;
        }
        monitor.reset();
    }
}

impl Monitor {
    fn new() -> Monitor {
        let (owner, reentries, sleepers, waiters) = Default::default();
        Monitor { lock: RawMutex::INIT, owner, reentries, sleepers, waiters }
    }

    fn is_owned_by(&self, thread: &Thread) -> bool {
        self.owner.load(Relaxed) == thread.id.bits()
    }

    fn enter(&self, thread: &Thread, object: Object) {
        if self.is_owned_by(thread) {
            return self.reentries.store(self.reentries.load(Relaxed) + 1, Relaxed);
        }
        let mut backoff = Backoff::default();
        while !self.lock.try_lock() {
            if !backoff.pause() {
                self.sleepers.fetch_add(1, Relaxed);
                thread.awaiting(object, || thread.blocking_as(ThreadStatus::Blocked, || self.lock.lock()));
                self.sleepers.fetch_sub(1, Relaxed);
                break;
            }
        }
        self.owner.store(thread.id.bits(), Relaxed);
    }

    fn unlock(&self) {
        self.owner.store(0, Relaxed);
        // SAFETY: the lock is held, and parking_lot lets any thread release it.
        unsafe { self.lock.unlock() };
    }

    fn reset(&self) {
        self.reentries.store(0, Relaxed);
        if self.lock.is_locked() {
            self.unlock();
        }
    }
}

impl Monitors {
    /// Takes back the monitors of dead objects, and those that no thread is using.
    pub(crate) fn deflate(&mut self, _: &StoppedWorld, is_live: impl Fn(Object) -> bool) {
        self.inflated.retain(|&(object, monitor)| {
            if monitor.sleepers.load(Relaxed) > 0 || is_live(object) && monitor.lock.is_locked() {
                return true;
            }
            if is_live(object) {
                object.lock_word().store(0, Relaxed);
            }
            monitor.reset();
            self.spare.push(monitor);
            false
        });
    }

    /// The objects on which some thread sleeps. They are roots, whatever that thread's frames still hold.
    pub(crate) fn awaited(&self) -> impl Iterator<Item = Object> {
        self.inflated.iter().filter(|(_, monitor)| monitor.sleepers.load(Relaxed) > 0).map(|&(object, _)| object)
    }
}

/// Pauses for longer each time, which leaves the lock's cache line with its owner.
#[derive(Default)]
struct Backoff(u32);

impl Backoff {
    /// Returns false once it is time to sleep instead.
    fn pause(&mut self) -> bool {
        self.0 = (self.0 * 2).max(16);
        (self.0 <= SPINS / 2).then(|| (0..self.0).for_each(|_| std::hint::spin_loop())).is_some()
    }
}
