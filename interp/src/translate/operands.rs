//! The operand stack at translation time. A load or a constant costs no instruction until its value is needed in its slot.

use classfile::bytecode::StackOp;
use runtime::{Kind, Slot};

use super::Translator;
use crate::cell::Handler;
use crate::frame::STACK_BASE;
use crate::handlers::moves;
use crate::tables::Word;

/// Where the value at one position of the stack is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    /// In the position's own slot. The second half of a `long` or `double` counts as this, and holds nothing.
    Settled,
    /// In a local, or in a lower position.
    Copy(i16),
    Constant(Slot),
}

pub(super) fn stack_slot(position: usize) -> i16 {
    (STACK_BASE as usize + position) as i16
}

impl Translator<'_> {
    pub(super) fn reset_stack(&mut self, depth: usize) {
        self.stack.clear();
        self.stack.resize(depth, Operand::Settled);
        self.elided = 0;
    }

    /// The slot of the next operand to be pushed.
    pub(super) fn free_slot(&self) -> i16 {
        stack_slot(self.stack.len())
    }

    pub(super) fn push(&mut self, kind: Kind, operand: Operand) {
        let position = self.stack.len();
        self.stack.extend([operand, Operand::Settled].into_iter().take(kind.slots().into()));
        self.max_stack = self.max_stack.max(self.stack.len());
        self.producer = None;
        match 1u16.checked_shl(position as u32) {
            _ if operand == Operand::Settled => {}
            Some(bit) => self.elided |= bit,
            None => self.settle(position),
        }
    }

    pub(super) fn truncate(&mut self, depth: usize) {
        self.stack.truncate(depth);
        self.elided &= !u16::MAX.checked_shl(depth as u32).unwrap_or(0);
    }

    /// The slot that holds the value at `position`.
    pub(super) fn slot_at(&mut self, position: usize) -> i16 {
        if let Operand::Copy(slot) = self.stack[position] {
            return slot;
        }
        self.settle(position);
        stack_slot(position)
    }

    /// Pops a value, and returns a slot that holds it.
    pub(super) fn pop(&mut self, kind: Kind) -> i16 {
        let position = self.stack.len() - usize::from(kind.slots());
        let slot = self.slot_at(position);
        self.truncate(position);
        slot
    }

    /// Pops the top value if it is an `int`, `long` or reference constant that fits a `T`.
    pub(super) fn pop_constant<T: TryFrom<i64>>(&mut self, kind: Kind) -> Option<T> {
        let position = self.stack.len() - usize::from(kind.slots());
        let value = match (self.stack[position], kind) {
            (Operand::Constant(value), Kind::Long) => value.get::<i64>(),
            (Operand::Constant(value), Kind::Int | Kind::Reference) => value.get::<i32>().into(),
            _ => return None,
        };
        let constant = T::try_from(value).ok()?;
        self.truncate(position);
        Some(constant)
    }

    /// Emits an instruction that writes its result to slot `a`, and pushes that.
    pub(super) fn produce(&mut self, kind: Kind, handler: Handler, b: i16, c: i32) {
        self.emit(handler, self.free_slot(), b, c);
        self.push(kind, Operand::Settled);
        self.producer = Some(self.cells.len() - 1);
    }

    fn emit_move(&mut self, target: i16, source: Operand, own_slot: i16) {
        match source {
            Operand::Settled if target == own_slot => {}
            Operand::Settled => self.emit(moves::copy, target, 0, own_slot.into()),
            Operand::Copy(slot) => self.emit(moves::copy, target, 0, slot.into()),
            Operand::Constant(value) => {
                let (low, high) = (value.bits() as u32, (value.bits() >> 32) as u32);
                match (low, high) {
                    (_, 0) => self.emit(moves::constant, target, 0, low as i32),
                    (0, _) => self.emit(moves::high_constant, target, 0, high as i32),
                    _ => {
                        self.emit(moves::wide_constant, target, 0, low as i32);
                        let word = self.emit_data(1);
                        self.words.push((word, Word::Value(high)));
                    }
                }
            }
        }
    }

    fn mark_settled(&mut self, position: usize) -> Operand {
        let bit = 1u16.checked_shl(position as u32).unwrap_or(0);
        self.elided &= !bit;
        self.origin.elided &= !bit;
        std::mem::replace(&mut self.stack[position], Operand::Settled)
    }

    fn settle(&mut self, position: usize) {
        let operand = self.mark_settled(position);
        self.emit_move(stack_slot(position), operand, stack_slot(position));
    }

    /// Puts the operands from `first` upwards in their slots.
    pub(super) fn settle_from(&mut self, first: usize) {
        // Those above the lowest 16 are always there.
        for position in first..self.stack.len().min(u16::BITS as usize) {
            if let [Operand::Copy(lower), Operand::Copy(upper), ..] = self.stack[position..] {
                self.mark_settled(position);
                self.mark_settled(position + 1);
                self.emit(moves::copy_two, stack_slot(position), lower, upper.into());
            }
            self.settle(position);
        }
    }

    /// The slot of a local. Those that are too far for 16 bits are only ever copied, through operand `c`.
    pub(super) fn local_slot(&self, local: u16) -> i32 {
        let shadows = if self.has_subroutines { self.source.code.max_locals } else { 0 };
        self.shadow_slot(local) - i32::from(shadows)
    }

    /// The shadows lie between the locals and the frame pointer.
    pub(super) fn shadow_slot(&self, local: u16) -> i32 {
        i32::from(local) - i32::from(self.source.code.max_locals)
    }

    /// Brings the shadow of a local up to date with the store that comes next.
    fn store_shadow(&mut self, kind: Kind, local: u16) {
        if kind == Kind::Reference {
            let source = self.slot_at(self.stack.len() - 1);
            return self.emit(moves::copy_far, source, 0, self.shadow_slot(local));
        }
        for half in 0..kind.slots() {
            self.emit(moves::clear_far, 0, 0, self.shadow_slot(local + half));
        }
    }

    pub(super) fn load(&mut self, kind: Kind, local: u16) {
        match i16::try_from(self.local_slot(local)) {
            Ok(slot) => self.push(kind, Operand::Copy(slot)),
            Err(_) => self.produce(kind, moves::copy, 0, self.local_slot(local)),
        }
    }

    /// Settles the operands that stand for the value which `kind` slots from `first` are about to lose.
    pub(super) fn protect_copies(&mut self, first: i16, kind: Kind) {
        for position in 0..self.stack.len().min(u16::BITS as usize) {
            if matches!(self.stack[position], Operand::Copy(slot) if (first..first + kind.slots() as i16).contains(&slot))
            {
                self.settle(position);
            }
        }
    }

    pub(super) fn store(&mut self, kind: Kind, local: u16) {
        if self.has_subroutines {
            self.store_shadow(kind, local);
        }
        let Ok(target) = i16::try_from(self.local_slot(local)) else {
            let source = self.pop(kind);
            return self.emit(moves::copy_far, source, 0, self.local_slot(local));
        };
        let position = self.stack.len() - usize::from(kind.slots());
        let operand = self.stack[position];
        self.truncate(position);
        self.protect_copies(target, kind);
        match self.producer.take().filter(|&cell| self.cells[cell].a == stack_slot(position)) {
            Some(cell) => self.cells[cell].a = target,
            None => self.emit_move(target, operand, stack_slot(position)),
        }
    }

    pub(super) fn shuffle(&mut self, op: StackOp) {
        let (popped, pushed) = op.effect();
        let base = self.stack.len() - popped;
        let copy = |translator: &mut Self, to: usize, from: usize| {
            translator.emit(moves::copy, stack_slot(base + to), 0, stack_slot(base + from).into());
        };
        match op {
            StackOp::Pop | StackOp::Pop2 => self.truncate(base),
            StackOp::Dup | StackOp::Dup2 => {
                for position in base..base + popped {
                    let operand = self.stack[position];
                    self.push(
                        Kind::Int,
                        if operand == Operand::Settled { Operand::Copy(stack_slot(position)) } else { operand },
                    );
                }
            }
            _ => {
                // Shift the operands up to make room, and copy the top ones down. A swap is a `dup_x1` and a `pop`.
                self.settle_from(base);
                let inserted = (pushed.len() - popped).max(1);
                for index in (0..popped).rev() {
                    copy(self, index + inserted, index);
                }
                for index in 0..inserted {
                    copy(self, index, popped + index);
                }
                for _ in popped..pushed.len() {
                    self.push(Kind::Int, Operand::Settled);
                }
            }
        }
        self.producer = None;
    }
}
