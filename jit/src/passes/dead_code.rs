//! Removing what nothing needs: unused values, and objects that are only ever written.
//!
//! It marks from the nodes that have an effect, through their inputs and their states, and sweeps the rest. A plain
//! store into a new object is marked only once the object is:
//!
//! ```text
//! p = New Point         goes
//! Store p.x, i          goes, since nothing that is marked uses p
//! Guard i < n  [i]      stays. With p in its state, all three would
//! ```
//!
//! Whatever the interpreter could need is in some state, so nothing that goes is missed after a deoptimisation either.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::graph::{Effect, Graph, NodeId, Op, Order, Ordering, StateId};

/// What becomes of the state on the jump into each loop, which a guard needs if it is to be moved there.
#[derive(PartialEq)]
pub enum LoopEntries {
    Keep,
    Drop,
}

/// Drops the states that no machine code will use, so that they keep nothing alive.
pub fn drop_spare_states(graph: &mut Graph, order: &Order, loop_entries: LoopEntries) {
    let mut kept = Vec::new();
    if loop_entries == LoopEntries::Keep {
        kept.extend(order.loops.iter().map(|entered| graph[entered.header].predecessors[0]));
    }
    for node in graph.nodes.values_mut() {
        if node.state.is_some() && !node.op.deoptimizes() && !(node.op == Op::Jump && kept.contains(&node.block)) {
            node.state = None;
        }
    }
}

pub fn remove(graph: &mut Graph, order: &Order) {
    let mut pending = Vec::new();
    let mut stores_into = SecondaryMap::<NodeId, Vec<NodeId>>::new();
    for &id in order.blocks.iter().flat_map(|&block| &graph[block].nodes) {
        let node = &graph[id];
        match node.op {
            Op::Store(access)
                if graph.drops_objects
                    && access.ordering == Ordering::Plain
                    && matches!(graph[node.inputs[0]].op, Op::New(_)) =>
            {
                stores_into[node.inputs[0]].push(id);
            }
            op if !matches!(op.effect(), Effect::Pure | Effect::Reads) => pending.push(id),
            _ => {}
        }
    }
    let mut live = EntitySet::<NodeId>::new();
    let mut live_states = EntitySet::<StateId>::new();
    while let Some(node) = pending.pop() {
        if !live.insert(node) {
            continue;
        }
        pending.extend(graph[node].inputs.iter().chain(&graph[node].monitors).chain(&stores_into[node]));
        let frames = graph[node].state.into_iter().flat_map(|state| graph.frames(state));
        pending.extend(frames.take_while(|&state| live_states.insert(state)).flat_map(|state| &graph[state].values));
    }
    for &block in &order.blocks {
        graph[block].phis.retain(|&phi| live.contains(phi));
        graph[block].nodes.retain(|&node| live.contains(node));
    }
}
