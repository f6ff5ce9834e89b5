//! What lies where in the heap: blocks of small cells, and large objects on pages of their own.
//!
//! Invariant: a cell holds an object exactly when it is marked, or when it has been lent out since the last
//! collection and its header is not zero. Lent cells are zeroed first, so stale data never passes for an object.

use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;

use crate::census::{Allocations, Occupied};
use crate::marks::Marks;
use crate::pages::{Extent, Pages};
use crate::reference::{GRANULE, Ref};
use crate::size_class::{BLOCK_BYTES, SizeClass};

/// A block with less free than this is refilled only when nothing else is left: its runs are short.
const ROOMY_BYTES: usize = BLOCK_BYTES / 4;

pub(crate) struct Space {
    pub(crate) pages: Pages,
    /// By block number; `None` where the pages are free or belong to large objects.
    blocks: Vec<Option<Block>>,
    supplies: [Supply; SizeClass::COUNT],
    /// The end of each large object's pages, by its address.
    large: BTreeMap<usize, usize>,
    /// The blocks and large objects that may hold young objects.
    young_blocks: Vec<usize>,
    young_large: Vec<usize>,
    /// The size of the marked cells.
    pub(crate) old_bytes: usize,
    /// The size of the cells lent out since the last collection.
    pub(crate) young_bytes: usize,
    pub(crate) allocations: Allocations,
}

#[derive(Clone, Copy)]
struct Block {
    class: SizeClass,
    /// Whether the cells that have not been lent are still zero.
    pristine: bool,
    /// The cells before this offset have been lent since the last collection.
    lent_bytes: u16,
    old_bytes: u16,
}

/// The addresses of the blocks of one size class that have cells to lend. The last of a list goes first.
#[derive(Default)]
struct Supply {
    roomy: Vec<usize>,
    crowded: Vec<usize>,
}

/// A stretch of a block, lent to one thread. At least one of its cells is free.
pub(crate) struct Lease {
    pub(crate) cells: Range<usize>,
    pub(crate) zeroed: bool,
}

impl Space {
    pub(crate) fn new(pages: Pages) -> Space {
        Space {
            pages,
            blocks: Vec::new(),
            supplies: std::array::from_fn(|_| Supply::default()),
            large: BTreeMap::new(),
            young_blocks: Vec::new(),
            young_large: Vec::new(),
            old_bytes: 0,
            young_bytes: 0,
            allocations: Allocations::default(),
        }
    }

    /// Lends about `bytes` of cells, or `None` when the heap is full.
    pub(crate) fn lend(&mut self, class: SizeClass, bytes: usize, marks: &Marks) -> Option<Lease> {
        let (cell_bytes, capacity) = (class.cell_bytes(), class.block_capacity());
        loop {
            let address = self.open_block(class)?;
            let number = self.block_number(address);
            let block = self.blocks[number].as_mut().expect("supplies list only blocks in use");
            let start = usize::from(block.lent_bytes);
            let end = capacity.min(start + bytes.next_multiple_of(cell_bytes));
            block.lent_bytes = end as u16;
            if start == 0 {
                self.young_blocks.push(address);
            }
            if end == capacity {
                self.supplies[class.index()].roomy.pop();
            }
            let cells = address + start..address + end;
            let old_cells = if block.old_bytes == 0 { 0 } else { marks.count(cells.clone()) };
            let free_bytes = cells.len() - old_cells * cell_bytes;
            if free_bytes > 0 {
                self.young_bytes += free_bytes;
                self.allocations.refills += 1;
                self.allocations.refill_bytes += free_bytes as u64;
                return Some(Lease { cells, zeroed: block.pristine });
            }
        }
    }

    /// The block to lend from, which is then the last of its class's roomy ones.
    fn open_block(&mut self, class: SizeClass) -> Option<usize> {
        if let Some(&address) = self.supplies[class.index()].roomy.last() {
            return Some(address);
        }
        let address = self.new_block(class).or_else(|| self.supplies[class.index()].crowded.pop())?;
        self.supplies[class.index()].roomy.push(address);
        Some(address)
    }

    fn new_block(&mut self, class: SizeClass) -> Option<usize> {
        let Extent { addresses, stale } = self.pages.take_block()?;
        let number = self.block_number(addresses.start);
        if number >= self.blocks.len() {
            self.blocks.resize(number + 1, None);
        }
        self.blocks[number] = Some(Block { class, pristine: stale.is_empty(), lent_bytes: 0, old_bytes: 0 });
        Some(addresses.start)
    }

    /// Finds pages for a large object, or `None` when the heap is full.
    pub(crate) fn lend_large(&mut self, bytes: usize) -> Option<Extent> {
        let extent = self.pages.take_run(bytes)?;
        self.large.insert(extent.addresses.start, extent.addresses.end);
        self.young_large.push(extent.addresses.start);
        self.young_bytes += extent.addresses.len();
        self.allocations.large_objects += 1;
        self.allocations.large_bytes += extent.addresses.len() as u64;
        Some(extent)
    }

    /// The object that `address` points into, if any. The world must be stopped.
    #[inline]
    pub(crate) fn object_containing(&self, address: usize, marks: &Marks) -> Option<Ref> {
        if !self.pages.mapping().addresses().contains(&address) {
            return None;
        }
        let (cell, lent) = match self.block(address) {
            Some(block) => {
                let offset = block.cell_offset(address);
                (address - address % BLOCK_BYTES + offset, offset < usize::from(block.lent_bytes))
            }
            None => (self.large_objects(address..address + 1).next()?, true),
        };
        (marks.is_marked(cell) || lent && has_header(cell)).then(|| Ref::to_cell(cell))
    }

    /// Calls `action` with each old object that overlaps `range`, which lies within one block's addresses.
    #[inline]
    pub(crate) fn for_each_old_object(&self, range: Range<usize>, marks: &Marks, action: impl FnMut(Ref)) {
        match self.block(range.start) {
            Some(Block { old_bytes: 0, .. }) => {}
            Some(block) => {
                let first = range.start - range.start % BLOCK_BYTES + block.cell_offset(range.start);
                marks.for_each_object(first..range.end, action);
            }
            None => self.large_objects(range).filter(|&at| marks.is_marked(at)).map(Ref::to_cell).for_each(action),
        }
    }

    /// Overwrites the objects that are not marked, so that a use of one fails at once, and not when its cell is reused.
    pub(crate) fn poison_dead(&self, marks: &Marks) {
        /// As a class, a reference or a length, four of these lead outside all that is mapped.
        const POISON: u8 = 0xdd;
        let poison = |cell: usize, bytes: usize| {
            // SAFETY: the cell is in use by no live object, and is zeroed before it is lent again.
            unsafe {
                if !marks.is_marked(cell) && has_header(cell) && (cell as *const [u8; 4]).read() != [POISON; 4] {
                    (cell as *mut u8).write_bytes(POISON, bytes);
                }
            }
        };
        for (address, block) in self.blocks_in_use() {
            let bytes = block.class.cell_bytes();
            (address..address + block.class.block_capacity()).step_by(bytes).for_each(|cell| poison(cell, bytes));
        }
        self.large.keys().for_each(|&cell| poison(cell, crate::os::PAGE_BYTES));
    }

    /// Calls `action` with every object, reachable or not. The world must be stopped.
    #[inline]
    pub(crate) fn for_each_object(&self, marks: &Marks, mut action: impl FnMut(Ref)) {
        for (address, block) in self.blocks_in_use() {
            let lent = address..address + usize::from(block.lent_bytes);
            marks.for_each_object(lent.end..address + BLOCK_BYTES, &mut action);
            lent.step_by(block.class.cell_bytes()).filter(|&at| has_header(at)).map(Ref::to_cell).for_each(&mut action);
        }
        self.large.keys().copied().filter(|&at| has_header(at)).map(Ref::to_cell).for_each(action);
    }

    pub(crate) fn occupied(&self, marks: &Marks) -> impl Iterator<Item = Occupied> {
        let blocks = self.blocks_in_use().map(|(address, block)| {
            let lent = address..address + usize::from(block.lent_bytes);
            let young_bytes = lent.len() - marks.count(lent) * block.class.cell_bytes();
            Occupied { addresses: address..address + BLOCK_BYTES, old_bytes: block.old_bytes.into(), young_bytes }
        });
        blocks.chain(self.large.iter().map(|(&start, &end)| {
            let old_bytes = if marks.is_marked(start) { end - start } else { 0 };
            Occupied { addresses: start..end, old_bytes, young_bytes: end - start - old_bytes }
        }))
    }

    /// Makes every object young again, for a full collection.
    pub(crate) fn forget_ages(&mut self, marks: &Marks) {
        // Highest first, so that the lowest blocks are refilled first and the highest may empty.
        self.young_blocks = self.blocks_in_use().rev().map(|(address, _)| address).collect();
        self.young_large = self.large.keys().copied().collect();
        self.young_blocks.iter().for_each(|&address| marks.clear(address..address + BLOCK_BYTES));
        self.young_large.iter().for_each(|&address| marks.clear(address..address + GRANULE));
        self.blocks.iter_mut().flatten().for_each(|block| block.old_bytes = 0);
        self.supplies.fill_with(Supply::default);
        self.old_bytes = 0;
    }

    /// After marking: frees the young blocks and large objects with no survivor, and offers the rest of the
    /// blocks for refilling. It reads marks only; dead cells are not touched until they are lent again.
    pub(crate) fn reclaim(&mut self, marks: &Marks) {
        // A block that was being lent from is among the young ones, and is about to be filed afresh.
        for index in 0..SizeClass::COUNT {
            let open = self.supplies[index].roomy.last().and_then(|&address| self.block(address));
            if open.is_some_and(|block| block.lent_bytes > 0) {
                self.supplies[index].roomy.pop();
            }
        }
        for address in mem::take(&mut self.young_blocks) {
            self.reclaim_block(address, marks);
        }
        for address in mem::take(&mut self.young_large) {
            let pages = address..self.large[&address];
            if marks.is_marked(address) {
                self.old_bytes += pages.len();
            } else {
                self.large.remove(&address);
                self.pages.free(pages);
            }
        }
        self.young_bytes = 0;
        self.pages.restart_search();
    }

    fn reclaim_block(&mut self, address: usize, marks: &Marks) {
        let number = self.block_number(address);
        let Block { class, old_bytes: before, .. } = self.blocks[number].take().expect("young blocks are in use");
        let old_bytes = marks.count(address..address + BLOCK_BYTES) * class.cell_bytes();
        if old_bytes == 0 {
            return self.pages.free(address..address + BLOCK_BYTES);
        }
        self.old_bytes += old_bytes - usize::from(before);
        self.blocks[number] = Some(Block { class, pristine: false, lent_bytes: 0, old_bytes: old_bytes as u16 });
        let supply = &mut self.supplies[class.index()];
        match class.block_capacity() - old_bytes {
            0 => {}
            ROOMY_BYTES.. => supply.roomy.push(address),
            _ => supply.crowded.push(address),
        }
    }

    /// The addresses of the large objects whose pages overlap `range`.
    fn large_objects(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        self.large.range(..range.end).rev().take_while(move |&(_, &end)| end > range.start).map(|(&start, _)| start)
    }

    fn blocks_in_use(&self) -> impl DoubleEndedIterator<Item = (usize, Block)> {
        let base = self.pages.mapping().addresses().start;
        self.blocks.iter().enumerate().filter_map(move |(number, block)| Some((base + number * BLOCK_BYTES, (*block)?)))
    }

    #[inline]
    fn block(&self, address: usize) -> Option<Block> {
        *self.blocks.get(self.block_number(address))?
    }

    #[inline]
    fn block_number(&self, address: usize) -> usize {
        (address - self.pages.mapping().addresses().start) / BLOCK_BYTES
    }
}

impl Block {
    /// Where the cell that `address` points into starts, from the start of the block.
    #[inline]
    fn cell_offset(self, address: usize) -> usize {
        let offset = (address % BLOCK_BYTES) as u32;
        (offset - offset % self.class.cell_bytes() as u32) as usize
    }
}

#[inline]
fn has_header(cell: usize) -> bool {
    // SAFETY: this module passes only cells of its own heap, while the world is stopped.
    unsafe { (cell as *const u32).read() != 0 }
}
