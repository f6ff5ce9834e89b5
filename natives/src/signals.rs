//! POSIX signals: `jdk.internal.misc.Signal`, and the thread dump on `SIGQUIT`.
//!
//! A handler may interrupt any thread anywhere, even with a lock held or the world stopped, so it can run no Java code.
//! It only writes the signal's number to a pipe, and the dispatcher thread does the rest. After Ctrl-C:
//!
//! ```text
//! any thread                  the dispatcher
//!                             blocked on the pipe, and not attached
//! `forward` writes 2
//! goes on where it was        reads 2, attaches, and calls `Signal.dispatch(2)`
//!                             that starts a thread for the Java handler, which runs the shutdown hooks
//!                             detaches
//! ```
//!
//! `write` is safe in a handler, and one byte is written whole. The pipe is in place before `forward` is installed, and is
//! never closed. It does not block, so a flood of signals loses some but holds up no thread.

use std::ffi::c_int;
use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::AsRawFd;
use std::sync::OnceLock;

use libc::{SIG_DFL, SIG_ERR, SIG_IGN, sighandler_t};
use runtime::flags::Flag;
use runtime::{JavaResult, Object, Thread, exceptions, faults, known, os, strings, threads, vm};

use crate::state::monitoring;
use crate::threads::attaching::{groups, join_group};

/// `Signal.handle0`'s value for a handler that is written in Java. Zero and one are `SIG_DFL` and `SIG_IGN`.
const JAVA_HANDLER: i64 = 2;
const REFUSED: i64 = -1;
const RESERVED: [c_int; 4] = [libc::SIGFPE, libc::SIGILL, libc::SIGSEGV, libc::SIGQUIT];
/// If the process was started with one of these ignored, as under `nohup`, it stays ignored.
const SHUTDOWN: [c_int; 3] = [libc::SIGHUP, libc::SIGINT, libc::SIGTERM];

/// Linux's signals from 1 upwards.
const NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP \
    TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";

/// A handler gets no context, and signals are the process's.
static PIPE: OnceLock<PipeWriter> = OnceLock::new();

known! {
    SIGNAL = "jdk/internal/misc/Signal" {
        method DISPATCH = "dispatch" "(I)V";
    }
}

natives! {
    "jdk/internal/misc/Signal" {
        "findSignal0" "(Ljava/lang/String;)I" => |name: &Object| number(&strings::to_rust(name)).unwrap_or(-1),
        "handle0" "(IJ)J" => handle,
        "raise0" "(I)V" => |signal: i32| {
            // SAFETY: any thread may be sent any signal.
            unsafe { libc::raise(signal) };
        },
    }
}

/// Starts the dispatcher. Without one, signals keep their default actions.
pub(crate) fn start() {
    // A failed write must only fail. Unlike `SIG_IGN`, a handler is not inherited by child processes.
    for signal in [libc::SIGPIPE, libc::SIGXFSZ] {
        // The program that embeds the VM may have a handler of its own.
        if [SIG_DFL, SIG_IGN].contains(&set_action(signal, None)) {
            set_action(signal, Some(as_handler(disregard)));
        }
    }
    // The JDK wakes a thread that is blocked in I/O with this one.
    os::unblock_signals(&[libc::SIGRTMAX() - 2]);
    if !Flag::ReduceSignalUsage.is_on() {
        os::unblock_signals(&[SHUTDOWN.as_slice(), &[libc::SIGQUIT]].concat());
    }
    let Ok((reader, writer)) = io::pipe() else { return };
    if threads::spawn_os_thread("Signal Dispatcher", vm().options.stack_size, || dispatch_all(reader)).is_ok() {
        // SAFETY: the descriptor is open. A handler must not block, so a flood of signals loses some.
        unsafe { libc::fcntl(writer.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) };
        PIPE.get_or_init(|| writer);
        if !Flag::ReduceSignalUsage.is_on() {
            set_action(libc::SIGQUIT, Some(as_handler(forward)));
        }
    }
}

fn number(name: &str) -> Option<c_int> {
    let name = match name {
        "IOT" => "ABRT",
        "CLD" => "CHLD",
        "POLL" => "IO",
        _ => name,
    };
    let index = NAMES.split(' ').position(|known| known == name)?;
    Some(index as c_int + 1)
}

/// Installs a handler, and returns the one that it replaces.
fn handle(signal: i32, handler: i64) -> i64 {
    let is_left_alone = SHUTDOWN.contains(&signal) && Flag::ReduceSignalUsage.is_on();
    if is_left_alone || RESERVED.contains(&signal) || PIPE.get().is_none() {
        return REFUSED;
    }
    if SHUTDOWN.contains(&signal) && set_action(signal, None) == SIG_IGN {
        return SIG_IGN as i64;
    }
    let forwarder = as_handler(forward);
    let handler = if handler == JAVA_HANDLER { forwarder } else { handler as sighandler_t };
    let replaced = match signal {
        // SAFETY: the handler is this module's, or one that this call has returned before.
        libc::SIGBUS => unsafe { faults::replace_bus_signal_handler(handler) },
        _ => set_action(signal, Some(handler)),
    };
    match replaced {
        SIG_ERR => REFUSED,
        old if old == forwarder => JAVA_HANDLER,
        old => old as i64,
    }
}

/// Returns the signal's handler, and replaces it if there is a `new` one.
fn set_action(signal: c_int, new: Option<sighandler_t>) -> sighandler_t {
    // SAFETY: all zeroes is a valid action; a handler is one of this module's, or one that the signal had before.
    unsafe {
        let mut old: libc::sigaction = std::mem::zeroed();
        let new = new.map(|handler| libc::sigaction { sa_sigaction: handler, sa_flags: libc::SA_RESTART, ..old });
        let failed = libc::sigaction(signal, new.as_ref().map_or(std::ptr::null(), std::ptr::from_ref), &mut old) != 0;
        if failed { SIG_ERR } else { old.sa_sigaction }
    }
}

fn as_handler(function: extern "C" fn(c_int)) -> sighandler_t {
    function as sighandler_t
}

extern "C" fn disregard(_: c_int) {}

extern "C" fn forward(signal: c_int) {
    let Some(pipe) = PIPE.get() else { return };
    // SAFETY: `write` is safe in a handler, and the interrupted code gets its `errno` back.
    unsafe {
        let errno = *libc::__errno_location();
        libc::write(pipe.as_raw_fd(), [signal as u8].as_ptr().cast(), 1);
        *libc::__errno_location() = errno;
    }
}

/// The thread is attached only while it has a signal, so a run that gets none pays for no `java.lang.Thread`.
fn dispatch_all(mut pipe: PipeReader) {
    let mut signal = [0];
    while pipe.read_exact(&mut signal).is_ok() {
        let signal = c_int::from(signal[0]);
        if let Err(reason) = attach_and_dispatch(signal) {
            runtime::report(format_args!("cortado: cannot handle signal {signal}: {reason}"));
        }
    }
}

/// The error is for the user.
fn attach_and_dispatch(signal: c_int) -> Result<(), String> {
    let thread = threads::attach_current().map_err(|error| error.to_string())?;
    let outcome = dispatch(&thread, signal).map_err(|_| match thread.take_exception() {
        Some(exception) => exceptions::describe(&exception),
        None => "out of memory".to_owned(),
    });
    thread.end();
    // SAFETY: the record is not used again.
    unsafe { thread.detach() };
    outcome
}

fn dispatch(thread: &Thread, signal: c_int) -> JavaResult<()> {
    if signal == libc::SIGQUIT {
        monitoring().answer_quit(thread);
        return Ok(());
    }
    join_group(thread, groups().system, Some("Signal Dispatcher"), true)?;
    DISPATCH.call(thread, &[signal.into()]).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_have_the_numbers_of_libc() {
        let numbers = [libc::SIGHUP, libc::SIGUSR2, libc::SIGCHLD, libc::SIGTTIN, libc::SIGWINCH, libc::SIGSYS];
        assert_eq!(["HUP", "USR2", "CLD", "TTIN", "WINCH", "SYS"].map(number), numbers.map(Some));
        assert_eq!(["", "SIGHUP", "hup"].map(number), [None; 3]);
    }
}
