//! Abandoning a call on x86-64, after a [fault](crate::faults) or for a yield, and stepping over one instruction.

use std::arch::naked_asm;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use yaxpeax_arch::LengthedInstruction;
use yaxpeax_x86::long_mode::InstDecoder;

const LONGEST_INSTRUCTION: usize = 15;

/// The stack pointer of the [`run_abandonably`] in progress, or zero.
#[derive(Default)]
#[repr(transparent)]
pub(crate) struct RecoveryPoint(AtomicUsize);

/// Runs `action`, or gives `None` if it has been abandoned, [by a signal handler](abandon) or [by itself](abandon_now).
///
/// # Safety
/// `point` is the calling thread's, and `action` can be left without unwinding, wherever that may happen.
#[inline]
pub(crate) unsafe fn run_abandonably<R, F: FnOnce() -> R>(point: &RecoveryPoint, action: F) -> Option<R> {
    extern "sysv64" fn run<R, F: FnOnce() -> R>(state: *mut ()) {
        // SAFETY: `state` is the pair below, which outlives this call.
        let (action, result) = unsafe { &mut *state.cast::<(Option<F>, Option<R>)>() };
        *result = action.take().map(|action| action());
    }
    let mut state: (Option<F>, Option<R>) = (Some(action), None);
    let has_finished = save_and_call((&raw mut state).cast(), run::<R, F>, point);
    if has_finished { state.1 } else { None }
}

/// Saves all that the caller expects to be preserved, so that [`return_from_call`] can end the call from any depth.
#[unsafe(naked)]
extern "sysv64" fn save_and_call(state: *mut (), run: extern "sysv64" fn(*mut ()), point: &RecoveryPoint) -> bool {
    naked_asm!(
        "push rbp; mov rbp, rsp; push rbx; push r12; push r13; push r14; push r15; push rdx",
        "mov [rdx], rsp; call rsi",
        "mov eax, 1; jmp {end}",
        end = sym return_from_call,
    )
}

#[unsafe(naked)]
unsafe extern "sysv64" fn return_from_call() {
    naked_asm!("pop rdx; mov qword ptr [rdx], 0", "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp; ret")
}

/// Makes the [`run_abandonably`] of `point` return.
///
/// # Safety
/// That is in progress on the calling thread, and no frame above it has anything to drop.
#[unsafe(naked)]
pub(crate) unsafe extern "sysv64" fn abandon_now(point: &RecoveryPoint) -> ! {
    naked_asm!("mov rsp, [rdi]; xor eax, eax; jmp {end}", end = sym return_from_call)
}

/// Makes the [`run_abandonably`] in progress return as soon as the signal handler does. Says whether there is one.
///
/// # Safety
/// `point` and `context` are the calling thread's.
pub(crate) unsafe fn abandon(point: &RecoveryPoint, context: &mut libc::ucontext_t) -> bool {
    let stack_pointer = point.0.load(Relaxed);
    if stack_pointer == 0 {
        return false;
    }
    let registers = &mut context.uc_mcontext.gregs;
    registers[libc::REG_RSP as usize] = stack_pointer as i64;
    registers[libc::REG_RIP as usize] = return_from_call as *const () as i64;
    registers[libc::REG_RAX as usize] = 0;
    true
}

pub(crate) fn instruction_pointer(context: &libc::ucontext_t) -> usize {
    context.uc_mcontext.gregs[libc::REG_RIP as usize] as usize
}

/// Makes the thread go on after the instruction that has failed. Says whether that could be decoded.
///
/// # Safety
/// The instruction can be done without, and at least [`LONGEST_INSTRUCTION`] bytes can be read from its start.
pub(crate) unsafe fn skip_instruction(context: &mut libc::ucontext_t) -> bool {
    // SAFETY: by this function's contract.
    let bytes = unsafe { std::slice::from_raw_parts(instruction_pointer(context) as *const u8, LONGEST_INSTRUCTION) };
    let Ok(instruction) = InstDecoder::default().decode_slice(bytes) else { return false };
    context.uc_mcontext.gregs[libc::REG_RIP as usize] += instruction.len().to_const() as i64;
    true
}
