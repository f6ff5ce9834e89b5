//! Holding a program back that makes objects with finalizers faster than the one thread can finalize them.
//!
//! A wait lasts only while that thread makes progress. So a finalizer that is stuck, perhaps on a lock that the waiter
//! holds, costs a moment and no more.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::{Thread, known, vm};

/// This many objects are some megabytes.
const TOLERATED_BACKLOG: i32 = 20_000;
const NAP: Duration = Duration::from_millis(1);

/// How many objects are in the finalizer's queue.
fn backlog() -> i32 {
    match known::JDK_VM.if_loaded() {
        Some(class) if class.is_initialized() => known::FINALIZER_BACKLOG.get_static(),
        _ => 0,
    }
}

/// Comes before each collection that an allocation causes.
///
/// Each object that has become due costs one wait, of a microsecond for each tolerated backlog that there is. So the
/// backlog settles where the program keeps pace, and a burst of slow finalizers does not hold up what follows it.
pub(super) fn limit_backlog(thread: &Thread) {
    let pending = &vm().heap.pending;
    let finalizable = pending.finalizable.load(Relaxed);
    let new = finalizable.saturating_sub(pending.awaited.swap(finalizable, Relaxed));
    if new == 0 {
        return;
    }
    let deadline = Instant::now() + Duration::from_micros(new * (backlog() / TOLERATED_BACKLOG).max(0) as u64);
    wait_while(thread, Duration::from_millis(20), || backlog() > TOLERATED_BACKLOG && Instant::now() < deadline);
}

/// Comes before an `OutOfMemoryError`, and says whether another collection may find more room.
pub(super) fn clear_backlog(thread: &Thread, has_new: bool) -> bool {
    if !has_new && backlog() == 0 {
        return false;
    }
    let patience = Duration::from_millis(250);
    wait_while(thread, patience, super::has_pending_references);
    // The reference handler has taken them, and needs a moment to fill the queue.
    thread.blocking(|| std::thread::sleep(10 * NAP));
    wait_while(thread, patience, || backlog() > 0)
}

/// Gives up when the backlog has not changed for as long as `patience`. Returns false if it has never changed.
fn wait_while(thread: &Thread, patience: Duration, must_wait: impl Fn() -> bool) -> bool {
    let mut has_changed = false;
    let mut last_change = Instant::now();
    while must_wait() {
        if last_change.elapsed() > patience {
            return has_changed;
        }
        let before = backlog();
        thread.blocking(|| std::thread::sleep(NAP));
        if backlog() != before {
            has_changed = true;
            last_change = Instant::now();
        }
    }
    true
}
