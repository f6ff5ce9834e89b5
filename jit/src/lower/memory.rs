//! Lowering loads, stores, the write barrier, atomic operations, and what lock words hold.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, AtomicRmwOp, InstBuilder, MemFlagsData, StackSlotData, StackSlotKind, Value, types};
use runtime::threads::monitor;
use runtime::{Class, Kind, Object, Thread};

use super::branches::Targets;
use super::safepoints::Position;
use super::{Lowering, TRUSTED, machine_type};
use crate::graph::{Access, Binary, Helper, Node, NodeId, Nulls, Op, Ordering, Reason, Type};

fn integer_of_size(kind: Kind) -> ir::Type {
    ir::Type::int_with_byte_size(kind.size() as u16).expect("a value takes 1, 2, 4 or 8 bytes")
}

impl Lowering<'_> {
    pub(super) fn fixed_load(&mut self, node: &Node) -> Value {
        let offset = match node.op {
            Op::CurrentThread => return self.load_from_thread(types::I32, Thread::OBJECT_OFFSET),
            Op::PendingException => return self.load_from_thread(types::I32, Thread::EXCEPTION_OFFSET),
            Op::HasFaulted => return self.load_from_thread(types::I32, Thread::FAULT_OFFSET),
            Op::ClassOf => Object::CLASS_OFFSET as usize,
            Op::Length => Object::LENGTH_OFFSET as usize,
            Op::Record(offset) => offset as usize,
            _ => Class::MIRROR_OFFSET,
        };
        let address = self.address(node.inputs[0]);
        self.load_at(types::I32, address, offset)
    }

    pub(super) fn set_exception(&mut self, node: &Node) {
        let exception = self.value(node.inputs[0]);
        let thread = self.thread();
        self.ins().store(TRUSTED, exception, thread, Thread::EXCEPTION_OFFSET as i32);
    }

    /// An address and a displacement.
    pub(super) fn place(&mut self, access: Access, address: &[NodeId]) -> (Value, i32) {
        let base = self.address(address[0]);
        let Some(&index) = address.get(1) else { return (base, access.offset as i32) };
        let counts_elements = self.graph[index].ty == Type::Int;
        let shift = if counts_elements { access.kind.size().ilog2() } else { 0 };
        let distance = self.graph.constant(index).and_then(|index| i32::try_from(index).ok());
        let fixed =
            distance.and_then(|index| i32::try_from((i64::from(index) << shift) + i64::from(access.offset)).ok());
        if let Some(displacement) = fixed {
            return (base, displacement);
        }
        // In an unrolled loop, the accesses then share one register for their index.
        let (index, past) = match (self.graph[index].op, &self.graph[index].inputs[..]) {
            (Op::Binary(Binary::Add), &[from, by]) if counts_elements && self.graph[from].known.min >= 0 => {
                self.graph.constant(by).filter(|by| by.abs() < 1 << 16).map_or((index, 0), |by| (from, by << shift))
            }
            _ => (index, 0),
        };
        let mut offset = self.value(index);
        if counts_elements {
            offset = self.ins().uextend(types::I64, offset);
        }
        if shift > 0 {
            offset = self.ins().ishl_imm_u(offset, i64::from(shift));
        }
        (self.ins().iadd(offset, base), access.offset as i32 + past as i32)
    }

    pub(super) fn load(&mut self, access: Access, id: NodeId) -> Value {
        let node = &self.graph[id];
        let is_wide = self.is_wide(id);
        let (address, offset) = self.place(access, &node.inputs);
        let ins = self.ins();
        match access.kind {
            Kind::Reference if is_wide => ins.uload32(TRUSTED, address, offset),
            Kind::Boolean => ins.uload8(types::I32, TRUSTED, address, offset),
            Kind::Byte => ins.sload8(types::I32, TRUSTED, address, offset),
            Kind::Char => ins.uload16(types::I32, TRUSTED, address, offset),
            Kind::Short => ins.sload16(types::I32, TRUSTED, address, offset),
            _ => ins.load(machine_type(node.ty), TRUSTED, address, offset),
        }
    }

    pub(super) fn store(&mut self, access: Access, node: &Node) {
        let (&stored, address) = node.inputs.split_last().expect("a store has a value");
        let value = self.value(stored);
        let (base, offset) = self.place(access, address);
        match (access.ordering, access.kind.size()) {
            // An exchange orders it as a fence would, in a fraction of the time.
            (Ordering::Volatile, size) => {
                let ty = integer_of_size(access.kind);
                let bits = match access.kind.is_floating() {
                    true => self.ins().bitcast(ty, MemFlagsData::new(), value),
                    false if size < 4 => self.ins().ireduce(ty, value),
                    false => value,
                };
                let address = self.ins().iadd_imm_s(base, i64::from(offset));
                self.ins().atomic_rmw(ty, TRUSTED, AtomicRmwOp::Xchg, address, bits);
            }
            (_, 1) => {
                self.ins().istore8(TRUSTED, value, base, offset);
            }
            (_, 2) => {
                self.ins().istore16(TRUSTED, value, base, offset);
            }
            _ => {
                self.ins().store(TRUSTED, value, base, offset);
            }
        }
        if access.kind == Kind::Reference && self.graph.constant(stored) != Some(0) && self.fresh != Some(address[0]) {
            self.dirty_card(base, offset);
        }
    }

    fn dirty_card(&mut self, base: Value, offset: i32) {
        let slot = self.ins().iadd_imm_s(base, i64::from(offset));
        let card = self.ins().ushr_imm_u(slot, i64::from(gc::CARD_SHIFT));
        let dirty = self.ins().iconst(types::I8, i64::from(gc::DIRTY));
        self.ins().store(TRUSTED, dirty, card, gc::card_table() as i32);
    }

    pub(super) fn atomic(&mut self, access: Access, node: &Node) -> Value {
        let operands: Vec<Value> = node.inputs[2..].iter().map(|&operand| self.value(operand)).collect();
        let (base, offset) = self.place(access, &node.inputs[..2]);
        let address = self.ins().iadd_imm_s(base, i64::from(offset));
        let ty = integer_of_size(access.kind);
        let old = match node.op {
            Op::CompareAndSwap(_) => self.ins().atomic_cas(TRUSTED, address, operands[0], operands[1]),
            Op::Exchange(_) => self.ins().atomic_rmw(ty, TRUSTED, AtomicRmwOp::Xchg, address, operands[0]),
            _ => self.ins().atomic_rmw(ty, TRUSTED, AtomicRmwOp::Add, address, operands[0]),
        };
        if access.kind == Kind::Reference {
            self.dirty_card(address, 0);
        }
        old
    }

    pub(super) fn stack_space(&mut self, bytes: u32) -> ir::StackSlot {
        self.cursor.func.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, bytes, 3))
    }

    pub(super) fn scratch_slot(&mut self, bytes: u32) -> ir::StackSlot {
        let slot = self.scratch_slots.get(&bytes).copied().unwrap_or_else(|| self.stack_space(bytes));
        self.scratch_slots.insert(bytes, slot);
        slot
    }

    /// Any locked instruction is a fence, and a quicker one than `mfence`.
    pub(super) fn full_fence(&mut self) {
        let slot = self.scratch_slot(8);
        let zero = self.constant(Type::Int, 0);
        let address = self.ins().stack_addr(types::I64, slot, 0);
        self.ins().atomic_rmw(types::I32, TRUSTED, AtomicRmwOp::Xchg, address, zero);
    }

    /// Reads the hash from the lock word or its monitor, and leaves drawing one to the runtime.
    pub(super) fn identity_hash(&mut self, nulls: Nulls, node: &Node) -> Value {
        let object = self.address(node.inputs[0]);
        let [elsewhere, inflated, slow] = [(); 3].map(|()| self.new_cold_block());
        let (done, hash) = self.new_block_with(types::I32);
        if nulls != Nulls::Absent {
            let present = self.new_block();
            let zero = self.constant(Type::Int, 0);
            self.ins().brif(object, present, &[], done, &[zero.into()]);
            self.switch_to(present);
        }
        let word = self.load_at(types::I32, object, Object::LOCK_OFFSET as usize);
        let hashed = self.constant(Type::Int, monitor::HASHED.into());
        self.leave_if(IntCC::UnsignedLessThan, word, hashed, elsewhere);
        let stored = self.ins().bxor(word, hashed);
        self.jump(done, &[stored]);

        self.switch_to(elsewhere);
        let tag = self.constant(Type::Int, monitor::INFLATED.into());
        let is_inflated = self.ins().band(word, tag);
        self.ins().brif(is_inflated, inflated, &[], slow, &[]);
        self.switch_to(inflated);
        let monitor = self.ins().uextend(types::I64, word);
        let stored = self.ins().load(types::I32, TRUSTED, monitor, monitor::HASH_OFFSET);
        self.ins().brif(stored, done, &[stored.into()], slow, &[]);

        self.switch_to(slow);
        let answer = self.ask_preserving(Helper::IdentityHash, &[object], None);
        let answer = self.ins().ireduce(types::I32, answer);
        self.jump(done, &[answer]);
        self.switch_to(done);
        hash
    }

    /// Takes a thin lock that is free, or leaves one that has been entered once. Every other case is a helper's.
    pub(super) fn change_lock(&mut self, node: &Node) {
        let object = self.address(node.inputs[0]);
        let thread = self.thread();
        let zero = self.constant(Type::Int, 0);
        let owner = self.ins().ireduce(types::I32, thread);
        let (expected, new) = if node.op == Op::Lock { (zero, owner) } else { (owner, zero) };
        let slow = self.new_cold_block();
        let done = self.new_block();
        // A swap that fails is as dear as one that succeeds.
        let seen = self.load_at(types::I32, object, Object::LOCK_OFFSET as usize);
        self.leave_if(IntCC::NotEqual, seen, expected, slow);
        let word = self.ins().iadd_imm_u(object, i64::from(Object::LOCK_OFFSET));
        let found = self.ins().atomic_cas(TRUSTED, word, expected, new);
        self.branch_by(IntCC::Equal, found, expected, Targets { if_true: done, if_false: slow, true_is_likely: true });

        self.switch_to(slow);
        let was_cold = std::mem::replace(&mut self.is_cold, true);
        let succeeded = match node.op {
            Op::Lock => self.ask_preserving(Helper::Lock, &[object], Position::of(node)),
            _ => self.ask_preserving(Helper::Unlock, &[object], None),
        };
        if node.op == Op::Unlock && node.state.is_some() {
            let exit = self.exit(Reason::Exception, node);
            self.leave_if_zero(succeeded, exit);
        }
        self.is_cold = was_cold;
        self.jump(done, &[]);
        self.switch_to(done);
    }
}
