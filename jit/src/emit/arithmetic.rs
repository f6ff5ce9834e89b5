//! Folding arithmetic. Floating point gets only what is exact for every input.

use runtime::Kind;

use super::Emitter;
use crate::graph::{Binary, Known, NodeId, Op, Type, Unary};

fn width(ty: Type) -> i64 {
    if ty == Type::Long { 64 } else { 32 }
}

/// Java's result for integers, before it is cut to the type's width.
fn evaluate(op: Binary, ty: Type, left: i64, right: i64) -> Option<i64> {
    let count = (right & (width(ty) - 1)) as u32;
    Some(match op {
        Binary::Add => left.wrapping_add(right),
        Binary::Sub => left.wrapping_sub(right),
        Binary::Mul => left.wrapping_mul(right),
        Binary::Div | Binary::Rem if right == 0 => return None,
        Binary::Div => left.wrapping_div(right),
        Binary::Rem => left.wrapping_rem(right),
        Binary::And => left & right,
        Binary::Or => left | right,
        Binary::Xor => left ^ right,
        Binary::Shl => left << count,
        Binary::Shr => left >> count,
        Binary::Ushr if ty == Type::Int => (left as u32 >> count).into(),
        Binary::Ushr => (left as u64 >> count) as i64,
        Binary::RotateLeft if ty == Type::Int => (left as u32).rotate_left(count).into(),
        Binary::RotateLeft => left.rotate_left(count),
        Binary::Min => left.min(right),
        Binary::Max => left.max(right),
        Binary::MultiplyHigh => ((i128::from(left) * i128::from(right)) >> 64) as i64,
    })
}

impl Emitter {
    pub(super) fn fold_binary(&mut self, op: Binary, ty: Type, left: NodeId, right: NodeId) -> Option<NodeId> {
        use Binary::*;
        if ty.is_floating() {
            return self.fold_floating(op, ty, left, right);
        }
        match (self.graph.constant(left), self.graph.constant(right)) {
            (Some(left), Some(right)) => evaluate(op, ty, left, right).map(|bits| self.constant(ty, bits)),
            (Some(_), None) if matches!(op, Add | Mul | And | Or | Xor | Min | Max) => {
                Some(self.binary(op, right, left))
            }
            (None, Some(constant)) => self.fold_with_constant(op, ty, left, constant),
            _ if left == right && matches!(op, Sub | Xor) => Some(self.constant(ty, 0)),
            _ if left == right && matches!(op, And | Or | Min | Max) => Some(left),
            _ => match (op, self.graph[left].op, &self.graph[left].inputs[..]) {
                (Sub, Op::Binary(Add), &[first, second]) if first == right => Some(second),
                (Sub, Op::Binary(Add), &[first, second]) if second == right => Some(first),
                (Add, Op::Binary(Sub), &[first, second]) if second == right => Some(first),
                _ => None,
            },
        }
    }

    fn fold_with_constant(&mut self, op: Binary, ty: Type, value: NodeId, constant: i64) -> Option<NodeId> {
        use Binary::*;
        let (min, max) = if ty == Type::Int { self.known(value).bounds() } else { (i64::MIN, i64::MAX) };
        let power = (constant > 0 && constant.count_ones() == 1).then(|| i64::from(constant.trailing_zeros()));
        let is_low_mask = constant & constant.wrapping_add(1) == 0;
        Some(match (op, constant, power) {
            (Shl | Shr | Ushr | RotateLeft, ..) if !(0..width(ty)).contains(&constant) => {
                self.binary_with(op, value, constant & (width(ty) - 1))
            }
            (Add | Sub | Or | Xor | Shl | Shr | Ushr | RotateLeft, 0, _) | (Mul | Div, 1, _) | (And, -1, _) => value,
            (Mul | And, 0, _) | (Rem, 1 | -1, _) => self.constant(ty, 0),
            (Mul | Div, -1, _) => self.unary(Unary::Negate, value),
            (Sub, ..) => self.binary_with(Add, value, constant.wrapping_neg()),
            (Mul, _, Some(shift)) => self.binary_with(Shl, value, shift),
            (Div, _, Some(shift)) if min >= 0 => self.binary_with(Shr, value, shift),
            (Rem, _, Some(_)) if min >= 0 => self.binary_with(And, value, constant - 1),
            (And, ..) if is_low_mask && min >= 0 && max <= constant => value,
            (Min, ..) if max <= constant => value,
            (Max, ..) if min >= constant => value,
            (Add | And | Or | Xor | Mul, ..) if self.graph[value].op == Op::Binary(op) => {
                let inner = self.graph[value].inputs[0];
                let first = self.graph.constant(self.graph[value].inputs[1])?;
                self.binary_with(op, inner, evaluate(op, ty, first, constant)?)
            }
            _ => return None,
        })
    }

    /// The value of a floating-point constant.
    pub(super) fn real(&self, node: NodeId) -> Option<f64> {
        match (self.ty(node), self.graph.constant(node)?) {
            (Type::Float, bits) => Some(f32::from_bits(bits as u32).into()),
            (Type::Double, bits) => Some(f64::from_bits(bits as u64)),
            _ => None,
        }
    }

    /// NaN is left to the processor, which decides its bits.
    fn real_constant(&mut self, ty: Type, value: f64) -> Option<NodeId> {
        let bits = if ty == Type::Float { (value as f32).to_bits().into() } else { value.to_bits() };
        if value.is_nan() { None } else { Some(self.constant(ty, bits as i64)) }
    }

    fn fold_floating(&mut self, op: Binary, ty: Type, left: NodeId, right: NodeId) -> Option<NodeId> {
        let second = self.real(right)?;
        // A double has over twice a float's digits, so rounding these results twice does no harm.
        let value = match (op, self.real(left)) {
            (Binary::Add, Some(first)) => first + second,
            (Binary::Sub, Some(first)) => first - second,
            (Binary::Mul, Some(first)) => first * second,
            (Binary::Div, Some(first)) => first / second,
            (Binary::Div, None) if second.to_bits() << 12 == 0 && (1e-30..1e30).contains(&second.abs()) => {
                let reciprocal = self.real_constant(ty, 1.0 / second)?;
                return Some(self.binary(Binary::Mul, left, reciprocal));
            }
            _ => return None,
        };
        self.real_constant(ty, value)
    }

    pub(super) fn fold_unary(&mut self, op: Unary, ty: Type, value: NodeId) -> Option<NodeId> {
        if let Some(bits) = self.graph.constant(value) {
            return self.evaluate_unary(op, ty, value, bits);
        }
        let known = self.known(value);
        let fits = |kind| Known::of_kind(kind).min <= known.min && known.max <= Known::of_kind(kind).max;
        let undone = (self.graph[value].op == Op::Unary(op)).then(|| self.graph[value].inputs[0]);
        match op {
            Unary::ToByte if fits(Kind::Byte) => Some(value),
            Unary::ToShort if fits(Kind::Short) => Some(value),
            Unary::Abs if ty == Type::Int && known.min >= 0 => Some(value),
            Unary::Convert if ty == Type::Int && self.ty(value) == Type::Long => {
                undone.filter(|&inner| self.ty(inner) == Type::Int)
            }
            Unary::Negate | Unary::ReverseBytes | Unary::Reinterpret => undone.filter(|&inner| self.ty(inner) == ty),
            _ => None,
        }
    }

    fn evaluate_unary(&mut self, op: Unary, ty: Type, value: NodeId, bits: i64) -> Option<NodeId> {
        let unused = 64 - width(self.ty(value)) as u32;
        let bits = match (op, self.real(value), ty) {
            (Unary::Reinterpret, ..) => bits,
            (Unary::Convert, Some(real), Type::Int) => (real as i32).into(),
            (Unary::Convert, Some(real), Type::Long) => real as i64,
            (Unary::Convert, Some(real), _) => return self.real_constant(ty, real),
            (Unary::Negate, Some(real), _) => return self.real_constant(ty, -real),
            (Unary::Sqrt, Some(real), _) => return self.real_constant(ty, real.sqrt()),
            (_, Some(_), _) => return None,
            (Unary::Convert, None, Type::Float) => (bits as f32).to_bits().into(),
            (Unary::Convert, None, Type::Double) => (bits as f64).to_bits() as i64,
            (Unary::Convert, ..) => bits,
            (Unary::Negate, ..) => bits.wrapping_neg(),
            (Unary::Abs, ..) => bits.wrapping_abs(),
            (Unary::ToByte, ..) => (bits as i8).into(),
            (Unary::ToShort, ..) => (bits as i16).into(),
            (Unary::BitCount, ..) => (bits << unused).count_ones().into(),
            (Unary::LeadingZeros, ..) => (bits << unused).leading_zeros().min(64 - unused).into(),
            (Unary::TrailingZeros, ..) => bits.trailing_zeros().min(64 - unused).into(),
            _ => return None,
        };
        Some(self.constant(ty, bits))
    }

    /// An `int` cut down to `kind` and extended again, as a store and a load do.
    pub fn narrow(&mut self, kind: Kind, value: NodeId) -> NodeId {
        match kind {
            Kind::Boolean => self.binary_with(Binary::And, value, 1),
            Kind::Byte => self.unary(Unary::ToByte, value),
            Kind::Short => self.unary(Unary::ToShort, value),
            Kind::Char => self.binary_with(Binary::And, value, 0xffff),
            _ => value,
        }
    }

    /// The range of an `int` operation's result.
    pub(super) fn infer_binary(&self, op: Binary, left: NodeId, right: NodeId) -> Known {
        let ((a, b), (c, d)) = (self.known(left).bounds(), self.known(right).bounds());
        let is_count = c == d && (0..32).contains(&c);
        let (min, max) = match op {
            Binary::Add => (a + c, b + d),
            Binary::Sub => (a - d, b - c),
            Binary::Mul if a >= 0 && c >= 0 => (a * c, b * d),
            Binary::Div if c > 0 => (a.min(0) / c, b.max(0) / c),
            Binary::Rem if c >= 0 => (if a >= 0 { 0 } else { -d }, (d - 1).max(0)),
            Binary::And if a >= 0 && c >= 0 => (0, b.min(d)),
            Binary::And if a >= 0 || c >= 0 => (0, if a >= 0 { b } else { d }),
            Binary::Or | Binary::Xor if a >= 0 && c >= 0 => (0, (b.max(d) as u64 + 1).next_power_of_two() as i64 - 1),
            Binary::Shl if is_count => (a << c, b << c),
            Binary::Shr if is_count => (a >> c, b >> c),
            Binary::Ushr if is_count && a >= 0 => (a >> c, b >> c),
            Binary::Ushr if is_count => (0, i64::from(u32::MAX) >> c),
            Binary::Shr | Binary::Ushr if a >= 0 => (0, b),
            Binary::Min => (a.min(c), b.min(d)),
            Binary::Max => (a.max(c), b.max(d)),
            _ => return Known::ANY,
        };
        Known::range(min, max)
    }
}
