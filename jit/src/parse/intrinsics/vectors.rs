//! The Vector API as vector instructions.
//!
//! Each intrinsic unboxes its operands, works on the vectors, and boxes the result. An unboxing of a box folds, and escape
//! analysis removes the boxes that are left, even the one that a loop carries:
//!
//! ```text
//! sum = sum.add(FloatVector.fromArray(SPECIES, a, i))        total = Phi zeros next
//!                                                            next = Add total (LoadVector a[i])
//! ```
//!
//! What has no intrinsic here, such as a shuffle, runs as its Java code on the boxes.

use super::table::Call;
use super::vector_calls::VectorCall;
use crate::cpu;
use crate::graph::{Binary, Location, NodeId, Op, Reason, Relation, Type, Unary, VectorOp};
use crate::parse::Parser;

/// AVX2 masks only accesses of this much, in lanes of at least this size.
const MASKED_BYTES: usize = 16;
const MASKED_LANE_BYTES: usize = 4;

fn binary_operator(call: &VectorCall) -> Option<Binary> {
    Some(match call.operator_name("VECTOR_OP_")?.as_str() {
        "ADD" => Binary::Add,
        "SUB" => Binary::Sub,
        "MUL" => Binary::Mul,
        "DIV" => Binary::Div,
        "MIN" => Binary::Min,
        "MAX" => Binary::Max,
        "AND" => Binary::And,
        "OR" => Binary::Or,
        "XOR" => Binary::Xor,
        "LSHIFT" => Binary::Shl,
        "RSHIFT" => Binary::Shr,
        "URSHIFT" => Binary::Ushr,
        _ => return None,
    })
}

impl Parser<'_> {
    /// What one of these has emitted before it gives up is harmless: guards that hold for any right call, and unused values.
    pub(super) fn vector_intrinsic(&mut self, call: Call) -> Option<NodeId> {
        let name = call.method.name();
        if name == "maybeRebox" {
            return Some(call.arguments[0]);
        }
        if !cpu::has_avx2() || !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let read = &self.read_vector_call(call)?;
        let vector = match name.as_bytes() {
            b"broadcastCoerced" | b"fromBitsCoerced" => self.broadcast(read, name == "fromBitsCoerced"),
            b"unaryOp" => self.unary_lanes(read),
            b"binaryOp" => self.binary_lanes(read),
            b"ternaryOp" => self.multiply_add_lanes(read),
            b"broadcastInt" => self.shift_all_lanes(read),
            b"blend" => self.blend(read),
            b"insert" => self.insert_lane(read),
            b"indexVector" => self.add_indices(read),
            b"indexPartiallyInUpperRange" => self.first_lanes_mask(read),
            b"load" => self.load_vector(read, None),
            b"loadMasked" => self.load_vector(read, Some(2)),
            b"store" => return self.store_vector(read, None),
            b"storeMasked" => return self.store_vector(read, Some(3)),
            b"compare" => return self.compare_lanes(read),
            b"convert" => return self.convert_lanes(read),
            _ => {
                let bits = self.vector_query(name.as_bytes(), read)?;
                let ty = Type::of(call.method.result);
                return Some(if self.out.ty(bits) == ty { bits } else { self.out.convert(ty, bits) });
            }
        }?;
        Some(self.box_vector(read.species, vector))
    }

    fn broadcast(&mut self, call: &VectorCall, has_mode: bool) -> Option<NodeId> {
        // The other mode takes a bit for each lane.
        if has_mode && self.out.graph.constant(call.operands[1]) != Some(0) {
            return None;
        }
        Some(self.out.splat(call.lanes(), call.operands[0]))
    }

    /// Under a mask at this position, the lanes that are not set keep those of the first operand.
    fn under_mask(&mut self, call: &VectorCall, position: usize, result: NodeId) -> Option<NodeId> {
        let Some(mask) = self.mask_operand(call, position)? else { return Some(result) };
        let [first] = self.vector_operands(call);
        Some(self.out.vector(VectorOp::Blend, call.lanes(), &[mask, result, first]))
    }

    fn unary_lanes(&mut self, call: &VectorCall) -> Option<NodeId> {
        let lanes = call.lanes();
        let [vector] = self.vector_operands(call);
        let result = match call.operator_name("VECTOR_OP_")?.as_str() {
            "NEG" => self.out.negate_lanes(lanes, vector),
            "ABS" => self.out.absolute_lanes(lanes, vector)?,
            "SQRT" if lanes.is_floating() => self.out.vector(VectorOp::Sqrt, lanes, &[vector]),
            "BIT_COUNT" => self.out.count_lane_bits(lanes, vector),
            _ => return None,
        };
        self.under_mask(call, 1, result)
    }

    /// The JDK has already masked the counts of a shift.
    fn binary_lanes(&mut self, call: &VectorCall) -> Option<NodeId> {
        let op = binary_operator(call)?;
        let [left, right] = self.vector_operands(call);
        let result = self.out.lanewise(op, call.lanes(), left, right)?;
        self.under_mask(call, 2, result)
    }

    fn multiply_add_lanes(&mut self, call: &VectorCall) -> Option<NodeId> {
        if call.operator_name("VECTOR_OP_")? != "FMA" || !cpu::has_multiply_add() {
            return None;
        }
        let operands: [NodeId; 3] = self.vector_operands(call);
        let result = self.out.vector(VectorOp::MultiplyAdd, call.lanes(), &operands);
        self.under_mask(call, 3, result)
    }

    fn shift_all_lanes(&mut self, call: &VectorCall) -> Option<NodeId> {
        let count = call.operands[1];
        let (op, count) = match call.operator_name("VECTOR_OP_")?.as_str() {
            "LROTATE" => (Binary::RotateLeft, count),
            "RROTATE" => (Binary::RotateLeft, self.out.unary(Unary::Negate, count)),
            _ => (binary_operator(call)?, count),
        };
        let [vector] = self.vector_operands(call);
        let result = self.out.shift_lanes(op, call.lanes(), vector, count);
        self.under_mask(call, 2, result)
    }

    fn blend(&mut self, call: &VectorCall) -> Option<NodeId> {
        let [_, second] = self.vector_operands(call);
        self.under_mask(call, 2, second)
    }

    /// A mask of the lanes whose number has this relation to an `int` or a `long`.
    fn compare_indices(&mut self, call: &VectorCall, relation: Relation, bound: NodeId) -> NodeId {
        let lanes = call.lanes().integral();
        let indices = self.out.vector(VectorOp::Indices, lanes, &[]);
        let bound = self.out.splat(lanes, bound);
        self.out.vector(VectorOp::Compare(relation), lanes, &[indices, bound])
    }

    fn insert_lane(&mut self, call: &VectorCall) -> Option<NodeId> {
        let [vector] = self.vector_operands(call);
        let is_chosen = self.compare_indices(call, Relation::Equal, call.operands[1]);
        let inserted = self.out.splat(call.lanes(), call.operands[2]);
        Some(self.out.vector(VectorOp::Blend, call.lanes(), &[is_chosen, inserted, vector]))
    }

    fn add_indices(&mut self, call: &VectorCall) -> Option<NodeId> {
        let lanes = call.lanes();
        if lanes.is_floating() {
            return None;
        }
        let [vector] = self.vector_operands(call);
        let indices = self.out.vector(VectorOp::Indices, lanes, &[]);
        let step = self.out.splat(lanes, call.operands[1]);
        let scaled = self.out.lanewise(Binary::Mul, lanes, indices, step)?;
        self.out.lanewise(Binary::Add, lanes, vector, scaled)
    }

    /// The JDK calls this only if the limit is within a vector of the offset.
    fn first_lanes_mask(&mut self, call: &VectorCall) -> Option<NodeId> {
        let count = self.out.binary(Binary::Sub, call.operands[1], call.operands[0]);
        Some(self.compare_indices(call, Relation::Less, count))
    }

    /// The base, the offset and any mask.
    fn vector_address(&mut self, call: &VectorCall, mask_position: Option<usize>) -> Option<Vec<NodeId>> {
        let lanes = call.lanes();
        if call.species.is_mask {
            return None;
        }
        let mut inputs = call.operands[..2].to_vec();
        if let Some(position) = mask_position {
            if lanes.bytes() < MASKED_BYTES || lanes.kind.size() < MASKED_LANE_BYTES {
                return None;
            }
            inputs.push(self.mask_operand(call, position)??);
        }
        Some(inputs)
    }

    fn load_vector(&mut self, call: &VectorCall, mask_position: Option<usize>) -> Option<NodeId> {
        let inputs = self.vector_address(call, mask_position)?;
        let load = Op::LoadVector(call.lanes());
        Some(self.access_from(&inputs[..1], |this| this.out.append(load, Type::Vector, &inputs, None)))
    }

    fn store_vector(&mut self, call: &VectorCall, mask_position: Option<usize>) -> Option<NodeId> {
        let mut inputs = self.vector_address(call, mask_position)?;
        inputs.push(self.unbox_vector(call.species, call.operands[2]));
        let base = inputs[0];
        let location = match self.out.known(base).class {
            _ if self.out.graph.constant(base) == Some(0) => Location::OUTSIDE,
            Some(class) if class.is_array() && self.out.known(base).non_null => {
                Location::elements(class.element_kind())
            }
            _ => Location::ANY,
        };
        let state = self.checkpoint_if_protected();
        self.access_from(&[base], |this| {
            this.out.append(Op::StoreVector(call.lanes(), location), Type::Void, &inputs, state)
        });
        self.stored_into(base);
        Some(self.out.dead())
    }

    fn compare_lanes(&mut self, call: &VectorCall) -> Option<NodeId> {
        let lanes = call.lanes();
        let name = call.operator_name("BT_")?;
        let mut operands: [NodeId; 2] = self.vector_operands(call);
        if name.starts_with('u') {
            operands = operands.map(|vector| self.out.flip_signs(lanes, vector));
        }
        let [left, right] = operands;
        let mut mask = match name.trim_start_matches('u') {
            "eq" | "ne" => self.out.vector(VectorOp::Compare(Relation::Equal), lanes, &[left, right]),
            "lt" => self.out.vector(VectorOp::Compare(Relation::Less), lanes, &[left, right]),
            "gt" => self.out.vector(VectorOp::Compare(Relation::Less), lanes, &[right, left]),
            "le" => self.out.lanes_at_most(lanes, left, right),
            "ge" => self.out.lanes_at_most(lanes, right, left),
            _ => return None,
        };
        if name == "ne" {
            mask = self.out.invert_lanes(lanes, mask);
        }
        if let Some(limit) = self.mask_operand(call, 2)? {
            mask = self.out.lanewise(Binary::And, lanes, mask, limit)?;
        }
        Some(self.box_vector(call.mask_species?, mask))
    }

    /// Only where no lane has to be filled with zero.
    fn convert_lanes(&mut self, call: &VectorCall) -> Option<NodeId> {
        let &[class, element, count, object] = call.operands.first_chunk()?;
        let target = self.species_of(class, element, count)?;
        let (from, to) = (call.lanes(), target.lanes);
        let vector = self.unbox_vector(call.species, object);
        let result = match call.operator_name("VECTOR_OP_")?.as_str() {
            _ if call.species.is_mask != target.is_mask => return None,
            _ if target.is_mask && from.count == to.count => {
                self.out.cast_lanes(from.integral().kind, to.integral(), vector, true)?
            }
            _ if target.is_mask => return None,
            "REINTERPRET" if to.bytes() <= from.bytes() => vector,
            "CAST" if to.count <= from.count => self.out.cast_lanes(from.kind, to, vector, true)?,
            "UCAST" if to.count <= from.count && !from.is_floating() && !to.is_floating() => {
                self.out.cast_lanes(from.kind, to, vector, false)?
            }
            _ => return None,
        };
        Some(self.box_vector(target, result))
    }

    /// The methods whose result is a number. It is given as an `int` or a `long`.
    fn vector_query(&mut self, name: &[u8], call: &VectorCall) -> Option<NodeId> {
        let lanes = call.lanes();
        match name {
            b"reductionCoerced" => self.reduce_lanes(call),
            b"extract" if !call.species.is_mask => {
                let index =
                    self.out.graph.constant(call.operands[1]).filter(|it| (0..lanes.count.into()).contains(it))?;
                let [vector] = self.vector_operands(call);
                Some(self.out.lane(lanes, vector, index as usize))
            }
            b"extract" | b"test" | b"maskReductionCoerced" => self.mask_query(name, call),
            _ => None,
        }
    }

    fn reduce_lanes(&mut self, call: &VectorCall) -> Option<NodeId> {
        let op = binary_operator(call)?;
        let [mut vector] = self.vector_operands(call);
        if let Some(mask) = self.mask_operand(call, 1)? {
            // For these, a zero is as good as no lane.
            if !matches!(op, Binary::Add | Binary::Or | Binary::Xor) {
                return None;
            }
            vector = self.out.lanewise(Binary::And, call.lanes(), vector, mask)?;
        }
        self.out.reduce_lanes(op, call.lanes(), vector)
    }

    fn mask_query(&mut self, name: &[u8], call: &VectorCall) -> Option<NodeId> {
        if !cpu::has_bit_counts() {
            return None;
        }
        let count = call.lanes().count;
        let [mask] = self.vector_operands(call);
        let bits = self.out.mask_bits(call.lanes(), mask);
        let out = &mut self.out;
        if name == b"extract" {
            let shifted = out.binary(Binary::Ushr, bits, call.operands[1]);
            return Some(out.binary_with(Binary::And, shifted, 1));
        }
        Some(match call.operator_name(if name == b"test" { "BT_" } else { "VECTOR_OP_MASK_" })?.as_str() {
            // Whether any lane is set, and whether all are.
            "ne" => {
                let has_none = out.is_zero(bits);
                out.value_of(!has_none)
            }
            "overflow" => {
                let all = out.constant(Type::Int, (1 << count) - 1);
                out.equal(bits, all).node
            }
            "TRUECOUNT" => out.unary(Unary::BitCount, bits),
            "FIRSTTRUE" => {
                let zeros = out.unary(Unary::TrailingZeros, bits);
                out.binary_with(Binary::Min, zeros, count.into())
            }
            "LASTTRUE" => {
                let zeros = out.unary(Unary::LeadingZeros, bits);
                let highest = out.int(i32::BITS as i32 - 1);
                out.binary(Binary::Sub, highest, zeros)
            }
            "TOLONG" => {
                let extended = out.convert(Type::Long, bits);
                out.binary_with(Binary::And, extended, u32::MAX.into())
            }
            _ => return None,
        })
    }
}
