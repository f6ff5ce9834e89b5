//! The types of a method's locals and operand stack at one instruction, and the moves between them.

use std::rc::Rc;

use super::context::Mode;
use super::error::Checked;
use super::method::Body;
use super::types::Type;
use crate::bytecode::StackOp;

pub(super) const BAD_OPERAND: &str = "Bad type on operand stack";

/// Invariant: a `Half` follows each `Long` and `Double`.
#[derive(Clone, Default)]
pub(super) struct Frame {
    /// Shared between frames until one changes it. The locals past its end are `Top`.
    pub locals: Rc<Vec<Type>>,
    pub stack: Vec<Type>,
    /// Whether this is a constructor that has yet to call another.
    pub is_unconstructed: bool,
}

impl Frame {
    pub fn local(&self, slot: usize) -> Type {
        self.locals.get(slot).copied().unwrap_or(Type::Top)
    }

    pub fn size(&self) -> usize {
        self.locals.len() + self.stack.len()
    }
}

impl Body<'_, '_> {
    #[inline]
    pub fn push(&mut self, value: Type) -> Checked {
        self.frame.stack.push(value);
        if value.is_wide() {
            self.frame.stack.push(Type::Half);
        }
        self.note_depth()
    }

    #[inline]
    pub fn note_depth(&mut self) -> Checked {
        require!(self.frame.stack.len() <= self.code.max_stack.into(), "Operand stack overflow");
        self.deepest = self.deepest.max(self.frame.stack.len());
        Ok(())
    }

    /// Pops one value, whatever it is.
    #[inline]
    pub fn pop_any(&mut self) -> Checked<Type> {
        let mut value = self.frame.stack.pop();
        if value == Some(Type::Half) {
            value = self.frame.stack.pop();
        }
        require!(value.is_some(), "Operand stack underflow");
        Ok(value.unwrap_or(Type::Top))
    }

    /// Pops a value that must fit `expected`, and gives its own type.
    #[inline]
    pub fn pop(&mut self, expected: Type) -> Checked<Type> {
        let found = self.pop_any()?;
        if self.context.fits(found, expected)? {
            return Ok(found);
        }
        Err(self.context.mismatch(BAD_OPERAND, expected, found))
    }

    /// Pops a value that `accepts` must hold for.
    #[inline]
    pub fn pop_where(&mut self, expected: &str, accepts: impl FnOnce(Type) -> bool) -> Checked<Type> {
        let found = self.pop_any()?;
        if accepts(found) { Ok(found) } else { Err(self.context.unexpected(BAD_OPERAND, expected, found)) }
    }

    pub fn pop_reference(&mut self) -> Checked<Type> {
        self.pop_where("a reference", Type::is_reference)
    }

    pub fn shuffle(&mut self, op: StackOp) -> Checked {
        let (popped, pushed) = op.effect();
        require!(self.frame.stack.len() >= popped, "Operand stack underflow");
        let base = self.frame.stack.len() - popped;
        let mut slots = [Type::Top; 4];
        slots[..popped].copy_from_slice(&self.frame.stack[base..]);
        // The slots move as two groups, which start at 0 and at the first slot to be pushed.
        let splits = [0, pushed.first().copied().unwrap_or(0)].iter().any(|&start| slots[start] == Type::Half);
        if splits || (self.context.mode == Mode::Check && slots[..popped].contains(&Type::Top)) {
            return Err(self.context.unexpected(
                BAD_OPERAND,
                "whole values",
                if splits { Type::Half } else { Type::Top },
            ));
        }
        self.frame.stack.truncate(base);
        self.frame.stack.extend(pushed.iter().map(|&position| slots[position]));
        self.note_depth()
    }

    /// The locals, to be changed, and at least `length` of them.
    pub fn locals_mut(&mut self, length: usize) -> Checked<&mut [Type]> {
        let present = self.frame.locals.len();
        let copied = if Rc::strong_count(&self.frame.locals) > 1 { present } else { 0 };
        self.context.spend(copied + length.saturating_sub(present))?;
        self.handlers_are_current = false;
        let locals = Rc::make_mut(&mut self.frame.locals);
        locals.resize(present.max(length), Type::Top);
        Ok(locals)
    }

    pub fn store(&mut self, slot: u16, value: Type) -> Checked {
        let slot = usize::from(slot);
        if self.frame.local(slot) == value {
            return Ok(());
        }
        let end = slot + 1 + usize::from(value.is_wide());
        let locals = self.locals_mut(end)?;
        if slot > 0 && locals[slot - 1].is_wide() {
            locals[slot - 1] = Type::Top;
        }
        locals[end - 1] = Type::Half;
        locals[slot] = value;
        if let Some(orphan @ Type::Half) = locals.get_mut(end) {
            *orphan = Type::Top;
        }
        Ok(())
    }

    /// Changes the type of every slot that `applies` holds for.
    pub fn replace(&mut self, applies: impl Fn(Type) -> bool, new: Type) -> Checked {
        self.context.spend(self.frame.size())?;
        let replace_in = |slots: &mut [Type]| {
            for slot in slots {
                if applies(*slot) {
                    *slot = new;
                }
            }
        };
        replace_in(&mut self.frame.stack);
        if self.frame.locals.iter().any(|&slot| applies(slot)) {
            replace_in(self.locals_mut(0)?);
        }
        Ok(())
    }
}
