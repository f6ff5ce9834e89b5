//! Copying a graph through the [emitter](crate::emit), which simplifies it with all that is known by now.
//!
//! The parser meets a loop's header before its body, and so must assume the worst. A copy knows which phis never
//! change, which locations the loop writes, and the range of its counter:
//!
//! ```text
//! before                        after
//! i = Phi 0 next                i = Phi 0 next      never negative
//! k = Phi 3 k
//! Mul (Div i 2) k               Mul (Shr i 1) 3
//! ```
//!
//! Every node is asked for again, in an order in which its inputs come first, so the copy is right if the emitter is.
//! Other passes that rebuild the graph drive a [`Copier`] themselves.

use cranelift_entity::SecondaryMap;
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
    /// The floating nodes that have been copied, and have inputs.
    composites: Vec<NodeId>,
    /// The phis that always have the same value as another node.
    redundant: SecondaryMap<NodeId, Option<NodeId>>,
    /// Their values are for the block's phis.
    pub incoming: SecondaryMap<BlockId, Vec<Edge>>,
    pub headers: FxHashMap<BlockId, LoopHeader>,
}

impl<'a> Copier<'a> {
    pub fn new(old: &'a Graph, order: &'a Order) -> Copier<'a> {
        let mut incoming = SecondaryMap::<BlockId, Vec<Edge>>::new();
        let mut out = Emitter::new(old.successor());
        incoming[Graph::ENTRY].extend(out.leave(Vec::new(), None));
        Copier {
            old,
            order,
            out,
            values: SecondaryMap::new(),
            states: FxHashMap::default(),
            composites: Vec::new(),
            redundant: find_redundant_phis(old, order),
            incoming,
            headers: FxHashMap::default(),
        }
    }

    pub fn copy_block(&mut self, block: BlockId) {
        let edges = std::mem::take(&mut self.incoming[block]);
        let Some(&Edge { state, site, .. }) = edges.first() else { return };
        let Some(mut values) = self.out.merge(edges) else { return };
        if self.order.loop_headed_by(block).is_some() {
            self.out.site = site;
            self.begin_loop(block, &mut values, state, &[]);
        }
        self.define_phis(block, &values);
        self.copy_nodes(block);
    }

    pub fn copy_nodes(&mut self, block: BlockId) {
        let old = self.old;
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
        self.states.clear();
        for node in self.composites.drain(..) {
            self.values[node] = None;
        }
    }

    /// `values` are for the header's phis and then for the pass's own, of which `extras_vary` says which need a phi.
    pub fn begin_loop(&mut self, header: BlockId, values: &mut [NodeId], state: Option<StateId>, extras_vary: &[bool]) {
        let entered = self.order.loop_headed_by(header).expect("the block is a loop header");
        // For each value that gets a phi, what holds of it throughout the loop.
        let mut known = Vec::new();
        for (&phi, &first) in self.old[header].phis.iter().zip(&*values) {
            let range = match Counter::find(self.old, self.order, entered, phi) {
                Some(counter) if counter.cannot_wrap(self.old) => counter.range(self.out.known(first)),
                _ => Known::ANY,
            };
            known.push(if self.is_redundant(phi) { None } else { Some(self.old[phi].known.and(range)) });
        }
        known.extend(extras_vary.iter().map(|&varies| varies.then_some(Known::ANY)));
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
            if !inputs.is_empty() {
                self.composites.push(node);
            }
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
        let node = &self.old[id];
        let out = &mut self.out;
        match node.op {
            Op::Branch | Op::Switch => self.fork(node.block, inputs[0]),
            Op::Return | Op::Deoptimize(_) => out.finish(node.op, inputs, state),
            Op::Guard(holds, reason) => out.guard(Condition { node: inputs[0], holds }, reason, state),
            Op::Store(access) => {
                let (&value, address) = inputs.split_last().expect("a store has a value");
                out.store(access, address, value, state);
            }
            Op::BoxVector(species) => self.values[id] = Some(out.allocate_vector(species, inputs[0], state)),
            Op::Load(access) => self.values[id] = Some(out.load(access, inputs, node.known)),
            op if op.effect() == Effect::Pure => self.values[id] = Some(out.pure(op, node.ty, inputs)),
            op => {
                let value = out.append(op, node.ty, inputs, state);
                out.graph[value].known = node.known;
                out.graph[value].monitors = monitors;
                self.values[id] = Some(value);
            }
        }
    }

    /// Ends the copy of `block`, which ends in a branch or a switch on `value`.
    fn fork(&mut self, block: BlockId, value: NodeId) {
        let old = self.old;
        let successors = &old[block].successors;
        let arms = if old.exit(block).op == Op::Branch {
            self.out.branch(value.into(), old[successors[0]].probability).to_vec()
        } else {
            let probabilities: Vec<f32> = successors.iter().map(|&arm| old[arm].probability).collect();
            self.out.switch(value, &old[block].cases, &probabilities)
        };
        for (&successor, arm) in successors.iter().zip(arms) {
            if let Some(block) = arm {
                self.incoming[successor].push(Edge { block, values: Vec::new(), state: None, site: None });
            }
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
