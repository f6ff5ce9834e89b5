//! What register allocation makes of a function: its instructions with a place for each value, and moves between them.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::{BlockId, Form, Instruction, Value};
use crate::x86_64::Register;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Register(Register),
    /// This value's slot in the frame.
    Slot(Value),
    Constant(i64),
}

#[derive(Clone, Copy)]
pub struct Move {
    pub form: Form,
    pub from: Place,
    pub to: Place,
}

pub enum Step<'a> {
    Run(Placed<'a>),
    Move(Move),
    /// Copies a value to its slot: just after its definition, or else because its register is about to be needed.
    Save {
        value: Value,
        register: Register,
        at_definition: bool,
    },
    /// Moves that happen all at once, before a jump.
    Shuffle(Vec<Move>),
}

pub struct Placed<'a> {
    pub instruction: &'a Instruction,
    pub inputs: SmallVec<[Place; 3]>,
    /// These two mean nothing if the instruction has none.
    pub output: Register,
    pub temporary: Register,
    /// Those of the exit's values.
    pub exit: Vec<Place>,
    /// The references that are live, if it is a safepoint.
    pub roots: Vec<(Value, Place)>,
}

pub struct Allocation<'a> {
    /// By the number of the block.
    pub steps: Vec<Vec<Step<'a>>>,
    /// The number of each value's slot, or of the first of a vector's, if it needs one.
    pub slots: SecondaryMap<Value, usize>,
    pub slot_count: usize,
}

impl<'a> Allocation<'a> {
    pub fn steps_of(&self, block: BlockId) -> &[Step<'a>] {
        &self.steps[block.as_u32() as usize]
    }
}
