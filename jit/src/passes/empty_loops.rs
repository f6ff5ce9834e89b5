//! Removing loops that only count: each of their values is worked out from the number of trips.
//!
//! ```text
//! for (i = first; i < limit; i++) sum += step;          sum += (max(first, limit) - first) * step;
//! ```
//!
//! Integers wrap around, so the product is exact, as it would not be in floating point. The loop's test is made false,
//! and the next copy drops the body.

use crate::graph::{Binary, BlockId, Graph, Loop, NodeId, Op, Order, Type, Unary};
use crate::loops::counted::Counter;

/// Makes each such loop leave at once, with its final values, and says whether there was one.
pub fn skip(graph: &mut Graph, order: &Order) -> bool {
    let mut has_skipped = false;
    for around in &order.loops {
        if let Some(empty) = EmptyLoop::find(graph, order, around) {
            empty.skip(graph);
            has_skipped = true;
        }
    }
    has_skipped
}

struct EmptyLoop {
    header: BlockId,
    counter: Counter,
    /// What each trip adds to each of the header's phis.
    steps: Vec<NodeId>,
}

impl EmptyLoop {
    fn find(graph: &Graph, order: &Order, around: &Loop) -> Option<EmptyLoop> {
        let &[header, body] = &around.blocks[..] else { return None };
        let is_invariant = |node: NodeId| !order.contains(around, graph[node].block);
        let counter = graph[header].phis.iter().find_map(|&phi| Counter::find(graph, order, around, phi))?;
        let is_idle = |&node: &NodeId| matches!(graph[node].op, Op::Binary(Binary::Add) | Op::Poll | Op::Jump);
        let is_plain = counter.step == 1 && !counter.inclusive && is_invariant(counter.limit);
        if !is_plain || graph[header].nodes.len() != 2 || !graph[body].nodes.iter().all(is_idle) {
            return None;
        }
        let mut steps = Vec::new();
        for &phi in &graph[header].phis {
            let next = &graph[graph[phi].inputs[1]];
            let is_sum = next.op == Op::Binary(Binary::Add) && !next.ty.is_floating();
            if !is_sum || next.inputs[0] != phi || !is_invariant(next.inputs[1]) {
                return None;
            }
            steps.push(next.inputs[1]);
        }
        Some(EmptyLoop { header, counter, steps })
    }

    fn skip(self, graph: &mut Graph) {
        let EmptyLoop { header, counter, steps } = self;

        let preheader = graph[header].predecessors[0];
        let last =
            graph.add_before_exit(preheader, Op::Binary(Binary::Max), Type::Int, &[counter.first, counter.limit]);
        let ends = [last, counter.first]
            .map(|end| graph.add_before_exit(preheader, Op::Unary(Unary::Convert), Type::Long, &[end]));
        let long_trips = graph.add_before_exit(preheader, Op::Binary(Binary::Sub), Type::Long, &ends);
        let int_trips = graph.add_before_exit(preheader, Op::Unary(Unary::Convert), Type::Int, &[long_trips]);
        for (phi, step) in graph[header].phis.clone().into_iter().zip(steps) {
            let ty = graph[phi].ty;
            let first = graph[phi].inputs[0];
            let trips = if ty == Type::Long { long_trips } else { int_trips };
            let total = graph.add_before_exit(preheader, Op::Binary(Binary::Mul), ty, &[trips, step]);
            graph[phi].inputs[0] = graph.add_before_exit(preheader, Op::Binary(Binary::Add), ty, &[first, total]);
            graph[phi].inputs[1] = phi;
        }
        let never = graph.add_before_exit(preheader, Op::Const(0), Type::Int, &[]);
        let test = graph[header].nodes[1];
        graph[test].inputs[0] = never;
    }
}
