//! What becomes of virtual objects where paths meet: at merges, and at the entries and back edges of loops.

use std::rc::Rc;

use super::merged_objects::MergedObject;
use super::{Escape, Number, Objects, Point, Shape, Status};
use crate::classes;
use crate::emit::Edge;
use crate::graph::{BlockId, Known, NodeId, Op};

impl Escape<'_> {
    pub(super) fn jump(&mut self, block: BlockId, point: Point) {
        let (target, mut values) = (self.copier.old[block].successors[0], self.copier.phi_inputs(block));
        if self.copier.order.loop_headed_by(target).is_some() {
            self.make_phi_inputs(target, &mut values, point);
        }
        let Some((entering, varying)) = self.loops.get(&target).cloned() else {
            self.pass_to_merged(block, &mut values, point);
            self.paths[self.copier.out.block()] = std::mem::take(&mut self.objects);
            return self.copier.jump(block, values, point.state);
        };
        // Whatever this makes is made while the state still describes the merged objects of this trip.
        self.contents_carried(target, &entering, &varying, point);
        self.pass_to_merged(block, &mut values, point);
        values.extend(self.contents_carried(target, &entering, &varying, point));
        for (&number, status) in &entering {
            match (status, &self.objects[&number]) {
                (Status::Virtual { locks, .. }, Status::Virtual { locks: now, .. }) if locks == now => {}
                (Status::Made(_), _) => {}
                _ => _ = self.lessons.made_before_loop.insert((target, number)),
            }
        }
        self.copier.jump(block, values, None);
    }

    /// Replaces the value that `block` passes to each merged object with that object, which takes its contents.
    fn pass_to_merged(&mut self, block: BlockId, values: &mut [NodeId], point: Point) {
        let (old, chosen) = (self.copier.old, self.merged);
        let target = &old[old[block].successors[0]];
        let edge = target.predecessors.iter().position(|&other| other == block).expect("edges go both ways");
        let phis = || target.phis.iter().enumerate().filter_map(|(at, phi)| Some((at, *phi, chosen.get(phi)?)));
        // All that must be made is made first, as that may make what would have been taken over.
        for (at, phi, merged) in phis() {
            let fits = |this: &Self, number: &Number| {
                let is_unlocked = matches!(this.objects[number], Status::Virtual { locks: 0, .. });
                // A phi that is no object of its own is another name for one, which may have further names.
                let input = old[phi].inputs[edge];
                let is_owned = *number == input.as_u32() && merged.owned.contains(&input);
                is_unlocked && is_owned && this.shapes[number].cache == merged.cache
            };
            match self.virtual_number(values[at]).filter(|number| fits(self, number)) {
                Some(number) => self.contents(number).0.clone().iter().for_each(|&held| _ = self.make(held, point)),
                None => _ = self.make(values[at], point),
            }
        }
        let contents: Vec<_> =
            phis().map(|(at, phi, merged)| self.contents_for(phi.as_u32(), merged, values[at])).collect();
        for ((at, phi, _), contents) in phis().zip(contents) {
            self.objects.insert(phi.as_u32(), Status::Virtual { values: Rc::new(contents), locks: 0 });
            values[at] = self.reference(phi.as_u32());
        }
    }

    /// What merged object `number` holds when it is `value`.
    fn contents_for(&mut self, number: Number, merged: &MergedObject, value: NodeId) -> Vec<NodeId> {
        let MergedObject { class, cache, is_immutable: has_original, .. } = *merged;
        let slots: Vec<_> =
            classes::instance_fields(class).map(|field| self.copier.out.graph.field_access(field)).collect();
        let mut contents: Vec<_> = match self.virtual_number(value) {
            Some(source) => self.contents(source).0.clone().iter().map(|&held| self.current(held)).collect(),
            None => {
                self.lessons.never_virtual.extend((!has_original).then_some(number));
                let (object, out) = (self.current(value), &mut self.copier.out);
                slots.iter().map(|&slot| out.load(slot, &[object], Known::ANY)).chain([object]).collect()
            }
        };
        contents.resize(slots.len() + usize::from(has_original), self.copier.out.null());
        self.shapes.insert(number, Rc::new(Shape { class, slots, cache, has_original }));
        contents
    }

    /// What the objects that were virtual on `entering` a loop hold for its next trip.
    fn contents_carried(&mut self, header: BlockId, entering: &Objects, varying: &[bool], point: Point) -> Vec<NodeId> {
        let (mut carried, mut varying) = (Vec::new(), varying.iter());
        for (&number, status) in entering {
            let Status::Virtual { values: before, .. } = status else { continue };
            for (slot, &varies) in (0..before.len()).zip(&mut varying) {
                let value = match &self.objects[&number] {
                    Status::Virtual { values, .. } => values[slot],
                    Status::Made(_) => before[slot],
                };
                carried.push(if varies { self.make(value, point) } else { value });
                if !varies && self.current(value) != self.current(before[slot]) {
                    self.lessons.made_before_loop.insert((header, number));
                }
            }
        }
        carried
    }

    fn make_phi_inputs(&mut self, header: BlockId, values: &mut [NodeId], point: Point) {
        for (value, &phi) in values.iter_mut().zip(&self.copier.old[header].phis) {
            if !self.copier.is_redundant(phi) {
                *value = self.make(*value, point);
            }
        }
    }

    pub(super) fn begin_loop(&mut self, header: BlockId, values: &mut Vec<NodeId>, entry: Point) {
        for number in self.objects.keys().copied().collect::<Vec<_>>() {
            if self.lessons.made_before_loop.contains(&(header, number)) {
                let reference = self.reference(number);
                self.make(reference, entry);
            }
        }
        let (old, entered) = (self.copier.old, self.copier.order.loop_headed_by(header).expect("it is a loop header"));
        let nodes = entered.blocks.iter().flat_map(|&block| &old[block].nodes);
        let stored = nodes.fold(0, |stored, &node| match old[node].op {
            Op::Store(access) => stored | access.location.mask(),
            _ => stored,
        });
        let (phis, mut varying) = (values.len(), Vec::new());
        for (number, status) in &self.objects {
            let Status::Virtual { values: contents, .. } = status else { continue };
            let (is_replaced, slots) =
                (old[header].phis.contains(&NodeId::from_u32(*number)), &self.shapes[number].slots);
            for (at, &value) in contents.iter().enumerate() {
                let is_stored = slots.get(at).is_some_and(|slot| slot.location.mask() & stored != 0);
                values.push(self.current(value));
                varying.push(is_replaced || is_stored && self.virtual_number(value).is_none());
            }
        }
        let state = entry.state.map(|state| self.describe(state));
        self.copier.out.site = entry.site;
        self.copier.begin_loop(header, values, state, &varying);
        self.take_contents(values.drain(phis..), false);
        self.loops.insert(header, (self.objects.clone(), varying));
    }

    /// Sets the contents of each virtual object in turn from `values`, and with `made_too` each object that is made.
    fn take_contents(&mut self, mut values: impl Iterator<Item = NodeId>, made_too: bool) {
        for status in self.objects.values_mut() {
            match status {
                Status::Virtual { values: contents, .. } => {
                    *contents = Rc::new(values.by_ref().take(contents.len()).collect())
                }
                Status::Made(object) if made_too => *object = values.next().expect("each object has a value"),
                Status::Made(_) => {}
            }
        }
    }

    /// Runs `action` at the end of an edge's block.
    fn on_edge<R>(&mut self, edge: &Edge, action: impl FnOnce(&mut Self, Point) -> R) -> R {
        self.objects = std::mem::take(&mut self.paths[edge.block]);
        self.copier.out.enter(edge.block);
        let result = action(self, Point::on(edge));
        self.paths[edge.block] = std::mem::take(&mut self.objects);
        result
    }

    pub(super) fn merge(&mut self, mut edges: Vec<Edge>) -> Option<Vec<NodeId>> {
        let first = edges.first()?.block;
        if edges.len() == 1 {
            self.objects = std::mem::take(&mut self.paths[first]);
            return self.copier.out.merge(edges);
        }
        let is_shared = |number: &Number| edges.iter().all(|edge| self.paths[edge.block].contains_key(number));
        let shared: Vec<Number> = self.paths[first].keys().copied().filter(is_shared).collect();
        while let Some(conflicts) = Some(self.conflicts(&edges, &shared)).filter(|conflicts| !conflicts.is_empty()) {
            for (edge, value) in conflicts {
                self.on_edge(&edges[edge], |this, point| this.make(value, point));
            }
        }
        let phis = edges[0].values.len();
        for edge in &mut edges {
            edge.values = self.on_edge(edge, |this, _| {
                let contents = shared.iter().flat_map(|number| match &this.objects[number] {
                    Status::Virtual { values, .. } => &values[..],
                    Status::Made(object) => std::slice::from_ref(object),
                });
                edge.values.iter().chain(contents).map(|&value| this.current(value)).collect()
            });
            edge.state = None;
        }
        self.objects = std::mem::take(&mut self.paths[first]);
        self.objects.retain(|number, _| shared.binary_search(number).is_ok());
        let mut values = self.copier.out.merge(edges)?;
        self.take_contents(values.drain(phis..), true);
        Some(values)
    }

    /// The virtual objects that must be made, each with the index of its edge, because the edges disagree about them.
    fn conflicts(&mut self, edges: &[Edge], shared: &[Number]) -> Vec<(usize, NodeId)> {
        let references: Vec<NodeId> = shared.iter().map(|&number| self.reference(number)).collect();
        let (graph, paths) = (&self.copier.out.graph, &self.paths);
        let locks = |edge: usize, value: NodeId| match graph[value].op {
            Op::VirtualRef(number) if let Status::Virtual { locks, .. } = paths[edges[edge].block][&number] => {
                Some(locks)
            }
            _ => None,
        };
        let mut conflicts = Vec::new();
        // Says whether the edges agree on one virtual object.
        let mut reconcile = |value_on: &dyn Fn(usize) -> NodeId| {
            let on = |edge| (value_on(edge), locks(edge, value_on(edge)));
            let agree = (1..edges.len()).all(|edge| on(edge) == on(0));
            let virtuals = (0..edges.len()).filter(|&edge| !agree && on(edge).1.is_some());
            conflicts.extend(virtuals.map(|edge| (edge, value_on(edge))));
            agree && on(0).1.is_some()
        };
        for phi in 0..edges[0].values.len() {
            reconcile(&|edge| edges[edge].values[phi]);
        }
        for (number, reference) in shared.iter().zip(references) {
            let Shape { slots, has_original, .. } = &*self.shapes[number];
            let slots = if reconcile(&|_| reference) { slots.len() + usize::from(*has_original) } else { 0 };
            for slot in 0..slots {
                reconcile(&|edge| match &paths[edges[edge].block][number] {
                    Status::Virtual { values, .. } => values[slot],
                    Status::Made(object) => *object,
                });
            }
        }
        conflicts
    }
}
