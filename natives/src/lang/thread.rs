//! `Thread`, and giving a `java.lang.Thread` to an OS thread that Java code did not start.

use runtime::{JavaResult, Object, Thread, heap, known, strings, threads};

use super::unsupported;
use crate::host;

const NORMAL_PRIORITY: i32 = 5;

known! {
    THREAD = "java/lang/Thread" {
        field PRIORITY: i32 = "priority";
        method NEW_NAMED = "<init>" "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V";
        method NEW_UNNAMED = "<init>" "(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;)V";
    }
    THREAD_GROUP = "java/lang/ThreadGroup" {
        method ADD = "add" "(Ljava/lang/Thread;)V";
    }
}

natives! {
    "java/lang/Thread" {
        "registerNatives" "()V" => || (),
        "currentThread" "()Ljava/lang/Thread;" => Thread::object,
        "getThreads" "()[Ljava/lang/Thread;" => all,
        "start0" "()V" => threads::start,
        "yield" "()V" => |thread: &Thread| thread.blocking(std::thread::yield_now),
        "sleep" "(J)V" => |thread: &Thread, millis: i64| thread.sleep(super::timeout(thread, millis)?),
        "holdsLock" "(Ljava/lang/Object;)Z" => threads::monitor::is_held,
        "interrupt0" "()V" => |this: Object| Thread::of(this).iter().for_each(|target| target.unpark()),
        // Only Windows has an event to clear, and on Linux priorities need privileges.
        "clearInterruptEvent" "()V" => || (),
        "setPriority0" "(I)V" => || (),
        "setNativeName" "(Ljava/lang/String;)V" => set_native_name,
        "stop0" "(Ljava/lang/Object;)V" => stop,
        "suspend0" "()V" => |thread: &Thread| Err::<(), _>(unsupported(thread, "Thread.suspend")),
        // No thread is ever suspended.
        "resume0" "()V" => || (),
    }
}

/// A `Thread[]` of those that are alive.
pub(crate) fn all(thread: &Thread) -> JavaResult<Object> {
    thread.with_local_roots(|| heap::collect_array(thread, THREAD.get(thread)?, threads::all(thread), Ok))
}

fn set_native_name(thread: &Thread, this: Object, name: Object) {
    if thread.object() == Some(this) {
        host::name_current_thread(&strings::to_rust(name));
    }
}

fn stop(thread: &Thread, this: Object, throwable: Object) -> JavaResult<()> {
    match Thread::of(this) {
        None => Ok(()),
        Some(target) if target == thread.id() => Err(thread.throw_object(throwable)),
        Some(_) => Err(unsupported(thread, "Thread.stop of another thread")),
    }
}

/// Makes the `java.lang.Thread` of the calling thread, which its group does not list yet.
pub(crate) fn make_current(thread: &Thread, group: Object, name: Option<Object>) -> JavaResult<Object> {
    let object = heap::new_instance(thread, THREAD.get(thread)?)?;
    // The constructor inherits this from the current thread, which is the new object itself.
    PRIORITY.set(object, NORMAL_PRIORITY);
    thread.bind(object);
    let constructor = if name.is_some() { &NEW_NAMED } else { &NEW_UNNAMED };
    runtime::execution::call(thread, constructor.id(thread)?, &[object.into(), group.into(), name.into()])
        .map(|_| object)
}

/// Makes the calling thread a live member of `group`. After a failure it has no `java.lang.Thread`.
pub(crate) fn join_group(thread: &Thread, group: Object, name: Option<&str>, daemon: bool) -> JavaResult<()> {
    let name = name.map(|name| strings::new(thread, name)).transpose()?;
    let joined = make_current(thread, group, name).and_then(|object| {
        if daemon {
            threads::make_daemon(object);
        }
        ADD.call(thread, &[group.into(), object.into()])
    });
    joined.map(drop).inspect_err(|_| {
        thread.take_exception();
        thread.end();
    })
}
