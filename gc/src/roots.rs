//! Where tracing starts: the roots that the runtime reports, and the slots of old objects on dirty cards.
//!
//! Roots are only gathered here. Nothing is marked until all are known, because the marks of the last
//! collection are what tells an object from a dead cell, and an old object from a young one.

use std::ops::Range;

use crate::cards::Cards;
use crate::marks::Marks;
use crate::model::{ObjectModel, Strength, Visitor};
use crate::reference::{self, Ref, SLOT_BYTES};
use crate::space::Space;

/// The slots of dirty cards are sifted once there are this many.
const FOUND_BATCH: usize = 1024;

/// Receives the roots of a collection.
pub struct Marker<'a> {
    space: &'a Space,
    marks: &'a Marks,
    /// Whether old objects are taken to be live.
    young_only: bool,
    verify: bool,
    pub(crate) roots: Vec<Ref>,
}

impl<'a> Marker<'a> {
    pub(crate) fn new(space: &'a Space, marks: &'a Marks, young_only: bool, verify: bool) -> Marker<'a> {
        Marker { space, marks, young_only, verify, roots: Vec::new() }
    }

    /// Keeps `object`, which must be one.
    #[inline]
    pub fn keep(&mut self, object: Ref) {
        assert!(
            !self.verify || self.space.object_containing(object.address(), self.marks) == Some(object),
            "heap verification failed: the root {object:?} is not an object"
        );
        if !(self.young_only && self.marks.is_marked(object.address())) {
            self.roots.push(object);
        }
    }

    /// Cleans every card, adds what the dirty ones lead to if that matters, and returns all the roots.
    pub(crate) fn finish(mut self, cards: &Cards, model: &impl ObjectModel) -> Vec<Ref> {
        let (space, marks) = (self.space, self.marks);
        let mut found = Vec::new();
        cards.clean(space.pages.frontier_address(), |dirty| {
            if self.young_only {
                let mut scanner = CardScanner { found: &mut found, dirty: dirty.clone() };
                space.for_each_old_object(dirty, marks, |object| model.scan(object, &mut scanner));
                if found.len() >= FOUND_BATCH {
                    self.keep_young(&mut found);
                }
            }
        });
        self.keep_young(&mut found);
        self.roots
    }

    /// Empties `found`, and keeps the young objects among it. Whether a slot is null, and whether its target is
    /// old, are both hard to predict, so nothing here branches on them.
    #[inline]
    fn keep_young(&mut self, found: &mut Vec<Option<Ref>>) {
        let marks = self.marks.setter();
        retain_without_branches(found, |slot| slot.is_some());
        retain_without_branches(found, |slot| slot.is_some_and(|target| !marks.is_marked(target)));
        self.roots.extend(found.drain(..).flatten());
    }
}

/// Takes the slots of an old object that lie on `dirty` cards as roots.
struct CardScanner<'a> {
    found: &'a mut Vec<Option<Ref>>,
    dirty: Range<usize>,
}

impl CardScanner<'_> {
    #[inline(always)]
    fn dirty_slot(&mut self, slot: usize) {
        // SAFETY: the model reports only slots, and the world is stopped.
        self.found.push(unsafe { reference::load(slot) });
    }
}

impl Visitor for CardScanner<'_> {
    #[inline]
    fn slot(&mut self, slot: usize) {
        if self.dirty.contains(&slot) {
            self.dirty_slot(slot);
        }
    }

    #[inline]
    fn slots(&mut self, first: usize, count: usize) {
        let (start, end) = (first.max(self.dirty.start), self.dirty.end.min(first + count * SLOT_BYTES));
        for index in 0..end.saturating_sub(start) / SLOT_BYTES {
            self.dirty_slot(start + index * SLOT_BYTES);
        }
    }

    /// An old reference object may itself be dead, and must not be enqueued then. A full collection decides.
    #[inline]
    fn referent(&mut self, slot: usize, _: Strength) {
        self.slot(slot);
    }

    #[inline]
    fn implicit(&mut self, _: Ref) {}
}

#[inline(always)]
fn retain_without_branches<T: Copy>(items: &mut Vec<T>, keep: impl Fn(T) -> bool) {
    let (all, mut kept) = (items.as_mut_slice(), 0);
    for index in 0..all.len() {
        let item = all[index];
        all[kept] = item;
        kept += usize::from(keep(item));
    }
    items.truncate(kept);
}
