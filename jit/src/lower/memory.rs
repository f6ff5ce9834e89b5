//! Lowering loads, stores, the write barrier and atomic operations.

use runtime::{Class, Kind, Object, Thread};
use smallvec::smallvec;

use super::Lowering;
use super::branches::Inputs;
use crate::graph::{self, Access, Binary, Node, NodeId, Ordering, Type};
use crate::lir::{Address, Base, Form, Input, Op, Value};

/// An object that lies below this can be named by a constant displacement.
const LOW_ADDRESSES: i64 = 1 << 32;

pub(super) fn address_at(base: Base, offset: usize) -> Address {
    Address { base, index_shift: None, displacement: offset as i32 }
}

impl Lowering<'_> {
    pub(super) fn fixed_load(&mut self, node: &Node) -> Value {
        let offset = match node.op {
            graph::Op::ClassOf => Object::CLASS_OFFSET,
            graph::Op::Length => Object::LENGTH_OFFSET,
            graph::Op::Record(offset) => offset,
            _ => Class::MIRROR_OFFSET as u32,
        };
        let (address, inputs) = self.address_in(node.inputs[0], offset as i32);
        self.compute(Op::Load(Kind::Int, address), Form::of(node.ty), &inputs)
    }

    pub(super) fn load_from_thread(&mut self, node: &Node) -> Value {
        let offset = match node.op {
            graph::Op::CurrentThread | graph::Op::MountedThread => Thread::CURRENT_OFFSET,
            graph::Op::CarrierThread => Thread::OBJECT_OFFSET,
            graph::Op::PendingException => Thread::EXCEPTION_OFFSET,
            _ => Thread::FAULT_OFFSET,
        };
        self.compute(Op::Load(Kind::Int, address_at(Base::Thread, offset)), Form::of(node.ty), &[])
    }

    pub(super) fn store_in_thread(&mut self, node: &Node, offset: usize) {
        let reference = self.stored_value(node.inputs[0]);
        self.push(Op::Store(Kind::Int, address_at(Base::Thread, offset)), &[reference]);
    }

    /// The address of a constant reference, `long` or id.
    fn constant_address(&self, base: NodeId) -> Option<i64> {
        let bits = self.graph.constant(base)?;
        Some(if self.graph[base].ty == Type::Ref { bits << gc::REF_SHIFT } else { bits })
    }

    /// So many bytes past what a reference, a `long`, or the id of a record stands for.
    fn address_in(&mut self, base: NodeId, displacement: i32) -> (Address, Inputs) {
        let constant = self.constant_address(base).map(|address| address.wrapping_add(displacement.into()));
        if let Some(address @ 0..LOW_ADDRESSES) = constant {
            return (address_at(Base::Low, address as usize), smallvec![]);
        }
        (Address { base: Base::Value, index_shift: None, displacement }, smallvec![self.in_register(base)])
    }

    /// `address` is a base and perhaps an index.
    pub(super) fn address_of(&mut self, access: Access, address: &[NodeId]) -> (Address, Inputs) {
        let graph = self.graph;
        let base = address[0];
        let Some(&index) = address.get(1) else { return self.address_in(base, access.offset as i32) };
        let counts_elements = graph[index].ty == Type::Int;
        let shift = if counts_elements { access.kind.size().ilog2() } else { 0 };
        let distance = graph.constant(index).and_then(|index| i32::try_from(index).ok());
        let fixed =
            distance.and_then(|index| i32::try_from((i64::from(index) << shift) + i64::from(access.offset)).ok());
        if let Some(displacement) = fixed {
            return self.address_in(base, displacement);
        }
        if !counts_elements && graph.constant(base) == Some(0) {
            return self.address_in(index, access.offset as i32);
        }
        // In an unrolled loop, the accesses then share one register for their index.
        let (index, past) = match (graph[index].op, &graph[index].inputs[..]) {
            (graph::Op::Binary(Binary::Add), &[from, by]) if counts_elements && graph[from].known.min >= 0 => {
                graph.constant(by).filter(|by| by.abs() < 1 << 16).map_or((index, 0), |by| (from, by << shift))
            }
            _ => (index, 0),
        };
        let index = self.in_register(index);
        let (index_shift, displacement) = (Some(shift as u8), access.offset as i32 + past as i32);
        if let Some(start) = self.low_array(base).filter(|_| counts_elements) {
            let displacement = (start as i32).wrapping_add(displacement);
            return (Address { base: Base::Low, index_shift, displacement }, smallvec![index]);
        }
        let base = self.in_form(base, Form::Address);
        (Address { base: Base::Value, index_shift, displacement }, smallvec![self.demand_register(base), index])
    }

    /// The address of a constant array that lies wholly among the low ones.
    fn low_array(&self, array: NodeId) -> Option<i64> {
        let class = self.graph.class_of_object(array).filter(|class| class.is_array())?;
        let bytes = Object::ELEMENTS_OFFSET as usize + (self.graph.object(array)?.length() << class.element_shift());
        self.constant_address(array).filter(|start| start + bytes as i64 <= LOW_ADDRESSES)
    }

    pub(super) fn load(&mut self, access: Access, node: &Node) -> Value {
        let (address, inputs) = self.address_of(access, &node.inputs);
        self.compute(Op::Load(access.kind, address), Form::of(node.ty), &inputs)
    }

    /// A constant that fits in the instruction, or else a register.
    pub(super) fn storable(&mut self, value: Input) -> Input {
        match value {
            Input::Constant(Form::Long | Form::Double | Form::Address, bits) if i32::try_from(bits).is_err() => {
                self.demand_register(value)
            }
            Input::Constant(..) => value,
            _ => self.demand_register(value),
        }
    }

    fn stored_value(&mut self, id: NodeId) -> Input {
        let value = self.plain(id);
        self.storable(value)
    }

    pub(super) fn store(&mut self, access: Access, node: &Node) {
        let (&stored, place) = node.inputs.split_last().expect("a store has a value");
        let value = self.stored_value(stored);
        let (address, inputs) = self.address_of(access, place);
        // An exchange orders it as a fence would, in a fraction of the time.
        let op = if access.ordering == Ordering::Volatile { Op::Exchange } else { Op::Store };
        self.push(op(access.kind, address), &inputs).inputs.push(value);
        if access.kind == Kind::Reference && self.graph.constant(stored) != Some(0) && self.fresh != Some(place[0]) {
            self.push(Op::DirtyCard(address), &inputs);
        }
    }

    pub(super) fn atomic(&mut self, access: Access, node: &Node) -> Value {
        let mut operands: Inputs = node.inputs[2..].iter().map(|&operand| self.plain(operand)).collect();
        let (address, inputs) = self.address_of(access, &node.inputs[..2]);
        let op = match node.op {
            graph::Op::CompareAndSwap(_) => {
                operands[1] = self.demand_register(operands[1]);
                Op::CompareAndSwap(address)
            }
            graph::Op::Exchange(_) => Op::Exchange(access.kind, address),
            _ => Op::FetchAdd(address),
        };
        let old = self.compute(op, Form::of(node.ty), &[&inputs[..], &operands].concat());
        if access.kind == Kind::Reference {
            self.push(Op::DirtyCard(address), &inputs);
        }
        old
    }
}
