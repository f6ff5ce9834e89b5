//! The thread bean: counts, CPU time, what each thread waits for, and deadlocks.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use natives::natives;
use natives::stack::traces::trace_elements;
use natives::threads::lifecycle;
use runtime::os::clocks;
use runtime::threads::{self, Sleeps, StoppedWorld};
use runtime::{JavaResult, JavaValue, Kind, Object, Rooted, Thread, heap, known};
use rustc_hash::FxHashSet;

use super::deadlocks;
use super::snapshot::{self, ALL_FRAMES, Locks, Snapshot};
use crate::VmMonitoring;

/// `ThreadInfo`'s value for a time that is not measured, or a stack depth that is not known.
const UNKNOWN: i32 = -1;
/// The bits that a `ThreadInfo` takes beside a thread's status.
const SUSPENDED: i32 = 0x10_0000;
const IN_NATIVE: i32 = 0x40_0000;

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
        "getLiveThreadCount" "()I" => || threads::census().live as i32,
        "getDaemonThreadCount" "()I" => || threads::census().daemons as i32,
        "isThreadCpuTimeEnabled" "()Z" => || !state().hides_cpu_time.load(Relaxed),
        "isThreadAllocatedMemoryEnabled" "()Z" => || !state().hides_allocation.load(Relaxed),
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
        "setThreadCpuTimeEnabled0" "(Z)V" => |enabled: bool| state().hides_cpu_time.store(!enabled, Relaxed),
        "setThreadAllocatedMemoryEnabled0" "(Z)V" => |enabled: bool| state().hides_allocation.store(!enabled, Relaxed),
        "getThreadAllocatedMemory0" "(J)J" => allocated_bytes,
        "getThreadAllocatedMemory1" "([J[J)V" =>
            |thread: &Thread, ids: &Object, result: &Object| fill_numbers(ids, result, |id| allocated_bytes(thread, id)),
        "getTotalThreadAllocatedMemory" "()J" => |thread: &Thread| {
            let of_all = |world: &StoppedWorld| world.threads().map(Thread::allocated_bytes).sum::<u64>();
            thread.stop_the_world(|world| of_all(world) + threads::census().former_bytes) as i64
        },
        "getThreadTotalCpuTime0" "(J)J" => cpu_time::<TOTAL_TIME>,
        "getThreadUserCpuTime0" "(J)J" => cpu_time::<USER_TIME>,
        "getThreadTotalCpuTime1" "([J[J)V" => |ids: &Object, result: &Object| fill_numbers(ids, result, cpu_time::<TOTAL_TIME>),
        "getThreadUserCpuTime1" "([J[J)V" => |ids: &Object, result: &Object| fill_numbers(ids, result, cpu_time::<USER_TIME>),
    }
}

#[derive(Default)]
pub(crate) struct State {
    /// What the bean has been told to tell. All three are always measured.
    tells_contention: AtomicBool,
    hides_cpu_time: AtomicBool,
    hides_allocation: AtomicBool,
}

fn state() -> &'static State {
    &VmMonitoring::get().thread_bean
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
    let all = match ids.as_deref() {
        Some(&[id]) if !monitors && !synchronizers => {
            let seen = threads::numbered(id).and_then(|object| snapshot::of_one(thread, &object, max_depth));
            seen.map(|seen| (id, seen)).into_iter().collect()
        }
        _ => snapshot::of_all(thread, if monitors || synchronizers { Locks::All } else { Locks::None }, depth),
    };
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
    let flag = |is_set, bit| if is_set { bit } else { 0 };
    let status =
        snapshot.status | flag(snapshot.is_suspended, SUSPENDED) | flag(snapshot.is_in_native_method, IN_NATIVE);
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
        status.into(),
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

/// An id of zero is the caller.
fn cpu_time<const WITH_KERNEL: bool>(id: i64) -> i64 {
    let time = match id {
        0 => clocks::thread_cpu_time(0, WITH_KERNEL),
        _ => threads::numbered(id).and_then(|object| Thread::of(&object)?.cpu_time(WITH_KERNEL)),
    };
    time.unwrap_or(UNKNOWN.into())
}

/// Likewise.
fn allocated_bytes(thread: &Thread, id: i64) -> i64 {
    if id == 0 {
        return thread.allocated_bytes() as i64;
    }
    let Some(object) = threads::numbered(id) else { return UNKNOWN.into() };
    thread.stop_one(&object, |subject| match subject {
        Some(subject) => subject.allocated_bytes() as i64,
        None if Thread::of(&object).is_some() => 0,
        None => UNKNOWN.into(),
    })
}

fn fill_numbers(ids: &Object, result: &Object, number: impl Fn(i64) -> i64) {
    for (index, id) in ids.elements().enumerate() {
        result.set_element(index, number(id));
    }
}
