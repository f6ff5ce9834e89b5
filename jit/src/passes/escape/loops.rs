//! What becomes of virtual objects in loops.
//!
//! A header is copied before its back edges, so the pass must guess: an object that is virtual on entry stays so, and
//! each of its fields that the loop may store into gets a phi.
//!
//! ```text
//! sum = New Sum                                 header: total = Phi 0 next
//! loop { Store sum.total, sum.total + i }       body:   next = Add total i
//! ```
//!
//! Each back edge checks the guess. If the object has been materialised by then, is locked more or less often, or has
//! changed in a field with no phi, this attempt is thrown away. The next materialises it before the loop.

use std::rc::Rc;

use super::{Escape, Number, Objects, Point, Status};
use crate::graph::{BlockId, Loop, NodeId, Op};

/// The guess for one loop.
#[derive(Clone)]
pub(super) struct LoopEntry {
    header: BlockId,
    /// At the header.
    objects: Objects,
    /// For each value of each virtual one of those, in order.
    has_phi: Vec<bool>,
}

impl Escape<'_> {
    /// Replaces `values`, which are for the header's phis, with what they are inside the loop.
    pub(super) fn begin_loop(&mut self, entered: &Loop, values: &mut Vec<NodeId>, entry: Point) {
        let header = entered.header;
        let numbers: Vec<Number> = self.objects.keys().copied().collect();
        for number in numbers {
            if self.restrictions.materialized_before_loop.contains(&(header, number)) {
                let reference = self.reference(number);
                self.materialize(reference, entry);
            }
        }

        let stored = self.locations_stored_in(entered);
        let phi_count = values.len();
        let mut has_phi = Vec::new();
        for (&number, status) in &self.objects {
            let Status::Virtual(object) = status else { continue };
            // A merged object of this header is another one on each trip.
            let is_replaced = self.copier.old[header].phis.contains(&NodeId::from_u32(number));
            let slots = &self.shapes[&number].slots;
            for (slot, &value) in object.values.iter().enumerate() {
                let is_stored = slots.get(slot).is_some_and(|access| access.location.mask() & stored != 0);
                values.push(self.current(value));
                // A phi cannot hold a virtual object, so a field that does is guessed to keep it.
                has_phi.push(is_replaced || is_stored && self.virtual_number(value).is_none());
            }
        }

        let state = entry.state.map(|state| self.describe(state));
        self.copier.out.site = entry.site;
        self.copier.begin_loop(header, values, state, &has_phi);
        let mut fields = values.drain(phi_count..);
        for status in self.objects.values_mut() {
            if let Status::Virtual(object) = status {
                object.values = Rc::new(fields.by_ref().take(object.values.len()).collect());
            }
        }
        self.loops.insert(header, LoopEntry { header, objects: self.objects.clone(), has_phi });
    }

    /// A bit for each [location](crate::graph::Location) that the loop stores into: a field, in whichever object, or
    /// the elements of all arrays of one kind. Calls do not count, since they cannot reach a virtual object.
    fn locations_stored_in(&self, around: &Loop) -> u64 {
        let old = self.copier.old;
        let mut stored = 0;
        for &node in around.blocks.iter().flat_map(|&block| &old[block].nodes) {
            if let Op::Store(access) = old[node].op {
                stored |= access.location.mask();
            }
        }
        stored
    }

    /// A header's phis are made before all their inputs are known, so a real phi gets only real ones. A redundant
    /// phi has one value on every edge and is left out of the copy, so its input may stay virtual.
    pub(super) fn materialize_phi_inputs(&mut self, header: BlockId, values: &mut [NodeId], point: Point) {
        for (value, &phi) in values.iter_mut().zip(&self.copier.old[header].phis) {
            if !self.copier.is_redundant(phi) {
                *value = self.materialize(*value, point);
            }
        }
    }

    /// Ends the copy of `latch`, a block that jumps back to its loop's header, and checks the guess.
    pub(super) fn repeat_loop(&mut self, latch: BlockId, entry: &LoopEntry, mut values: Vec<NodeId>, point: Point) {
        // This first call is only to materialise. An allocation may deoptimise with `point`'s state, which must
        // describe the merged objects of this trip, so it cannot wait until they have been set for the next.
        self.materialize_loop_fields(entry, point);
        self.pass_to_merged_objects(latch, &mut values, point);
        values.extend(self.materialize_loop_fields(entry, point));
        for (&number, status) in &entry.objects {
            let Status::Virtual(before) = status else { continue };
            let is_as_guessed = matches!(&self.objects[&number], Status::Virtual(now) if now.locks == before.locks);
            if !is_as_guessed {
                self.restrictions.materialized_before_loop.insert((entry.header, number));
            }
        }
        self.copier.jump(latch, values, None);
    }

    /// Gives what the objects that were virtual at the header hold now, and materialises the values that go to phis.
    /// A change to a field with no phi fails the attempt.
    fn materialize_loop_fields(&mut self, entry: &LoopEntry, point: Point) -> Vec<NodeId> {
        let mut fields = Vec::new();
        for (&number, status) in &entry.objects {
            let Status::Virtual(before) = status else { continue };
            for (slot, &at_header) in before.values.iter().enumerate() {
                let mut value = match &self.objects[&number] {
                    Status::Virtual(now) => now.values[slot],
                    // The attempt has failed, and any value will do.
                    Status::Materialized(_) => at_header,
                };
                if entry.has_phi[fields.len()] {
                    value = self.materialize(value, point);
                } else if self.current(value) != self.current(at_header) {
                    self.restrictions.materialized_before_loop.insert((entry.header, number));
                }
                fields.push(value);
            }
        }
        fields
    }
}
