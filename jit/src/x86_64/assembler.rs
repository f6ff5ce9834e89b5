//! Encoding one instruction.

use super::opcodes::*;
use super::{Assembler, Label, RSP, Register};

/// Of an instruction's operands. Writing an `Int` clears the upper half of its register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Size {
    Byte,
    Short,
    Int,
    Long,
}

/// `base + (index << shift) + displacement`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Memory {
    pub base: Option<Register>,
    pub index: Option<Register>,
    pub shift: u8,
    pub displacement: i32,
    /// Whether the sum is made in 32 bits, so that the displacement alone can be any address below 4 GiB.
    pub is_low: bool,
}

impl Memory {
    pub fn at(base: Register, displacement: i32) -> Memory {
        Memory { base: Some(base), index: None, shift: 0, displacement, is_low: false }
    }

    pub fn low(address: u32) -> Memory {
        Memory { base: None, index: None, shift: 0, displacement: address as i32, is_low: true }
    }

    pub fn scaled(index: Register, shift: u8, displacement: i32) -> Memory {
        Memory { base: None, index: Some(index), shift, displacement, is_low: false }
    }

    pub fn indexed(self, index: Register, shift: u8) -> Memory {
        Memory { index: Some(index), shift, ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    Register(Register),
    Memory(Memory),
    /// The bytes at a label. No constant may follow this in its instruction.
    Data(Label),
}

impl From<Register> for Operand {
    fn from(register: Register) -> Operand {
        Operand::Register(register)
    }
}

impl From<Memory> for Operand {
    fn from(memory: Memory) -> Operand {
        Operand::Memory(memory)
    }
}

impl Operand {
    /// The fourth bits of the numbers of its index and its base, which go in a prefix.
    fn high_bits(self) -> u8 {
        let high = |register: Option<Register>| register.map_or(0, |register| register.number() >> 3);
        match self {
            Operand::Register(register) => high(Some(register)),
            Operand::Memory(memory) => high(memory.index) << 1 | high(memory.base),
            Operand::Data(_) => 0,
        }
    }
}

/// What the flags may say after a comparison. `Below` and `Above` have no sign.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Condition(pub(super) u8);

impl Condition {
    pub const OVERFLOW: Condition = Condition(0);
    pub const BELOW: Condition = Condition(2);
    pub const ABOVE_OR_EQUAL: Condition = Condition(3);
    pub const EQUAL: Condition = Condition(4);
    pub const NOT_EQUAL: Condition = Condition(5);
    pub const ABOVE: Condition = Condition(7);
    pub const NEGATIVE: Condition = Condition(8);
    /// One of two floating-point numbers is NaN.
    pub const UNORDERED: Condition = Condition(10);
    pub const LESS: Condition = Condition(12);
    pub const GREATER_OR_EQUAL: Condition = Condition(13);
    pub const LESS_OR_EQUAL: Condition = Condition(14);
    pub const GREATER: Condition = Condition(15);
}

impl std::ops::Not for Condition {
    type Output = Condition;

    fn not(self) -> Condition {
        Condition(self.0 ^ 1)
    }
}

const REX: u8 = 0x40;
const REX_W: u8 = 8;

impl Assembler {
    pub fn two(&mut self, opcode: Opcode, size: Size, register: Register, operand: impl Into<Operand>) {
        let operand = operand.into();
        let has_float = register.is_floating() || matches!(operand, Operand::Register(other) if other.is_floating());
        if self.uses_vex && has_float {
            let middle = if opcode.reads_its_register() { register } else { Register(0) };
            return self.three(opcode.wide_if(size == Size::Long), 16, register, middle, operand);
        }
        self.encode(opcode, size, register.number(), operand);
    }

    pub fn one(&mut self, opcode: Opcode, size: Size, operand: impl Into<Operand>) {
        self.encode(opcode, size, opcode.digit, operand.into());
    }

    fn encode(&mut self, opcode: Opcode, size: Size, number: u8, operand: Operand) {
        self.address_size(operand);
        if size == Size::Short {
            self.byte(0x66);
        }
        if opcode.prefix != 0 {
            self.byte(opcode.prefix);
        }
        let extensions = if size == Size::Long { REX_W } else { 0 } | number >> 3 << 2 | operand.high_bits();
        // Without the prefix, some numbers would mean the second bytes of other registers.
        if extensions != 0 || size == Size::Byte {
            self.byte(REX | extensions);
        }
        self.bytes([&[][..], &[0x0f], &[0x0f, 0x38], &[0x0f, 0x3a]][usize::from(opcode.map)]);
        self.byte(opcode.byte);
        self.operands(number, operand);
    }

    fn address_size(&mut self, operand: Operand) {
        if matches!(operand, Operand::Memory(Memory { is_low: true, .. })) {
            self.byte(0x67);
        }
    }

    fn operands(&mut self, number: u8, operand: Operand) {
        // These numbers in the place of a base say that a byte with an index follows, and that there is no base.
        const HAS_INDEX: u8 = 4;
        const NO_BASE: u8 = 5;
        let number = (number & 7) << 3;
        let Memory { base, index, shift, displacement, .. } = match operand {
            Operand::Register(register) => return self.byte(0xc0 | number | register.number() & 7),
            Operand::Data(label) => {
                self.byte(number | NO_BASE);
                return self.distance_to(label);
            }
            Operand::Memory(memory) => memory,
        };
        let low_base = base.map_or(NO_BASE, |base| base.number() & 7);
        let (mode, displacement_bytes) = match base {
            None => (0, 4),
            Some(_) if displacement == 0 && low_base != NO_BASE => (0, 0),
            Some(_) if i8::try_from(displacement).is_ok() => (0x40, 1),
            Some(_) => (0x80, 4),
        };
        if index.is_some() || base.is_none() || low_base == HAS_INDEX {
            // `rsp` cannot be an index, and so stands for none.
            self.bytes(&[mode | number | HAS_INDEX, shift << 6 | (index.unwrap_or(RSP).number() & 7) << 3 | low_base]);
        } else {
            self.byte(mode | number | low_base);
        }
        self.bytes(&displacement.to_le_bytes()[..displacement_bytes]);
    }

    /// An instruction with a VEX prefix, which has room for a second source. It works on vectors of so many `bytes`.
    pub fn three(&mut self, opcode: Opcode, bytes: usize, first: Register, middle: Register, last: impl Into<Operand>) {
        let last = last.into();
        self.address_size(last);
        let prefix = [0, 0x66, 0xf3, 0xf2].iter().position(|&prefix| prefix == opcode.prefix).unwrap_or_default();
        // The registers' numbers are stored inverted.
        let extensions = !(first.number() >> 3 << 2 | last.high_bits()) << 5;
        let rest = (!middle.number() & 15) << 3 | u8::from(bytes == 32) << 2 | prefix as u8;
        if opcode.map == 1 && !opcode.is_wide && last.high_bits() == 0 {
            self.bytes(&[0xc5, extensions & 0x80 | rest]);
        } else {
            self.bytes(&[0xc4, extensions | opcode.map, u8::from(opcode.is_wide) << 7 | rest]);
        }
        self.byte(opcode.byte);
        self.operands(first.number(), last);
    }

    /// [`Assembler::three`] for an instruction that has no middle operand.
    pub fn vector(&mut self, opcode: Opcode, bytes: usize, register: Register, operand: impl Into<Operand>) {
        self.three(opcode, bytes, register, Register(0), operand);
    }

    /// The upper 16 bytes of a vector register.
    pub fn upper_half(&mut self, result: Register, value: Register) {
        self.vector(EXTRACTI128, 32, value, result);
        self.byte(1);
    }

    pub fn shift_lanes(&mut self, opcode: Opcode, bytes: usize, result: Register, value: Register, count: u8) {
        self.three(opcode, bytes, Register(opcode.digit), result, value);
        self.byte(count);
    }

    /// One of `ADD`, `OR`, `AND`, `SUB`, `XOR` and `CMP`, with a constant on its right.
    pub fn with_constant(&mut self, opcode: Opcode, size: Size, operand: impl Into<Operand>, constant: i32) {
        let is_short = i8::try_from(constant).is_ok();
        self.one(Opcode { byte: if is_short { 0x83 } else { 0x81 }, digit: opcode.byte >> 3, ..opcode }, size, operand);
        self.bytes(&constant.to_le_bytes()[..if is_short { 1 } else { 4 }]);
    }

    pub fn shift(&mut self, opcode: Opcode, size: Size, register: Register, count: u8) {
        self.one(opcode, size, register);
        self.byte(count);
    }

    /// A `Long` one is extended with its sign.
    pub fn store_constant(&mut self, size: Size, operand: impl Into<Operand>, constant: i32) {
        self.one(if size == Size::Byte { MOV_CONSTANT_BYTE } else { MOV_CONSTANT }, size, operand);
        let length = match size {
            Size::Byte => 1,
            Size::Short => 2,
            Size::Int | Size::Long => 4,
        };
        self.bytes(&constant.to_le_bytes()[..length]);
    }

    /// Sets all 64 bits, and leaves the flags as they are.
    pub fn load_constant(&mut self, register: Register, bits: i64) {
        const MOV_TO_REGISTER: u8 = 0xb8;
        match (u32::try_from(bits), i32::try_from(bits)) {
            (Ok(bits), _) => {
                self.with_register_in_opcode(Size::Int, &[], MOV_TO_REGISTER, register);
                self.bytes(&bits.to_le_bytes());
            }
            (_, Ok(bits)) => self.store_constant(Size::Long, register, bits),
            _ => {
                self.with_register_in_opcode(Size::Long, &[], MOV_TO_REGISTER, register);
                self.bytes(&bits.to_le_bytes());
            }
        }
    }

    pub fn swap_bytes(&mut self, size: Size, register: Register) {
        self.with_register_in_opcode(size, &[0x0f], 0xc8, register);
    }

    fn with_register_in_opcode(&mut self, size: Size, escape: &[u8], byte: u8, register: Register) {
        let extensions = if size == Size::Long { REX_W } else { 0 } | register.number() >> 3;
        if extensions != 0 {
            self.byte(REX | extensions);
        }
        self.bytes(escape);
        self.byte(byte + (register.number() & 7));
    }

    /// Sets only the register's lowest byte.
    pub fn set_if(&mut self, condition: Condition, register: Register) {
        self.one(Opcode { byte: 0x90 + condition.0, ..IMUL }, Size::Byte, register);
    }

    pub fn move_if(&mut self, condition: Condition, size: Size, register: Register, operand: impl Into<Operand>) {
        self.two(Opcode { byte: 0x40 + condition.0, ..IMUL }, size, register, operand);
    }
}
