//! Defragmentation: moving the objects of sparse blocks into the free cells of others, after a full collection.
//!
//! ```text
//! before   [a . . .] [. b . c] [d . . .] [. . P .]      P is pinned
//! after    [. . . .] [a b d c] [. . . .] [. . P .]      two blocks are free, for any size class
//! ```
//!
//! Copies get their cells as any object does, from a TLAB. Each move is noted in [`Moves`], and not in the old cell, so an
//! emptied block can take copies at once. Then one pass over the live objects replaces each old address with the new.
//! It visits each slot once, so it does not matter that an old address may be a new one too.
//!
//! Nothing outside the heap is ever updated here: what a root names is pinned, and weak tables look their entries up.

use std::cmp::Reverse;
use std::ops::Range;

use super::sweeping::first_word;
use super::walking::poison;
use super::{Block, Space, Supply};
use crate::marks::FrozenMarks;
use crate::model::{ObjectModel, Strength, Visitor};
use crate::os::PAGE_BYTES;
use crate::pages::Limit;
use crate::reference::{self, Ref, SLOT_BYTES};
use crate::size_class::{CHUNK_BYTES, SizeClass};
use crate::tables::Tables;
use crate::tlab::Tlab;

/// Which objects move, unless they are pinned.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Evacuation {
    /// Those of blocks that are at most three quarters full, as far as that frees blocks.
    Sparse,
    /// Those of as many blocks as can be freed.
    Tight,
    /// All, large objects too, towards the start of the heap.
    Downwards,
    /// All, even upwards.
    Stress,
}

/// Where an evacuation has put each object.
pub(crate) struct Moves {
    /// What was alive, by its old address.
    live: FrozenMarks,
    /// Sorted by the old address.
    moves: Vec<Move>,
    /// For each chunk, the index of the first move from there or from higher up.
    firsts: Vec<u32>,
    heap_start: usize,
    pub(crate) bytes: usize,
}

struct Move {
    from: Ref,
    to: Ref,
}

impl Moves {
    pub(crate) fn count(&self) -> usize {
        self.moves.len()
    }

    pub(crate) fn was_live(&self, object: Ref) -> bool {
        self.live.is_marked(object.address())
    }

    /// Where the object that was at `object` has gone, if it has moved.
    #[inline]
    pub(crate) fn destination(&self, object: Ref) -> Option<Ref> {
        let chunk = (object.address() - self.heap_start) / CHUNK_BYTES;
        let &[first, end] = self.firsts.get(chunk..)?.first_chunk()?;
        let moves = &self.moves[first as usize..end as usize];
        moves.binary_search_by_key(&object, |it| it.from).ok().map(|index| moves[index].to)
    }

    /// `from` is above all that have been added so far.
    fn add(&mut self, from: Ref, to: Ref, bytes: usize) {
        let chunk = (from.address() - self.heap_start) / CHUNK_BYTES;
        self.firsts.resize(chunk + 1, self.moves.len() as u32);
        self.moves.push(Move { from, to });
        self.firsts.push(self.moves.len() as u32);
        self.bytes += bytes;
    }
}

/// The objects that must stay where they are, sorted.
#[derive(Clone, Copy)]
struct Pins<'a>(&'a [Ref]);

impl<'a> Pins<'a> {
    fn within(self, addresses: Range<usize>) -> &'a [Ref] {
        let index_of = |address| self.0.partition_point(|pin| pin.address() < address);
        &self.0[index_of(addresses.start)..index_of(addresses.end)]
    }
}

struct Evacuator<'a> {
    space: &'a mut Space,
    tables: &'a Tables,
    pins: Pins<'a>,
    tlab: Box<Tlab>,
    moves: Moves,
    poisons: bool,
}

impl Space {
    /// How much moving objects could free at best.
    pub(crate) fn scattered_bytes(&self) -> usize {
        let mut free_cells = [0; SizeClass::COUNT];
        let mut bytes = 0;
        for block in self.blocks.iter() {
            let free = &mut free_cells[block.class.index()];
            *free += block.free_cells();
            if *free >= block.class.block_cells() {
                *free -= block.class.block_cells();
                bytes += block.class.block_bytes();
            }
        }
        bytes
    }

    /// Comes after the sweep of a full collection. `pins` is sorted.
    pub(crate) fn evacuate(
        &mut self,
        which: Evacuation,
        pins: &[Ref],
        tables: &Tables,
        model: &impl ObjectModel,
        poisons: bool,
    ) -> Moves {
        let (pins, allocations) = (Pins(pins), self.allocations);
        let moves = Moves {
            live: tables.marks().copy(self.pages.frontier_address()),
            moves: Vec::new(),
            firsts: Vec::new(),
            heap_start: self.pages.mapping().addresses().start,
            bytes: 0,
        };
        let sources = self.choose_sources(which, pins);
        self.pages.limit = Limit::None;
        let mut evacuator = Evacuator { space: self, tables, pins, tlab: Box::default(), moves, poisons };
        for start in sources {
            match evacuator.space.blocks.containing(start) {
                Some(block) => evacuator.empty_block(block),
                None => evacuator.move_large(start, which == Evacuation::Stress),
            }
        }
        let moves = evacuator.moves;
        self.pages.limit = Limit::Maximum;
        self.allocations = allocations;
        self.sweep_all(tables);
        if moves.count() > 0 {
            self.for_each_object(tables.marks(), |object| model.scan(object, &mut Forwarder(&moves)));
        }
        moves
    }

    /// The addresses of the blocks to empty and the large objects to move, lowest first. The other blocks become the supply.
    fn choose_sources(&mut self, which: Evacuation, pins: Pins) -> Vec<usize> {
        let mut by_class: [Vec<Block>; SizeClass::COUNT] = std::array::from_fn(|_| Vec::new());
        for block in self.blocks.iter() {
            by_class[block.class.index()].push(block);
        }
        let moves_all = matches!(which, Evacuation::Downwards | Evacuation::Stress);
        let mut sources: Vec<usize> = if moves_all { self.large.keys().copied().collect() } else { Vec::new() };
        for (mut blocks, supply) in by_class.into_iter().zip(&mut self.supplies) {
            *supply = Supply::default();
            blocks.sort_unstable_by_key(|block| (block.kept_cells, Reverse(block.start())));
            let mut free_cells: usize = blocks.iter().map(|block| block.free_cells()).sum();
            for block in blocks {
                let cells = block.class.block_cells();
                // Without this block, the class has a block's worth fewer free cells.
                let can_be_freed = free_cells >= cells && pins.within(block.addresses()).is_empty();
                let is_sparse = block.free_cells() * 4 >= cells;
                if moves_all || can_be_freed && (is_sparse || which == Evacuation::Tight) {
                    free_cells = free_cells.saturating_sub(cells);
                    sources.push(block.start());
                } else if block.free_cells() > 0 {
                    supply.roomy.push(block.start());
                }
            }
        }
        sources.sort_unstable();
        sources
    }
}

impl Evacuator<'_> {
    fn empty_block(&mut self, block: Block) {
        let (marks, bytes) = (self.tables.marks(), block.class.cell_bytes());
        let pins = self.pins.within(block.addresses());
        let mut staying = 0;
        marks.for_each_object(block.addresses(), |object| {
            let is_pinned = pins.binary_search(&object).is_ok();
            match if is_pinned { None } else { self.take_cell(block.class) } {
                Some(cell) => self.copy(object, cell, bytes),
                None => staying += 1,
            }
        });
        if staying == 0 {
            self.space.free_block(block);
            self.space.pages.search_from(block.start());
        } else {
            self.space.blocks.at(block.start()).kept_cells = staying;
            self.space.supplies[block.class.index()].roomy.push(block.start());
        }
    }

    /// The cell is not zeroed.
    fn take_cell(&mut self, class: SizeClass) -> Option<Ref> {
        loop {
            if let Some(cell) = self.tlab.allocate(class.cell_bytes()) {
                return Some(cell);
            }
            if !self.tlab.advance(class, self.tables.marks()) {
                self.tlab.accept(class, self.space.lend(class, class.block_bytes(), self.tables)?.cells);
            }
        }
    }

    fn move_large(&mut self, start: usize, even_upwards: bool) {
        let bytes = self.space.large[&start] - start;
        if !self.pins.within(first_word(start)).is_empty() {
            return;
        }
        let Some(extent) = self.space.lend_large(bytes, self.tables) else { return };
        let mut spare = extent.addresses.start;
        if spare < start || even_upwards {
            self.copy(Ref::to_cell(start), Ref::to_cell(spare), bytes);
            spare = start;
        }
        self.space.free_large(spare);
        self.space.pages.search_from(spare);
    }

    fn copy(&mut self, from: Ref, to: Ref, bytes: usize) {
        // SAFETY: both are cells or runs of pages of this size, `to` is free, and the world is stopped.
        unsafe {
            std::ptr::copy_nonoverlapping(from.address() as *const u8, to.address() as *mut u8, bytes);
            if self.poisons {
                poison(from.address(), bytes.min(PAGE_BYTES));
            }
        }
        self.tables.marks().clear(from.address()..from.address() + reference::GRANULE);
        self.tables.marks().setter().mark(to);
        self.moves.add(from, to, bytes);
    }
}

/// Replaces old addresses with new ones.
struct Forwarder<'a>(&'a Moves);

impl Visitor for Forwarder<'_> {
    #[inline(always)]
    fn slot(&mut self, slot: usize) {
        // SAFETY: the model reports only slots, and the world is stopped.
        unsafe {
            if let Some(moved) = reference::load(slot).and_then(|target| self.0.destination(target)) {
                reference::store(slot, Some(moved));
            }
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
        debug_assert!(self.0.destination(target).is_none(), "the target of an implicit reference is pinned");
    }
}
