//! Joining two classes that cannot be loaded, by the frames that the code had before it was transformed.
//!
//! Where those frames name a class for the slot, that is a supertype of both, and this is remembered for the joins that
//! the transform has added. Where nothing is known the slot is [`Type::Unjoined`], which does no harm unless it is used.

use std::rc::Rc;

use super::VerifyError;
use super::context::{Context, Mode};
use super::error::{Checked, Stop};
use super::types::{Name, Type};
use crate::attribute::{FrameChange, StackMapFrame, VerificationType};

#[derive(Clone, Copy)]
pub(super) enum Slot {
    Local(usize),
    Stack(usize),
}

/// Only its references matter, and that wide values take two slots.
struct FormerFrame {
    /// In the new code.
    offset: u32,
    locals: Rc<Vec<Type>>,
    stack: Vec<Type>,
}

#[derive(Default)]
pub(super) struct Former<'f> {
    /// The contents of the `StackMapTable`.
    table: &'f [u8],
    /// Each offset then, and now.
    moves: &'f [(u16, u16)],
    entry: Rc<Vec<Type>>,
    /// Read when it is first needed.
    frames: Option<Vec<FormerFrame>>,
}

impl<'f> Former<'f> {
    pub fn new(table: &'f [u8], moves: &'f [(u16, u16)], entry: Rc<Vec<Type>>) -> Self {
        Self { table, moves, entry, frames: None }
    }

    /// The type that a slot has at `offset`, where two paths bring these.
    #[inline]
    pub fn join(
        &mut self,
        context: &mut Context<'_>,
        first: Type,
        second: Type,
        offset: u32,
        slot: Slot,
    ) -> Checked<Type> {
        if first == second {
            return Ok(first);
        }
        match context.join(first, second) {
            Err(stop) if context.mode == Mode::Compute && *stop.0 == VerifyError::Hierarchy(()) => {
                self.join_without_loading(context, [first, second], offset, slot)
            }
            joined => joined,
        }
    }

    fn join_without_loading(
        &mut self,
        context: &mut Context<'_>,
        met: [Type; 2],
        offset: u32,
        slot: Slot,
    ) -> Checked<Type> {
        if self.frames.is_none() {
            self.frames = Some(self.read(context)?);
        }
        let frames = self.frames.as_deref().unwrap_or_default();
        let frame =
            frames[..frames.partition_point(|frame| frame.offset <= offset)].last().filter(|it| it.offset == offset);
        let former = frame.and_then(|frame| match slot {
            Slot::Local(slot) => frame.locals.get(slot),
            Slot::Stack(position) => frame.stack.get(position),
        });
        if let Some(&former @ Type::Reference(..)) = former {
            met.into_iter().try_for_each(|class| context.note_supertype(class, former))?;
            return Ok(former);
        }
        for [class, supertype] in [met, [met[1], met[0]]] {
            if context.is_evident_supertype(class, supertype)? {
                return Ok(supertype);
            }
        }
        Ok(Type::Unjoined(context.missing))
    }

    /// A table that is damaged counts up to its first fault.
    fn read(&self, context: &mut Context<'_>) -> Checked<Vec<FormerFrame>> {
        let (mut frames, mut rest) = (Vec::new(), self.table.get(2..).unwrap_or_default());
        let (mut locals, mut next_offset) = (self.entry.clone(), 0);
        while let Ok((after, StackMapFrame { offset_delta, change, .. })) = StackMapFrame::parse(rest) {
            let mut stack = Vec::new();
            match change {
                FrameChange::Same => {}
                FrameChange::SameWithStack(value) => append(context, [value], &mut stack),
                FrameChange::Chop(count) => {
                    let locals = Rc::make_mut(&mut locals);
                    for _ in 0..count {
                        locals.pop_if(|last| *last == Type::Half);
                        locals.pop();
                    }
                }
                FrameChange::Append(more) => append(context, more, Rc::make_mut(&mut locals)),
                FrameChange::Full { locals: all, stack: values } => {
                    locals = Rc::default();
                    append(context, all, Rc::make_mut(&mut locals));
                    append(context, values, &mut stack);
                }
            }
            context.spend(16 * (1 + locals.len()))?;
            let then = next_offset + u32::from(offset_delta);
            if let Ok(position) = self.moves.binary_search_by_key(&then, |&(then, _)| then.into()) {
                frames.push(FormerFrame { offset: self.moves[position].1.into(), locals: locals.clone(), stack });
            }
            (rest, next_offset) = (after, then.saturating_add(1).min(u16::MAX.into()));
        }
        Ok(frames)
    }
}

fn append(context: &mut Context<'_>, values: impl IntoIterator<Item = VerificationType>, slots: &mut Vec<Type>) {
    for value in values {
        let slot = match value {
            VerificationType::Long | VerificationType::Double => Type::Long,
            VerificationType::Object(class) => context.class_type(class).unwrap_or(Type::Top),
            _ => Type::Top,
        };
        slots.extend(slot.slots());
    }
}

/// Arrays are related as their elements are.
fn elements(class: Type, supertype: Type) -> (Type, Type) {
    match (class, supertype) {
        (Type::Reference(depth, class), Type::Reference(other_depth, supertype)) if depth == other_depth => {
            (Type::Reference(0, class), Type::Reference(0, supertype))
        }
        pair => pair,
    }
}

impl Context<'_> {
    fn note_supertype(&mut self, class: Type, supertype: Type) -> Checked {
        let pair = elements(class, supertype);
        self.spend(self.evident_supertypes.len())?;
        if class != supertype && !self.evident_supertypes.contains(&pair) {
            self.evident_supertypes.push(pair);
        }
        Ok(())
    }

    fn is_evident_supertype(&mut self, class: Type, supertype: Type) -> Checked<bool> {
        let (class, supertype) = elements(class, supertype);
        let mut reached = vec![class];
        let mut next = 0;
        while let Some(&class) = reached.get(next) {
            self.spend(self.evident_supertypes.len() * reached.len())?;
            for &(below, above) in &self.evident_supertypes {
                if below == class && !reached.contains(&above) {
                    reached.push(above);
                }
            }
            next += 1;
        }
        Ok(reached.contains(&supertype))
    }

    /// The hierarchy's own error for a class that it has failed to load.
    #[cold]
    pub fn lacks(&mut self, missing: Name) -> Stop {
        let failure = self.load(missing).err();
        failure
            .unwrap_or_else(|| Stop::refused(format_args!("Class {} did not load at first", self.names.text(missing))))
    }
}
