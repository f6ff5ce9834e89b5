//! The VM's memory in the beans' terms: pools, and the managers that look after them.
//!
//! Metrics libraries tell young from old by name, so these have the names that HotSpot's Serial collector gives its own.
//! The heap's three pools are ages, not places: their objects lie mixed.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use runtime::flags::Flag;
use runtime::heap::Summary;
use runtime::{JavaResult, JavaValue, Rooted, Thread, heap, known, method_area, vm};

use crate::VmMonitoring;

/// `MemoryUsage`'s and a threshold's value for "there is none".
pub(super) const UNDEFINED: i64 = -1;

known! {
    pub(super) MEMORY_USAGE = "java/lang/management/MemoryUsage" {}
}

/// The first three are in the order of [`gc::Usage::ages`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pool {
    Eden,
    Survivors,
    Tenured,
    Metaspace,
    /// The boot loader's classes, and all that the interpreter makes of any method.
    OtherMethodArea,
    Code,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    initial: usize,
    pub(crate) used: usize,
    pub(crate) committed: usize,
    pub(crate) max: Option<usize>,
}

/// In the order of [`heap::Totals`].
#[derive(Clone, Copy)]
pub(crate) enum Collector {
    Young,
    Full,
}

#[derive(Default)]
pub(crate) struct State {
    /// The most that each pool has been seen to hold.
    peaks: [AtomicUsize; Pool::ALL.len()],
}

impl Collector {
    pub(crate) const ALL: [Collector; 2] = [Collector::Young, Collector::Full];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Collector::Young => "Copy",
            Collector::Full => "MarkSweepCompact",
        }
    }
}

impl Pool {
    pub(super) const ALL: [Pool; 6] =
        [Pool::Eden, Pool::Survivors, Pool::Tenured, Pool::Metaspace, Pool::OtherMethodArea, Pool::Code];

    pub(super) fn name(self) -> &'static str {
        ["Eden Space", "Survivor Space", "Tenured Gen", "Metaspace", "Other Method Area", "CodeCache"][self as usize]
    }

    pub(super) fn is_in_heap(self) -> bool {
        matches!(self, Pool::Eden | Pool::Survivors | Pool::Tenured)
    }

    /// A young pool fills and empties all the time, so a threshold would say nothing.
    pub(super) fn has_usage_threshold(self) -> bool {
        !matches!(self, Pool::Eden | Pool::Survivors)
    }

    /// Whether a collection of that kind says how much of it is alive.
    pub(super) fn is_collected_by(self, collector: Collector) -> bool {
        self.is_in_heap() && (self != Pool::Tenured || matches!(collector, Collector::Full))
    }

    fn usage_in(self, heap: &gc::Usage, classes: &method_area::Usage) -> Usage {
        let exactly = |used, max| Usage { initial: 0, used, committed: used, max };
        match self {
            Pool::Eden | Pool::Survivors | Pool::Tenured => {
                let (used, committed) = (heap.ages()[self as usize], heap.capacities()[self as usize]);
                Usage { initial: 0, used, committed, max: (self == Pool::Tenured).then_some(heap.max) }
            }
            Pool::Metaspace => exactly(classes.of_programs, vm().flags.given_size(Flag::MaxMetaspaceSize)),
            Pool::OtherMethodArea => exactly(classes.bytes - classes.of_programs, None),
            Pool::Code => {
                let code = vm().compiler.as_ref().map(|compiler| compiler.totals()).unwrap_or_default();
                Usage { initial: 0, used: code.used, committed: code.committed, max: Some(code.capacity) }
            }
        }
    }

    fn seen_peak(self) -> &'static AtomicUsize {
        &VmMonitoring::get().pools.peaks[self as usize]
    }

    pub(crate) fn usage(self) -> Usage {
        let usage = self.usage_in(&heap::usage(), &method_area::usage());
        self.seen_peak().fetch_max(usage.used, Relaxed);
        usage
    }

    pub(super) fn peak(self) -> Usage {
        let now = self.usage();
        let at_collections = heap::totals().peak_used.get(self as usize).copied().unwrap_or(0);
        Usage { used: self.seen_peak().load(Relaxed).max(at_collections), ..now }
    }

    pub(super) fn reset_peak(self) {
        if self.is_in_heap() {
            heap::reset_peak(self as usize);
        }
        self.seen_peak().store(0, Relaxed);
        self.usage();
    }

    pub(super) fn usage_before(self, summary: &Summary) -> Usage {
        self.usage_in(&summary.before, &summary.method_area)
    }

    pub(super) fn usage_after(self, summary: &Summary) -> Usage {
        self.usage_in(&summary.after, &summary.method_area)
    }

    /// Nothing before the first collection of it.
    pub(super) fn usage_after_latest_collection(self) -> Usage {
        let collectors = Collector::ALL.into_iter().filter(|&collector| self.is_collected_by(collector));
        let summaries = collectors.filter_map(|collector| heap::totals().latest[collector as usize]);
        match summaries.max_by_key(|summary| summary.started) {
            Some(latest) => self.usage_after(&latest),
            None => Usage { max: self.usage().max, ..Usage::default() },
        }
    }
}

impl Usage {
    pub(super) fn of_heap() -> Usage {
        let gc::Usage { used, committed, max, .. } = heap::usage();
        Usage { initial: vm().options.heap.initial_bytes, used, committed, max: Some(max) }
    }

    pub(super) fn outside_heap() -> Usage {
        let parts = Pool::ALL.into_iter().filter(|pool| !pool.is_in_heap()).map(Pool::usage);
        let (used, committed) = parts.fold((0, 0), |sum, part| (sum.0 + part.used, sum.1 + part.committed));
        Usage { used, committed, ..Usage::default() }
    }

    /// A `MemoryUsage`. Its constructor insists on `used <= committed <= max`.
    pub(super) fn to_java(self, thread: &Thread) -> JavaResult<Rooted> {
        let within = |bytes: usize| bytes.min(self.max.unwrap_or(usize::MAX)) as i64;
        let max = self.max.map_or(UNDEFINED, within);
        let sizes = [within(self.initial), within(self.used), within(self.committed.max(self.used)), max];
        MEMORY_USAGE.construct(thread, "(JJJJ)V", &sizes.map(JavaValue::from))
    }
}
