//! Partial escape analysis. A new object stays *virtual*, a list of values, until a path lets it escape; it is made
//! there, on that path alone. States say how to make it, so deoptimisation is no escape.
//!
//! A loop is first assumed to let nothing escape that is virtual on entry. If it does, the pass starts again.

mod joins;
mod merged_objects;

use std::collections::BTreeMap;
use std::rc::Rc;

use cranelift_codegen::entity::SecondaryMap;
use runtime::{ClassId, Kind};
use rustc_hash::{FxHashMap, FxHashSet};

use self::merged_objects::MergedObject;
use super::MayAssume;
use super::copy::Copier;
use crate::classes;
use crate::emit::Edge;
use crate::graph::{
    Access, BlockId, BoxCache, Graph, Known, NodeId, Note, Op, Order, Ordering, Relation, SiteId, State, StateId, Type,
};

const MAX_ATTEMPTS: usize = 7;
const MAX_ELEMENTS: i64 = 16;
const MAX_FIELDS: usize = 48;
/// A merged object that is made on this share of the runs of its phi is better left as it was.
const OFTEN_MADE: f32 = 0.3;

pub fn split_objects(graph: &mut Graph, order: &Order, may_assume: MayAssume) -> Option<Graph> {
    let (mut lessons, mut merged) = (Lessons::default(), merged_objects::choose(graph, order, may_assume));
    for _ in 0..MAX_ATTEMPTS {
        let learnt = lessons.count();
        let (shapes, objects, paths, loops) = Default::default();
        let mut copier = Copier::new(graph, order);
        merged.retain(|&phi, _| !lessons.never_virtual.contains(&phi.as_u32()) && !copier.is_redundant(phi));
        merged.keys().for_each(|&phi| copier.fix(phi));
        let mut pass = Escape { copier, lessons, merged: &merged, block: Graph::ENTRY, shapes, objects, paths, loops };
        order.blocks.iter().for_each(|&block| pass.copy_block(block));
        if pass.lessons.count() == learnt {
            return Some(pass.copier.out.graph);
        }
        lessons = pass.lessons;
    }
    None
}

/// An object's number is that of its allocation in the old graph, or of the phi that it is.
type Number = u32;

#[derive(Default)]
struct Lessons {
    /// These escape where running out of memory could not be handled, or are phis that gain nothing.
    never_virtual: FxHashSet<Number>,
    made_before_loop: FxHashSet<(BlockId, Number)>,
}

impl Lessons {
    fn count(&self) -> usize {
        self.never_virtual.len() + self.made_before_loop.len()
    }
}

struct Shape {
    class: ClassId,
    /// Each field or element, at a fixed offset.
    slots: Vec<Access>,
    /// A box has no identity of its own until it is made.
    cache: Option<BoxCache>,
    /// Whether one more value follows the slots: the real object that this one is, or else null.
    has_original: bool,
}

#[derive(Clone)]
enum Status {
    Virtual { values: Rc<Vec<NodeId>>, locks: u16 },
    Made(NodeId),
}

type Objects = BTreeMap<Number, Status>;

/// A place where objects may have to be made. The state is the new graph's, with each object as if it were virtual.
#[derive(Clone, Copy)]
struct Point {
    state: Option<StateId>,
    site: Option<SiteId>,
    /// What is done there.
    op: Op,
}

impl Point {
    fn on(edge: &Edge) -> Point {
        Point { state: edge.state, site: edge.site, op: Op::Jump }
    }
}

struct Escape<'a> {
    copier: Copier<'a>,
    lessons: Lessons,
    merged: &'a FxHashMap<NodeId, MergedObject>,
    /// The old graph's block that is being copied.
    block: BlockId,
    shapes: FxHashMap<Number, Rc<Shape>>,
    /// On the path being copied. Wherever the copier has one of these as a value, it has an [`Op::VirtualRef`].
    objects: Objects,
    /// As of the end of each open block of the new graph.
    paths: SecondaryMap<BlockId, Objects>,
    /// As of the start of each loop, with which of their values have phis.
    loops: FxHashMap<BlockId, (Objects, Vec<bool>)>,
}

impl Escape<'_> {
    fn copy_block(&mut self, block: BlockId) {
        let old = self.copier.old;
        self.block = block;
        let edges = std::mem::take(&mut self.copier.incoming[block]);
        let entry = edges.first().map(Point::on);
        let Some(mut values) = self.merge(edges) else { return };
        if let Some(entry) = entry.filter(|_| self.copier.order.loop_headed_by(block).is_some()) {
            self.begin_loop(block, &mut values, entry);
        }
        self.copier.define_phis(block, &values);
        for &node in &old[block].nodes {
            if !self.copier.out.is_reachable() {
                return;
            }
            let point = Point {
                state: old[node].state.map(|state| self.copier.state(state)),
                site: old[node].site,
                op: old[node].op,
            };
            self.copier.out.site = point.site;
            match old[node].op {
                Op::Jump => self.jump(block, point),
                _ => self.copy_node(node, point),
            }
        }
        for &successor in old[block].successors.iter().filter(|_| old.exit(block).op != Op::Jump) {
            for edge in &self.copier.incoming[successor] {
                self.paths[edge.block] = self.objects.clone();
            }
        }
    }

    /// The object itself if it has been made.
    fn current(&self, value: NodeId) -> NodeId {
        match self.copier.out.graph[value].op {
            Op::VirtualRef(number) if let Some(&Status::Made(object)) = self.objects.get(&number) => object,
            _ => value,
        }
    }

    fn virtual_number(&self, value: NodeId) -> Option<Number> {
        match self.copier.out.graph[self.current(value)].op {
            Op::VirtualRef(number) => Some(number),
            _ => None,
        }
    }

    fn contents(&mut self, number: Number) -> (&mut Rc<Vec<NodeId>>, &mut u16) {
        match self.objects.get_mut(&number) {
            Some(Status::Virtual { values, locks }) => (values, locks),
            _ => unreachable!("object {number} is virtual on this path"),
        }
    }

    fn reference(&mut self, number: Number) -> NodeId {
        let reference = self.copier.out.floating(Op::VirtualRef(number), Type::Ref, &[]);
        self.copier.out.graph[reference].known = Known::exactly(self.shapes[&number].class);
        reference
    }

    fn copy_node(&mut self, node: NodeId, point: Point) {
        let mut inputs = self.copier.inputs(node);
        if self.simulate(node, &inputs).is_none() {
            for (position, input) in inputs.iter_mut().enumerate() {
                // To be stored into is like being read, and not like being stored.
                let op = if let (Op::Store(access), 0) = (point.op, position) { Op::Load(access) } else { point.op };
                *input = self.make(*input, Point { op, ..point });
            }
            let state =
                point.state.filter(|_| self.copier.old[node].op.deoptimizes()).map(|state| self.describe(state));
            let monitors = self.copier.old[node].monitors.map(|monitors| self.current_monitors(monitors));
            self.copier.emit(node, &inputs, state, monitors);
        }
    }

    /// An object that is still virtual stays so in the list, and is left out of the safepoint's record.
    fn current_monitors(&mut self, monitors: NodeId) -> NodeId {
        let inputs: Vec<NodeId> = self.copier.inputs(monitors).into_iter().map(|input| self.current(input)).collect();
        self.copier.out.floating(Op::Monitors, Type::Void, &inputs)
    }

    /// Does what the node does, if that needs no real object.
    fn simulate(&mut self, node: NodeId, inputs: &[NodeId]) -> Option<()> {
        let op = self.copier.old[node].op;
        let subject = inputs.first().and_then(|&first| self.virtual_number(first));
        let may_exist = |input: &NodeId| {
            let shape = self.virtual_number(*input).map(|number| &self.shapes[&number]);
            shape.is_some_and(|shape| shape.cache.is_some() || shape.has_original)
        };
        let value = match op {
            Op::New(class) => self.begin_object(node.as_u32(), class, inputs.first().copied(), None)?,
            Op::Box(cache) => {
                let boxed = self.begin_object(node.as_u32(), cache.class, None, Some(cache))?;
                *self.contents(node.as_u32()).0 = Rc::new(inputs.to_vec());
                boxed
            }
            Op::Store(_) | Op::Lock | Op::Unlock if may_exist(&inputs[0]) => return None,
            Op::Compare(_) if inputs.iter().any(may_exist) && self.copier.out.graph.constant(inputs[1]) != Some(0) => {
                return None;
            }
            Op::Load(access) => {
                let slot = self.slot(subject?, access, inputs.get(1).copied())?;
                self.contents(subject?).0[slot]
            }
            Op::Store(access) => {
                let slot = self.slot(subject?, access, (inputs.len() > 2).then(|| inputs[1]))?;
                Rc::make_mut(self.contents(subject?).0)[slot] = inputs[inputs.len() - 1];
                return Some(());
            }
            Op::Lock | Op::Unlock => {
                let locks = self.contents(subject?).1;
                *locks = locks.checked_add_signed(if op == Op::Lock { 1 } else { -1 })?;
                return Some(());
            }
            Op::KeepAlive => return subject.map(drop),
            Op::Length => self.copier.out.int(self.shapes[&subject?].slots.len() as i32),
            Op::ClassOf | Op::InstanceOf(..) => subject.map(|_| self.copier.out.pure(op, Type::Int, inputs))?,
            Op::Compare(Relation::Equal) => {
                let other = self.virtual_number(inputs[1]);
                subject.or(other).map(|_| self.copier.out.int((subject == other).into()))?
            }
            _ => return None,
        };
        self.copier.define(node, value);
        Some(())
    }

    fn begin_object(
        &mut self,
        number: Number,
        class: ClassId,
        length: Option<NodeId>,
        cache: Option<BoxCache>,
    ) -> Option<NodeId> {
        let graph = &mut self.copier.out.graph;
        let slots: Vec<Access> = match length {
            Some(length) => {
                let length = graph.constant(length).filter(|length| (0..=MAX_ELEMENTS).contains(length))?;
                let first = Access::element(class.element_kind());
                (0..length as u32)
                    .map(|index| Access { offset: first.offset + index * first.kind.size() as u32, ..first })
                    .collect()
            }
            None => classes::instance_fields(class).map(|field| graph.field_access(field)).collect(),
        };
        if slots.len() > MAX_FIELDS || class.is_reference_class() || self.lessons.never_virtual.contains(&number) {
            return None;
        }
        let values = Rc::new(slots.iter().map(|slot| self.copier.out.constant(Type::of(slot.kind), 0)).collect());
        self.shapes.insert(number, Rc::new(Shape { class, slots, cache, has_original: false }));
        self.objects.insert(number, Status::Virtual { values, locks: 0 });
        Some(self.reference(number))
    }

    /// Which of the object's slots an access is to, if that is plain to see.
    fn slot(&self, number: Number, access: Access, index: Option<NodeId>) -> Option<usize> {
        let graph = &self.copier.out.graph;
        let scale = |index: NodeId| if graph[index].ty == Type::Int { access.kind.size() as i64 } else { 1 };
        let distance = index.map_or(Some(0), |index| graph.constant(index)?.checked_mul(scale(index)))?;
        let offset = distance.checked_add(access.offset.into())?;
        let is_alike = |kind| kind == access.kind || (kind, access.kind) == (Kind::Boolean, Kind::Byte);
        self.shapes[&number].slots.iter().position(|slot| i64::from(slot.offset) == offset && is_alike(slot.kind))
    }

    /// Adds the virtual objects that `value` leads to, each after those that it holds.
    fn gather(&self, value: NodeId, seen: &mut Vec<Number>, found: &mut Vec<Number>) {
        let Some(number) = self.virtual_number(value).filter(|number| !seen.contains(number)) else { return };
        seen.push(number);
        if let Some(Status::Virtual { values, .. }) = self.objects.get(&number) {
            values.iter().for_each(|&value| self.gather(value, seen, found));
        }
        found.push(number);
    }

    /// The state as it is on this path, with a description of each virtual object in it.
    fn describe(&mut self, state: StateId) -> StateId {
        let graph = &self.copier.out.graph;
        let values = || graph.frames(state).flat_map(|frame| &graph[frame].values);
        if self.objects.is_empty() || !values().any(|&value| matches!(graph[value].op, Op::VirtualRef(_))) {
            return state;
        }
        let (mut seen, mut found) = Default::default();
        values().for_each(|&value| self.gather(value, &mut seen, &mut found));
        let mut described = self.update(state);
        for number in found {
            let (values, &mut locks) = self.contents(number);
            let values: Vec<_> = values.clone().iter().map(|&value| self.current(value)).collect();
            let Shape { class, cache, .. } = *self.shapes[&number];
            let op = Op::Virtual { number, class, locks, cache: cache.map(|boxes| boxes.cache) };
            described.values.push(self.copier.out.floating(op, Type::Void, &values));
        }
        self.copier.out.state(described)
    }

    fn update(&mut self, state: StateId) -> State {
        let State { caller, layout, values } = &self.copier.out.graph[state];
        let (caller, layout, values) = (*caller, *layout, values.iter().map(|&value| self.current(value)).collect());
        let caller = caller.map(|caller| self.update(caller)).map(|caller| self.copier.out.state(caller));
        State { caller, layout, values }
    }

    /// The real value, for which a virtual object is made now.
    fn make(&mut self, value: NodeId, point: Point) -> NodeId {
        let mut group = Vec::new();
        self.gather(value, &mut Vec::new(), &mut group);
        if group.is_empty() {
            return self.current(value);
        }
        let is_protected = point.site.is_some_and(|site| self.copier.old[site].protected);
        let state = point.state.filter(|_| is_protected).map(|state| self.describe(state));
        if is_protected && state.is_none() {
            self.lessons.never_virtual.extend(&group);
        }
        // A program that asks to be told of a full heap is told where it has asked.
        let expects = |site: Option<SiteId>| site.is_some_and(|site| self.copier.old[site].expects_full_heap);
        if !expects(point.site) {
            let asked = group.iter().filter(|&&number| expects(self.copier.old[NodeId::from_u32(number)].site));
            self.lessons.never_virtual.extend(asked);
        }
        self.copier.out.site = point.site;
        let (mut cyclic, mut locked) = (Vec::new(), Vec::new());
        for number in group {
            let (shape, (values, &mut locks)) = (self.shapes[&number].clone(), self.contents(number));
            let held = values.clone();
            let (values, original) = held.split_at(shape.slots.len());
            self.note_escape(number, point);
            let out = &mut self.copier.out;
            let length = shape.class.is_array().then(|| out.int(values.len() as i32));
            let object = match shape.cache {
                Some(cache) => out.append(Op::Box(cache), Type::Ref, values, state),
                None => out.append(Op::New(shape.class), Type::Ref, length.as_slice(), state),
            };
            out.graph[object].known = Known::exactly(shape.class);
            let made = original.first().map_or(object, |&original| {
                let is_new = out.is_zero(original);
                let chosen = out.select(is_new, object, original);
                out.learn(chosen, Known::exactly(shape.class));
                chosen
            });
            self.objects.insert(number, Status::Made(made));
            for (slot, &value) in values.iter().enumerate().filter(|_| shape.cache.is_none()) {
                match self.virtual_number(value) {
                    Some(_) => cyclic.push((object, shape.clone(), slot, value)),
                    None => self.fill(object, &shape, slot, value),
                }
            }
            locked.extend(std::iter::repeat_n(object, locks.into()));
        }
        cyclic.into_iter().for_each(|(object, shape, slot, value)| self.fill(object, &shape, slot, value));
        locked.into_iter().for_each(|object| self.copier.out.run(Op::Lock, &[object]));
        self.current(value)
    }

    fn note_escape(&mut self, number: Number, point: Point) {
        let (node, frequency) = (NodeId::from_u32(number), &self.copier.order.frequency);
        let (source, merged) = (&self.copier.old[node], self.merged.get(&node));
        if merged.is_some() && frequency[self.block] >= OFTEN_MADE * frequency[source.block] {
            self.lessons.never_virtual.insert(number);
        }
        let origins = merged.map_or(source.site.as_slice(), |merged| &merged.sites);
        let notes = origins.iter().filter_map(|&origin| Some((origin, Note::Escapes(point.site?, point.op))));
        self.copier.out.graph.notes.extend(notes);
    }

    fn fill(&mut self, object: NodeId, shape: &Shape, slot: usize, value: NodeId) {
        let (value, out) = (self.current(value), &mut self.copier.out);
        if out.graph.constant(value) == Some(0) {
            return;
        }
        if shape.class.is_array() {
            let index = out.int(slot as i32);
            out.store(Access::element(shape.class.element_kind()), &[object, index], value, None);
        } else {
            out.store(Access { ordering: Ordering::Plain, ..shape.slots[slot] }, &[object], value, None);
        }
    }
}
