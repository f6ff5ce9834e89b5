//! The end of a run: at `System.exit` or, if nobody calls that, when the last thread that is no daemon has ended.

use runtime::threads::{self, CurrentThread};
use runtime::tools::{self, Notice};
use runtime::{Thread, events, known};

use super::attaching::{groups, join_group};
use crate::state::installation;

known! {
    SHUTDOWN = "java/lang/Shutdown" {
        method RUN_SHUTDOWN = "shutdown" "()V";
    }
}

natives! {
    "java/lang/Shutdown" {
        "beforeHalt" "()V" => || (),
        "halt0" "(I)V" => halt,
    }
}

fn halt(thread: &Thread, status: i32) {
    announce_end(thread, status);
    if let Some(hook) = installation().launch.exit_hook {
        thread.blocking(|| hook(status));
    }
    runtime::os::exit(status)
}

/// Ends the main thread, which reports its pending exception; waits for the other threads; runs the shutdown hooks.
/// The thread is detached by then.
pub(crate) fn finish(current: CurrentThread, status: i32) {
    let thread: &Thread = &current;
    thread.end();
    // A heap that is too full for this may have room once the other threads are done.
    let become_destroyer =
        || thread.object().is_some() || join_group(thread, groups().main, Some("DestroyJavaVM"), false).is_ok();
    become_destroyer();
    thread.take_exception();
    threads::wait_for_non_daemons(thread);
    if become_destroyer() {
        // A hook's failure changes nothing, as the process ends next.
        let _ = RUN_SHUTDOWN.call(thread, &[]);
    }
    // A library's thread-local destructors may call JNI as this thread exits, and must find it detached.
    thread.take_exception();
    announce_end(thread, status);
    thread.end();
    // SAFETY: the record is not used again.
    unsafe { thread.detach() };
}

/// Tells all who must know that the process is about to end. The shutdown hooks have run.
fn announce_end(thread: &Thread, status: i32) {
    tools::notify(thread, || Notice::Dying);
    events::finish(status);
}
