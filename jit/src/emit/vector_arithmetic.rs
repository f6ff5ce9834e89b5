//! Java's arithmetic on each lane of a vector, made of the [operations](crate::graph::VectorOp) that AVX2 has.
//!
//! A function gives `None` for what would take too many of them.

use runtime::Kind;

use super::Emitter;
use crate::graph::{Binary, Lanes, NodeId, Relation, Type, Unary, VectorOp};

impl Emitter {
    /// `left op right`. The counts of a shift are less than the bits of a lane.
    pub fn lanewise(&mut self, op: Binary, lanes: Lanes, left: NodeId, right: NodeId) -> Option<NodeId> {
        use Binary::*;
        Some(match (op, lanes.kind) {
            (Mul, Kind::Byte) => self.multiply_bytes(lanes, left, right),
            (Mul, Kind::Long) => self.multiply_longs(lanes, left, right),
            (Min | Max, Kind::Long) => {
                let is_less = self.vector(VectorOp::Compare(Relation::Less), lanes, &[left, right]);
                let inputs = if op == Min { [is_less, left, right] } else { [is_less, right, left] };
                self.vector(VectorOp::Blend, lanes, &inputs)
            }
            // Asking both ways round gives -0 where there is one, and NaN.
            (Min, Kind::Float | Kind::Double) => {
                let first = self.instruction(Min, lanes, left, right);
                let second = self.instruction(Min, lanes, right, left);
                self.instruction(Or, lanes, first, second)
            }
            (Max, Kind::Float | Kind::Double) => {
                let [left, right] = [left, right].map(|vector| self.negate_lanes(lanes, vector));
                let least = self.lanewise(Min, lanes, left, right)?;
                self.negate_lanes(lanes, least)
            }
            (Add | Sub | Mul | Min | Max | And | Or | Xor, _)
            | (Div, Kind::Float | Kind::Double)
            | (Shl | Ushr, Kind::Int | Kind::Long)
            | (Shr, Kind::Int) => self.instruction(op, lanes, left, right),
            _ => return None,
        })
    }

    fn instruction(&mut self, op: Binary, lanes: Lanes, left: NodeId, right: NodeId) -> NodeId {
        self.vector(VectorOp::Binary(op), lanes, &[left, right])
    }

    fn with_constant(&mut self, op: Binary, lanes: Lanes, left: NodeId, right: i64) -> NodeId {
        let right = self.splat_constant(lanes, right);
        self.instruction(op, lanes, left, right)
    }

    fn shift_by_constant(&mut self, op: Binary, lanes: Lanes, vector: NodeId, count: i64) -> NodeId {
        let count = self.int(count as i32);
        self.shift_lanes(op, lanes, vector, count)
    }

    /// The even bytes and the odd ones, each as the low halves of `short`s.
    fn multiply_bytes(&mut self, lanes: Lanes, left: NodeId, right: NodeId) -> NodeId {
        let shorts = pairs_of(lanes);
        let even = self.instruction(Binary::Mul, shorts, left, right);
        let even = self.with_constant(Binary::And, shorts, even, 0xff);
        let [left, right] = [left, right].map(|vector| self.shift_by_constant(Binary::Ushr, shorts, vector, 8));
        let odd = self.instruction(Binary::Mul, shorts, left, right);
        let odd = self.shift_by_constant(Binary::Shl, shorts, odd, 8);
        self.instruction(Binary::Or, shorts, even, odd)
    }

    /// From the products of their halves.
    fn multiply_longs(&mut self, lanes: Lanes, left: NodeId, right: NodeId) -> NodeId {
        let [first, second] = [(left, right), (right, left)].map(|(high, low)| {
            let high = self.shift_by_constant(Binary::Ushr, lanes, high, 32);
            self.vector(VectorOp::MultiplyHalves, lanes, &[high, low])
        });
        let crossed = self.instruction(Binary::Add, lanes, first, second);
        let upper = self.shift_by_constant(Binary::Shl, lanes, crossed, 32);
        let lower = self.vector(VectorOp::MultiplyHalves, lanes, &[left, right]);
        self.instruction(Binary::Add, lanes, upper, lower)
    }

    /// Shifts or rotates each lane by the low bits of one `int`.
    pub fn shift_lanes(&mut self, op: Binary, lanes: Lanes, vector: NodeId, count: NodeId) -> NodeId {
        let count = self.binary_with(Binary::And, count, lanes.bits() - 1);
        match (op, lanes.kind) {
            (Binary::RotateLeft, _) => {
                let rest = self.unary(Unary::Negate, count);
                let upper = self.shift_lanes(Binary::Shl, lanes, vector, count);
                let lower = self.shift_lanes(Binary::Ushr, lanes, vector, rest);
                self.instruction(Binary::Or, lanes, upper, lower)
            }
            // Flipping the bit where the sign has landed, and subtracting it, spreads the sign.
            (Binary::Shr, Kind::Byte | Kind::Long) => {
                let shifted = self.shift_lanes(Binary::Ushr, lanes, vector, count);
                let sign = self.shifted_constant(Binary::Ushr, lanes, sign_bit(lanes), count);
                let flipped = self.instruction(Binary::Xor, lanes, shifted, sign);
                self.instruction(Binary::Sub, lanes, flipped, sign)
            }
            (_, Kind::Byte) => {
                let shifted = self.vector(VectorOp::Shift(op), pairs_of(lanes), &[vector, count]);
                let own_bits = self.shifted_constant(op, lanes, 0xff, count);
                self.instruction(Binary::And, lanes, shifted, own_bits)
            }
            _ => self.vector(VectorOp::Shift(op), lanes, &[vector, count]),
        }
    }

    fn shifted_constant(&mut self, op: Binary, lanes: Lanes, bits: i64, count: NodeId) -> NodeId {
        let bits = self.constant(Type::of(lanes.kind), bits);
        let shifted = self.binary(op, bits, count);
        self.splat(lanes, shifted)
    }

    pub fn negate_lanes(&mut self, lanes: Lanes, vector: NodeId) -> NodeId {
        if lanes.is_floating() {
            return self.flip_signs(lanes, vector);
        }
        let zero = self.splat_constant(lanes, 0);
        self.instruction(Binary::Sub, lanes, zero, vector)
    }

    pub fn flip_signs(&mut self, lanes: Lanes, vector: NodeId) -> NodeId {
        self.with_constant(Binary::Xor, lanes, vector, sign_bit(lanes))
    }

    pub fn invert_lanes(&mut self, lanes: Lanes, vector: NodeId) -> NodeId {
        self.with_constant(Binary::Xor, lanes, vector, -1)
    }

    pub fn absolute_lanes(&mut self, lanes: Lanes, vector: NodeId) -> Option<NodeId> {
        if lanes.is_floating() {
            return Some(self.with_constant(Binary::And, lanes, vector, !sign_bit(lanes)));
        }
        let negated = self.negate_lanes(lanes, vector);
        self.lanewise(Binary::Max, lanes, vector, negated)
    }

    /// Adds up neighbouring bits, then neighbouring pairs, and so on.
    pub fn count_lane_bits(&mut self, lanes: Lanes, mut vector: NodeId) -> NodeId {
        for width in (0..lanes.bits().ilog2()).map(|round| 1 << round) {
            let lower_fields = (u64::MAX / ((1 << width) + 1)).cast_signed();
            let shifted = self.shift_by_constant(Binary::Ushr, lanes, vector, width);
            let [lower, upper] = [vector, shifted].map(|it| self.with_constant(Binary::And, lanes, it, lower_fields));
            vector = self.instruction(Binary::Add, lanes, lower, upper);
        }
        vector
    }

    /// A mask of the lanes in which `left` is at most `right`.
    pub fn lanes_at_most(&mut self, lanes: Lanes, left: NodeId, right: NodeId) -> NodeId {
        if lanes.is_floating() {
            return self.vector(VectorOp::Compare(Relation::AtMost), lanes, &[left, right]);
        }
        let is_greater = self.vector(VectorOp::Compare(Relation::Less), lanes, &[right, left]);
        self.invert_lanes(lanes, is_greater)
    }
}

fn sign_bit(lanes: Lanes) -> i64 {
    1 << (lanes.bits() - 1)
}

/// The same bytes as `short`s.
fn pairs_of(bytes: Lanes) -> Lanes {
    Lanes { kind: Kind::Short, count: bytes.count.div_ceil(2) }
}
