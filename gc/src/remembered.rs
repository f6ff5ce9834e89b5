//! The other roots of a young collection: the slots of old objects that lie on dirty cards.
//!
//! Some edges will still lead from old to young afterwards, and must be found again. Whatever is young then is new now, and
//! so was stored since the last collection: all such edges lie on dirty cards.
//!
//! - If an old object names a new one, the slot is *remembered*, which costs far less than scanning its card twice.
//! - If many slots of a card do, or if it has an aged object, which may be about to become old, the card stays dirty.

use std::ops::Range;

use parking_lot::Mutex;

use crate::cards::CARD_SHIFT;
use crate::cycle::Cycle;
use crate::model::{ObjectModel, Strength, Visitor};
use crate::reference::{self, Ref, SLOT_BYTES};
use crate::space::{Space, YoungChunks};
use crate::tables::Tables;
use crate::{arch, os};

const CARD_BYTES: usize = 1 << CARD_SHIFT;
/// Dirty cards lie far apart, so each is fetched from memory while this many before it are scanned.
const PREFETCH_DISTANCE: usize = 4;
/// A thread takes so many ranges of dirty cards at a time, and one is started for every so many.
const PORTION: usize = if cfg!(test) { 2 } else { 512 };
const RANGES_FOR_EACH_HELPER: usize = 16 * PORTION;
/// The slots that may name young objects are sifted once there are this many.
const FOUND_BATCH: usize = 1024;
const MOST_REMEMBERED_OF_CARD: usize = 8;

/// The slots of old objects that may name aged ones, and need not lie on dirty cards. Sorted.
#[derive(Default)]
pub(crate) struct RememberedSlots(Vec<usize>);

impl RememberedSlots {
    pub(crate) fn has(&self, slot: usize) -> bool {
        self.0.binary_search(&slot).is_ok()
    }
}

/// What a young collection has to go through.
pub(crate) struct DirtyCards<'a, M> {
    pub(crate) space: &'a Space,
    pub(crate) tables: &'a Tables,
    pub(crate) model: &'a M,
    /// Whether new objects will stay young.
    pub(crate) ages: bool,
    /// How many may share the work, if that has been fixed.
    pub(crate) threads: Option<usize>,
}

impl<M: ObjectModel> DirtyCards<'_, M> {
    /// Adds the young objects that old ones name to `roots`, and tells `cycle` of the changes. The aged objects have been
    /// unmarked.
    pub(crate) fn scan(&self, cycle: Option<&mut Cycle>, roots: &mut Vec<Ref>) -> RememberedSlots {
        let DirtyCards { space, tables, .. } = *self;
        // SAFETY: they are slots of old objects, none of which has been freed or moved since.
        roots.extend(space.remembered.0.iter().filter_map(|&slot| unsafe { reference::load(slot) }));
        let mut ranges = Vec::new();
        tables.cards.clean(space.pages.frontier_address(), |dirty| {
            if space.has_marked(dirty.clone(), tables) {
                ranges.push(dirty);
            }
        });
        let mut remembered = Vec::new();
        for findings in self.scan_together(&ranges, cycle) {
            roots.extend(findings.young);
            remembered.extend(findings.remembered);
            for address in findings.still_dirty {
                tables.cards.soil(address);
            }
        }
        remembered.sort_unstable();
        RememberedSlots(remembered)
    }

    /// Scanning only reads, and mostly waits for memory, so it divides well. A cycle's state is for one thread.
    fn scan_together(&self, ranges: &[Range<usize>], cycle: Option<&mut Cycle>) -> Vec<Findings> {
        let worthwhile = if cycle.is_none() { ranges.len() / RANGES_FOR_EACH_HELPER } else { 0 };
        let helpers = if worthwhile == 0 { 0 } else { worthwhile.min(os::helpers(self.threads)) };
        let portions = Mutex::new(ranges.chunks(PORTION));
        let take_part = |cycle: Option<&mut Cycle>| {
            let DirtyCards { space, tables, ages, .. } = *self;
            let mut scan = Scan { space, tables, ages, cycle, found: Vec::new(), findings: Findings::default() };
            let next_portion = || portions.lock().next();
            while let Some(portion) = next_portion() {
                scan.scan_all(portion, self.model);
            }
            scan.keep_young();
            scan.findings
        };
        if helpers == 0 {
            return vec![take_part(cycle)];
        }
        let (own, mut all) = crate::sharing::with_helpers(helpers, || take_part(None), || take_part(None));
        all.push(own);
        all
    }
}

#[derive(Default)]
struct Findings {
    young: Vec<Ref>,
    remembered: Vec<usize>,
    /// An address on each such card.
    still_dirty: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Edge {
    slot: usize,
    target: Ref,
}

struct Scan<'a> {
    space: &'a Space,
    tables: &'a Tables,
    ages: bool,
    cycle: Option<&'a mut Cycle>,
    /// Edges whose targets may be young.
    found: Vec<Edge>,
    findings: Findings,
}

impl Scan<'_> {
    #[inline(never)]
    fn scan_all(&mut self, ranges: &[Range<usize>], model: &impl ObjectModel) {
        let Scan { space, tables, .. } = *self;
        for (index, dirty) in ranges.iter().cloned().enumerate() {
            if let Some(later) = ranges.get(index + PREFETCH_DISTANCE) {
                for line in (later.start..later.start + CARD_BYTES).step_by(arch::CACHE_LINE_BYTES) {
                    arch::prefetch(line);
                }
                tables.marks().prefetch(later.start);
            }
            let suspect = narrow(dirty.clone(), &space.young_chunks);
            if !suspect.is_empty() {
                let mut scanner =
                    CardScanner { young: &space.young_chunks, found: &mut self.found, dirty: suspect.clone() };
                space.for_each_overlapping(suspect, tables.marks(), |object| model.scan(object, &mut scanner));
            }
            if self.ages && space.has_aged(dirty.clone(), tables) {
                self.findings.still_dirty.extend(dirty.clone().step_by(CARD_BYTES));
            }
            if let Some(cycle) = &mut self.cycle {
                cycle.note_changes(dirty, space, tables, model);
            }
            if self.found.len() >= FOUND_BATCH {
                self.keep_young();
            }
        }
    }

    /// Empties `found`, and keeps the young objects among it. Whether a target is old is hard to predict, so nothing here
    /// branches on that.
    fn keep_young(&mut self) {
        let marks = self.tables.marks().setter();
        retain_without_branches(&mut self.found, |edge| !marks.is_marked(edge.target));
        self.findings.young.extend(self.found.iter().map(|edge| edge.target));
        if self.ages {
            let seen_before = self.tables.aged.setter();
            retain_without_branches(&mut self.found, |edge| !seen_before.is_marked(edge.target));
            for of_card in self.found.chunk_by(|one, next| one.slot / CARD_BYTES == next.slot / CARD_BYTES) {
                if of_card.len() > MOST_REMEMBERED_OF_CARD {
                    self.findings.still_dirty.push(of_card[0].slot);
                } else {
                    self.findings.remembered.extend(of_card.iter().map(|edge| edge.slot));
                }
            }
        }
        self.found.clear();
    }
}

/// Cuts from both ends of `cards` the words that cannot name a young object, be they slots or not. Mostly one slot has
/// changed, and this finds it without looking at any object's class.
#[inline]
fn narrow(cards: Range<usize>, young: &YoungChunks) -> Range<usize> {
    // SAFETY: a dirty card is in memory that objects use, and the world is stopped.
    let words = unsafe { std::slice::from_raw_parts(cards.start as *const Option<Ref>, cards.len() / SLOT_BYTES) };
    let may_be_young = young.test();
    let Some(first) = words.iter().position(|&word| may_be_young(word)) else { return 0..0 };
    let last = words.iter().rposition(|&word| may_be_young(word)).unwrap_or(first);
    cards.start + first * SLOT_BYTES..cards.start + (last + 1) * SLOT_BYTES
}

/// Finds the slots of an old object that lie on `dirty` cards, and may name young objects.
struct CardScanner<'a> {
    young: &'a YoungChunks,
    found: &'a mut Vec<Edge>,
    dirty: Range<usize>,
}

impl CardScanner<'_> {
    /// Those of `slots`, which are all on dirty cards.
    #[inline(always)]
    fn sift(&mut self, slots: impl Iterator<Item = usize>) {
        let may_be_young = self.young.test();
        for slot in slots {
            // SAFETY: the model reports only slots.
            let target = unsafe { reference::load(slot) };
            if may_be_young(target) {
                self.found.extend(target.map(|target| Edge { slot, target }));
            }
        }
    }
}

impl Visitor for CardScanner<'_> {
    #[inline]
    fn slot(&mut self, slot: usize) {
        if self.dirty.contains(&slot) {
            self.sift(std::iter::once(slot));
        }
    }

    #[inline]
    fn slots(&mut self, first: usize, count: usize) {
        let slots = slots_within(first, count, &self.dirty);
        self.sift((0..slots.len() / SLOT_BYTES).map(|index| slots.start + index * SLOT_BYTES));
    }

    /// An old reference object may itself be dead, and must not be enqueued then. Marking the whole heap decides.
    #[inline]
    fn referent(&mut self, slot: usize, _: Strength) {
        self.slot(slot);
    }

    #[inline]
    fn implicit(&mut self, _: Ref) {}
}

/// The addresses of those of the `count` slots from `first` that lie in `range`.
#[inline(always)]
pub(crate) fn slots_within(first: usize, count: usize, range: &Range<usize>) -> Range<usize> {
    first.max(range.start)..range.end.min(first + count * SLOT_BYTES)
}

#[inline(always)]
fn retain_without_branches<T: Copy>(items: &mut Vec<T>, keep: impl Fn(T) -> bool) {
    let all = items.as_mut_slice();
    let mut kept = 0;
    for index in 0..all.len() {
        let item = all[index];
        all[kept] = item;
        kept += usize::from(keep(item));
    }
    items.truncate(kept);
}
