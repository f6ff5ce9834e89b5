//! Making virtual objects real: now, in compiled code, or later, by describing them to deoptimisation.
//!
//! Either way an object takes along the virtual objects that it holds, since a real one can hold only real ones.

use std::rc::Rc;

use super::{Escape, Number, Point, Shape, Status, VirtualObject};
use crate::graph::{Access, Known, NodeId, Note, Op, Ordering, SiteId, State, StateId, Type};

/// A merged object that is materialised on this share of the runs of its phi is better left as it was.
const OFTEN: f32 = 0.3;

/// The virtual objects that some values lead to.
#[derive(Default)]
struct Reachable {
    seen: Vec<Number>,
    /// Each comes after those that it holds, but for cycles.
    in_order: Vec<Number>,
}

/// A store that gives a new object one of its values.
struct Initialization {
    object: NodeId,
    shape: Rc<Shape>,
    slot: usize,
    value: NodeId,
}

impl Escape<'_> {
    /// The real value, for which a virtual object is allocated now.
    pub(super) fn materialize(&mut self, value: NodeId, point: Point) -> NodeId {
        let mut reachable = Reachable::default();
        self.gather(value, &mut reachable);
        let group = reachable.in_order;
        if group.is_empty() {
            return self.current(value);
        }
        let state = self.state_for_full_heap(&group, point);
        self.copier.out.site = point.site;
        // What closes a cycle must wait until all the objects exist.
        let mut postponed = Vec::new();
        let mut to_lock = Vec::new();
        for number in group {
            let shape = self.shapes[&number].clone();
            let VirtualObject { values, locks } = self.virtual_object(number).clone();
            self.judge_escape(number, point);
            let object = self.allocate(number, &shape, &values, state);
            // A box is made with its value.
            let slots_to_fill = if shape.cache.is_some() { 0 } else { shape.slots.len() };
            for (slot, &value) in values[..slots_to_fill].iter().enumerate() {
                let store = Initialization { object, shape: shape.clone(), slot, value };
                if self.virtual_number(value).is_some() {
                    postponed.push(store);
                } else {
                    self.initialize(store);
                }
            }
            to_lock.extend(std::iter::repeat_n(object, locks.into()));
        }
        for store in postponed {
            self.initialize(store);
        }
        for object in to_lock {
            self.copier.out.run(Op::Lock, &[object]);
        }
        self.current(value)
    }

    fn gather(&self, value: NodeId, reachable: &mut Reachable) {
        let Some(number) = self.virtual_number(value) else { return };
        if reachable.seen.contains(&number) {
            return;
        }
        reachable.seen.push(number);
        if let Some(Status::Virtual(object)) = self.objects.get(&number) {
            for &held in object.values.iter() {
                self.gather(held, reachable);
            }
        }
        reachable.in_order.push(number);
    }

    /// The state in which the interpreter takes over if allocating `group` finds the heap full.
    ///
    /// A site is *protected* if an exception there has a handler to try or a lock to release in this compiled frame. It
    /// *expects a full heap* if one of those handlers names `OutOfMemoryError` or `VirtualMachineError`.
    fn state_for_full_heap(&mut self, group: &[Number], point: Point) -> Option<StateId> {
        let old = self.copier.old;
        // An object from a site that expects a full heap must not move to one that does not, so the next attempt leaves
        // it in place. The two sites' handlers are not compared.
        let expects_full_heap = |site: Option<SiteId>| site.is_some_and(|site| old[site].expects_full_heap);
        if !expects_full_heap(point.site) {
            for &number in group {
                let node = NodeId::from_u32(number);
                let merged_sites = self.merged.get(&node).into_iter().flat_map(|object| &object.sites);
                if expects_full_heap(old[node].site) || merged_sites.copied().map(Some).any(expects_full_heap) {
                    self.restrictions.never_virtual.insert(number);
                }
            }
        }
        // Unprotected: the frame just unwinds with the error, which needs no state.
        if !point.site.is_some_and(|site| old[site].protected) {
            return None;
        }
        // Protected, with no state: it can neither unwind nor deoptimise, so the next attempt leaves these in place.
        let Some(state) = point.state else {
            self.restrictions.never_virtual.extend(group);
            return None;
        };
        // Protected, with a state: deoptimisation makes the objects, as it can even in a full heap.
        Some(self.describe(state))
    }

    /// Gives the new object, which is yet to be filled.
    ///
    /// Whether there is an original is in general known only at run time. To branch on that would end the current
    /// block, which an edge may name. So this allocates either way, and selects the original if there is one.
    fn allocate(&mut self, number: Number, shape: &Shape, values: &[NodeId], state: Option<StateId>) -> NodeId {
        let out = &mut self.copier.out;
        let (fields, original) = values.split_at(shape.own_values());
        let object = match shape.cache {
            Some(cache) => out.append(Op::Box(cache), Type::Ref, fields, state),
            None if let Some(species) = shape.species => out.allocate_vector(species, fields[0], state),
            None if shape.class.is_array() => {
                let length = out.int(fields.len() as i32);
                out.append(Op::New(shape.class), Type::Ref, &[length], state)
            }
            None => out.append(Op::New(shape.class), Type::Ref, &[], state),
        };
        out.graph[object].known = Known::exactly(shape.class);
        let mut real = object;
        if let &[original] = original {
            let has_no_original = out.is_zero(original);
            real = out.select(has_no_original, object, original);
            out.learn(real, Known::exactly(shape.class));
        }
        self.objects.insert(number, Status::Materialized(real));
        object
    }

    fn initialize(&mut self, Initialization { object, shape, slot, value }: Initialization) {
        let value = self.current(value);
        let out = &mut self.copier.out;
        if out.graph.constant(value) == Some(0) {
            return;
        }
        if shape.class.is_array() {
            let index = out.int(slot as i32);
            out.store(Access::element(shape.class.element_kind()), &[object, index], value, None);
        } else {
            // No other thread has the object yet, so a volatile field needs no fence.
            out.store(Access { ordering: Ordering::Plain, ..shape.slots[slot] }, &[object], value, None);
        }
    }

    /// Fails the attempt if this is a merged object that escapes too [often](OFTEN), so that the next leaves its phi
    /// alone. Also notes the escape for `--explain-jit`.
    fn judge_escape(&mut self, number: Number, point: Point) {
        let node = NodeId::from_u32(number);
        let source = &self.copier.old[node];
        let frequency = &self.copier.order.frequency;
        let merged = self.merged.get(&node);
        if merged.is_some() && frequency[self.block] >= OFTEN * frequency[source.block] {
            self.restrictions.never_virtual.insert(number);
        }
        let Some(site) = point.site else { return };
        for &allocation in merged.map_or(source.site.as_slice(), |merged| &merged.sites) {
            self.copier.out.graph.notes.push((allocation, Note::Escapes(site, point.op)));
        }
    }

    /// The state as it is on this path, with an [`Op::Virtual`] for each virtual object that it leads to.
    pub(super) fn describe(&mut self, state: StateId) -> StateId {
        let graph = &self.copier.out.graph;
        let values = || graph.frames(state).flat_map(|frame| &graph[frame].values);
        if self.objects.is_empty() || !values().any(|&value| matches!(graph[value].op, Op::VirtualRef(_))) {
            return state;
        }
        let mut reachable = Reachable::default();
        for &value in values() {
            self.gather(value, &mut reachable);
        }
        let mut described = self.current_state(state);
        for number in reachable.in_order {
            // An original comes last. Deoptimisation knows it as one value more than the class has fields, and uses it
            // in place of a new object unless it is null.
            let fields = self.fields_of(number);
            let locks = self.virtual_object(number).locks;
            let Shape { class, cache, species, .. } = *self.shapes[&number];
            let op = Op::Virtual { number, class, locks, cache: cache.map(|boxes| boxes.cache), species };
            described.values.push(self.copier.out.floating(op, Type::Void, &fields));
        }
        self.copier.out.state(described)
    }

    /// The state, and those of its callers, with the real object for each that has been materialised.
    fn current_state(&mut self, state: StateId) -> State {
        let mut current = self.copier.out.graph[state].clone();
        for value in &mut current.values {
            *value = self.current(*value);
        }
        if let Some(caller) = current.caller {
            let caller = self.current_state(caller);
            current.caller = Some(self.copier.out.state(caller));
        }
        current
    }
}
