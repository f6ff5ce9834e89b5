//! Blocks, each of which holds cells of one size class, and the table that finds the block of an address.

use std::ops::Range;

use crate::reference::Ref;
use crate::size_class::{CHUNK_BYTES, SizeClass};

#[derive(Clone, Copy)]
pub(crate) struct Block {
    first_cell: Ref,
    pub(crate) class: SizeClass,
    /// Whether the cells that have not been lent are still zero.
    pub(crate) pristine: bool,
    /// So many cells, from the first, have been lent since the last collection.
    pub(crate) lent_cells: u16,
    /// How many are marked, and how many of those are aged.
    pub(crate) kept_cells: u16,
    pub(crate) aged_cells: u16,
}

impl Block {
    pub(crate) fn new(start: usize, class: SizeClass, pristine: bool) -> Block {
        Block { first_cell: Ref::to_cell(start), class, pristine, lent_cells: 0, kept_cells: 0, aged_cells: 0 }
    }

    #[inline]
    pub(crate) fn start(self) -> usize {
        self.first_cell.address()
    }

    #[inline]
    pub(crate) fn addresses(self) -> Range<usize> {
        self.start()..self.start() + self.class.block_bytes()
    }

    /// The address of the cell with this index.
    #[inline]
    pub(crate) fn cell(self, index: usize) -> usize {
        self.start() + index * self.class.cell_bytes()
    }

    /// The address of the cell that `address` points into.
    #[inline]
    pub(crate) fn cell_containing(self, address: usize) -> usize {
        let offset = (address - self.start()) as u32;
        address - (offset % self.class.cell_bytes() as u32) as usize
    }

    pub(crate) fn lent(self) -> Range<usize> {
        self.start()..self.cell(self.lent_cells.into())
    }

    /// How many cells are not marked.
    pub(crate) fn free_cells(self) -> usize {
        self.class.block_cells() - usize::from(self.kept_cells)
    }

    pub(crate) fn is_young(self) -> bool {
        self.lent_cells > 0 || self.aged_cells > 0
    }
}

#[derive(Clone, Copy)]
enum Chunk {
    /// Its pages are free, or belong to large objects.
    NoBlock,
    First(Block),
    Later {
        chunks_after_first: u8,
    },
}

pub(crate) struct Blocks {
    heap_start: usize,
    chunks: Vec<Chunk>,
}

impl Blocks {
    pub(crate) fn new(heap_start: usize) -> Blocks {
        Blocks { heap_start, chunks: Vec::new() }
    }

    #[inline]
    pub(crate) fn chunk_number(&self, address: usize) -> usize {
        (address - self.heap_start) / CHUNK_BYTES
    }

    pub(crate) fn chunk_numbers(&self, block: Block) -> Range<usize> {
        self.chunk_number(block.start())..self.chunk_number(block.addresses().end)
    }

    #[inline]
    pub(crate) fn containing(&self, address: usize) -> Option<Block> {
        let mut number = self.chunk_number(address);
        loop {
            match *self.chunks.get(number)? {
                Chunk::NoBlock => return None,
                Chunk::First(block) => return Some(block),
                Chunk::Later { chunks_after_first } => number -= usize::from(chunks_after_first),
            }
        }
    }

    /// Panics unless a block starts at `start`.
    #[inline]
    pub(crate) fn at(&mut self, start: usize) -> &mut Block {
        let number = self.chunk_number(start);
        let Chunk::First(block) = &mut self.chunks[number] else { panic!("no block starts at {start:#x}") };
        block
    }

    pub(crate) fn add(&mut self, block: Block) {
        let numbers = self.chunk_numbers(block);
        if numbers.end > self.chunks.len() {
            self.chunks.resize(numbers.end, Chunk::NoBlock);
        }
        for (index, chunk) in self.chunks[numbers].iter_mut().enumerate() {
            *chunk = if index == 0 { Chunk::First(block) } else { Chunk::Later { chunks_after_first: index as u8 } };
        }
    }

    pub(crate) fn remove(&mut self, block: Block) {
        let numbers = self.chunk_numbers(block);
        self.chunks[numbers].fill(Chunk::NoBlock);
    }

    /// Lowest first.
    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = Block> {
        self.chunks.iter().filter_map(|chunk| match chunk {
            Chunk::First(block) => Some(*block),
            _ => None,
        })
    }
}
