//! Moving values between registers, slots and constants, one at a time or all at once.

use smallvec::SmallVec;

use super::Writer;
use crate::lir::{Form, Move, Place, Placed, Value};
use crate::machine::Location;
use crate::x86_64::opcodes::*;
use crate::x86_64::{FLOAT_SCRATCH, Memory, Operand, RBP, Register, SCRATCH, Size};

/// The register of an input that has demanded one.
pub(super) fn register(place: Place) -> Register {
    match place {
        Place::Register(register) => register,
        _ => unreachable!("the input is in a register"),
    }
}

/// The constant, if an instruction on values of this size has room for it.
pub(super) fn immediate(place: Place, size: Size) -> Option<i32> {
    match place {
        Place::Constant(bits) if size != Size::Long => Some(bits as i32),
        Place::Constant(bits) => bits.try_into().ok(),
        _ => None,
    }
}

fn scratch_for(form: Form) -> Register {
    if form.is_floating() { FLOAT_SCRATCH } else { SCRATCH }
}

impl Writer<'_> {
    fn slot(&self, value: Value) -> Memory {
        Memory::at(RBP, -(Location::depth_of_slot(self.allocation.slots[value]) as i32))
    }

    pub(super) fn location(&self, place: Place) -> Location {
        match place {
            Place::Slot(value) => Location::slot(self.allocation.slots[value]),
            _ => Location::register(register(place)),
        }
    }

    /// An integer constant goes in the scratch register. The flags stay as they are.
    pub(super) fn operand(&mut self, form: Form, place: Place) -> Operand {
        match place {
            Place::Register(register) => register.into(),
            Place::Slot(value) => self.slot(value).into(),
            Place::Constant(bits) if form.is_floating() => self.float_constant(bits),
            Place::Constant(bits) => {
                self.out.load_constant(SCRATCH, bits);
                SCRATCH.into()
            }
        }
    }

    /// It fills a whole vector, since some instructions read one.
    pub(super) fn float_constant(&mut self, bits: i64) -> Operand {
        let known = self.constants.get(&bits).copied();
        let label = known.unwrap_or_else(|| self.data(16, |out, _| out.bytes(&u128::from(bits as u64).to_le_bytes())));
        self.constants.insert(bits, label);
        Operand::Data(label)
    }

    /// It may change the flags.
    pub(super) fn load(&mut self, form: Form, target: Register, from: Place) {
        match from {
            Place::Constant(0) => self.out.two(if form.is_floating() { XORPS } else { XOR }, Size::Int, target, target),
            _ => self.load_keeping_flags(form, target, from),
        }
    }

    pub(super) fn load_keeping_flags(&mut self, form: Form, target: Register, from: Place) {
        match from {
            Place::Constant(bits) if !form.is_floating() => self.out.load_constant(target, bits),
            _ => {
                let source = self.operand(form, from);
                self.load_from(form, target, source);
            }
        }
    }

    pub(super) fn load_from(&mut self, form: Form, target: Register, source: Operand) {
        match source {
            Operand::Register(source) if source == target => {}
            Operand::Register(_) if form.is_floating() => self.out.two(MOVAPS, Size::Int, target, source),
            _ if form.is_floating() => self.out.two(MOVSS.double_if(form == Form::Double), Size::Int, target, source),
            _ => self.out.two(MOV, form.size(), target, source),
        }
    }

    pub(super) fn store(&mut self, form: Form, target: Memory, from: Place) {
        if let Some(constant) = immediate(from, form.size()) {
            return self.out.store_constant(form.size(), target, constant);
        }
        let Place::Register(source) = from else {
            // Only bits are moved, so the integer one serves for all. The other may be in the middle of a shuffle.
            let bits = if form.size() == Size::Long { Form::Long } else { Form::Int };
            self.load(bits, SCRATCH, from);
            return self.store(bits, target, Place::Register(SCRATCH));
        };
        if source.is_floating() {
            self.out.two(MOVSS_STORE.double_if(form == Form::Double), Size::Int, source, target);
        } else {
            self.out.two(MOV_STORE, form.size(), source, target);
        }
    }

    pub(super) fn save(&mut self, value: Value, register: Register) {
        self.write_move(Move {
            form: self.function.form(value),
            from: Place::Register(register),
            to: Place::Slot(value),
        });
    }

    pub(super) fn copy(&mut self, it: &Placed) {
        let (from, to) = (self.input_form(it, 0), self.output_form(it));
        match it.inputs[0] {
            // Even within one register, this clears the upper half.
            Place::Register(source) if from.size() == Size::Long && to.size() == Size::Int => {
                self.out.two(MOV, Size::Int, it.output, source)
            }
            Place::Constant(bits) if to.size() == Size::Int => {
                self.load(to, it.output, Place::Constant((bits as u32).into()))
            }
            source => self.load(if to.size() == Size::Int { to } else { from }, it.output, source),
        }
    }

    pub(super) fn write_move(&mut self, Move { form, from, to }: Move) {
        match (from, to) {
            _ if form == Form::Vector => self.move_vector(from, to),
            // A cycle of integers may have been broken through the floating-point scratch register.
            (Place::Register(source), Place::Register(target)) if source.is_floating() && !target.is_floating() => {
                self.out.two(MOVD_STORE, Size::Long, source, target)
            }
            (Place::Register(source), Place::Register(target)) if !source.is_floating() && target.is_floating() => {
                self.out.two(MOVD, Size::Long, target, source)
            }
            (_, Place::Register(target)) => self.load(form, target, from),
            (Place::Register(FLOAT_SCRATCH), Place::Slot(value)) => {
                self.store(as_floating(form), self.slot(value), from)
            }
            (_, Place::Slot(value)) => self.store(form, self.slot(value), from),
            (_, Place::Constant(_)) => unreachable!("nothing moves to a constant"),
        }
    }

    fn is_same(&self, first: Place, second: Place) -> bool {
        match (first, second) {
            (Place::Slot(first), Place::Slot(second)) => self.allocation.slots[first] == self.allocation.slots[second],
            _ => first == second,
        }
    }

    /// Makes the moves as if all were read before any is written. A move waits until no other needs what it overwrites;
    /// and where all wait for one another, one value steps aside into a scratch register.
    pub(super) fn shuffle(&mut self, moves: &[Move]) {
        let mut waiting: SmallVec<[Move; 8]> =
            moves.iter().copied().filter(|it| !self.is_same(it.from, it.to)).collect();
        while !waiting.is_empty() {
            let is_needed = |place: Place| waiting.iter().any(|other| self.is_same(other.from, place));
            if let Some(ready) = waiting.iter().position(|it| !is_needed(it.to)) {
                self.write_move(waiting.swap_remove(ready));
                continue;
            }
            let Move { form, from, .. } = waiting[0];
            // A move from one slot to another needs the integer one.
            let has_slots = waiting.iter().any(|it| matches!((it.from, it.to), (Place::Slot(_), Place::Slot(_))));
            let aside = Place::Register(if has_slots { FLOAT_SCRATCH } else { scratch_for(form) });
            let is_floating_load = has_slots && matches!(from, Place::Slot(_));
            self.write_move(Move { form: if is_floating_load { as_floating(form) } else { form }, from, to: aside });
            for it in waiting.iter_mut().filter(|it| self.is_same(it.from, from)) {
                it.from = aside;
            }
        }
    }
}

/// The floating-point form of the same size.
fn as_floating(form: Form) -> Form {
    match form {
        Form::Vector => Form::Vector,
        _ if form.size() == Size::Long => Form::Double,
        _ => Form::Float,
    }
}
