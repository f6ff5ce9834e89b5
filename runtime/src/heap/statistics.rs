//! Figures about the heap and its collections, for the beans and `--stats`.

use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

use crate::events::CollectionCause;
use crate::vm;

/// The collections so far: the young ones, then those that free old objects, which are the full ones and remarks.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub counts: [u64; 2],
    pub pauses: [Duration; 2],
    pub longest: [Duration; 2],
    pub latest: [Option<Summary>; 2],
    /// The most bytes [of each age](gc::Usage::ages) that were in use when a collection began.
    pub peak_used: [usize; 3],
    pub(super) used_after_last: usize,
    /// What has survived a young collection and stayed young, and what one has made old.
    pub aged_bytes: u64,
    pub promoted_bytes: u64,
    pub moved_objects: u64,
    pub moved_bytes: u64,
    /// How often concurrent marking has run to its end.
    pub remarks: u64,
}

/// One collection.
#[derive(Clone, Copy)]
pub struct Summary {
    pub is_full: bool,
    /// Its place among those of its kind, from one.
    pub number: u64,
    pub cause: CollectionCause,
    pub started: Instant,
    pub pause: Duration,
    pub before: gc::Usage,
    pub after: gc::Usage,
    pub method_area: crate::method_area::Usage,
}

/// Has each later collection sent to `sender`, if that has room.
pub fn send_summaries_to(sender: SyncSender<Summary>) {
    *vm().heap.summaries.lock() = Some(sender);
}

pub fn reset_peak(age: usize) {
    vm().heap.totals.lock().peak_used[age] = 0;
}

pub fn totals() -> Totals {
    *vm().heap.totals.lock()
}

pub fn usage() -> gc::Usage {
    vm().heap.memory.usage()
}

pub fn allocations() -> gc::Allocations {
    vm().heap.memory.allocations()
}

/// Counts the collection that has just ended, and returns how long it has taken.
pub(super) fn record(
    collection: &gc::Collection,
    cause: CollectionCause,
    started: Instant,
    before: gc::Usage,
) -> Duration {
    let gc::Collection { kind, used_after, .. } = *collection;
    let pause = started.elapsed();
    let is_full = kind.frees_old();
    let index = usize::from(is_full);
    let method_area = crate::method_area::usage();

    let mut totals = vm().heap.totals.lock();
    totals.counts[index] += 1;
    totals.pauses[index] += pause;
    totals.longest[index] = totals.longest[index].max(pause);
    totals.peak_used = std::array::from_fn(|age| totals.peak_used[age].max(before.ages()[age]));
    totals.used_after_last = used_after;
    totals.aged_bytes += collection.aged_bytes as u64;
    totals.promoted_bytes += collection.promoted_bytes as u64;
    totals.moved_objects += collection.moved_objects() as u64;
    totals.moved_bytes += collection.moved_bytes() as u64;
    totals.remarks += u64::from(kind == gc::CollectionKind::Remark);

    let number = totals.counts[index];
    let summary = Summary { is_full, number, cause, started, pause, before, after: usage(), method_area };
    totals.latest[index] = Some(summary);
    if let Some(sender) = &*vm().heap.summaries.lock() {
        let _ = sender.try_send(summary);
    }
    pause
}
