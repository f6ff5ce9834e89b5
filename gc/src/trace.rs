//! Marking: everything that the roots reach, then the fate of soft, weak, final and phantom referents.
//!
//! Objects are scanned a batch at a time, and what a batch refers to is marked afterwards. Each of the two
//! loops then has steps that do not wait for each other, and a prefetch has time to take effect.
//!
//! One thread starts. Only if that takes long and the work can be divided do others join, since marks must then be set
//! atomically. [Concurrent marking](crate::cycle) uses the same loops, a round at a time, and on one thread.

use std::mem;

use crate::marks::{MarkSetter, Marks};
use crate::model::{ObjectModel, Strength, Visitor};
use crate::reference::{self, Ref, SLOT_BYTES};
use crate::sharing::{Exchange, Work};
use crate::size_class::CHUNK_BYTES;
use crate::{arch, os};

/// Arrays are scanned in pieces of this size, so that a long one does not flood the mark stack.
const SLICE_BYTES: usize = 256 * SLOT_BYTES;
const BATCH_OBJECTS: usize = 16;
const TARGETS_CAPACITY: usize = 256;
/// A thread looks up from its work after this many batches or slices, which take some tens of microseconds.
pub(crate) const ROUND_BATCHES: usize = 256;
/// Helpers are started after this many rounds: a few milliseconds, beside which starting them costs little.
const ROUNDS_ALONE: usize = 64;

/// Marks all that is to survive, while the world is stopped.
pub(crate) fn trace(
    mut roots: Vec<Ref>,
    model: &impl ObjectModel,
    marks: &Marks,
    clear_soft: bool,
    threads: Option<usize>,
) -> Verdicts {
    let setter = marks.setter();
    roots.retain(|&root| setter.mark(root));
    let progress = &mut Progress::default();
    progress.work.objects = roots;
    Tracer { model, marks, clear_soft, mode: Mode::Alone { threads }, progress }.finish()
}

/// What has become of the reference objects.
#[derive(Default)]
pub(crate) struct Verdicts {
    /// Those that are to be enqueued.
    pub(crate) pending: Vec<(Ref, Strength)>,
    /// The referents of the final ones among them.
    pub(crate) resurrected: Vec<Ref>,
    /// How many final and phantom ones go on waiting, each perhaps with a resource to release.
    pub(crate) waiting_cleanups: usize,
}

/// How far tracing has got.
#[derive(Default)]
pub(crate) struct Progress {
    pub(crate) work: Work,
    discovered: Discoveries,
}

/// Marked reference objects whose referents are undecided, by strength.
type Discoveries = [Vec<Discovered>; 4];

struct Discovered {
    reference: Ref,
    slot: usize,
}

impl Discovered {
    /// The program may have cleared it since.
    fn referent(&self) -> Option<Ref> {
        // SAFETY: the model reported the slot, and the reference object is marked.
        unsafe { reference::load(self.slot) }
    }
}

pub(crate) struct Tracer<'a, M> {
    model: &'a M,
    marks: &'a Marks,
    clear_soft: bool,
    mode: Mode<'a>,
    progress: &'a mut Progress,
}

enum Mode<'a> {
    /// It may call in so many `threads`, itself included, or by default those that would be idle.
    Alone {
        threads: Option<usize>,
    },
    Shared,
    Concurrent(Tally<'a>),
}

/// How concurrent marking reaches an object: only if it is old, and with a count of it.
pub(crate) struct Tally<'a> {
    old: MarkSetter<'a>,
    by_chunk: &'a mut [u16],
    heap_start: usize,
    total: &'a mut usize,
}

impl<'a> Tally<'a> {
    pub(crate) fn new(old: &'a Marks, by_chunk: &'a mut [u16], heap_start: usize, total: &'a mut usize) -> Tally<'a> {
        Tally { old: old.setter(), by_chunk, heap_start, total }
    }

    #[inline(always)]
    pub(crate) fn reach(&mut self, target: Ref, reached: MarkSetter<'_>, stack: &mut Vec<Ref>) {
        if !reached.is_marked(target) && self.old.is_marked(target) {
            reached.mark(target);
            self.by_chunk[(target.address() - self.heap_start) / CHUNK_BYTES] += 1;
            *self.total += 1;
            arch::prefetch(target.address());
            stack.push(target);
        }
    }
}

impl Mode<'_> {
    /// Marks `targets`, and pushes those for which that is news.
    #[inline(always)]
    fn mark(&mut self, targets: &[Ref], marks: MarkSetter<'_>, stack: &mut Vec<Ref>) {
        match self {
            Mode::Alone { .. } => mark_and_push::<false>(targets, marks, stack),
            Mode::Shared => mark_and_push::<true>(targets, marks, stack),
            Mode::Concurrent(tally) => reach_and_push(targets, marks, tally, stack),
        }
    }
}

impl<'a, M: ObjectModel> Tracer<'a, M> {
    pub(crate) fn concurrent(model: &'a M, reached: &'a Marks, progress: &'a mut Progress, tally: Tally<'a>) -> Self {
        Tracer { model, marks: reached, clear_soft: false, mode: Mode::Concurrent(tally), progress }
    }

    /// Does all that is left. The world is stopped.
    pub(crate) fn finish(mut self) -> Verdicts {
        let mut verdicts = Verdicts::default();
        // What is brought back for finalization may hold more reference objects, of any strength.
        loop {
            self.drain();
            self.clear_dead(Strength::Soft, &mut verdicts);
            self.clear_dead(Strength::Weak, &mut verdicts);
            self.resurrect(&mut verdicts);
            if self.progress.work.is_empty() {
                break;
            }
        }
        self.clear_dead(Strength::Phantom, &mut verdicts);
        verdicts
    }

    /// Scans until every marked object has been scanned.
    fn drain(&mut self) {
        let mut rounds = 0;
        let mut patience = ROUNDS_ALONE;
        while self.scan_round(ROUND_BATCHES) {
            rounds += 1;
            if let Mode::Alone { threads } = self.mode
                && rounds >= patience
                && self.progress.work.is_divisible()
            {
                match os::helpers(threads) {
                    0 => patience = 2 * rounds,
                    helpers => return self.drain_together(helpers),
                }
            }
        }
    }

    fn drain_together(&mut self, helpers: usize) {
        let Tracer { model, marks, clear_soft, .. } = *self;
        let exchange = Exchange::new();
        let take_part = |progress: &mut Progress| {
            Tracer { model, marks, clear_soft, mode: Mode::Shared, progress }.take_part(&exchange);
        };
        let help = || {
            let mut progress = Progress::default();
            if let Some(work) = exchange.take(false) {
                progress.work = work;
                take_part(&mut progress);
            }
            progress.discovered
        };
        let ((), all) = crate::sharing::with_helpers(helpers, help, || take_part(self.progress));
        for discovered in all {
            for (ours, theirs) in self.progress.discovered.iter_mut().zip(discovered) {
                ours.extend(theirs);
            }
        }
    }

    /// Works, shares and takes more until all threads have run out.
    fn take_part(&mut self, exchange: &Exchange) {
        loop {
            while self.scan_round(ROUND_BATCHES) {
                if exchange.is_wanted() && self.progress.work.is_divisible() {
                    exchange.offer(self.progress.work.divide());
                }
            }
            let Some(work) = exchange.take(true) else { return };
            self.progress.work = work;
        }
    }

    /// Scans for a while, and tells whether there may be more.
    #[inline(never)]
    pub(crate) fn scan_round(&mut self, batches: usize) -> bool {
        // It only fills arrays, and is never read.
        let current = Ref::from_bits(1).expect("it is not zero");
        let mut scanner = Scanner {
            model: self.model,
            marks: self.marks.setter(),
            clear_soft: self.clear_soft,
            mode: &mut self.mode,
            work: &mut self.progress.work,
            discovered: &mut self.progress.discovered,
            targets: &mut [current; _],
            target_count: 0,
            current,
        };
        let mut batch = [current; BATCH_OBJECTS];
        for _ in 0..batches {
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
    fn take_dead(&mut self, strength: Strength, verdicts: &mut Verdicts) -> Vec<Discovered> {
        let mut found = mem::take(&mut self.progress.discovered[strength as usize]);
        let discovered = found.len();
        found.retain(|found| found.referent().is_some_and(|referent| !self.marks.is_marked(referent.address())));
        if strength >= Strength::Final {
            verdicts.waiting_cleanups += discovered - found.len();
        }
        if matches!(self.mode, Mode::Concurrent(_)) {
            // One on a dirty card is scanned again.
            found.sort_unstable_by_key(|found| found.reference);
            found.dedup_by_key(|found| found.reference);
        }
        verdicts.pending.extend(found.iter().map(|found| (found.reference, strength)));
        found
    }

    fn clear_dead(&mut self, strength: Strength, verdicts: &mut Verdicts) {
        for dead in self.take_dead(strength, verdicts) {
            // SAFETY: the model reported the slot, and the world is stopped.
            unsafe { reference::store(dead.slot, None) };
        }
    }

    /// Marks the referents that are due for finalization.
    fn resurrect(&mut self, verdicts: &mut Verdicts) {
        let dead = self.take_dead(Strength::Final, verdicts);
        let referents: Vec<Ref> = dead.iter().filter_map(Discovered::referent).collect();
        self.mode.mark(&referents, self.marks.setter(), &mut self.progress.work.objects);
        verdicts.resurrected.extend(referents);
    }
}

/// The state of the inner loop.
struct Scanner<'a, 'mode, M> {
    model: &'a M,
    marks: MarkSetter<'a>,
    clear_soft: bool,
    mode: &'a mut Mode<'mode>,
    work: &'a mut Work,
    discovered: &'a mut Discoveries,
    /// What the batch refers to, marked or not.
    targets: &'a mut [Ref; TARGETS_CAPACITY],
    target_count: usize,
    /// The object being scanned.
    current: Ref,
}

impl<M> Scanner<'_, '_, M> {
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
        let targets = &self.targets[..mem::take(&mut self.target_count)];
        self.mode.mark(targets, self.marks, &mut self.work.objects);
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

#[inline(never)]
fn reach_and_push(targets: &[Ref], reached: MarkSetter<'_>, tally: &mut Tally<'_>, stack: &mut Vec<Ref>) {
    for &target in targets.iter().rev() {
        tally.reach(target, reached, stack);
    }
}

impl<M: ObjectModel> Visitor for Scanner<'_, '_, M> {
    #[inline(always)]
    fn slot(&mut self, slot: usize) {
        // SAFETY: the model reports only slots.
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
        // SAFETY: the model reports only slots.
        let Some(referent) = (unsafe { reference::load(slot) }) else { return };
        if strength == Strength::Soft && !self.clear_soft && self.model.keeps_soft_referent(self.current) {
            self.add_target(referent);
        } else if !matches!(self.mode, Mode::Concurrent(_)) || !self.marks.is_marked(referent) {
            self.discovered[strength as usize].push(Discovered { reference: self.current, slot });
        }
    }

    #[inline(always)]
    fn implicit(&mut self, target: Ref) {
        if !self.marks.is_marked(target) {
            self.add_target(target);
        }
    }
}
