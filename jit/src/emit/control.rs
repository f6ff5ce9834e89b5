//! Emitting control flow. Values travel along edges, and become phis where edges that disagree meet.

use smallvec::SmallVec;

use super::{Condition, Emitter};
use crate::graph::{Binary, Block, BlockId, Known, NodeId, Op, SiteId, StateId, Type};

/// A branch that goes each way at least this often is hard to predict, and a conditional move does better.
const UNPREDICTABLE: f32 = 0.15;
const MAX_SELECTS: usize = 2;

/// The open end of a block, which will jump to wherever it is merged.
#[derive(Clone)]
pub struct Edge {
    pub block: BlockId,
    pub values: Vec<NodeId>,
    pub state: Option<StateId>,
    pub site: Option<SiteId>,
}

/// A loop that may get more back edges.
pub struct LoopHeader {
    block: BlockId,
    /// The places among an edge's values of those that have phis.
    varying: Vec<usize>,
}

impl Emitter {
    /// Goes on at the end of `block`, which has no exit yet.
    pub fn enter(&mut self, block: BlockId) {
        self.path.resize(self.graph[block].depth as usize + 1, BlockId::from_u32(u32::MAX - 1));
        let mut above = Some(block);
        while let Some(block) = above.filter(|&block| !self.is_dominated_by(block)) {
            self.path[self.graph[block].depth as usize] = block;
            above = self.graph[block].dominator;
        }
        self.reachable = true;
    }

    /// Ends the block with an exit that has no successor.
    pub fn finish(&mut self, exit: Op, inputs: &[NodeId], state: Option<StateId>) {
        self.append(exit, Type::Void, inputs, state);
        self.reachable = false;
    }

    /// Leaves the block open, unless it cannot be reached.
    pub fn leave(&mut self, values: Vec<NodeId>, state: Option<StateId>) -> Option<Edge> {
        if !self.reachable {
            return None;
        }
        self.reachable = false;
        Some(Edge { block: self.block(), values, state, site: self.site })
    }

    fn add_block(&mut self, predecessors: &[BlockId], probability: f32) -> BlockId {
        let dominator = predecessors.iter().copied().reduce(|first, second| self.graph.common_dominator(first, second));
        let depth = dominator.map_or(0, |dominator| self.graph[dominator].depth + 1);
        let block = Block { predecessors: predecessors.into(), probability, dominator, depth, ..Block::default() };
        let block = self.graph.blocks.push(block);
        for &predecessor in predecessors {
            self.graph[predecessor].successors.push(block);
        }
        self.inherit_memory(block);
        block
    }

    /// Ends the block, and gives those for when the condition holds and fails, where they can be reached.
    pub fn branch(&mut self, condition: Condition, probability: f32) -> [Option<BlockId>; 2] {
        let block = self.block();
        let condition = self.reduce(condition);
        if !self.reachable {
            return [None, None];
        }
        if let Some(holds) = self.decide(condition) {
            self.reachable = false;
            return if holds { [Some(block), None] } else { [None, Some(block)] };
        }
        self.finish(Op::Branch, &[condition.node], None);
        let mut arms = [true, false].map(|holds| {
            let arm = self.add_block(&[block], if holds == condition.holds { probability } else { 1.0 - probability });
            self.enter(arm);
            self.assume(Condition { node: condition.node, holds });
            Some(arm)
        });
        self.reachable = false;
        if !condition.holds {
            arms.reverse();
        }
        arms
    }

    /// Ends the block, and gives one for each of `probabilities`. `cases` index those, and the first is the default.
    pub fn switch(&mut self, key: NodeId, cases: &[(i32, u32)], probabilities: &[f32]) -> Vec<Option<BlockId>> {
        let block = self.block();
        let known = self.known(key);
        let cases: Vec<_> = cases.iter().copied().filter(|(case, _)| (known.min..=known.max).contains(case)).collect();
        if !self.reachable || cases.is_empty() || known.min == known.max {
            let mut arms = vec![None; probabilities.len()];
            if self.reachable {
                arms[cases.first().map_or(0, |&(_, arm)| arm as usize)] = Some(block);
            }
            self.reachable = false;
            return arms;
        }
        self.finish(Op::Switch, &[key], None);
        self.graph[block].cases = cases;
        probabilities.iter().map(|&probability| Some(self.add_block(&[block], probability))).collect()
    }

    /// Goes on where `edges` meet, and gives their values there; or `None` if there is no edge.
    pub fn merge(&mut self, mut edges: Vec<Edge>) -> Option<Vec<NodeId>> {
        if edges.len() <= 1 {
            self.reachable = false;
            let edge = edges.pop()?;
            self.enter(edge.block);
            return Some(edge.values);
        }
        let differs = |&index: &usize| edges.iter().any(|edge| edge.values[index] != edges[0].values[index]);
        let differing: Vec<usize> = (0..edges[0].values.len()).filter(differs).collect();
        if let Some(values) = self.merge_by_selecting(&edges, &differing) {
            return Some(values);
        }
        let mut known = vec![None::<Known>; differing.len()];
        let mut nullable = vec![false; differing.len()];
        for edge in &edges {
            self.enter(edge.block);
            for (at, value) in differing.iter().map(|&index| edge.values[index]).enumerate() {
                if self.ty(value) == Type::Ref && self.graph.constant(value) == Some(0) {
                    nullable[at] = true;
                } else {
                    known[at] = Some(known[at].map_or(self.known(value), |so_far| so_far.or(self.known(value))));
                }
            }
            self.jump_from(edge);
        }
        let predecessors: SmallVec<[BlockId; 4]> = edges.iter().map(|edge| edge.block).collect();
        let block = self.add_block(&predecessors, 1.0);
        self.enter(block);
        let mut values = edges[0].values.clone();
        for (at, &index) in differing.iter().enumerate() {
            let inputs: SmallVec<[NodeId; 4]> = edges.iter().map(|edge| edge.values[index]).collect();
            let known = known[at].unwrap_or(Known::ANY);
            values[index] = self.phi(&inputs, Known { non_null: known.non_null && !nullable[at], ..known });
        }
        Some(values)
    }

    /// Undoes the merge that began the current block, if nothing has come since. Gives each of its predecessors, open
    /// again, with what `values` are there.
    pub fn unmerge(&mut self, values: &[NodeId]) -> Option<Vec<Edge>> {
        let graph = &self.graph;
        let block = self.block();
        if !self.reachable || !graph[block].nodes.is_empty() || graph[block].predecessors.len() < 2 {
            return None;
        }
        let on_edge = |(index, &predecessor): (usize, &BlockId)| {
            let is_phi = |value: NodeId| graph[value].op == Op::Phi && graph[value].block == block;
            let values = values.iter().map(|&value| if is_phi(value) { graph[value].inputs[index] } else { value });
            Edge { block: predecessor, values: values.collect(), state: None, site: self.site }
        };
        let edges: Vec<Edge> = graph[block].predecessors.iter().enumerate().map(on_edge).collect();
        for edge in &edges {
            self.graph[edge.block].nodes.pop();
            self.graph[edge.block].successors.clear();
        }
        self.reachable = false;
        Some(edges)
    }

    fn jump_from(&mut self, edge: &Edge) {
        let site = std::mem::replace(&mut self.site, edge.site);
        self.finish(Op::Jump, &[], edge.state);
        self.site = site;
    }

    fn phi(&mut self, inputs: &[NodeId], known: Known) -> NodeId {
        let block = self.block();
        let ty = self.ty(inputs[0]);
        if ty == Type::Void || inputs.iter().any(|&input| self.ty(input) != ty) {
            return self.dead();
        }
        let mut phis = self.graph[block].phis.iter().copied();
        if let Some(equal) = phis.find(|&phi| inputs.len() > 1 && self.graph[phi].inputs[..] == *inputs) {
            return equal;
        }
        let phi = self.graph.add(block, Op::Phi, ty, inputs);
        self.graph[phi].known = known;
        self.graph[block].phis.push(phi);
        phi
    }

    /// Undoes a branch whose arms do next to nothing, and chooses between their values instead.
    fn merge_by_selecting(&mut self, edges: &[Edge], differing: &[usize]) -> Option<Vec<NodeId>> {
        let graph = &self.graph;
        let [first, second] = edges else { return None };
        let &[fork] = &graph[first.block].predecessors[..] else { return None };
        if graph[second.block].predecessors[..] != [fork] || graph.exit(fork).op != Op::Branch {
            return None;
        }
        let is_cheap = |&node: &NodeId| match graph[node].op {
            Op::Binary(op) => !matches!(op, Binary::Div | Binary::Rem) && !graph[node].ty.is_floating(),
            op => matches!(op, Op::Compare(_) | Op::Select),
        };
        let work: Vec<NodeId> = edges.iter().flat_map(|edge| &graph[edge.block].nodes).copied().collect();
        let chosen = || differing.iter().map(|&index| [first.values[index], second.values[index]]);
        let is_selectable = |[a, b]: [NodeId; 2]| graph[a].ty == graph[b].ty && !graph[a].ty.is_floating();
        let is_truth = |pair: [NodeId; 2]| pair.iter().all(|&value| matches!(graph.constant(value), Some(0 | 1)));
        let pays = (UNPREDICTABLE..1.0 - UNPREDICTABLE).contains(&graph[first.block].probability);
        if work.len().max(differing.len()) > MAX_SELECTS || !work.iter().all(is_cheap) || !chosen().all(is_selectable) {
            return None;
        }
        if !(pays || work.is_empty() && chosen().all(is_truth)) {
            return None;
        }
        let condition = Condition { node: graph.exit(fork).inputs[0], holds: graph[fork].successors[0] == first.block };
        self.graph[fork].nodes.pop();
        self.graph[fork].successors.clear();
        self.enter(fork);
        // What was inferred of the arms' nodes rested on the condition, so they are emitted anew.
        let mut moved: Vec<(NodeId, NodeId)> = Vec::new();
        let renamed =
            |moved: &[(NodeId, NodeId)], node| moved.iter().find(|pair| pair.0 == node).map_or(node, |pair| pair.1);
        for old in work {
            let inputs: Vec<_> = self.graph[old].inputs.iter().map(|&input| renamed(&moved, input)).collect();
            moved.push((old, self.pure(self.graph[old].op, self.ty(old), &inputs)));
        }
        let mut values = first.values.clone();
        for &index in differing {
            values[index] =
                self.select(condition, renamed(&moved, values[index]), renamed(&moved, second.values[index]));
        }
        Some(values)
    }

    /// Starts a loop that changes the set of locations `writes`. Those `values` for which `varies` gives what holds
    /// throughout the loop are replaced with phis.
    pub fn begin_loop(
        &mut self,
        values: &mut [NodeId],
        varies: impl Fn(usize) -> Option<Known>,
        writes: u64,
        state: Option<StateId>,
    ) -> LoopHeader {
        let preheader = self.block();
        self.finish(Op::Jump, &[], state);
        let block = self.add_block(&[preheader], 1.0);
        self.enter(block);
        self.overwrite(writes);
        let mut varying = Vec::new();
        for (index, value) in values.iter_mut().enumerate() {
            if let Some(known) = varies(index)
                && self.ty(*value) != Type::Void
            {
                *value = self.phi(&[*value], known);
                varying.push(index);
            }
        }
        LoopHeader { block, varying }
    }

    /// Ends the block with a back edge.
    pub fn repeat_loop(&mut self, header: &LoopHeader, values: &[NodeId], state: Option<StateId>) {
        if !self.reachable {
            return;
        }
        let latch = self.block();
        self.finish(Op::Jump, &[], state);
        self.graph[latch].successors.push(header.block);
        self.graph[header.block].predecessors.push(latch);
        for (at, &index) in header.varying.iter().enumerate() {
            let phi = self.graph[header.block].phis[at];
            self.graph[phi].inputs.push(values[index]);
        }
    }
}
