//! The machine code for arithmetic on integers.

use super::Writer;
use super::moves::{immediate, register};
use crate::graph::{Binary, Unary};
use crate::lir::{Form, Place, Placed};
use crate::x86_64::opcodes::*;
use crate::x86_64::{Condition, Memory, RAX, RCX, RDX, Register, SCRATCH, Size};

impl Writer<'_> {
    pub(super) fn binary(&mut self, op: Binary, it: &Placed) {
        let form = self.output_form(it);
        let (mut left, mut right) = (it.inputs[0], it.inputs[1]);
        match op {
            Binary::Shl | Binary::Shr | Binary::Ushr | Binary::RotateLeft => return self.shift(op, it),
            Binary::MultiplyHigh => {
                self.load(form, SCRATCH, right);
                self.load(form, RAX, left);
                return self.out.one(IMUL_WIDENING, Size::Long, SCRATCH);
            }
            _ => {}
        }
        let result = Place::Register(it.output);
        if op != Binary::Sub && (right == result || matches!(left, Place::Constant(_))) {
            (left, right) = (right, left);
        }
        if self.binary_with_three_operands(op, form, it.output, left, right) {
            return;
        }
        if right == result && left != result {
            self.load(form, SCRATCH, right);
            right = Place::Register(SCRATCH);
        }
        self.load(form, it.output, left);
        let opcode = match op {
            Binary::Add => ADD,
            Binary::Sub => SUB,
            Binary::And => AND,
            Binary::Or => OR,
            Binary::Xor => XOR,
            Binary::Mul => IMUL,
            _ => {
                let other = self.operand(form, right);
                self.out.two(CMP, form.size(), it.output, other);
                let is_worse = if op == Binary::Min { Condition::GREATER } else { Condition::LESS };
                return self.out.move_if(is_worse, form.size(), it.output, other);
            }
        };
        self.operate(opcode, form, it.output, right);
    }

    /// `left op= right`. The opcode has a form for constants, unless `right` is none that fits.
    pub(super) fn operate(&mut self, opcode: Opcode, form: Form, left: Register, right: Place) {
        match immediate(right, form.size()) {
            Some(constant) => self.out.with_constant(opcode, form.size(), left, constant),
            None => {
                let right = self.operand(form, right);
                self.out.two(opcode, form.size(), left, right);
            }
        }
    }

    /// Says whether there is an instruction that needs no copy of `left`, and if so writes it.
    fn binary_with_three_operands(
        &mut self,
        op: Binary,
        form: Form,
        result: Register,
        left: Place,
        right: Place,
    ) -> bool {
        let size = form.size();
        match (op, left, right, immediate(right, size)) {
            (Binary::Add, Place::Register(left), _, Some(constant)) if left != result => {
                self.out.two(LEA, size, result, Memory::at(left, constant))
            }
            (Binary::Add, Place::Register(left), Place::Register(right), _) if left != result => {
                self.out.two(LEA, size, result, Memory::at(left, 0).indexed(right, 0))
            }
            (Binary::Mul, Place::Register(left), _, Some(factor @ (3 | 5 | 9))) => {
                self.out.two(LEA, size, result, Memory::at(left, 0).indexed(left, factor.ilog2() as u8))
            }
            (Binary::Mul, _, _, Some(factor)) => {
                let left = self.operand(form, left);
                self.out.two(IMUL_BY, size, result, left);
                self.out.bytes(&factor.to_le_bytes());
            }
            (Binary::And, _, _, Some(mask @ (0xff | 0xffff))) => {
                let left = self.operand(form, left);
                let (opcode, size) = if mask == 0xff { (MOVZX_BYTE, Size::Byte) } else { (MOVZX_SHORT, Size::Int) };
                self.out.two(opcode, size, result, left);
            }
            _ => return false,
        }
        true
    }

    /// It also changes a reference from one form to the other, for which it works on all 64 bits.
    fn shift(&mut self, op: Binary, it: &Placed) {
        let form = self.input_form(it, 0);
        let size = if form.is_root() { Size::Long } else { form.size() };
        let (by_constant, by_register) = match op {
            Binary::Shl => (SHL, SHLX),
            Binary::Shr => (SAR, SARX),
            Binary::Ushr => (SHR, SHRX),
            _ => (ROL, ROL),
        };
        match (it.inputs[0], it.inputs[1]) {
            (Place::Register(value), Place::Constant(count @ 1..=3)) if op == Binary::Shl && value != it.output => {
                self.out.two(LEA, size, it.output, Memory::scaled(value, count as u8, 0))
            }
            (value, Place::Constant(count)) => {
                self.load(form, it.output, value);
                self.out.shift(by_constant, size, it.output, count as u8);
            }
            (value, count) => {
                let value = self.operand(form, value);
                self.out.three(by_register.wide_if(size == Size::Long), 16, it.output, register(count), value);
            }
        }
    }

    pub(super) fn shift_by_cl(&mut self, op: Binary, it: &Placed) {
        let form = self.output_form(it);
        let opcode = match op {
            Binary::Shl => SHL_BY_CL,
            Binary::Shr => SAR_BY_CL,
            Binary::Ushr => SHR_BY_CL,
            _ => ROL_BY_CL,
        };
        self.load(form, SCRATCH, it.inputs[0]);
        self.load(Form::Int, RCX, it.inputs[1]);
        self.out.one(opcode, form.size(), SCRATCH);
        self.load(form, it.output, Place::Register(SCRATCH));
    }

    /// Leaves the quotient in `rax` and the remainder in `rdx`.
    pub(super) fn divide(&mut self, it: &Placed) {
        let form = self.output_form(it);
        let [negate, done] = self.new_labels();
        self.load(form, SCRATCH, it.inputs[1]);
        self.load(form, RAX, it.inputs[0]);
        // The processor traps when it divides the least integer by -1.
        self.out.with_constant(CMP, form.size(), SCRATCH, -1);
        self.out.jump_if(Condition::EQUAL, negate);
        self.out.bytes(if form == Form::Long { CQO } else { CDQ });
        self.out.one(IDIV, form.size(), SCRATCH);
        self.out.place(done);
        self.out_of_line(negate, |this| {
            this.out.one(NEG, form.size(), RAX);
            this.load(form, RDX, Place::Constant(0));
            this.out.jump(done);
        });
    }

    pub(super) fn unary(&mut self, op: Unary, it: &Placed) {
        let form = self.input_form(it, 0);
        let size = form.size();
        let value = self.operand(form, it.inputs[0]);
        match op {
            Unary::Convert => self.out.two(MOVSXD, Size::Long, it.output, value),
            Unary::ToByte => self.out.two(MOVSX_BYTE, Size::Byte, it.output, value),
            Unary::ToShort => self.out.two(MOVSX_SHORT, Size::Int, it.output, value),
            Unary::LeadingZeros => self.out.two(LZCNT, size, it.output, value),
            Unary::TrailingZeros => self.out.two(TZCNT, size, it.output, value),
            Unary::BitCount => self.out.two(POPCNT, size, it.output, value),
            Unary::ReverseBytes => {
                self.load_from(form, it.output, value);
                self.out.swap_bytes(size, it.output);
            }
            Unary::Negate => {
                self.load_from(form, it.output, value);
                self.out.one(NEG, size, it.output);
            }
            Unary::Abs => {
                self.load_from(form, SCRATCH, value);
                self.load_from(form, it.output, value);
                self.out.one(NEG, size, it.output);
                self.out.move_if(Condition::NEGATIVE, size, it.output, SCRATCH);
            }
            op => unreachable!("{op:?} is for floating point"),
        }
    }

    pub(super) fn sign(&mut self, for_nan: i8, it: &Placed) {
        let form = self.input_form(it, 0);
        let [left, right] = [0, 1].map(|position| register(it.inputs[position]));
        // NaN counts as below, so the operands are swapped if it is to be the greater.
        let (greater, less) = if !form.is_floating() {
            self.out.two(CMP, form.size(), left, right);
            (Condition::GREATER, Condition::LESS)
        } else if for_nan < 0 {
            self.compare_floats(form, left, right.into());
            (Condition::ABOVE, Condition::BELOW)
        } else {
            self.compare_floats(form, right, left.into());
            (Condition::BELOW, Condition::ABOVE)
        };
        self.out.set_if(greater, it.output);
        self.out.set_if(less, SCRATCH);
        self.out.two(SUB_BYTE, Size::Byte, it.output, SCRATCH);
        self.out.two(MOVSX_BYTE, Size::Byte, it.output, it.output);
    }
}
