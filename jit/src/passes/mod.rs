//! The optimiser: the passes over a graph, and their order.

mod copy;

mod dead_code;
mod empty_loops;
mod escape;
mod hoist;
mod range_checks;
pub mod stack;
mod strips;
#[cfg(test)]
mod tests;
mod unroll;

use crate::graph::{Graph, Order, Reason, Site};

/// Says whether a guard for some reason may go before the loop whose header is at a site.
pub type MayAssume<'a> = &'a dyn Fn(&Site, Reason) -> bool;

pub fn optimize(mut graph: Graph, escape_analysis: bool, may_assume: MayAssume) -> (Graph, Order) {
    let mut order = Order::new(&graph);
    graph.drops_objects = escape_analysis;
    let allocates = graph.nodes.values().any(|node| node.op.allocated_class().is_some());
    if let Some(split) =
        (escape_analysis && allocates).then(|| escape::split_objects(&mut graph, &order, may_assume)).flatten()
    {
        graph = split;
        order = Order::new(&graph);
    }
    dead_code::drop_spare_states(&mut graph, &order, true);
    if !order.loops.is_empty() {
        // The parser had to assume that every loop changes all memory.
        (graph, order) = copy::simplify(graph, &order);
        hoist::hoist_invariants(&mut graph, &order, may_assume);
        while empty_loops::skip(&mut graph, &order) {
            (graph, order) = copy::simplify(graph, &order);
        }
        range_checks::remove_from_counted_loops(&mut graph, &order, may_assume);
        (graph, order) = copy::simplify(graph, &order);
        if order.loops.iter().any(|around| around.has_inner_loop) {
            // The checks before an inner loop may be invariant in the outer.
            hoist::hoist_invariants(&mut graph, &order, may_assume);
        }
    }
    dead_code::drop_spare_states(&mut graph, &order, false);
    if !order.loops.is_empty() {
        (graph, order) = unroll::unroll_short_loops(graph, order);
    }
    dead_code::remove(&mut graph, &order);
    strips::choose(&mut graph, &order);
    (graph, order)
}
