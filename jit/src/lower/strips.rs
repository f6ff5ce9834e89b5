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

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, Value, types};

use super::Lowering;
use super::branches::Targets;
use crate::graph::{BlockId, Loop, Node, NodeId};
use crate::loops::counted::{Counter, TRIPS_BETWEEN_POLLS};
use crate::loops::strips::{self, StripLoop};
use crate::loops::vectorize;

#[derive(Clone, Copy)]
pub(super) struct Strips {
    counter: Counter,
    poll: NodeId,
    /// Begins a strip. It takes the values of the loop's phis.
    start: ir::Block,
    /// The limit of the strip in progress.
    end: Value,
}

impl Lowering<'_> {
    /// Jumps into a loop, with `values` for its phis.
    pub(super) fn enter_loop(&mut self, around: &Loop, mut values: Vec<Value>) {
        let vector_plan = vectorize::plan(self.graph, self.order, around);
        let lanes = vector_plan.as_ref().map_or(1, |plan| plan.lanes);
        let end = self.begin_strips(around, &mut values, lanes as i64 * TRIPS_BETWEEN_POLLS);
        if let Some(plan) = vector_plan {
            let limit = end.unwrap_or_else(|| self.value(plan.counter.limit));
            self.vector_loop(&plan, around, limit, &mut values);
        }
        self.jump(self.block(around.header), &values);
    }

    /// Gives the end of the strip, if the loop runs in strips of so many `trips`.
    fn begin_strips(&mut self, around: &Loop, values: &mut [Value], trips: i64) -> Option<Value> {
        let graph = self.graph;
        let StripLoop { poll, counter, .. } = strips::plan(graph, self.order, around)?;
        let start = self.new_block();
        self.jump(start, values);
        self.switch_to(start);
        let dfg = &mut self.cursor.func.dfg;
        for value in values.iter_mut() {
            *value = dfg.append_block_param(start, dfg.value_type(*value));
        }
        // In 64 bits the sum cannot wrap around.
        let position = graph[around.header].phis.iter().position(|&phi| phi == counter.phi)?;
        let [first, limit] = [values[position], self.value(counter.limit)].map(|it| self.ins().sextend(types::I64, it));
        let furthest = self.ins().iadd_imm_s(first, trips * i64::from(counter.step));
        let end = if counter.step > 0 { self.ins().smin(limit, furthest) } else { self.ins().smax(limit, furthest) };
        let end = self.ins().ireduce(types::I32, end);
        self.strips.insert(around.header, Strips { counter, poll, start, end });
        Some(end)
    }

    fn strips_around(&self, block: BlockId) -> Option<(BlockId, Strips)> {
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
        let exit = self.block(if arms[0] == counter.body { arms[1] } else { arms[0] });
        let goes_on = match (counter.step > 0, counter.inclusive) {
            (true, false) => IntCC::SignedLessThan,
            (true, true) => IntCC::SignedLessThanOrEqual,
            (false, false) => IntCC::SignedGreaterThan,
            (false, true) => IntCC::SignedGreaterThanOrEqual,
        };
        let count = self.value(counter.phi);
        let at_end = self.new_block();
        let between = self.new_cold_block();
        self.branch_by(
            goes_on,
            count,
            end,
            Targets { if_true: self.block(counter.body), if_false: at_end, true_is_likely: true },
        );

        self.switch_to(at_end);
        let limit = self.value(counter.limit);
        self.branch_by(goes_on, count, limit, Targets { if_true: between, if_false: exit, true_is_likely: false });

        self.switch_to(between);
        self.is_cold = true;
        self.poll(&graph[poll], branch);
        let values: Vec<Value> = graph[header].phis.iter().map(|&phi| self.held(phi)).collect();
        self.jump(start, &values);
        true
    }

    /// A loop that does not run in strips polls on each trip after all.
    pub(super) fn sparse_poll(&mut self, node: &Node) {
        if self.strips_around(node.block).is_none() {
            self.poll(node, node);
        }
    }
}
