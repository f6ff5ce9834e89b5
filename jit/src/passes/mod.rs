//! The optimiser: the passes over a graph, and their order.

mod copy;
mod counted;
mod dead_code;
mod escape;
mod hoist;
mod range_checks;
#[cfg(test)]
mod tests;

use crate::graph::{Graph, Op, Order, Site};

/// Says whether checks may be moved out of the loop whose header is at a site.
pub type MayHoist<'a> = &'a dyn Fn(&Site) -> bool;

pub fn optimize(mut graph: Graph, escape_analysis: bool, may_hoist: MayHoist) -> (Graph, Order) {
    let mut order = Order::new(&graph);
    let allocates = graph.nodes.values().any(|node| matches!(node.op, Op::New(_)));
    if let Some(split) = (escape_analysis && allocates).then(|| escape::split_objects(&graph, &order)).flatten() {
        graph = split;
        order = Order::new(&graph);
    }
    dead_code::drop_spare_states(&mut graph, &order, true);
    if !order.loops.is_empty() {
        // The parser had to assume that every loop changes all memory.
        (graph, order) = copy::simplify(graph, &order);
        hoist::hoist_invariants(&mut graph, &order, may_hoist);
        range_checks::remove_from_counted_loops(&mut graph, &order, may_hoist);
        (graph, order) = copy::simplify(graph, &order);
    }
    dead_code::drop_spare_states(&mut graph, &order, false);
    dead_code::remove(&mut graph, &order);
    (graph, order)
}
