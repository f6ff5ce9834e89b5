//! The beans of the [pools and collectors](super::pools): the Java objects, made on first use, and their native methods.

use std::sync::OnceLock;
use std::time::Duration;

use natives::natives;
use natives::state::installation;
use runtime::heap::{Global, Summary};
use runtime::{
    JavaResult, JavaValue, Kind, KnownClass, Object, Reference, Rooted, Thread, boxing, heap, known, linking, os,
    strings, vm,
};

use super::pools::{Collector, MEMORY_USAGE, Pool, UNDEFINED, Usage};
use crate::VmMonitoring;

const COLLECTOR_THREADS: i32 = 1;

known! {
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
            if of_heap { Usage::of_heap() } else { Usage::outside_heap() }.to_java(thread)
        },
    }
    "sun/management/MemoryPoolImpl" {
        "getMemoryManagers0" "()[Ljava/lang/management/MemoryManagerMXBean;" => |thread: &Thread, this| {
            managers(thread, &[pool_of(this)])
        },
        "getUsage0" "()Ljava/lang/management/MemoryUsage;" => |thread: &Thread, this| pool_of(this).usage().to_java(thread),
        "getPeakUsage0" "()Ljava/lang/management/MemoryUsage;" => |thread: &Thread, this| pool_of(this).peak().to_java(thread),
        "getCollectionUsage0" "()Ljava/lang/management/MemoryUsage;" => collection_usage,
        "resetPeakUsage0" "()V" => |this| pool_of(this).reset_peak(),
    }
    "sun/management/MemoryManagerImpl" {
        "getMemoryPools0" "()[Ljava/lang/management/MemoryPoolMXBean;" => |thread: &Thread, this: &Object| {
            let beans = beans(thread)?;
            let is_its_own = |&pool: &Pool| beans.managers_of(pool).any(|manager| **manager == *this);
            pools(thread, &Vec::from_iter(Pool::ALL.into_iter().filter(is_its_own)))
        },
    }
    "sun/management/GarbageCollectorImpl" {
        "getCollectionCount" "()J" => |this| heap::totals().counts[collector_of(this) as usize] as i64,
        "getCollectionTime" "()J" => |this| millis(heap::totals().pauses[collector_of(this) as usize]),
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
                let latest = heap::totals().latest[collector_of(collector) as usize];
                latest.map(|summary| collection_info(thread, Some(builder), &summary)).transpose()
            },
    }
}

#[derive(Default)]
pub(crate) struct State {
    beans: OnceLock<Beans>,
}

fn state() -> &'static State {
    &VmMonitoring::get().memory_beans
}

fn dump_heap(thread: &Thread, _: &Object, file: &Object, live_only: bool) -> JavaResult<()> {
    let written =
        heap::dump(thread, strings::to_rust(file).as_ref(), heap::DumpOptions { live_only, ..Default::default() });
    written.map(drop).map_err(|error| thread.throw(&IO_EXCEPTION, os::describe(&error)))
}

struct Beans {
    pools: Vec<Global>,
    collectors: [Global; 2],
    method_area_manager: Global,
    code_manager: Global,
}

impl Beans {
    fn managers_of(&self, pool: Pool) -> impl Iterator<Item = &Global> {
        let collectors = Collector::ALL.into_iter().filter(move |&collector| pool.is_collected_by(collector));
        let other = if pool == Pool::Code { &self.code_manager } else { &self.method_area_manager };
        collectors.map(|collector| &self.collectors[collector as usize]).chain((!pool.is_in_heap()).then_some(other))
    }
}

fn beans(thread: &Thread) -> JavaResult<&'static Beans> {
    if let Some(beans) = state().beans.get() {
        return Ok(beans);
    }
    let pool = |pool: Pool| {
        let thresholds = [pool.has_usage_threshold(), pool.is_in_heap()];
        let [of_usage, of_collections] = thresholds.map(|is_supported| if is_supported { 0 } else { UNDEFINED }.into());
        let arguments = [strings::new(thread, pool.name())?.into(), pool.is_in_heap().into(), of_usage, of_collections];
        POOL.construct(thread, "(Ljava/lang/String;ZJJ)V", &arguments).map(|pool| Global::new(&pool))
    };
    let pools = Pool::ALL.into_iter().map(pool).collect::<JavaResult<_>>()?;
    let manager = |class: &KnownClass, name| {
        let name = strings::new(thread, name)?;
        class.construct(thread, "(Ljava/lang/String;)V", &[name.into()]).map(|manager| Global::new(&manager))
    };
    // The module `jdk.management` need not be there.
    let extended = linking::find_class(thread, vm().boot_loader(), EXTENDED_COLLECTOR.name().as_bytes())?.is_some();
    let class = if extended { &EXTENDED_COLLECTOR } else { &COLLECTOR };
    let collectors = [manager(class, Collector::Young.name())?, manager(class, Collector::Full.name())?];
    let method_area_manager = manager(&MANAGER, "Metaspace Manager")?;
    let code_manager = manager(&MANAGER, "CodeCacheManager")?;
    Ok(state().beans.get_or_init(|| Beans { pools, collectors, method_area_manager, code_manager }))
}

fn pools(thread: &Thread, pools: &[Pool]) -> JavaResult<Rooted> {
    heap::collect_array(thread, POOL_BEAN.get(thread)?, pools, |&pool| Ok(beans(thread)?.pools[pool as usize].root()))
}

fn managers(thread: &Thread, pools: &[Pool]) -> JavaResult<Rooted> {
    let beans = beans(thread)?;
    let mut managers: Vec<Rooted> = Vec::new();
    for manager in pools.iter().flat_map(|&pool| beans.managers_of(pool)).map(|manager| manager.root()) {
        if !managers.contains(&manager) {
            managers.push(manager);
        }
    }
    heap::collect_array(thread, MANAGER_BEAN.get(thread)?, managers, Ok)
}

pub(super) fn collector_bean(thread: &Thread, collector: Collector) -> JavaResult<Rooted> {
    Ok(beans(thread)?.collectors[collector as usize].root())
}

pub(super) fn collector_of(bean: &Object) -> Collector {
    match state().beans.get() {
        Some(beans) if *beans.collectors[Collector::Full as usize] == *bean => Collector::Full,
        _ => Collector::Young,
    }
}

pub(super) fn pool_of(bean: &Object) -> Pool {
    let position = state().beans.get().and_then(|beans| beans.pools.iter().position(|pool| **pool == *bean));
    Pool::ALL[position.expect("only `beans` makes pools")]
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis() as i64
}

/// Null for a pool that has no collector.
fn collection_usage(thread: &Thread, bean: &Object) -> JavaResult<Reference> {
    let pool = Some(pool_of(bean)).filter(|pool| pool.is_in_heap());
    pool.map(|pool| pool.usage_after_latest_collection().to_java(thread)).transpose()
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
    let before = usages(Pool::usage_before)?;
    let after = usages(Pool::usage_after)?;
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
