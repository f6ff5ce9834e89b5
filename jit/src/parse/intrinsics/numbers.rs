//! `Math`, and the bit operations of the boxes.

use runtime::MethodId;

use crate::graph::{Binary, NodeId, Op, Type, Unary};
use crate::parse::Parser;

impl Parser<'_> {
    pub(super) fn math(&mut self, name: &str, arguments: &[NodeId]) -> Option<NodeId> {
        let op = match name {
            "sqrt" => Op::Unary(Unary::Sqrt),
            "abs" => Op::Unary(Unary::Abs),
            "floor" if crate::lower::has_rounding() => Op::Unary(Unary::Floor),
            "ceil" if crate::lower::has_rounding() => Op::Unary(Unary::Ceil),
            "rint" if crate::lower::has_rounding() => Op::Unary(Unary::Rint),
            "fma" if crate::lower::has_multiply_add() => Op::MultiplyAdd,
            "min" => Op::Binary(Binary::Min),
            "max" => Op::Binary(Binary::Max),
            "multiplyHigh" => Op::Binary(Binary::MultiplyHigh),
            _ => return None,
        };
        Some(self.out.pure(op, self.out.ty(arguments[0]), arguments))
    }

    pub(super) fn bits(&mut self, name: &str, method: MethodId, arguments: &[NodeId]) -> Option<NodeId> {
        let op = match name {
            "bitCount" => Unary::BitCount,
            "numberOfLeadingZeros" => Unary::LeadingZeros,
            "numberOfTrailingZeros" => Unary::TrailingZeros,
            "reverseBytes" => Unary::ReverseBytes,
            "floatToRawIntBits" | "intBitsToFloat" | "doubleToRawLongBits" | "longBitsToDouble" => Unary::Reinterpret,
            "rotateLeft" => return Some(self.out.binary(Binary::RotateLeft, arguments[0], arguments[1])),
            "rotateRight" => {
                let count = self.out.unary(Unary::Negate, arguments[1]);
                return Some(self.out.binary(Binary::RotateLeft, arguments[0], count));
            }
            _ => return None,
        };
        Some(self.out.pure(Op::Unary(op), Type::of(method.result), arguments))
    }
}
