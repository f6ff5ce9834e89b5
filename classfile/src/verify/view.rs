//! The verifier's findings for others to read: the type of each slot before each instruction.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use super::error::Checked;
use super::method::Body;
use super::types::Type;
use crate::JavaString;

/// The type of one local variable or one slot of the operand stack.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SlotType {
    /// Nothing that may be used.
    Top,
    /// An `int` or a narrower type.
    Int,
    /// A `float`.
    Float,
    /// A `long`.
    Long,
    /// A `double`.
    Double,
    /// The slot after a `Long` or a `Double`.
    SecondHalf,
    /// The null reference.
    Null,
    /// A constructor's `this`, before it has called another constructor.
    UninitializedThis,
    /// What the `new` at this offset made, before its constructor has run.
    Uninitialized(u32),
    /// Where the subroutine that starts at this offset returns to.
    ReturnAddress(u32),
    /// An instance of the class with this name, `java/lang/String` or `[I`, or else null.
    Reference(JavaString),
}

/// The types in one method, from [`method_types`](super::method_types).
#[derive(Clone, Debug)]
pub struct MethodTypes {
    max_locals: usize,
    /// Each type that occurs, with `Top` first. The lists below hold positions in this one.
    types: Vec<SlotType>,
    /// The distinct lists of locals, each without the `Top`s that end it.
    locals: Vec<Vec<u32>>,
    /// For each offset, the position of its locals, and its stack.
    frames: BTreeMap<u32, (usize, Vec<u32>)>,
}

/// The types of the slots just before one instruction runs.
#[derive(Clone, Copy)]
pub struct FrameTypes<'a> {
    method: &'a MethodTypes,
    locals: &'a [u32],
    stack: &'a [u32],
}

impl MethodTypes {
    pub(super) fn record(mut body: Body<'_, '_>) -> Checked<Self> {
        body.record = Some(BTreeMap::new());
        body.verify()?;
        let mut types = vec![SlotType::Top];
        let mut positions = HashMap::from([(Type::Top, 0)]);
        let mut number = |slots: &[Type]| -> Vec<u32> {
            let mut position = |slot| {
                *positions.entry(slot).or_insert_with(|| {
                    types.push(body.context.names.spell(slot));
                    types.len() as u32 - 1
                })
            };
            let is_orphan = |at: usize| slots[at] == Type::Half && (at == 0 || !slots[at - 1].is_wide());
            (0..slots.len()).map(|at| if is_orphan(at) { 0 } else { position(slots[at]) }).collect()
        };
        let mut locals = Vec::new();
        let mut frames = BTreeMap::new();
        let mut last_locals = std::ptr::null();
        for (&pc, frame) in body.record.iter().flatten() {
            if !std::ptr::eq(last_locals, &*frame.locals) {
                last_locals = &*frame.locals;
                locals.push(number(&frame.locals));
            }
            frames.insert(pc, (locals.len() - 1, number(&frame.stack)));
        }
        Ok(Self { max_locals: body.code.max_locals.into(), types, locals, frames })
    }

    /// The types before the instruction at `offset`. Dead code in an old class has none.
    pub fn at(&self, offset: u32) -> Option<FrameTypes<'_>> {
        let (locals, stack) = self.frames.get(&offset)?;
        Some(FrameTypes { method: self, locals: &self.locals[*locals], stack })
    }
}

impl<'a> FrameTypes<'a> {
    /// Every local variable, from slot 0 up to `max_locals`.
    pub fn locals(self) -> impl ExactSizeIterator<Item = &'a SlotType> {
        let position = move |slot| self.locals.get(slot).map_or(0, |&position: &u32| position as usize);
        (0..self.method.max_locals).map(move |slot| &self.method.types[position(slot)])
    }

    /// The operand stack, from its bottom.
    pub fn stack(self) -> impl ExactSizeIterator<Item = &'a SlotType> {
        self.stack.iter().map(|&position| &self.method.types[position as usize])
    }
}

impl fmt::Debug for FrameTypes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (locals, stack): (Vec<_>, Vec<_>) = (self.locals().collect(), self.stack().collect());
        f.debug_struct("FrameTypes").field("locals", &locals).field("stack", &stack).finish()
    }
}

impl fmt::Display for SlotType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Top => f.write_str("top"),
            Self::Int => f.write_str("int"),
            Self::Float => f.write_str("float"),
            Self::Long => f.write_str("long"),
            Self::Double => f.write_str("double"),
            Self::SecondHalf => f.write_str("half of a long or double"),
            Self::Null => f.write_str("null"),
            Self::UninitializedThis => f.write_str("uninitializedThis"),
            Self::Uninitialized(offset) => write!(f, "uninitialized({offset})"),
            Self::ReturnAddress(offset) => write!(f, "returnAddress({offset})"),
            Self::Reference(name) => name.fmt(f),
        }
    }
}
