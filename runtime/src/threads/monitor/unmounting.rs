//! From JDK 24, a virtual thread that has to wait for a monitor gives its carrier up.
//!
//! Where a platform thread would sleep, it joins the monitor's queue of *contenders* and [yields](crate::threads::continuations). Whoever
//! frees the lock passes the first of those to the JDK's *unblocker* thread, which has it scheduled. It then tries again.
//!
//! ```text
//! virtual thread                        owner                           unblocker
//! marks the lock, joins the queue
//! leaves its carrier as `BLOCKING`      frees the lock, sees the mark
//!                                       takes it off the queue          `VirtualThread.unblock`
//! is thawed, and enters or starts over
//! ```
//!
//! In `wait` it is among the waiters like any thread, and `notify` moves it to the contenders.
//!
//! # Why it is correct
//!
//! - **No wake-up is lost.** It marks the lock and joins the queue under the queue's mutex, which the owner that has seen the
//!   mark takes too. It marks the lock again when it enters, and so answers for those that are still in the queue. The JDK's
//!   own protocol covers a wake-up that comes before the thread has left its carrier.
//! - **A spurious one does no harm.** Whatever has woken it, it first takes its own ticket out of both queues.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::fence;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::{Monitor, Queues, Waiter, inflate};
use crate::arena::Id;
use crate::events::{self, Event, MonitorAction};
use crate::heap::Global;
use crate::release::Release;
use crate::threads::continuations::Frozen;
use crate::threads::virtual_threads::state::{BLOCKED, BLOCKING, RUNNING, TIMED_WAIT, TIMED_WAITING, WAIT, WAITING};
use crate::threads::virtual_threads::{STATE, is_virtual};
use crate::threads::{Engine, StackFrame};
use crate::tools::{self, Notice};
use crate::{JavaResult, Object, Reference, Rooted, Slot, Stop, Thread, Unrooted, known, vm};

/// What a chunk has for its entries unless the thread is in `wait`.
const NOT_IN_WAIT: i64 = -1;

known! {
    VIRTUAL_THREAD = "java/lang/VirtualThread" {
        field TIMEOUT: i64 = "timeout";
        field IS_NOTIFIED: bool = "notified";
        field IS_LISTED: bool = "onWaitingList";
        field NEXT: Reference = "next";
    }
    CHUNK = "jdk/internal/vm/StackChunk" {
        field AWAITED: Reference = "vmAwaited";
        field IS_IN_CALL: bool = "vmIsInCall";
        field TICKET: i64 = "vmTicket";
        field REENTRIES: i64 = "vmReentries";
        field HAS_GIVEN_UP: bool = "vmHasGivenUp";
    }
    OBJECT = "java/lang/Object" {
        method NATIVE_WAIT = "wait0" "(J)V";
    }
}

/// The virtual threads that the unblocker has yet to take.
#[derive(Default)]
pub(crate) struct Unblocked {
    threads: Mutex<Vec<Global>>,
    added: Condvar,
}

/// What a virtual thread is in the middle of. It counts among the monitor's sleepers.
#[derive(Clone, Copy)]
pub(in crate::threads) struct Awaited {
    /// Its frames keep it alive, and where it is.
    pub object: Unrooted,
    /// How the innermost frozen frame is stopped.
    pub stop: Stop,
    ticket: u64,
    wait: Option<Wait>,
}

#[derive(Clone, Copy)]
struct Wait {
    reentries: u64,
    /// Whether it has left the waiters without being notified.
    has_given_up: bool,
}

/// Whether the caller is a virtual thread that may try to leave its carrier. The JDK's own transitions must not.
pub(super) fn may_unmount(thread: &Thread) -> bool {
    let is_running = |current: Rooted| is_virtual(&current) && STATE.get(&current) == RUNNING;
    thread.is_carrying() && vm().release >= Release::Jdk25 && thread.current_object().is_some_and(is_running)
}

/// `None` if the thread is pinned, or there is no room for its frames.
fn freeze(thread: &Thread, stop: Stop) -> Option<Frozen> {
    Frozen::copy(thread, stop).inspect_err(|_| _ = thread.take_exception()).ok()?.ok()
}

fn current(thread: &Thread) -> Rooted {
    thread.current_object().expect("it is a virtual thread")
}

/// Enters a monitor that another thread holds.
///
/// # Safety
/// As for [`super::enter_from_bytecode`].
pub(super) unsafe fn contend(thread: &Thread, object: &Object, monitor: Id<Monitor>, stop: Stop) {
    monitor.sleepers.fetch_add(1, Relaxed);
    thread.awaiting(object, || tools::notify(thread, || Notice::Contending(object)));
    // SAFETY: by this function's contract.
    unsafe { enter(thread, object, monitor, stop, None) };
    tools::notify(thread, || Notice::Contended(object));
}

/// Returns with the lock, and no longer counts as a sleeper. If it leaves the carrier, [`Awaited::finish`] calls it again.
///
/// # Safety
/// As for [`Frozen::leave`].
unsafe fn enter(thread: &Thread, object: &Object, monitor: Id<Monitor>, stop: Stop, wait: Option<Wait>) {
    let me = thread.id.bits();
    if !monitor.lock.enter_or_mark(me) {
        match freeze(thread, stop) {
            None => thread.awaiting(object, || monitor.sleep_until_entered(thread)),
            Some(frozen) => {
                let mut queues = monitor.queues.lock();
                if !monitor.lock.enter_or_mark(me) {
                    let ticket = queues.take_ticket();
                    queues.contenders.insert(ticket, Global::new(&current(thread)));
                    drop(queues);
                    STATE.set(&current(thread), BLOCKING);
                    // SAFETY: by this function's contract.
                    unsafe { frozen.leave(thread, Some(Awaited { object: object.unrooted(), stop, ticket, wait })) }
                }
            }
        }
    }
    monitor.sleepers.fetch_sub(1, Relaxed);
}

/// Begins a `wait` on an object that the caller has locked. It returns only if the thread has to stay on its carrier.
///
/// # Safety
/// As for [`super::wait`].
pub(super) unsafe fn wait(thread: &Thread, object: &Object, timeout: Option<Duration>) {
    let Some(frozen) = freeze(thread, Stop::InCall) else { return };
    let (current, monitor) = (current(thread), inflate(object));
    monitor.sleepers.fetch_add(1, Relaxed);
    IS_NOTIFIED.set(&current, false);
    TIMEOUT.set(&current, timeout.map_or(0, |timeout| timeout.as_millis() as i64));
    STATE.set(&current, if timeout.is_some() { TIMED_WAITING } else { WAITING });
    let ticket = monitor.queues.lock().add_waiter(Waiter::Virtual(Global::new(&current)));
    drop(current);
    events::report(thread, || Event::Monitor { action: MonitorAction::Waiting, object });
    let wait = Some(Wait { reentries: monitor.release_all(), has_given_up: false });
    // SAFETY: by this function's contract.
    unsafe { frozen.leave(thread, Some(Awaited { object: object.unrooted(), stop: Stop::InCall, ticket, wait })) }
}

impl Awaited {
    pub(in crate::threads) fn save(self, chunk: &Object) {
        // SAFETY: the frames keep it alive.
        AWAITED.set(chunk, Some(unsafe { self.object.object() }));
        IS_IN_CALL.set(chunk, self.stop == Stop::InCall);
        TICKET.set(chunk, self.ticket as i64);
        REENTRIES.set(chunk, self.wait.map_or(NOT_IN_WAIT, |wait| wait.reentries as i64));
        HAS_GIVEN_UP.set(chunk, self.wait.is_some_and(|wait| wait.has_given_up));
    }

    #[inline]
    pub(in crate::threads) fn of(chunk: &Object) -> Option<Awaited> {
        let object = AWAITED.get(chunk)?.unrooted();
        let reentries = u64::try_from(REENTRIES.get(chunk)).ok();
        let wait = reentries.map(|reentries| Wait { reentries, has_given_up: HAS_GIVEN_UP.get(chunk) });
        let stop = if IS_IN_CALL.get(chunk) { Stop::InCall } else { Stop::AtLock };
        Some(Awaited { object, stop, ticket: TICKET.get(chunk) as u64, wait })
    }

    #[inline]
    pub(in crate::threads) fn take(chunk: &Object) -> Option<Awaited> {
        Awaited::of(chunk).inspect(|_| AWAITED.set(chunk, Reference::None))
    }

    /// The frame above the innermost frozen one, if there is one.
    pub(in crate::threads) fn native_frame(self) -> Option<StackFrame> {
        let method = self.wait.and(OBJECT.if_loaded())?.declared_method(b"wait0", b"(J)V")?;
        Some(StackFrame { method, pc: 0 })
    }

    /// Ends the `monitorenter` or the `wait`, unless it has to leave the carrier once more.
    ///
    /// # Safety
    /// The innermost piece has just been thawed. No Rust frame above the entry has anything to drop.
    pub(in crate::threads) unsafe fn finish(self, thread: &Thread) -> JavaResult<()> {
        // SAFETY: the frames keep it alive.
        let object = unsafe { self.object.object() };
        thread.set_in_transition(false);
        let monitor = inflate(object);
        let mut queues = monitor.queues.lock();
        let was_waiter = queues.waiters.remove(&self.ticket).is_some();
        queues.contenders.remove(&self.ticket);
        drop(queues);
        let Some(mut wait) = self.wait else {
            // SAFETY: by this function's contract.
            unsafe { enter(thread, object, monitor, self.stop, None) };
            tools::notify(thread, || Notice::Contended(object));
            return Ok(());
        };
        wait.has_given_up |= was_waiter;
        let method = NATIVE_WAIT.id(thread)?;
        thread.pc_register.enter(Engine::Native(method), || {
            // SAFETY: by this function's contract.
            unsafe { enter(thread, object, monitor, self.stop, Some(wait)) };
            monitor.lock.restore(wait.reentries);
            events::report(thread, || Event::Monitor { action: MonitorAction::Woke, object });
            let has_timed_out = wait.has_given_up && !thread.is_interrupted();
            tools::notify(thread, || Notice::Waited { object, has_timed_out });
            let outcome = if wait.has_given_up { thread.check_interrupt(None) } else { Ok(()) };
            // SAFETY: the method has no result.
            unsafe { tools::leave_native(thread, method, outcome.map(|()| Slot::ZERO)) }.map(drop)
        })
    }
}

impl Monitor {
    /// The lock, which was marked, has been freed. This is never a safepoint.
    pub(super) fn wake_contender(&self) {
        let Some((_, contender)) = self.queues.lock().contenders.pop_first() else { return };
        let unblocked = &vm().threads.unblocked;
        unblocked.threads.lock().push(contender);
        unblocked.added.notify_one();
    }

    /// `notify`, for a waiter that has just been taken out of `queues`.
    pub(super) fn notify_virtual(&self, queues: &mut Queues, ticket: u64, waiter: Global) {
        IS_NOTIFIED.set(&waiter, true);
        // A thread that is still leaving its carrier writes its state, and then reads that flag.
        fence(SeqCst);
        let _ = STATE.compare_and_set(&waiter, WAIT, BLOCKED) || STATE.compare_and_set(&waiter, TIMED_WAIT, BLOCKED);
        queues.contenders.insert(ticket, waiter);
        self.lock.mark();
    }
}

/// `VirtualThread.takeVirtualThreadListToUnblock`: waits for threads whose monitors have been freed, and links them.
pub fn take_unblocked(thread: &Thread) -> Reference {
    let Unblocked { threads, added } = &vm().threads.unblocked;
    thread.blocking(|| added.wait_while(&mut threads.lock(), |threads| threads.is_empty()));
    let mut first = None;
    for unblocked in std::mem::take(&mut *threads.lock()).into_iter().rev() {
        // One that has been woken for nothing may be here twice.
        if IS_LISTED.compare_and_set(&unblocked, false, true) {
            NEXT.set(&unblocked, first.replace(unblocked.root()));
        }
    }
    first
}
