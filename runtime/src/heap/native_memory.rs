//! Memory outside the heap that only a collection may free, such as that of direct buffers.
//!
//! A buffer's object is tiny, so gigabytes could pile up before the heap has reason to collect. Therefore growth counts by
//! itself. It is measured from the lowest total since a collection, because cleaners free the memory only afterwards.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use gc::CollectionKind;

use super::collection;
use crate::events::CollectionCause;
use crate::{Thread, vm};

/// Smaller pieces weigh little beside their objects, and are too many to count cheaply.
const COUNTED_BYTES: usize = 4 << 10;
const MIN_HEADROOM_BYTES: usize = 32 << 20;
/// Memory that the program frees by itself causes collections too. Full ones take at most one part in so many of the time,
/// and close to the limit one in fewer.
const REST_FOR_EACH_PAUSE: u32 = 30;
const REST_IN_DANGER: u32 = 8;

#[derive(Default)]
pub(super) struct NativeMemory {
    total: AtomicUsize,
    lowest_since_any: AtomicUsize,
    lowest_since_full: AtomicUsize,
}

impl NativeMemory {
    pub(super) fn note_collection(&self, is_full: bool) {
        self.lowest_since_any.store(self.total.load(Relaxed), Relaxed);
        if is_full {
            self.lowest_since_full.store(self.total.load(Relaxed), Relaxed);
        }
    }

    fn growth_since(&self, lowest: &AtomicUsize) -> usize {
        self.total.load(Relaxed).saturating_sub(lowest.load(Relaxed))
    }
}

/// Comes before `bytes` are allocated, and may collect. The JDK throws once direct buffers have taken `limit`.
pub fn make_native_room(thread: &Thread, bytes: usize, limit: usize) {
    if bytes < COUNTED_BYTES {
        return;
    }
    let native = &vm().heap.native_memory;
    let lasting = native.lowest_since_full.load(Relaxed);
    // A collection costs what the heap holds.
    let headroom = MIN_HEADROOM_BYTES.max(lasting).max(super::usage().used / 2);
    // Memory that is no buffer's can go past the limit.
    let danger = if lasting < limit { ((limit - lasting) / 2).max(limit / 32) } else { usize::MAX };
    let needs_full = || {
        let growth = native.growth_since(&native.lowest_since_full);
        growth > danger && has_rested(REST_IN_DANGER) || growth > headroom && has_rested(REST_FOR_EACH_PAUSE)
    };
    let needs_young = || native.growth_since(&native.lowest_since_any) > headroom.min(danger) / 4;
    if needs_full() {
        collection::look_for_old_garbage(thread, CollectionCause::NativeMemory, needs_full);
    }
    if needs_young() {
        collection::collect_if(thread, CollectionKind::Young, CollectionCause::NativeMemory, needs_young);
    }
}

fn has_rested(for_each_pause: u32) -> bool {
    let [_, latest_full] = super::totals().latest;
    latest_full.is_none_or(|full| full.started.elapsed() > full.pause * for_each_pause)
}

pub fn note_native_allocation(bytes: usize) {
    if bytes >= COUNTED_BYTES {
        vm().heap.native_memory.total.fetch_add(bytes, Relaxed);
    }
}

pub fn note_native_release(bytes: usize) {
    if bytes >= COUNTED_BYTES {
        let native = &vm().heap.native_memory;
        // A program may free what a library has allocated.
        let before = native.total.update(Relaxed, Relaxed, |total| total.saturating_sub(bytes));
        native.lowest_since_any.fetch_min(before.saturating_sub(bytes), Relaxed);
        native.lowest_since_full.fetch_min(before.saturating_sub(bytes), Relaxed);
    }
}
