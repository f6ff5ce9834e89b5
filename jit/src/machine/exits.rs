//! What each exit from compiled code leaves behind, and the recipes that make interpreter frames of it.

use runtime::{ClassId, Unrooted};

use crate::graph::FrameLayout;
use crate::history::Blame;

#[derive(Default)]
pub struct Exits {
    pub exits: Vec<Exit>,
    pub frames: Vec<FrameRecipe>,
    /// The word in which an exit leaves its number.
    pub number_word: u32,
    /// The room that the frame has for objects, which deoptimisation gives back.
    pub frame_bytes: usize,
}

pub struct Exit {
    /// The index of the innermost frame.
    pub frame: u32,
    pub kind: ExitKind,
}

impl Exit {
    /// A bit of the exit's number, for a call whose exception only unwinds the frame.
    pub const UNWINDS: u32 = 1 << 31;
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ExitKind {
    /// The blame is unknown when several guards share the exit.
    Guard(Option<Blame>),
    /// A guard that has not really failed.
    Stress,
    Poll,
    /// See [`Op::AfterCall`](crate::graph::Op::AfterCall).
    AfterCall {
        next_pc: Option<u32>,
        result: Option<Origin>,
    },
}

pub struct FrameRecipe {
    pub caller: Option<u32>,
    pub layout: FrameLayout,
    pub slots: Box<[Origin]>,
    pub objects: Box<[ObjectRecipe]>,
}

pub struct ObjectRecipe {
    pub number: u32,
    pub class: ClassId,
    pub locks: u16,
    /// The boxes that are shared, if it is a box.
    pub cache: Option<Unrooted>,
    /// The elements, or the [fields](crate::classes::instance_fields) and perhaps, unless that is null, the object
    /// itself.
    pub contents: Box<[Origin]>,
}

/// Where a value comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    /// The low half, and the high.
    Constant([u32; 2]),
    /// One of the frame's [words](crate::lower), or its low half.
    Word(u32),
    HalfWord(u32),
    /// The reference in the low half, or that to the address in the word.
    Reference(u32),
    Address(u32),
    /// Like an address, but the object may be on the stack.
    InFrame(u32),
    /// The object with this number among the innermost frame's.
    Object(u32),
}

impl Origin {
    pub fn constant(bits: u64) -> Origin {
        Origin::Constant([bits as u32, (bits >> 32) as u32])
    }
}
