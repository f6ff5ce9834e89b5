//! What the options ask for before an `OutOfMemoryError`: a heap dump, commands, and the end of the process.
//!
//! The words, the stream and the statuses are HotSpot's, which supervisors look for.

use std::process::Command;

use crate::{Thread, events, say, vm};

pub(super) fn announce(thread: &Thread, message: &str) {
    let options = &vm().options;
    crate::tools::notify(thread, || crate::tools::Notice::Exhausted(message));
    // Another thread that has run out waits here, so that it does not end the process before these are done.
    let mut has_run_out = thread.lock(&vm().heap.has_run_out);
    if !std::mem::replace(&mut *has_run_out, true) {
        super::dump::dump_for_error(thread, message);
        if !options.out_of_memory_commands.is_empty() {
            run_commands(thread, message, &options.out_of_memory_commands);
        }
    }
    drop(has_run_out);
    if options.abort_on_out_of_memory {
        say(format_args!("Aborting due to java.lang.OutOfMemoryError: {message}"));
        std::process::abort();
    }
    if options.exit_on_out_of_memory {
        say(format_args!("Terminating due to java.lang.OutOfMemoryError: {message}"));
        events::exit(3);
    }
}

/// Runs each of the `commands`, which `;` separates.
fn run_commands(thread: &Thread, message: &str, commands: &str) {
    say(format_args!("#\n# java.lang.OutOfMemoryError: {message}\n# -XX:OnOutOfMemoryError=\"{commands}\""));
    for command in commands.split(';').map(str::trim_start).filter(|command| !command.is_empty()) {
        let command = command.replace("%p", &std::process::id().to_string());
        say(format_args!("#   Executing /bin/sh -c \"{command}\"..."));
        if let Err(error) = thread.blocking(|| Command::new("/bin/sh").args(["-c", &command]).status()) {
            say(format_args!("Unable to run /bin/sh: {}", crate::os::describe(&error)));
        }
    }
}
