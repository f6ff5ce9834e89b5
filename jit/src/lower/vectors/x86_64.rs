//! Encoding the instructions of a [kernel](super::kernel).
//!
//! All of AVX2's have one form, VEX (Intel's manual, volume 2, section 2.3): a prefix, an opcode, and up to three operands,
//! of which the last may be in memory.

/// A vector register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Register(pub u8);

/// The numbers of the integer registers that a kernel keeps addresses in, and of the one that it uses for a moment.
pub const ADDRESS_REGISTERS: [u8; 6] = [1, 2, 6, 8, 9, 10];
pub const SPARE_REGISTER: u8 = 11;
/// `rax` counts the trips, and `rdi` is the address of the words.
const TRIP: u8 = 0;
const WORDS: u8 = 7;
const LOOP_ALIGNMENT: usize = 32;

#[derive(Clone, Copy)]
pub enum Operand {
    Register(Register),
    /// At this offset in the words.
    Word(usize),
    /// At the address in the integer register `base`, plus so many `bytes` for each trip made and each of `ahead` more.
    Element {
        base: u8,
        bytes: usize,
        ahead: usize,
    },
}

impl From<Register> for Operand {
    fn from(register: Register) -> Operand {
        Operand::Register(register)
    }
}

/// An instruction's opcode, with the fields of the prefix that belong to it.
#[derive(Clone, Copy)]
pub struct Opcode {
    /// 1 for `0F`, 2 for `0F 38` and 3 for `0F 3A`.
    map: u8,
    /// 0 for none, 1 for `66` and 2 for `F3`.
    prefix: u8,
    is_wide: bool,
    byte: u8,
}

macro_rules! opcodes {
    ($($prefix:literal, $map:literal: $($name:ident $byte:literal)*;)*) => {
        $($(pub const $name: Opcode = Opcode { map: $map, prefix: $prefix, is_wide: false, byte: $byte };)*)*
    };
}

opcodes! {
    0, 1: SQRTPS 0x51 ADDPS 0x58 MULPS 0x59 CVTPS2PD 0x5a CVTDQ2PS 0x5b SUBPS 0x5c DIVPS 0x5e CMPPS 0xc2;
    1, 1: SQRTPD 0x51 ADDPD 0x58 MULPD 0x59 CVTPD2PS 0x5a SUBPD 0x5c DIVPD 0x5e CMPPD 0xc2;
    1, 1: PADDB 0xfc PADDW 0xfd PADDD 0xfe PADDQ 0xd4 PSUBB 0xf8 PSUBW 0xf9 PSUBD 0xfa PSUBQ 0xfb;
    1, 1: PAND 0xdb POR 0xeb PXOR 0xef PMULLW 0xd5 PMULUDQ 0xf4 PCMPEQD 0x76 PCMPGTD 0x66;
    1, 1: PACKSSWB 0x63 PACKSSDW 0x6b PSHUFD 0x70 SHIFT_D 0x72 SHIFT_Q 0x73 MOVD_LOAD 0x6e MOVD_STORE 0x7e MOVQ_STORE 0xd6;
    2, 1: MOVDQU_LOAD 0x6f MOVDQU_STORE 0x7f MOVQ_LOAD 0x7e CVTDQ2PD 0xe6;
    1, 2: PMULLD 0x40 PMULDQ 0x28 PMINSD 0x39 PMAXSD 0x3d PABSD 0x1e PCMPEQQ 0x29 PCMPGTQ 0x37 PACKUSDW 0x2b;
    1, 2: PMOVSXBD 0x21 PMOVSXWD 0x23 PMOVSXDQ 0x25 PMOVZXBD 0x31 PMOVZXWD 0x33 FMADD213PS 0xa8;
    1, 2: PBROADCASTB 0x78 PBROADCASTW 0x79 PBROADCASTD 0x58 PBROADCASTQ 0x59;
    1, 3: ROUNDPS 0x08 ROUNDPD 0x09 EXTRACTI128 0x39 PBLENDVB 0x4c;
}

pub const FMADD213PD: Opcode = Opcode { is_wide: true, ..FMADD213PS };
pub const PERMQ: Opcode = Opcode { map: 3, prefix: 1, is_wide: true, byte: 0x00 };

/// What [`SHIFT_D`] and [`SHIFT_Q`] have in the place of their first register.
pub const LEFT: Register = Register(6);
pub const RIGHT: Register = Register(2);
pub const RIGHT_SIGNED: Register = Register(4);
/// What an instruction with two operands has in the place of the middle one.
pub const NONE: Register = Register(0);

/// The start of a loop that has not ended yet.
pub struct LoopStart {
    after_jump: usize,
    body: usize,
}

#[derive(Default)]
pub struct Assembler {
    code: Vec<u8>,
}

impl Assembler {
    /// An instruction on vectors of so many `bytes`. Any fewer than 32 take a register's lower half.
    pub fn vex(&mut self, opcode: Opcode, bytes: usize, first: Register, middle: Register, last: impl Into<Operand>) {
        let last = last.into();
        let base = match last {
            Operand::Register(Register(number)) => number,
            Operand::Word(_) => WORDS,
            Operand::Element { base, .. } => base,
        };
        // The high bits of the registers' numbers, and all of the middle one's, are stored inverted.
        let high_bits = !(first.0 >> 3 << 7 | base >> 3 << 5) & 0xe0;
        let size = u8::from(opcode.is_wide) << 7 | u8::from(bytes == 32) << 2;
        self.code.extend([0xc4, high_bits | opcode.map, size | (!middle.0 & 15) << 3 | opcode.prefix, opcode.byte]);
        self.operands(first.0, last);
    }

    /// The constant that ends an instruction.
    pub fn immediate(&mut self, byte: u8) {
        self.code.push(byte);
    }

    fn operands(&mut self, first: u8, last: Operand) {
        const IN_REGISTER: u8 = 0xc0;
        const WITH_DISPLACEMENT: u8 = 0x80;
        const WITH_INDEX: u8 = 4;
        let first = (first & 7) << 3;
        let displacement = match last {
            Operand::Register(Register(number)) => return self.code.push(IN_REGISTER | first | number & 7),
            Operand::Word(offset) => {
                self.code.push(WITH_DISPLACEMENT | first | WORDS);
                offset
            }
            Operand::Element { base, bytes, ahead } => {
                self.code.extend([
                    WITH_DISPLACEMENT | first | WITH_INDEX,
                    (bytes.ilog2() as u8) << 6 | TRIP << 3 | base & 7,
                ]);
                ahead * bytes
            }
        };
        self.code.extend((displacement as u32).to_le_bytes());
    }

    /// A 64-bit instruction on an integer register and a word.
    fn with_word(&mut self, opcode: u8, register: u8, offset: usize) {
        self.code.extend([0x48 | register >> 3 << 2, opcode]);
        self.operands(register, Operand::Word(offset));
    }

    pub fn load_word(&mut self, register: u8, offset: usize) {
        const MOV: u8 = 0x8b;
        self.with_word(MOV, register, offset);
    }

    pub fn begin(&mut self) {
        const XOR_EAX_EAX: [u8; 2] = [0x31, 0xc0];
        self.code.extend(XOR_EAX_EAX);
    }

    /// Begins a loop, with a jump to the test at its end.
    pub fn begin_loop(&mut self) -> LoopStart {
        const JMP: [u8; 5] = [0xe9, 0, 0, 0, 0];
        const BREAKPOINT: u8 = 0xcc;
        self.code.extend(JMP);
        let after_jump = self.code.len();
        self.code.resize(after_jump.next_multiple_of(LOOP_ALIGNMENT), BREAKPOINT);
        LoopStart { after_jump, body: self.code.len() }
    }

    /// Ends a loop that makes so many `trips` each time round, for as long as the word at `total` allows.
    pub fn end_loop(&mut self, start: LoopStart, trips: usize, total: usize) {
        const ADD_RAX: [u8; 2] = [0x48, 0x05];
        const LEA_R11_FROM_RAX: [u8; 3] = [0x4c, 0x8d, 0x98];
        const CMP: u8 = 0x3b;
        const JLE: [u8; 6] = [0x0f, 0x8e, 0, 0, 0, 0];
        let trips = (trips as u32).to_le_bytes();
        self.code.extend(ADD_RAX.into_iter().chain(trips));
        self.aim(start.after_jump, self.code.len());
        self.code.extend(LEA_R11_FROM_RAX.into_iter().chain(trips));
        self.with_word(CMP, SPARE_REGISTER, total);
        self.code.extend(JLE);
        self.aim(self.code.len(), start.body);
    }

    /// Makes the jump that ends at `end` lead to `target`.
    fn aim(&mut self, end: usize, target: usize) {
        self.code[end - size_of::<i32>()..end].copy_from_slice(&(target.wrapping_sub(end) as i32).to_le_bytes());
    }

    pub fn finish(mut self) -> Vec<u8> {
        // Upper halves that are left in use would slow down the code that knows nothing of them.
        const VZEROUPPER_RET: [u8; 4] = [0xc5, 0xf8, 0x77, 0xc3];
        self.code.extend(VZEROUPPER_RET);
        self.code
    }
}
