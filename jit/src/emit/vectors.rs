//! Emitting [vectors](crate::graph::VectorOp): making them, taking them apart, converting them and boxing them.

use runtime::{Kind, Object};

use super::Emitter;
use crate::graph::{
    Access, Binary, Known, Lanes, Location, NodeId, Op, Relation, Species, StateId, Type, Unary, VectorOp,
};

/// Most instructions work on each half of a register by itself.
const HALF_BYTES: usize = 16;

impl Emitter {
    pub fn vector(&mut self, op: VectorOp, lanes: Lanes, inputs: &[NodeId]) -> NodeId {
        self.pure(Op::Vector(op, lanes), Type::Vector, inputs)
    }

    /// A vector with the low bits of an `int` or a `long` in each lane.
    pub fn splat(&mut self, lanes: Lanes, bits: NodeId) -> NodeId {
        let ty = Type::of(lanes.integral().kind);
        let bits = if self.ty(bits) == ty { bits } else { self.convert(ty, bits) };
        self.vector(VectorOp::Splat, lanes.integral(), &[bits])
    }

    pub fn splat_constant(&mut self, lanes: Lanes, bits: i64) -> NodeId {
        let bits = self.constant(Type::of(lanes.integral().kind), bits);
        self.splat(lanes, bits)
    }

    pub fn skip_bytes(&mut self, lanes: Lanes, mut vector: NodeId, bytes: usize) -> NodeId {
        for step in [bytes / HALF_BYTES * HALF_BYTES, bytes % HALF_BYTES] {
            if step > 0 {
                vector = self.vector(VectorOp::Skip(step as u8), lanes, &[vector]);
            }
        }
        vector
    }

    /// The bits of one lane, extended with their sign to an `int`, or else as a `long`.
    pub fn lane(&mut self, lanes: Lanes, vector: NodeId, index: usize) -> NodeId {
        let kind = lanes.integral().kind;
        let rest = self.skip_bytes(lanes, vector, index * kind.size());
        let first = self.pure(Op::Vector(VectorOp::First, lanes), Type::of(kind), &[rest]);
        self.narrow(kind, first)
    }

    /// An `int` with a bit for each lane of a mask.
    pub fn mask_bits(&mut self, lanes: Lanes, mask: NodeId) -> NodeId {
        let signs = self.pure(Op::Vector(VectorOp::Signs, lanes), Type::Int, &[mask]);
        self.binary_with(Binary::And, signs, (1 << lanes.count) - 1)
    }

    /// Casts the first lanes of a vector as Java would, if AVX2 can.
    pub fn cast_lanes(&mut self, from: Kind, to: Lanes, vector: NodeId, is_signed: bool) -> Option<NodeId> {
        let ints = to.of(Kind::Int);
        Some(match (from, to.kind) {
            _ if from == to.kind => vector,
            (Kind::Long, Kind::Float | Kind::Double) => return None,
            (Kind::Int | Kind::Float | Kind::Double, Kind::Float | Kind::Double) => {
                self.vector(VectorOp::Convert { from }, to, &[vector])
            }
            (Kind::Double, _) | (Kind::Float, Kind::Long) => return None,
            (Kind::Float, _) => {
                let truncated = self.truncate_floats(ints, vector)?;
                self.cast_lanes(Kind::Int, to, truncated, true)?
            }
            (_, Kind::Float | Kind::Double) => {
                let extended = self.cast_lanes(from, ints, vector, is_signed)?;
                self.cast_lanes(Kind::Int, to, extended, true)?
            }
            _ if from.size() < to.kind.size() => self.vector(VectorOp::Extend { from, is_signed }, to, &[vector]),
            _ => {
                let half = match from {
                    Kind::Long => Kind::Int,
                    Kind::Int => Kind::Short,
                    _ => Kind::Byte,
                };
                let low_half = self.splat_constant(to.of(from), (1 << to.of(half).bits()) - 1);
                let low = self.lanewise(Binary::And, to.of(from), vector, low_half)?;
                let packed = self.vector(VectorOp::Pack, to.of(half), &[low]);
                self.cast_lanes(half, to, packed, true)?
            }
        })
    }

    /// Java gives the greatest `int` for what is too great, and zero for NaN.
    fn truncate_floats(&mut self, ints: Lanes, vector: NodeId) -> Option<NodeId> {
        let floats = ints.of(Kind::Float);
        let truncated = self.vector(VectorOp::Convert { from: Kind::Float }, ints, &[vector]);
        let limit = self.splat_constant(floats, (-(i32::MIN as f32)).to_bits().into());
        let is_too_great = self.vector(VectorOp::Compare(Relation::AtMost), floats, &[limit, vector]);
        let is_number = self.vector(VectorOp::Compare(Relation::Equal), floats, &[vector, vector]);
        let saturated = self.lanewise(Binary::Xor, ints, truncated, is_too_great)?;
        self.lanewise(Binary::And, ints, saturated, is_number)
    }

    /// Combines all the lanes, and gives bits as [`Emitter::lane`] does.
    pub fn reduce_lanes(&mut self, op: Binary, lanes: Lanes, mut vector: NodeId) -> Option<NodeId> {
        if lanes.is_floating() && matches!(op, Binary::Add | Binary::Mul) {
            return Some(self.reduce_in_order(op, lanes, vector));
        }
        let mut remaining = lanes;
        while remaining.count > 1 {
            remaining.count /= 2;
            let upper = self.skip_bytes(remaining, vector, remaining.bytes());
            vector = self.lanewise(op, remaining, vector, upper)?;
        }
        Some(self.lane(remaining, vector, 0))
    }

    /// The API allows any order, but the interpreter's gives both engines the same rounding.
    fn reduce_in_order(&mut self, op: Binary, lanes: Lanes, vector: NodeId) -> NodeId {
        let ty = Type::of(lanes.kind);
        let identity = self.int((op == Binary::Mul).into());
        let mut total = self.convert(ty, identity);
        for index in 0..lanes.count {
            let bits = self.lane(lanes, vector, index.into());
            let number = self.pure(Op::Unary(Unary::Reinterpret), ty, &[bits]);
            total = self.binary(op, total, number);
        }
        self.pure(Op::Unary(Unary::Reinterpret), Type::of(lanes.integral().kind), &[total])
    }

    /// Makes the object for a vector, and its payload.
    pub fn allocate_vector(&mut self, species: Species, vector: NodeId, state: Option<StateId>) -> NodeId {
        let Species { class, lanes, is_mask } = species;
        let array_class = species.payload_class().expect("the parser has seen to that");
        let length = self.int(lanes.count.into());
        let payload = self.append(Op::New(array_class), Type::Ref, &[length], state);
        self.graph[payload].known = Known::exactly(array_class);
        if is_mask {
            let bits = self.mask_bits(lanes, vector);
            for lane in 0..lanes.count {
                let shifted = self.binary_with(Binary::Ushr, bits, lane.into());
                let bit = self.binary_with(Binary::And, shifted, 1);
                let index = self.int(lane.into());
                self.store(Access::element(Kind::Byte), &[payload, index], bit, None);
            }
        } else {
            let start = self.long(Object::ELEMENTS_OFFSET.into());
            self.run(Op::StoreVector(lanes, Location::elements(lanes.kind)), &[payload, start, vector]);
        }
        let object = self.append(Op::New(class), Type::Ref, &[], state);
        self.graph[object].known = Known::exactly(class);
        let access = self.graph.field_access(species.payload());
        self.store(access, &[object], payload, None);
        object
    }
}
