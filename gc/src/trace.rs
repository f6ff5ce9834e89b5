//! Marking: everything that the roots reach, then the fate of soft, weak, final and phantom referents.
//!
//! Objects are scanned a batch at a time, and what a batch refers to is marked afterwards. Each of the two
//! loops then has steps that do not wait for each other, and a prefetch has time to take effect.

use std::mem;
use std::ops::Range;

use crate::arch;
use crate::marks::{MarkSetter, Marks};
use crate::model::{ObjectModel, Strength, Visitor};
use crate::reference::{self, Ref, SLOT_BYTES};

/// Arrays are scanned in pieces of this size, so that a long one does not flood the mark stack.
const SLICE_BYTES: usize = 256 * SLOT_BYTES;
const BATCH_OBJECTS: usize = 16;
const TARGETS_CAPACITY: usize = 256;

/// Marks all that is to survive, and returns the reference objects that are to be enqueued.
pub(crate) fn trace(
    mut roots: Vec<Ref>,
    model: &impl ObjectModel,
    marks: &Marks,
    clear_soft: bool,
) -> Vec<(Ref, Strength)> {
    let setter = marks.setter();
    roots.retain(|&root| setter.mark(root));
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
            stack: &mut self.stack,
            later: &mut self.later,
            targets: &mut [current; _],
            target_count: 0,
            current,
        };
        let mut batch = [current; BATCH_OBJECTS];
        loop {
            let mut count = 0;
            while count < BATCH_OBJECTS
                && let Some(object) = scanner.stack.pop()
            {
                batch[count] = object;
                count += 1;
            }
            for &object in &batch[..count] {
                scanner.current = object;
                self.model.scan(object, &mut scanner);
            }
            if count == 0 {
                let Some(slice) = scanner.later.slices.pop() else { break };
                scanner.slots(slice.start, slice.len() / SLOT_BYTES);
            }
            scanner.mark_targets();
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
    stack: &'a mut Vec<Ref>,
    later: &'a mut Later,
    /// What the batch refers to, marked or not.
    targets: &'a mut [Ref; TARGETS_CAPACITY],
    target_count: usize,
    /// The object being scanned.
    current: Ref,
}

impl<M> Scanner<'_, M> {
    #[inline(always)]
    fn add_target(&mut self, target: Ref) {
        if self.target_count >= TARGETS_CAPACITY {
            self.mark_targets();
        }
        self.targets[self.target_count] = target;
        self.target_count += 1;
    }

    #[inline(always)]
    fn mark_targets(&mut self) {
        mark_and_push(&self.targets[..mem::take(&mut self.target_count)], self.marks, self.stack);
    }
}

/// Last first, so that objects are scanned in the order of their parents' slots, which is often that of allocation.
#[inline(never)]
fn mark_and_push(targets: &[Ref], marks: MarkSetter<'_>, stack: &mut Vec<Ref>) {
    for &target in targets.iter().rev() {
        if marks.mark(target) {
            arch::prefetch(target.address());
            stack.push(target);
        }
    }
}

impl<M: ObjectModel> Visitor for Scanner<'_, M> {
    #[inline(always)]
    fn slot(&mut self, slot: usize) {
        // SAFETY: the model reports only slots, and the world is stopped.
        if let Some(target) = unsafe { reference::load(slot) } {
            self.add_target(target);
        }
    }

    #[inline(always)]
    fn slots(&mut self, first: usize, count: usize) {
        let mut end = first + count * SLOT_BYTES;
        if end - first > SLICE_BYTES {
            self.later.slices.push(first + SLICE_BYTES..end);
            end = first + SLICE_BYTES;
        }
        for index in 0..(end - first) / SLOT_BYTES {
            self.slot(first + index * SLOT_BYTES);
        }
    }

    #[inline(always)]
    fn referent(&mut self, slot: usize, strength: Strength) {
        // SAFETY: the model reports only slots, and the world is stopped.
        let Some(referent) = (unsafe { reference::load(slot) }) else { return };
        if strength == Strength::Soft && !self.clear_soft && self.model.keeps_soft_referent(self.current) {
            self.add_target(referent);
        } else {
            self.later.discovered[strength as usize].push(Discovered { reference: self.current, slot, referent });
        }
    }

    #[inline(always)]
    fn implicit(&mut self, target: Ref) {
        if !self.marks.is_marked(target) {
            self.add_target(target);
        }
    }
}
