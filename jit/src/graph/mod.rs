//! The graph: a method in SSA form, with the methods inlined into it.
//!
//! Blocks hold nodes in the order in which they run, and end with one exit node. A check is a guard inside a block,
//! not a branch, so blocks stay few. Invariants: control flow is reducible; only a jump leads to a block with several
//! predecessors; a loop header's first predecessor is its only one outside the loop.

mod check;
mod display;
mod helper;
mod known;
mod op;
mod order;
mod vector;

use std::ops::{Index, IndexMut};

use cranelift_entity::{PrimaryMap, entity_impl};
use indexmap::IndexMap;
use runtime::{Class, ClassId, FieldId, MethodId, Object, StackFrame, Unrooted};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub(crate) use helper::with_helpers;
pub use helper::{Convention, Helper};
pub use known::Known;
pub use op::{
    Access, Binary, BoxCache, Effect, IfThrown, Location, Nulls, Op, Ordering, Reason, Relation, Type, Unary,
};
pub use order::{Loop, Order};
pub use vector::{Lanes, Species, VECTOR_BYTES, VECTOR_WORDS, VectorOp};

macro_rules! ids {
    ($($name:ident $prefix:literal $table:ident $record:ty;)*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);

        impl Index<$name> for Graph {
            type Output = $record;

            fn index(&self, id: $name) -> &$record {
                &self.$table[id]
            }
        }

        impl IndexMut<$name> for Graph {
            fn index_mut(&mut self, id: $name) -> &mut $record {
                &mut self.$table[id]
            }
        }
    )*};
}

ids! {
    NodeId "v" nodes Node;
    BlockId "b" blocks Block;
    StateId "s" states State;
    SiteId "site" sites Site;
}

pub type Inputs = SmallVec<[NodeId; 4]>;

#[derive(Default)]
pub struct Graph {
    pub nodes: PrimaryMap<NodeId, Node>,
    pub blocks: PrimaryMap<BlockId, Block>,
    pub states: PrimaryMap<StateId, State>,
    pub sites: PrimaryMap<SiteId, Site>,
    /// Whether an object that is only ever written may be left unmade, which is escape analysis of a kind.
    pub drops_objects: bool,
    /// For `--explain-jit`.
    pub notes: Vec<(SiteId, Note)>,
    /// The allocations that go on the stack, in the order of their places.
    pub frame_places: IndexMap<NodeId, FramePlace>,
    /// The nodes whose values may be those objects.
    pub frame_references: FxHashSet<NodeId>,
    locations: FxHashMap<FieldId, Location>,
}

/// An object's part of the room that its frame has among the thread's [`FrameObjects`](runtime::heap::FrameObjects).
#[derive(Clone, Copy)]
pub struct FramePlace {
    pub offset: usize,
    pub bytes: usize,
}

impl FramePlace {
    /// Places are zeroed this many bytes at a time.
    pub const UNIT: usize = 16;
}

/// What the compiler did at a site.
#[derive(Clone, Copy)]
pub enum Note {
    Inlined(MethodId),
    Intrinsic(MethodId),
    /// With why it was not inlined.
    Called(MethodId, &'static str),
    Allocates(ClassId),
    /// What was allocated here is made at that site, for that operation.
    Escapes(SiteId, Op),
}

#[derive(Clone)]
pub struct Node {
    pub op: Op,
    pub ty: Type,
    pub inputs: Inputs,
    /// Where the interpreter takes over if the node fails. Running it from there has no visible effect twice.
    ///
    /// A jump into a loop has one for what is hoisted out of it. Until escape analysis has run, so has whatever may
    /// make an object escape at a [protected](Site::protected) site.
    pub state: Option<StateId>,
    pub site: Option<SiteId>,
    /// An [`Op::Monitors`], if the node is a safepoint at which some are held.
    pub monitors: Option<NodeId>,
    /// The entry block, for a [floating](Op::floats) node.
    pub block: BlockId,
    /// What holds of the value wherever it is used.
    pub known: Known,
}

#[derive(Clone, Default)]
pub struct Block {
    /// Each has an input for each predecessor.
    pub phis: Vec<NodeId>,
    /// The last is the exit.
    pub nodes: Vec<NodeId>,
    pub predecessors: SmallVec<[BlockId; 2]>,
    /// A branch has the one for true first, and a switch the default.
    pub successors: SmallVec<[BlockId; 2]>,
    /// A switch's keys, ascending, each with the index of its successor.
    pub cases: Vec<(i32, u32)>,
    /// The chance that the branch or switch before this block chooses it.
    pub probability: f32,
    pub dominator: Option<BlockId>,
    /// The number of strict dominators.
    pub depth: u32,
}

/// A frame state: what it takes to rebuild one interpreter frame.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct State {
    /// The frame into which this one was inlined.
    pub caller: Option<StateId>,
    pub layout: FrameLayout,
    /// The locals, the operand stack and the locked object; then, in an innermost frame, each [`Op::Virtual`].
    pub values: Vec<NodeId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FrameLayout {
    pub method: MethodId,
    pub pc: u32,
    pub locals: u16,
    pub stack: u16,
    pub locked: bool,
    /// Whether the instruction at `pc` has thrown the pending exception, and so is not to be run.
    pub thrown: bool,
}

impl FrameLayout {
    pub fn slots(&self) -> usize {
        usize::from(self.locals) + usize::from(self.stack) + usize::from(self.locked)
    }
}

/// An instruction of the source, for stack traces and for blaming a guard.
#[derive(Clone, Copy)]
pub struct Site {
    pub method: MethodId,
    pub pc: u32,
    pub caller: Option<SiteId>,
    /// Whether an exception here has a handler to try or a lock to release before it leaves the compiled frame.
    pub protected: bool,
    /// Whether one of those handlers is for `OutOfMemoryError` by name.
    pub expects_full_heap: bool,
}

impl Graph {
    pub const ENTRY: BlockId = BlockId(0);

    /// A graph with no blocks, in which this one's sites and locations mean the same.
    pub fn successor(&self) -> Graph {
        Graph {
            sites: self.sites.clone(),
            locations: self.locations.clone(),
            notes: self.notes.clone(),
            drops_objects: self.drops_objects,
            ..Graph::default()
        }
    }

    pub fn frame_bytes(&self) -> usize {
        self.frame_places.last().map_or(0, |(_, place)| place.offset + place.bytes)
    }

    /// `None` if no node accesses the field.
    pub fn location_of(&self, field: FieldId) -> Option<Location> {
        self.locations.get(&field).copied()
    }

    pub fn field_access(&mut self, field: FieldId) -> Access {
        let next = Location::field(self.locations.len());
        let ordering = if field.is_volatile() { Ordering::Volatile } else { Ordering::Plain };
        Access {
            kind: field.kind,
            offset: field.offset,
            location: *self.locations.entry(field).or_insert(next),
            ordering,
        }
    }

    /// Adds a node that no block lists yet.
    pub fn add(&mut self, block: BlockId, op: Op, ty: Type, inputs: &[NodeId]) -> NodeId {
        self.nodes.push(Node {
            op,
            ty,
            inputs: inputs.into(),
            state: None,
            site: None,
            monitors: None,
            block,
            known: Known::ANY,
        })
    }

    /// Adds a node that is last in `block` but for the exit, unless it floats.
    pub fn add_before_exit(&mut self, block: BlockId, op: Op, ty: Type, inputs: &[NodeId]) -> NodeId {
        let node = self.add(Graph::ENTRY, op, ty, inputs);
        if !op.floats() {
            self.insert_before_exit(block, node);
        }
        node
    }

    /// Puts `node` last but for the exit.
    pub fn insert_before_exit(&mut self, block: BlockId, node: NodeId) {
        self[node].block = block;
        let nodes = &mut self[block].nodes;
        nodes.insert(nodes.len() - 1, node);
    }

    pub fn exit(&self, block: BlockId) -> &Node {
        &self[*self[block].nodes.last().expect("a finished block has an exit")]
    }

    /// Which of its successor's predecessors `block` is, and so which input of each phi it gives. It ends in a jump.
    pub fn edge_index(&self, block: BlockId) -> usize {
        let target = &self[self[block].successors[0]];
        target.predecessors.iter().position(|&other| other == block).expect("edges go both ways")
    }

    /// The bits of a constant. An `int` is sign-extended.
    pub fn constant(&self, node: NodeId) -> Option<i64> {
        match self[node].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The object that a constant reference names.
    pub fn object(&self, node: NodeId) -> Option<&Object> {
        if self[node].ty != Type::Ref {
            return None;
        }
        let bits = self.constant(node)?;
        // SAFETY: the compilation has pinned each object that its graph names.
        Unrooted::from_bits(bits as u32).map(|object| unsafe { object.object() })
    }

    /// The class of that object. The passes can pin nothing, since their thread counts as stopped.
    pub fn class_of_object(&self, node: NodeId) -> Option<ClassId> {
        // SAFETY: the object is pinned.
        self.object(node).map(|object| unsafe { object.unpinned_class() })
    }

    /// The class that the object stands for, if it is a `java.lang.Class`.
    pub fn class_mirrored_by(&self, node: NodeId) -> Option<ClassId> {
        let mirror = self.object(node).filter(|object| runtime::known::CLASS.is_class_of(object))?;
        // SAFETY: the object is pinned.
        Some(unsafe { Class::of_mirror_unpinned(mirror) })
    }

    pub fn dominates(&self, above: BlockId, mut below: BlockId) -> bool {
        while self[below].depth > self[above].depth {
            below = self[below].dominator.expect("only the entry has no dominator");
        }
        above == below
    }

    pub fn common_dominator(&self, mut first: BlockId, mut second: BlockId) -> BlockId {
        while first != second {
            let deeper = if self[first].depth > self[second].depth { &mut first } else { &mut second };
            *deeper = self[*deeper].dominator.expect("the entry dominates every block");
        }
        first
    }

    /// The instruction at `site`, and then each call into which it was inlined.
    pub fn origin(&self, site: Option<SiteId>) -> Vec<StackFrame> {
        let sites = std::iter::successors(site, |&site| self[site].caller);
        sites.map(|site| StackFrame { method: self[site].method, pc: self[site].pc }).collect()
    }

    /// `state` and those of its callers.
    pub fn frames(&self, state: StateId) -> impl Iterator<Item = StateId> {
        std::iter::successors(Some(state), |&state| self[state].caller)
    }
}
