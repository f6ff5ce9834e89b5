//! The machine code between compiled code and its helpers.

use std::arch::naked_asm;

use runtime::Thread;

use crate::code::Thunk;
use crate::graph::{Convention, Helper};

/// What compiled code calls for a helper. Unless that is a leaf, it makes a frame, saves `r11`, puts the helper's
/// address there, and goes on in a stub.
pub fn thunk(helper: Helper) -> Thunk {
    const PUSH_RBP_MOV_RBP_RSP_PUSH_R11: &[u8] = &[0x55, 0x48, 0x89, 0xe5, 0x41, 0x53];
    const MOV_R11: &[u8] = &[0x49, 0xbb];
    const JUMP_TO_NEXT_WORD: &[u8] = &[0xff, 0x25, 0, 0, 0, 0];
    const BREAKPOINT: u8 = 0xcc;
    let function = super::address_of(helper).to_le_bytes();
    let through = |stub: unsafe extern "sysv64" fn()| {
        [PUSH_RBP_MOV_RBP_RSP_PUSH_R11, MOV_R11, &function, JUMP_TO_NEXT_WORD, &(stub as usize).to_le_bytes()].concat()
    };
    let code = match helper.convention() {
        Convention::Leaf => [JUMP_TO_NEXT_WORD, &function].concat(),
        Convention::Framed => through(framed),
        Convention::Preserving => through(preserving),
    };
    let mut thunk = [BREAKPOINT; size_of::<Thunk>()];
    thunk[..code.len()].copy_from_slice(&code);
    thunk
}

#[unsafe(naked)]
unsafe extern "sysv64" fn framed() {
    naked_asm!(
        "push rax; mov [r15 + {frame}], rbp",
        "mov r9, r8; mov r8, rcx; mov rcx, rdx; mov rdx, rsi; mov rsi, rdi; mov rdi, r15",
        "call r11",
        "leave; ret",
        frame = const Thread::TOP_FRAME_OFFSET,
    )
}

#[unsafe(naked)]
unsafe extern "sysv64" fn preserving() {
    naked_asm!(
        "push rax; push rcx; push rdx; push rsi; push rdi; push r8; push r9; push r10",
        "sub rsp, 264; mov [r15 + {frame}], rbp",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
        "movaps [rsp + 16 * \\n], xmm\\n",
        ".endr",
        "mov rdx, rsi; mov rsi, rdi; mov rdi, r15",
        "call r11",
        "mov [r15 + {scratch}], rax",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
        "movaps xmm\\n, [rsp + 16 * \\n]",
        ".endr",
        "add rsp, 264",
        "pop r10; pop r9; pop r8; pop rdi; pop rsi; pop rdx; pop rcx; pop rax; pop r11",
        "pop rbp; ret",
        frame = const Thread::TOP_FRAME_OFFSET,
        scratch = const Thread::SCRATCH_OFFSET,
    )
}
