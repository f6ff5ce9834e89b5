//! `Thread`, and giving a `java.lang.Thread` to an OS thread that Java code did not start.

use runtime::threads::ThreadStatus;
use runtime::{JavaResult, Object, Rooted, Thread, heap, known, strings, threads};

use crate::{host, releases};

known! {
    THREAD = "java/lang/Thread" {
        method NEW_NAMED = "<init>" "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V";
        method NEW_UNNAMED = "<init>" "(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;)V";
    }
}

natives! {
    "java/lang/Thread" {
        "registerNatives" "()V" => || (),
        "currentThread" "()Ljava/lang/Thread;" => Thread::object,
        "getThreads" "()[Ljava/lang/Thread;" => all,
        "start0" "()V" => threads::start,
        "holdsLock" "(Ljava/lang/Object;)Z" => threads::monitor::is_held,
        "interrupt0" "()V" => |this: &Object| Thread::of(this).iter().for_each(|target| target.unpark()),
        // Only Windows has an event to clear, and on Linux priorities need privileges.
        "clearInterruptEvent" "()V" => || (),
        "setPriority0" "(I)V" => || (),
        "setNativeName" "(Ljava/lang/String;)V" => set_native_name,
    }
}

/// A `Thread[]` of those that are alive.
pub(crate) fn all(thread: &Thread) -> JavaResult<Rooted> {
    heap::collect_array(thread, THREAD.get(thread)?, threads::all(), Ok)
}

fn set_native_name(thread: &Thread, this: &Object, name: &Object) {
    if thread.object().as_deref() == Some(this) {
        host::name_current_thread(&strings::to_rust(name));
    }
}

/// Makes the `java.lang.Thread` of the calling thread, which its group does not list yet.
pub(crate) fn make_current(thread: &Thread, group: &Object, name: Option<&Object>) -> JavaResult<Rooted> {
    let object = heap::new_instance(thread, THREAD.get(thread)?)?;
    releases::threads::prepare_attaching(&object);
    thread.bind(&object);
    let constructor = if name.is_some() { &NEW_NAMED } else { &NEW_UNNAMED };
    runtime::execution::call(thread, constructor.id(thread)?, &[(&object).into(), group.into(), name.into()])?;
    // The constructor may have made the place in which this is kept.
    thread.set_status(ThreadStatus::Runnable);
    Ok(object)
}

/// Makes the calling thread a live member of `group`. After a failure it has no `java.lang.Thread`.
pub(crate) fn join_group(thread: &Thread, group: &Object, name: Option<&str>, daemon: bool) -> JavaResult<()> {
    let name = name.map(|name| strings::new(thread, name)).transpose()?;
    let joined = make_current(thread, group, name.as_deref()).and_then(|object| {
        if daemon {
            threads::make_daemon(&object);
        }
        releases::threads::add_to_group(thread, group, &object)
    });
    joined.inspect_err(|_| {
        thread.take_exception();
        thread.end();
    })
}
