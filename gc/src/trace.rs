//! Marking: everything that the roots reach, then the fate of soft, weak, final and phantom referents.
//!
//! Objects are scanned a batch at a time, and what a batch refers to is marked afterwards. Each of the two
//! loops then has steps that do not wait for each other, and a prefetch has time to take effect.
//!
//! One thread starts. Only if that takes long and the work can be divided do others join, since marks must then be set
//! atomically.

use std::{mem, thread};

use crate::marks::{MarkSetter, Marks};
use crate::model::{ObjectModel, Strength, Visitor};
use crate::reference::{self, Ref, SLOT_BYTES};
use crate::sharing::{Exchange, Work};
use crate::{arch, os};

/// Arrays are scanned in pieces of this size, so that a long one does not flood the mark stack.
const SLICE_BYTES: usize = 256 * SLOT_BYTES;
const BATCH_OBJECTS: usize = 16;
const TARGETS_CAPACITY: usize = 256;
/// A thread looks up from its work after this many batches or slices, which take some tens of microseconds.
const ROUND_BATCHES: usize = 256;
/// Helpers are started after this many rounds: a few milliseconds, beside which starting them costs little.
const ROUNDS_ALONE: usize = 64;
/// Memory is too slow to keep more than this busy, unless they are asked for.
const MOST_HELPERS: usize = 7;

/// Marks all that is to survive, and returns the reference objects that are to be enqueued.
pub(crate) fn trace(
    mut roots: Vec<Ref>,
    model: &impl ObjectModel,
    marks: &Marks,
    clear_soft: bool,
    threads: Option<usize>,
) -> Vec<(Ref, Strength)> {
    let setter = marks.setter();
    roots.retain(|&root| setter.mark(root));
    let mut tracer = Tracer::new(model, marks, clear_soft);
    tracer.work.objects = roots;
    tracer.drain(threads);
    // What is brought back for finalization may hold more reference objects, of any strength.
    loop {
        tracer.clear_dead(Strength::Soft);
        tracer.clear_dead(Strength::Weak);
        if !tracer.resurrect() {
            break;
        }
        tracer.drain(threads);
    }
    tracer.clear_dead(Strength::Phantom);
    tracer.pending
}

struct Tracer<'a, M> {
    model: &'a M,
    marks: &'a Marks,
    clear_soft: bool,
    work: Work,
    discovered: Discoveries,
    pending: Vec<(Ref, Strength)>,
}

/// Marked reference objects whose referents are undecided, by strength.
type Discoveries = [Vec<Discovered>; 4];

struct Discovered {
    reference: Ref,
    slot: usize,
    referent: Ref,
}

impl<'a, M: ObjectModel> Tracer<'a, M> {
    fn new(model: &'a M, marks: &'a Marks, clear_soft: bool) -> Self {
        let (work, discovered, pending) = Default::default();
        Tracer { model, marks, clear_soft, work, discovered, pending }
    }

    /// Scans until every marked object has been scanned.
    fn drain(&mut self, threads: Option<usize>) {
        let (mut rounds, mut patience) = (0, ROUNDS_ALONE);
        while self.scan_round(false) {
            rounds += 1;
            if rounds >= patience && self.work.is_divisible() {
                match threads.map_or_else(|| os::spare_processors().min(MOST_HELPERS), |all| all.saturating_sub(1)) {
                    0 => patience = 2 * rounds,
                    helpers => return self.drain_together(helpers),
                }
            }
        }
    }

    fn drain_together(&mut self, helpers: usize) {
        let (exchange, Tracer { model, marks, clear_soft, .. }) = (Exchange::new(), &*self);
        let (model, marks, clear_soft) = (*model, *marks, *clear_soft);
        let help = || {
            let mut helper = Tracer::new(model, marks, clear_soft);
            if let Some(work) = exchange.take(false) {
                helper.work = work;
                helper.take_part(&exchange);
            }
            helper.discovered
        };
        thread::scope(|scope| {
            // If the OS has no more threads to give, fewer do the work.
            let spawn = |_| thread::Builder::new().name("Marker".to_owned()).spawn_scoped(scope, help).ok();
            let started: Vec<_> = (0..helpers).map_while(spawn).collect();
            self.take_part(&exchange);
            for theirs in started.into_iter().map(|helper| helper.join().expect("marking does not panic")) {
                self.discovered.iter_mut().zip(theirs).for_each(|(ours, theirs)| ours.extend(theirs));
            }
        });
    }

    /// Works, shares and takes more until all threads have run out.
    fn take_part(&mut self, exchange: &Exchange) {
        loop {
            while self.scan_round(true) {
                if exchange.is_wanted() && self.work.is_divisible() {
                    exchange.offer(self.work.divide());
                }
            }
            let Some(work) = exchange.take(true) else { return };
            self.work = work;
        }
    }

    /// Scans for a while, and tells whether there may be more.
    #[inline(never)]
    fn scan_round(&mut self, is_shared: bool) -> bool {
        // It only fills arrays, and is never read.
        let current = Ref::from_bits(1).expect("it is not zero");
        let mut scanner = Scanner {
            model: self.model,
            marks: self.marks.setter(),
            clear_soft: self.clear_soft,
            is_shared,
            work: &mut self.work,
            discovered: &mut self.discovered,
            targets: &mut [current; _],
            target_count: 0,
            current,
        };
        let mut batch = [current; BATCH_OBJECTS];
        for _ in 0..ROUND_BATCHES {
            let mut count = 0;
            while count < BATCH_OBJECTS
                && let Some(object) = scanner.work.objects.pop()
            {
                batch[count] = object;
                count += 1;
            }
            for &object in &batch[..count] {
                scanner.current = object;
                self.model.scan(object, &mut scanner);
            }
            if count == 0 {
                let Some(slice) = scanner.work.slices.pop() else { return false };
                scanner.slots(slice.start, slice.len() / SLOT_BYTES);
            }
            scanner.mark_targets();
        }
        true
    }

    /// Takes the references of `strength` whose referents are not marked, and makes them pending.
    fn take_dead(&mut self, strength: Strength) -> Vec<Discovered> {
        let mut found = mem::take(&mut self.discovered[strength as usize]);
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
        self.work.objects.extend(referents.filter(|&referent| self.marks.setter().mark(referent)));
        !self.work.objects.is_empty()
    }
}

/// The state of the inner loop.
struct Scanner<'a, M> {
    model: &'a M,
    marks: MarkSetter<'a>,
    clear_soft: bool,
    /// Whether other threads are marking.
    is_shared: bool,
    work: &'a mut Work,
    discovered: &'a mut Discoveries,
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
        let (targets, stack) = (&self.targets[..mem::take(&mut self.target_count)], &mut self.work.objects);
        let mark = if self.is_shared { mark_and_push::<true> } else { mark_and_push::<false> };
        mark(targets, self.marks, stack);
    }
}

/// Last first, so that objects are scanned in the order of their parents' slots, which is often that of allocation.
#[inline(never)]
fn mark_and_push<const SHARED: bool>(targets: &[Ref], marks: MarkSetter<'_>, stack: &mut Vec<Ref>) {
    for &target in targets.iter().rev() {
        let is_new = if SHARED { marks.mark_atomically(target) } else { marks.mark(target) };
        if is_new {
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
            self.work.slices.push(first + SLICE_BYTES..end);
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
            self.discovered[strength as usize].push(Discovered { reference: self.current, slot, referent });
        }
    }

    #[inline(always)]
    fn implicit(&mut self, target: Ref) {
        if !self.marks.is_marked(target) {
            self.add_target(target);
        }
    }
}
