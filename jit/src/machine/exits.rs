//! What each exit from compiled code leaves behind, and the recipes that make interpreter frames of it.

use runtime::Slot;
use runtime::{ClassId, Unrooted};

use super::Location;
use crate::classes;
use crate::graph::{FrameLayout, Op, Species, Type};
use crate::graph::{Nulls, Relation};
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

    /// Its value among the `words` of an exit, unless it is an object that has yet to be made or moved.
    pub fn plain_value(self, recipes: &[FrameRecipe], words: &[u64]) -> Option<Slot> {
        Some(Slot::from_bits(match self {
            Origin::Fixed(bits) => bits.into(),
            Origin::Constant([low, high]) => u64::from(high) << 32 | u64::from(low),
            Origin::Word(index) => words[index as usize],
            Origin::HalfWord(index) | Origin::Reference(index) => (words[index as usize] as u32).into(),
            Origin::Address(index) => words[index as usize] >> gc::REF_SHIFT,
            Origin::Condition { recipe, index } => {
                let condition = &recipes[recipe as usize].conditions[index as usize];
                let operands = condition.operands.iter().map(|operand| operand.plain_value(recipes, words));
                // SAFETY: an exit keeps alive the objects that its conditions test.
                unsafe { condition.holds(&operands.collect::<Option<Vec<_>>>()?) }.into()
            }
            Origin::Unused | Origin::InFrame(_) | Origin::Object(_) => return None,
        }))
    }
}

impl ConditionRecipe {
    /// # Safety
    /// The objects among the `operands` are alive.
    pub unsafe fn holds(&self, operands: &[Slot]) -> bool {
        let is_instance = |class: ClassId, nulls: Nulls| {
            let object = operands[0].get::<Option<Unrooted>>();
            // SAFETY: by this function's contract.
            object.map_or(nulls == Nulls::Pass, |object| unsafe { object.object() }.is_instance_of(class))
        };
        match self.op {
            Op::Compare(relation) => compare(relation, self.ty, operands[0], operands[1]),
            Op::InstanceOf(class, nulls) => is_instance(class, nulls),
            Op::IsInstance(nulls) => {
                classes::class_with_id(operands[1].bits() as u32).is_some_and(|class| is_instance(class, nulls))
            }
            op => unreachable!("{op:?} is no value of the bytecode's"),
        }
    }
}

fn compare(relation: Relation, ty: Type, left: Slot, right: Slot) -> bool {
    let order = match ty {
        _ if relation == Relation::Below => Some(left.bits().cmp(&right.bits())),
        Type::Float => left.get::<f32>().partial_cmp(&right.get()),
        Type::Double => left.get::<f64>().partial_cmp(&right.get()),
        Type::Long => Some(left.get::<i64>().cmp(&right.get())),
        _ => Some(left.get::<i32>().cmp(&right.get())),
    };
    order.is_some_and(|order| match relation {
        Relation::Equal => order.is_eq(),
        Relation::Less | Relation::Below => order.is_lt(),
        Relation::AtMost => order.is_le(),
    })
}
