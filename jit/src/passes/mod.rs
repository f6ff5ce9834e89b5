//! The optimiser: the passes over a graph, and their order.

mod copy;
mod counted;
mod dead_code;
mod empty_loops;
mod escape;
mod hoist;
mod range_checks;
pub mod stack;
#[cfg(test)]
mod tests;
mod unroll;
pub mod vectorize;

use crate::graph::{Graph, Order, Site};

/// Says whether checks may be moved out of the loop whose header is at a site.
pub type MayHoist<'a> = &'a dyn Fn(&Site) -> bool;

pub fn optimize(mut graph: Graph, escape_analysis: bool, may_hoist: MayHoist) -> (Graph, Order) {
    let mut order = Order::new(&graph);
    graph.drops_objects = escape_analysis;
    let allocates = graph.nodes.values().any(|node| node.op.allocated_class().is_some());
    if let Some(split) = (escape_analysis && allocates).then(|| escape::split_objects(&graph, &order)).flatten() {
        graph = split;
        order = Order::new(&graph);
    }
    dead_code::drop_spare_states(&mut graph, &order, true);
    if !order.loops.is_empty() {
        // The parser had to assume that every loop changes all memory.
        (graph, order) = copy::simplify(graph, &order);
        hoist::hoist_invariants(&mut graph, &order, may_hoist);
        while empty_loops::skip(&mut graph, &order) {
            (graph, order) = copy::simplify(graph, &order);
        }
        range_checks::remove_from_counted_loops(&mut graph, &order, may_hoist);
        (graph, order) = copy::simplify(graph, &order);
        if order.loops.iter().any(|around| around.has_inner_loop) {
            // The checks before an inner loop may be invariant in the outer.
            hoist::hoist_invariants(&mut graph, &order, may_hoist);
        }
    }
    dead_code::drop_spare_states(&mut graph, &order, false);
    if !order.loops.is_empty() {
        (graph, order) = unroll::unroll_short_loops(graph, order);
    }
    dead_code::remove(&mut graph, &order);
    (graph, order)
}
