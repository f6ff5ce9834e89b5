//! The machine code for floating point, where Java's rules for NaN, zeros and overflow differ from the processor's.

use super::Writer;
use super::moves::register;
use crate::cpu;
use crate::graph::{Binary, Unary};
use crate::lir::{Form, Place, Placed};
use crate::x86_64::opcodes::*;
use crate::x86_64::{Condition, FLOAT_SCRATCH, Operand, Register, Size};

impl Writer<'_> {
    fn scalar(&mut self, opcode: Opcode, form: Form, register: Register, operand: impl Into<Operand>) {
        self.out.two(opcode.double_if(form == Form::Double), Size::Int, register, operand);
    }

    pub(super) fn compare_floats(&mut self, form: Form, left: Register, right: Operand) {
        self.scalar(UCOMISS, form, left, right);
    }

    pub(super) fn float_binary(&mut self, op: Binary, it: &Placed) {
        let form = self.output_form(it);
        let left = register(it.inputs[0]);
        let mut right = self.operand(form, it.inputs[1]);
        let opcode = match op {
            Binary::Add => ADDSS,
            Binary::Sub => SUBSS,
            Binary::Mul => MULSS,
            Binary::Div => DIVSS,
            _ => return self.choose_float(op, form, it.output, left, right),
        };
        if cpu::has_avx() {
            return self.out.three(opcode.double_if(form == Form::Double), 16, it.output, left, right);
        }
        if right == it.output.into() {
            self.load_from(form, FLOAT_SCRATCH, right);
            right = FLOAT_SCRATCH.into();
        }
        self.load_from(form, it.output, left.into());
        self.scalar(opcode, form, it.output, right);
    }

    /// The minimum or the maximum. It is NaN if either is, and -0 is less than 0.
    fn choose_float(&mut self, op: Binary, form: Form, result: Register, left: Register, right: Operand) {
        let (choose, merge_signs) = if op == Binary::Min { (MINSS, ORPS) } else { (MAXSS, ANDPS) };
        let [undecided, is_nan, done] = self.new_labels();
        self.load_from(form, result, left.into());
        self.compare_floats(form, result, right);
        self.out.jump_if(Condition::EQUAL, undecided);
        self.scalar(choose, form, result, right);
        self.out.place(done);
        self.out_of_line(undecided, |this| {
            this.load_from(form, FLOAT_SCRATCH, right);
            this.out.skip_if(Condition::UNORDERED, is_nan);
            this.out.two(merge_signs, Size::Int, result, FLOAT_SCRATCH);
            this.out.jump(done);
            this.out.place(is_nan);
            this.scalar(ADDSS, form, result, FLOAT_SCRATCH);
            this.out.jump(done);
        });
    }

    pub(super) fn float_unary(&mut self, op: Unary, it: &Placed) {
        let (from, to) = (self.input_form(it, 0), self.output_form(it));
        let (value, result) = (register(it.inputs[0]), it.output);
        match (op, from.is_floating(), to.is_floating()) {
            (Unary::Reinterpret, true, _) => return self.out.two(MOVD_STORE, to.size(), value, result),
            (Unary::Reinterpret, false, _) => return self.out.two(MOVD, to.size(), result, value),
            (_, true, false) => return self.truncate(from, to, result, value),
            (_, false, _) => {
                // The conversion keeps the rest of its register, and would wait for whatever wrote that.
                self.load(to, result, Place::Constant(0));
                return self.out.two(CVTSI2SS.double_if(to == Form::Double), from.size(), result, value);
            }
            _ => {}
        }
        self.load_from(from, result, value.into());
        let sign_bit = if to == Form::Double { i64::MIN } else { 1 << 31 };
        match op {
            Unary::Convert => self.scalar(CVTSS2SD, from, result, result),
            Unary::Sqrt => self.scalar(SQRTSS, from, result, result),
            Unary::Negate => {
                let mask = self.float_constant(sign_bit);
                self.out.two(XORPS, Size::Int, result, mask);
            }
            Unary::Abs => {
                let mask = self.float_constant(sign_bit.wrapping_sub(1));
                self.out.two(ANDPS, Size::Int, result, mask);
            }
            _ => {
                self.out.two(if to == Form::Double { ROUNDSD } else { ROUNDSS }, Size::Int, result, result);
                self.out.byte(rounding_mode(op));
            }
        }
    }

    /// The processor gives the least integer for whatever is out of range, where Java gives the nearest, or 0 for NaN.
    fn truncate(&mut self, from: Form, to: Form, result: Register, value: Register) {
        let [out_of_range, is_nan, done] = self.new_labels();
        self.out.two(CVTTSS2SI.double_if(from == Form::Double), to.size(), result, value);
        self.out.with_constant(CMP, to.size(), result, 1);
        self.out.jump_if(Condition::OVERFLOW, out_of_range);
        self.out.place(done);
        self.out_of_line(out_of_range, |this| {
            this.load(from, FLOAT_SCRATCH, Place::Constant(0));
            this.compare_floats(from, value, FLOAT_SCRATCH.into());
            this.out.skip_if(Condition::UNORDERED, is_nan);
            this.out.jump_if(Condition::BELOW, done);
            this.out.with_constant(SUB, to.size(), result, 1);
            this.out.jump(done);
            this.out.place(is_nan);
            this.load(to, result, Place::Constant(0));
            this.out.jump(done);
        });
    }

    pub(super) fn multiply_add(&mut self, it: &Placed) {
        let is_double = self.output_form(it) == Form::Double;
        self.fuse([FMADD231SS, FMADD213SS].map(|opcode| opcode.wide_if(is_double)), 16, it);
    }

    /// `a * b + c`, with the instructions that overwrite `c` and `a`.
    pub(super) fn fuse(&mut self, [into_sum, into_factor]: [Opcode; 2], bytes: usize, it: &Placed) {
        let [a, b, c] = [0, 1, 2].map(|position| register(it.inputs[position]));
        if it.output == c {
            return self.out.three(into_sum, bytes, c, a, b);
        }
        let (a, b) = if it.output == b { (b, a) } else { (a, b) };
        if it.output != a {
            self.out.vector(MOVAPS, bytes, it.output, a);
        }
        self.out.three(into_factor, bytes, it.output, b, c);
    }
}

fn rounding_mode(op: Unary) -> u8 {
    match op {
        Unary::Rint => 0,
        Unary::Floor => 1,
        Unary::Ceil => 2,
        op => unreachable!("{op:?} is for integers"),
    }
}
