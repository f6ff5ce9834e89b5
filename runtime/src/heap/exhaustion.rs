//! What the options ask for before an `OutOfMemoryError`: a heap dump, commands, and the end of the process.
//!
//! The words, the stream and the statuses are HotSpot's, which supervisors look for.

use crate::flags::Flag;
use crate::os::crash;
use crate::{Thread, events, say, vm};

pub(super) fn announce(thread: &Thread, message: &str) {
    crate::tools::notify(thread, || crate::tools::Notice::Exhausted(message));
    // Another thread that has run out waits here, so that it does not end the process before these are done.
    let mut has_run_out = thread.lock(&vm().heap.has_run_out);
    if !std::mem::replace(&mut *has_run_out, true) {
        super::dump::dump_for_error(thread, message);
        if vm().flags.is_given(Flag::OnOutOfMemoryError) {
            say(format_args!("#\n# java.lang.OutOfMemoryError: {message}"));
            thread.blocking(|| crash::run_commands(Flag::OnOutOfMemoryError));
        }
    }
    drop(has_run_out);
    if Flag::CrashOnOutOfMemoryError.is_on() {
        say(format_args!("Aborting due to java.lang.OutOfMemoryError: {message}"));
        crash::fail(format_args!("java.lang.OutOfMemoryError: {message}"), true);
    }
    if Flag::ExitOnOutOfMemoryError.is_on() {
        say(format_args!("Terminating due to java.lang.OutOfMemoryError: {message}"));
        events::exit(3);
    }
}
