//! Monitors: `synchronized`, `wait` and `notify` (JLS §17.1, §17.2); and identity hashes, which share their word.
//!
//! A lock is a [`LockWord`] until there is contention or a `wait`, which inflate it to a [`Monitor`]: a fat lock, and a
//! queue of the threads that wait. A collection *deflates* the monitors that have fallen idle, and keeps them for reuse.
//!
//! ```text
//! consumer, in `wait`                          producer
//! joins the queue
//! releases the lock, however often entered     enters
//! sleeps until its `notified` is set           `notify`: takes it off the queue, sets its `notified`
//! contends for the lock                        leaves
//! enters, and restores its count
//! ```
//!
//! # Why it is correct
//!
//! - **No notification is lost.** The waiter joins the queue while it holds the lock, which a notifier needs too. And
//!   `notified` is a flag that [stays set](super::parking), so it may come before the waiter is asleep.
//! - **None is spent on a thread that then throws.** A waiter that wakes looks for itself in the queue, under the queue's
//!   mutex. If it is gone, it was notified, and returns normally even if it was also interrupted. If it is there, it
//!   leaves, and a later `notify` picks another.
//! - **No monitor is deflated while it is in use.** Deflation needs the world stopped. Between reading a monitor's id and
//!   either owning it or counting itself among its `sleepers`, a thread passes no safepoint.

mod unmounting;

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
pub(super) use unmounting::Awaited;
pub(crate) use unmounting::Unblocked;
pub use unmounting::take_unblocked;

use super::protocols::lock_word::{FatLock, LockWord, State};
pub use super::protocols::lock_word::{HASHED, INFLATED, REENTRY, REENTRY_MASK};
use super::{StoppedWorld, Thread, ThreadId, ThreadStatus};
use crate::arena::Id;
use crate::events::{self, Event, MonitorAction};
use crate::heap::Global;
use crate::tools::{self, Notice};
use crate::{JavaResult, Object, Stop, Thrown, Unrooted, known, vm};

const _: () = assert!(align_of::<Thread>() > REENTRY_MASK as usize, "a thread's id leaves room for the reentries");
/// The owner of a lock whose virtual thread has no carrier. No record has this address.
const AWAY: u32 = align_of::<Thread>() as u32;
/// Most critical sections are short, so a contender watches the lock for about this many pauses before it sleeps.
const SPINS: u32 = 1 << 10;
/// A program that locks many objects with hashes need not allocate, and so may never cause a collection.
const MAX_IDLE_MONITORS: usize = 1 << 14;
/// Inflating is no safepoint, so it can only ask another thread to deflate. It does so again after this many more.
const MONITORS_PER_REQUEST: usize = 1 << 10;
/// From an inflated lock word to the hash in its monitor, or to zero if there is none.
pub const HASH_OFFSET: i32 = std::mem::offset_of!(Monitor, lock.hash) as i32 - INFLATED as i32;
/// From an inflated lock word to that of its fat lock.
pub const FAT_WORD_OFFSET: i32 = std::mem::offset_of!(Monitor, lock.word) as i32 - INFLATED as i32;

#[derive(Default)]
struct Monitor {
    lock: FatLock,
    /// Threads that are blocked on the lock or in `wait`, and so keep the monitor from being deflated.
    sleepers: AtomicU32,
    queues: Mutex<Queues>,
}

/// Each is in the order of its tickets.
#[derive(Default)]
struct Queues {
    /// The threads in `wait`.
    waiters: BTreeMap<u64, Waiter>,
    /// The virtual threads that want the lock, and have [left their carriers](unmounting).
    contenders: BTreeMap<u64, Global>,
    tickets: u64,
}

enum Waiter {
    Platform(ThreadId),
    Virtual(Global),
}

impl Queues {
    fn take_ticket(&mut self) -> u64 {
        self.tickets += 1;
        self.tickets
    }

    fn add_waiter(&mut self, waiter: Waiter) -> u64 {
        let ticket = self.take_ticket();
        self.waiters.insert(ticket, waiter);
        ticket
    }
}

#[derive(Default)]
pub(crate) struct Monitors {
    inflated: Vec<(Unrooted, Id<Monitor>)>,
    spare: Vec<Id<Monitor>>,
    /// How many the last deflation has left.
    in_use: usize,
}

#[inline]
fn word(object: &Object) -> LockWord<'_> {
    LockWord(object.lock_word())
}

/// The monitor that an inflated lock word names.
#[inline]
fn monitor(id: u32) -> Id<Monitor> {
    // SAFETY: only `inflate` puts an id in a lock word, and that is a monitor's.
    unsafe { Id::from_bits(id) }.expect("a monitor has an id")
}

/// Takes the lock if it is unlocked. Unlike [`enter`], this is never a safepoint.
#[inline]
pub fn try_enter_thin(thread: &Thread, object: &Object) -> bool {
    word(object).try_enter(thread.id.bits())
}

/// Releases a lock that [`try_enter_thin`] could have taken, if nothing else has happened to it.
#[inline]
pub fn try_exit_thin(thread: &Thread, object: &Object) -> bool {
    word(object).try_exit(thread.id.bits())
}

/// `monitorenter`, for the VM's own code.
pub fn enter(thread: &Thread, object: &Object) {
    report_if_blocked(thread, object);
    let mut backoff = Backoff::default();
    if !word(object).enter_thin(thread.id.bits(), || backoff.pause()) {
        inflate(object).enter(thread, object, true);
    }
}

/// `monitorenter`, for an engine. A virtual thread may [leave its carrier](unmounting), and this then never returns.
///
/// # Safety
/// The engine has recorded a position at which its frames [can be frozen](crate::Stop::AtLock), and keeps `object` alive.
/// No Rust frame since that engine's has anything to drop.
pub unsafe fn enter_from_bytecode(thread: &Thread, object: &Object) {
    // SAFETY: by this function's contract.
    unsafe { enter_or_unmount(thread, object, Stop::AtLock) }
}

/// # Safety
/// As for [`enter_from_bytecode`], with the innermost frame stopped like that.
#[inline]
unsafe fn enter_or_unmount(thread: &Thread, object: &Object, stop: Stop) {
    if !thread.is_carrying() {
        return enter(thread, object);
    }
    report_if_blocked(thread, object);
    let me = thread.id.bits();
    let mut backoff = Backoff::default();
    // An owner that has no carrier will not leave soon.
    let mut pause = || owner_bits(object) != AWAY && backoff.pause();
    if word(object).enter_thin(me, &mut pause) {
        return;
    }
    let monitor = inflate(object);
    while !monitor.lock.try_enter(me) {
        if !pause() {
            return match unmounting::may_unmount(thread) {
                // SAFETY: by this function's contract.
                true => unsafe { unmounting::contend(thread, object, monitor, stop) },
                false => monitor.enter(thread, object, true),
            };
        }
    }
}

/// The virtual thread that holds the lock is leaving `carrier`.
pub(super) fn send_away(carrier: &Thread, object: &Object) {
    hand_over(object, carrier.id.bits(), AWAY);
}

/// The virtual thread that holds the lock goes on on `carrier`.
pub(super) fn take_back(carrier: &Thread, object: &Object) {
    hand_over(object, AWAY, carrier.id.bits());
}

fn hand_over(object: &Object, from: u32, to: u32) {
    word(object).hand_over(from, to, |id| monitor(id).lock.hand_over(from, to));
}

/// `monitorexit`.
pub fn exit(thread: &Thread, object: &Object) -> JavaResult<()> {
    if release(thread, object) { Ok(()) } else { Err(not_owner(thread)) }
}

/// [`enter_from_bytecode`] for a method without [structured locks](crate::Method::has_structured_locks), which may never
/// leave the monitor. The thread then leaves it when it ends.
///
/// # Safety
/// As there, with the frame stopped like that.
pub unsafe fn enter_unstructured(thread: &Thread, object: &Object, stop: Stop) {
    thread.unstructured_locks.borrow_mut().push(object.unrooted());
    // SAFETY: by this function's contract.
    unsafe { enter_or_unmount(thread, object, stop) }
}

/// JNI's `MonitorEnter`.
pub fn enter_for_library(thread: &Thread, object: &Object) {
    enter(thread, object);
    thread.unstructured_locks.borrow_mut().push(object.unrooted());
    thread.count_library_lock(1);
}

/// JNI's `MonitorExit`.
pub fn exit_for_library(thread: &Thread, object: &Object) -> JavaResult<()> {
    exit_unstructured(thread, object)?;
    thread.count_library_lock(-1);
    Ok(())
}

/// [`exit`] for a method without structured locks.
pub fn exit_unstructured(thread: &Thread, object: &Object) -> JavaResult<()> {
    let mut locks = thread.unstructured_locks.borrow_mut();
    if let Some(index) = locks.iter().rposition(|&locked| locked == object.unrooted()) {
        locks.remove(index);
    }
    drop(locks);
    exit(thread, object)
}

/// Leaves the monitors that a thread with no frames still holds.
pub(super) fn release_remaining(thread: &Thread) {
    release_unstructured_from(thread, 0);
}

/// The same for a virtual thread, whose carrier holds the `first` so many.
#[inline]
pub(super) fn release_unstructured_from(thread: &Thread, first: usize) {
    while thread.unstructured_locks.borrow().len() > first {
        let object = thread.unstructured_locks.borrow_mut().pop().expect("it is not empty");
        // SAFETY: the list was its root, and no safepoint comes.
        release(thread, unsafe { object.object() });
    }
}

/// Leaves the monitor once, or returns false if `thread` does not own it. This is never a safepoint.
pub fn release(thread: &Thread, object: &Object) -> bool {
    let me = thread.id.bits();
    word(object).release(me, |id| monitor(id).release(me))
}

/// `Thread.holdsLock`.
pub fn is_held(thread: &Thread, object: &Object) -> bool {
    owner(object) == Some(thread.id)
}

/// The thread that holds the monitor of `object`, or carries the virtual thread that does.
pub fn owner(object: &Object) -> Option<ThreadId> {
    let bits = Some(owner_bits(object)).filter(|&bits| bits != AWAY)?;
    // SAFETY: any other owner is zero or a thread's id.
    unsafe { ThreadId::from_bits(bits) }
}

fn owner_bits(object: &Object) -> u32 {
    match word(object).state() {
        State::Unlocked | State::Hashed(_) => 0,
        State::Thin { owner, .. } => owner,
        State::Inflated(id) => monitor(id).lock.owner(),
    }
}

#[inline]
fn report_if_blocked(thread: &Thread, object: &Object) {
    if events::is_watching() && is_held_by_another(thread, object) {
        events::report(thread, || Event::Monitor { action: MonitorAction::Blocked, object });
    }
}

/// Whether a virtual thread that has no carrier holds the monitor.
pub fn is_held_by_unmounted(object: &Object) -> bool {
    owner_bits(object) == AWAY
}

fn is_held_by_another(thread: &Thread, object: &Object) -> bool {
    let is_locked = match word(object).state() {
        State::Inflated(id) => monitor(id).lock.is_locked(),
        state => matches!(state, State::Thin { .. }),
    };
    is_locked && !is_held(thread, object)
}

/// `Object.wait`. A virtual thread may [leave its carrier](unmounting), and this then never returns.
///
/// # Safety
/// The caller is that native method, and has nothing to drop.
pub unsafe fn wait(thread: &Thread, object: &Object, timeout: Option<Duration>) -> JavaResult<()> {
    if !is_held(thread, object) {
        return Err(not_owner(thread));
    }
    tools::notify(thread, || Notice::Waiting { object, timeout });
    thread.check_interrupt(None)?;
    if unmounting::may_unmount(thread) {
        // SAFETY: by this function's contract.
        unsafe { unmounting::wait(thread, object, timeout) };
    }
    let monitor = inflate(object);
    thread.parker.signal(|signals| signals.notified = false);
    monitor.sleepers.fetch_add(1, Relaxed);
    let ticket = monitor.queues.lock().add_waiter(Waiter::Platform(thread.id));
    events::report(thread, || Event::Monitor { action: MonitorAction::Waiting, object });
    let reentries = monitor.release_all();

    let status = if timeout.is_some() { ThreadStatus::WaitingTimed } else { ThreadStatus::Waiting };
    thread.awaiting(object, || thread.doze(status, timeout, |signals| signals.notified));

    // A thread that gave up leaves the queue at once, so that no notification is spent on it.
    let gave_up = monitor.queues.lock().waiters.remove(&ticket).is_some();
    tools::notify(thread, || Notice::Waited { object, has_timed_out: gave_up && !thread.is_interrupted() });
    monitor.enter(thread, object, false);
    monitor.lock.restore(reentries);
    events::report(thread, || Event::Monitor { action: MonitorAction::Woke, object });
    monitor.sleepers.fetch_sub(1, Relaxed);
    if gave_up { thread.check_interrupt(None) } else { Ok(()) }
}

/// `Object.notify`, or `notifyAll` with a `count` of `usize::MAX`.
pub fn notify(thread: &Thread, object: &Object, count: usize) -> JavaResult<()> {
    if !is_held(thread, object) {
        return Err(not_owner(thread));
    }
    if let State::Inflated(id) = word(object).state() {
        let monitor = monitor(id);
        let mut queues = monitor.queues.lock();
        for _ in 0..count {
            match queues.waiters.pop_first() {
                None => break,
                Some((ticket, Waiter::Virtual(waiter))) => monitor.notify_virtual(&mut queues, ticket, waiter),
                Some((_, Waiter::Platform(ThreadId(waiter)))) => {
                    waiter.set_status(ThreadStatus::Blocked);
                    waiter.parker.signal(|signals| signals.notified = true);
                }
            }
        }
    }
    Ok(())
}

/// `Object.hashCode`: a random number that the object keeps for life, wherever it is moved. This is never a safepoint.
#[inline]
pub(crate) fn identity_hash(object: &Object) -> i32 {
    let draw = || Thread::with_running(|thread| thread.hashes.draw(object));
    word(object).hash(draw, || inflate(object).lock()) as i32
}

fn not_owner(thread: &Thread) -> Thrown {
    thread.throw(&known::ILLEGAL_MONITOR_STATE_EXCEPTION, "current thread is not owner")
}

fn inflate(object: &Object) -> Id<Monitor> {
    if let State::Inflated(id) = word(object).state() {
        return monitor(id);
    }
    let mut monitors = vm().monitors.lock();
    let spare = monitors.spare.pop().unwrap_or_else(|| vm().arena.add(Monitor::default()));
    match word(object).inflate(&spare.lock, spare.bits()) {
        Ok(()) => {
            monitors.inflated.push((object.unrooted(), spare));
            if monitors.are_too_many() && monitors.inflated.len().is_multiple_of(MONITORS_PER_REQUEST) {
                crate::heap::request_deflation();
            }
            spare
        }
        Err(other) => {
            monitors.spare.push(spare);
            monitor(other)
        }
    }
}

impl Id<Monitor> {
    fn lock(self) -> &'static FatLock {
        // SAFETY: monitors are reused, and never freed.
        unsafe { &*std::ptr::from_ref(&self.lock) }
    }
}

impl Monitor {
    fn release(&self, me: u32) -> bool {
        self.lock.release(me, || self.wake_contender())
    }

    fn release_all(&self) -> u64 {
        self.lock.release_all(|| self.wake_contender())
    }

    /// Tools hear only of the contention of a first entry, and not of that after a `wait`.
    fn enter(&self, thread: &Thread, object: &Object, is_first: bool) {
        let me = thread.id.bits();
        let mut backoff = Backoff::default();
        while !self.lock.try_enter(me) {
            if !backoff.pause() {
                self.sleepers.fetch_add(1, Relaxed);
                if is_first {
                    thread.awaiting(object, || tools::notify(thread, || Notice::Contending(object)));
                }
                thread.awaiting(object, || self.sleep_until_entered(thread));
                self.sleepers.fetch_sub(1, Relaxed);
                if is_first {
                    tools::notify(thread, || Notice::Contended(object));
                }
                return;
            }
        }
    }

    /// A thread that has been suspended meanwhile does not keep the others out.
    fn sleep_until_entered(&self, thread: &Thread) {
        let me = thread.id.bits();
        loop {
            thread.blocking_as(ThreadStatus::Blocked, || self.lock.enter(me));
            if !thread.must_rest() {
                return;
            }
            self.release(me);
            thread.set_status(ThreadStatus::Blocked);
            thread.wait_while_suspended();
        }
    }
}

impl Monitors {
    /// Takes back the monitors of dead objects, and those that no thread is using.
    pub(crate) fn deflate(&mut self, _: &StoppedWorld, survivor: impl Fn(Unrooted) -> Option<Unrooted>) {
        self.inflated.retain_mut(|(object, monitor)| {
            if let Some(survivor) = survivor(*object) {
                *object = survivor;
                if monitor.sleepers.load(Relaxed) > 0 || monitor.lock.is_locked() {
                    return true;
                }
                // SAFETY: it is alive.
                word(unsafe { survivor.object() }).deflate(&monitor.lock);
            }
            monitor.lock.release_all(|| ());
            self.spare.push(*monitor);
            false
        });
        self.in_use = self.inflated.len();
    }

    fn are_too_many(&self) -> bool {
        self.inflated.len() > 2 * self.in_use + MAX_IDLE_MONITORS
    }
}

/// Pauses for longer each time, which leaves the lock's cache line with its owner.
#[derive(Default)]
struct Backoff(u32);

impl Backoff {
    /// Returns false once it is time to sleep instead.
    fn pause(&mut self) -> bool {
        self.0 = (self.0 * 2).max(16);
        if self.0 > SPINS / 2 {
            return false;
        }
        for _ in 0..self.0 {
            std::hint::spin_loop();
        }
        true
    }
}
