//! The locks that threads hold. A thin lock or a synchronizer is recorded only in its object, so the heap is searched.

use runtime::threads::{FrameLock, JavaThread, StoppedWorld, monitor};
use runtime::{Object, Reference, Rooted, Thread, heap, known};
use rustc_hash::{FxHashMap, FxHashSet};

known! {
    OWNABLE = "java/util/concurrent/locks/AbstractOwnableSynchronizer" {
        field EXCLUSIVE_OWNER: Reference = "exclusiveOwnerThread";
    }
}

/// What one thread holds.
#[derive(Default)]
pub(super) struct Held {
    pub(super) in_frames: Vec<FrameLock>,
    /// The monitors that no frame accounts for, such as those that JNI has entered.
    pub(super) other_monitors: Vec<Rooted>,
    pub(super) synchronizers: Vec<Rooted>,
}

/// The `java.lang.Thread` that has `object` to itself, if that is a lock of `java.util.concurrent`.
pub(super) fn synchronizer_owner(object: &Object) -> Reference {
    if OWNABLE.has_instance(object) { EXCLUSIVE_OWNER.get(object) } else { None }
}

/// By the owner's `java.lang.Thread`.
pub(super) fn of_frames(world: &StoppedWorld) -> FxHashMap<Rooted, Held> {
    let held = |thread: &Thread| Held { in_frames: JavaThread::Platform(thread).frame_locks(), ..Held::default() };
    world.threads().filter_map(|thread| Some((thread.object()?, held(thread)))).collect()
}

/// The same, and all others.
pub(super) fn by_owner(world: &StoppedWorld) -> FxHashMap<Rooted, Held> {
    let mut all = of_frames(world);
    let mut in_frames: FxHashSet<Rooted> =
        all.values().flat_map(|held| &held.in_frames).map(|lock| lock.object.clone()).collect();
    // The locks of the virtual threads that are mounted name their carriers.
    for mounted in world.threads().map(Thread::java_thread).filter(|it| matches!(it, JavaThread::Mounted(_))) {
        in_frames.extend(mounted.frame_locks().into_iter().map(|lock| lock.object));
    }
    heap::for_each_object(world, |object| {
        if let Some(held) = monitor::owner(object).and_then(|owner| all.get_mut(&owner.object()?))
            && !in_frames.contains(object)
        {
            held.other_monitors.push(object.root());
        }
        if let Some(held) = synchronizer_owner(object).and_then(|owner| all.get_mut(&owner)) {
            held.synchronizers.push(object.root());
        }
    });
    all
}
