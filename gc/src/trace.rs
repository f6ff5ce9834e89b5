//! Marking: everything that the roots reach, then the fate of soft, weak, final and phantom referents.

use std::mem;
use std::ops::Range;

use crate::arch;
use crate::marks::{MarkSetter, Marks};
use crate::model::{ObjectModel, Strength, Visitor};
use crate::reference::{self, Ref, SLOT_BYTES};

/// Arrays are scanned in pieces of this size, so that a long one does not flood the mark stack.
const SLICE_BYTES: usize = 256 * SLOT_BYTES;

/// Marks all that is to survive, and returns the reference objects that are to be enqueued.
pub(crate) fn trace(
    mut roots: Vec<Ref>,
    model: &impl ObjectModel,
    marks: &Marks,
    clear_soft: bool,
) -> Vec<(Ref, Strength)> {
    roots.retain(|&root| marks.setter().mark(root));
    let mut tracer = Tracer { model, marks, clear_soft, stack: roots, later: Later::default(), pending: Vec::new() };
    tracer.drain();
    // What is brought back for finalization may hold more reference objects, of any strength.
    loop {
        tracer.clear_dead(Strength::Soft);
        tracer.clear_dead(Strength::Weak);
        if !tracer.resurrect() {
            break;
        }
        tracer.drain();
    }
    tracer.clear_dead(Strength::Phantom);
    tracer.pending
}

struct Tracer<'a, M> {
    model: &'a M,
    marks: &'a Marks,
    clear_soft: bool,
    /// Objects that are marked but not yet scanned.
    stack: Vec<Ref>,
    later: Later,
    pending: Vec<(Ref, Strength)>,
}

/// Work that scanning puts off.
#[derive(Default)]
struct Later {
    /// The unscanned slots of long arrays.
    slices: Vec<Range<usize>>,
    /// Marked reference objects whose referents are undecided, by strength.
    discovered: [Vec<Discovered>; 4],
}

struct Discovered {
    reference: Ref,
    slot: usize,
    referent: Ref,
}

impl<M: ObjectModel> Tracer<'_, M> {
    /// Scans until every marked object has been scanned.
    fn drain(&mut self) {
        let Some(current) = self.stack.last().copied() else { return };
        let mut scanner = Scanner {
            model: self.model,
            marks: self.marks.setter(),
            clear_soft: self.clear_soft,
            stack: mem::take(&mut self.stack),
            later: &mut self.later,
            current,
        };
        loop {
            while let Some(object) = scanner.stack.pop() {
                scanner.current = object;
                self.model.scan(object, &mut scanner);
            }
            let Some(slice) = scanner.later.slices.pop() else { break };
            scanner.slots(slice.start, slice.len() / SLOT_BYTES);
        }
    }

    /// Takes the references of `strength` whose referents are not marked, and makes them pending.
    fn take_dead(&mut self, strength: Strength) -> Vec<Discovered> {
        let mut found = mem::take(&mut self.later.discovered[strength as usize]);
        found.retain(|found| !self.marks.is_marked(found.referent.address()));
        self.pending.extend(found.iter().map(|found| (found.reference, strength)));
        found
    }

    fn clear_dead(&mut self, strength: Strength) {
        for dead in self.take_dead(strength) {
            // SAFETY: the model reported the slot, and the world is stopped.
            unsafe { (dead.slot as *mut Option<Ref>).write(None) };
        }
    }

    /// Marks the referents that are due for finalization, and tells whether there were any.
    fn resurrect(&mut self) -> bool {
        let referents = self.take_dead(Strength::Final).into_iter().map(|dead| dead.referent);
        self.stack.extend(referents.filter(|&referent| self.marks.setter().mark(referent)));
        !self.stack.is_empty()
    }
}

/// The state of the inner loop.
struct Scanner<'a, M> {
    model: &'a M,
    marks: MarkSetter<'a>,
    clear_soft: bool,
    stack: Vec<Ref>,
    later: &'a mut Later,
    /// The object being scanned.
    current: Ref,
}

impl<M: ObjectModel> Visitor for Scanner<'_, M> {
    #[inline(always)]
    fn slot(&mut self, slot: usize) {
        // SAFETY: the model reports only slots, and the world is stopped.
        if let Some(target) = unsafe { reference::load(slot) } {
            self.implicit(target);
        }
    }

    #[inline(always)]
    fn slots(&mut self, first: usize, count: usize) {
        let mut end = first + count * SLOT_BYTES;
        if end - first > SLICE_BYTES {
            self.later.slices.push(first + SLICE_BYTES..end);
            end = first + SLICE_BYTES;
        }
        (first..end).step_by(SLOT_BYTES).for_each(|slot| self.slot(slot));
    }

    #[inline(always)]
    fn referent(&mut self, slot: usize, strength: Strength) {
        // SAFETY: the model reports only slots, and the world is stopped.
        let Some(referent) = (unsafe { reference::load(slot) }) else { return };
        if strength == Strength::Soft && !self.clear_soft && self.model.keeps_soft_referent(self.current) {
            self.implicit(referent);
        } else {
            self.later.discovered[strength as usize].push(Discovered { reference: self.current, slot, referent });
        }
    }

    #[inline(always)]
    fn implicit(&mut self, target: Ref) {
        if self.marks.mark(target) {
            arch::prefetch(target.address());
            self.stack.push(target);
        }
    }
}
