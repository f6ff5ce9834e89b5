//! Instructions (JVMS §6): the [`Opcode`]s as they are stored, and the [`Instruction`]s they mean.

mod instruction;
mod opcode;
mod operands;

pub use instruction::{
    BinaryOp, Comparison, Condition, ElementKind, FieldOp, IfOperands, Instruction, InvokeKind, StackOp, Switch,
};
pub use opcode::{Format, Opcode};

use crate::Result;
use crate::parse;

/// The code of one method. Offsets, in its errors too, count from its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bytecode<'a>(&'a [u8]);

/// An iterator over instructions and their offsets. It ends after the first error.
#[derive(Clone, Debug)]
pub struct Instructions<'a> {
    code: &'a [u8],
    rest: &'a [u8],
}

impl<'a> Bytecode<'a> {
    /// Wraps the `code` array of a `Code` attribute.
    #[inline]
    pub const fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// The encoded instructions.
    #[inline]
    pub const fn as_bytes(self) -> &'a [u8] {
        self.0
    }

    /// Every instruction, in order, with its offset.
    #[inline]
    pub fn instructions(self) -> Instructions<'a> {
        Instructions { code: self.0, rest: self.0 }
    }

    /// The instructions from the one at `pc` on.
    #[inline]
    pub(crate) fn instructions_from(self, pc: u32) -> Instructions<'a> {
        Instructions { code: self.0, rest: self.0.get(pc as usize..).unwrap_or_default() }
    }

    /// The instruction that starts at `pc`, and its length in bytes.
    pub fn decode_at(self, pc: u32) -> Result<(Instruction<'a>, u32)> {
        let input = &self.0[self.0.len().min(pc as usize)..];
        let (rest, instruction) = opcode::decode(input, pc).map_err(|failure| parse::locate(self.0, failure))?;
        Ok((instruction, (input.len() - rest.len()) as u32))
    }

    /// The opcode stored at `pc`, which is [`Opcode::Wide`] for a widened instruction.
    #[inline]
    pub fn opcode_at(self, pc: u32) -> Option<Opcode> {
        Opcode::from_code(*self.0.get(pc as usize)?)
    }
}

impl Instructions<'_> {
    /// The offset of the instruction that comes next.
    #[inline]
    pub fn pc(&self) -> u32 {
        (self.code.len() - self.rest.len()) as u32
    }
}

impl<'a> Iterator for Instructions<'a> {
    type Item = Result<(u32, Instruction<'a>)>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.rest.is_empty() {
            return None;
        }
        let pc = self.pc();
        Some(match opcode::decode(self.rest, pc) {
            Ok((rest, instruction)) => {
                self.rest = rest;
                Ok((pc, instruction))
            }
            Err(failure) => {
                self.rest = &[];
                Err(parse::locate(self.code, failure))
            }
        })
    }
}
