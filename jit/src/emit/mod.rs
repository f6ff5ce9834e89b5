//! The emitter: what builds a graph, for the parser and for each pass that copies one.
//!
//! It simplifies as it goes. A node is folded, or replaced by an equal one that dominates it, before it is added; a
//! check that dominating checks imply is never added; a load reuses what an earlier load or store knew.
//!
//! ```text
//! asked for             added
//! a = Mul x 8           a = Shl x 3       folded
//! b = Shl x 3                             value numbering: it is a
//! Guard y != null       Guard y != null
//! Guard y != null                         the first has made that a fact
//! ```
//!
//! Each value and each fact is kept with the block in which it arose, and is used only in blocks that this dominates.
//! It then holds on every path to the use. So blocks must be emitted after all their predecessors, back edges aside.

mod arithmetic;
mod conditions;
mod control;
mod facts;
mod memory;
#[cfg(test)]
mod tests;
mod vector_arithmetic;
mod vectors;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use conditions::Condition;
pub use control::{Edge, LoopHeader};
use memory::Memory;

use crate::graph::{
    Binary, Block, BlockId, Effect, Graph, Inputs, Known, NodeId, Op, Reason, SiteId, State, StateId, Type, Unary,
};

/// What makes two nodes equal.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    op: Op,
    ty: Type,
    inputs: Inputs,
    /// For a load, the version of the [memory] that it reads.
    version: u32,
}

impl Key {
    fn new(op: Op, ty: Type, inputs: &[NodeId]) -> Key {
        Key { op, ty, inputs: inputs.into(), version: 0 }
    }
}

pub struct Emitter {
    pub graph: Graph,
    /// Given to each node that is added.
    pub site: Option<SiteId>,
    /// The block that is being filled and its dominators, by depth.
    path: Vec<BlockId>,
    /// False after an exit, until another block is entered. Nodes may be emitted then, and go nowhere.
    reachable: bool,
    /// Each value, with the block from which on it is available.
    numbered: FxHashMap<Key, (NodeId, BlockId)>,
    interned_states: FxHashMap<State, StateId>,
    /// What has been learnt of each value, with the block from which on it holds.
    facts: SecondaryMap<NodeId, SmallVec<[(BlockId, Known); 1]>>,
    /// As of the end of each block, so far.
    memory: SecondaryMap<BlockId, Memory>,
    last_version: u32,
    /// How many slots all the states have.
    pub state_slots: usize,
}

impl Emitter {
    /// `graph` has no blocks.
    pub fn new(mut graph: Graph) -> Emitter {
        let entry = graph.blocks.push(Block { probability: 1.0, ..Block::default() });
        Emitter {
            graph,
            site: None,
            path: vec![entry],
            reachable: true,
            numbered: FxHashMap::default(),
            interned_states: FxHashMap::default(),
            facts: SecondaryMap::new(),
            memory: SecondaryMap::new(),
            last_version: 0,
            state_slots: 0,
        }
    }

    pub fn block(&self) -> BlockId {
        *self.path.last().expect("the path starts at the entry")
    }

    pub fn is_reachable(&self) -> bool {
        self.reachable
    }

    fn is_dominated_by(&self, block: BlockId) -> bool {
        self.path.get(self.graph[block].depth as usize) == Some(&block)
    }

    pub fn ty(&self, node: NodeId) -> Type {
        self.graph[node].ty
    }

    /// Adds a node as it is.
    pub fn append(&mut self, op: Op, ty: Type, inputs: &[NodeId], state: Option<StateId>) -> NodeId {
        let block = self.block();
        let node = self.graph.add(block, op, ty, inputs);
        self.graph[node].state = state;
        self.graph[node].site = self.site;
        if self.reachable {
            self.graph[block].nodes.push(node);
            if let Effect::Writes(location) = op.effect() {
                self.overwrite(location.mask());
            }
        }
        node
    }

    /// Adds a node that has no value.
    pub fn run(&mut self, op: Op, inputs: &[NodeId]) {
        self.append(op, Type::Void, inputs, None);
    }

    /// A node that is in no block.
    pub fn floating(&mut self, op: Op, ty: Type, inputs: &[NodeId]) -> NodeId {
        let graph = &mut self.graph;
        let entry = self.numbered.entry(Key::new(op, ty, inputs)).or_insert_with(|| {
            let node = graph.add(Graph::ENTRY, op, ty, inputs);
            graph[node].known = match (graph.class_of_object(node), op) {
                (Some(class), _) => Known::exactly(class),
                (None, Op::Const(bits)) if ty == Type::Int => Known::range(bits, bits),
                _ => Known::ANY,
            };
            (node, Graph::ENTRY)
        });
        entry.0
    }

    /// A constant. An object must be kept alive by the caller.
    pub fn constant(&mut self, ty: Type, bits: i64) -> NodeId {
        let bits = match ty {
            Type::Int => (bits as i32).into(),
            Type::Float | Type::Ref => (bits as u32).into(),
            _ => bits,
        };
        self.floating(Op::Const(bits), ty, &[])
    }

    pub fn int(&mut self, value: i32) -> NodeId {
        self.constant(Type::Int, value.into())
    }

    pub fn long(&mut self, value: i64) -> NodeId {
        self.constant(Type::Long, value)
    }

    /// The id of a class or method.
    pub fn id(&mut self, bits: u32) -> NodeId {
        self.constant(Type::Int, bits.into())
    }

    pub fn null(&mut self) -> NodeId {
        self.constant(Type::Ref, 0)
    }

    /// What a slot that is never read again holds.
    pub fn dead(&mut self) -> NodeId {
        self.constant(Type::Void, 0)
    }

    /// The value of a pure operation.
    pub fn pure(&mut self, op: Op, ty: Type, inputs: &[NodeId]) -> NodeId {
        let folded = match op {
            Op::Binary(op) => self.fold_binary(op, ty, inputs[0], inputs[1]),
            Op::Unary(op) => self.fold_unary(op, ty, inputs[0]),
            Op::Compare(relation) => self.fold_compare(relation, inputs[0], inputs[1]),
            Op::Select => self.fold_select(inputs[0], inputs[1], inputs[2]),
            _ => self.fold_query(op, inputs),
        };
        let node = folded.unwrap_or_else(|| self.number(op, ty, inputs));
        match self.known(node) {
            known if ty == Type::Int && known.min == known.max => self.int(known.min),
            _ => node,
        }
    }

    /// Value numbering: an equal node that dominates this point, or else a new one.
    fn number(&mut self, op: Op, ty: Type, inputs: &[NodeId]) -> NodeId {
        let key = Key::new(op, ty, inputs);
        if let Some(equal) = self.available(&key) {
            return equal;
        }
        let node = self.append(op, ty, inputs, None);
        self.graph[node].known = self.infer(op, ty, inputs);
        self.remember(key, node);
        node
    }

    pub fn binary(&mut self, op: Binary, left: NodeId, right: NodeId) -> NodeId {
        self.pure(Op::Binary(op), self.ty(left), &[left, right])
    }

    /// `left op right`, for a constant of the type that the operation takes.
    pub fn binary_with(&mut self, op: Binary, left: NodeId, right: i64) -> NodeId {
        let is_shift = matches!(op, Binary::Shl | Binary::Shr | Binary::Ushr | Binary::RotateLeft);
        let right = self.constant(if is_shift { Type::Int } else { self.ty(left) }, right);
        self.binary(op, left, right)
    }

    pub fn unary(&mut self, op: Unary, value: NodeId) -> NodeId {
        self.pure(Op::Unary(op), self.ty(value), &[value])
    }

    pub fn convert(&mut self, to: Type, value: NodeId) -> NodeId {
        self.pure(Op::Unary(Unary::Convert), to, &[value])
    }

    fn available(&self, key: &Key) -> Option<NodeId> {
        self.numbered.get(key).filter(|&&(_, block)| self.is_dominated_by(block)).map(|&(node, _)| node)
    }

    fn remember(&mut self, key: Key, node: NodeId) {
        if self.reachable {
            self.numbered.insert(key, (node, self.block()));
        }
    }

    /// Equal states get one id, so that they share their machine code.
    pub fn state(&mut self, state: State) -> StateId {
        *self.interned_states.entry(state).or_insert_with_key(|state| {
            self.state_slots += state.values.len();
            self.graph.states.push(state.clone())
        })
    }

    /// Deoptimises unless the condition holds.
    pub fn guard(&mut self, condition: Condition, reason: Reason, state: Option<StateId>) {
        let condition = self.reduce(condition);
        match self.decide(condition) {
            Some(true) => {}
            Some(false) => self.finish(Op::Deoptimize(reason), &[], state),
            None => {
                self.append(Op::Guard(condition.holds, reason), Type::Void, &[condition.node], state);
                self.assume(condition);
            }
        }
    }
}
