//! The heap's check of itself, which catches a missed root or barrier close to where it happened.
//!
//! Unreachable objects are checked too: until a collection frees them, whatever they name is kept as well.

use crate::model::{ObjectModel, Strength, Visitor};
use crate::reference::{self, Ref, SLOT_BYTES};
use crate::space::Space;
use crate::tables::Tables;

/// Panics unless every slot of every object names an object, and is remembered or on a dirty card if it
/// leads from old to young.
pub(crate) fn verify(space: &Space, tables: &Tables, model: &impl ObjectModel, moment: &str) {
    let is_old = |object: Ref| tables.marks().is_marked(object.address()) && !tables.aged.is_marked(object.address());
    space.for_each_object(tables.marks(), |object| {
        model.scan(object, &mut Checker { space, tables, moment, object, is_old: is_old(object) });
    });
}

struct Checker<'a> {
    space: &'a Space,
    tables: &'a Tables,
    moment: &'a str,
    object: Ref,
    is_old: bool,
}

impl Checker<'_> {
    #[inline(always)]
    fn check(&self, slot: Option<usize>, target: Ref) {
        if !self.space.holds(target, self.tables) {
            self.fail(slot, target, "which is not an object");
        }
        let Tables { aged, cards, .. } = self.tables;
        let is_young = || !self.tables.marks().is_marked(target.address()) || aged.is_marked(target.address());
        if self.is_old
            && is_young()
            && slot.is_some_and(|slot| !cards.is_dirty(slot) && !self.space.remembered.has(slot))
        {
            self.fail(slot, target, "which is young, but the slot's card is clean");
        }
    }

    #[cold]
    fn fail(&self, slot: Option<usize>, target: Ref, problem: &str) -> ! {
        let Checker { moment, object, .. } = self;
        // SAFETY: every object starts with an aligned, 8-byte header.
        let header = unsafe { (object.address() as *const u64).read() };
        let place = slot.map_or("implicitly".to_owned(), |slot| format!("at offset {}", slot - object.address()));
        panic!(
            "heap verification failed {moment} a collection: {object:?} with header {header:#018x} \
             refers {place} to {target:?}, {problem}"
        )
    }
}

impl Visitor for Checker<'_> {
    #[inline(always)]
    fn slot(&mut self, slot: usize) {
        // SAFETY: the model reports only slots, and the world is stopped.
        if let Some(target) = unsafe { reference::load(slot) } {
            self.check(Some(slot), target);
        }
    }

    #[inline]
    fn slots(&mut self, first: usize, count: usize) {
        for index in 0..count {
            self.slot(first + index * SLOT_BYTES);
        }
    }

    #[inline]
    fn referent(&mut self, slot: usize, _: Strength) {
        self.slot(slot);
    }

    #[inline]
    fn implicit(&mut self, target: Ref) {
        self.check(None, target);
    }
}
