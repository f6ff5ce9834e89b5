//! The machine code for loads, stores, the write barrier, atomic operations, and what lock words hold.

use runtime::threads::monitor;
use runtime::{Kind, Object};

use super::Writer;
use super::moves::{immediate, register};
use crate::graph::{Helper, Nulls};
use crate::lir::{Address, Base, Form, Op, Place, Placed};
use crate::x86_64::opcodes::*;
use crate::x86_64::{Condition, Memory, RAX, RSP, SCRATCH, Size, THREAD};

fn size_of_kind(kind: Kind) -> Size {
    match kind.size() {
        1 => Size::Byte,
        2 => Size::Short,
        4 => Size::Int,
        _ => Size::Long,
    }
}

fn last_input(it: &Placed) -> Place {
    it.inputs[it.inputs.len() - 1]
}

impl Writer<'_> {
    /// At this offset in what the first input names.
    pub(super) fn in_first(&self, it: &Placed, offset: i32) -> Memory {
        let base = register(it.inputs[0]);
        match self.input_form(it, 0) {
            Form::Reference => Memory::scaled(base, gc::REF_SHIFT as u8, offset),
            _ => Memory::at(base, offset),
        }
    }

    pub(super) fn memory(&self, Address { base, index_shift, displacement }: Address, it: &Placed) -> Memory {
        let memory = match base {
            Base::Value => self.in_first(it, displacement),
            Base::Low => Memory::low(displacement as u32),
            Base::Thread => Memory::at(THREAD, displacement),
            Base::Outgoing => Memory::at(RSP, displacement),
        };
        index_shift.map_or(memory, |shift| memory.indexed(register(it.inputs[usize::from(base == Base::Value)]), shift))
    }

    pub(super) fn load_field(&mut self, kind: Kind, address: Address, it: &Placed) {
        let memory = self.memory(address, it);
        let opcode = match kind {
            Kind::Boolean => MOVZX_BYTE,
            Kind::Byte => MOVSX_BYTE,
            Kind::Char => MOVZX_SHORT,
            Kind::Short => MOVSX_SHORT,
            _ => return self.load_from(self.output_form(it), it.output, memory.into()),
        };
        self.out.two(opcode, Size::Int, it.output, memory);
    }

    pub(super) fn store_field(&mut self, kind: Kind, address: Address, it: &Placed) {
        let memory = self.memory(address, it);
        let value = last_input(it);
        match (size_of_kind(kind), immediate(value, size_of_kind(kind))) {
            (size, Some(constant)) => self.out.store_constant(size, memory, constant),
            (Size::Byte, _) => self.out.two(MOV_STORE_BYTE, Size::Byte, register(value), memory),
            (Size::Short, _) => self.out.two(MOV_STORE, Size::Short, register(value), memory),
            _ => self.store(self.input_form(it, it.inputs.len() - 1), memory, value),
        }
    }

    pub(super) fn dirty_card(&mut self, address: Address, it: &Placed) {
        let memory = self.memory(address, it);
        self.out.two(LEA, Size::Long, SCRATCH, memory);
        self.out.shift(SHR, Size::Long, SCRATCH, gc::CARD_SHIFT as u8);
        self.out.store_constant(Size::Byte, Memory::at(SCRATCH, gc::card_table() as i32), gc::DIRTY.into());
    }

    pub(super) fn exchange(&mut self, kind: Kind, address: Address, it: &Placed) {
        let size = size_of_kind(kind);
        self.swap_with_scratch(if size == Size::Byte { XCHG_BYTE } else { XCHG }, size, address, it);
    }

    pub(super) fn fetch_add(&mut self, address: Address, it: &Placed) {
        self.swap_with_scratch(XADD, self.output_form(it).size(), address, it);
    }

    fn swap_with_scratch(&mut self, opcode: Opcode, size: Size, address: Address, it: &Placed) {
        let form = if size == Size::Long { Form::Long } else { Form::Int };
        match last_input(it) {
            Place::Register(value) if value.is_floating() => self.out.two(MOVD_STORE, size, value, SCRATCH),
            value => self.load(form, SCRATCH, value),
        }
        let memory = self.memory(address, it);
        self.out.bytes(LOCK);
        self.out.two(opcode, size, SCRATCH, memory);
        if it.instruction.output.is_some() {
            self.load(form, it.output, Place::Register(SCRATCH));
        }
    }

    pub(super) fn compare_and_swap(&mut self, address: Address, it: &Placed) {
        let form = self.output_form(it);
        let [.., expected, new] = it.inputs[..] else { unreachable!("there is an old value and a new one") };
        let memory = self.memory(address, it);
        self.load(form, RAX, expected);
        self.out.bytes(LOCK);
        self.out.two(CMPXCHG, form.size(), register(new), memory);
    }

    /// Any locked instruction is a fence, and a quicker one than `mfence`.
    pub(super) fn fence(&mut self) {
        self.out.bytes(LOCK);
        self.out.with_constant(ADD, Size::Int, Memory::at(RSP, -64), 0);
    }

    /// Reads the hash from the lock word or its monitor, and leaves drawing one to the runtime.
    pub(super) fn identity_hash(&mut self, nulls: Nulls, it: &Placed) {
        let [elsewhere, slow, done] = self.new_labels();
        if nulls != Nulls::Absent {
            let object = register(it.inputs[0]);
            self.load(Form::Int, it.output, Place::Constant(0));
            self.out.two(TEST, Size::Long, object, object);
            self.out.skip_if(Condition::EQUAL, done);
        }
        self.out.two(MOV, Size::Int, it.output, self.in_first(it, Object::LOCK_OFFSET as i32));
        self.out.with_constant(SUB, Size::Int, it.output, monitor::HASHED as i32);
        self.out.jump_if(Condition::BELOW, elsewhere);
        self.out.place(done);
        self.out_of_line(elsewhere, |this| {
            this.out.with_constant(ADD, Size::Int, it.output, monitor::HASHED as i32);
            this.out.one(TEST_CONSTANT_BYTE, Size::Byte, it.output);
            this.out.byte(monitor::INFLATED as u8);
            this.out.skip_if(Condition::EQUAL, slow);
            this.out.two(MOV, Size::Int, it.output, Memory::at(it.output, monitor::HASH_OFFSET));
            this.out.two(TEST, Size::Int, it.output, it.output);
            this.out.jump_if(Condition::NOT_EQUAL, done);
            this.out.place(slow);
            this.out.two(LEA, Size::Long, SCRATCH, this.in_first(it, 0));
            this.call_helper(Helper::IdentityHash);
            this.out.two(MOV, Size::Int, it.output, SCRATCH);
            this.out.jump(done);
        });
    }

    /// Takes a thin lock that is free, or leaves one that has been entered once. Every other case is a helper's.
    pub(super) fn change_lock(&mut self, it: &Placed) {
        let is_entering = matches!(it.instruction.op, Op::Lock);
        let [slow, done] = self.new_labels();
        let word = self.in_first(it, Object::LOCK_OFFSET as i32);
        self.load(Form::Int, RAX, if is_entering { Place::Constant(0) } else { Place::Register(THREAD) });
        // A swap that fails is as dear as one that succeeds.
        self.out.two(CMP, Size::Int, RAX, word);
        self.out.jump_if(Condition::NOT_EQUAL, slow);
        if !is_entering {
            self.load(Form::Int, SCRATCH, Place::Constant(0));
        }
        self.out.bytes(LOCK);
        self.out.two(CMPXCHG, Size::Int, if is_entering { THREAD } else { SCRATCH }, word);
        self.out.jump_if(Condition::NOT_EQUAL, slow);
        self.out.place(done);
        self.out_of_line(slow, |this| {
            this.out.two(LEA, Size::Long, SCRATCH, this.in_first(it, 0));
            this.call_helper_for(if is_entering { Helper::Lock } else { Helper::Unlock }, it);
            // The exit of a lock only shows its locals to a debugger.
            if !is_entering && it.instruction.exit.is_some() {
                let exit = this.exit(it, false);
                this.out.two(TEST, Size::Int, SCRATCH, SCRATCH);
                this.out.jump_if(Condition::EQUAL, exit);
            }
            this.out.jump(done);
        });
    }
}
