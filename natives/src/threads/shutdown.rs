//! The end of a run in which nobody calls `System.exit`: it comes when the last thread that is no daemon has ended.

use runtime::threads::{self, CurrentThread};
use runtime::{Thread, events, known};

use super::attaching::{groups, join_group};

known! {
    SHUTDOWN = "java/lang/Shutdown" {
        method RUN_SHUTDOWN = "shutdown" "()V";
    }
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
    thread.end();
    events::finish(status);
    // SAFETY: the record is not used again.
    unsafe { thread.detach() };
}
