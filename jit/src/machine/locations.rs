//! Where a value of a stopped frame is.
//!
//! ```text
//!  return address
//!  caller's frame pointer      <- the frame pointer
//!  slot 0, slot 1, …
//!  outgoing words
//!  return address
//!  the frame pointer           <- the callee's
//!  two words, and then         if the callee is a stub that preserves registers
//!  the saved registers
//! ```

use crate::x86_64::Register;

pub const WORD_BYTES: usize = 8;

/// A register or a slot.
#[derive(Clone, Copy)]
pub struct Location(u16);

/// As a stub saves them. A floating-point register has one word, like any other.
#[repr(C)]
pub struct SavedRegisters(pub [u64; Register::COUNT]);

impl SavedRegisters {
    /// How far they lie below the stub's frame pointer.
    pub const DEPTH: usize = 2 * WORD_BYTES + size_of::<SavedRegisters>();
}

impl Location {
    pub fn register(register: Register) -> Location {
        Location(register.0.into())
    }

    pub fn slot(number: usize) -> Location {
        Location((Register::COUNT + number) as u16)
    }

    /// How far a slot lies below the frame pointer.
    pub fn depth_of_slot(number: usize) -> usize {
        (number + 1) * WORD_BYTES
    }

    /// The address of its word, given the frame pointers of the frame and of what that has called.
    pub fn address(self, frame: usize, callee: usize) -> usize {
        match usize::from(self.0).checked_sub(Register::COUNT) {
            Some(slot) => frame - Location::depth_of_slot(slot),
            None => callee - SavedRegisters::DEPTH + usize::from(self.0) * WORD_BYTES,
        }
    }
}
