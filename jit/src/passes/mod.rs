//! The optimiser: the passes over a graph, and their order.
//!
//! A pass either edits the graph in place, or [copies](copy) it through the emitter, which folds whatever the pass has
//! laid bare. [Stack allocation](stack) comes after all these, and is called apart since it must resolve calls.

mod copy;

mod carry_fields;
mod coarsen_locks;
mod counters;
mod dead_code;
mod empty_loops;
mod escape;
mod hoist;
mod peel_and_unswitch;
mod range_checks;
pub mod stack;
mod strips;
#[cfg(test)]
mod tests;
mod unroll;

use self::dead_code::LoopEntries;
use crate::graph::{Graph, Op, Order, Reason, Site};

/// How often one loop may be peeled or unswitched.
const MAX_DOUBLINGS: usize = 2;

/// Says whether a guard for some reason may go before the loop whose header is at a site.
pub type MayAssume<'a> = &'a dyn Fn(&Site, Reason) -> bool;

pub fn optimize(mut graph: Graph, escape_analysis: bool, may_assume: MayAssume) -> (Graph, Order) {
    graph.drops_objects = escape_analysis;
    let mut unit = Unit::new(graph);
    let allocates = unit.graph.nodes.values().any(|node| node.op.allocated_class().is_some());
    if escape_analysis && allocates {
        unit.rebuild("escape analysis", |graph, order| escape::split_objects(graph, order, may_assume));
    }
    unit.edit("dropping states", |graph, order| dead_code::drop_spare_states(graph, order, LoopEntries::Keep));
    // A copy turns each into its allocations.
    if unit.graph.nodes.values().any(|node| matches!(node.op, Op::BoxVector(_))) {
        unit.simplify();
    }
    unit.edit("lock coarsening", coarsen_locks::coarsen);
    if !unit.order.loops.is_empty() {
        optimize_loops(&mut unit, may_assume);
    }
    unit.edit("dropping states", |graph, order| dead_code::drop_spare_states(graph, order, LoopEntries::Drop));
    if !unit.order.loops.is_empty() && unit.rebuild("unrolling", unroll::unroll_short_loops) {
        unit.edit("lock coarsening", coarsen_locks::coarsen);
    }
    unit.edit("dead-code elimination", dead_code::remove);
    unit.edit("strip mining", strips::choose);
    (unit.graph, unit.order)
}

fn optimize_loops(unit: &mut Unit, may_assume: MayAssume) {
    let hoist = |graph: &mut Graph, order: &Order| hoist::hoist_invariants(graph, order, may_assume);
    // The parser had to assume that every loop changes all memory.
    unit.simplify();
    unit.edit("hoisting", hoist);
    for _ in 0..MAX_DOUBLINGS {
        if !unit.rebuild("peeling and unswitching", |graph, order| {
            peel_and_unswitch::remove_invariant_tests(graph, order, may_assume)
        }) {
            break;
        }
        unit.simplify();
        unit.edit("hoisting", hoist);
    }
    if unit.rebuild("carrying fields", |graph, order| carry_fields::carry_fields(graph, order, may_assume)) {
        unit.simplify();
    }
    while unit.edit("skipping empty loops", empty_loops::skip) {
        unit.simplify();
    }
    if unit.edit("unifying counters", |graph, order| counters::unify(graph, order, may_assume)) {
        unit.simplify();
    }
    unit.edit("range-check elimination", |graph, order| {
        range_checks::remove_from_counted_loops(graph, order, may_assume)
    });
    unit.simplify();
    if unit.order.loops.iter().any(|around| around.has_inner_loop) {
        // The checks before an inner loop may be invariant in the outer.
        unit.edit("hoisting", hoist);
    }
}

/// A graph on its way through the passes. It is [checked](Graph::verify) after each.
struct Unit {
    graph: Graph,
    order: Order,
}

impl Unit {
    fn new(graph: Graph) -> Unit {
        let order = Order::new(&graph);
        graph.verify(&order, "parsing");
        Unit { graph, order }
    }

    /// Runs a pass that leaves the blocks and their edges as they are.
    fn edit<R>(&mut self, name: &str, pass: impl FnOnce(&mut Graph, &Order) -> R) -> R {
        let result = pass(&mut self.graph, &self.order);
        self.graph.verify(&self.order, name);
        result
    }

    /// Runs a pass that may give a new graph, and says whether it has.
    fn rebuild(&mut self, name: &str, pass: impl FnOnce(&mut Graph, &Order) -> Option<Graph>) -> bool {
        let rebuilt = pass(&mut self.graph, &self.order);
        let is_new = rebuilt.is_some();
        if let Some(graph) = rebuilt {
            self.order = Order::new(&graph);
            self.graph = graph;
        }
        self.graph.verify(&self.order, name);
        is_new
    }

    fn simplify(&mut self) {
        self.rebuild("simplifying", |graph, order| Some(copy::simplify(graph, order)));
    }
}
