//! The machine code for tests, and for the guards, choices, branches and switches that use them.

use runtime::Method;

use super::Writer;
use super::moves::{immediate, register};
use crate::graph::Helper;
use crate::lir::{BlockId, Form, Place, Placed, Test};
use crate::x86_64::opcodes::*;
use crate::x86_64::{Condition, Label, Memory, Operand, Register, SCRATCH, Size};

/// A case with this share of a switch's runs is tested for first.
const DOMINANT: f32 = 0.6;
const MIN_TABLE_CASES: usize = 5;
/// A table may have this many entries for each case.
const MAX_SPARSENESS: usize = 6;

/// Where control goes by a test.
#[derive(Clone, Copy)]
pub(super) struct Targets {
    pub if_true: Label,
    pub if_false: Label,
    pub true_is_likely: bool,
    /// The label that comes directly after the test, and so needs no jump.
    pub following: Option<Label>,
}

impl Writer<'_> {
    /// For a test that [sets the flags](Test::sets_flags). Gives the condition for which it holds.
    fn set_flags(&mut self, test: Test, it: &Placed) -> Condition {
        match test {
            Test::Integers(condition) => {
                self.compare(self.input_form(it, 0), it.inputs[0], it.inputs[1]);
                condition
            }
            Test::Overridden(method) => {
                self.out.one(
                    CMP_CONSTANT_BYTE,
                    Size::Int,
                    Memory::low(method.bits() + Method::OVERRIDDEN_OFFSET as u32),
                );
                self.out.byte(0);
                Condition::NOT_EQUAL
            }
            _ => {
                let form = self.input_form(it, 0);
                let right = self.operand(form, it.inputs[1]);
                self.compare_floats(form, register(it.inputs[0]), right);
                if let Test::Floats(condition) = test { condition } else { Condition::EQUAL }
            }
        }
    }

    /// `left` is in a register, unless `right` is a constant.
    fn compare(&mut self, form: Form, left: Place, right: Place) {
        let size = form.size();
        match (left, immediate(right, size)) {
            (Place::Register(left), Some(0)) => self.out.two(TEST, size, left, left),
            (Place::Register(left), _) => self.operate(CMP, form, left, right),
            (_, Some(constant)) => {
                let left = self.operand(form, left);
                self.out.with_constant(CMP, size, left, constant);
            }
            (_, None) => {
                self.load(form, SCRATCH, right);
                let left = self.operand(form, left);
                self.out.two(CMP_REVERSED, size, SCRATCH, left);
            }
        }
    }

    pub(super) fn branch(&mut self, test: Test, it: &Placed, targets: Targets) {
        let condition = match test {
            Test::InstanceOf(class, nulls) => return self.test_instance(class, nulls, it, targets),
            Test::IsInstance(nulls) => return self.test_instance_of_any(nulls, it, targets),
            Test::Dice => {
                self.call_helper(Helper::RollDice);
                self.out.two(TEST, Size::Int, SCRATCH, SCRATCH);
                Condition::NOT_EQUAL
            }
            _ => self.set_flags(test, it),
        };
        if matches!(test, Test::EqualFloats) {
            self.out.jump_if(Condition::UNORDERED, targets.if_false);
        }
        self.branch_by(condition, targets);
    }

    pub(super) fn branch_by(&mut self, condition: Condition, targets: Targets) {
        let Targets { if_true, if_false, true_is_likely, following } = targets;
        let jumps_if_true = following == Some(if_false) || following != Some(if_true) && true_is_likely;
        let (condition, first, second) =
            if jumps_if_true { (condition, if_true, if_false) } else { (!condition, if_false, if_true) };
        self.out.jump_if(condition, first);
        if following != Some(second) {
            self.out.jump(second);
        }
    }

    pub(super) fn guard(&mut self, test: Test, holds: bool, it: &Placed) {
        let exit = self.exit(it, false);
        let next = self.out.new_label();
        let (if_true, if_false) = if holds { (next, exit) } else { (exit, next) };
        self.branch(test, it, Targets { if_true, if_false, true_is_likely: holds, following: Some(next) });
        self.out.place(next);
    }

    pub(super) fn set_if(&mut self, test: Test, it: &Placed) {
        if test.sets_flags() {
            let condition = self.set_flags(test, it);
            self.out.set_if(condition, it.output);
            return self.out.two(MOVZX_BYTE, Size::Byte, it.output, it.output);
        }
        let [if_true, if_false, done] = self.new_labels();
        self.branch(test, it, Targets { if_true, if_false, true_is_likely: true, following: Some(if_true) });
        self.out.place(if_true);
        self.out.load_constant(it.output, 1);
        self.out.jump(done);
        self.out.place(if_false);
        self.out.load_constant(it.output, 0);
        self.out.place(done);
    }

    pub(super) fn select(&mut self, test: Test, it: &Placed) {
        let form = self.output_form(it);
        let [.., if_true, if_false] = it.inputs[..] else { unreachable!("there are two to choose from") };
        let holds = self.set_flags(test, it);
        let (default, condition, other) = if if_true == Place::Register(it.output) {
            (if_true, !holds, if_false)
        } else {
            (if_false, holds, if_true)
        };
        self.load_keeping_flags(form, it.output, default);
        let other = self.operand(form, other);
        self.out.move_if(condition, form.size(), it.output, other);
    }

    pub(super) fn switch(&mut self, it: &Placed, block: BlockId) {
        let blocks = &self.function.blocks;
        let block = &blocks[block];
        let key = register(it.inputs[0]);
        let arm = |index: u32| block.successors[index as usize];
        let mut cases: Vec<_> = block.cases.iter().map(|&(case, index)| (case, self.label_of(arm(index)))).collect();
        let is_alone = |index: u32| block.cases.iter().filter(|case| case.1 == index).count() == 1;
        let dominates = |index: u32| blocks[arm(index)].frequency > DOMINANT * block.frequency && is_alone(index);
        if let Some(place) = block.cases.iter().position(|&(_, index)| dominates(index)) {
            let (case, target) = cases.remove(place);
            self.out.with_constant(CMP, Size::Int, key, case);
            self.out.jump_if(Condition::EQUAL, target);
        }
        self.search(key, it.temporary, &cases, self.label_of(arm(0)));
    }

    fn search(&mut self, key: Register, temporary: Register, cases: &[(i32, Label)], default: Label) {
        if cases.len() < MIN_TABLE_CASES {
            for &(case, target) in cases {
                self.out.with_constant(CMP, Size::Int, key, case);
                self.out.jump_if(Condition::EQUAL, target);
            }
            return self.out.jump(default);
        }
        let (first, last) = (cases[0].0, cases[cases.len() - 1].0);
        if last.abs_diff(first) as usize >= cases.len() * MAX_SPARSENESS {
            let (lower, upper) = cases.split_at(cases.len() / 2);
            let below = self.out.new_label();
            self.out.with_constant(CMP, Size::Int, key, upper[0].0);
            self.out.jump_if(Condition::LESS, below);
            self.search(key, temporary, upper, default);
            self.out.place(below);
            return self.search(key, temporary, lower, default);
        }
        let mut targets = vec![default; last.abs_diff(first) as usize + 1];
        for &(case, target) in cases {
            targets[case.abs_diff(first) as usize] = target;
        }
        let table = self.data(size_of::<i32>(), |out, table| {
            for &target in &targets {
                out.table_entry(table, target);
            }
        });
        self.out.two(LEA, Size::Int, temporary, Memory::at(key, first.wrapping_neg()));
        self.out.with_constant(CMP, Size::Int, temporary, targets.len() as i32);
        self.out.jump_if(Condition::ABOVE_OR_EQUAL, default);
        self.out.two(LEA, Size::Long, SCRATCH, Operand::Data(table));
        self.out.two(MOVSXD, Size::Long, temporary, Memory::at(SCRATCH, 0).indexed(temporary, 2));
        self.out.two(ADD, Size::Long, SCRATCH, temporary);
        self.out.one(JMP, Size::Int, SCRATCH);
    }
}
