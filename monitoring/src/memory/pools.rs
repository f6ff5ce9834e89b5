//! The VM's memory in the beans' terms: a pool each for the heap and the method area, and a collector each for young and
//! full collections.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use runtime::heap::Summary;
use runtime::{JavaResult, JavaValue, Rooted, Thread, heap, known, method_area, vm};

use crate::VmMonitoring;

/// `MemoryUsage`'s and a threshold's value for "there is none".
pub(super) const UNDEFINED: i64 = -1;

known! {
    pub(super) MEMORY_USAGE = "java/lang/management/MemoryUsage" {}
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pool {
    Heap,
    MethodArea,
}

#[derive(Clone, Copy)]
pub(super) struct Usage {
    pool: Pool,
    pub(super) used: usize,
    committed: usize,
}

/// In the order of [`heap::Totals`].
#[derive(Clone, Copy)]
pub(super) enum Collector {
    Young,
    Full,
}

#[derive(Default)]
pub(crate) struct State {
    /// The most that the method area has been seen to take.
    method_area_peak: AtomicUsize,
}

fn state() -> &'static State {
    &VmMonitoring::get().pools
}

impl Collector {
    pub(super) fn name(self) -> &'static str {
        match self {
            Collector::Young => "Young Mark-Sweep",
            Collector::Full => "Full Mark-Sweep",
        }
    }
}

impl Pool {
    pub(super) const ALL: [Pool; 2] = [Pool::Heap, Pool::MethodArea];

    pub(super) fn usage(self) -> Usage {
        if self == Pool::Heap {
            let now = heap::usage();
            return Usage { pool: self, used: now.used, committed: now.committed };
        }
        let bytes = method_area::usage().bytes;
        state().method_area_peak.fetch_max(bytes, Relaxed);
        Usage { pool: self, used: bytes, committed: bytes }
    }

    pub(super) fn peak(self) -> Usage {
        let now = self.usage();
        let earlier = match self {
            Pool::Heap => heap::totals().peak_used,
            Pool::MethodArea => state().method_area_peak.load(Relaxed),
        };
        Usage { used: now.used.max(earlier), ..now }
    }

    pub(super) fn reset_peak(self) {
        match self {
            Pool::Heap => heap::reset_peak(),
            Pool::MethodArea => state().method_area_peak.store(0, Relaxed),
        }
    }

    pub(super) fn usage_before(self, summary: &Summary) -> Usage {
        let after = self.usage_after(summary);
        if self == Pool::Heap { Usage { used: summary.used_before, ..after } } else { after }
    }

    pub(super) fn usage_after(self, summary: &Summary) -> Usage {
        match self {
            Pool::Heap => Usage { pool: self, used: summary.used_after, committed: summary.committed },
            Pool::MethodArea => Usage { pool: self, used: summary.method_area_bytes, committed: 0 },
        }
    }

    /// Nothing before the first collection.
    pub(super) fn usage_after_latest_collection(self) -> Usage {
        match heap::totals().latest.into_iter().flatten().max_by_key(|summary| summary.started) {
            Some(latest) => self.usage_after(&latest),
            None => Usage { pool: self, used: 0, committed: 0 },
        }
    }
}

impl Usage {
    /// A `MemoryUsage`. Its constructor insists on `used <= committed <= max`.
    pub(super) fn to_java(self, thread: &Thread) -> JavaResult<Rooted> {
        let committed = self.committed.max(self.used);
        let max = heap::usage().max;
        let sizes = match self.pool {
            Pool::Heap => [vm().options.heap.initial_bytes, self.used, committed, max].map(|size| size.min(max) as i64),
            Pool::MethodArea => [UNDEFINED, self.used as i64, committed as i64, UNDEFINED],
        };
        MEMORY_USAGE.construct(thread, "(JJJJ)V", &sizes.map(JavaValue::from))
    }
}
