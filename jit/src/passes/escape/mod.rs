//! Partial escape analysis, with scalar replacement and lock elision.
//!
//! # The idea
//!
//! An object *escapes* when something needs the object itself: it is returned, thrown, passed to a call, or stored in a
//! static field or a real object. Until then only this graph can see it, so it need not exist. It is *virtual*, or
//! *split* into scalars: a list of the values in its fields, which may be other virtual objects. A store changes the
//! list, a load reads it, and a lock only counts. Where a path lets the object escape, it is *materialised*: allocated
//! and filled from the list, on that path alone, which is what makes the analysis *partial*.
//!
//! Below, `kept` is a static field. Brackets hold a guard's *frame state*: the values with which the interpreter goes
//! on if the guard fails. There, `#p` names the virtual object.
//!
//! ```text
//! before                  the list for p      after
//! p = New Point           {x: 0, y: 0}
//! Store p.x, i            {x: i, y: 0}
//! Guard i < n  [p]                            Guard i < n  [#p, which is Point {i, 0}]
//! if rare {                                   if rare {
//!     Store kept, p       materialised            q = New Point; Store q.x, i; Store kept, q
//!     return 0                                    return 0
//! }                                           }
//! return Load p.x         {x: i, y: 0}        return i
//! ```
//!
//! The pass [copies](Copier) the graph in one walk, each block after its predecessors, and carries the [`Objects`] of
//! the path along. In the copy an [`Op::VirtualRef`] stands for each object, and is looked up wherever it is used.
//!
//! | what the walk meets | what it does | file |
//! | --- | --- | --- |
//! | an allocation, or a use that needs no real object | changes or reads the list, and emits nothing | `simulate.rs` |
//! | any other use | materialises the object, and the virtual ones that it holds | `materialize.rs` |
//! | a frame state | adds the list, from which deoptimisation makes the object | `materialize.rs` |
//! | a *join* of paths | gives fields phis if the object is virtual on every edge, else materialises it | `joins.rs` |
//! | a loop | assumes that what is virtual on entry stays so, and checks that on the back edge | `loops.rs` |
//! | a phi of different objects, as in `z = z.plus(c)` | makes it one virtual *merged object* | `merged_objects.rs` |
//!
//! A guess that proves wrong is noted among the [`Restrictions`], and the walk starts again. Those only grow, and after
//! a few attempts the graph is left as it was. An object that cannot be split may still go
//! [on the stack](super::stack).
//!
//! A vector of the Vector API is an object with an array in it, but is split into just one value, which fills a register.
//!
//! # Objects that may be shared
//!
//! Two kinds of virtual object may turn out, at run time, to be one that exists already:
//!
//! - A *box* is the result of `Integer.valueOf` or the like. For a small value it is a *shared box*, from the JDK's
//!   *cache* of them.
//! - A merged object of an immutable class may be given a real object by one of its edges. That is its *original*.
//!
//! # Why it is correct
//!
//! - Only the graph's values and other virtual objects refer to a virtual object: to put it anywhere else is to
//!   materialise it. So no call and no other thread can read it, write it, or contend for its lock.
//! - It keeps its identity. A path materialises it at most once, and every later use on that path gets that one object.
//! - It equals only itself, so a comparison folds.
//! - One that [may be shared](Shape::may_be_shared) is the exception to the first and third points. Its fields do not
//!   change, so loads still fold, but a store, a lock or a comparison with another object materialises it.
//! - A merged object takes over only an input that it *owns*: one that nothing else can reach afterwards. So the two
//!   lists are never both in use. Any other input is kept as the original, or else the phi stays a real one.
//! - The interpreter cannot tell, since deoptimisation makes and locks each virtual object before that goes on.
//! - Only an `OutOfMemoryError` moves, with the allocation. An object from a `try` that catches it by name is allocated
//!   where the program says if it would otherwise be materialised outside every such `try`. It may still move from one
//!   such `try` to another.

mod joins;
mod loops;
mod materialize;
mod merged_objects;
mod simulate;

use std::collections::BTreeMap;
use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use runtime::ClassId;
use rustc_hash::{FxHashMap, FxHashSet};

use self::loops::LoopEntry;
use self::merged_objects::MergedObject;
use self::simulate::Outcome;
use super::MayAssume;
use super::copy::Copier;
use crate::emit::Edge;
use crate::graph::{Access, BlockId, BoxCache, Graph, Known, NodeId, Op, Order, SiteId, Species, StateId, Type};

const MAX_ATTEMPTS: usize = 7;

/// The new graph, unless every attempt has guessed wrong. The old one may gain guards either way.
pub fn split_objects(graph: &mut Graph, order: &Order, may_assume: MayAssume) -> Option<Graph> {
    let mut merged = merged_objects::choose(graph, order, may_assume);
    let mut restrictions = Restrictions::default();
    for _ in 0..MAX_ATTEMPTS {
        let known_before = restrictions.count();
        let mut copier = Copier::new(graph, order);
        // A phi is *redundant* if it has the same value on every edge, so that the copy needs no phi for it. One that
        // is so already merges nothing. The rest become so, as every edge will bring the same `VirtualRef`.
        merged.retain(|&phi, _| !restrictions.never_virtual.contains(&phi.as_u32()) && !copier.is_redundant(phi));
        for &phi in merged.keys() {
            copier.mark_redundant(phi);
        }
        let mut pass = Escape::new(copier, restrictions, &merged);
        for &block in &order.blocks {
            pass.copy_block(block);
        }
        if pass.restrictions.count() == known_before {
            return Some(pass.copier.out.graph);
        }
        restrictions = pass.restrictions;
    }
    None
}

/// An object's number is that of its allocation in the old graph, or of the phi that it is.
type Number = u32;

/// The objects of one path.
type Objects = BTreeMap<Number, Status>;

#[derive(Clone)]
enum Status {
    Virtual(VirtualObject),
    /// With the node that is the real object.
    Materialized(NodeId),
}

#[derive(Clone)]
struct VirtualObject {
    /// One for each of its [`Shape`]'s slots, and then its [original](Shape::has_original) if it can have one. Paths
    /// share the list until one stores.
    values: Rc<Vec<NodeId>>,
    /// How many times it is locked.
    locks: u16,
}

impl Status {
    fn unlocked(values: Vec<NodeId>) -> Status {
        Status::Virtual(VirtualObject { values: Rc::new(values), locks: 0 })
    }
}

/// What holds of an object on every path.
struct Shape {
    class: ClassId,
    /// Each field or element, at a fixed offset.
    slots: Vec<Access>,
    /// For a box, the JDK's cache, in which materialising looks before it allocates.
    cache: Option<BoxCache>,
    /// Whether one more value follows the slots: the original of this [merged object](merged_objects), which is null at
    /// run time if the path taken has given it none.
    has_original: bool,
    /// For a boxed vector, which has no slots. Its one value is the vector.
    species: Option<Species>,
}

impl Shape {
    fn new(class: ClassId, slots: Vec<Access>) -> Shape {
        Shape { class, slots, cache: None, has_original: false, species: None }
    }

    /// How many values come before any original.
    fn own_values(&self) -> usize {
        if self.species.is_some() { 1 } else { self.slots.len() }
    }

    /// Whether the object may turn out to be one that others can see: a shared box, or its original.
    fn may_be_shared(&self) -> bool {
        self.cache.is_some() || self.has_original
    }
}

/// What earlier attempts have found that the next must not try.
#[derive(Default)]
struct Restrictions {
    /// These escape where running out of memory could not be handled, or are phis that gain nothing.
    never_virtual: FxHashSet<Number>,
    /// These do not stay virtual through the loop with that header.
    materialized_before_loop: FxHashSet<(BlockId, Number)>,
}

impl Restrictions {
    fn count(&self) -> usize {
        self.never_virtual.len() + self.materialized_before_loop.len()
    }
}

/// A place where objects may have to be materialised.
#[derive(Clone, Copy)]
struct Point {
    /// The new graph's, with each object as if it were virtual.
    state: Option<StateId>,
    /// The bytecode instruction, which says what handlers are around it.
    site: Option<SiteId>,
    /// What is done there, for `--explain-jit`.
    op: Op,
}

impl Point {
    fn on(edge: &Edge) -> Point {
        Point { state: edge.state, site: edge.site, op: Op::Jump }
    }
}

/// One attempt.
struct Escape<'a> {
    copier: Copier<'a>,
    restrictions: Restrictions,
    /// By phi.
    merged: &'a FxHashMap<NodeId, MergedObject>,
    /// The old graph's block that is being copied.
    block: BlockId,
    shapes: FxHashMap<Number, Rc<Shape>>,
    /// On the path being copied. Wherever the copier has one of these as a value, it has an [`Op::VirtualRef`].
    objects: Objects,
    /// As of the end of each *open* block of the new graph: one with no exit yet, so that a join can still add to it.
    paths: SecondaryMap<BlockId, Objects>,
    /// By header.
    loops: FxHashMap<BlockId, LoopEntry>,
}

impl<'a> Escape<'a> {
    fn new(copier: Copier<'a>, restrictions: Restrictions, merged: &'a FxHashMap<NodeId, MergedObject>) -> Escape<'a> {
        Escape {
            copier,
            restrictions,
            merged,
            block: Graph::ENTRY,
            shapes: FxHashMap::default(),
            objects: Objects::new(),
            paths: SecondaryMap::new(),
            loops: FxHashMap::default(),
        }
    }

    fn copy_block(&mut self, block: BlockId) {
        let old = self.copier.old;
        self.block = block;
        let edges = std::mem::take(&mut self.copier.incoming[block]);
        let Some(entry) = edges.first().map(Point::on) else { return };
        let Some(mut values) = self.join(edges) else { return };
        if let Some(entered) = self.copier.order.loop_headed_by(block) {
            self.begin_loop(entered, &mut values, entry);
        }
        self.copier.define_phis(block, &values);
        for &node in &old[block].nodes {
            if !self.copier.out.is_reachable() {
                return;
            }
            let state = old[node].state.map(|state| self.copier.state(state));
            let point = Point { state, site: old[node].site, op: old[node].op };
            self.copier.out.site = point.site;
            if point.op == Op::Jump {
                return self.jump(block, point);
            }
            self.copy_node(node, point);
        }
        // Each arm of a branch goes on with the objects as they are here.
        for &successor in &old[block].successors {
            for edge in &self.copier.incoming[successor] {
                self.paths[edge.block] = self.objects.clone();
            }
        }
    }

    fn copy_node(&mut self, node: NodeId, point: Point) {
        let mut inputs = self.copier.inputs(node);
        match self.simulate(node, &inputs) {
            Outcome::Value(value) => return self.copier.define(node, value),
            Outcome::Done => return,
            Outcome::MustRun => {}
        }
        for (position, input) in inputs.iter_mut().enumerate() {
            let op = match point.op {
                // This changes only the reason that `--explain-jit` gives, which for `Store` would say that the object
                // is the value stored. The target of a store is reported as that of a load is.
                Op::Store(access) if position == 0 => Op::Load(access),
                op => op,
            };
            *input = self.materialize(*input, Point { op, ..point });
        }
        let state = match point.state {
            Some(state) if point.op.deoptimizes() => Some(self.describe(state)),
            _ => None,
        };
        let monitors = self.copier.old[node].monitors.map(|monitors| self.current_monitors(monitors));
        self.copier.emit(node, &inputs, state, monitors);
    }

    /// The objects that are locked at a safepoint. A virtual one stays virtual, and lowering leaves it out of the
    /// safepoint's record: no real lock is held, and deoptimisation has the count from the frame state.
    fn current_monitors(&mut self, monitors: NodeId) -> NodeId {
        let inputs: Vec<NodeId> = self.copier.inputs(monitors).into_iter().map(|input| self.current(input)).collect();
        self.copier.out.floating(Op::Monitors, Type::Void, &inputs)
    }

    /// The value as it is on this path: for an object that has been materialised, the real one.
    fn current(&self, value: NodeId) -> NodeId {
        match self.copier.out.graph[value].op {
            Op::VirtualRef(number) if let Some(&Status::Materialized(object)) = self.objects.get(&number) => object,
            _ => value,
        }
    }

    /// `None` unless the value is an object that is virtual on this path.
    fn virtual_number(&self, value: NodeId) -> Option<Number> {
        match self.copier.out.graph[self.current(value)].op {
            Op::VirtualRef(number) => Some(number),
            _ => None,
        }
    }

    fn virtual_object(&mut self, number: Number) -> &mut VirtualObject {
        match self.objects.get_mut(&number) {
            Some(Status::Virtual(object)) => object,
            _ => unreachable!("object {number} is virtual on this path"),
        }
    }

    /// What a virtual object holds, each as it is on this path.
    fn fields_of(&mut self, number: Number) -> Vec<NodeId> {
        let values = self.virtual_object(number).values.clone();
        values.iter().map(|&value| self.current(value)).collect()
    }

    /// The value that stands for an object.
    fn reference(&mut self, number: Number) -> NodeId {
        let reference = self.copier.out.floating(Op::VirtualRef(number), Type::Ref, &[]);
        self.copier.out.graph[reference].known = Known::exactly(self.shapes[&number].class);
        reference
    }
}
