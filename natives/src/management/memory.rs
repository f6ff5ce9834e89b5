//! The memory beans: one pool, which is the heap, and a collector bean each for young and for full collections.

use std::sync::OnceLock;
use std::time::Duration;

use runtime::{JavaResult, Object, Slot, Thread, heap, known, linking, method_area, strings, vm};

use crate::installation;

/// In the order of [`heap::Totals`].
const COLLECTORS: [&str; 2] = ["Young Mark-Sweep", "Full Mark-Sweep"];
/// `MemoryUsage`'s and a threshold's value for "there is none".
const UNDEFINED: i64 = -1;

known! {
    MEMORY_USAGE = "java/lang/management/MemoryUsage" {}
    POOL_BEAN = "java/lang/management/MemoryPoolMXBean" {}
    MANAGER_BEAN = "java/lang/management/MemoryManagerMXBean" {}
    POOL = "sun/management/MemoryPoolImpl" {}
    COLLECTOR = "sun/management/GarbageCollectorImpl" {}
    EXTENDED_COLLECTOR = "com/sun/management/internal/GarbageCollectorExtImpl" {}
    GC_INFO = "com/sun/management/GcInfo" {}
    IO_EXCEPTION = "java/io/IOException" {}
}

natives! {
    "sun/management/MemoryImpl" {
        "getMemoryPools0" "()[Ljava/lang/management/MemoryPoolMXBean;" => pools,
        "getMemoryManagers0" "()[Ljava/lang/management/MemoryManagerMXBean;" => collectors,
        "getMemoryUsage0" "(Z)Ljava/lang/management/MemoryUsage;" => |thread: &Thread, _: Object, of_heap: bool| {
            if of_heap { heap_usage(thread) } else { method_area_usage(thread) }
        },
    }
    "sun/management/MemoryPoolImpl" {
        "getMemoryManagers0" "()[Ljava/lang/management/MemoryManagerMXBean;" => collectors,
        "getUsage0" "()Ljava/lang/management/MemoryUsage;" => heap_usage,
        "getPeakUsage0" "()Ljava/lang/management/MemoryUsage;" => |thread: &Thread| {
            usage(thread, heap::usage().used.max(heap::totals().peak_used), heap::usage().committed)
        },
        "getCollectionUsage0" "()Ljava/lang/management/MemoryUsage;" => |thread: &Thread| {
            let latest = heap::totals().latest.into_iter().flatten().max_by_key(|summary| summary.started);
            latest.map_or_else(|| usage(thread, 0, 0), |summary| usage(thread, summary.used_after, summary.committed))
        },
        "resetPeakUsage0" "()V" => heap::reset_peak,
    }
    "sun/management/MemoryManagerImpl" {
        "getMemoryPools0" "()[Ljava/lang/management/MemoryPoolMXBean;" => pools,
    }
    "sun/management/GarbageCollectorImpl" {
        "getCollectionCount" "()J" => |this: Object| heap::totals().counts[index_of(this)] as i64,
        "getCollectionTime" "()J" => |this: Object| millis(heap::totals().pauses[index_of(this)]),
    }
    "com/sun/management/internal/GarbageCollectorExtImpl" {
        // Monitoring libraries add listeners unasked, so that must not fail. None is ever notified.
        "setNotificationEnabled" "(Lcom/sun/management/GarbageCollectorMXBean;Z)V" => || (),
    }
    "com/sun/management/internal/HotSpotDiagnostic" {
        "dumpHeap0" "(Ljava/lang/String;Z)V" => dump_heap,
    }
    "com/sun/management/internal/GcInfoBuilder" {
        "getNumGcExtAttributes" "(Ljava/lang/management/GarbageCollectorMXBean;)I" => || 0,
        "fillGcAttributeInfo" "(Ljava/lang/management/GarbageCollectorMXBean;I[Ljava/lang/String;[C[Ljava/lang/String;)V"
            => || (),
        "getLastGcInfo0" "(Ljava/lang/management/GarbageCollectorMXBean;I[Ljava/lang/Object;[C\
            [Ljava/lang/management/MemoryUsage;[Ljava/lang/management/MemoryUsage;)Lcom/sun/management/GcInfo;"
            => last_collection,
    }
}

fn dump_heap(thread: &Thread, _: Object, file: Object, live_only: bool) -> JavaResult<()> {
    let written = heap::dump(thread, strings::to_rust(file).as_ref(), live_only);
    written.map(drop).map_err(|error| thread.throw(&IO_EXCEPTION, runtime::os::describe(&error)))
}

struct Beans {
    pool: Object,
    collectors: [Object; 2],
}

static BEANS: OnceLock<Beans> = OnceLock::new();

fn beans(thread: &Thread) -> JavaResult<&'static Beans> {
    if let Some(beans) = BEANS.get() {
        return Ok(beans);
    }
    let arguments = [strings::new(thread, "Heap")?.into(), true.into(), UNDEFINED.into(), UNDEFINED.into()];
    let pool = POOL.construct(thread, "(Ljava/lang/String;ZJJ)V", &arguments)?;
    // The module `jdk.management` need not be there.
    let extended = linking::find_class(thread, vm().boot_loader, EXTENDED_COLLECTOR.name().as_bytes())?.is_some();
    let class = if extended { &EXTENDED_COLLECTOR } else { &COLLECTOR };
    let collector = |name| class.construct(thread, "(Ljava/lang/String;)V", &[strings::new(thread, name)?.into()]);
    let collectors = [collector(COLLECTORS[0])?, collector(COLLECTORS[1])?];
    Ok(BEANS.get_or_init(|| {
        collectors.into_iter().chain([pool]).for_each(heap::keep_for_ever);
        Beans { pool, collectors }
    }))
}

fn pools(thread: &Thread) -> JavaResult<Object> {
    heap::collect_array(thread, POOL_BEAN.get(thread)?, [beans(thread)?.pool], Ok)
}

fn collectors(thread: &Thread) -> JavaResult<Object> {
    heap::collect_array(thread, MANAGER_BEAN.get(thread)?, beans(thread)?.collectors, Ok)
}

fn index_of(collector: Object) -> usize {
    BEANS.get().is_some_and(|beans| beans.collectors[1] == collector).into()
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis() as i64
}

/// A `MemoryUsage` of the heap. Its constructor insists on `used <= committed <= max`.
fn usage(thread: &Thread, used: usize, committed: usize) -> JavaResult<Object> {
    let max = heap::usage().max;
    let sizes = [vm().options.heap.initial_bytes, used, committed.max(used), max];
    MEMORY_USAGE.construct(thread, "(JJJJ)V", &sizes.map(|size| Slot::from(size.min(max) as i64)))
}

fn heap_usage(thread: &Thread) -> JavaResult<Object> {
    let now = heap::usage();
    usage(thread, now.used, now.committed)
}

fn method_area_usage(thread: &Thread) -> JavaResult<Object> {
    let bytes = method_area::usage().bytes as i64;
    MEMORY_USAGE.construct(thread, "(JJJJ)V", &[UNDEFINED, bytes, bytes, UNDEFINED].map(Slot::from))
}

#[expect(clippy::too_many_arguments, reason = "the JDK declares them")]
fn last_collection(
    thread: &Thread,
    builder: Object,
    collector: Object,
    _attribute_count: i32,
    attributes: Object,
    _attribute_types: Option<Object>,
    before: Object,
    after: Object,
) -> JavaResult<Option<Object>> {
    let (totals, index) = (heap::totals(), index_of(collector));
    let Some(summary) = totals.latest[index] else { return Ok(None) };
    before.set_element(0, Some(usage(thread, summary.used_before, summary.committed)?));
    after.set_element(0, Some(usage(thread, summary.used_after, summary.committed)?));
    let start = summary.started.duration_since(installation().started);
    let [id, start, end] = [totals.counts[index] as i64, millis(start), millis(start + summary.pause)].map(Slot::from);
    let descriptor = "(Lcom/sun/management/internal/GcInfoBuilder;JJJ\
        [Ljava/lang/management/MemoryUsage;[Ljava/lang/management/MemoryUsage;[Ljava/lang/Object;)V";
    let arguments = [builder.into(), id, start, end, before.into(), after.into(), attributes.into()];
    GC_INFO.construct(thread, descriptor, &arguments).map(Some)
}
