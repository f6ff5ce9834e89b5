//! The memory beans: a pool each for the heap and the method area, and a collector each for young and full collections.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use runtime::heap::{Global, Summary};
use runtime::{
    JavaResult, JavaValue, Kind, Object, Reference, Rooted, Thread, boxing, heap, known, linking, method_area, strings,
    vm,
};

use crate::installation;

/// In the order of [`heap::Totals`].
pub(super) const COLLECTORS: [&str; 2] = ["Young Mark-Sweep", "Full Mark-Sweep"];
/// `MemoryUsage`'s and a threshold's value for "there is none".
const UNDEFINED: i64 = -1;
const COLLECTOR_THREADS: i32 = 1;

known! {
    MEMORY_USAGE = "java/lang/management/MemoryUsage" {}
    POOL_BEAN = "java/lang/management/MemoryPoolMXBean" {}
    MANAGER_BEAN = "java/lang/management/MemoryManagerMXBean" {}
    POOL = "sun/management/MemoryPoolImpl" {}
    MANAGER = "sun/management/MemoryManagerImpl" {}
    COLLECTOR = "sun/management/GarbageCollectorImpl" {}
    EXTENDED_COLLECTOR = "com/sun/management/internal/GarbageCollectorExtImpl" {}
    GC_INFO = "com/sun/management/GcInfo" {}
    IO_EXCEPTION = "java/io/IOException" {}
}

natives! {
    "sun/management/MemoryImpl" {
        "getMemoryPools0" "()[Ljava/lang/management/MemoryPoolMXBean;" => |thread: &Thread| pools(thread, &Pool::ALL),
        "getMemoryManagers0" "()[Ljava/lang/management/MemoryManagerMXBean;" => |thread: &Thread| {
            managers(thread, &Pool::ALL)
        },
        "getMemoryUsage0" "(Z)Ljava/lang/management/MemoryUsage;" => |thread: &Thread, _: &Object, of_heap: bool| {
            if of_heap { Pool::Heap } else { Pool::MethodArea }.usage().to_java(thread)
        },
    }
    "sun/management/MemoryPoolImpl" {
        "getMemoryManagers0" "()[Ljava/lang/management/MemoryManagerMXBean;" => |thread: &Thread, this| {
            managers(thread, &[Pool::of(this)])
        },
        "getUsage0" "()Ljava/lang/management/MemoryUsage;" => |thread: &Thread, this| Pool::of(this).usage().to_java(thread),
        "getPeakUsage0" "()Ljava/lang/management/MemoryUsage;" => |thread: &Thread, this| Pool::of(this).peak().to_java(thread),
        "getCollectionUsage0" "()Ljava/lang/management/MemoryUsage;" => collection_usage,
        "resetPeakUsage0" "()V" => |this| Pool::of(this).reset_peak(),
    }
    "sun/management/MemoryManagerImpl" {
        "getMemoryPools0" "()[Ljava/lang/management/MemoryPoolMXBean;" => |thread: &Thread, this| {
            pools(thread, &[if COLLECTOR.has_instance(this) { Pool::Heap } else { Pool::MethodArea }])
        },
    }
    "sun/management/GarbageCollectorImpl" {
        "getCollectionCount" "()J" => |this| heap::totals().counts[collector_index(this)] as i64,
        "getCollectionTime" "()J" => |this| millis(heap::totals().pauses[collector_index(this)]),
    }
    "com/sun/management/internal/HotSpotDiagnostic" {
        "dumpHeap0" "(Ljava/lang/String;Z)V" => dump_heap,
    }
    "com/sun/management/internal/GcInfoBuilder" {
        "getNumGcExtAttributes" "(Ljava/lang/management/GarbageCollectorMXBean;)I" => || 1,
        "fillGcAttributeInfo" "(Ljava/lang/management/GarbageCollectorMXBean;I[Ljava/lang/String;[C[Ljava/lang/String;)V"
            => describe_attribute,
        "getLastGcInfo0" "(Ljava/lang/management/GarbageCollectorMXBean;I[Ljava/lang/Object;[C\
            [Ljava/lang/management/MemoryUsage;[Ljava/lang/management/MemoryUsage;)Lcom/sun/management/GcInfo;"
            => |thread: &Thread, builder, collector| {
                let latest = heap::totals().latest[collector_index(collector)];
                latest.map(|summary| collection_info(thread, Some(builder), &summary)).transpose()
            },
    }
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

#[derive(Default)]
pub(crate) struct State {
    /// The most that the method area has been seen to take.
    method_area_peak: AtomicUsize,
    beans: OnceLock<Beans>,
}

fn state() -> &'static State {
    &crate::state().memory_beans
}

impl Pool {
    pub(super) const ALL: [Pool; 2] = [Pool::Heap, Pool::MethodArea];

    pub(super) fn of(bean: &Object) -> Pool {
        if state().beans.get().is_some_and(|beans| *beans.pools[0] == *bean) { Pool::Heap } else { Pool::MethodArea }
    }

    pub(super) fn usage(self) -> Usage {
        if self == Pool::Heap {
            let now = heap::usage();
            return Usage { pool: self, used: now.used, committed: now.committed };
        }
        let bytes = method_area::usage().bytes;
        state().method_area_peak.fetch_max(bytes, Relaxed);
        Usage { pool: self, used: bytes, committed: bytes }
    }

    fn peak(self) -> Usage {
        let now = self.usage();
        let earlier =
            if self == Pool::Heap { heap::totals().peak_used } else { state().method_area_peak.load(Relaxed) };
        Usage { used: now.used.max(earlier), ..now }
    }

    fn reset_peak(self) {
        if self == Pool::Heap { heap::reset_peak() } else { state().method_area_peak.store(0, Relaxed) }
    }

    fn usage_before(self, summary: &Summary) -> Usage {
        let after = self.usage_after(summary);
        if self == Pool::Heap { Usage { used: summary.used_before, ..after } } else { after }
    }

    pub(super) fn usage_after(self, summary: &Summary) -> Usage {
        match self {
            Pool::Heap => Usage { pool: self, used: summary.used_after, committed: summary.committed },
            Pool::MethodArea => Usage { pool: self, used: summary.method_area_bytes, committed: 0 },
        }
    }
}

impl Usage {
    /// A `MemoryUsage`. Its constructor insists on `used <= committed <= max`.
    pub(super) fn to_java(self, thread: &Thread) -> JavaResult<Rooted> {
        let (used, committed) = (self.used, self.committed.max(self.used));
        let max = heap::usage().max;
        let sizes = match self.pool {
            Pool::Heap => [vm().options.heap.initial_bytes, used, committed, max].map(|size| size.min(max) as i64),
            Pool::MethodArea => [UNDEFINED, used as i64, committed as i64, UNDEFINED],
        };
        MEMORY_USAGE.construct(thread, "(JJJJ)V", &sizes.map(JavaValue::from))
    }
}

fn dump_heap(thread: &Thread, _: &Object, file: &Object, live_only: bool) -> JavaResult<()> {
    let written = heap::dump(thread, strings::to_rust(file).as_ref(), live_only);
    written.map(drop).map_err(|error| thread.throw(&IO_EXCEPTION, runtime::os::describe(&error)))
}

struct Beans {
    pools: [Global; 2],
    collectors: [Global; 2],
    method_area_manager: Global,
}

fn beans(thread: &Thread) -> JavaResult<&'static Beans> {
    if let Some(beans) = state().beans.get() {
        return Ok(beans);
    }
    let pool = |name, is_heap: bool| {
        let (threshold, collection_threshold) = (0_i64, if is_heap { 0 } else { UNDEFINED });
        let arguments =
            [strings::new(thread, name)?.into(), is_heap.into(), threshold.into(), collection_threshold.into()];
        POOL.construct(thread, "(Ljava/lang/String;ZJJ)V", &arguments).map(|pool| Global::new(&pool))
    };
    // Monitoring tools know the method area by HotSpot's name for it.
    let pools = [pool("Heap", true)?, pool("Metaspace", false)?];
    let manager = |class: &runtime::KnownClass, name| {
        class
            .construct(thread, "(Ljava/lang/String;)V", &[strings::new(thread, name)?.into()])
            .map(|manager| Global::new(&manager))
    };
    // The module `jdk.management` need not be there.
    let extended = linking::find_class(thread, vm().boot_loader, EXTENDED_COLLECTOR.name().as_bytes())?.is_some();
    let class = if extended { &EXTENDED_COLLECTOR } else { &COLLECTOR };
    let collectors = [manager(class, COLLECTORS[0])?, manager(class, COLLECTORS[1])?];
    let method_area_manager = manager(&MANAGER, "Metaspace Manager")?;
    Ok(state().beans.get_or_init(|| Beans { pools, collectors, method_area_manager }))
}

fn pools(thread: &Thread, pools: &[Pool]) -> JavaResult<Rooted> {
    heap::collect_array(thread, POOL_BEAN.get(thread)?, pools, |&pool| Ok(&*beans(thread)?.pools[pool as usize]))
}

fn managers(thread: &Thread, pools: &[Pool]) -> JavaResult<Rooted> {
    let beans = beans(thread)?;
    let managers = pools.iter().flat_map(|pool| match pool {
        Pool::Heap => &beans.collectors,
        Pool::MethodArea => std::slice::from_ref(&beans.method_area_manager),
    });
    heap::collect_array(
        thread,
        MANAGER_BEAN.get(thread)?,
        managers.map(|manager| manager.root()).collect::<Vec<_>>(),
        Ok,
    )
}

pub(super) fn collector(thread: &Thread, index: usize) -> JavaResult<Rooted> {
    Ok(beans(thread)?.collectors[index].root())
}

pub(super) fn collector_index(collector: &Object) -> usize {
    state().beans.get().is_some_and(|beans| *beans.collectors[1] == *collector).into()
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis() as i64
}

/// Null for a pool that has no collector.
fn collection_usage(thread: &Thread, pool: &Object) -> JavaResult<Reference> {
    let pool = Pool::of(pool);
    let latest = heap::totals().latest.into_iter().flatten().max_by_key(|summary| summary.started);
    let usage = latest.map_or(Usage { pool, used: 0, committed: 0 }, |summary| pool.usage_after(&summary));
    (pool == Pool::Heap).then(|| usage.to_java(thread)).transpose()
}

/// The one item that HotSpot adds to a `GcInfo`.
fn describe_attribute(
    thread: &Thread,
    _builder: &Object,
    _collector: &Object,
    _count: i32,
    names: &Object,
    types: &Object,
    descriptions: &Object,
) -> JavaResult<()> {
    names.set_element(0, Some(strings::new(thread, "GcThreadCount")?));
    types.set_element(0, u16::from(b'I'));
    descriptions.set_element(0, Some(strings::new(thread, "Number of GC threads")?));
    Ok(())
}

/// A `GcInfo`.
pub(super) fn collection_info(thread: &Thread, builder: Option<&Object>, summary: &Summary) -> JavaResult<Rooted> {
    let usages = |of: fn(Pool, &Summary) -> Usage| {
        heap::collect_array(thread, MEMORY_USAGE.get(thread)?, Pool::ALL, |pool| of(pool, summary).to_java(thread))
    };
    let (before, after) = (usages(Pool::usage_before)?, usages(Pool::usage_after)?);
    let attributes = heap::collect_array(thread, known::OBJECT.get(thread)?, [COLLECTOR_THREADS], |count| {
        boxing::wrap(thread, Kind::Int, count.into())
    })?;
    let start = summary.started.duration_since(installation().started);
    let [id, start, end] = [summary.number as i64, millis(start), millis(start + summary.pause)].map(JavaValue::from);
    let descriptor = "(Lcom/sun/management/internal/GcInfoBuilder;JJJ\
        [Ljava/lang/management/MemoryUsage;[Ljava/lang/management/MemoryUsage;[Ljava/lang/Object;)V";
    GC_INFO.construct(
        thread,
        descriptor,
        &[builder.into(), id, start, end, before.into(), after.into(), attributes.into()],
    )
}
