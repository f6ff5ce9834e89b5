//! Lowering the Vector API's values. Those of a vectorised loop are in [`vectors`](super::vectors).

use runtime::{Kind, Object};

use super::Lowering;
use super::branches::Inputs;
use super::memory::address_at;
use crate::graph::{Access, Lanes, Node, Ordering, Relation, Species, VectorOp};
use crate::lir::{Address, Base, Form, Input, Op, Value};

/// Even the shortest array has room for so many bytes.
const SHORTEST_PAYLOAD: u8 = 8;

impl Lowering<'_> {
    pub(super) fn vector(&mut self, op: VectorOp, lanes: Lanes, node: &Node) -> Value {
        let mut inputs = Inputs::new();
        for &input in &node.inputs {
            let is_constant_count = matches!(op, VectorOp::Shift(_)) && self.graph.constant(input).is_some();
            inputs.push(if is_constant_count { self.input(input) } else { self.in_register(input) });
        }
        self.compute(Op::Vector(op, lanes), Form::of(node.ty), &inputs)
    }

    pub(super) fn unbox_vector(&mut self, species: Species, node: &Node) -> Value {
        let Species { lanes, is_mask, .. } = species;
        let field = Access::raw(Kind::Reference, species.payload().offset, Ordering::Plain);
        let (address, inputs) = self.address_of(field, &node.inputs);
        let payload = Input::InRegister(self.compute(Op::Load(field.kind, address), Form::Reference, &inputs));
        let elements = address_at(Base::Value, Object::ELEMENTS_OFFSET as usize);
        if !is_mask {
            return self.compute(Op::LoadVector(lanes, elements), Form::Vector, &[payload]);
        }
        let bytes = Lanes { kind: Kind::Byte, count: lanes.count.max(SHORTEST_PAYLOAD) };
        let booleans = self.compute(Op::LoadVector(bytes, elements), Form::Vector, &[payload]);
        let zero = self.demand_register(super::int(0));
        let zeros = self.compute(Op::Vector(VectorOp::Splat, bytes), Form::Vector, &[zero]);
        let is_true = Op::Vector(VectorOp::Compare(Relation::Less), bytes);
        let mask = self.compute(is_true, Form::Vector, &[zeros, booleans].map(Input::InRegister));
        if lanes.kind == Kind::Byte {
            return mask;
        }
        let extend = Op::Vector(VectorOp::Extend { from: Kind::Byte, is_signed: true }, lanes);
        self.compute(extend, Form::Vector, &[Input::InRegister(mask)])
    }

    pub(super) fn load_vector(&mut self, lanes: Lanes, node: &Node) -> Value {
        let (address, inputs) = self.vector_access(node);
        self.compute(Op::LoadVector(lanes, address), Form::Vector, &inputs)
    }

    pub(super) fn store_vector(&mut self, lanes: Lanes, node: &Node) {
        let (address, inputs) = self.vector_access(node);
        self.push(Op::StoreVector(lanes, address), &inputs);
    }

    fn vector_access(&mut self, node: &Node) -> (Address, Inputs) {
        let (place, vectors) = node.inputs.split_at(2);
        let (address, mut inputs) = self.address_of(Access::raw(Kind::Byte, 0, Ordering::Plain), place);
        for &vector in vectors {
            inputs.push(self.in_register(vector));
        }
        (address, inputs)
    }
}
