//! The locks that threads hold. A thin lock or a synchronizer is recorded only in its object, so the heap is searched.

use runtime::threads::{FrameLock, StoppedWorld, monitor};
use runtime::{Object, Thread, heap, known};
use rustc_hash::FxHashMap;

known! {
    OWNABLE = "java/util/concurrent/locks/AbstractOwnableSynchronizer" {
        field EXCLUSIVE_OWNER: Option<Object> = "exclusiveOwnerThread";
    }
}

/// What one thread holds.
#[derive(Default)]
pub(crate) struct Held {
    pub(crate) in_frames: Vec<FrameLock>,
    /// The monitors that no frame accounts for, such as those that JNI has entered.
    pub(crate) other_monitors: Vec<Object>,
    pub(crate) synchronizers: Vec<Object>,
}

/// The `java.lang.Thread` that has `object` to itself, if that is a lock of `java.util.concurrent`.
pub(super) fn synchronizer_owner(object: Object) -> Option<Object> {
    OWNABLE.has_instance(object).then(|| EXCLUSIVE_OWNER.get(object))?
}

/// By the owner's `java.lang.Thread`. `keeper` [keeps](Thread::keep) the locks.
pub(crate) fn by_owner(keeper: &Thread, world: &StoppedWorld) -> FxHashMap<Object, Held> {
    let of_frames = |thread: &Thread| Held { in_frames: thread.frame_locks(), ..Held::default() };
    let mut all: FxHashMap<_, _> = world.threads().iter().filter_map(|t| Some((t.object()?, of_frames(t)))).collect();
    heap::for_each_object(world, |object| {
        if let Some(held) = monitor::owner(object).and_then(|owner| all.get_mut(&owner.object()?)) {
            keeper.keep(object);
            held.other_monitors.extend(held.in_frames.iter().all(|lock| lock.object != object).then_some(object));
        }
        if let Some(held) = synchronizer_owner(object).and_then(|owner| all.get_mut(&owner)) {
            held.synchronizers.push(keeper.keep(object));
        }
    });
    all
}
