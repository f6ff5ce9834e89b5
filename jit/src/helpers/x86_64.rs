//! The machine code between compiled code and its helpers.

use std::arch::naked_asm;

use runtime::threads::monitor;
use runtime::{Object, Thread};

use crate::code::Thunk;
use crate::graph::{Convention, Helper};
use crate::machine::SavedRegisters;

/// What compiled code calls for a helper. Unless that is a leaf, it makes a frame, pushes `r11`, puts the helper's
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
        Convention::Foreign => through(foreign),
        Convention::Preserving if helper == Helper::Lock => through(try_lock),
        Convention::Preserving if helper == Helper::Unlock => through(try_unlock),
        Convention::Preserving if helper == Helper::Deoptimize => through(leaving),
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
unsafe extern "sysv64" fn foreign() {
    naked_asm!(
        "push rax; mov [r15 + {frame}], rbp",
        "push r15; push qword ptr [rbp + 16]",
        "call r11",
        "leave; ret",
        frame = const Thread::TOP_FRAME_OFFSET,
    )
}

/// Defines a stub that changes the lock of the object that it is given with one compare-and-swap if it can, and else goes on to
/// the helper. A fat lock's word is like a thin one, so the same instructions serve both. They find the old word in
/// `eax`, and must put the new one in `ecx` or jump to 9.
macro_rules! lock_shortcut {
    ($name:ident, $($instructions:literal),*) => {
        #[unsafe(naked)]
        unsafe extern "sysv64" fn $name() {
            naked_asm!(
                "push rax; push rcx; push rdx",
                "mov rdx, [rbp - 8]; add rdx, {thin}; mov eax, [rdx]",
                // A word that is hashed has its top bit set.
                "test eax, eax; js 9f",
                "test al, {inflated}; jz 2f",
                "lea rdx, [rax + {fat}]; mov eax, [rdx]",
                "2:",
                $($instructions,)*
                "lock cmpxchg [rdx], ecx; jne 9f",
                "mov r11d, 1",
                "pop rdx; pop rcx; pop rax; leave; ret",
                "9: pop rdx; pop rcx; pop rax; jmp {preserving}",
                thin = const Object::LOCK_OFFSET,
                inflated = const monitor::INFLATED,
                fat = const monitor::FAT_WORD_OFFSET,
                reentry = const monitor::REENTRY,
                mask = const monitor::REENTRY_MASK,
                preserving = sym preserving,
            )
        }
    };
}

lock_shortcut!(
    try_lock,
    // It is free,
    "mov ecx, r15d; test eax, eax; jz 3f",
    // or the thread's own, with room to count one more entry.
    "xor ecx, eax; cmp ecx, {mask}; jae 9f",
    "lea ecx, [rax + {reentry}]",
    "3:"
);

lock_shortcut!(
    try_unlock,
    // It is the thread's own, entered once, and nobody sleeps on it;
    "mov ecx, r15d; xor ecx, eax; jz 3f",
    // or it has been entered again.
    "sub ecx, {reentry}; cmp ecx, {mask}; jae 9f",
    "lea ecx, [rax - {reentry}]",
    "3:"
);

/// Defines a stub that saves the [`SavedRegisters`], calls the helper, and ends with these instructions.
macro_rules! saving_stub {
    ($(#[$doc:meta])* $name:ident, $($ending:literal),*) => {
        $(#[$doc])*
        #[unsafe(naked)]
        unsafe extern "sysv64" fn $name() {
            naked_asm!(
                "lea rsp, [rbp - {depth}]; mov [r15 + {frame}], rbp",
                "mov [rsp], rax; mov [rsp + 8], rcx; mov [rsp + 16], rdx",
                "mov [rsp + 24], rbx; mov [rsp + 48], rsi; mov [rsp + 56], rdi",
                ".irp n, 8,9,10,12,13,14",
                "mov [rsp + 8 * \\n], r\\n",
                ".endr",
                ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14",
                "movsd [rsp + 128 + 8 * \\n], xmm\\n",
                ".endr",
                "mov rdi, r15; mov rsi, [rbp - 8]; mov rdx, [r15 + {scratch}]",
                "call r11",
                $($ending,)*
                "leave; ret",
                depth = const SavedRegisters::DEPTH,
                frame = const Thread::TOP_FRAME_OFFSET,
                scratch = const Thread::SCRATCH_OFFSET,
            )
        }
    };
}

saving_stub!(
    /// The helper itself has preserved the rest.
    preserving,
    "mov r11, rax",
    "mov rax, [rsp]; mov rcx, [rsp + 8]; mov rdx, [rsp + 16]; mov rsi, [rsp + 48]; mov rdi, [rsp + 56]",
    "mov r8, [rsp + 64]; mov r9, [rsp + 72]; mov r10, [rsp + 80]",
    ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14",
    "movsd xmm\\n, [rsp + 128 + 8 * \\n]",
    ".endr"
);

saving_stub!(
    /// The helper's result is the frame's, whatever its type.
    leaving,
    "movq xmm0, rax"
);
