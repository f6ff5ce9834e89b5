//! The machine code of the return barrier.

use std::arch::naked_asm;

use runtime::threads::CompiledState;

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
