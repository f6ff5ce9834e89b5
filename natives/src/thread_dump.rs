//! The stacks and locks of all threads as text, for `SIGQUIT`. It allocates nothing in the heap, so it works when that is full.

use std::fmt::Write as _;

use runtime::threads::ThreadStatus;
use runtime::{Body, Object, StackFrame, Thread, known, strings};

use crate::management::locks::{self, Held};
use crate::management::threads;

pub(crate) fn print(thread: &Thread) {
    let dump: String = thread.stop_the_world(|world| {
        let locks = locks::by_owner(world);
        world.threads().filter_map(|other| describe(other, locks.get(&other.object()?)?)).collect()
    });
    // A closed stream is no reason to stop.
    thread.blocking(|| runtime::say(format_args!("Full thread dump Cortado:\n\n{}\n", dump.trim_end())));
}

fn describe(thread: &Thread, held: &Held) -> Option<String> {
    let object = &thread.object()?;
    let name = known::THREAD_NAME.get(object).as_deref().map(strings::to_rust).unwrap_or_default();
    let daemon = if runtime::threads::DAEMON.get(object) { " daemon" } else { "" };
    let mut text =
        format!("{name:?}{daemon}\n   java.lang.Thread.State: {}\n", state(runtime::threads::STATUS.get(object)));
    let seen = threads::snapshot(object, Some(thread), |_| usize::MAX);
    let line = |verb: &str, lock: &Object| format!("\t- {verb} <{:#018x}> (a {})\n", lock.address(), lock.class());
    let verb = match seen.status {
        _ if seen.is_parked() => "parking to wait for",
        status if status == ThreadStatus::Blocked as i32 => "waiting to lock",
        _ => "waiting on",
    };
    for (depth, &frame) in seen.frames.iter().enumerate() {
        let _ = writeln!(text, "\tat {}.{}({})", frame.method.class, frame.method.name(), place(frame));
        text.extend(seen.lock.as_deref().filter(|_| depth == 0).map(|lock| line(verb, lock)));
        text.extend(held.in_frames.iter().filter(|lock| lock.depth == depth).map(|lock| line("locked", &lock.object)));
    }
    text.extend(held.other_monitors.iter().chain(&held.synchronizers).map(|lock| line("also holds", lock)));
    Some(text + "\n")
}

/// `status` has JVMTI's bits.
fn state(status: i32) -> &'static str {
    let states = [(0x400, "BLOCKED"), (0x10, "WAITING"), (0x20, "TIMED_WAITING"), (0x2, "TERMINATED")];
    states.into_iter().find(|(bit, _)| status & bit != 0).map_or("RUNNABLE", |(_, name)| name)
}

fn place(StackFrame { method, pc }: StackFrame) -> String {
    match (method.body(), method.class.source_file(), method.line_number(pc)) {
        (Body::Native, ..) => "Native Method".to_owned(),
        (_, Some(file), Some(line)) => format!("{file}:{line}"),
        (_, Some(file), None) => file.to_string(),
        (_, None, _) => "Unknown Source".to_owned(),
    }
}
