//! The ways in which a thread waits and is woken: `wait`, `sleep`, `yield` and `park`; `notify`, `unpark` and `interrupt`.
//!
//! These only read the arguments. The protocols are [`runtime::threads`]'s.

use std::time::Duration;

use runtime::os::clocks;
use runtime::threads::monitor;
use runtime::tools::{self, Notice};
use runtime::{JavaResult, Object, Thread, known};

natives! {
    "java/lang/Object" {
        "notify" "()V" => |thread: &Thread, this: &Object| monitor::notify(thread, this, 1),
        "notifyAll" "()V" => |thread: &Thread, this: &Object| monitor::notify(thread, this, usize::MAX),
    }
    "java/lang/Object" [17] {
        "wait" "(J)V" => wait,
    }
    "java/lang/Object" [21..] {
        "wait0" "(J)V" => wait,
    }
    "java/lang/Thread" {
        "holdsLock" "(Ljava/lang/Object;)Z" => monitor::is_held,
        // Java code has set the flag, which the thread reads when it wakes.
        "interrupt0" "()V" => interrupt,
        // Only Windows has an event to clear.
        "clearInterruptEvent" "()V" => || (),
    }
    "java/lang/Thread" [17] {
        "yield" "()V" => yield_now,
        "sleep" "(J)V" => |thread: &Thread, millis: i64| thread.sleep(timeout(thread, millis)?),
    }
    "java/lang/Thread" [21..] {
        "yield0" "()V" => yield_now,
    }
    "java/lang/Thread" [21] {
        "sleep0" "(J)V" => sleep_nanos,
    }
    "java/lang/Thread" [25..] {
        "sleepNanos0" "(J)V" => sleep_nanos,
    }
    "jdk/internal/misc/Unsafe" {
        "park" "(ZJ)V" => park,
        "unpark" "(Ljava/lang/Object;)V" => unpark,
    }
}

/// The argument of `sleep` or `wait`.
fn timeout(thread: &Thread, millis: i64) -> JavaResult<Duration> {
    if millis < 0 {
        return Err(thread.throw(&known::ILLEGAL_ARGUMENT_EXCEPTION, "timeout value is negative"));
    }
    Ok(Duration::from_millis(millis as u64))
}

fn wait(thread: &Thread, this: &Object, millis: i64) -> JavaResult<()> {
    let limit = if millis == 0 { None } else { Some(timeout(thread, millis)?) };
    // SAFETY: this is the native method, and nothing on the way here has made a root.
    unsafe { monitor::wait(thread, this, limit) }
}

fn yield_now(thread: &Thread) {
    thread.blocking(std::thread::yield_now);
}

fn sleep_nanos(thread: &Thread, nanos: i64) -> JavaResult<()> {
    thread.sleep(Duration::from_nanos(nanos.max(0) as u64))
}

/// An absolute time is in milliseconds since the epoch. A relative one is in nanoseconds, with zero for no limit.
fn park(thread: &Thread, _unsafe: Option<&Object>, is_absolute: bool, time: i64) {
    let amount = time.max(0) as u64;
    let timeout = if is_absolute {
        Some(Duration::from_millis(amount).saturating_sub(clocks::since_epoch()))
    } else if time == 0 {
        None
    } else {
        Some(Duration::from_nanos(amount))
    };
    thread.park(timeout);
}

fn unpark(_unsafe: Option<&Object>, target: Option<&Object>) {
    if let Some(target) = target
        && known::THREAD.has_instance(target)
    {
        wake(target);
    }
}

fn interrupt(thread: &Thread, target: &Object) {
    wake(target);
    if let Some(target) = Thread::of(target) {
        tools::notify(thread, || Notice::Interrupted(target));
    }
}

/// Does nothing for a `java.lang.Thread` that is not alive.
fn wake(target: &Object) {
    if let Some(target) = Thread::of(target) {
        target.unpark();
    }
}
