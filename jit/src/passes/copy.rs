//! Copying a graph through the [emitter](crate::emit), which simplifies it with all that is known by now.
//!
//! Other passes that rebuild the graph drive a [`Copier`] themselves.

use cranelift_codegen::entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::dead_code;
use crate::emit::{Condition, Edge, Emitter, LoopHeader};
use crate::graph::{BlockId, Effect, Graph, Inputs, Known, NodeId, Op, Order, State, StateId};
use crate::loops::counted::Counter;

pub fn simplify(graph: &mut Graph, order: &Order) -> Graph {
    dead_code::remove(graph, order);
    let mut copier = Copier::new(graph, order);
    for &block in &order.blocks {
        copier.copy_block(block);
    }
    copier.out.graph
}

/// Blocks and nodes in its interface are the old graph's, but for values that it gives and takes.
pub struct Copier<'a> {
    pub old: &'a Graph,
    pub order: &'a Order,
    pub out: Emitter,
    values: SecondaryMap<NodeId, Option<NodeId>>,
    states: FxHashMap<StateId, StateId>,
    /// The phis that always have the same value as another node.
    redundant: SecondaryMap<NodeId, Option<NodeId>>,
    /// Their values are for the block's phis.
    pub incoming: SecondaryMap<BlockId, Vec<Edge>>,
    pub headers: FxHashMap<BlockId, LoopHeader>,
}

impl<'a> Copier<'a> {
    pub fn new(old: &'a Graph, order: &'a Order) -> Copier<'a> {
        let (values, states, mut incoming, headers): (_, _, SecondaryMap<_, Vec<_>>, _) = Default::default();
        let mut out = Emitter::new(old.successor());
        incoming[Graph::ENTRY].extend(out.leave(Vec::new(), None));
        Copier { old, order, out, values, states, redundant: find_redundant_phis(old, order), incoming, headers }
    }

    pub fn copy_block(&mut self, block: BlockId) {
        let old = self.old;
        let edges = std::mem::take(&mut self.incoming[block]);
        let entry = edges.first().map(|edge| (edge.state, edge.site));
        let Some(mut values) = self.out.merge(edges) else { return };
        if let Some((state, site)) = entry.filter(|_| self.order.loop_headed_by(block).is_some()) {
            self.out.site = site;
            self.begin_loop(block, &mut values, state, &[]);
        }
        self.define_phis(block, &values);
        for &node in &old[block].nodes {
            if !self.out.is_reachable() {
                return;
            }
            self.copy_node(node);
        }
    }

    pub fn copy_node(&mut self, id: NodeId) {
        let node = &self.old[id];
        let state = node.state.map(|state| self.state(state));
        self.out.site = node.site;
        if node.op == Op::Jump {
            let values = self.phi_inputs(node.block);
            self.jump(node.block, values, state);
        } else {
            let inputs = self.inputs(id);
            let monitors = node.monitors.map(|monitors| self.value(monitors));
            self.emit(id, &inputs, state, monitors);
        }
    }

    /// For a pass that copies nodes again, with other values.
    pub fn forget_states(&mut self) {
        for (state, _) in self.states.drain() {
            let described =
                self.old[state].values.iter().filter(|&&value| matches!(self.old[value].op, Op::Virtual { .. }));
            for &object in described {
                self.values[object] = None;
            }
        }
    }

    /// `values` are for the header's phis and then for the pass's own, of which `extras_vary` says which need a phi.
    pub fn begin_loop(&mut self, header: BlockId, values: &mut [NodeId], state: Option<StateId>, extras_vary: &[bool]) {
        let entered = self.order.loop_headed_by(header).expect("the block is a loop header");
        let of_phis = self.old[header].phis.iter().zip(&*values).map(|(&phi, &first)| {
            let counter =
                Counter::find(self.old, self.order, entered, phi).filter(|counter| counter.cannot_wrap(self.old));
            let range = counter.map_or(Known::ANY, |counter| counter.range(self.out.known(first)));
            self.redundant[phi].is_none().then(|| self.old[phi].known.and(range))
        });
        let known: Vec<_> = of_phis.chain(extras_vary.iter().map(|&varies| varies.then_some(Known::ANY))).collect();
        let new = self.out.begin_loop(values, |index| known[index], entered.writes, state);
        self.headers.insert(header, new);
    }

    pub fn define_phis(&mut self, block: BlockId, values: &[NodeId]) {
        for (&phi, &value) in self.old[block].phis.iter().zip(values) {
            self.values[phi] = Some(value);
        }
    }

    pub fn define(&mut self, node: NodeId, value: NodeId) {
        self.values[node] = Some(value);
    }

    pub fn value(&mut self, node: NodeId) -> NodeId {
        self.values[node].unwrap_or_else(|| {
            assert!(self.old[node].op.floats(), "{node} is used before it is defined");
            let inputs = self.inputs(node);
            let value = self.out.floating(self.old[node].op, self.old[node].ty, &inputs);
            self.values[node] = Some(value);
            value
        })
    }

    pub fn inputs(&mut self, node: NodeId) -> Inputs {
        let old = self.old;
        old[node].inputs.iter().map(|&input| self.value(input)).collect()
    }

    /// What `block`, which ends in a jump, passes to the phis of its successor.
    pub fn phi_inputs(&mut self, block: BlockId) -> Vec<NodeId> {
        let old = self.old;
        let target = &old[old[block].successors[0]];
        let index = old.edge_index(block);
        target.phis.iter().map(|&phi| self.value(old[phi].inputs[index])).collect()
    }

    /// Says that the pass gives `phi` the same value on every edge.
    pub fn mark_redundant(&mut self, phi: NodeId) {
        self.redundant[phi] = Some(phi);
    }

    pub fn is_redundant(&self, phi: NodeId) -> bool {
        self.redundant[phi].is_some()
    }

    pub fn state(&mut self, state: StateId) -> StateId {
        if let Some(&copied) = self.states.get(&state) {
            return copied;
        }
        let old = &self.old[state];
        let values = old.values.iter().map(|&value| self.value(value)).collect();
        let caller = old.caller.map(|caller| self.state(caller));
        let copied = self.out.state(State { caller, layout: old.layout, values });
        self.states.insert(state, copied);
        copied
    }

    /// Ends the copy of `block`, which ends in a jump.
    pub fn jump(&mut self, block: BlockId, values: Vec<NodeId>, state: Option<StateId>) {
        let target = self.old[block].successors[0];
        match self.headers.get(&target) {
            Some(header) => self.out.repeat_loop(header, &values, state),
            None => self.incoming[target].extend(self.out.leave(values, state)),
        }
    }

    /// Emits what `id` does, with new inputs, state and monitors. It is not a jump.
    pub fn emit(&mut self, id: NodeId, inputs: &[NodeId], state: Option<StateId>, monitors: Option<NodeId>) {
        let old = self.old;
        let out = &mut self.out;
        let node = &old[id];
        let block = &old[old[id].block];
        let probabilities = || block.successors.iter().map(|&arm| old[arm].probability);
        let arms = match node.op {
            Op::Branch => out.branch(inputs[0].into(), old[block.successors[0]].probability).to_vec(),
            Op::Switch => out.switch(inputs[0], &block.cases, &probabilities().collect::<Vec<_>>()),
            Op::Return | Op::Deoptimize(_) => return out.finish(node.op, inputs, state),
            Op::Guard(holds, reason) => return out.guard(Condition { node: inputs[0], holds }, reason, state),
            Op::Store(access) => {
                return out.store(access, &inputs[..inputs.len() - 1], inputs[inputs.len() - 1], state);
            }
            Op::Load(access) => return self.values[id] = Some(out.load(access, inputs, node.known)),
            op if op.effect() == Effect::Pure => return self.values[id] = Some(out.pure(op, node.ty, inputs)),
            op => {
                let value = out.append(op, node.ty, inputs, state);
                out.graph[value].known = node.known;
                out.graph[value].monitors = monitors;
                return self.values[id] = Some(value);
            }
        };
        for (&successor, arm) in block.successors.iter().zip(arms) {
            self.incoming[successor].extend(arm.map(|block| Edge {
                block,
                values: Vec::new(),
                state: None,
                site: None,
            }));
        }
    }
}

fn find_redundant_phis(graph: &Graph, order: &Order) -> SecondaryMap<NodeId, Option<NodeId>> {
    let mut same = SecondaryMap::<NodeId, Option<NodeId>>::new();
    let mut changed = !order.loops.is_empty();
    while std::mem::take(&mut changed) {
        for &phi in order.blocks.iter().flat_map(|&block| &graph[block].phis) {
            let origin = |&input: &NodeId| std::iter::successors(Some(input), |&node| same[node]).last();
            let mut others = graph[phi].inputs.iter().filter_map(origin).filter(|&input| input != phi);
            let first = others.next();
            if same[phi].is_none() && first.is_some() && others.all(|other| Some(other) == first) {
                same[phi] = first;
                changed = true;
            }
        }
    }
    same
}
