//! The cells for each bytecode.

use classfile::Constant;
use classfile::bytecode::{BinaryOp, Comparison, Condition, IfOperands, Instruction, Switch};
use runtime::{Kind, Slot, bytecode};

use super::operands::{Operand, stack_slot};
use super::{Translator, VERIFIED};
use crate::cell::{CELL_WORDS, Handler};
use crate::handlers::switches::{self, SwitchTable};
use crate::handlers::{arithmetic, arrays, branches, calls, fields, moves, objects, watched};
use crate::tables::{Origin, ProbeSort, Word};

impl<'a> Translator<'a> {
    /// Translates `instruction` and any that are fused with it, and returns the last of them.
    pub(super) fn instruction(&mut self, instruction: Instruction<'a>) -> Instruction<'a> {
        use Instruction::*;
        match instruction {
            Nop => {}
            Null => self.push_constant(Kind::Reference, Slot::ZERO),
            IntConstant(value) => self.push_constant(Kind::Int, value),
            LongConstant(value) => self.push_constant(Kind::Long, value),
            FloatConstant(value) => self.push_constant(Kind::Float, value),
            DoubleConstant(value) => self.push_constant(Kind::Double, value),
            LoadConstant(index) => self.load_constant(index),
            Load { kind, slot } => self.load(kind.into(), slot),
            Store { kind, slot } => self.store(kind.into(), slot),
            Increment { slot, amount } => return self.increment(slot, amount).unwrap_or(instruction),
            Stack(op) => self.shuffle(op),

            Binary { op, kind } => self.binary(op, kind.into()),
            Negate(kind) => self.unary(kind.into(), kind.into(), arithmetic::negation(kind.into())),
            Convert { from, to } => self.unary(from.into(), to.into(), arithmetic::conversion(from.into(), to.into())),
            Compare(comparison) => self.compare(comparison),

            If { condition, operands: IfOperands::IntAndZero | IfOperands::ReferenceAndNull, target } => {
                self.push_constant(Kind::Int, 0);
                self.branch(None, condition, target);
            }
            If { condition, target, .. } => self.branch(None, condition, target),
            Goto(target) => self.goto(target),
            Switch(switch) => self.switch(switch),
            Jsr(target) => {
                self.enter_later(self.next_pc, self.stack.len());
                self.push_constant(Kind::Int, self.next_pc as i32);
                self.goto(target);
            }
            Ret(local) => {
                self.settle_from(0);
                self.emit(branches::ret, 0, self.stack.len() as i16, self.local_slot(local));
            }
            Return(kind) => self.leave(kind.map_or(Kind::Void, Kind::from)),
            Invoke { .. } | InvokeDynamic(_) => self.invoke(instruction),

            ArrayLoad(element) => {
                let index = self.pop(Kind::Int);
                let array = self.pop(Kind::Reference);
                self.produce(element.into(), arrays::load_for(element), array, index.into());
            }
            ArrayStore(element) => {
                let value = self.pop(element.into());
                let index = self.pop(Kind::Int);
                let array = self.pop(Kind::Reference);
                self.emit(arrays::store_for(element), value, array, index.into());
            }
            ArrayLength => self.unary(Kind::Reference, Kind::Int, arrays::length),
            NewArray(_) | NewReferenceArray(_) => {
                self.unary(Kind::Int, Kind::Reference, self.unless_watched(arrays::resolve_new, watched::allocate))
            }
            NewMultiArray { dimensions, .. } => {
                let first = self.pop_in_place(dimensions.into());
                self.produce(Kind::Reference, arrays::new_multi, first, 0);
            }
            Field { op, index } => {
                let kind = bytecode::field_kind(self.source.pool, index).expect(VERIFIED);
                let value = if op.is_put() { Some(self.pop(kind)) } else { None };
                let holder = if op.is_static() { 0 } else { self.pop(Kind::Reference) };
                match value {
                    Some(value) => self.emit(fields::resolve, value, holder, 0),
                    None => self.produce(kind, fields::resolve, holder, 0),
                }
            }
            New(_) => self.produce(Kind::Reference, self.unless_watched(objects::resolve_new, watched::allocate), 0, 0),
            CheckCast(_) => {
                let object = self.slot_at(self.stack.len() - 1);
                self.emit(objects::resolve_type_test, 0, object, 0);
                self.site();
            }
            InstanceOf(_) => {
                self.unary(Kind::Reference, Kind::Int, objects::resolve_type_test);
                self.site();
            }
            Throw => self.consume_object(objects::throw),
            MonitorEnter => self.consume_object(objects::monitor_enter),
            MonitorExit => self.consume_object(objects::monitor_exit),
        }
        instruction
    }

    fn push_constant(&mut self, kind: Kind, value: impl Into<Slot>) {
        self.push(kind, Operand::Constant(value.into()));
    }

    fn load_constant(&mut self, index: u16) {
        match self.source.pool.get(index) {
            Ok(Constant::Integer(value)) => self.push_constant(Kind::Int, value),
            Ok(Constant::Long(value)) => self.push_constant(Kind::Long, value),
            Ok(Constant::Float(value)) => self.push_constant(Kind::Float, value),
            Ok(Constant::Double(value)) => self.push_constant(Kind::Double, value),
            _ => {
                let kind = bytecode::constant_kind(self.source.pool, index).expect(VERIFIED);
                self.produce(kind, moves::resolve_constant, 0, 0);
            }
        }
    }

    /// Returns the `goto` after it, if the two became one instruction.
    fn increment(&mut self, local: u16, amount: i16) -> Option<Instruction<'a>> {
        let Ok(slot) = i16::try_from(self.local_slot(local)) else {
            self.load(Kind::Int, local);
            self.push_constant(Kind::Int, i32::from(amount));
            self.binary(BinaryOp::Add, Kind::Int);
            self.store(Kind::Int, local);
            return None;
        };
        self.protect_copies(slot, Kind::Int);
        match self.peek() {
            Some((goto @ Instruction::Goto(target), length)) if target <= self.next_pc => {
                self.absorb(length);
                self.back_edge(target, Some((slot, amount)));
                return Some(goto);
            }
            _ => self.emit(arithmetic::binary_for(BinaryOp::Add, Kind::Int, true), slot, slot, amount.into()),
        }
        None
    }

    fn unary(&mut self, from: Kind, to: Kind, handler: Handler) {
        let operand = self.pop(from);
        self.produce(to, handler, operand, 0);
    }

    fn consume_object(&mut self, handler: Handler) {
        let object = self.pop(Kind::Reference);
        self.emit(handler, 0, object, 0);
    }

    fn binary(&mut self, op: BinaryOp, kind: Kind) {
        let right_kind = if op.is_shift() { Kind::Int } else { kind };
        let constant = self.pop_constant::<i32>(right_kind);
        let right = constant.unwrap_or_else(|| self.pop(right_kind).into());
        let left = self.pop(kind);
        self.produce(kind, arithmetic::binary_for(op, kind, constant.is_some()), left, right);
    }

    fn compare(&mut self, comparison: Comparison) {
        if let Some((Instruction::If { condition, operands: IfOperands::IntAndZero, target }, length)) = self.peek() {
            self.absorb(length);
            return self.branch(Some(comparison), condition, target);
        }
        let kind = comparison.kind().into();
        let right = self.pop(kind);
        let left = self.pop(kind);
        self.produce(Kind::Int, arithmetic::comparison_for(comparison), left, right.into());
    }

    /// Pops two values, which are `int`s or references if there is no `comparison`, and branches on them.
    fn branch(&mut self, comparison: Option<Comparison>, condition: Condition, target: u32) {
        let kind = comparison.map_or(Kind::Int, |comparison| comparison.kind().into());
        let constant = self.pop_constant::<i16>(kind);
        let right = constant.unwrap_or_else(|| self.pop(kind));
        let left = self.pop(kind);
        self.settle_from(0);
        // A loop is closed by a jump over a back edge.
        let inverted = target <= self.origin.pc.into();
        let condition = if inverted { condition.negated() } else { condition };
        let handler = branches::conditional_for(comparison, condition, constant.is_some(), self.source.profiling);
        self.emit_jump(handler, left, right, if inverted { self.next_pc } else { target });
        self.probe(ProbeSort::Branch { inverted });
        self.emit_data(usize::from(self.source.profiling));
        if inverted {
            self.back_edge(target, None);
        }
    }

    fn goto(&mut self, target: u32) {
        if target <= self.origin.pc.into() {
            return self.back_edge(target, None);
        }
        self.settle_from(0);
        self.emit_jump(branches::goto, 0, 0, target);
    }

    /// A jump backwards, perhaps with an `iinc` before it. While it polls, the frame counts as being at its target.
    fn back_edge(&mut self, target: u32, increment: Option<(i16, i16)>) {
        self.settle_from(0);
        let source = std::mem::replace(&mut self.origin, Origin { pc: target as u16, elided: 0 });
        let can_be_replaced = self.source.profiling && self.stack.is_empty();
        let (slot, amount) = increment.unwrap_or_default();
        self.emit_jump(branches::back_edge_for(increment.is_some(), can_be_replaced), slot, amount, target);
        if can_be_replaced {
            let word = self.emit_data(1);
            self.words.push((word, Word::Value(self.source.hot_loops)));
        }
        self.origin = source;
    }

    fn switch(&mut self, switch: Switch) {
        let key = self.pop(Kind::Int);
        self.settle_from(0);
        let handler = switches::handler_for(switch.low().is_some(), self.source.profiling);
        self.emit(handler, key, switch.cases().len() as i16, switch.low().unwrap_or(0));
        self.probe(ProbeSort::Switch);
        let table = self.emit_data((1 + switch.cases().len()) * SwitchTable::ROW_WORDS);
        for (row, (key, target)) in [(0, switch.default_target())].into_iter().chain(switch.cases()).enumerate() {
            let row = table + row * SwitchTable::ROW_WORDS;
            self.words.push((row + SwitchTable::KEY, Word::Value(key as u32)));
            if target > self.origin.pc.into() {
                self.link(row + SwitchTable::TARGET, target);
            } else {
                self.words.push((row + SwitchTable::TARGET, Word::AddressOf(self.cells.len() as u32)));
                self.back_edge(target, None);
            }
        }
    }

    /// Pops `count` operands once they are in their slots, and returns the first slot.
    fn pop_in_place(&mut self, count: usize) -> i16 {
        let first = self.stack.len() - count;
        self.settle_from(first);
        self.truncate(first);
        stack_slot(first)
    }

    /// Gives the last instruction its [`Site`](crate::profile::Site).
    fn site(&mut self) {
        self.probe(ProbeSort::Site);
        self.emit_data(CELL_WORDS);
    }

    fn invoke(&mut self, instruction: Instruction) {
        let effect = bytecode::effect(self.source.pool, instruction).expect(VERIFIED);
        let first = self.pop_in_place(effect.popped.into());
        self.emit(self.unless_watched(calls::resolve, watched::invoke), first, 0, 0);
        self.site();
        self.push(effect.pushed, Operand::Settled);
    }

    fn leave(&mut self, kind: Kind) {
        let value = if kind == Kind::Void { 0 } else { self.pop(kind) };
        if self.form == super::Form::Hooked {
            return self.emit(crate::handlers::hooked::leave, 0, value, 0);
        }
        if self.source.is_synchronized {
            self.emit(calls::unlock_method, 0, 0, 0);
        }
        self.emit_if_watched(watched::end, value);
        self.emit(calls::return_for(self.source.result), 0, value, self.local_slot(0));
    }
}
