//! One parser for each [`Format`](super::Format) of operands, under the format's name.

#![allow(non_snake_case, reason = "the opcode table names a format and its parser with one word")]

use nom::Parser;

use super::Switch;
use crate::Primitive;
use crate::parse::{Parsed, bytes, invalid, s1, s2, s4, u1, u2};

/// What reading operands needs to know of their instruction.
#[derive(Clone, Copy)]
pub(super) struct Operands {
    pub pc: u32,
}

impl Operands {
    #[inline(always)]
    pub fn None(self, input: &[u8]) -> Parsed<'_, ()> {
        Ok((input, ()))
    }

    #[inline(always)]
    pub fn Byte(self, input: &[u8]) -> Parsed<'_, i32> {
        s1("a one-byte value").map(i32::from).parse(input)
    }

    #[inline(always)]
    pub fn Short(self, input: &[u8]) -> Parsed<'_, i32> {
        s2("a two-byte value").map(i32::from).parse(input)
    }

    #[inline(always)]
    pub fn Local(self, input: &[u8]) -> Parsed<'_, u16> {
        u1("a local variable's slot").map(u16::from).parse(input)
    }

    #[inline(always)]
    pub fn Increment(self, input: &[u8]) -> Parsed<'_, (u16, i16)> {
        (|input| self.Local(input), s1("an increment").map(i16::from)).parse(input)
    }

    #[inline(always)]
    pub fn NarrowConstant(self, input: &[u8]) -> Parsed<'_, u16> {
        u1("a constant pool index").map(u16::from).parse(input)
    }

    #[inline(always)]
    pub fn Constant(self, input: &[u8]) -> Parsed<'_, u16> {
        u2("a constant pool index")(input)
    }

    #[inline(always)]
    pub fn Interface(self, input: &[u8]) -> Parsed<'_, u16> {
        nom::sequence::terminated(|input| self.Constant(input), u2("a count and a zero")).parse(input)
    }

    #[inline(always)]
    pub fn Dynamic(self, input: &[u8]) -> Parsed<'_, u16> {
        nom::sequence::terminated(|input| self.Constant(input), u2("two zeros")).parse(input)
    }

    #[inline(always)]
    pub fn MultiArray(self, input: &[u8]) -> Parsed<'_, (u16, u8)> {
        (|input| self.Constant(input), u1("a number of dimensions")).parse(input)
    }

    #[inline(always)]
    pub fn ArrayType(self, input: &[u8]) -> Parsed<'_, Primitive> {
        let (rest, code) = u1("an array's type")(input)?;
        match Primitive::from_array_code(code) {
            Some(primitive) => Ok((rest, primitive)),
            None => invalid(input, "an array's type, from 4 to 11"),
        }
    }

    #[inline(always)]
    pub fn Branch(self, input: &[u8]) -> Parsed<'_, u32> {
        s2("a branch offset").map(|offset| self.pc.wrapping_add_signed(offset.into())).parse(input)
    }

    #[inline(always)]
    pub fn FarBranch(self, input: &[u8]) -> Parsed<'_, u32> {
        s4("a branch offset").map(|offset| self.pc.wrapping_add_signed(offset)).parse(input)
    }

    pub fn TableSwitch(self, input: &[u8]) -> Parsed<'_, Switch<'_>> {
        let (bounds, default) = self.switch_default(input)?;
        let (input, (low, high)) = (s4("the lowest key"), s4("the highest key")).parse(bounds)?;
        if low > high {
            return invalid(bounds, "a lowest key that is not above the highest");
        }
        self.switch_cases(input, default, Some(low), (high.abs_diff(low) as usize).saturating_add(1))
    }

    pub fn LookupSwitch(self, input: &[u8]) -> Parsed<'_, Switch<'_>> {
        let (count_at, default) = self.switch_default(input)?;
        let (input, count) = s4("the number of cases")(count_at)?;
        match usize::try_from(count) {
            Ok(count) => self.switch_cases(input, default, None, count * 2),
            Err(_) => invalid(count_at, "a number of cases that is not negative"),
        }
    }

    fn switch_default(self, input: &[u8]) -> Parsed<'_, u32> {
        let (input, _) = bytes(3 - self.pc as usize % 4, "a switch's padding")(input)?;
        self.FarBranch(input)
    }

    fn switch_cases(self, input: &[u8], default: u32, low: Option<i32>, words: usize) -> Parsed<'_, Switch<'_>> {
        let (rest, table) = bytes(words.saturating_mul(4), "a switch's cases")(input)?;
        Ok((rest, Switch { pc: self.pc, default, low, words: table.as_chunks().0 }))
    }

    pub fn Wide(self, start: &[u8]) -> Parsed<'_, super::Instruction<'_>> {
        use super::{Format, Instruction, Opcode};
        let (input, (code, slot)) = (u1("the opcode after wide"), u2("a local variable's slot")).parse(start)?;
        if !matches!(Opcode::from_code(code).map(Opcode::format), Some(Format::Local | Format::Increment)) {
            return invalid(start, "an opcode that can be widened");
        }
        match super::Bytecode::new(&[code, 0, 0]).decode_at(0) {
            Ok((Instruction::Load { kind, .. }, _)) => Ok((input, Instruction::Load { kind, slot })),
            Ok((Instruction::Store { kind, .. }, _)) => Ok((input, Instruction::Store { kind, slot })),
            Ok((Instruction::Ret(_), _)) => Ok((input, Instruction::Ret(slot))),
            _ => s2("an increment").map(|amount| Instruction::Increment { slot, amount }).parse(input),
        }
    }
}
