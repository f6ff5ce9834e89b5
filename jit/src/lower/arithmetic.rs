//! Lowering arithmetic.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value, types};

use super::{Lowering, machine_type};
use crate::graph::{Binary, Node, Type, Unary};

/// It does not divide integers.
fn arithmetic<'f>(ins: impl InstBuilder<'f>, op: Binary, is_floating: bool, left: Value, right: Value) -> Value {
    match (op, is_floating) {
        (Binary::Add, true) => ins.fadd(left, right),
        (Binary::Sub, true) => ins.fsub(left, right),
        (Binary::Mul, true) => ins.fmul(left, right),
        (Binary::Div, _) => ins.fdiv(left, right),
        (Binary::Min, true) => ins.fmin(left, right),
        (Binary::Max, true) => ins.fmax(left, right),
        (Binary::Add, _) => ins.iadd(left, right),
        (Binary::Sub, _) => ins.isub(left, right),
        (Binary::Mul, _) => ins.imul(left, right),
        (Binary::Min, _) => ins.smin(left, right),
        (Binary::Max, _) => ins.smax(left, right),
        (Binary::And, _) => ins.band(left, right),
        (Binary::Or, _) => ins.bor(left, right),
        (Binary::Xor, _) => ins.bxor(left, right),
        (Binary::Shl, _) => ins.ishl(left, right),
        (Binary::Shr, _) => ins.sshr(left, right),
        (Binary::Ushr, _) => ins.ushr(left, right),
        (Binary::RotateLeft, _) => ins.rotl(left, right),
        (Binary::MultiplyHigh, _) => ins.smulhi(left, right),
        (Binary::Rem, _) => unreachable!("a helper does that"),
    }
}

impl Lowering<'_> {
    pub(super) fn binary(&mut self, op: Binary, node: &Node) -> Value {
        if matches!(op, Binary::Div | Binary::Rem) && !node.ty.is_floating() {
            return self.divide(op, node);
        }
        let (left, right) = (self.value(node.inputs[0]), self.value(node.inputs[1]));
        // A shift and an addition take two cycles where a multiplication takes three.
        match self
            .graph
            .constant(node.inputs[1])
            .filter(|&factor| op == Binary::Mul && !node.ty.is_floating() && (3..1 << 30).contains(&factor))
        {
            Some(factor) if (factor + 1).count_ones() == 1 => {
                let shifted = self.ins().ishl_imm_u(left, i64::from((factor + 1).ilog2()));
                self.ins().isub(shifted, left)
            }
            Some(factor) if (factor - 1).count_ones() == 1 => {
                let shifted = self.ins().ishl_imm_u(left, i64::from(factor.ilog2()));
                self.ins().iadd(shifted, left)
            }
            _ => arithmetic(self.ins(), op, node.ty.is_floating(), left, right),
        }
    }

    fn divide(&mut self, op: Binary, node: &Node) -> Value {
        let (dividend, divisor) = (self.value(node.inputs[0]), self.value(node.inputs[1]));
        if let Some(constant) = self.graph.constant(node.inputs[1]).filter(|constant| constant.unsigned_abs() > 1) {
            let quotient = self.divide_by_constant(node.ty, dividend, constant);
            if op == Binary::Div {
                return quotient;
            }
            let product = self.ins().imul(quotient, divisor);
            return self.ins().isub(dividend, product);
        }
        if op == Binary::Rem {
            return self.ins().srem(dividend, divisor);
        }
        // The processor traps when it divides the least integer by -1.
        let negates = self.new_cold_block();
        let (done, quotient) = self.new_block_with(machine_type(node.ty));
        let minus_one = self.constant(node.ty, -1);
        self.leave_if(IntCC::Equal, divisor, minus_one, negates);
        let divided = self.ins().sdiv(dividend, divisor);
        self.jump(done, &[divided]);
        self.switch_to(negates);
        let negated = self.ins().ineg(dividend);
        self.jump(done, &[negated]);
        self.switch_to(done);
        quotient
    }

    /// Granlund and Montgomery's method: multiply by the rounded-up reciprocal, and add one if negative.
    fn divide_by_constant(&mut self, ty: Type, dividend: Value, divisor: i64) -> Value {
        let magnitude = divisor.unsigned_abs();
        let top_bit = if ty == Type::Int { 31 } else { 63 };
        let log = i64::from((magnitude - 1).ilog2() + 1);
        if magnitude.is_power_of_two() && divisor > 0 {
            let sign = if log == 1 { dividend } else { self.ins().sshr_imm_u(dividend, top_bit) };
            let bias = self.ins().ushr_imm_u(sign, top_bit + 1 - log);
            let biased = self.ins().iadd(dividend, bias);
            return self.ins().sshr_imm_u(biased, log);
        }
        let multiplier = self.constant(Type::Long, ((1u128 << (top_bit + log)) / u128::from(magnitude) + 1) as i64);
        let floor = if ty == Type::Int {
            let extended = self.ins().sextend(types::I64, dividend);
            let product = self.ins().imul(extended, multiplier);
            let shifted = self.ins().sshr_imm_u(product, top_bit + log);
            self.ins().ireduce(types::I32, shifted)
        } else {
            let high = self.ins().smulhi(dividend, multiplier);
            let corrected = self.ins().iadd(high, dividend);
            self.ins().sshr_imm_u(corrected, log - 1)
        };
        let sign = self.ins().sshr_imm_u(dividend, top_bit);
        if divisor > 0 { self.ins().isub(floor, sign) } else { self.ins().isub(sign, floor) }
    }

    fn unary_within_type(&mut self, op: Unary, is_floating: bool, value: Value) -> Value {
        match (op, is_floating) {
            (Unary::Negate, true) => self.ins().fneg(value),
            (Unary::Negate, false) => self.ins().ineg(value),
            (Unary::Abs, true) => self.ins().fabs(value),
            (Unary::Abs, false) => self.ins().iabs(value),
            _ => self.ins().sqrt(value),
        }
    }

    pub(super) fn unary(&mut self, op: Unary, node: &Node) -> Value {
        let from = self.graph[node.inputs[0]].ty;
        let value = self.value(node.inputs[0]);
        let to = machine_type(node.ty);
        let ins = self.ins();
        let result = match op {
            Unary::Negate | Unary::Abs | Unary::Sqrt => self.unary_within_type(op, from.is_floating(), value),
            Unary::Reinterpret => ins.bitcast(to, MemFlagsData::new(), value),
            Unary::ToByte => ins.ireduce(types::I8, value),
            Unary::ToShort => ins.ireduce(types::I16, value),
            Unary::Floor => ins.floor(value),
            Unary::Ceil => ins.ceil(value),
            Unary::Rint => ins.nearest(value),
            Unary::LeadingZeros => ins.clz(value),
            Unary::TrailingZeros => ins.ctz(value),
            Unary::BitCount => ins.popcnt(value),
            Unary::ReverseBytes => ins.bswap(value),
            Unary::Convert => match (from, node.ty) {
                (Type::Float, Type::Double) => ins.fpromote(to, value),
                (Type::Double, Type::Float) => ins.fdemote(to, value),
                (Type::Float | Type::Double, _) => ins.fcvt_to_sint_sat(to, value),
                (_, Type::Float | Type::Double) => ins.fcvt_from_sint(to, value),
                _ => value,
            },
        };
        match self.cursor.func.dfg.value_type(result).bits().cmp(&to.bits()) {
            std::cmp::Ordering::Less => self.ins().sextend(to, result),
            std::cmp::Ordering::Greater => self.ins().ireduce(to, result),
            std::cmp::Ordering::Equal => result,
        }
    }

    pub(super) fn sign(&mut self, for_nan: i8, node: &Node) -> Value {
        let (left, right) = (self.value(node.inputs[0]), self.value(node.inputs[1]));
        let [greater, less] = match (self.graph[node.inputs[0]].ty.is_floating(), for_nan > 0) {
            (false, _) => {
                [IntCC::SignedGreaterThan, IntCC::SignedLessThan].map(|code| self.ins().icmp(code, left, right))
            }
            (true, true) => {
                [FloatCC::UnorderedOrGreaterThan, FloatCC::LessThan].map(|code| self.ins().fcmp(code, left, right))
            }
            (true, false) => {
                [FloatCC::GreaterThan, FloatCC::UnorderedOrLessThan].map(|code| self.ins().fcmp(code, left, right))
            }
        };
        let difference = self.ins().isub(greater, less);
        self.ins().sextend(types::I32, difference)
    }
}
