//! The thread bean: counts, CPU time, what each thread waits for, and deadlocks.

use std::sync::atomic::Ordering::Relaxed;

use runtime::threads::{self, Activity, Sleeps, ThreadStatus, monitor};
use runtime::{JavaResult, JavaValue, Kind, Object, Reference, Rooted, StackFrame, Thread, heap, known};
use rustc_hash::FxHashMap;

use super::locks::{self, Held};
use crate::stack::traces::{frames_of, trace_elements};
use crate::{host, lang, state};

/// `ThreadInfo`'s value for a time that is not measured, or a stack depth that is not known.
const UNKNOWN: i32 = -1;
/// The low bits of the id of a thread's clock in Linux.
const TOTAL_TIME: i32 = 6;
const USER_TIME: i32 = 5;

known! {
    THREAD = "java/lang/Thread" {
        field ID: i64 = "tid";
        field PARK_BLOCKER: Reference = "parkBlocker";
    }
    THREAD_INFO = "java/lang/management/ThreadInfo" {}
}

natives! {
    "sun/management/VMManagementImpl" {
        "isThreadContentionMonitoringEnabled" "()Z" => || state().tells_contention.load(Relaxed),
        "getTotalThreadCount" "()J" => || threads::census().started as i64,
        "getPeakThreadCount" "()I" => || threads::census().peak as i32,
        "getLiveThreadCount" "()I" => || count(|_| true),
        "getDaemonThreadCount" "()I" => || count(|object| runtime::threads::DAEMON.get(object)),
    }
    "sun/management/ThreadImpl" {
        "getThreads" "()[Ljava/lang/Thread;" => lang::thread::all,
        "resetPeakThreadCount0" "()V" => threads::reset_peak,
        "getThreadInfo1" "([JI[Ljava/lang/management/ThreadInfo;)V" => fill_infos,
        "dumpThreads0" "([JZZI)[Ljava/lang/management/ThreadInfo;" => infos,
        "findMonitorDeadlockedThreads0" "()[Ljava/lang/Thread;" => |thread: &Thread| deadlocked(thread, false),
        "findDeadlockedThreads0" "()[Ljava/lang/Thread;" => |thread: &Thread| deadlocked(thread, true),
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

fn count(counts: impl Fn(&Object) -> bool) -> i32 {
    threads::all().iter().filter(|object| counts(object)).count() as i32
}

fn reset_contention_times(thread: &Thread) {
    thread.stop_the_world(|world| world.threads().for_each(Thread::reset_sleep_times))
}

/// One thread at one moment.
pub(crate) struct Snapshot {
    object: Rooted,
    pub(crate) status: i32,
    activity: Activity,
    /// What it waits for, and the `java.lang.Thread` that holds that.
    pub(crate) lock: Option<Rooted>,
    lock_owner: Option<Rooted>,
    pub(crate) frames: Vec<StackFrame>,
    pub(crate) held: Held,
}

impl Snapshot {
    pub(crate) fn is_parked(&self) -> bool {
        [ThreadStatus::Parked, ThreadStatus::ParkedTimed].iter().any(|&status| status as i32 == self.status)
    }
}

/// Every live thread, by id, each with as many frames as `depth` says for its id.
fn snapshots(thread: &Thread, with_locks: bool, depth: impl Fn(i64) -> usize) -> FxHashMap<i64, Snapshot> {
    let objects = threads::all();
    thread.stop_the_world(|world| {
        // A thread that has been started may have yet to attach.
        let attached: FxHashMap<Rooted, &Thread> = world.threads().filter_map(|t| Some((t.object()?, t))).collect();
        let alive = objects.iter().filter(|object| Thread::of(object).is_some());
        let mut locks = if with_locks { locks::by_owner(world) } else { FxHashMap::default() };
        let by_id = alive.map(|object| {
            let held = locks.remove(object).unwrap_or_default();
            (ID.get(object), Snapshot { held, ..snapshot(object, attached.get(object).copied(), &depth) })
        });
        by_id.collect()
    })
}

/// One thread with all its frames and their locks, if it is alive.
pub(crate) fn snapshot_of(thread: &Thread, object: &Object) -> Option<Snapshot> {
    thread.stop_the_world(|world| {
        let subject = world.thread(Thread::of(object)?);
        let held = Held { in_frames: subject.map(Thread::frame_locks).unwrap_or_default(), ..Held::default() };
        Some(Snapshot { held, ..snapshot(object, subject, |_| usize::MAX) })
    })
}

/// `subject` is stopped, or has yet to attach. The locks that it holds are left out.
pub(crate) fn snapshot(object: &Object, subject: Option<&Thread>, depth: impl Fn(i64) -> usize) -> Snapshot {
    let activity = subject.map(Thread::activity).unwrap_or_default();
    let status = runtime::threads::STATUS.get(object);
    let (lock, lock_owner, frames, held) = Default::default();
    let mut snapshot = Snapshot { object: object.root(), status, activity, lock, lock_owner, frames, held };
    if snapshot.is_parked() {
        snapshot.lock = PARK_BLOCKER.get(object);
        snapshot.lock_owner = snapshot.lock.as_deref().and_then(locks::synchronizer_owner);
    } else {
        snapshot.lock = subject.and_then(Thread::awaited);
        snapshot.lock_owner = snapshot.lock.as_deref().and_then(monitor::owner).and_then(|owner| owner.object());
        // It has got the monitor, and is kept from saying so only by the pause in which it is being looked at.
        if snapshot.lock_owner.as_deref() == Some(object) {
            (snapshot.status, snapshot.lock, snapshot.lock_owner) = (ThreadStatus::Runnable as i32, None, None);
        }
    }
    let depth = depth(ID.get(object));
    if let Some(subject) = subject.filter(|_| depth > 0) {
        snapshot.frames = frames_of(subject);
        snapshot.frames.truncate(depth);
    }
    snapshot
}

fn fill_infos(thread: &Thread, ids: &Object, max_depth: i32, result: &Object) -> JavaResult<()> {
    heap::copy_elements(&*infos(thread, Some(ids), false, false, max_depth)?, 0, result, 0, ids.length());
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
    let wanted: Option<rustc_hash::FxHashSet<i64>> = ids.as_ref().map(|ids| ids.iter().copied().collect());
    let depth = |id| if wanted.as_ref().is_none_or(|ids| ids.contains(&id)) { max_depth as u32 as usize } else { 0 };
    let all = snapshots(thread, monitors || synchronizers, depth);
    let ids = ids.unwrap_or_else(|| std::collections::BTreeSet::from_iter(all.keys().copied()).into_iter().collect());
    heap::collect_array(thread, THREAD_INFO.get(thread)?, ids, |id| {
        all.get(&id).map(|snapshot| info(thread, snapshot, monitors, synchronizers)).transpose()
    })
}

fn info(thread: &Thread, snapshot: &Snapshot, with_monitors: bool, with_synchronizers: bool) -> JavaResult<Rooted> {
    let Snapshot { held, activity, .. } = snapshot;
    let in_frames = held.in_frames.iter().filter(|lock| lock.depth < snapshot.frames.len());
    let others = held.other_monitors.iter().map(|object| (object.clone(), UNKNOWN));
    let (monitors, monitor_depths): (Vec<Rooted>, Vec<i32>) =
        in_frames.map(|lock| (lock.object.clone(), lock.depth as i32)).chain(others).filter(|_| with_monitors).unzip();
    let depths = heap::new_primitive_array(thread, Kind::Int, monitors.len() as i32)?;
    monitor_depths.into_iter().enumerate().for_each(|(index, depth)| depths.set_element(index, depth));
    let synchronizers = if with_synchronizers { held.synchronizers.clone() } else { Vec::new() };
    let array = |objects| heap::collect_array(thread, known::OBJECT.get(thread)?, objects, Ok).map(JavaValue::from);
    let millis = |sleeps: Sleeps| {
        JavaValue::from(if state().tells_contention.load(Relaxed) {
            sleeps.time().as_millis() as i64
        } else {
            UNKNOWN.into()
        })
    };
    let arguments = [
        (&snapshot.object).into(),
        snapshot.status.into(),
        (&snapshot.lock).into(),
        (&snapshot.lock_owner).into(),
        (activity.blocked.count as i64).into(),
        millis(activity.blocked),
        (activity.waited.count as i64).into(),
        millis(activity.waited),
        trace_elements(thread, &snapshot.frames)?.into(),
        array(monitors)?,
        depths.into(),
        array(synchronizers)?,
    ];
    let descriptor = "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ[Ljava/lang/StackTraceElement;\
        [Ljava/lang/Object;[I[Ljava/lang/Object;)V";
    THREAD_INFO.construct(thread, descriptor, &arguments)
}

/// A `Thread[]` of those that wait for one another in a cycle, or null if there are none.
fn deadlocked(thread: &Thread, synchronizers: bool) -> JavaResult<Reference> {
    let is_stuck = |s: &&Snapshot| s.status == ThreadStatus::Blocked as i32 || synchronizers && s.is_parked();
    let all = snapshots(thread, false, |_| 0);
    let waits_for =
        all.values().filter(is_stuck).filter_map(|s| Some((&*s.object, s.lock_owner.as_deref()?))).collect();
    let mut members = in_cycles(waits_for);
    members.sort_by_key(|&member| ID.get(member));
    let array = || heap::collect_array(thread, THREAD.get(thread)?, members.iter().copied(), Ok);
    (!members.is_empty()).then(array).transpose()
}

/// The nodes that lie on a cycle of two or more, in a graph where each has at most one successor.
fn in_cycles<T: Copy + Eq + std::hash::Hash>(mut next: FxHashMap<T, T>) -> Vec<T> {
    next.retain(|node, successor| node != successor);
    let mut members = Vec::new();
    for start in next.keys().copied().collect::<Vec<T>>() {
        // Each edge is followed once. The path ends at a node that has none left, which closes a cycle if it is on it.
        let path: Vec<T> = std::iter::successors(Some(start), |node| next.remove(node)).collect();
        let (end, before) = path.split_last().expect("the path has its start");
        members.extend(before.iter().skip_while(|&node| node != end));
    }
    members
}

fn read_cpu_clock(os_id: i32, kind: i32) -> i64 {
    host::read_clock(!os_id << 3 | kind).unwrap_or(UNKNOWN.into())
}

/// An id of zero is the caller.
fn cpu_time<const KIND: i32>(thread: &Thread, id: i64) -> i64 {
    if id == 0 { read_cpu_clock(0, KIND) } else { cpu_times_of(thread, [id], KIND)[0] }
}

fn cpu_times<const KIND: i32>(thread: &Thread, ids: &Object, result: &Object) {
    let times = cpu_times_of(thread, ids.elements(), KIND);
    times.into_iter().enumerate().for_each(|(index, time)| result.set_element(index, time));
}

fn cpu_times_of(thread: &Thread, ids: impl IntoIterator<Item = i64>, kind: i32) -> Vec<i64> {
    let all = snapshots(thread, false, |_| 0);
    let time = |snapshot: &Snapshot| {
        if snapshot.activity.os_id == 0 { 0 } else { read_cpu_clock(snapshot.activity.os_id, kind) }
    };
    ids.into_iter().map(|id| all.get(&id).map_or(UNKNOWN.into(), time)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_members_of_cycles_are_deadlocked() {
        let edges = [(1, 2), (2, 3), (3, 2), (4, 1), (5, 6), (7, 7), (8, 9), (9, 10), (10, 8)];
        let mut members = in_cycles(edges.into_iter().collect());
        members.sort_unstable();
        assert_eq!(members, [2, 3, 8, 9, 10]);
    }
}
