//! Thread dumps as text, for `SIGQUIT` and `jstack`. The form is HotSpot's, to the letter, since analysers read it.
//!
//! It allocates nothing in the heap, so it works when that is full.

use inspect::printable;
use natives::state::installation;
use runtime::release::Release;
use runtime::threads::{self, ThreadStatus};
use runtime::{Body, Class, Object, StackFrame, Thread, heap, known, strings, vm};

use super::deadlocks;
use super::snapshot::{self, ALL_FRAMES, Locks, Snapshot};

/// Finding the locks of `java.util.concurrent` takes a walk through the heap.
pub(crate) fn text(thread: &Thread, with_synchronizers: bool) -> String {
    let locks = if with_synchronizers { Locks::All } else { Locks::OfFrames };
    let mut all: Vec<Snapshot> = snapshot::of_all(thread, locks, |_| ALL_FRAMES).into_values().collect();
    all.sort_by_key(|seen| seen.id);

    let now = chrono::Local::now().format("%Y-%m-%d %H:%M:%S");
    let mode = if vm().compiler.is_some() { "mixed mode" } else { "interpreted mode" };
    let mut text = format!("{now}\nFull thread dump Cortado 64-Bit VM ({} {mode}):\n\n", installation().jdk.version());
    for seen in &all {
        text += &format!("{}\n{}\n", heading(seen), stack(seen));
        if with_synchronizers {
            let held: String = seen.held.synchronizers.iter().map(|lock| format!("\t- {}\n", describe(lock))).collect();
            text +=
                &format!("   Locked ownable synchronizers:\n{}\n", if held.is_empty() { "\t- None\n" } else { &held });
        }
    }
    let [strong, weak] = heap::global_root_counts();
    text += &format!("JNI global refs: {strong}, weak refs: {weak}\n\n");

    let cycles = deadlocks::among(&all, true);
    for cycle in &cycles {
        text += &deadlock(cycle);
    }
    match cycles.len() {
        0 => text,
        1 => text + "Found 1 deadlock.\n\n",
        count => text + &format!("Found {count} deadlocks.\n\n"),
    }
}

fn name(thread: &Object) -> String {
    printable(&known::THREAD_NAME.get(thread).map(|name| strings::to_rust(&name)).unwrap_or_default())
}

fn heading(seen: &Snapshot) -> String {
    let (object, record) = (&seen.object, Thread::of(&seen.object));
    let os_id = record.map_or(0, |it| it.os_id());
    let (bracketed, nid) = match vm().release {
        Release::Jdk17 => (String::new(), format!("{os_id:#x}")),
        Release::Jdk21 | Release::Jdk25 => (format!(" [{os_id}]"), os_id.to_string()),
    };
    let daemon = if threads::DAEMON.get(object) { " daemon" } else { "" };
    let cpu_millis = record.and_then(|it| it.cpu_time(true)).unwrap_or(0) as f64 / 1e6;
    let elapsed = seen.activity.attached.map_or(0.0, |since| since.elapsed().as_secs_f64());
    let (activity, state) = words_for(seen.status);
    format!(
        "\"{}\" #{}{bracketed}{daemon} prio={} os_prio=0 cpu={cpu_millis:.2}ms elapsed={elapsed:.2}s tid={:#018x} nid={nid} \
         {activity}  [{:#018x}]\n   java.lang.Thread.State: {state}",
        name(object),
        seen.id,
        threads::PRIORITY.get(object),
        record.map_or(0, |it| it.bits()),
        seen.stack_end,
    )
}

fn words_for(status: i32) -> (&'static str, &'static str) {
    let all = [
        (ThreadStatus::Sleeping, "waiting on condition", "TIMED_WAITING (sleeping)"),
        (ThreadStatus::Waiting, "in Object.wait()", "WAITING (on object monitor)"),
        (ThreadStatus::WaitingTimed, "in Object.wait()", "TIMED_WAITING (on object monitor)"),
        (ThreadStatus::Parked, "waiting on condition", "WAITING (parking)"),
        (ThreadStatus::ParkedTimed, "waiting on condition", "TIMED_WAITING (parking)"),
        (ThreadStatus::Blocked, "waiting for monitor entry", "BLOCKED (on object monitor)"),
        (ThreadStatus::Terminated, "runnable", "TERMINATED"),
    ];
    all.into_iter().find(|&(other, ..)| other as i32 == status).map_or(("runnable", "RUNNABLE"), |it| (it.1, it.2))
}

fn stack(seen: &Snapshot) -> String {
    let is_in_wait = seen.frames.first().is_some_and(|frame| known::OBJECT.is(frame.method.class));
    let verb = match (seen.is_parked(), seen.is_blocked()) {
        (true, _) => "parking to wait for ",
        (_, true) if is_in_wait => "waiting to re-lock in wait()",
        (_, true) => "waiting to lock",
        _ => "waiting on",
    };
    let mut text = String::new();
    for (depth, &frame) in seen.frames.iter().enumerate() {
        let place = format!("{}.{}({})", frame.method.class, frame.method.name(), place(frame));
        text += &format!("\tat {}\n", printable(&place));
        if let Some(lock) = seen.lock.as_ref().filter(|_| depth == 0) {
            text += &format!("\t- {verb} {}\n", describe(lock));
        }
        for lock in seen.held.in_frames.iter().filter(|lock| lock.depth == depth) {
            text += &format!("\t- locked {}\n", describe(&lock.object));
        }
    }
    text
}

fn describe(lock: &Object) -> String {
    let mirrored = known::CLASS.is_class_of(lock).then(|| format!(" for {}", Class::of_mirror(lock)));
    printable(&format!("<{:#018x}> (a {}{})", lock.address(), lock.class(), mirrored.unwrap_or_default()))
}

fn place(StackFrame { method, pc }: StackFrame) -> String {
    let module = method.class.module().name_and_version().map(|module| module + "/").unwrap_or_default();
    match (method.body(), method.source_file(), method.line_number(pc)) {
        (Body::Native, ..) => format!("{module}Native Method"),
        (_, Some(file), Some(line)) => format!("{module}{file}:{line}"),
        (_, Some(file), None) => format!("{module}{file}"),
        (_, None, _) => format!("{module}Unknown Source"),
    }
}

fn deadlock(cycle: &[&Snapshot]) -> String {
    let mut text = "\nFound one Java-level deadlock:\n=============================\n".to_owned();
    for seen in cycle {
        let (Some(lock), Some(owner)) = (&seen.lock, &seen.lock_owner) else { continue };
        let (address, class) = (lock.address(), printable(&lock.class().to_string()));
        let awaited = match seen.is_parked() {
            true => format!("waiting for ownable synchronizer {address:#018x}, (a {class})"),
            false => format!("waiting to lock monitor {address:#018x} (object {address:#018x}, a {class})"),
        };
        text += &format!("\"{}\":\n  {awaited},\n  which is held by \"{}\"\n\n", name(&seen.object), name(owner));
    }
    text +=
        "Java stack information for the threads listed above:\n===================================================\n";
    for seen in cycle {
        text += &format!("\"{}\":\n{}", name(&seen.object), stack(seen));
    }
    text + "\n"
}
