//! The signals that an instruction raises by failing. Each goes to the first of these that can deal with it:
//!
//! 1. The VM. Touching a mapped file past its end, as after it has been truncated, raises `SIGBUS`, and Java code must
//!    get an `InternalError`. Rust code makes such accesses in [`Thread::access_mapped`], which the handler abandons. In
//!    compiled code the handler steps over the instruction and sets a flag. A guard tests that flag right after the
//!    access, so the interpreter takes over before the missing value is used, makes the access again, and throws.
//! 2. The handler that was there before the VM's, such as that of another language's runtime in the same process.
//! 3. The report of a [crash](super::crash).

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::crash;
use crate::vm::try_vm;
use crate::{JavaResult, Thread, arch, known, os};

const FAULTS: [(c_int, &str); 4] = [
    (libc::SIGSEGV, "SIGSEGV, in the VM, in a native library or through Unsafe"),
    (libc::SIGILL, "SIGILL, in the VM, in a native library or through Unsafe"),
    (libc::SIGFPE, "SIGFPE, in the VM, in a native library or through Unsafe"),
    (libc::SIGBUS, "SIGBUS: a native library has touched a mapped file that was truncated, or whose disk is full"),
];

/// The action that each of the [`FAULTS`] had before.
static EARLIER: OnceLock<[libc::sigaction; FAULTS.len()]> = OnceLock::new();
/// What the program has installed for a `SIGBUS` that another process sends.
static BUS_SIGNAL_HANDLER: AtomicUsize = AtomicUsize::new(libc::SIG_DFL);

pub(crate) fn install_handlers() {
    EARLIER.get_or_init(|| {
        FAULTS.map(|(signal, _)| {
            // SAFETY: all zeroes is a valid action, and the handler has the type that `SA_SIGINFO` asks for.
            unsafe {
                let mut earlier: libc::sigaction = std::mem::zeroed();
                let sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER | libc::SA_RESTART;
                let ours = libc::sigaction { sa_sigaction: on_fault as *const () as usize, sa_flags, ..earlier };
                libc::sigaction(signal, &ours, &mut earlier);
                earlier
            }
        })
    });
}

/// Sets what is done with a `SIGBUS` that is sent and not raised by an access, and returns what was done before.
///
/// # Safety
/// `handler` is `SIG_DFL`, `SIG_IGN`, or a signal handler that takes one parameter.
pub unsafe fn replace_bus_signal_handler(handler: libc::sighandler_t) -> libc::sighandler_t {
    BUS_SIGNAL_HANDLER.swap(handler, Relaxed)
}

/// Readies the calling thread for faults. Unless it has a stack for signals, on which even the overflow of its own can
/// be reported, it gets `spare`.
///
/// # Safety
/// `spare` is writable, and is used for nothing else until [`leave_thread`].
pub(crate) unsafe fn enter_thread(spare: Range<usize>) {
    // The kernel kills a process whose thread has blocked its own fault.
    os::unblock_signals(&FAULTS.map(|(signal, _)| signal));
    if signal_stack().ss_flags & libc::SS_DISABLE != 0 {
        let stack = libc::stack_t { ss_sp: spare.start as *mut c_void, ss_flags: 0, ss_size: spare.len() };
        // SAFETY: by this function's contract.
        unsafe { libc::sigaltstack(&stack, std::ptr::null_mut()) };
    }
}

/// Undoes [`enter_thread`].
pub(crate) fn leave_thread(spare: Range<usize>) {
    let stack = signal_stack();
    if stack.ss_sp.addr() == spare.start {
        // SAFETY: a disabled stack is never used.
        unsafe { libc::sigaltstack(&libc::stack_t { ss_flags: libc::SS_DISABLE, ..stack }, std::ptr::null_mut()) };
    }
}

fn signal_stack() -> libc::stack_t {
    let mut stack = libc::stack_t { ss_sp: std::ptr::null_mut(), ss_flags: 0, ss_size: 0 };
    // SAFETY: the call only fills the structure in.
    unsafe { libc::sigaltstack(std::ptr::null(), &mut stack) };
    stack
}

impl Thread {
    /// Runs `access`, and throws `InternalError` if it touches a mapped file where that has no contents any more.
    ///
    /// # Safety
    /// `access` may be abandoned at any load or store: it takes no lock, and owns nothing that has to be dropped.
    #[inline]
    pub unsafe fn access_mapped<R>(&self, access: impl FnOnce() -> R) -> JavaResult<R> {
        // SAFETY: by this function's contract.
        unsafe { self.access_in_bulk(0, access) }
    }

    /// [`Thread::access_mapped`] for an access to so many `bytes`, which is made [in bulk](Thread::in_bulk).
    ///
    /// # Safety
    /// As for [`Thread::access_mapped`].
    #[inline]
    pub unsafe fn access_in_bulk<R>(&self, bytes: usize, access: impl FnOnce() -> R) -> JavaResult<R> {
        // SAFETY: by this function's contract.
        let result = self.in_bulk(bytes, || unsafe { arch::run_abandonably(&self.recovery_point, access) });
        result
            .ok_or_else(|| self.throw(&known::INTERNAL_ERROR, "a fault occurred in an unsafe memory access operation"))
    }

    /// [`Thread::access_mapped`] for a helper of compiled code. It sets the flag in the place of throwing.
    ///
    /// # Safety
    /// As for [`Thread::access_mapped`].
    pub unsafe fn access_for_compiled_code<R>(&self, access: impl FnOnce() -> R) -> Option<R> {
        // SAFETY: by this function's contract.
        let result = unsafe { arch::run_abandonably(&self.recovery_point, access) };
        if result.is_none() {
            self.has_faulted.store(1, Relaxed);
        }
        result
    }

    /// Clears the flag at [`Thread::FAULT_OFFSET`].
    pub fn forget_fault(&self) {
        self.has_faulted.store(0, Relaxed);
    }
}

unsafe extern "C" fn on_fault(signal: c_int, information: *mut libc::siginfo_t, context: *mut c_void) {
    let index = FAULTS.iter().position(|fault| fault.0 == signal).unwrap_or_default();
    // SAFETY: the kernel has passed both structures, for the instruction that this thread was at.
    unsafe {
        let is_raised_by_instruction = (*information).si_code > 0;
        if signal == libc::SIGBUS {
            let is_handled = match is_raised_by_instruction {
                true => recover_from_bus_error(&mut *context.cast()),
                false => deliver_sent_bus_signal(),
            };
            if is_handled {
                return;
            }
        }
        if let Some(earlier) = EARLIER.get().map(|actions| &actions[index])
            && ![libc::SIG_DFL, libc::SIG_IGN].contains(&earlier.sa_sigaction)
        {
            return call_earlier(earlier, signal, information, context);
        }
        // A second fault, while the first is being reported, just ends the process.
        for (signal, _) in FAULTS {
            libc::signal(signal, libc::SIG_DFL);
        }
    }
    crash::fail_by_signal(FAULTS[index].1)
}

/// # Safety
/// `context` is that of the calling thread's fault.
unsafe fn recover_from_bus_error(context: &mut libc::ucontext_t) -> bool {
    let Some(thread) = Thread::current() else { return false };
    // SAFETY: by this function's contract.
    if unsafe { arch::abandon(&thread.recovery_point, context) } {
        return true;
    }
    let compiler = try_vm().and_then(|vm| vm.compiler.as_ref());
    if !compiler.is_some_and(|compiler| compiler.is_compiled_code(arch::instruction_pointer(context))) {
        return false;
    }
    thread.has_faulted.store(1, Relaxed);
    // SAFETY: compiled code tests the flag before it relies on the instruction.
    unsafe { arch::skip_instruction(context) }
}

fn deliver_sent_bus_signal() -> bool {
    match BUS_SIGNAL_HANDLER.load(Relaxed) {
        libc::SIG_DFL => return false,
        libc::SIG_IGN => {}
        // SAFETY: by the contract of `replace_bus_signal_handler`.
        handler => unsafe { std::mem::transmute::<usize, extern "C" fn(c_int)>(handler)(libc::SIGBUS) },
    }
    true
}

/// Calls a handler as the kernel would have. Returning from ours restores the mask.
///
/// # Safety
/// The arguments are those of a signal that `action` was installed for.
unsafe fn call_earlier(
    action: &libc::sigaction,
    signal: c_int,
    information: *mut libc::siginfo_t,
    context: *mut c_void,
) {
    type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
    let mut mask = action.sa_mask;
    // SAFETY: by this function's contract. A handler without `SA_SIGINFO` ignores the last two arguments.
    unsafe {
        if action.sa_flags & libc::SA_NODEFER == 0 {
            libc::sigaddset(&mut mask, signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &mask, std::ptr::null_mut());
        if action.sa_flags & libc::SA_RESETHAND != 0 {
            libc::signal(signal, libc::SIG_DFL);
        }
        std::mem::transmute::<usize, Handler>(action.sa_sigaction)(signal, information, context);
    }
}
