//! What each exit from compiled code leaves behind, and the recipes that make interpreter frames of it.

use runtime::{ClassId, Unrooted};

use super::Location;
use crate::graph::{FrameLayout, Op, Species, Type};
use crate::history::Blame;

#[derive(Default)]
pub struct Exits {
    /// By offset.
    pub exits: Box<[Exit]>,
    /// Those of each exit's values, one exit after another.
    pub locations: Box<[Location]>,
    pub frames: Box<[FrameRecipe]>,
    /// The room that the frame has for objects, which deoptimisation gives back.
    pub frame_bytes: usize,
}

pub struct Exit {
    /// Of the return address of its call.
    pub offset: u32,
    /// The index of the innermost frame.
    pub frame: u32,
    pub first_location: u32,
    pub kind: ExitKind,
}

impl Exits {
    /// The exit whose call returns to `offset`, with the locations of its values.
    pub fn at(&self, offset: u32) -> (&Exit, &[Location]) {
        let index = self.exits.binary_search_by_key(&offset, |exit| exit.offset).expect("the call is an exit's");
        let end = self.exits.get(index + 1).map_or(self.locations.len(), |next| next.first_location as usize);
        (&self.exits[index], &self.locations[self.exits[index].first_location as usize..end])
    }
}

#[derive(Clone, Copy)]
pub enum ExitKind {
    Guard(Blame),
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
    pub conditions: Box<[ConditionRecipe]>,
}

/// A [deferred](Op::is_deferred) node, which compiled code has had no need to make a number of.
pub struct ConditionRecipe {
    pub op: Op,
    /// Of the first operand.
    pub ty: Type,
    pub operands: Box<[Origin]>,
}

pub struct ObjectRecipe {
    pub number: u32,
    pub class: ClassId,
    pub locks: u16,
    /// The boxes that are shared, if it is a box.
    pub cache: Option<Unrooted>,
    /// If it is a boxed vector, the vector's words take the place of its field.
    pub species: Option<Species>,
    /// The elements, or the [fields](crate::classes::instance_fields) and perhaps, unless that is null, the object
    /// itself.
    pub contents: Box<[Origin]>,
}

/// Where a value comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    /// Nothing reads the slot.
    Unused,
    /// Null, or an object that the code depends on.
    Fixed(u32),
    /// The low half, and the high.
    Constant([u32; 2]),
    /// The word of the exit's value with this index, or its low half.
    Word(u32),
    HalfWord(u32),
    /// The reference in the low half, or that to the address in the word.
    Reference(u32),
    Address(u32),
    /// Like an address, but the object may be on the stack.
    InFrame(u32),
    /// The object with this number among the innermost frame's.
    Object(u32),
    /// One of the conditions of this frame's recipe.
    Condition {
        recipe: u32,
        index: u32,
    },
}

impl Origin {
    pub fn constant(bits: u64) -> Origin {
        Origin::Constant([bits as u32, (bits >> 32) as u32])
    }
}
