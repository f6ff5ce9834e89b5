//! What the assembler hands on: machine code, and the tables that say what its frames hold. Nothing here runs any of it.

mod exits;
mod locations;
mod safepoints;

use std::ops::Range;

pub use exits::{ConditionRecipe, Exit, ExitKind, Exits, FrameRecipe, ObjectRecipe, Origin};
pub use locations::{Location, SavedRegisters, WORD_BYTES};
pub use safepoints::{HeldMonitor, Locked, Record, Root, Safepoint, Safepoints, View};

use crate::graph::SiteId;

/// Offsets count from the start of `bytes`.
pub struct MachineCode {
    pub bytes: Vec<u8>,
    pub helper_calls: Vec<HelperCall>,
    pub safepoints: Safepoints,
    pub exits: Exits,
    /// The parts of `bytes` that are instructions, in order, if a listing has been asked for.
    pub stretches: Vec<Stretch>,
}

/// Instructions that were written for one purpose.
pub struct Stretch {
    pub offsets: Range<usize>,
    pub site: Option<SiteId>,
    /// If it is no part of the usual path.
    pub title: Option<&'static str>,
}

/// A relocation: a call whose 32-bit distance is filled in once the code has an address.
pub struct HelperCall {
    /// Of the distance.
    pub offset: u32,
    /// The helper's [number](crate::graph::Helper::number).
    pub helper: u32,
}
