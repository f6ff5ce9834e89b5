//! Lowering arithmetic.

use super::{Lowering, int};
use crate::cpu;
use crate::graph::{Binary, Node, Type, Unary};
use crate::lir::{Form, Input, Op, Value};

impl Lowering<'_> {
    pub(super) fn binary(&mut self, op: Binary, node: &Node) -> Value {
        let form = Form::of(node.ty);
        let (left, right) = (self.input(node.inputs[0]), self.input(node.inputs[1]));
        let constant = self.graph.constant(node.inputs[1]);
        let (op, inputs) = match (op, constant) {
            _ if form.is_floating() => (Op::Binary(op), [self.demand_register(left), right]),
            (Binary::Div | Binary::Rem, Some(divisor)) if divisor.unsigned_abs() > 1 => {
                let mut result = self.divide_by_constant(left, divisor);
                if op == Binary::Rem {
                    let product = self.operate(Binary::Mul, result, right);
                    result = self.operate(Binary::Sub, left, product);
                }
                return result.value().expect("it has just been computed");
            }
            (Binary::Div | Binary::Rem, _) => (Op::Divide { gives_remainder: op == Binary::Rem }, [left, right]),
            // A shift and a subtraction take two cycles where a multiplication takes three.
            (Binary::Mul, Some(factor @ 7..=0x3fff_ffff)) if (factor + 1).count_ones() == 1 => {
                (Op::Binary(Binary::Sub), [self.operate(Binary::Shl, left, int((factor + 1).ilog2().into())), left])
            }
            (Binary::Shl | Binary::Shr | Binary::Ushr, None) if cpu::has_free_shifts() => {
                (Op::Binary(op), [left, self.demand_register(right)])
            }
            (Binary::Shl | Binary::Shr | Binary::Ushr | Binary::RotateLeft, None) => (Op::ShiftByCl(op), [left, right]),
            _ => (Op::Binary(op), [left, right]),
        };
        self.compute(op, form, &inputs)
    }

    /// Granlund and Montgomery's method: multiply by the rounded-up reciprocal, and add one if negative.
    fn divide_by_constant(&mut self, dividend: Input, divisor: i64) -> Input {
        let is_int = self.function.form_of(dividend) == Form::Int;
        let magnitude = divisor.unsigned_abs();
        let top_bit = if is_int { 31 } else { 63 };
        let log = i64::from((magnitude - 1).ilog2() + 1);
        if magnitude.is_power_of_two() && divisor > 0 {
            let sign = if log == 1 { dividend } else { self.operate(Binary::Shr, dividend, int(top_bit)) };
            let bias = self.operate(Binary::Ushr, sign, int(top_bit + 1 - log));
            let biased = self.operate(Binary::Add, bias, dividend);
            return self.operate(Binary::Shr, biased, int(log));
        }
        let multiplier = Input::Constant(Form::Long, ((1u128 << (top_bit + log)) / u128::from(magnitude) + 1) as i64);
        let floor = if is_int {
            let extended = self.extend(dividend);
            let product = self.operate(Binary::Mul, extended, multiplier);
            let shifted = self.operate(Binary::Shr, product, int(top_bit + log));
            self.truncate(shifted)
        } else {
            let high = self.operate(Binary::MultiplyHigh, dividend, multiplier);
            let corrected = self.operate(Binary::Add, high, dividend);
            self.operate(Binary::Shr, corrected, int(log - 1))
        };
        let sign = self.operate(Binary::Shr, dividend, int(top_bit));
        if divisor > 0 { self.operate(Binary::Sub, floor, sign) } else { self.operate(Binary::Sub, sign, floor) }
    }

    /// From `int` to `long`.
    pub(super) fn extend(&mut self, value: Input) -> Input {
        match value {
            Input::Constant(_, bits) => Input::Constant(Form::Long, (bits as i32).into()),
            _ => Input::Anywhere(self.compute(Op::Unary(Unary::Convert), Form::Long, &[value])),
        }
    }

    pub(super) fn truncate(&mut self, value: Input) -> Input {
        Input::Anywhere(self.compute(Op::Copy, Form::Int, &[value]))
    }

    pub(super) fn unary(&mut self, op: Unary, node: &Node) -> Value {
        let from = &self.graph[node.inputs[0]];
        let is_copy = op == Unary::Convert
            && match (from.ty, node.ty) {
                (Type::Int, Type::Long) => from.known.min >= 0,
                (Type::Long, Type::Int) => true,
                _ => false,
            };
        let value = self.in_register(node.inputs[0]);
        self.compute(if is_copy { Op::Copy } else { Op::Unary(op) }, Form::of(node.ty), &[value])
    }

    pub(super) fn sign(&mut self, for_nan: i8, node: &Node) -> Value {
        let inputs = [0, 1].map(|position| self.in_register(node.inputs[position]));
        self.compute(Op::Sign(for_nan), Form::Int, &inputs)
    }

    pub(super) fn multiply_add(&mut self, node: &Node) -> Value {
        let inputs = [0, 1, 2].map(|position| self.in_register(node.inputs[position]));
        self.compute(Op::MultiplyAdd, Form::of(node.ty), &inputs)
    }
}
