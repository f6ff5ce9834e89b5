//! Which references are live at each safepoint, and the slots of the frame in which the collector finds them.
//!
//! Registers are never scanned. A reference that is live across a safepoint gets a slot, and is copied there either
//! once, where it is defined, or before each such safepoint, whichever runs less often. So a loop pays nothing for its
//! poll: the copies are made on the path that stops.
//!
//! ```text
//! v1 = Parameter 0          slot 0 = v1    live across two calls
//! v2 = Call f(v1)
//! v3 = Call g(v2)           roots: v1      v2 is the callee's to keep or drop
//! v4 = Load v1.next
//! ```
//!
//! An [exit](super::exits) reads the slots too, so one stays its reference's for as long as any state has that.
//!
//! A reference also counts as used wherever something that depends on its object is: an address inside it, its class,
//! or a condition that is worked out only there. Two references share a slot if the stretches of the block order from
//! their definitions to their last live points do not overlap. A definition comes before all those points, so neither
//! is then written while the other is live.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_codegen::entity::SecondaryMap;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::graph::{Binary, BlockId, Convention, Graph, NodeId, Op, Order, Type};
use crate::loops::strips;

/// What a copy on a path that hardly runs costs, in runs for each call of the method. It takes room and compiling.
const COLD_COPY: f32 = 0.05;

type References = SmallVec<[NodeId; 2]>;

pub(super) struct Roots {
    /// The references that are live at each node that is a safepoint.
    live: FxHashMap<NodeId, Vec<NodeId>>,
    homes: SecondaryMap<NodeId, Option<Home>>,
    pub slot_count: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Home {
    pub slot: usize,
    /// Whether it is written where the reference is defined, and not before each safepoint.
    pub is_written_once: bool,
}

impl Roots {
    pub(super) fn new(graph: &Graph, order: &Order, checks_stack: bool) -> Roots {
        let analysis = Analysis::new(graph, order, checks_stack);
        let live_out = analysis.live_at_block_ends();
        let mut roots = Roots { live: FxHashMap::default(), homes: SecondaryMap::new(), slot_count: 0 };
        let mut lifetimes = SecondaryMap::<NodeId, Lifetime>::new();
        let mut position = 0;
        for &block in &order.blocks {
            for &phi in &graph[block].phis {
                lifetimes[phi].start = position;
            }
            let first = position + 1;
            position = first + graph[block].nodes.len();
            for &reference in &live_out[block] {
                lifetimes[reference].end = position;
            }
            let mut live: IndexSet<NodeId, FxBuildHasher> = live_out[block].iter().copied().collect();
            for (index, &node) in graph[block].nodes.iter().enumerate().rev() {
                lifetimes[node].start = first + index;
                live.swap_remove(&node);
                analysis.uses_throughout(node, |reference| {
                    // An exit may read the slot, as the collector may.
                    lifetimes[reference].end = lifetimes[reference].end.max(first + index);
                    live.insert(reference);
                });
                if let Some(cost) = analysis.cost_of_copy_before(node) {
                    for &reference in &live {
                        lifetimes[reference].end = lifetimes[reference].end.max(first + index);
                        lifetimes[reference].cost_of_copies += cost;
                    }
                    roots.live.insert(node, live.iter().copied().collect());
                }
                analysis.uses_at_start(node, |reference| {
                    live.insert(reference);
                });
            }
        }
        roots.assign_slots(graph, order, &lifetimes);
        roots
    }

    fn assign_slots(&mut self, graph: &Graph, order: &Order, lifetimes: &SecondaryMap<NodeId, Lifetime>) {
        let mut rooted: Vec<_> = lifetimes.iter().filter(|(_, lifetime)| lifetime.cost_of_copies > 0.0).collect();
        rooted.sort_by_key(|(_, lifetime)| lifetime.start);
        let mut by_end = BinaryHeap::new();
        for (reference, lifetime) in rooted {
            let slot = match by_end.peek() {
                Some(&Reverse((end, slot))) if end < lifetime.start => {
                    by_end.pop();
                    slot
                }
                _ => by_end.len(),
            };
            by_end.push(Reverse((lifetime.end, slot)));
            let is_written_once = order.frequency[graph[reference].block] <= lifetime.cost_of_copies;
            self.homes[reference] = Some(Home { slot, is_written_once });
        }
        self.slot_count = by_end.len();
    }

    pub(super) fn live_at(&self, safepoint: NodeId) -> &[NodeId] {
        &self.live[&safepoint]
    }

    /// `None` for what is live at no safepoint.
    pub(super) fn home(&self, reference: NodeId) -> Option<Home> {
        self.homes[reference]
    }
}

/// By position in the order of the blocks.
#[derive(Clone, Copy, Default)]
struct Lifetime {
    start: usize,
    end: usize,
    /// Of copying the reference before each safepoint at which it is live.
    cost_of_copies: f32,
}

struct Analysis<'a> {
    graph: &'a Graph,
    order: &'a Order,
    checks_stack: bool,
    /// The references that a use of each value counts as a use of.
    behind: SecondaryMap<NodeId, References>,
    /// The branches at which a loop may end a [strip](super::strips), each with the loop's header.
    strip_tests: FxHashMap<NodeId, BlockId>,
}

impl<'a> Analysis<'a> {
    fn new(graph: &'a Graph, order: &'a Order, checks_stack: bool) -> Analysis<'a> {
        let mut behind = SecondaryMap::<NodeId, References>::new();
        for &block in &order.blocks {
            for &id in graph[block].phis.iter().chain(&graph[block].nodes) {
                let node = &graph[id];
                let is_derived = node.op.is_deferred()
                    || matches!(node.op, Op::Address | Op::ClassOf | Op::Record(_) | Op::SelectMethod(_))
                    || (node.op, node.ty) == (Op::Binary(Binary::Add), Type::Long);
                if node.ty == Type::Ref {
                    behind[id].push(id);
                } else if is_derived {
                    let mut references: References =
                        node.inputs.iter().flat_map(|&input| &behind[input]).copied().collect();
                    references.sort_unstable();
                    references.dedup();
                    behind[id] = references;
                }
            }
        }
        let mut strip_tests = FxHashMap::default();
        for around in &order.loops {
            if let Some(strips) = strips::plan(graph, order, around) {
                strip_tests.insert(strips.test, around.header);
            }
        }
        Analysis { graph, order, checks_stack, behind, strip_tests }
    }

    /// `None` unless the node is a safepoint.
    fn cost_of_copy_before(&self, id: NodeId) -> Option<f32> {
        let node = &self.graph[id];
        let always = COLD_COPY + self.order.frequency[node.block];
        match node.op {
            Op::Call(_) => Some(always),
            Op::Helper(helper) if helper.convention() != Convention::Leaf => Some(always),
            Op::Helper(helper) if !helper.size_arguments().is_empty() => Some(COLD_COPY),
            Op::New(_) | Op::Box(_) | Op::Lock | Op::Poll | Op::SparsePoll | Op::SelectMethod(_) => Some(COLD_COPY),
            Op::CheckStack if self.checks_stack => Some(COLD_COPY),
            Op::Branch if self.strip_tests.contains_key(&id) => Some(COLD_COPY),
            _ => None,
        }
    }

    fn visit(&self, value: NodeId, action: &mut impl FnMut(NodeId)) {
        if self.graph[value].op.floats() {
            for &input in &self.graph[value].inputs {
                self.visit(input, action);
            }
        } else {
            for &reference in &self.behind[value] {
                action(reference);
            }
        }
    }

    /// The references that the node still needs once any safepoint in it is over.
    fn uses_throughout(&self, id: NodeId, mut action: impl FnMut(NodeId)) {
        let graph = self.graph;
        let node = &self.graph[id];
        let frames = node.state.into_iter().flat_map(|state| graph.frames(state));
        for &value in frames.flat_map(|frame| &graph[frame].values).chain(&node.monitors) {
            self.visit(value, &mut action);
        }
        // A callee takes care of its arguments, but for one that lies in this frame.
        let is_kept = |input: &&NodeId| !matches!(node.op, Op::Call(_)) || graph.frame_references.contains(input);
        for &input in node.inputs.iter().filter(is_kept) {
            self.visit(input, &mut action);
        }
        if let Some(&header) = self.strip_tests.get(&id) {
            for &phi in &graph[header].phis {
                self.visit(phi, &mut action);
            }
        }
    }

    /// The other references that it uses.
    fn uses_at_start(&self, id: NodeId, mut action: impl FnMut(NodeId)) {
        let graph = self.graph;
        let node = &self.graph[id];
        match node.op {
            Op::Call(_) => {
                for &input in &node.inputs {
                    self.visit(input, &mut action);
                }
            }
            Op::Jump => {
                let target = &graph[graph[node.block].successors[0]];
                let edge = graph.edge_index(node.block);
                for &phi in &target.phis {
                    self.visit(graph[phi].inputs[edge], &mut action);
                }
            }
            _ => {}
        }
    }

    /// A reference is live from each use back to its definition, along every path.
    fn live_at_block_ends(&self) -> SecondaryMap<BlockId, Vec<NodeId>> {
        let graph = self.graph;
        let mut uses: Vec<(NodeId, BlockId)> = Vec::new();
        let mut last_user = SecondaryMap::<NodeId, Option<BlockId>>::new();
        for &block in &self.order.blocks {
            let mut note = |reference: NodeId| {
                if graph[reference].block != block && last_user[reference].replace(block) != Some(block) {
                    uses.push((reference, block));
                }
            };
            for &node in &graph[block].nodes {
                self.uses_throughout(node, &mut note);
                self.uses_at_start(node, &mut note);
            }
        }
        uses.sort_unstable();
        let mut live_out = SecondaryMap::<BlockId, Vec<NodeId>>::new();
        for (reference, user) in uses {
            let mut pending = graph[user].predecessors.clone();
            while let Some(block) = pending.pop() {
                // The uses of one reference come together, so it is the last in the list if it is there.
                if live_out[block].last() == Some(&reference) {
                    continue;
                }
                live_out[block].push(reference);
                if block != graph[reference].block {
                    pending.extend_from_slice(&graph[block].predecessors);
                }
            }
        }
        live_out
    }
}
