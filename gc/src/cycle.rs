//! Concurrent marking: finding the live old objects while the program runs, by incremental update.
//!
//! A *cycle* begins in a young collection. A thread then traces from that collection's roots, and sets bits in
//! [`reached`](Tables::reached). The program can hide an object from it:
//!
//! ```text
//! scanned.field = unscanned.field;      the tracer has passed this slot already,
//! unscanned.field = null;               and will find nothing in that one
//! ```
//!
//! But the first store has dirtied a card. Young collections go on during a cycle, and each hands over its roots and
//! what the reached objects on dirty cards name. Each also makes all its survivors old, so the tracer can ignore young
//! objects: a slot that names one lies on a dirty card, and is handed over once its target is old.
//!
//! So at the end of any young collection, every live object is reached, or can be from what is left to trace. If tracing
//! that rest takes only a moment, the cycle ends in the same pause, the *remark*, and `reached` becomes the marks.
//!
//! Invariant: during a cycle no object is aged, and none that is marked is freed or moved.

use std::ops::Range;
use std::time::Instant;

use crate::model::{ObjectModel, Strength, Visitor};
use crate::reference::{self, Ref};
use crate::remembered::slots_within;
use crate::size_class::CHUNK_BYTES;
use crate::space::Space;
use crate::tables::Tables;
use crate::trace::{Progress, ROUND_BATCHES, Tally, Tracer};

/// How many handed-over references a round looks at.
const ROUND_REFERENCES: usize = 4096;

pub(crate) struct Cycle {
    progress: Progress,
    /// What pauses have handed over, reached or not. Sifting it is left to the tracer, to keep them short.
    handed_over: Vec<Option<Ref>>,
    /// How many reached objects start in each chunk, so that the remark need not count them.
    counts: Vec<u16>,
    heap_start: usize,
    round_batches: usize,
    /// How many objects have been reached.
    pub(crate) reached: usize,
    /// How many pauses have tried in vain to be the remark.
    pub(crate) attempts: u32,
}

impl Cycle {
    /// Under `stress` its rounds are tiny, so that the program gets to change much between them.
    pub(crate) fn new(space: &Space, stress: bool) -> Cycle {
        Cycle {
            progress: Progress::default(),
            handed_over: Vec::new(),
            counts: Vec::new(),
            heap_start: space.pages.mapping().addresses().start,
            round_batches: if stress { 1 } else { ROUND_BATCHES },
            reached: 0,
            attempts: 0,
        }
    }

    /// Whether nothing is left to trace, until the next pause hands something over.
    pub(crate) fn is_dry(&self) -> bool {
        self.handed_over.is_empty() && self.progress.work.is_empty()
    }

    /// Takes roots of the young collection in progress, which is about to make them old.
    pub(crate) fn add_roots(&mut self, roots: impl Iterator<Item = Ref>, space: &Space) {
        self.handed_over.extend(roots.map(Some));
        self.counts.resize((space.pages.frontier_address() - self.heap_start).div_ceil(CHUNK_BYTES), 0);
    }

    /// Takes what the reached objects name in `dirty`, which lies within one chunk.
    pub(crate) fn note_changes(
        &mut self,
        dirty: Range<usize>,
        space: &Space,
        tables: &Tables,
        model: &impl ObjectModel,
    ) {
        space.for_each_overlapping(dirty.clone(), tables.reached(), |object| {
            model.scan(object, &mut Changes { cycle: self, dirty: dirty.clone(), object });
        });
    }

    /// Traces for some tens of microseconds.
    pub(crate) fn advance(&mut self, tables: &Tables, model: &impl ObjectModel) {
        let mut tally = Tally::new(tables.marks(), &mut self.counts, self.heap_start, &mut self.reached);
        if self.progress.work.objects.is_empty() {
            let rest = self.handed_over.len().saturating_sub(ROUND_REFERENCES);
            for target in self.handed_over.drain(rest..).flatten() {
                tally.reach(target, tables.reached().setter(), &mut self.progress.work.objects);
            }
        }
        Tracer::concurrent(model, tables.reached(), &mut self.progress, tally).scan_round(self.round_batches);
    }

    /// Traces until nothing is left, or until `deadline`, and says which. The world is stopped.
    pub(crate) fn drain(&mut self, tables: &Tables, model: &impl ObjectModel, deadline: Option<Instant>) -> bool {
        while !self.is_dry() {
            if deadline.is_some_and(|deadline| Instant::now() > deadline) {
                return false;
            }
            self.advance(tables, model);
        }
        true
    }

    /// Ends a cycle that has been drained in this pause, and returns the reference objects that are to be enqueued.
    pub(crate) fn finish(
        mut self,
        space: &mut Space,
        tables: &Tables,
        model: &impl ObjectModel,
        poisons: bool,
    ) -> Vec<(Ref, Strength)> {
        let tally = Tally::new(tables.marks(), &mut self.counts, self.heap_start, &mut self.reached);
        let pending = Tracer::concurrent(model, tables.reached(), &mut self.progress, tally).finish().pending;
        tables.adopt_reached(space.pages.frontier_address());
        if poisons {
            space.poison_dead(tables.marks());
        }
        let chunk = |address: usize| (address - self.heap_start) / CHUNK_BYTES;
        let count = |block: Range<usize>| self.counts[chunk(block.start)..chunk(block.end)].iter().sum::<u16>().into();
        space.sweep_counted(tables, count);
        pending
    }
}

/// Hands over the slots of a reached object that lie on `dirty` cards.
struct Changes<'a> {
    cycle: &'a mut Cycle,
    dirty: Range<usize>,
    object: Ref,
}

impl Visitor for Changes<'_> {
    #[inline]
    fn slot(&mut self, slot: usize) {
        if self.dirty.contains(&slot) {
            // SAFETY: the model reports only slots.
            self.cycle.handed_over.push(unsafe { reference::load(slot) });
        }
    }

    /// The tracer may as well read them itself, later. One that changes meanwhile is handed over again.
    #[inline]
    fn slots(&mut self, first: usize, count: usize) {
        let slots = slots_within(first, count, &self.dirty);
        if !slots.is_empty() {
            self.cycle.progress.work.slices.push(slots);
        }
    }

    /// The referent must not be kept for this, so the reference object is scanned again.
    #[inline]
    fn referent(&mut self, slot: usize, _: Strength) {
        if self.dirty.contains(&slot) {
            self.cycle.progress.work.objects.push(self.object);
        }
    }

    #[inline]
    fn implicit(&mut self, _: Ref) {}
}
