//! What becomes of virtual objects at a join, where paths meet.
//!
//! An object stays virtual if it is so on every edge, and is locked as often on each. Its fields then travel along the
//! edges like any other values, and get phis where they differ. Any other virtual object that outlives the join is
//! materialised at the end of its edge:
//!
//! ```text
//! one edge             the other            after the join
//! p is {x: 1}          p is {x: 2}          p is {x: Phi 1 2}
//! p is {x: 1}          p is the real q      p is the real Phi (New {x: 1}) q
//! v is the virtual p   v is null            v is Phi (New p) null
//! ```
//!
//! To materialise one object is to materialise those that it holds, about which the edges may have agreed. So this is
//! repeated until the edges agree. That must happen, since each round leaves fewer virtual objects to disagree about.

use std::rc::Rc;

use smallvec::SmallVec;

use super::merged_objects::MergedObject;
use super::{Escape, Number, Point, Shape, Status};
use crate::emit::Edge;
use crate::graph::{BlockId, Known, NodeId, Op, Type};

/// A value as one edge brings it to a join.
#[derive(Clone, Copy, PartialEq)]
enum Incoming {
    Virtual { reference: NodeId, locks: u16 },
    Real,
}

/// A virtual object that must be materialised on an edge, since the others disagree about it.
struct Conflict {
    /// An index among the join's edges.
    edge: usize,
    reference: NodeId,
}

/// A phi that is a [`MergedObject`], as one edge sees it.
struct MergedPhi<'a> {
    object: &'a MergedObject,
    number: Number,
    /// Among its block's phis.
    position: usize,
    /// The old graph's, for this edge.
    input: NodeId,
}

impl Escape<'_> {
    /// Ends the copy of `block`, which ends in a jump.
    pub(super) fn jump(&mut self, block: BlockId, point: Point) {
        let target = self.copier.old[block].successors[0];
        let mut values = self.copier.phi_inputs(block);
        if self.copier.order.loop_headed_by(target).is_some() {
            self.materialize_phi_inputs(target, &mut values, point);
        }
        if let Some(entry) = self.loops.get(&target).cloned() {
            return self.repeat_loop(block, &entry, values, point);
        }
        self.pass_to_merged_objects(block, &mut values, point);
        self.paths[self.copier.out.block()] = std::mem::take(&mut self.objects);
        self.copier.jump(block, values, point.state);
    }

    /// Goes on where `edges` meet, and gives the values of the old block's phis.
    pub(super) fn join(&mut self, mut edges: Vec<Edge>) -> Option<Vec<NodeId>> {
        let first = edges.first()?.block;
        if edges.len() == 1 {
            self.objects = std::mem::take(&mut self.paths[first]);
            return self.copier.out.merge(edges);
        }
        // An object that some edge lacks can be reached afterwards only through a phi.
        let is_on_every_edge = |number: &Number| edges.iter().all(|edge| self.paths[edge.block].contains_key(number));
        let common: Vec<Number> = self.paths[first].keys().copied().filter(is_on_every_edge).collect();
        loop {
            let conflicts = self.conflicts(&edges, &common);
            if conflicts.is_empty() {
                break;
            }
            for Conflict { edge, reference } in conflicts {
                self.on_edge(&edges[edge], |this| this.materialize(reference, Point::on(&edges[edge])));
            }
        }

        let phi_count = edges[0].values.len();
        for edge in &mut edges {
            edge.values = self.on_edge(edge, |this| this.values_with_objects(&edge.values, &common));
            edge.state = None;
        }
        self.objects = std::mem::take(&mut self.paths[first]);
        self.objects.retain(|number, _| common.binary_search(number).is_ok());
        let mut values = self.copier.out.merge(edges)?;
        let mut joined = values.split_off(phi_count).into_iter();
        for status in self.objects.values_mut() {
            match status {
                Status::Virtual(object) => object.values = Rc::new(joined.by_ref().take(object.values.len()).collect()),
                Status::Materialized(object) => *object = joined.next().expect("each object has a value"),
            }
        }
        Some(values)
    }

    /// Runs `action` at the end of an edge's block.
    fn on_edge<R>(&mut self, edge: &Edge, action: impl FnOnce(&mut Self) -> R) -> R {
        self.objects = std::mem::take(&mut self.paths[edge.block]);
        self.copier.out.enter(edge.block);
        let result = action(self);
        self.paths[edge.block] = std::mem::take(&mut self.objects);
        result
    }

    /// `phi_inputs`, and then for each of the `common` objects its fields, or the real object.
    fn values_with_objects(&self, phi_inputs: &[NodeId], common: &[Number]) -> Vec<NodeId> {
        let mut values = phi_inputs.to_vec();
        for number in common {
            match &self.objects[number] {
                Status::Virtual(object) => values.extend(object.values.iter()),
                Status::Materialized(object) => values.push(*object),
            }
        }
        values.into_iter().map(|value| self.current(value)).collect()
    }

    fn conflicts(&mut self, edges: &[Edge], common: &[Number]) -> Vec<Conflict> {
        let mut conflicts = Vec::new();
        for phi in 0..edges[0].values.len() {
            self.reconcile(edges, |edge| edge.values[phi], &mut conflicts);
        }
        for &number in common {
            let reference = self.reference(number);
            if !self.reconcile(edges, |_| reference, &mut conflicts) {
                continue;
            }
            let fields_on = |edge: &Edge| match &self.paths[edge.block][&number] {
                Status::Virtual(object) => &object.values,
                Status::Materialized(_) => unreachable!("the edges agree that object {number} is virtual"),
            };
            for slot in 0..fields_on(&edges[0]).len() {
                self.reconcile(edges, |edge| fields_on(edge)[slot], &mut conflicts);
            }
        }
        conflicts
    }

    /// Says whether every edge brings one and the same virtual object. If not, each that brings any is in conflict.
    fn reconcile(&self, edges: &[Edge], value_on: impl Fn(&Edge) -> NodeId, conflicts: &mut Vec<Conflict>) -> bool {
        let incoming: SmallVec<[Incoming; 4]> = edges.iter().map(|edge| self.incoming(edge, value_on(edge))).collect();
        if incoming.iter().all(|&other| other == incoming[0]) {
            return incoming[0] != Incoming::Real;
        }
        for (edge, value) in incoming.into_iter().enumerate() {
            if let Incoming::Virtual { reference, .. } = value {
                conflicts.push(Conflict { edge, reference });
            }
        }
        false
    }

    fn incoming(&self, edge: &Edge, value: NodeId) -> Incoming {
        if let Op::VirtualRef(number) = self.copier.out.graph[value].op
            && let Status::Virtual(object) = &self.paths[edge.block][&number]
        {
            return Incoming::Virtual { reference: value, locks: object.locks };
        }
        Incoming::Real
    }

    /// Sets the merged objects of `block`'s successor for this edge. `values` are the edge's inputs to the phis.
    ///
    /// Each merged object copies the fields of its input, and then replaces that input in `values`. So every edge
    /// brings the same virtual object for that phi, and only its fields differ.
    pub(super) fn pass_to_merged_objects(&mut self, block: BlockId, values: &mut [NodeId], point: Point) {
        let old = self.copier.old;
        let edge = old.edge_index(block);
        let mut phis = Vec::new();
        for (position, &phi) in old[old[block].successors[0]].phis.iter().enumerate() {
            if let Some(object) = self.merged.get(&phi) {
                phis.push(MergedPhi { object, number: phi.as_u32(), position, input: old[phi].inputs[edge] });
            }
        }
        // Materialise before reading any fields, since what one phi makes real may include the input of another.
        for phi in &phis {
            match self.virtual_number(values[phi.position]) {
                Some(source) if self.can_take_over(phi, source) => {
                    // The source stays virtual, but its fields may go to phis, which hold only real objects.
                    for held in self.fields_of(source) {
                        self.materialize(held, point);
                    }
                }
                _ => {
                    self.materialize(values[phi.position], point);
                }
            }
        }
        // Phis take their values all at once, so all are read before any is set.
        let all_fields: Vec<_> = phis.iter().map(|phi| self.fields_for(phi, values[phi.position])).collect();
        for (phi, fields) in phis.iter().zip(all_fields) {
            self.objects.insert(phi.number, Status::unlocked(fields));
            values[phi.position] = self.reference(phi.number);
        }
    }

    /// Whether the virtual object `source` can live on as `phi` alone.
    fn can_take_over(&mut self, phi: &MergedPhi, source: Number) -> bool {
        // Ownership was proved for the input node, so that must be the object itself. It may instead be an ordinary phi
        // that passes `source` on, and then `source` may have other uses.
        let is_owned = source == phi.input.as_u32() && phi.object.owned.contains(&phi.input);
        let Shape { cache, species, .. } = *self.shapes[&source];
        is_owned && self.virtual_object(source).locks == 0 && (cache, species) == (phi.object.cache, phi.object.species)
    }

    /// What `phi` holds when it is `value`.
    fn fields_for(&mut self, phi: &MergedPhi, value: NodeId) -> Vec<NodeId> {
        let MergedObject { class, cache, species, is_immutable, .. } = *phi.object;
        let slots = if species.is_some() { Vec::new() } else { self.field_slots(class) };
        let mut fields = match self.virtual_number(value) {
            Some(source) => self.fields_of(source),
            None => {
                // A copy of the fields of a real object would miss the stores into that.
                if !is_immutable {
                    self.restrictions.never_virtual.insert(phi.number);
                }
                let original = self.current(value);
                let out = &mut self.copier.out;
                let vector = species.map(|species| out.pure(Op::UnboxVector(species), Type::Vector, &[original]));
                let loads = slots.iter().map(|&slot| out.load(slot, &[original], Known::ANY));
                loads.chain(vector).chain([original]).collect()
            }
        };
        let shape = Shape { class, slots, cache, species, has_original: is_immutable };
        fields.resize(shape.own_values() + usize::from(shape.has_original), self.copier.out.null());
        self.shapes.insert(phi.number, Rc::new(shape));
        fields
    }
}
