//! The low-level form of a method: its graph in terms of the processor's instructions, with no registers chosen yet.
//!
//! It is still in SSA form. One [`Instruction`] becomes a few of the processor's, with whatever is rare about it, such as
//! refilling a TLAB, put out of line. So blocks stay as few as the graph's.
//!
//! ```text
//! the graph                           the low-level form                              machine code
//! n = Length a                        v2 = Load Int [v1 + 8]                          mov  ecx, [rsi + 8]
//! Guard i below n  [a, i]             Guard Below v0, v2  exit: v1, v0                cmp  edx, ecx
//!                                                                                     jae  exit
//! x = Load a[i]                       v3 = Load Int [v1 + 4 v0 + 16]                  mov  eax, [rsi + 4 rdx + 16]
//! ```
//!
//! Invariants: only a jump leads to a block with phis or several predecessors. The upper half of a register that holds
//! 32 bits is zero, so that it can serve as an index.

mod op;
mod steps;

use std::rc::Rc;

use cranelift_entity::{PrimaryMap, entity_impl};
pub use op::{Address, Base, Callee, NewObject, Op, Output, Test};
use smallvec::SmallVec;
pub use steps::{Allocation, Move, Place, Placed, Step};

use crate::graph::{SiteId, Type, VECTOR_WORDS};
use crate::machine::{ExitKind, FrameRecipe};
use crate::x86_64::{Register, RegisterSet, Size};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct BlockId(u32);
entity_impl!(BlockId, "b");

/// How a value is held.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Int,
    Long,
    Float,
    Double,
    /// A reference in its 32 bits, and as its object's address. Both are roots.
    Reference,
    Address,
    Vector,
}

impl Form {
    pub fn of(ty: Type) -> Form {
        match ty {
            Type::Int | Type::Void => Form::Int,
            Type::Long => Form::Long,
            Type::Float => Form::Float,
            Type::Double => Form::Double,
            Type::Ref => Form::Reference,
            Type::Vector => Form::Vector,
        }
    }

    pub fn is_floating(self) -> bool {
        matches!(self, Form::Float | Form::Double | Form::Vector)
    }

    pub fn is_root(self) -> bool {
        matches!(self, Form::Reference | Form::Address)
    }

    pub fn size(self) -> Size {
        if matches!(self, Form::Int | Form::Float | Form::Reference) { Size::Int } else { Size::Long }
    }

    /// How many slots of a frame it takes.
    pub fn words(self) -> usize {
        if self == Form::Vector { VECTOR_WORDS } else { 1 }
    }

    /// Those that can hold it.
    pub fn registers(self) -> RegisterSet {
        if self.is_floating() { RegisterSet::FLOATS } else { RegisterSet::INTEGERS }
    }
}

#[derive(Default)]
pub struct Function {
    pub values: PrimaryMap<Value, ValueFacts>,
    pub blocks: PrimaryMap<BlockId, Block>,
    /// The entry is first, and each is after its predecessors but for back edges.
    pub order: Vec<BlockId>,
    /// Those that arrive in registers.
    pub parameters: Vec<(Value, Register)>,
    pub recipes: Vec<FrameRecipe>,
    /// The machine code of each vector loop.
    pub kernels: Vec<Vec<u8>>,
    /// The words at the top of the stack, which hold arguments for calls and kernels.
    pub outgoing_words: usize,
    /// The room that the frame takes among the thread's [`FrameObjects`](runtime::heap::FrameObjects).
    pub object_bytes: usize,
}

#[derive(Clone, Copy)]
pub struct ValueFacts {
    pub form: Form,
    /// Where a call or a return will want it.
    pub hint: Option<Register>,
}

#[derive(Default)]
pub struct Block {
    /// The jumps that lead here have an input for each.
    pub phis: Vec<Value>,
    /// The last leaves the block.
    pub instructions: Vec<Instruction>,
    pub predecessors: SmallVec<[BlockId; 2]>,
    /// As in the graph, and so are the `cases` of a switch.
    pub successors: SmallVec<[BlockId; 2]>,
    pub cases: Vec<(i32, u32)>,
    /// Runs for each call of the method.
    pub frequency: f32,
    /// Whether it is to be put out of the way.
    pub is_cold: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    InRegister(Value),
    /// In a register or in its slot of the frame.
    Anywhere(Value),
    /// One of 32 bits is not negative.
    Constant(Form, i64),
}

impl Input {
    pub fn value(self) -> Option<Value> {
        match self {
            Input::InRegister(value) | Input::Anywhere(value) => Some(value),
            Input::Constant(..) => None,
        }
    }
}

pub struct Instruction {
    pub op: Op,
    pub inputs: SmallVec<[Input; 3]>,
    pub output: Option<Value>,
    /// The references that must stay alive until it is over.
    pub kept: SmallVec<[Value; 2]>,
    pub exit: Option<Box<Exit>>,
    pub safepoint: Option<Box<Safepoint>>,
    /// Of the node that it was made for.
    pub site: Option<SiteId>,
}

/// The way out to the interpreter.
pub struct Exit {
    pub record: ExitKind,
    /// The index of the innermost frame's recipe, whose origins count in `values`.
    pub recipe: u32,
    /// A vector is listed once for each of its words.
    pub values: Rc<[Value]>,
}

pub struct Safepoint {
    pub site: SiteId,
    /// Each locked object, which is kept or constant, with how deeply the method that has locked it is inlined.
    pub monitors: Vec<(Input, u8)>,
}

impl Instruction {
    /// The values that must be somewhere, unchanged, all through the instruction, though it needs none in a register.
    pub fn held(&self) -> impl Iterator<Item = Value> {
        self.exit.iter().flat_map(|exit| exit.values.iter()).chain(&self.kept).copied()
    }

    pub fn read(&self) -> impl Iterator<Item = Value> {
        self.inputs.iter().filter_map(|input| input.value())
    }
}

impl Function {
    pub fn form(&self, value: Value) -> Form {
        self.values[value].form
    }

    pub fn form_of(&self, input: Input) -> Form {
        match input {
            Input::InRegister(value) | Input::Anywhere(value) => self.form(value),
            Input::Constant(form, _) => form,
        }
    }
}

impl Block {
    pub fn last(&self) -> &Instruction {
        self.instructions.last().expect("an instruction leaves the block")
    }
}
