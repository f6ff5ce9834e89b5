//! Lowering conditions, branches and switches.

use smallvec::{SmallVec, smallvec};

use super::{Lowering, int};
use crate::graph::{self, BlockId, Node, NodeId, Relation};
use crate::lir::{Form, Input, Op, Test, Value};
use crate::x86_64::Condition;

pub(super) type Inputs = SmallVec<[Input; 4]>;

impl Lowering<'_> {
    /// What tells whether a condition holds.
    pub(super) fn test(&mut self, condition: NodeId) -> (Test, Inputs) {
        let node = &self.graph[condition];
        match node.op {
            graph::Op::Compare(relation) => self.compare(relation, node.inputs[0], node.inputs[1]),
            graph::Op::Overridden(method) => (Test::Overridden(method), smallvec![]),
            graph::Op::InstanceOf(class, nulls) => {
                (Test::InstanceOf(class, nulls), smallvec![self.in_register(node.inputs[0])])
            }
            graph::Op::IsInstance(nulls) => {
                (Test::IsInstance(nulls), node.inputs.iter().map(|&input| self.in_register(input)).collect())
            }
            _ => {
                let value = self.input(condition);
                self.compare_integers(Condition::NOT_EQUAL, value, int(0))
            }
        }
    }

    fn compare(&mut self, relation: Relation, left: NodeId, right: NodeId) -> (Test, Inputs) {
        if self.graph[left].ty.is_floating() {
            let test = match relation {
                Relation::Equal => Test::EqualFloats,
                Relation::Less => Test::Floats(Condition::ABOVE),
                Relation::AtMost | Relation::Below => Test::Floats(Condition::ABOVE_OR_EQUAL),
            };
            return (test, smallvec![self.in_register(right), self.input(left)]);
        }
        // An address is compared as it is with another, or with null.
        let is_address = |node: NodeId| self.form_of(node) == Form::Address;
        let are_wide = is_address(left) && (is_address(right) || self.graph.constant(right) == Some(0));
        let [left, right] =
            [left, right].map(|it| if are_wide { self.in_form(it, Form::Address) } else { self.plain(it) });
        let (condition, mirrored) = match relation {
            Relation::Equal => (Condition::EQUAL, Condition::EQUAL),
            Relation::Less => (Condition::LESS, Condition::GREATER),
            Relation::AtMost => (Condition::LESS_OR_EQUAL, Condition::GREATER_OR_EQUAL),
            Relation::Below => (Condition::BELOW, Condition::ABOVE),
        };
        match left {
            Input::Constant(..) => self.compare_integers(mirrored, right, left),
            _ => self.compare_integers(condition, left, right),
        }
    }

    pub(super) fn compare_integers(&mut self, condition: Condition, left: Input, right: Input) -> (Test, Inputs) {
        let is_with_constant = left.value().is_some() && right.value().is_none();
        (Test::Integers(condition), smallvec![if is_with_constant { left } else { self.demand_register(left) }, right])
    }

    pub(super) fn condition_value(&mut self, condition: NodeId) -> Value {
        let op = self.graph[condition].op;
        assert!(op.is_deferred(), "{op:?} is used before it is lowered");
        let (test, inputs) = self.test(condition);
        self.compute(Op::SetIf(test), Form::Int, &inputs)
    }

    pub(super) fn select(&mut self, id: NodeId) -> Value {
        let inputs = &self.graph[id].inputs;
        let form = self.form_of(id);
        let choices = [self.in_form(inputs[1], form), self.in_form(inputs[2], form)];
        let (mut test, mut inputs) = self.test(inputs[0]);
        if !test.sets_flags() {
            let holds = self.compute(Op::SetIf(test), Form::Int, &inputs);
            (test, inputs) = self.compare_integers(Condition::NOT_EQUAL, Input::Anywhere(holds), int(0));
        }
        inputs.extend(choices);
        self.compute(Op::Select(test), form, &inputs)
    }

    pub(super) fn branch(&mut self, node: &Node) {
        let (test, inputs) = self.test(node.inputs[0]);
        self.fork(Op::Branch(test), &inputs, node.block);
    }

    pub(super) fn switch(&mut self, node: &Node) {
        let key = self.in_register(node.inputs[0]);
        self.function.blocks[self.block].cases = self.graph[node.block].cases.clone();
        self.fork(Op::Switch, &[key], node.block);
    }

    fn fork(&mut self, op: Op, inputs: &[Input], block: BlockId) {
        let arms: Vec<_> = self.graph[block].successors.iter().map(|&arm| self.lowered(arm)).collect();
        self.leave(op, inputs, &arms);
    }

    pub(super) fn jump_with_phis(&mut self, block: BlockId) {
        let graph = self.graph;
        let target = graph[block].successors[0];
        let index = graph.edge_index(block);
        let phis = graph[target].phis.iter();
        let mut values: Vec<Input> =
            phis.map(|&phi| self.in_form(graph[phi].inputs[index], self.form_of(phi))).collect();
        if let Some(entered) = self.order.loop_headed_by(target).filter(|_| index == 0) {
            self.enter_loop(entered, &mut values);
        }
        self.leave(Op::Jump, &values, &[self.lowered(target)]);
    }
}
