//! What happens when the VM itself fails: a report, and the end of the process. Only the compiler may carry on.

use std::fmt::{Display, Write};
use std::ops::ControlFlow;

use crate::threads::Engine;
use crate::vm::try_vm;
use crate::{Thread, report};

const MAX_FRAMES: usize = 100;

pub(crate) fn install_panic_hook() {
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(|place| format!(" ({place})")).unwrap_or_default();
        let cause = format!("{}{place}", panic.payload_as_str().unwrap_or("a panic"));
        if let Some(vm) = try_vm()
            && let Some(compiler) = &vm.compiler
        {
            compiler.survive(&cause);
        }
        fail(cause, true);
    }));
}

/// Ends the process from the handler of a fault that nobody can deal with.
pub(crate) fn fail_by_signal(cause: &str) -> ! {
    // The report allocates, and so may wait for a lock that the faulting code holds.
    // SAFETY: both calls are safe in a handler.
    unsafe {
        libc::signal(libc::SIGALRM, libc::SIG_DFL);
        libc::alarm(5);
    }
    fail(cause, false);
}

/// A fault in Java code finds that code's position in registers, where it is not `is_recorded` for a walk.
fn fail(cause: impl Display, is_recorded: bool) -> ! {
    report(format_args!("cortado: fatal error: {cause}\nCortado {}", env!("CARGO_PKG_VERSION")));
    if let Some(method) = try_vm().and_then(|vm| vm.compiler.as_ref()?.method_in_progress()) {
        report(format_args!("Compiling: {}", method.to_string().escape_debug()));
    }
    if let Some(thread) = Thread::current() {
        let mut text = "Java stack:".to_owned();
        if !is_recorded && matches!(thread.pc_register.engine(), Engine::Interpreter | Engine::Compiled) {
            // SAFETY: a stretch may have no frame.
            unsafe { thread.pc_register.record(0, 0) };
            text += "\n\t(the innermost frames are unknown)";
        }
        let mut frames = 0..MAX_FRAMES;
        thread.walk_stack(|frame| {
            let line = frame.method.line_number(frame.pc).map(|line| format!(", line {line}")).unwrap_or_default();
            let _ = write!(text, "\n\tat {}{line}", frame.method.to_string().escape_debug());
            frames.next().map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(()))
        });
        report(format_args!("{text}"));
    }
    std::process::abort()
}
