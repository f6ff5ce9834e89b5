//! Finding what keeps objects alive, without collecting: a breadth-first search from the roots that notes how it reached each.
//!
//! It follows what a full collection would keep. So a soft reference counts, and so does one that awaits finalization.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use gc::{ObjectModel, Strength, Visitor};
use rustc_hash::FxHashMap;

use super::model::Model;
use super::{Object, Place, Unrooted, collection};
use crate::Thread;
use crate::threads::StoppedWorld;
use crate::{ThreadId, vm};

/// The step before an object on the shortest path to it.
#[derive(Clone, Copy)]
pub enum Holder {
    /// It is one of those from which the search was told to start.
    Start,
    Thread(ThreadId),
    Vm,
    Object(Unrooted),
}

/// It cannot outlast the pause, so all that it names is alive.
pub struct Paths<'a> {
    world: &'a StoppedWorld<'a>,
    holders: FxHashMap<Unrooted, Holder>,
    pending: VecDeque<Unrooted>,
}

impl<'a> Paths<'a> {
    /// Searches from `starts`, and only then from the roots. `is_last` sees each object, and may end the search.
    pub fn search(world: &'a StoppedWorld, starts: &[&Object], mut is_last: impl FnMut(Unrooted) -> bool) -> Paths<'a> {
        let mut paths = Paths { world, holders: FxHashMap::default(), pending: VecDeque::new() };
        for start in starts {
            paths.reach(start.unrooted(), Holder::Start);
        }
        if !paths.spread(&mut is_last) {
            paths.reach_roots();
            paths.spread(&mut is_last);
        }
        paths
    }

    /// `None` if the search has not reached the object.
    pub fn find(&self, object: Unrooted) -> Option<(&Object, Holder)> {
        // SAFETY: it has been reached, and the world is still stopped.
        self.holders.get(&object).map(|&holder| (unsafe { object.object() }, holder))
    }

    /// How many objects it has reached.
    pub fn count(&self) -> usize {
        self.holders.len()
    }

    fn reach(&mut self, object: Unrooted, holder: Holder) {
        if let Entry::Vacant(entry) = self.holders.entry(object) {
            entry.insert(holder);
            self.pending.push_back(object);
        }
    }

    fn reach_roots(&mut self) {
        for_each_root(self.world, |thread, root| {
            self.reach(root.unrooted(), thread.map_or(Holder::Vm, |thread| Holder::Thread(thread.id())));
        });
    }

    /// Says whether `is_last` has ended the search.
    fn spread(&mut self, is_last: &mut impl FnMut(Unrooted) -> bool) -> bool {
        let model = Model::new();
        while let Some(holder) = self.pending.pop_front() {
            if is_last(holder) {
                return true;
            }
            model.scan(holder.0, &mut Edges { paths: self, holder });
        }
        false
    }
}

/// Visits what the VM itself keeps alive, and with `Some` what each thread does.
pub fn for_each_root(world: &StoppedWorld, mut visit: impl FnMut(Option<&Thread>, &Object)) {
    let mut roots = Vec::new();
    for thread in world.threads() {
        collection::thread_roots(world, thread, true, &mut |root| roots.push((Some(thread), root)));
    }
    let of_vm = vm().heap.roots.lock();
    let others = of_vm.permanent.iter().copied().chain(of_vm.strong()).chain(collection::other_roots());
    roots.extend(others.map(|root| (None, root)));
    drop(of_vm);
    for (thread, root) in roots {
        // SAFETY: it is a root, and the world is stopped.
        visit(thread, unsafe { root.object() });
    }
}

struct Edges<'a, 'b> {
    paths: &'a mut Paths<'b>,
    holder: Unrooted,
}

impl Visitor for Edges<'_, '_> {
    fn slot(&mut self, slot: usize) {
        // SAFETY: the model has given the address of a field or element that holds a reference.
        if let Some(object) = unsafe { Place::at(slot) }.get() {
            self.paths.reach(object, Holder::Object(self.holder));
        }
    }

    fn slots(&mut self, first: usize, count: usize) {
        for index in 0..count {
            self.slot(first + index * size_of::<Unrooted>());
        }
    }

    fn implicit(&mut self, object: gc::Ref) {
        self.paths.reach(Unrooted(object), Holder::Object(self.holder));
    }

    fn referent(&mut self, slot: usize, strength: Strength) {
        if matches!(strength, Strength::Soft | Strength::Final) {
            self.slot(slot);
        }
    }
}
