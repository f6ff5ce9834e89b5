//! The heap's check of itself, which catches a missed root or barrier close to where it happened.
//!
//! Unreachable objects are checked too: until a collection frees them, whatever they name is kept as well.

use crate::cards::Cards;
use crate::marks::Marks;
use crate::model::{ObjectModel, Strength, Visitor};
use crate::reference::{self, Ref, SLOT_BYTES};
use crate::space::Space;

/// Panics unless every slot of every object names an object, and from a dirty card if it leads from old to young.
pub(crate) fn verify(space: &Space, marks: &Marks, cards: &Cards, model: &impl ObjectModel, moment: &str) {
    space.for_each_object(marks, |object| model.scan(object, &mut Checker { space, marks, cards, moment, object }));
}

struct Checker<'a> {
    space: &'a Space,
    marks: &'a Marks,
    cards: &'a Cards,
    moment: &'a str,
    object: Ref,
}

impl Checker<'_> {
    #[inline(always)]
    fn check(&self, slot: Option<usize>, target: Ref) {
        let address = target.address();
        if !(self.space.pages.mapping().addresses().contains(&address) && self.marks.is_marked(address)) {
            self.check_young(slot, target);
        }
    }

    fn check_young(&self, slot: Option<usize>, target: Ref) {
        if self.space.object_containing(target.address(), self.marks) != Some(target) {
            self.fail(slot, target, "which is not an object");
        }
        if self.marks.is_marked(self.object.address()) && slot.is_some_and(|slot| !self.cards.is_dirty(slot)) {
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
        (0..count).for_each(|index| self.slot(first + index * SLOT_BYTES));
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
