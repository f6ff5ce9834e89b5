//! Which thread holds the monitor of an object, and which wait for it.

use natives::jni::Handle;
use runtime::release::Release;
use runtime::threads::{FrameLock, JavaThread, ThreadKey, ThreadStatus, monitor, status_of};
use runtime::{Object, Rooted, Thread, vm};

use crate::entry::{Out, Target, give, give_list, give_objects, handle};

/// A `jvmtiMonitorStackDepthInfo`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct MonitorDepth {
    monitor: Handle,
    depth: i32,
}

/// A `jvmtiMonitorUsage`.
#[repr(C)]
pub(crate) struct Usage {
    owner: Handle,
    entry_count: i32,
    waiter_count: i32,
    waiters: *mut Handle,
    notify_waiter_count: i32,
    notify_waiters: *mut Handle,
}

/// Each monitor once, with the innermost frame that has entered it. One that JNI has entered has a depth of -1.
fn owned(target: JavaThread) -> Vec<(Rooted, i32)> {
    let of_frames = target.frame_locks().into_iter().map(|FrameLock { object, depth }| (object, depth as i32));
    let mut owned: Vec<(Rooted, i32)> = Vec::new();
    for (object, depth) in of_frames.chain(target.unstructured_locks().into_iter().map(|object| (object, -1))) {
        if owned.iter().all(|(other, _)| *other != object) {
            owned.push((object, depth));
        }
    }
    owned
}

fn is_in_wait(thread: &Object) -> bool {
    [ThreadStatus::Waiting as i32, ThreadStatus::WaitingTimed as i32].contains(&status_of(thread))
}

/// Up to JDK 22, a thread in `wait` also counts as one that wants to enter.
fn is_entering(thread: &Object) -> bool {
    vm().release < Release::Jdk25 || !is_in_wait(thread)
}

in_vm! {
    [OWNED_MONITOR_INFO] fn get_owned_monitor_info(_, thread, target: Target, count: Out<i32>, list: Out<*mut Handle>) {
        let owned = target.examine(thread, |target| Ok(owned(target)))?;
        give_objects(thread, count, list, owned.into_iter().map(|(object, _)| object))
    }

    [OWNED_MONITOR_STACK_DEPTH_INFO]
    fn get_owned_monitor_stack_depth_info(_, thread, target: Target, count: Out<i32>, list: Out<*mut MonitorDepth>) {
        let owned = target.examine(thread, |target| Ok(owned(target)))?.into_iter();
        give_list(count, list, owned.map(|(object, depth)| MonitorDepth { monitor: handle(thread, Some(object)), depth }))
    }

    [CURRENT_CONTENDED_MONITOR] fn get_current_contended_monitor(_, thread, target: Target, result: Out<Handle>) {
        let awaited = target.examine(thread, |own| Ok(own.awaited().filter(|_| is_entering(&target.0))))?;
        result.set(handle(thread, awaited))
    }

    [MONITOR_INFO] fn get_object_monitor_usage(_, thread, object: Rooted, result: Out<Usage>) {
        let usage = thread.stop_the_world(|world| {
            // From JDK 23, virtual threads are left out.
            let is_listed = |it: &&Thread| vm().release < Release::Jdk25 || matches!(it.key(), ThreadKey::Platform(_));
            let owner = monitor::owner(&object).and_then(|owner| world.thread(owner)).filter(is_listed);
            let entries = |owner: &Thread| {
                owner.java_thread().frame_locks().iter().filter(|lock| lock.object == object).count().max(1)
            };
            let awaiting = world.threads().filter(is_listed).filter(|other| other.awaited().as_ref() == Some(&object));
            let awaiting: Vec<Rooted> = awaiting.filter_map(Thread::java_object).collect();
            let [waiters, notify_waiters] = [is_entering, is_in_wait].map(|is_listed| {
                Vec::from_iter(awaiting.iter().filter(|it| is_listed(it)).map(|it| Handle::local(thread, Some(it))))
            });
            Ok::<_, crate::error::Error>(Usage {
                owner: handle(thread, owner.and_then(Thread::java_object)),
                entry_count: owner.map_or(0, entries) as i32,
                waiter_count: waiters.len() as i32,
                waiters: give(&waiters)?,
                notify_waiter_count: notify_waiters.len() as i32,
                notify_waiters: give(&notify_waiters)?,
            })
        });
        result.set(usage?)
    }
}
