//! The other roots of a young collection: the slots of old objects that lie on dirty cards.
//!
//! A card is cleaned, unless it will still lead from old to young afterwards. Whatever is young then is new now, and so
//! was stored since the last collection: only a dirty card can need to stay so. It does if one of its old objects names a
//! new one, or if it has an aged object, which may be about to become old.

use std::ops::Range;

use crate::cards::CARD_SHIFT;
use crate::cycle::Cycle;
use crate::model::{ObjectModel, Strength, Visitor};
use crate::reference::{self, Ref, SLOT_BYTES};
use crate::space::Space;
use crate::tables::Tables;

/// The slots of dirty cards are sifted once there are this many.
const FOUND_BATCH: usize = 1024;

/// Adds the young objects that old ones name to `roots`, and tells `cycle` of the changes. The aged objects have been
/// unmarked. `ages` says whether new objects will stay young.
pub(crate) fn scan_cards(
    space: &Space,
    tables: &Tables,
    model: &impl ObjectModel,
    ages: bool,
    mut cycle: Option<&mut Cycle>,
    roots: &mut Vec<Ref>,
) {
    let mut sieve = Sieve { space, tables, ages, found: Vec::new(), roots, still_dirty: Vec::new() };
    tables.cards.clean(space.pages.frontier_address(), |dirty| {
        let mut scanner = CardScanner { found: &mut sieve.found, dirty: dirty.clone() };
        space.for_each_overlapping(dirty.clone(), tables.marks(), |object| model.scan(object, &mut scanner));
        if ages && space.has_aged(dirty.clone(), tables) {
            sieve.still_dirty.extend(dirty.clone().step_by(1 << CARD_SHIFT));
        }
        if let Some(cycle) = &mut cycle {
            cycle.note_changes(dirty, space, tables, model);
        }
        if sieve.found.len() >= FOUND_BATCH {
            sieve.keep_young();
        }
    });
    sieve.keep_young();
    for address in sieve.still_dirty {
        tables.cards.soil(address);
    }
}

#[derive(Clone, Copy)]
struct Edge {
    card: u32,
    target: Option<Ref>,
}

struct Sieve<'a> {
    space: &'a Space,
    tables: &'a Tables,
    ages: bool,
    found: Vec<Edge>,
    roots: &'a mut Vec<Ref>,
    /// An address on each such card.
    still_dirty: Vec<usize>,
}

impl Sieve<'_> {
    /// Empties `found`, and keeps the young objects among it. Whether a slot is null, and whether its target is
    /// old, are both hard to predict, so nothing here branches on them.
    #[inline]
    fn keep_young(&mut self) {
        let marks = self.tables.marks().setter();
        retain_without_branches(&mut self.found, |edge| self.space.young_chunks.may_hold(edge.target));
        retain_without_branches(&mut self.found, |edge| edge.target.is_some_and(|target| !marks.is_marked(target)));
        self.roots.extend(self.found.iter().filter_map(|edge| edge.target));
        if self.ages {
            let seen_before = self.tables.aged.setter();
            self.found.retain(|edge| edge.target.is_some_and(|target| !seen_before.is_marked(target)));
            self.found.dedup_by_key(|edge| edge.card);
            self.still_dirty.extend(self.found.iter().map(|edge| (edge.card as usize) << CARD_SHIFT));
        }
        self.found.clear();
    }
}

/// Finds the slots of an old object that lie on `dirty` cards.
struct CardScanner<'a> {
    found: &'a mut Vec<Edge>,
    dirty: Range<usize>,
}

impl CardScanner<'_> {
    #[inline(always)]
    fn dirty_slot(&mut self, slot: usize) {
        // SAFETY: the model reports only slots.
        self.found.push(Edge { card: (slot >> CARD_SHIFT) as u32, target: unsafe { reference::load(slot) } });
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
        for slot in slots_within(first, count, &self.dirty) {
            self.dirty_slot(slot);
        }
    }

    /// An old reference object may itself be dead, and must not be enqueued then. Marking the whole heap decides.
    #[inline]
    fn referent(&mut self, slot: usize, _: Strength) {
        self.slot(slot);
    }

    #[inline]
    fn implicit(&mut self, _: Ref) {}
}

/// Those of the `count` slots from `first` that lie in `range`.
#[inline(always)]
pub(crate) fn slots_within(first: usize, count: usize, range: &Range<usize>) -> impl Iterator<Item = usize> + use<> {
    let start = first.max(range.start);
    let end = range.end.min(first + count * SLOT_BYTES);
    (0..end.saturating_sub(start) / SLOT_BYTES).map(move |index| start + index * SLOT_BYTES)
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
