//! Carrying a field round a loop in a register, so that a trip need not wait to read back what the last has written.
//!
//! ```text
//! loop {                                 first = Load buffer.position
//!     at = Load buffer.position          loop {
//!     Store buffer.position, at + 4          at = Phi first (at + 4)
//! }                                          Store buffer.position, at + 4
//!                                        }
//! ```
//!
//! The store stays, so memory is right at every exit. The phi may then turn out to be a counter, and lose its range checks.
//! The first load is safe because [hoisting](super::hoist) has moved each check of `buffer` before the loop.

use super::MayAssume;
use super::copy::Copier;
use super::hoist::may_guard_before;
use crate::graph::{BlockId, Graph, Loop, NodeId, Op, Order, Ordering};

const MIN_TRIPS: f32 = 4.0;
/// Each takes a register.
const MAX_FIELDS: usize = 4;

/// `None` if no loop has such a field.
pub fn carry_fields(graph: &Graph, order: &Order, may_assume: MayAssume) -> Option<Graph> {
    let mut chosen = Vec::new();
    for around in &order.loops {
        let loads = loads_to_carry(graph, order, around);
        if !loads.is_empty() && may_guard_before(graph, graph[around.header].predecessors[0], may_assume) {
            chosen.push((around, loads));
        }
    }
    if chosen.is_empty() {
        return None;
    }
    let mut copier = Copier::new(graph, order);
    for &block in &order.blocks {
        match chosen.iter().find(|(around, _)| around.header == block) {
            Some((around, loads)) => copy_loop(&mut copier, block, around.blocks[1], loads),
            None => copier.copy_block(block),
        }
    }
    Some(copier.out.graph)
}

fn loads_to_carry(graph: &Graph, order: &Order, around: &Loop) -> Vec<NodeId> {
    let &[header, body] = &around.blocks[..] else { return Vec::new() };
    let is_invariant = |node: NodeId| !order.contains(around, graph[node].block);
    let is_plain = graph.exit(body).op == Op::Jump && !is_invariant(graph.exit(header).inputs[0]);
    if !is_plain || around.writes == u64::MAX || around.trips < MIN_TRIPS {
        return Vec::new();
    }
    let nodes = || graph[header].nodes.iter().chain(&graph[body].nodes).copied();
    let is_carried = |&load: &NodeId| {
        let (Op::Load(access), &[holder]) = (graph[load].op, &graph[load].inputs[..]) else { return false };
        let is_field = access.ordering == Ordering::Plain && access.location.index().is_some();
        let writes_it = |store: NodeId| graph[store].op == Op::Store(access) && graph[store].inputs[0] == holder;
        is_field && is_invariant(holder) && nodes().any(writes_it)
    };
    nodes().filter(is_carried).take(MAX_FIELDS).collect()
}

fn copy_loop(copier: &mut Copier, header: BlockId, body: BlockId, loads: &[NodeId]) {
    let old = copier.old;
    let Some(entry) = copier.incoming[header].pop() else { return };
    copier.out.enter(entry.block);
    copier.out.site = entry.site;
    let mut values = entry.values;
    let phi_count = values.len();
    values.extend(load_all(copier, loads));
    copier.begin_loop(header, &mut values, entry.state, &vec![true; loads.len()]);
    copier.define_phis(header, &values);
    for (&load, &phi) in loads.iter().zip(&values[phi_count..]) {
        let Op::Load(access) = old[load].op else { unreachable!("it is a load") };
        let holder = copier.inputs(load);
        copier.out.graph[phi].known = old[load].known;
        copier.out.assume_contents(access, &holder, phi);
    }
    copier.copy_nodes(header);

    let Some(edge) = copier.incoming[body].pop() else { return };
    copier.out.enter(edge.block);
    for &node in &old[body].nodes {
        if !copier.out.is_reachable() {
            return;
        }
        if old[node].op != Op::Jump {
            copier.copy_node(node);
        }
    }
    let mut next = copier.phi_inputs(body);
    next.extend(load_all(copier, loads));
    copier.jump(body, next, None);
}

fn load_all(copier: &mut Copier, loads: &[NodeId]) -> Vec<NodeId> {
    let mut values = Vec::new();
    for &load in loads {
        let Op::Load(access) = copier.old[load].op else { unreachable!("it is a load") };
        let holder = copier.inputs(load);
        values.push(copier.out.load(access, &holder, copier.old[load].known));
    }
    values
}
