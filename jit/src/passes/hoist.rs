//! Loop-invariant code motion: moving computations, loads and guards out of loops.
//!
//! ```text
//! loop {                            Guard a != null
//!     Guard a != null               n = Length a
//!     n = Length a                  loop {
//!     Guard i below n                   Guard i below n
//! }                                 }
//! ```
//!
//! A node moves if its inputs come from outside the loop, and a load if the loop also writes nothing that it could
//! read. A guard that is moved fails before the loop, perhaps needlessly, but the interpreter then just runs the loop;
//! and that is compiled again without hoisted guards. A load or a division may rely on any invariant check before it,
//! so nothing moves past one that stays.

use cranelift_entity::EntitySet;

use super::MayAssume;
use crate::graph::{BlockId, Effect, Graph, Loop, NodeId, Op, Order, Ordering, Reason};

/// What runs on fewer trips than this stays where it is.
const OFTEN: f32 = 0.2;

pub fn hoist_invariants(graph: &mut Graph, order: &Order, may_assume: MayAssume) {
    for around in &order.loops {
        hoist_from(graph, order, around, may_assume);
    }
}

/// Adds `guard` to the end of a loop's preheader, to deoptimise at the start of the loop.
pub fn guard_before_loop(graph: &mut Graph, preheader: BlockId, guard: NodeId, holds: bool) {
    let state = graph.exit(preheader).state;
    let site = graph.exit(preheader).site;
    graph[guard].op = Op::Guard(holds, Reason::Hoisted);
    graph[guard].state = state;
    graph[guard].site = site;
    graph.insert_before_exit(preheader, guard);
}

pub fn may_guard_before(graph: &Graph, preheader: BlockId, may_assume: MayAssume) -> bool {
    graph.exit(preheader).site.is_none_or(|site| may_assume(&graph[site], Reason::Hoisted))
}

fn hoist_from(graph: &mut Graph, order: &Order, around: &Loop, may_assume: MayAssume) {
    let preheader = graph[around.header].predecessors[0];
    let moves_guards = may_guard_before(graph, preheader, may_assume);
    let is_invariant = |graph: &Graph, node: NodeId| {
        graph[node].inputs.iter().all(|&input| !order.contains(around, graph[input].block))
    };
    // The blocks from whose end nothing may move.
    let mut barred = EntitySet::<BlockId>::new();
    for &block in &around.blocks {
        let dominator = graph[block].dominator.expect("the entry is in no loop");
        let is_arm =
            matches!(graph.exit(dominator).op, Op::Branch | Op::Switch) && graph[dominator].successors.contains(&block);
        let is_checked = is_arm && graph[dominator].nodes.last().is_some_and(|&exit| is_invariant(graph, exit));
        let is_rare = order.frequency[block] < OFTEN * order.frequency[around.header];
        let mut is_barred = barred.contains(dominator) || is_checked || is_rare;
        let mut staying = Vec::new();
        for node in graph[block].nodes.clone() {
            if is_barred || !is_invariant(graph, node) {
                staying.push(node);
                continue;
            }
            match graph[node].op {
                Op::Guard(holds, _) if moves_guards => guard_before_loop(graph, preheader, node, holds),
                Op::Guard(..) => {
                    is_barred = true;
                    staying.push(node);
                }
                Op::Load(access) if access.ordering == Ordering::Plain && is_unchanged(access, around) => {
                    graph.insert_before_exit(preheader, node)
                }
                op if op.effect() == Effect::Pure => graph.insert_before_exit(preheader, node),
                _ => staying.push(node),
            }
        }
        graph[block].nodes = staying;
        if is_barred {
            barred.insert(block);
        }
    }
}

/// A raw access may rest on checks of any kind, so it never counts.
fn is_unchanged(access: crate::graph::Access, around: &Loop) -> bool {
    access.location.index().is_some() && access.location.mask() & around.writes == 0
}
