//! One thread at one moment. The world is stopped for a request about several, so that their snapshots agree.

use runtime::threads::{self, Activity, JavaThread, NUMBER, ThreadStatus, monitor};
use runtime::{Object, Reference, Rooted, StackFrame, Thread, known};
use rustc_hash::FxHashMap;

use super::locks::{self, Held};

/// A depth that takes in every frame.
pub(super) const ALL_FRAMES: usize = usize::MAX;

known! {
    THREAD = "java/lang/Thread" {
        field PARK_BLOCKER: Reference = "parkBlocker";
    }
}

pub(super) struct Snapshot {
    pub(super) object: Rooted,
    pub(super) id: i64,
    pub(super) status: i32,
    pub(super) activity: Activity,
    pub(super) stack_end: usize,
    pub(super) is_suspended: bool,
    pub(super) is_in_native_method: bool,
    /// What it waits for, and the `java.lang.Thread` that holds that.
    pub(super) lock: Option<Rooted>,
    pub(super) lock_owner: Option<Rooted>,
    pub(super) frames: Vec<StackFrame>,
    pub(super) held: Held,
}

/// Which of the locks that threads hold are wanted.
#[derive(Clone, Copy)]
pub(super) enum Locks {
    None,
    OfFrames,
    /// It takes a walk through the heap.
    All,
}

/// Every live thread, by id, each with as many frames as `depth` says for its id.
pub(super) fn of_all(thread: &Thread, locks: Locks, depth: impl Fn(i64) -> usize) -> FxHashMap<i64, Snapshot> {
    thread.stop_the_world(|world| {
        let objects = threads::all();
        // A thread that has been started may have yet to attach.
        let attached: FxHashMap<Rooted, &Thread> = world.threads().filter_map(|t| Some((t.object()?, t))).collect();
        let mut held = match locks {
            Locks::None => FxHashMap::default(),
            Locks::OfFrames => locks::of_frames(world),
            Locks::All => locks::by_owner(world),
        };
        let mut all = FxHashMap::default();
        for object in objects.iter().filter(|object| Thread::of(object).is_some()) {
            let mut snapshot = Snapshot::take(object, attached.get(object).copied(), depth(NUMBER.get(object)));
            snapshot.held = held.remove(object).unwrap_or_default();
            all.insert(snapshot.id, snapshot);
        }
        all
    })
}

/// One thread with `depth` frames and their locks, if it is alive. No other is stopped.
pub(super) fn of_one(thread: &Thread, object: &Object, depth: usize) -> Option<Snapshot> {
    thread.stop_one(object, |subject| {
        Thread::of(object)?;
        let mut snapshot = Snapshot::take(object, subject, depth);
        snapshot.held.in_frames =
            subject.filter(|_| depth > 0).map(|it| JavaThread::Platform(it).frame_locks()).unwrap_or_default();
        Some(snapshot)
    })
}

/// A virtual thread with all its frames, if it is alive.
pub(super) fn of_virtual(thread: &Thread, object: &Object) -> Option<Snapshot> {
    thread.stop_the_world(|world| {
        let subject = world.java_thread(object)?;
        let mut snapshot = Snapshot::take(object, None, 0);
        if snapshot.status != ThreadStatus::Runnable as i32 && !snapshot.is_parked() {
            snapshot.lock = subject.awaited();
        }
        // The JDK has yet to take note that it has been woken.
        if snapshot.lock.is_none() && !snapshot.is_parked() {
            snapshot.status = ThreadStatus::Runnable as i32;
        }
        snapshot.frames = subject.frames();
        snapshot.held.in_frames = subject.frame_locks();
        Some(snapshot)
    })
}

impl Snapshot {
    /// `subject` is stopped, or has yet to attach. The locks that it holds are left out.
    pub(super) fn take(object: &Object, subject: Option<&Thread>, depth: usize) -> Snapshot {
        let mut snapshot = Snapshot {
            object: object.root(),
            id: NUMBER.get(object),
            status: threads::status_of(object),
            activity: subject.map(Thread::activity).unwrap_or_default(),
            stack_end: subject.map_or(0, |it| it.native_stack.addresses().end),
            is_suspended: subject.is_some_and(|it| JavaThread::Platform(it).is_suspended()),
            is_in_native_method: subject.is_some_and(|it| !it.is_current() && it.is_in_native_method()),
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
            snapshot.frames = JavaThread::Platform(subject).innermost_frames(depth);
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
