//! Size classes: the few cell sizes to which small objects are rounded up.
//!
//! They are one granule apart up to 128 bytes and at most an eighth apart after that. Each is stretched to fill its
//! block, which is the smallest that lets it waste no more than that eighth.

use crate::reference::GRANULE;

/// Blocks are made of whole chunks, each of which starts at a multiple of its size.
pub(crate) const CHUNK_BYTES: usize = 32 << 10;
pub(crate) const MAX_BLOCK_CHUNKS: usize = 8;

/// The largest object that has a size class. Larger ones get whole pages, and so waste no more than an eighth either.
pub const MAX_SMALL_BYTES: usize = 32 << 10;

/// The [index](SizeClass::index) of the class for an object of `bytes` is `SIZE_CLASS_TABLE[(bytes + 7) >> 3]`,
/// up to [`MAX_SMALL_BYTES`].
pub static SIZE_CLASS_TABLE: [u8; MAX_SMALL_BYTES / GRANULE + 1] = {
    let mut table = [0; _];
    let (mut granules, mut class) = (0, 0);
    while granules < table.len() {
        if granules * GRANULE > SizeClass::GEOMETRIES[class].cell_bytes as usize {
            class += 1;
        }
        table[granules] = class as u8;
        granules += 1;
    }
    table
};

#[derive(Clone, Copy)]
struct Geometry {
    cell_bytes: u32,
    block_chunks: u8,
    block_cells: u16,
}

impl Geometry {
    const fn new(cell_bytes: usize, chunks: usize) -> Geometry {
        let block_cells = (chunks * CHUNK_BYTES / cell_bytes) as u16;
        Geometry { cell_bytes: cell_bytes as u32, block_chunks: chunks as u8, block_cells }
    }
}

/// The class after the one whose cells have `previous` bytes.
const fn next_class(previous: usize) -> Geometry {
    if previous < 128 {
        return Geometry::new(previous + GRANULE, 1);
    }
    /// A chunk holds so many of these that its tail hardly counts.
    const SMALL_CELL_BYTES: usize = 2 << 10;
    let most = previous + previous / 8;
    let least = previous + previous / 16;
    if most + GRANULE >= MAX_SMALL_BYTES {
        return Geometry::new(MAX_SMALL_BYTES, MAX_SMALL_BYTES / CHUNK_BYTES);
    }
    let mut chunks = 1;
    loop {
        let block_bytes = chunks * CHUNK_BYTES;
        let cell_bytes = block_bytes / block_bytes.div_ceil(most) / GRANULE * GRANULE;
        if cell_bytes >= least || chunks == MAX_BLOCK_CHUNKS || previous < SMALL_CELL_BYTES {
            assert!(cell_bytes > previous);
            return Geometry::new(cell_bytes, chunks);
        }
        chunks += 1;
    }
}

/// A size of cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SizeClass(u8);

impl SizeClass {
    /// How many classes there are.
    pub const COUNT: usize = {
        let (mut count, mut bytes) = (0, 0);
        while bytes < MAX_SMALL_BYTES {
            bytes = next_class(bytes).cell_bytes as usize;
            count += 1;
        }
        assert!(bytes == MAX_SMALL_BYTES);
        count
    };

    const GEOMETRIES: [Geometry; Self::COUNT] = {
        let mut all = [next_class(0); _];
        let mut class = 1;
        while class < all.len() {
            all[class] = next_class(all[class - 1].cell_bytes as usize);
            class += 1;
        }
        all
    };

    /// The smallest class that holds an object of `bytes`, header included; `None` for a large object.
    #[inline]
    pub const fn of(bytes: usize) -> Option<SizeClass> {
        if bytes <= MAX_SMALL_BYTES { Some(SizeClass(SIZE_CLASS_TABLE[bytes.div_ceil(GRANULE)])) } else { None }
    }

    /// The class's place among all, smallest first.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// The size of the class's cells.
    #[inline]
    pub const fn cell_bytes(self) -> usize {
        Self::GEOMETRIES[self.index()].cell_bytes as usize
    }

    #[inline]
    pub(crate) const fn block_bytes(self) -> usize {
        Self::GEOMETRIES[self.index()].block_chunks as usize * CHUNK_BYTES
    }

    /// How many cells a block holds.
    #[inline]
    pub(crate) const fn block_cells(self) -> usize {
        Self::GEOMETRIES[self.index()].block_cells as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_small_size_fits_with_little_waste() {
        for bytes in 1..=MAX_SMALL_BYTES {
            let class = SizeClass::of(bytes).unwrap();
            let cell = class.cell_bytes();
            if bytes <= 128 {
                assert_eq!(cell, bytes.next_multiple_of(GRANULE));
            } else {
                let share = class.block_bytes() / class.block_cells();
                assert!(bytes <= cell && share - bytes <= share / 8, "{bytes} bytes take {share} of a block");
            }
        }
        assert_eq!(SizeClass::of(MAX_SMALL_BYTES + 1), None);
    }
}
