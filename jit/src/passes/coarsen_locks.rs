//! Lock coarsening: a lock that is left and at once taken again is just kept.
//!
//! ```text
//! Lock s; … ; Unlock s          Lock s; …
//! n = Shl a 8                   n = Shl a 8
//! Lock s; … ; Unlock s          … ; Unlock s
//! ```
//!
//! That is one of the schedules that the program allowed: the one in which no other thread got in between. What lies
//! between must not deoptimise, stop or synchronise, so that nobody can find the lock held where the bytecode has it free.
//! Both are in one block, so no loop holds a lock for longer than the few trips that unrolling puts there.

use crate::graph::{Effect, Graph, NodeId, Op, Order, Ordering};

pub fn coarsen(graph: &mut Graph, order: &Order) {
    for &block in &order.blocks {
        let mut kept: Vec<NodeId> = Vec::new();
        // The place in `kept` of an unlock that only harmless nodes have followed.
        let mut open_unlock: Option<usize> = None;
        for &id in &graph[block].nodes {
            let node = &graph[id];
            match (node.op, open_unlock) {
                (Op::Lock, Some(place)) if graph[kept[place]].inputs == node.inputs => {
                    kept.remove(place);
                    open_unlock = None;
                    continue;
                }
                (Op::Unlock, _) => open_unlock = Some(kept.len()),
                (op, _) if is_harmless(op) => {}
                _ => open_unlock = None,
            }
            kept.push(id);
        }
        graph[block].nodes = kept;
    }
}

fn is_harmless(op: Op) -> bool {
    match op {
        Op::Load(access) | Op::Store(access) => access.ordering == Ordering::Plain,
        Op::SelectMethod(_) => false,
        _ => op.effect() == Effect::Pure,
    }
}
