//! The machine code of the return barrier, and that which returns into thawed frames.

use std::arch::naked_asm;

use runtime::arch::Returned;
use runtime::threads::CompiledState;
use runtime::{Stop, Thread};

use super::FrameLink;
use crate::machine::SavedRegisters;

/// The address of the [return barrier](super::chosen_frames).
pub fn return_barrier() -> usize {
    /// It is returned to with `rbp` at the real link, and changes no other register.
    #[unsafe(naked)]
    unsafe extern "sysv64" fn stub() {
        naked_asm!(
            "mov dword ptr [r15 + {must_leave}], {leave}",
            "push qword ptr [rbp + 8]; mov rbp, [rbp]; ret",
            must_leave = const CompiledState::MUST_LEAVE_OFFSET,
            leave = const CompiledState::LEAVE,
        )
    }
    stub as *const () as usize
}

/// How thawed frames go on: the address of the innermost's link, and what its callee returns.
#[repr(C)]
pub(super) struct Resumed {
    pub result: u64,
    pub link: usize,
}

/// It gets the room for the frames, and the link that the outermost must have.
type Fill<'a> = &'a mut dyn FnMut(usize, FrameLink) -> Resumed;

/// Takes `bytes` of the stack, has `fill` put frames there, and returns into those. It gives the outermost's result.
///
/// # Safety
/// `thread` is the caller's own, `bytes` is a multiple of 16, and the frames are whole and stopped like that.
pub(super) unsafe fn run_thawed(thread: &Thread, bytes: usize, stop: Stop, mut fill: Fill) -> Returned {
    #[allow(improper_ctypes_definitions, reason = "the closure is an opaque pointer to the stub")]
    extern "sysv64" fn call(fill: &mut Fill, start: usize, caller: usize, return_address: usize) -> Resumed {
        fill(start, FrameLink { caller, return_address })
    }

    #[unsafe(naked)]
    #[allow(improper_ctypes_definitions, reason = "the closure and the thread are opaque pointers here")]
    unsafe extern "sysv64" fn stub(fill: &mut Fill, bytes: usize, thread: &Thread, has_registers: u64) -> Returned {
        naked_asm!(
            "push rbp; mov rbp, rsp; push r15; push r14; push r13; push r12; push rbx; push rbx",
            "mov r15, rdx; mov rbx, rcx",
            "sub rsp, rsi",
            "mov rsi, rsp; mov rdx, rbp; lea rcx, [rip + 3f]; call {call}",
            "mov rbp, rdx; movq xmm0, rax; test rbx, rbx; jz 2f",
            "lea r11, [rbp - {depth}]",
            "mov rax, [r11]; mov rcx, [r11 + 8]; mov rdx, [r11 + 16]",
            "mov rbx, [r11 + 24]; mov rsi, [r11 + 48]; mov rdi, [r11 + 56]",
            ".irp n, 8,9,10,12,13,14",
            "mov r\\n, [r11 + 8 * \\n]",
            ".endr",
            ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14",
            "movsd xmm\\n, [r11 + 128 + 8 * \\n]",
            ".endr",
            "2: leave; ret",
            "3: lea rsp, [rbp - 40]; pop rbx; pop r12; pop r13; pop r14; pop r15; pop rbp; ret",
            call = sym call,
            depth = const SavedRegisters::DEPTH,
        )
    }

    // SAFETY: by this function's contract.
    unsafe { stub(&mut fill, bytes, thread, (stop == Stop::AtLock).into()) }
}
