//! What lies where in the heap: blocks of small cells, and large objects on pages of their own.
//!
//! This file lends memory out, [`sweeping`] takes it back, [`evacuation`] moves objects, and [`walking`] finds them.
//!
//! Invariant: a cell holds an object exactly when it is marked, or when it has been lent out since the last
//! collection and its header is not zero. Lent cells are zeroed first, so stale data never passes for an object.

mod blocks;
mod evacuation;
mod layout;
mod sweeping;
mod walking;

use std::collections::BTreeMap;
use std::ops::Range;

use blocks::{Block, Blocks};
pub(crate) use evacuation::{Evacuation, Moves};
pub(crate) use layout::Layout;

use crate::census::Allocations;
use crate::pages::{Extent, Pages};
use crate::reference::{REF_SHIFT, Ref};
use crate::remembered::RememberedSlots;
use crate::size_class::{CHUNK_BYTES, SizeClass};
use crate::tables::Tables;

pub(crate) struct Space {
    pub(crate) pages: Pages,
    blocks: Blocks,
    supplies: [Supply; SizeClass::COUNT],
    /// The end of each large object's pages, by its address.
    large: BTreeMap<usize, usize>,
    /// The addresses of the blocks and large objects that may be or hold young objects.
    young_blocks: Vec<usize>,
    young_large: Vec<usize>,
    pub(crate) young_chunks: YoungChunks,
    pub(crate) remembered: RememberedSlots,
    /// The marked objects, and the aged among them.
    pub(crate) kept: Amount,
    pub(crate) aged_bytes: usize,
    /// The size of the cells lent out since the last collection.
    pub(crate) new_bytes: usize,
    pub(crate) allocations: Allocations,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Amount {
    pub(crate) objects: usize,
    pub(crate) bytes: usize,
}

/// The addresses of the blocks of one size class that have cells to lend. The last of a list goes first.
///
/// Invariant: in each list, the blocks that are young come after those that are not.
#[derive(Default)]
struct Supply {
    roomy: Vec<usize>,
    /// Over half full. They are refilled only when nothing else is left, since their runs are short.
    crowded: Vec<usize>,
}

/// A stretch of a block, lent to one thread. At least one of its cells is free.
pub(crate) struct Lease {
    pub(crate) cells: Range<usize>,
    pub(crate) zeroed: bool,
}

/// Whether a young object may start in each chunk. Unlike the marks, this is small enough to stay in the cache.
pub(crate) struct YoungChunks {
    /// The last is always false, and answers for null.
    flags: Vec<bool>,
    first: u32,
}

impl YoungChunks {
    /// Whether an object may be young, in a form that a loop can keep in registers.
    #[inline(always)]
    pub(crate) fn test(&self) -> impl Fn(Option<Ref>) -> bool {
        let YoungChunks { ref flags, first } = *self;
        let flags = flags.as_slice();
        let last = flags.len().checked_sub(1).expect("one answers for null");
        move |object| {
            let granule = object.map_or(0, Ref::bits).wrapping_sub(first) as usize;
            flags[last.min(granule / (CHUNK_BYTES >> REF_SHIFT))]
        }
    }

    fn set(&mut self, numbers: Range<usize>, is_young: bool) {
        if numbers.end >= self.flags.len() {
            self.flags.resize(numbers.end + 1, false);
        }
        self.flags[numbers].fill(is_young);
    }
}

impl Space {
    pub(crate) fn new(pages: Pages) -> Space {
        let start = pages.mapping().addresses().start;
        Space {
            pages,
            blocks: Blocks::new(start),
            supplies: std::array::from_fn(|_| Supply::default()),
            large: BTreeMap::new(),
            young_blocks: Vec::new(),
            young_large: Vec::new(),
            young_chunks: YoungChunks { flags: vec![false], first: Ref::to_cell(start).bits() },
            remembered: RememberedSlots::default(),
            kept: Amount::default(),
            aged_bytes: 0,
            new_bytes: 0,
            allocations: Allocations::default(),
        }
    }

    /// Lends about `bytes` of cells, or `None` when the heap is full.
    pub(crate) fn lend(&mut self, class: SizeClass, bytes: usize, tables: &Tables) -> Option<Lease> {
        loop {
            let start = self.open_block(class, tables)?;
            let block = *self.blocks.at(start);
            if !block.is_young() {
                self.list_young(block);
            }
            let first = usize::from(block.lent_cells);
            let end = class.block_cells().min(first + bytes.div_ceil(class.cell_bytes()));
            self.blocks.at(start).lent_cells = end as u16;
            if end == class.block_cells() {
                self.supplies[class.index()].roomy.pop();
            }
            let cells = block.cell(first)..block.cell(end);
            let kept_cells = if block.kept_cells == 0 { 0 } else { tables.marks().count(cells.clone()) };
            let free_bytes = cells.len() - kept_cells * class.cell_bytes();
            if free_bytes > 0 {
                self.new_bytes += free_bytes;
                self.allocations.refills += 1;
                self.allocations.refill_bytes += free_bytes as u64;
                return Some(Lease { cells, zeroed: block.pristine });
            }
        }
    }

    /// The block to lend from, which is then the last of its class's roomy ones.
    fn open_block(&mut self, class: SizeClass, tables: &Tables) -> Option<usize> {
        if let Some(&start) = self.supplies[class.index()].roomy.last() {
            return Some(start);
        }
        let start = self.new_block(class, tables).or_else(|| self.supplies[class.index()].crowded.pop())?;
        self.supplies[class.index()].roomy.push(start);
        Some(start)
    }

    fn new_block(&mut self, class: SizeClass, tables: &Tables) -> Option<usize> {
        self.pages.commit_for(class.block_bytes(), |end| tables.commit(end));
        let Extent { addresses, stale } = self.pages.take_block(class.block_bytes())?;
        self.blocks.add(Block::new(addresses.start, class, stale.is_empty()));
        Some(addresses.start)
    }

    /// Finds pages for a large object, or `None` when the heap is full.
    pub(crate) fn lend_large(&mut self, bytes: usize, tables: &Tables) -> Option<Extent> {
        self.pages.commit_for(bytes, |end| tables.commit(end));
        let extent = self.pages.take_run(bytes)?;
        self.large.insert(extent.addresses.start, extent.addresses.end);
        self.list_young_large(extent.addresses.start);
        self.new_bytes += extent.addresses.len();
        self.allocations.large_objects += 1;
        self.allocations.large_bytes += extent.addresses.len() as u64;
        Some(extent)
    }

    fn list_young(&mut self, block: Block) {
        self.young_blocks.push(block.start());
        self.young_chunks.set(self.blocks.chunk_numbers(block), true);
    }

    fn list_young_large(&mut self, start: usize) {
        let chunk = self.blocks.chunk_number(start);
        self.young_large.push(start);
        self.young_chunks.set(chunk..chunk + 1, true);
    }

    /// The free cells that no thread has been lent since they were freed.
    pub(crate) fn unlent_bytes(&self) -> usize {
        self.pages.used_bytes() - self.kept.bytes - self.new_bytes
    }
}
