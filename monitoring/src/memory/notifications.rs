//! Telling listeners of each collection, and of a pool whose usage has crossed a threshold.
//!
//! Listeners are Java code, which cannot run while the world is stopped. So a collection only posts its summary to a
//! channel, and one daemon thread, which starts with the first listener or threshold, reads that and calls them:
//!
//! ```text
//! a thread that collects      the notification thread
//!                             waits for a summary, for 50 ms at most
//! stops the world, collects
//! posts a summary, goes on
//!                             compares each pool with its thresholds, and triggers the sensors
//!                             tells the collector's listeners
//! ```
//!
//! A collection never waits for a listener: the summary is dropped if the channel is full, and the thread counts as
//! stopped while it waits. Only this thread records a crossing, so each is reported once. The gauges are unlocked before
//! any Java code runs, so no safepoint comes while they are locked, and a listener may set a threshold.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use natives::natives;
use natives::threads::attaching::{groups, join_group};
use parking_lot::Mutex;
use runtime::heap::{GlobalRoot, Summary};
use runtime::os::clocks;
use runtime::{JavaResult, Object, Thread, heap, known, strings, threads, vm};

use super::beans::{self, collector_of, pool_of};
use super::pools::{Collector, Pool, Usage};
use crate::VmMonitoring;

const THREAD_NAME: &str = "Notification Thread";
/// How often usage is compared with the thresholds, besides after each collection.
const CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// Listeners that are this many collections behind miss the later ones.
const BACKLOG: usize = 1024;

known! {
    SENSOR = "sun/management/Sensor" {
        method TRIGGER = "trigger" "(ILjava/lang/management/MemoryUsage;)V";
        method CLEAR = "clear" "()V";
    }
    COLLECTOR = "com/sun/management/internal/GarbageCollectorExtImpl" {
        method INFO_BUILDER = "getGcInfoBuilder" "()Lcom/sun/management/internal/GcInfoBuilder;";
        method NOTIFY = "createGCNotification"
            "(JLjava/lang/String;Ljava/lang/String;Ljava/lang/String;Lcom/sun/management/GcInfo;)V";
    }
}

natives! {
    "sun/management/MemoryPoolImpl" {
        "setPoolUsageSensor" "(Lsun/management/Sensor;)V" => set_sensor::<USAGE>,
        "setPoolCollectionSensor" "(Lsun/management/Sensor;)V" => set_sensor::<AFTER_COLLECTION>,
        "setUsageThreshold0" "(JJ)V" => set_threshold::<USAGE>,
        "setCollectionThreshold0" "(JJ)V" => set_threshold::<AFTER_COLLECTION>,
    }
    "com/sun/management/internal/GarbageCollectorExtImpl" {
        "setNotificationEnabled" "(Lcom/sun/management/GarbageCollectorMXBean;Z)V" =>
            |thread: &Thread, _: &Object, collector: &Object, enabled: bool| {
                state().has_listeners[collector_of(collector) as usize].store(enabled, Relaxed);
                start(thread)
            },
    }
}

#[derive(Default)]
struct Gauge {
    sensor: Option<GlobalRoot>,
    /// Zero for none.
    threshold: usize,
    is_exceeded: bool,
}

/// The two gauges of a pool.
const USAGE: usize = 0;
const AFTER_COLLECTION: usize = 1;

#[derive(Default)]
pub(crate) struct State {
    gauges: Mutex<[[Gauge; 2]; Pool::ALL.len()]>,
    /// For each collector.
    has_listeners: [AtomicBool; 2],
    is_started: AtomicBool,
}

fn state() -> &'static State {
    &VmMonitoring::get().notifications
}

fn set_sensor<const GAUGE: usize>(pool: &Object, sensor: &Object) {
    state().gauges.lock()[pool_of(pool) as usize][GAUGE].sensor = Some(GlobalRoot::strong(sensor));
}

fn set_threshold<const GAUGE: usize>(thread: &Thread, pool: &Object, _old: i64, new: i64) -> JavaResult<()> {
    state().gauges.lock()[pool_of(pool) as usize][GAUGE].threshold = new as usize;
    start(thread)
}

fn start(thread: &Thread) -> JavaResult<()> {
    if state().is_started.swap(true, Relaxed) {
        return Ok(());
    }
    let (sender, collections) = mpsc::sync_channel(BACKLOG);
    heap::send_summaries_to(sender);
    let spawned =
        threads::spawn_os_thread(THREAD_NAME, vm().options.stack_size, move || match threads::attach_current() {
            Ok(thread) => serve(&thread, &collections),
            Err(error) => runtime::report(format_args!("cortado: cannot notify memory listeners: {error}")),
        });
    if let Err(error) = spawned {
        state().is_started.store(false, Relaxed);
        return Err(
            thread.throw(&known::OUT_OF_MEMORY_ERROR, format_args!("unable to create the {THREAD_NAME}: {error}"))
        );
    }
    Ok(())
}

fn serve(thread: &Thread, collections: &Receiver<Summary>) -> ! {
    loop {
        // This fails only while the heap is full.
        let has_joined =
            thread.object().is_some() || join_group(thread, groups().system, Some(THREAD_NAME), true).is_ok();
        let collection = thread.blocking(|| collections.recv_timeout(CHECK_INTERVAL)).ok();
        if !has_joined {
            continue;
        }
        for pool in Pool::ALL {
            ignore_failure(thread, check(thread, pool, USAGE, pool.usage()));
        }
        if let Some(summary) = collection {
            let collector = Collector::ALL[usize::from(summary.is_full)];
            for pool in Pool::ALL.into_iter().filter(|pool| pool.is_collected_by(collector)) {
                ignore_failure(thread, check(thread, pool, AFTER_COLLECTION, pool.usage_after(&summary)));
            }
            ignore_failure(thread, announce(thread, &summary));
        }
    }
}

/// Nobody is waiting to hear of a listener's failure, and the other listeners must still be served.
fn ignore_failure(thread: &Thread, result: JavaResult<()>) {
    if result.is_err() {
        thread.take_exception();
    }
}

/// Usage counts when it crosses its threshold, but usage after a collection each time that it is above.
fn check(thread: &Thread, pool: Pool, which: usize, usage: Usage) -> JavaResult<()> {
    let mut gauges = state().gauges.lock();
    let gauge = &mut gauges[pool as usize][which];
    let is_exceeded = gauge.threshold > 0 && usage.used >= gauge.threshold;
    let sensor = gauge.sensor.as_ref().and_then(GlobalRoot::get);
    let was_exceeded = std::mem::replace(&mut gauge.is_exceeded, is_exceeded);
    drop(gauges);
    if is_exceeded && (!was_exceeded || which == AFTER_COLLECTION) {
        TRIGGER.call(thread, &[sensor.into(), 1.into(), usage.to_java(thread)?.into()])?;
    } else if was_exceeded && !is_exceeded {
        CLEAR.call(thread, &[sensor.into()])?;
    }
    Ok(())
}

fn announce(thread: &Thread, summary: &Summary) -> JavaResult<()> {
    let collector = if summary.is_full { Collector::Full } else { Collector::Young };
    if !state().has_listeners[collector as usize].load(Relaxed) {
        return Ok(());
    }
    let bean = beans::collector_bean(thread, collector)?;
    let builder = INFO_BUILDER.call(thread, &[(&bean).into()])?;
    let info = beans::collection_info(thread, builder.object(), summary)?;
    let name = strings::new(thread, collector.name())?;
    // The words are HotSpot's, which monitoring libraries look for.
    let action = strings::new(thread, if summary.is_full { "end of major GC" } else { "end of minor GC" })?;
    let cause = strings::new(thread, summary.cause.name())?;
    let now = clocks::current_time_millis();
    NOTIFY.call(thread, &[bean.into(), now.into(), name.into(), action.into(), cause.into(), info.into()])?;
    Ok(())
}
