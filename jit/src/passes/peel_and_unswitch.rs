//! Peeling and unswitching: two ways to rid a loop of a test whose outcome never changes, by having its body twice.
//!
//! ```text
//! loop { if (k) a; else b }         if (k) loop { a } else loop { b }           unswitching
//! loop { Guard p != null; a }       Guard p != null; a; loop { a }              peeling
//! ```
//!
//! The emitter does the removing, since in each copy the test is already a fact. A guard is usually just
//! [hoisted](super::hoist), so a loop is peeled only once that has failed, as it does if `p` is null when there are no trips.
//!
//! What follows the loop is not copied. So the loop must have one way out that goes on, and there the values of the two
//! copies meet in phis.

use super::MayAssume;
use super::copy::Copier;
use super::hoist::may_guard_before;
use crate::emit::Edge;
use crate::graph::{BlockId, Effect, Graph, Loop, NodeId, Op, Order, Type};

const MAX_NODES: usize = 80;
const MIN_TRIPS: f32 = 8.0;

#[derive(Clone, Copy)]
enum Method {
    Peel,
    /// On the branch that ends this block.
    Unswitch(BlockId),
}

struct Chosen {
    method: Method,
    /// The loop's, and then those that it leaves to and that end the method.
    blocks: Vec<BlockId>,
    exit: BlockId,
    /// The loop's values that are defined on the way to the exit, in order.
    results: Vec<NodeId>,
}

/// `None` if no loop is worth it.
pub fn remove_invariant_tests(graph: &Graph, order: &Order, may_assume: MayAssume) -> Option<Graph> {
    let chosen: Vec<Chosen> =
        order.loops.iter().filter_map(|around| choose(graph, order, around, may_assume)).collect();
    if chosen.is_empty() {
        return None;
    }
    let mut copier = Copier::new(graph, order);
    for &block in &order.blocks {
        match chosen.iter().find(|it| it.blocks[0] == block) {
            Some(it) => copy_twice(&mut copier, it),
            None => copier.copy_block(block),
        }
    }
    Some(copier.out.graph)
}

fn choose(graph: &Graph, order: &Order, around: &Loop, may_assume: MayAssume) -> Option<Chosen> {
    let size: usize = around.blocks.iter().map(|&block| graph[block].nodes.len()).sum();
    if around.has_inner_loop || around.has_call || around.trips < MIN_TRIPS || size > MAX_NODES {
        return None;
    }
    let method = method_for(graph, order, around, may_assume)?;
    let successors = around.blocks.iter().flat_map(|&block| &graph[block].successors).copied();
    let outside = successors.filter(|&block| !order.contains(around, block));
    let (mut ends, mut exits): (Vec<_>, Vec<_>) = outside.partition(|&block| graph[block].successors.is_empty());
    let exit = exits.pop().or_else(|| ends.pop())?;
    if !exits.is_empty() {
        return None;
    }
    let on_the_way = around.blocks.iter().filter(|&&block| graph.dominates(block, exit));
    let nodes = on_the_way.flat_map(|&block| graph[block].phis.iter().chain(&graph[block].nodes)).copied();
    let results = nodes.filter(|&node| graph[node].ty != Type::Void).collect();
    Some(Chosen { method, blocks: [&around.blocks[..], &ends].concat(), exit, results })
}

fn method_for(graph: &Graph, order: &Order, around: &Loop, may_assume: MayAssume) -> Option<Method> {
    let is_invariant = |node: NodeId| !order.contains(around, graph[node].block);
    let tests_invariant = |&block: &BlockId| {
        let exit = graph.exit(block);
        exit.op == Op::Branch && is_invariant(exit.inputs[0])
    };
    if let Some(block) = around.blocks.iter().copied().find(tests_invariant) {
        return Some(Method::Unswitch(block));
    }
    let (&preheader, latches) = graph[around.header].predecessors.split_first()?;
    let on_every_trip = around.blocks.iter().filter(|&&block| latches.iter().all(|&it| graph.dominates(block, it)));
    let mut nodes = on_every_trip.flat_map(|&block| &graph[block].nodes).map(|&node| &graph[node]);
    let has_guard = nodes.any(|node| matches!(node.op, Op::Guard(..)) && is_invariant(node.inputs[0]));
    if has_guard && !may_guard_before(graph, preheader, may_assume) { Some(Method::Peel) } else { None }
}

fn copy_twice(copier: &mut Copier, chosen: &Chosen) {
    let old = copier.old;
    let header = chosen.blocks[0];
    let Some(entry) = copier.incoming[header].pop() else { return };
    let mut leaving = Vec::new();
    copier.out.enter(entry.block);
    match chosen.method {
        Method::Peel => {
            copier.define_phis(header, &entry.values);
            copier.copy_nodes(header);
            leaving.extend(copy_blocks(copier, chosen, &chosen.blocks[1..]));
            // The first trip's back edges now lead into the loop, which is still where hoisting has failed.
            for edge in &mut copier.incoming[header] {
                edge.site = entry.site;
            }
            leaving.extend(copy_blocks(copier, chosen, &chosen.blocks));
        }
        Method::Unswitch(block) => {
            let condition = copier.value(old.exit(block).inputs[0]);
            let probability = old[old[block].successors[0]].probability;
            for arm in copier.out.branch(condition.into(), probability).into_iter().flatten() {
                copier.incoming[header].push(Edge { block: arm, ..entry.clone() });
                leaving.extend(copy_blocks(copier, chosen, &chosen.blocks));
            }
        }
    }
    join_copies(copier, chosen, leaving);
}

/// A pure value is worked out again after the loop, so that an address stays tied to its object.
fn needs_phi(graph: &Graph, node: NodeId) -> bool {
    graph[node].op.effect() != Effect::Pure
}

/// Gives the edge to the exit, if that can be reached, with the results that need phis.
fn copy_blocks(copier: &mut Copier, chosen: &Chosen, blocks: &[BlockId]) -> Option<Edge> {
    let old = copier.old;
    for &block in blocks {
        copier.copy_block(block);
    }
    copier.headers.remove(&chosen.blocks[0]);
    copier.forget_states();
    let edge = copier.incoming[chosen.exit].pop()?;
    let results = chosen.results.iter().filter(|&&node| needs_phi(old, node));
    Some(Edge { values: results.map(|&node| copier.value(node)).collect(), ..edge })
}

fn join_copies(copier: &mut Copier, chosen: &Chosen, leaving: Vec<Edge>) {
    let Some(merged) = copier.out.merge(leaving) else { return };
    let mut merged = merged.into_iter();
    for &node in &chosen.results {
        if needs_phi(copier.old, node) {
            copier.define(node, merged.next().expect("each has travelled on the edges"));
        } else {
            copier.copy_node(node);
        }
    }
    copier.incoming[chosen.exit].extend(copier.out.leave(Vec::new(), None));
}
