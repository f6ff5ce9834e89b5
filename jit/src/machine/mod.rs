//! What the assembler hands on: machine code, and the tables that say what its frames hold. Nothing here runs any of it.

mod exits;
mod locations;
mod safepoints;

pub use exits::{ConditionRecipe, Exit, ExitKind, Exits, FrameRecipe, ObjectRecipe, Origin};
pub use locations::{Location, SavedRegisters, WORD_BYTES};
pub use safepoints::{HeldMonitor, Locked, Record, Root, Safepoint, Safepoints};

/// Offsets count from the start of `bytes`.
pub struct MachineCode {
    pub bytes: Vec<u8>,
    pub helper_calls: Vec<HelperCall>,
    pub safepoints: Safepoints,
    pub exits: Exits,
}

/// A relocation: a call whose 32-bit distance is filled in once the code has an address.
pub struct HelperCall {
    /// Of the distance.
    pub offset: u32,
    /// The helper's [number](crate::graph::Helper::number).
    pub helper: u32,
}
