//! One thread at one moment. The world is stopped meanwhile, so the snapshots of one request agree with one another.

use natives::stack::traces::frames_of;
use runtime::threads::{self, Activity, ThreadStatus, monitor};
use runtime::{Object, Reference, Rooted, StackFrame, Thread, known};
use rustc_hash::FxHashMap;

use super::locks::{self, Held};

/// A depth that takes in every frame.
pub(super) const ALL_FRAMES: usize = usize::MAX;

known! {
    pub(super) THREAD = "java/lang/Thread" {
        field ID: i64 = "tid";
        field PARK_BLOCKER: Reference = "parkBlocker";
    }
}

pub(super) struct Snapshot {
    pub(super) object: Rooted,
    pub(super) id: i64,
    pub(super) status: i32,
    pub(super) activity: Activity,
    /// What it waits for, and the `java.lang.Thread` that holds that.
    pub(super) lock: Option<Rooted>,
    pub(super) lock_owner: Option<Rooted>,
    pub(super) frames: Vec<StackFrame>,
    pub(super) held: Held,
}

/// Every live thread, by id, each with as many frames as `depth` says for its id.
pub(super) fn of_all(thread: &Thread, with_locks: bool, depth: impl Fn(i64) -> usize) -> FxHashMap<i64, Snapshot> {
    let objects = threads::all();
    thread.stop_the_world(|world| {
        // A thread that has been started may have yet to attach.
        let attached: FxHashMap<Rooted, &Thread> = world.threads().filter_map(|t| Some((t.object()?, t))).collect();
        let mut locks = if with_locks { locks::by_owner(world) } else { FxHashMap::default() };
        let mut all = FxHashMap::default();
        for object in objects.iter().filter(|object| Thread::of(object).is_some()) {
            let mut snapshot = Snapshot::take(object, attached.get(object).copied(), depth(ID.get(object)));
            snapshot.held = locks.remove(object).unwrap_or_default();
            all.insert(snapshot.id, snapshot);
        }
        all
    })
}

/// One thread with all its frames and their locks, if it is alive.
pub(super) fn of_one(thread: &Thread, object: &Object) -> Option<Snapshot> {
    thread.stop_the_world(|world| {
        let subject = world.thread(Thread::of(object)?);
        let mut snapshot = Snapshot::take(object, subject, ALL_FRAMES);
        snapshot.held.in_frames = subject.map(Thread::frame_locks).unwrap_or_default();
        Some(snapshot)
    })
}

impl Snapshot {
    /// `subject` is stopped, or has yet to attach. The locks that it holds are left out.
    pub(super) fn take(object: &Object, subject: Option<&Thread>, depth: usize) -> Snapshot {
        let mut snapshot = Snapshot {
            object: object.root(),
            id: ID.get(object),
            status: threads::STATUS.get(object),
            activity: subject.map(Thread::activity).unwrap_or_default(),
            lock: None,
            lock_owner: None,
            frames: Vec::new(),
            held: Held::default(),
        };
        if snapshot.is_parked() {
            snapshot.lock = PARK_BLOCKER.get(object);
            snapshot.lock_owner = snapshot.lock.as_deref().and_then(locks::synchronizer_owner);
        } else if let Some(lock) = subject.and_then(Thread::awaited) {
            let owner = monitor::owner(&lock).and_then(|owner| owner.object());
            if owner.as_deref() == Some(object) {
                // It has got the monitor, and is kept from saying so only by the pause in which it is being looked at.
                snapshot.status = ThreadStatus::Runnable as i32;
            } else {
                snapshot.lock = Some(lock);
                snapshot.lock_owner = owner;
            }
        }
        if let Some(subject) = subject
            && depth > 0
        {
            snapshot.frames = frames_of(subject);
            snapshot.frames.truncate(depth);
        }
        snapshot
    }

    pub(super) fn is_parked(&self) -> bool {
        self.status == ThreadStatus::Parked as i32 || self.status == ThreadStatus::ParkedTimed as i32
    }

    /// Whether it waits to enter a monitor.
    pub(super) fn is_blocked(&self) -> bool {
        self.status == ThreadStatus::Blocked as i32
    }
}
