//! Foreign calls on x86-64: the JDK's names for registers, and moving them in and out around a System V call.

use std::arch::asm;
use std::ops::{Index, IndexMut};

use runtime::ForeignPlace;

/// The JDK's numbers of `rdi`, `rsi`, `rdx`, `rcx`, `r8`, `r9` and `rax`, in the order of [`Registers`].
const INTEGER_NUMBERS: [i32; 7] = [7, 6, 2, 1, 8, 9, 0];
const VECTOR_COUNT: usize = 8;

/// The registers that carry arguments and results: the integer ones, then the low halves of `xmm0` to `xmm7`.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Registers([u64; INTEGER_NUMBERS.len() + VECTOR_COUNT]);

#[derive(Clone, Copy)]
pub(crate) struct Register(usize);

/// Where one value of a foreign call goes: the JDK's `VMStorage`.
#[derive(Clone, Copy)]
pub(crate) enum Storage {
    Register(Register),
    /// A word of the arguments on the stack.
    Stack(usize),
    /// These are addresses for the VM itself: of the callee, of the room for a result that takes several registers,
    /// and of the room for `errno`.
    Function,
    ReturnBuffer,
    CapturedState,
}

impl Storage {
    /// From the constants of the JDK's `X86_64Architecture.StorageType` and `StubLocations`.
    pub(crate) fn decode(sort: i8, index: i32) -> Option<Storage> {
        let position = usize::try_from(index).ok()?;
        Some(match (sort, position) {
            (0, _) => Storage::Register(Register(INTEGER_NUMBERS.iter().position(|&number| number == index)?)),
            (1, ..VECTOR_COUNT) => Storage::Register(Register(INTEGER_NUMBERS.len() + position)),
            (3, _) if position.is_multiple_of(8) => Storage::Stack(position / 8),
            (4, 0) => Storage::Function,
            (4, 1) => Storage::ReturnBuffer,
            (4, 2) => Storage::CapturedState,
            _ => return None,
        })
    }

    pub(crate) fn simple_place(self) -> Option<ForeignPlace> {
        const RAX: usize = INTEGER_NUMBERS.len() - 1;
        match self {
            Storage::Register(Register(index @ ..RAX)) => Some(ForeignPlace::Integer(index)),
            Storage::Register(Register(RAX)) => Some(ForeignPlace::FloatCount),
            Storage::Register(Register(index)) => Some(ForeignPlace::Float(index - INTEGER_NUMBERS.len())),
            Storage::Function => Some(ForeignPlace::Function),
            Storage::Stack(_) | Storage::ReturnBuffer | Storage::CapturedState => None,
        }
    }

    /// The bytes that it takes in a return buffer.
    pub(crate) fn size(self) -> usize {
        if matches!(self, Storage::Register(Register(index)) if index >= INTEGER_NUMBERS.len()) { 16 } else { 8 }
    }
}

impl Index<Register> for Registers {
    type Output = u64;

    fn index(&self, register: Register) -> &u64 {
        &self.0[register.0]
    }
}

impl IndexMut<Register> for Registers {
    fn index_mut(&mut self, register: Register) -> &mut u64 {
        &mut self.0[register.0]
    }
}

impl Registers {
    /// Calls `function`, and keeps the registers in which it may have left a result.
    ///
    /// # Safety
    /// The function takes these registers and these words on the stack.
    pub(crate) unsafe fn call(&mut self, function: usize, stack: &[u64]) {
        let [rdi, rsi, rdx, rcx, r8, r9, rax, xmm0, xmm1, xmm2, xmm3, xmm4, xmm5, xmm6, xmm7] = &mut self.0;
        // SAFETY: by this function's contract. The callee keeps `r12`, from which the stack pointer is restored.
        unsafe {
            asm!(
                "mov r12, rsp",
                // An odd number of words needs padding to keep the stack 16-aligned.
                "test r13, 1; jz 3f; push r13; jmp 3f",
                "2: dec r13; push qword ptr [r10 + r13 * 8]",
                "3: test r13, r13; jnz 2b",
                "call r11",
                "mov rsp, r12",
                in("r10") stack.as_ptr(), in("r11") function, out("r12") _, inout("r13") stack.len() => _,
                in("rdi") *rdi, in("rsi") *rsi, inout("rdx") *rdx, in("rcx") *rcx, in("r8") *r8, in("r9") *r9,
                inout("rax") *rax, inout("xmm0") *xmm0, inout("xmm1") *xmm1, in("xmm2") *xmm2, in("xmm3") *xmm3,
                in("xmm4") *xmm4, in("xmm5") *xmm5, in("xmm6") *xmm6, in("xmm7") *xmm7,
                clobber_abi("sysv64"),
            );
        }
    }
}

pub(crate) const STUB_SIZE: usize = 16;

/// Code that loads `r10` from the word `distance` bytes above its own start, and jumps through the word after that.
pub(crate) fn stub_code(distance: usize) -> [u8; STUB_SIZE] {
    // Each displacement counts from the end of its instruction.
    let [a, b, c, d] = (distance as u32 - 7).to_le_bytes();
    let [e, f, g, h] = (distance as u32 + 8 - 13).to_le_bytes();
    [0x4c, 0x8b, 0x15, a, b, c, d, 0xff, 0x25, e, f, g, h, 0xcc, 0xcc, 0xcc]
}

/// The body of a naked function that a stub jumps to. It calls `$receiver` with the stub's word, the [`Registers`] and
/// the address of the arguments on the stack, and returns what is then in those registers.
macro_rules! receive_call {
    ($receiver:path) => {
        std::arch::naked_asm!(
            "push rbp; mov rbp, rsp; push rax",
            ".irp number, 7, 6, 5, 4, 3, 2, 1, 0",
            "movq r11, xmm\\number; push r11",
            ".endr",
            "push rax; push r9; push r8; push rcx; push rdx; push rsi; push rdi",
            "mov rdi, r10; mov rsi, rsp; lea rdx, [rbp + 16]",
            "call {receiver}",
            "mov rdx, [rsp + 16]; mov rax, [rsp + 48]; movq xmm0, [rsp + 56]; movq xmm1, [rsp + 64]",
            "leave; ret",
            receiver = sym $receiver,
        )
    };
}
