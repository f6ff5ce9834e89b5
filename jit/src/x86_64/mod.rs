//! The processor's registers, and an assembler for its instructions. Nothing here knows Java.
//!
//! Nearly every instruction has one form (Intel's manual, volume 2, chapter 2): prefixes, an [`Opcode`], a register, and
//! an [`Operand`] that is another register or a place in memory. A constant may follow.
//!
//! ```text
//! out.two(ADD, Size::Int, RAX, Memory::at(RSI, 12))       03 46 0c       add eax, [rsi + 12]
//! ```

mod assembler;
mod labels;
pub mod opcodes;
mod registers;
#[cfg(test)]
mod tests;

pub use assembler::{Condition, Memory, Operand, Size};
pub use labels::{Assembled, Assembler, Label, Section};
pub use registers::*;
