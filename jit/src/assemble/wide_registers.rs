//! What a method that uses the whole of the vector registers must do about code that knows nothing of them.
//!
//! The stubs preserve only a word of each. So around a helper the method keeps them all in its own frame, after its slots,
//! where deoptimisation finds them too. And it clears their upper halves before other code runs, which they would slow down.

use super::Writer;
use crate::graph::{VECTOR_BYTES, VECTOR_WORDS};
use crate::lir::{Form, Function, Place};
use crate::machine::{Location, WORD_BYTES};
use crate::x86_64::opcodes::*;
use crate::x86_64::{Assembler, Label, Memory, RBP, Register, RegisterSet, SCRATCH, Size};

/// The method's own routines for that.
#[derive(Clone, Copy)]
pub(super) struct WideRegisters {
    pub save: Label,
    pub restore: Label,
}

impl WideRegisters {
    pub const SLOTS: usize = 16 * VECTOR_WORDS;

    pub fn if_used(function: &Function, out: &mut Assembler) -> Option<WideRegisters> {
        out.uses_vex = function.values.values().any(|value| value.form == Form::Vector);
        if out.uses_vex { Some(WideRegisters { save: out.new_label(), restore: out.new_label() }) } else { None }
    }
}

impl Writer<'_> {
    /// The slot with one of a vector's words. Addresses fall as the numbers of slots rise.
    fn slot_of_word(&self, vector: Place, word: usize) -> usize {
        let first = match vector {
            Place::Slot(value) => self.allocation.slots[value],
            _ => self.allocation.slot_count + usize::from(super::moves::register(vector).number()) * VECTOR_WORDS,
        };
        first + VECTOR_WORDS - 1 - word
    }

    pub(super) fn location_of_word(&self, vector: Place, word: usize) -> Location {
        Location::slot(self.slot_of_word(vector, word))
    }

    fn memory_of_word(&self, vector: Place, word: usize) -> Memory {
        Memory::at(RBP, -(Location::depth_of_slot(self.slot_of_word(vector, word)) as i32))
    }

    pub(super) fn move_vector(&mut self, from: Place, to: Place) {
        match (from, to) {
            // No path that reads it comes this way.
            (Place::Constant(_), _) => {}
            (Place::Register(source), Place::Register(target)) if source == target => {}
            (Place::Register(source), Place::Register(target)) => self.out.vector(MOVDQU, VECTOR_BYTES, target, source),
            (_, Place::Register(target)) => self.out.vector(MOVDQU, VECTOR_BYTES, target, self.memory_of_word(from, 0)),
            (Place::Register(source), _) => self.store_whole(source, to),
            // The floating-point scratch register may be in the middle of a shuffle.
            _ => {
                for word in 0..VECTOR_BYTES / WORD_BYTES {
                    self.out.two(MOV, Size::Long, SCRATCH, self.memory_of_word(from, word));
                    self.out.two(MOV_STORE, Size::Long, SCRATCH, self.memory_of_word(to, word));
                }
            }
        }
    }

    fn store_whole(&mut self, source: Register, to: Place) {
        self.out.vector(MOVDQU_STORE, VECTOR_BYTES, source, self.memory_of_word(to, 0));
    }

    pub(super) fn clear_upper_halves(&mut self) {
        if self.wide_registers.is_some() {
            self.out.bytes(VZEROUPPER);
        }
    }

    pub(super) fn write_wide_routines(&mut self) {
        let Some(WideRegisters { save, restore }) = self.wide_registers else { return };
        self.out.place(save);
        for register in RegisterSet::FLOATS.iter() {
            self.store_whole(register, Place::Register(register));
        }
        self.out.bytes(VZEROUPPER);
        self.out.bytes(RET);
        self.out.place(restore);
        for register in RegisterSet::FLOATS.iter() {
            self.out.vector(MOVDQU, VECTOR_BYTES, register, self.memory_of_word(Place::Register(register), 0));
        }
        self.out.bytes(RET);
    }
}
