//! C's `...` and `va_list` under the System V calling convention. Stable Rust cannot define a variadic function.

const INTEGER_AREA: u32 = 6 * 8;
const REGISTER_AREA: u32 = INTEGER_AREA + 8 * 16;

/// What a `va_list` parameter points to.
#[derive(Clone)]
#[repr(C)]
pub(crate) struct VaList {
    integer_offset: u32,
    float_offset: u32,
    stack: *const u64,
    registers: *const u8,
}

impl VaList {
    /// The bits of the next argument: a `double` if `floating`, else an integer or pointer.
    ///
    /// # Safety
    /// The list has one more argument, of that kind.
    pub(crate) unsafe fn next(&mut self, floating: bool) -> u64 {
        let (offset, step, end) = match floating {
            true => (&mut self.float_offset, 16, REGISTER_AREA),
            false => (&mut self.integer_offset, 8, INTEGER_AREA),
        };
        // SAFETY: the argument is in the next saved register if one is left, and else next on the caller's stack.
        unsafe {
            if *offset < end {
                *offset += step;
                self.registers.add((*offset - step) as usize).cast::<u64>().read()
            } else {
                self.stack = self.stack.add(1);
                self.stack.sub(1).read()
            }
        }
    }
}

/// The body of a naked function with `$named` integer or pointer parameters and then `...`. It calls `$twin` with the
/// same parameters and a `va_list`.
macro_rules! forward_variadic {
    (2, $twin:path) => { forward_variadic!(2, $twin, "rdx") };
    (3, $twin:path) => { forward_variadic!(3, $twin, "rcx") };
    (4, $twin:path) => { forward_variadic!(4, $twin, "r8") };
    ($named:literal, $twin:path, $register:literal) => {
        std::arch::naked_asm!(
            "push rbp; mov rbp, rsp; sub rsp, 208",
            "mov [rsp + 16], rdx; mov [rsp + 24], rcx; mov [rsp + 32], r8; mov [rsp + 40], r9",
            "movaps [rsp + 48], xmm0; movaps [rsp + 64], xmm1; movaps [rsp + 80], xmm2; movaps [rsp + 96], xmm3",
            "movaps [rsp + 112], xmm4; movaps [rsp + 128], xmm5; movaps [rsp + 144], xmm6; movaps [rsp + 160], xmm7",
            // The `VaList` lies above the saved registers.
            "mov dword ptr [rsp + 176], {integer_offset}; mov dword ptr [rsp + 180], 48",
            "lea rax, [rbp + 16]; mov [rsp + 184], rax; mov [rsp + 192], rsp",
            concat!("lea ", $register, ", [rsp + 176]"),
            "call {twin}",
            "leave; ret",
            integer_offset = const $named * 8,
            twin = sym $twin,
        )
    };
}
