//! Removing loops that only count: each of their values is worked out from the number of trips.

use crate::graph::{Binary, Graph, Loop, NodeId, Op, Order, Type, Unary};
use crate::loops::counted::Counter;

/// Makes each such loop leave at once, with its final values, and says whether there was one.
pub fn skip(graph: &mut Graph, order: &Order) -> bool {
    order.loops.iter().filter(|around| skip_loop(graph, order, around).is_some()).count() > 0
}

fn skip_loop(graph: &mut Graph, order: &Order, around: &Loop) -> Option<()> {
    let &[header, body] = &around.blocks[..] else { return None };
    let is_invariant = |node: NodeId| !order.contains(around, graph[node].block);
    let counter = graph[header].phis.iter().find_map(|&phi| Counter::find(graph, order, around, phi))?;
    let is_idle = |&node: &NodeId| matches!(graph[node].op, Op::Binary(Binary::Add) | Op::Poll | Op::Jump);
    let is_plain = counter.step == 1 && !counter.inclusive && is_invariant(counter.limit);
    (is_plain && graph[header].nodes.len() == 2 && graph[body].nodes.iter().all(is_idle)).then_some(())?;
    let step_of = |&phi: &NodeId| match (graph[graph[phi].inputs[1]].op, &graph[graph[phi].inputs[1]].inputs[..]) {
        (Op::Binary(Binary::Add), &[from, step]) if from == phi && is_invariant(step) => Some((phi, step)),
        _ => None,
    };
    let steps: Vec<_> = graph[header].phis.iter().map(step_of).collect::<Option<_>>()?;
    steps.iter().all(|&(phi, _)| !graph[phi].ty.is_floating()).then_some(())?;

    let preheader = graph[header].predecessors[0];
    let last = graph.add_before_exit(preheader, Op::Binary(Binary::Max), Type::Int, &[counter.first, counter.limit]);
    let ends = [last, counter.first]
        .map(|end| graph.add_before_exit(preheader, Op::Unary(Unary::Convert), Type::Long, &[end]));
    let long_trips = graph.add_before_exit(preheader, Op::Binary(Binary::Sub), Type::Long, &ends);
    let int_trips = graph.add_before_exit(preheader, Op::Unary(Unary::Convert), Type::Int, &[long_trips]);
    for (phi, step) in steps {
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
    Some(())
}
