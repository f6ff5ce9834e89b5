//! Size classes: the few cell sizes to which small objects are rounded up.
//!
//! They are one granule apart up to 128 bytes and about an eighth apart after that, each stretched to
//! the largest size of which a block holds as many cells.

use crate::reference::GRANULE;

/// A block holds cells of one size class, and starts at a multiple of its size.
pub(crate) const BLOCK_BYTES: usize = 32 << 10;

/// The largest object that has a size class. Larger ones get whole pages.
pub const MAX_SMALL_BYTES: usize = 8 << 10;

/// The [index](SizeClass::index) of the class for an object of `bytes` is `SIZE_CLASS_TABLE[(bytes + 7) >> 3]`,
/// up to [`MAX_SMALL_BYTES`].
pub static SIZE_CLASS_TABLE: [u8; MAX_SMALL_BYTES / GRANULE + 1] = {
    let mut table = [0; _];
    let (mut granules, mut class) = (0, 0);
    while granules < table.len() {
        if granules * GRANULE > SizeClass::CELL_BYTES[class] as usize {
            class += 1;
        }
        table[granules] = class as u8;
        granules += 1;
    }
    table
};

const fn next_cell_bytes(previous: usize) -> usize {
    if previous < 128 {
        return previous + GRANULE;
    }
    let wanted = (previous + previous / 8) / GRANULE * GRANULE;
    BLOCK_BYTES / (BLOCK_BYTES / wanted) / GRANULE * GRANULE
}

/// A size of cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SizeClass(u8);

impl SizeClass {
    /// How many classes there are.
    pub const COUNT: usize = {
        let (mut count, mut bytes) = (0, 0);
        while bytes < MAX_SMALL_BYTES {
            bytes = next_cell_bytes(bytes);
            count += 1;
        }
        assert!(bytes == MAX_SMALL_BYTES);
        count
    };

    const CELL_BYTES: [u32; Self::COUNT] = {
        let mut sizes = [0; _];
        let (mut class, mut bytes) = (0, 0);
        while class < sizes.len() {
            bytes = next_cell_bytes(bytes);
            sizes[class] = bytes as u32;
            class += 1;
        }
        sizes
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
        Self::CELL_BYTES[self.index()] as usize
    }

    /// How much of a block the class's cells cover.
    pub(crate) const fn block_capacity(self) -> usize {
        BLOCK_BYTES - BLOCK_BYTES % self.cell_bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_small_size_fits_with_little_waste() {
        for bytes in 1..=MAX_SMALL_BYTES {
            let cell = SizeClass::of(bytes).unwrap().cell_bytes();
            if bytes <= 128 {
                assert_eq!(cell, bytes.next_multiple_of(GRANULE));
            } else {
                assert!(bytes <= cell && cell <= bytes + bytes / 3, "{bytes} bytes get a cell of {cell}");
            }
        }
        assert_eq!(SizeClass::of(MAX_SMALL_BYTES + 1), None);
    }
}
