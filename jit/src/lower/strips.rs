//! Entering loops, and polling in counted ones: *strip mining*.
//!
//! A poll on each trip would slow a tight loop, and with none it could hold up a collection for seconds. So the loop
//! runs a *strip* of some thousand trips at a time, up to a limit of its own, and polls between two strips:
//!
//! ```text
//! strip: end = min(limit, i + 8192)
//!        while i < end { body }
//!        if i < limit { poll; goto strip }
//! ```
//!
//! The body stays as it was. A strip is entered at the loop's header, with the values that its phis had, so what comes
//! before the counter's test runs twice for that trip. It must therefore write nothing. A pass chooses the loops.

use super::Lowering;
use crate::graph::{self, Binary, Loop, Node, NodeId};
use crate::lir::{BlockId, Form, Input, Op};
use crate::loops::counted::{Counter, TRIPS_BETWEEN_POLLS};
use crate::loops::strips::{self, StripLoop};
use crate::loops::vectorize;
use crate::x86_64::Condition;

/// The share of a loop's runs that need a second strip.
const LONG_RUNS: f32 = 0.001;

#[derive(Clone, Copy)]
pub(super) struct Strips {
    counter: Counter,
    poll: NodeId,
    /// Begins a strip. It takes the values of the loop's phis.
    start: BlockId,
    /// The limit of the strip in progress.
    end: Input,
}

impl Lowering<'_> {
    /// Does what comes before the jump into a loop, and updates `values`, which are for its phis, to suit.
    pub(super) fn enter_loop(&mut self, around: &Loop, values: &mut [Input]) {
        let vector_plan = vectorize::plan(self.graph, self.order, around);
        let lanes = vector_plan.as_ref().map_or(1, |plan| plan.lanes);
        let end = self.begin_strips(around, values, lanes as i64 * TRIPS_BETWEEN_POLLS);
        if let Some(plan) = vector_plan {
            let limit = end.unwrap_or_else(|| self.input(plan.counter.limit));
            self.vector_loop(&plan, around, limit, values);
        }
    }

    /// Goes on in `block`, where phis take the place of `values`.
    pub(super) fn go_on_with_phis(&mut self, block: BlockId, values: &mut [Input]) {
        self.switch_to(block);
        for value in values {
            *value = Input::Anywhere(self.add_phi(block, self.function.form_of(*value)));
        }
    }

    /// Gives the end of the strip, if the loop runs in strips of so many `trips`.
    fn begin_strips(&mut self, around: &Loop, values: &mut [Input], trips: i64) -> Option<Input> {
        let graph = self.graph;
        let StripLoop { poll, counter, .. } = strips::plan(graph, self.order, around)?;
        let position = graph[around.header].phis.iter().position(|&phi| phi == counter.phi)?;
        let start = self.new_block(1.0);
        self.leave(Op::Jump, values, &[start]);
        self.go_on_with_phis(start, values);
        // In 64 bits the sum cannot wrap around.
        let [first, limit] = [values[position], self.input(counter.limit)].map(|value| self.extend(value));
        let furthest = self.operate(Binary::Add, first, Input::Constant(Form::Long, trips * i64::from(counter.step)));
        let end = self.operate(if counter.step > 0 { Binary::Min } else { Binary::Max }, furthest, limit);
        let end = self.truncate(end);
        self.strips.insert(around.header, Strips { counter, poll, start, end });
        Some(end)
    }

    fn strips_around(&self, block: graph::BlockId) -> Option<(graph::BlockId, Strips)> {
        let header = self.order.loop_of(block)?.header;
        Some((header, *self.strips.get(&header)?))
    }

    /// Lowers `branch` if it is the test of a loop that runs in strips, and says whether it was.
    pub(super) fn test_strip(&mut self, branch: &Node) -> bool {
        let graph = self.graph;
        let Some((header, Strips { counter, poll, start, end })) = self.strips_around(branch.block) else {
            return false;
        };
        let arms = &graph[branch.block].successors;
        if !arms.contains(&counter.body) {
            return false;
        }
        let exit = if arms[0] == counter.body { arms[1] } else { arms[0] };
        let goes_on = match (counter.step > 0, counter.inclusive) {
            (true, false) => Condition::LESS,
            (true, true) => Condition::LESS_OR_EQUAL,
            (false, false) => Condition::GREATER,
            (false, true) => Condition::GREATER_OR_EQUAL,
        };
        let count = self.input(counter.phi);
        let at_end = self.new_block(graph[exit].probability);
        let (test, inputs) = self.compare_integers(goes_on, count, end);
        self.leave(Op::Branch(test), &inputs, &[self.lowered(counter.body), at_end]);

        self.switch_to(at_end);
        let between = self.new_block(LONG_RUNS);
        self.function.blocks[between].is_cold = true;
        let limit = self.input(counter.limit);
        let (test, inputs) = self.compare_integers(goes_on, count, limit);
        self.leave(Op::Branch(test), &inputs, &[between, self.lowered(exit)]);

        self.switch_to(between);
        self.poll(poll, branch);
        let values: Vec<Input> = graph[header].phis.iter().map(|&phi| self.input(phi)).collect();
        self.leave(Op::Jump, &values, &[start]);
        true
    }

    /// A loop that does not run in strips polls on each trip after all.
    pub(super) fn sparse_poll(&mut self, id: NodeId) {
        let node = &self.graph[id];
        if self.strips_around(node.block).is_none() {
            self.poll(id, node);
        }
    }
}
