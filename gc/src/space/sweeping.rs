//! Preparing the marks for a collection, and afterwards taking back what has stayed unmarked.
//!
//! No dead object is visited: an empty block is freed whole, and the dead cells of the others are zeroed when they are
//! next lent.

use std::mem;
use std::ops::Range;

use super::{Amount, Block, Space, Supply};
use crate::marks::WORD_SPAN;
use crate::remembered::RememberedSlots;
use crate::tables::Tables;

impl Space {
    /// Before a young collection: makes the aged objects earn their marks again.
    pub(crate) fn unmark_aged(&mut self, tables: &Tables) {
        for &start in &self.young_blocks {
            let block = *self.blocks.at(start);
            if block.kept_cells > 0 {
                tables.unmark_aged(block.addresses());
            }
        }
        for &start in self.young_large.iter().filter(|&&start| tables.aged.is_marked(start)) {
            tables.unmark_aged(first_word(start));
        }
    }

    /// Before a full collection: makes every object earn its mark again.
    pub(crate) fn unmark_all(&mut self, tables: &Tables) {
        for block in self.blocks.iter().filter(|block| block.kept_cells > 0) {
            tables.marks().clear(block.addresses());
            if block.aged_cells > 0 {
                tables.aged.clear(block.addresses());
            }
        }
        for &start in self.large.keys() {
            tables.marks().clear(first_word(start));
            if tables.aged.is_marked(start) {
                tables.aged.clear(first_word(start));
            }
        }
    }

    /// After a young collection. The new objects that have survived become aged if `ages`, and all others old.
    pub(crate) fn sweep_young(&mut self, tables: &Tables, ages: bool) {
        // The young blocks are about to be filed afresh.
        for list in self.supplies.iter_mut().flat_map(|supply| [&mut supply.roomy, &mut supply.crowded]) {
            while list.pop_if(|start| self.blocks.at(*start).is_young()).is_some() {}
        }
        self.aged_bytes = 0;
        let mut with_aged = Vec::new();
        for start in mem::take(&mut self.young_blocks) {
            let block = self.recount_young(start, tables, ages);
            if block.aged_cells > 0 {
                with_aged.push(block);
            } else {
                self.young_chunks.set(self.blocks.chunk_numbers(block), false);
                self.file(block);
            }
        }
        for block in with_aged {
            self.young_blocks.push(block.start());
            self.file(block);
        }
        self.sweep_young_large(tables, ages);
        self.end_sweep();
    }

    fn recount_young(&mut self, start: usize, tables: &Tables, ages: bool) -> Block {
        let before = *self.blocks.at(start);
        let mut block = Block::new(start, before.class, false);
        block.kept_cells = tables.marks().count(block.addresses()) as u16;
        if ages && block.kept_cells > 0 {
            tables.age_new(block.addresses());
            block.aged_cells = tables.aged.count(block.addresses()) as u16;
        } else if before.kept_cells > 0 {
            tables.aged.clear(block.addresses());
        }
        self.kept.remove(before.kept_cells.into(), block.class.cell_bytes());
        self.aged_bytes += usize::from(block.aged_cells) * block.class.cell_bytes();
        block
    }

    fn sweep_young_large(&mut self, tables: &Tables, ages: bool) {
        let young = mem::take(&mut self.young_large);
        // Two may start in one chunk.
        for &start in &young {
            let chunk = self.blocks.chunk_number(start);
            self.young_chunks.set(chunk..chunk + 1, false);
        }
        for start in young {
            let bytes = self.large[&start] - start;
            if tables.aged.is_marked(start) {
                tables.aged.clear(first_word(start));
                self.kept.remove(1, bytes);
            } else if ages && tables.marks().is_marked(start) {
                tables.age_new(first_word(start));
                self.aged_bytes += bytes;
                self.list_young_large(start);
            }
            self.sweep_large(start, tables);
        }
    }

    /// After a full collection, when no object is aged.
    pub(crate) fn sweep_all(&mut self, tables: &Tables) {
        self.sweep_counted(tables, |addresses| tables.marks().count(addresses));
    }

    /// The same, for a caller who can `count` the marks among some chunks without reading them.
    pub(crate) fn sweep_counted(&mut self, tables: &Tables, count: impl Fn(Range<usize>) -> usize) {
        self.supplies.fill_with(Supply::default);
        self.young_blocks.clear();
        self.young_large.clear();
        self.remembered = RememberedSlots::default();
        self.young_chunks.flags.fill(false);
        self.kept = Amount::default();
        self.aged_bytes = 0;
        // Highest first, so that the lowest blocks are refilled first and the highest may empty.
        for before in self.blocks.iter().rev().collect::<Vec<_>>() {
            let mut block = Block::new(before.start(), before.class, false);
            block.kept_cells = count(block.addresses()) as u16;
            self.file(block);
        }
        for start in self.large.keys().copied().collect::<Vec<_>>() {
            self.sweep_large(start, tables);
        }
        self.end_sweep();
    }

    /// Frees a block that has just been counted, or else offers its free cells.
    fn file(&mut self, block: Block) {
        if block.kept_cells == 0 {
            return self.free_block(block);
        }
        *self.blocks.at(block.start()) = block;
        self.kept.add(block.kept_cells.into(), block.class.cell_bytes());
        let supply = &mut self.supplies[block.class.index()];
        if block.free_cells() * 2 >= block.class.block_cells() {
            supply.roomy.push(block.start());
        } else if block.free_cells() > 0 {
            supply.crowded.push(block.start());
        }
    }

    pub(super) fn free_block(&mut self, block: Block) {
        self.blocks.remove(block);
        self.pages.free(block.addresses());
    }

    fn sweep_large(&mut self, start: usize, tables: &Tables) {
        if tables.marks().is_marked(start) {
            self.kept.add(1, self.large[&start] - start);
        } else {
            self.free_large(start);
        }
    }

    pub(super) fn free_large(&mut self, start: usize) {
        let end = self.large.remove(&start).expect("a large object starts there");
        self.pages.free(start..end);
    }

    fn end_sweep(&mut self) {
        self.new_bytes = 0;
        self.pages.search_from(self.pages.mapping().addresses().start);
    }
}

impl Amount {
    fn add(&mut self, objects: usize, bytes_each: usize) {
        self.objects += objects;
        self.bytes += objects * bytes_each;
    }

    fn remove(&mut self, objects: usize, bytes_each: usize) {
        self.objects -= objects;
        self.bytes -= objects * bytes_each;
    }
}

/// The addresses whose marks share a word with that of the large object at `start`. No other object starts there.
pub(super) fn first_word(start: usize) -> Range<usize> {
    start..start + WORD_SPAN
}
