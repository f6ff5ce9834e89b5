//! Thread dumps: the stacks and locks of all threads as text for `SIGQUIT`, and of one thread as a `ThreadSnapshot`.
//!
//! The text allocates nothing in the heap, so it works when that is full.

use std::fmt::Write as _;

use natives::natives;
use natives::stack::traces;
use runtime::{Body, JavaResult, MethodTraits, Object, Reference, StackFrame, Thread, heap, known, strings, threads};

use super::locks::{self, Held};
use super::snapshot::{self, ALL_FRAMES, Snapshot};

/// The ordinals of `ThreadSnapshot.BlockerLockType`.
const PARK_BLOCKER: i32 = 0;
const WAITING_TO_LOCK: i32 = 1;
const WAITING_ON: i32 = 2;

known! {
    SNAPSHOT = "jdk/internal/vm/ThreadSnapshot" {
        field SNAPSHOT_NAME: Reference = "name";
        field SNAPSHOT_STATUS: i32 = "threadStatus";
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

pub(crate) fn text(thread: &Thread) -> String {
    let dump: String = thread.stop_the_world(|world| {
        let locks = locks::by_owner(world);
        world.threads().filter_map(|other| describe(other, locks.get(&other.object()?)?)).collect()
    });
    format!("Full thread dump Cortado:\n\n{}\n", dump.trim_end())
}

fn describe(thread: &Thread, held: &Held) -> Option<String> {
    let object = &thread.object()?;
    let name = known::THREAD_NAME.get(object).map(|name| strings::to_rust(&name)).unwrap_or_default();
    let daemon = if threads::DAEMON.get(object) { " daemon" } else { "" };
    let mut text = format!("{name:?}{daemon}\n   java.lang.Thread.State: {}\n", state(threads::STATUS.get(object)));
    let seen = Snapshot::take(object, Some(thread), ALL_FRAMES);
    let line = |verb: &str, lock: &Object| format!("\t- {verb} <{:#018x}> (a {})\n", lock.address(), lock.class());
    let verb = if seen.is_parked() {
        "parking to wait for"
    } else if seen.is_blocked() {
        "waiting to lock"
    } else {
        "waiting on"
    };
    for (depth, &frame) in seen.frames.iter().enumerate() {
        let _ = writeln!(text, "\tat {}.{}({})", frame.method.class, frame.method.name(), place(frame));
        if depth == 0
            && let Some(lock) = &seen.lock
        {
            text += &line(verb, lock);
        }
        for lock in held.in_frames.iter().filter(|lock| lock.depth == depth) {
            text += &line("locked", &lock.object);
        }
    }
    for lock in held.other_monitors.iter().chain(&held.synchronizers) {
        text += &line("also holds", lock);
    }
    Some(text + "\n")
}

/// `status` has JVMTI's bits.
fn state(status: i32) -> &'static str {
    let states = [(0x400, "BLOCKED"), (0x10, "WAITING"), (0x20, "TIMED_WAITING"), (0x2, "TERMINATED")];
    states.into_iter().find(|(bit, _)| status & bit != 0).map_or("RUNNABLE", |(_, name)| name)
}

fn place(StackFrame { method, pc }: StackFrame) -> String {
    match (method.body(), method.source_file(), method.line_number(pc)) {
        (Body::Native, ..) => "Native Method".to_owned(),
        (_, Some(file), Some(line)) => format!("{file}:{line}"),
        (_, Some(file), None) => file.to_string(),
        (_, None, _) => "Unknown Source".to_owned(),
    }
}

/// One thread's part of `HotSpotDiagnosticMXBean.dumpThreads`, or null if it has ended.
fn java_snapshot(thread: &Thread, target: &Object) -> JavaResult<Reference> {
    let Some(seen) = snapshot::of_one(thread, target) else { return Ok(None) };
    let object = heap::new_instance(thread, SNAPSHOT.get(thread)?)?;
    SNAPSHOT_NAME.set(&object, known::THREAD_NAME.get(target));
    SNAPSHOT_STATUS.set(&object, seen.status);
    SNAPSHOT_BLOCKER.set(&object, &seen.lock);
    let blocker_type = if seen.is_parked() {
        PARK_BLOCKER
    } else if seen.is_blocked() {
        WAITING_TO_LOCK
    } else {
        WAITING_ON
    };
    SNAPSHOT_BLOCKER_TYPE.set(&object, blocker_type);
    let is_shown = |frame: &&StackFrame| !frame.method.traits.contains(MethodTraits::HIDDEN);
    let locks = heap::collect_array(thread, LOCK.get(thread)?, &seen.held.in_frames, |held| {
        let lock = heap::new_instance(thread, LOCK.get(thread)?)?;
        LOCK_DEPTH.set(&lock, seen.frames[..held.depth].iter().filter(is_shown).count() as i32);
        LOCK_OBJECT.set(&lock, &held.object);
        Ok(lock)
    });
    SNAPSHOT_LOCKS.set(&object, Some(locks?));
    SNAPSHOT_TRACE.set(&object, Some(traces::visible_elements(thread, seen.frames)?));
    Ok(Some(object))
}
