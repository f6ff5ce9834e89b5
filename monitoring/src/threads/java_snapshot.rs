//! `jdk.internal.vm.ThreadSnapshot`, from which the JDK writes its own thread dumps.

use natives::natives;
use natives::stack::traces;
use runtime::{JavaResult, Object, Reference, Thread, backtrace, heap, known, threads};

use super::snapshot::{self, ALL_FRAMES};

/// The ordinals of `ThreadSnapshot.BlockerLockType`.
const PARK_BLOCKER: i32 = 0;
const WAITING_TO_LOCK: i32 = 1;
const WAITING_ON: i32 = 2;

known! {
    SNAPSHOT = "jdk/internal/vm/ThreadSnapshot" {
        field SNAPSHOT_NAME: Reference = "name";
        field SNAPSHOT_STATUS: i32 = "threadStatus";
        field SNAPSHOT_CARRIER: Reference = "carrierThread";
        field SNAPSHOT_TRACE: Reference = "stackTrace";
        field SNAPSHOT_LOCKS: Reference = "locks";
        field SNAPSHOT_BLOCKER: Reference = "blockerObject";
        field SNAPSHOT_BLOCKER_TYPE: i32 = "blockerTypeOrdinal";
    }
    LOCK = "jdk/internal/vm/ThreadSnapshot$ThreadLock" {
        field LOCK_DEPTH: i32 = "depth";
        field LOCK_OBJECT: Reference = "obj";
    }
}

natives! {
    "jdk/internal/vm/ThreadSnapshot" [25..] {
        "create" "(Ljava/lang/Thread;)Ljdk/internal/vm/ThreadSnapshot;" => java_snapshot,
    }
}

/// One thread's part of `HotSpotDiagnosticMXBean.dumpThreads`, or null if it has ended.
fn java_snapshot(thread: &Thread, target: &Object) -> JavaResult<Reference> {
    let is_virtual = threads::is_virtual(target);
    let seen = match is_virtual {
        true => snapshot::of_virtual(thread, target),
        false => snapshot::of_one(thread, target, ALL_FRAMES),
    };
    let Some(seen) = seen else { return Ok(None) };
    let object = heap::new_instance(thread, SNAPSHOT.get(thread)?)?;
    SNAPSHOT_NAME.set(&object, known::THREAD_NAME.get(target));
    SNAPSHOT_STATUS.set(&object, seen.status);
    if is_virtual {
        SNAPSHOT_CARRIER.set(&object, threads::carrier_of(target));
    }
    SNAPSHOT_BLOCKER.set(&object, &seen.lock);
    let blocker_type = if seen.is_parked() {
        PARK_BLOCKER
    } else if seen.is_blocked() {
        WAITING_TO_LOCK
    } else {
        WAITING_ON
    };
    SNAPSHOT_BLOCKER_TYPE.set(&object, blocker_type);
    let locks = heap::collect_array(thread, LOCK.get(thread)?, &seen.held.in_frames, |held| {
        let lock = heap::new_instance(thread, LOCK.get(thread)?)?;
        LOCK_DEPTH
            .set(&lock, seen.frames[..held.depth].iter().filter(|frame| backtrace::is_shown(frame)).count() as i32);
        LOCK_OBJECT.set(&lock, &held.object);
        Ok(lock)
    });
    SNAPSHOT_LOCKS.set(&object, Some(locks?));
    SNAPSHOT_TRACE.set(&object, Some(traces::visible_elements(thread, seen.frames)?));
    Ok(Some(object))
}
