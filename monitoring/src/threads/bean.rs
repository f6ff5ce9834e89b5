//! The thread bean: counts, CPU time, what each thread waits for, and deadlocks.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use natives::natives;
use natives::stack::traces::trace_elements;
use natives::threads::lifecycle;
use runtime::os::clocks;
use runtime::threads::{self, Sleeps};
use runtime::{JavaResult, JavaValue, Kind, Object, Rooted, Thread, heap, known};
use rustc_hash::FxHashSet;

use super::deadlocks;
use super::snapshot::{self, ALL_FRAMES, Snapshot};
use crate::VmMonitoring;

/// `ThreadInfo`'s value for a time that is not measured, or a stack depth that is not known.
const UNKNOWN: i32 = -1;
/// Whether a thread's time includes that in the kernel.
const TOTAL_TIME: bool = true;
const USER_TIME: bool = false;

known! {
    THREAD_INFO = "java/lang/management/ThreadInfo" {}
}

natives! {
    "sun/management/VMManagementImpl" {
        "isThreadContentionMonitoringEnabled" "()Z" => || state().tells_contention.load(Relaxed),
        "getTotalThreadCount" "()J" => || threads::census().started as i64,
        "getPeakThreadCount" "()I" => || threads::census().peak as i32,
        "getLiveThreadCount" "()I" => || count(|_| true),
        "getDaemonThreadCount" "()I" => || count(|object| threads::DAEMON.get(object)),
    }
    "sun/management/ThreadImpl" {
        "getThreads" "()[Ljava/lang/Thread;" => lifecycle::all,
        "resetPeakThreadCount0" "()V" => threads::reset_peak,
        "getThreadInfo1" "([JI[Ljava/lang/management/ThreadInfo;)V" => fill_infos,
        "dumpThreads0" "([JZZI)[Ljava/lang/management/ThreadInfo;" => infos,
        "findMonitorDeadlockedThreads0" "()[Ljava/lang/Thread;" => |thread: &Thread| deadlocks::find(thread, false),
        "findDeadlockedThreads0" "()[Ljava/lang/Thread;" => |thread: &Thread| deadlocks::find(thread, true),
        "setThreadContentionMonitoringEnabled0" "(Z)V" => |enabled: bool| state().tells_contention.store(enabled, Relaxed),
        // The JDK only ever asks this for all threads.
        "resetContentionTimes0" "(J)V" => reset_contention_times,
        // The kernel counts all the time, and the bean itself remembers whether to tell.
        "setThreadCpuTimeEnabled0" "(Z)V" => || (),
        "getThreadTotalCpuTime0" "(J)J" => cpu_time::<TOTAL_TIME>,
        "getThreadUserCpuTime0" "(J)J" => cpu_time::<USER_TIME>,
        "getThreadTotalCpuTime1" "([J[J)V" => cpu_times::<TOTAL_TIME>,
        "getThreadUserCpuTime1" "([J[J)V" => cpu_times::<USER_TIME>,
    }
}

#[derive(Default)]
pub(crate) struct State {
    /// Whether the bean tells how long threads have slept. That is always measured.
    tells_contention: AtomicBool,
}

fn state() -> &'static State {
    &VmMonitoring::get().thread_bean
}

fn count(counts: impl Fn(&Object) -> bool) -> i32 {
    threads::all().iter().filter(|object| counts(object)).count() as i32
}

fn reset_contention_times(thread: &Thread) {
    thread.stop_the_world(|world| {
        for other in world.threads() {
            other.reset_sleep_times();
        }
    });
}

fn fill_infos(thread: &Thread, ids: &Object, max_depth: i32, result: &Object) -> JavaResult<()> {
    let infos = infos(thread, Some(ids), false, false, max_depth)?;
    heap::copy_elements(&infos, 0, result, 0, ids.length());
    Ok(())
}

/// A `ThreadInfo[]` for `ids`, or for all threads. A negative depth has no limit.
fn infos(
    thread: &Thread,
    ids: Option<&Object>,
    monitors: bool,
    synchronizers: bool,
    max_depth: i32,
) -> JavaResult<Rooted> {
    let ids: Option<Vec<i64>> = ids.map(|ids| ids.elements().collect());
    let wanted: Option<FxHashSet<i64>> = ids.as_ref().map(|ids| ids.iter().copied().collect());
    let max_depth = usize::try_from(max_depth).unwrap_or(ALL_FRAMES);
    let depth = |id| if wanted.as_ref().is_none_or(|ids| ids.contains(&id)) { max_depth } else { 0 };
    let all = snapshot::of_all(thread, monitors || synchronizers, depth);
    let ids = ids.unwrap_or_else(|| {
        let mut ids: Vec<i64> = all.keys().copied().collect();
        ids.sort_unstable();
        ids
    });
    heap::collect_array(thread, THREAD_INFO.get(thread)?, ids, |id| {
        all.get(&id).map(|snapshot| info(thread, snapshot, monitors, synchronizers)).transpose()
    })
}

fn info(thread: &Thread, snapshot: &Snapshot, with_monitors: bool, with_synchronizers: bool) -> JavaResult<Rooted> {
    let Snapshot { held, activity, .. } = snapshot;
    let monitors = if with_monitors { held_monitors(snapshot) } else { Vec::new() };
    let depths = heap::new_primitive_array(thread, Kind::Int, monitors.len() as i32)?;
    for (index, monitor) in monitors.iter().enumerate() {
        depths.set_element(index, monitor.depth);
    }
    let monitors = monitors.into_iter().map(|monitor| monitor.object).collect();
    let synchronizers = if with_synchronizers { held.synchronizers.clone() } else { Vec::new() };
    let array = |objects: Vec<Rooted>| {
        heap::collect_array(thread, known::OBJECT.get(thread)?, objects, Ok).map(JavaValue::from)
    };

    let arguments = [
        (&snapshot.object).into(),
        snapshot.status.into(),
        (&snapshot.lock).into(),
        (&snapshot.lock_owner).into(),
        (activity.blocked.count as i64).into(),
        reported_millis(activity.blocked).into(),
        (activity.waited.count as i64).into(),
        reported_millis(activity.waited).into(),
        trace_elements(thread, &snapshot.frames)?.into(),
        array(monitors)?,
        depths.into(),
        array(synchronizers)?,
    ];
    let descriptor = "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ[Ljava/lang/StackTraceElement;\
        [Ljava/lang/Object;[I[Ljava/lang/Object;)V";
    THREAD_INFO.construct(thread, descriptor, &arguments)
}

struct HeldMonitor {
    object: Rooted,
    /// That of the frame which has entered it.
    depth: i32,
}

/// Those of the snapshot's frames, and those that belong to no frame.
fn held_monitors(snapshot: &Snapshot) -> Vec<HeldMonitor> {
    let mut monitors = Vec::new();
    for lock in &snapshot.held.in_frames {
        if lock.depth < snapshot.frames.len() {
            monitors.push(HeldMonitor { object: lock.object.clone(), depth: lock.depth as i32 });
        }
    }
    for object in &snapshot.held.other_monitors {
        monitors.push(HeldMonitor { object: object.clone(), depth: UNKNOWN });
    }
    monitors
}

fn reported_millis(sleeps: Sleeps) -> i64 {
    if state().tells_contention.load(Relaxed) { sleeps.time().as_millis() as i64 } else { UNKNOWN.into() }
}

fn read_cpu_clock(os_id: i32, with_kernel: bool) -> i64 {
    clocks::thread_cpu_time(os_id, with_kernel).unwrap_or(UNKNOWN.into())
}

/// An id of zero is the caller.
fn cpu_time<const WITH_KERNEL: bool>(thread: &Thread, id: i64) -> i64 {
    if id == 0 { read_cpu_clock(0, WITH_KERNEL) } else { cpu_times_of(thread, [id], WITH_KERNEL)[0] }
}

fn cpu_times<const WITH_KERNEL: bool>(thread: &Thread, ids: &Object, result: &Object) {
    for (index, time) in cpu_times_of(thread, ids.elements(), WITH_KERNEL).into_iter().enumerate() {
        result.set_element(index, time);
    }
}

fn cpu_times_of(thread: &Thread, ids: impl IntoIterator<Item = i64>, with_kernel: bool) -> Vec<i64> {
    let all = snapshot::of_all(thread, false, |_| 0);
    let time = |snapshot: &Snapshot| {
        if snapshot.activity.os_id == 0 { 0 } else { read_cpu_clock(snapshot.activity.os_id, with_kernel) }
    };
    ids.into_iter().map(|id| all.get(&id).map_or(UNKNOWN.into(), time)).collect()
}
