//! Giving a `java.lang.Thread` to an OS thread that Java code did not start: the main thread, the VM's own, and C's.
//!
//! `Thread.start` makes the object first and the OS thread second. Here it is the other way round, and the object's
//! constructor is Java code that asks for the current thread, which is the very object that it is making. So the object
//! is bound to the thread before it is constructed:
//!
//! ```text
//! attach_current    safepoints wait for the thread, and it can run Java code; it has no object
//! new_instance      a blank `java.lang.Thread`
//! bind              `Thread.currentThread()` gives the blank
//! <init>            it inherits from the current thread: from itself
//! make_daemon, add  it takes its place in its group
//! ```
//!
//! The thread is attached before it touches the heap, so no collection runs without seeing its roots. If a later step
//! fails, as it does while the heap is full, [`join_group`] ends the object again. So no half-made thread stays alive
//! to keep the VM from exiting, and the caller may try once more.

use runtime::release::Release::{Jdk17, Jdk21, Jdk25};
use runtime::threads::{self, ThreadStatus};
use runtime::tools::{self, Notice};
use runtime::{JavaResult, Object, Rooted, Thread, execution, heap, known, strings, vm};

use crate::state::{Groups, state};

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

pub fn groups() -> &'static Groups {
    state().groups.get().expect("no other thread runs before the groups are made")
}

pub(crate) fn has_main_thread() -> bool {
    runtime::has_vm() && state().groups.get().is_some()
}

/// Makes the two groups, and the caller the thread `main`. The JDK's boot adds it to its group.
pub(crate) fn make_main_thread(thread: &Thread) -> JavaResult<()> {
    let system = THREAD_GROUP.construct(thread, "()V", &[])?;
    let system = heap::keep_for_ever(&system);
    let name = strings::new(thread, "main")?;
    let descriptor = "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V";
    let main = THREAD_GROUP.construct(thread, descriptor, &[system.into(), (&name).into()])?;
    let main = heap::keep_for_ever(&main);
    state().groups.get_or_init(|| Groups { system, main });
    make_current(thread, main, Some(&name))?;
    Ok(())
}

/// Makes the calling thread a live member of `group`. After a failure it has no `java.lang.Thread`.
pub fn join_group(thread: &Thread, group: &Object, name: Option<&str>, daemon: bool) -> JavaResult<()> {
    let name = name.map(|name| strings::new(thread, name)).transpose()?;
    let joined = make_member(thread, group, name.as_deref(), daemon);
    if joined.is_err() {
        thread.take_exception();
        thread.end();
    } else {
        tools::notify(thread, || Notice::ThreadStarted);
    }
    joined
}

fn make_member(thread: &Thread, group: &Object, name: Option<&Object>, daemon: bool) -> JavaResult<()> {
    let object = make_current(thread, group, name)?;
    if daemon {
        threads::make_daemon(&object);
    }
    match vm().release {
        Jdk17 => ADD.call(thread, &[group.into(), (&object).into()]).map(drop),
        // Their groups keep no list of threads.
        Jdk21 | Jdk25 => Ok(()),
    }
}

/// Makes the `java.lang.Thread` of the calling thread, which its group does not list yet.
fn make_current(thread: &Thread, group: &Object, name: Option<&Object>) -> JavaResult<Rooted> {
    let object = heap::new_instance(thread, THREAD.get(thread)?)?;
    match vm().release {
        // Its constructor would inherit a priority of zero, and refuse that.
        Jdk17 => PRIORITY.set(&object, NORMAL_PRIORITY),
        Jdk21 | Jdk25 => {}
    }
    thread.bind(&object);
    let constructor = if name.is_some() { &NEW_NAMED } else { &NEW_UNNAMED };
    execution::call(thread, constructor.id(thread)?, &[(&object).into(), group.into(), name.into()])?;
    // The constructor may have made the place in which this is kept.
    thread.set_status(ThreadStatus::Runnable);
    thread.publish_number(&object);
    Ok(object)
}
