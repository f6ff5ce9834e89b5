//! One thread at one moment. The world is stopped for a request about several, so that their snapshots agree.

use natives::threads::virtual_threads;

use runtime::threads::{self, Activity, NUMBER, ThreadStatus, monitor};
use runtime::{JavaResult, Object, Reference, Rooted, StackFrame, Thread, known};
use rustc_hash::FxHashMap;

use super::locks::{self, Held};

/// A depth that takes in every frame.
pub(super) const ALL_FRAMES: usize = usize::MAX;

/// The ordinals of `Thread.State`.
const NEW: i32 = 0;
const BLOCKED: i32 = 2;
const WAITING: i32 = 3;
const TIMED_WAITING: i32 = 4;
const TERMINATED: i32 = 5;

known! {
    THREAD = "java/lang/Thread" {
        field PARK_BLOCKER: Reference = "parkBlocker";
        method GET_STATE = "getState" "()Ljava/lang/Thread$State;";
    }
    ENUM = "java/lang/Enum" {
        field ORDINAL: i32 = "ordinal";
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
        snapshot.held.in_frames = subject.filter(|_| depth > 0).map(Thread::own_locks).unwrap_or_default();
        Some(snapshot)
    })
}

/// A virtual thread that has a continuation, with all its frames, if it is alive.
pub(super) fn of_virtual(thread: &Thread, object: &Object) -> JavaResult<Option<Snapshot>> {
    // Its state is read first, as that runs Java code. One that has changed since shows no lock that it does not wait for.
    let state = GET_STATE.call(thread, &[object.into()])?;
    let ordinal = ORDINAL.get(thread.non_null(state.object())?);
    let stack = thread.stop_the_world(|world| virtual_threads::stack_of(world, object));
    let blocker = PARK_BLOCKER.get(object);
    let status = match (ordinal, &stack.awaited) {
        (NEW | TERMINATED, _) => return Ok(None),
        (BLOCKED, Some(_)) => ThreadStatus::Blocked,
        (WAITING, Some(_)) => ThreadStatus::Waiting,
        (TIMED_WAITING, Some(_)) => ThreadStatus::WaitingTimed,
        (WAITING, None) => ThreadStatus::Parked,
        (TIMED_WAITING, None) => ThreadStatus::ParkedTimed,
        _ => ThreadStatus::Runnable,
    };
    let mut snapshot = Snapshot { status: status as i32, frames: stack.frames, ..Snapshot::take(object, None, 0) };
    snapshot.lock = stack.awaited.or(blocker).filter(|_| status != ThreadStatus::Runnable);
    snapshot.held.in_frames = stack.locks;
    Ok(Some(snapshot))
}

impl Snapshot {
    /// `subject` is stopped, or has yet to attach. The locks that it holds are left out.
    pub(super) fn take(object: &Object, subject: Option<&Thread>, depth: usize) -> Snapshot {
        let mut snapshot = Snapshot {
            object: object.root(),
            id: NUMBER.get(object),
            status: threads::STATUS.get(object),
            activity: subject.map(Thread::activity).unwrap_or_default(),
            stack_end: subject.map_or(0, |it| it.native_stack.addresses().end),
            is_suspended: subject.is_some_and(Thread::is_suspended),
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
            snapshot.frames = subject.own_frames();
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
