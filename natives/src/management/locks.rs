//! The locks that threads hold. A thin lock or a synchronizer is recorded only in its object, so the heap is searched.

use runtime::threads::{FrameLock, StoppedWorld, monitor};
use runtime::{Object, Reference, Rooted, Thread, heap, known};
use rustc_hash::FxHashMap;

known! {
    OWNABLE = "java/util/concurrent/locks/AbstractOwnableSynchronizer" {
        field EXCLUSIVE_OWNER: Reference = "exclusiveOwnerThread";
    }
}

/// What one thread holds.
#[derive(Default)]
pub(crate) struct Held {
    pub(crate) in_frames: Vec<FrameLock>,
    /// The monitors that no frame accounts for, such as those that JNI has entered.
    pub(crate) other_monitors: Vec<Rooted>,
    pub(crate) synchronizers: Vec<Rooted>,
}

/// The `java.lang.Thread` that has `object` to itself, if that is a lock of `java.util.concurrent`.
pub(super) fn synchronizer_owner(object: &Object) -> Reference {
    OWNABLE.has_instance(object).then(|| EXCLUSIVE_OWNER.get(object))?
}

/// By the owner's `java.lang.Thread`.
pub(crate) fn by_owner(world: &StoppedWorld) -> FxHashMap<Rooted, Held> {
    let of_frames = |thread: &Thread| Held { in_frames: thread.frame_locks(), ..Held::default() };
    let mut all: FxHashMap<_, _> = world.threads().filter_map(|t| Some((t.object()?, of_frames(t)))).collect();
    heap::for_each_object(world, |object| {
        if let Some(held) = monitor::owner(object).and_then(|owner| all.get_mut(&owner.object()?)) {
            held.other_monitors
                .extend(held.in_frames.iter().all(|lock| *lock.object != *object).then(|| object.root()));
        }
        if let Some(held) = synchronizer_owner(object).and_then(|owner| all.get_mut(&owner)) {
            held.synchronizers.push(object.root());
        }
    });
    all
}
