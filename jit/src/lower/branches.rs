//! Lowering conditions, branches and switches.
//!
//! Cranelift lays a branch's second successor out next, so that is made the likely one.

use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::{self, InstBuilder, JumpTableData, Value, types};
use runtime::Method;

use super::Lowering;
use crate::graph::{BlockId, Node, NodeId, Op, Relation, Type};

/// A case with this share of a switch's runs is tested for first.
const DOMINANT: f32 = 0.6;
const MIN_TABLE_CASES: usize = 5;
/// A table may have this many entries for each case.
const MAX_SPARSENESS: usize = 6;

/// Where control goes by a condition.
#[derive(Clone, Copy)]
pub(super) struct Targets {
    pub if_true: ir::Block,
    pub if_false: ir::Block,
    pub true_is_likely: bool,
}

impl Lowering<'_> {
    /// Goes to `target`, which is unlikely, if the comparison holds; and else on in a new block.
    pub(super) fn leave_if(&mut self, code: IntCC, left: Value, right: Value, target: ir::Block) {
        let holds = self.ins().icmp(code, left, right);
        self.leave_unless_zero(holds, target);
    }

    pub(super) fn leave_unless_zero(&mut self, value: Value, target: ir::Block) {
        let next = self.new_block();
        self.ins().brif(value, target, &[], next, &[]);
        self.switch_to(next);
    }

    pub(super) fn leave_if_zero(&mut self, value: Value, target: ir::Block) {
        let is_zero = self.ins().icmp_imm_u(IntCC::Equal, value, 0);
        self.leave_unless_zero(is_zero, target);
    }

    pub(super) fn branch_by(&mut self, code: IntCC, left: Value, right: Value, targets: Targets) {
        let unlikely = self.ins().icmp(if targets.true_is_likely { code.complement() } else { code }, left, right);
        self.branch_if_unlikely(unlikely, targets);
    }

    fn branch_if_unlikely(&mut self, unlikely: Value, Targets { if_true, if_false, true_is_likely }: Targets) {
        let (first, second) = if true_is_likely { (if_false, if_true) } else { (if_true, if_false) };
        self.ins().brif(unlikely, first, &[], second, &[]);
    }

    /// A value that is not zero just when the condition, which needs no control flow, is as `wanted`.
    fn test(&mut self, condition: NodeId, wanted: bool) -> Value {
        let node = &self.graph[condition];
        let value = match node.op {
            Op::Compare(relation) => return self.compare(relation, node, wanted),
            Op::Overridden(method) => {
                let record = self.constant(Type::Long, method.bits().into());
                self.load_at(types::I8, record, Method::OVERRIDDEN_OFFSET)
            }
            _ => self.held(condition),
        };
        if wanted { value } else { self.ins().icmp_imm_u(IntCC::Equal, value, 0) }
    }

    fn compare(&mut self, relation: Relation, node: &Node, wanted: bool) -> Value {
        let (left, right) = (node.inputs[0], node.inputs[1]);
        // An address is compared as it is with another, or with null.
        let are_wide = self.is_wide(left) && (self.is_wide(right) || self.graph.constant(right) == Some(0));
        let [a, b] = [left, right].map(|side| if are_wide { self.address(side) } else { self.value(side) });
        if self.graph[left].ty.is_floating() {
            let code = match relation {
                Relation::Equal => FloatCC::Equal,
                Relation::Less => FloatCC::LessThan,
                Relation::AtMost | Relation::Below => FloatCC::LessThanOrEqual,
            };
            return self.ins().fcmp(if wanted { code } else { code.complement() }, a, b);
        }
        let code = match relation {
            Relation::Equal => IntCC::Equal,
            Relation::Less => IntCC::SignedLessThan,
            Relation::AtMost => IntCC::SignedLessThanOrEqual,
            Relation::Below => IntCC::UnsignedLessThan,
        };
        self.ins().icmp(if wanted { code } else { code.complement() }, a, b)
    }

    pub(super) fn branch_on(&mut self, condition: NodeId, targets: Targets) {
        let node = &self.graph[condition];
        match node.op {
            Op::InstanceOf(class, nulls) => self.test_instance(node.inputs[0], class, nulls, targets),
            Op::IsInstance(nulls) => self.test_instance_of_any(node.inputs[0], node.inputs[1], nulls, targets),
            _ => {
                let unlikely = self.test(condition, !targets.true_is_likely);
                self.branch_if_unlikely(unlikely, targets);
            }
        }
    }

    pub(super) fn condition_value(&mut self, condition: NodeId) -> Value {
        let op = self.graph[condition].op;
        if matches!(op, Op::Compare(_) | Op::Overridden(_)) {
            let holds = self.test(condition, true);
            return self.ins().uextend(types::I32, holds);
        }
        assert!(matches!(op, Op::InstanceOf(..) | Op::IsInstance(_)), "{op:?} is used before it is lowered");
        let if_true = self.new_block();
        let if_false = self.new_block();
        let (done, value) = self.new_block_with(types::I32);
        self.branch_on(condition, Targets { if_true, if_false, true_is_likely: true });
        for (block, answer) in [(if_true, 1), (if_false, 0)] {
            self.switch_to(block);
            let answer = self.constant(Type::Int, answer);
            self.jump(done, &[answer]);
        }
        self.switch_to(done);
        value
    }

    pub(super) fn select(&mut self, id: NodeId) -> Value {
        let inputs = &self.graph[id].inputs;
        let (if_true, if_false) = (self.value_for(id, inputs[1]), self.value_for(id, inputs[2]));
        let holds = self.test(inputs[0], true);
        self.ins().select(holds, if_true, if_false)
    }

    pub(super) fn branch(&mut self, node: &Node) {
        let arms = &self.graph[node.block].successors;
        let true_is_likely = self.graph[arms[0]].probability >= 0.5;
        self.branch_on(
            node.inputs[0],
            Targets { if_true: self.block(arms[0]), if_false: self.block(arms[1]), true_is_likely },
        );
    }

    pub(super) fn jump_with_phis(&mut self, block: BlockId) {
        let graph = self.graph;
        let target = self.graph[block].successors[0];
        let index = graph.edge_index(block);
        let values: Vec<Value> =
            graph[target].phis.iter().map(|&phi| self.value_for(phi, graph[phi].inputs[index])).collect();
        match self.order.loop_headed_by(target) {
            Some(entered) if index == 0 => self.enter_loop(entered, values),
            _ => self.jump(self.block(target), &values),
        }
    }

    pub(super) fn switch(&mut self, node: &Node) {
        let graph = self.graph;
        let key = self.value(node.inputs[0]);
        let block = &graph[node.block];
        let arm = |index: u32| block.successors[index as usize];
        let mut cases: Vec<_> = block.cases.iter().map(|&(case, index)| (case, self.block(arm(index)))).collect();
        let is_alone = |index: u32| block.cases.iter().filter(|case| case.1 == index).count() == 1;
        if let Some(place) =
            block.cases.iter().position(|&(_, index)| graph[arm(index)].probability > DOMINANT && is_alone(index))
        {
            let (case, if_true) = cases.remove(place);
            let if_false = self.new_block();
            let case = self.constant(Type::Int, case.into());
            self.branch_by(IntCC::Equal, key, case, Targets { if_true, if_false, true_is_likely: true });
            self.switch_to(if_false);
        }
        self.search(key, &cases, self.block(arm(0)));
    }

    fn search(&mut self, key: Value, cases: &[(i32, ir::Block)], default: ir::Block) {
        if cases.len() < MIN_TABLE_CASES {
            for &(case, target) in cases {
                let case = self.constant(Type::Int, case.into());
                self.leave_if(IntCC::Equal, key, case, target);
            }
            return self.jump(default, &[]);
        }
        let (first, last) = (cases[0].0, cases[cases.len() - 1].0);
        if last.abs_diff(first) as usize >= cases.len() * MAX_SPARSENESS {
            let (lower, upper) = cases.split_at(cases.len() / 2);
            let below = self.new_block();
            let middle = self.constant(Type::Int, upper[0].0.into());
            self.leave_if(IntCC::SignedLessThan, key, middle, below);
            self.search(key, upper, default);
            self.switch_to(below);
            return self.search(key, lower, default);
        }
        let dfg = &mut self.cursor.func.dfg;
        let default = dfg.block_call(default, &[]);
        let mut table = vec![default; last.abs_diff(first) as usize + 1];
        for &(case, target) in cases.iter() {
            table[case.abs_diff(first) as usize] = dfg.block_call(target, &[]);
        }
        let table = self.cursor.func.create_jump_table(JumpTableData::new(default, &table));
        let first = self.constant(Type::Int, first.into());
        let index = self.ins().isub(key, first);
        self.ins().br_table(index, table);
    }
}
