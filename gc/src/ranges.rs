//! Handing out parts of a range of addresses, and taking them back, as the method area and the code cache do.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// It only keeps the books, and touches no memory.
pub struct RangeAllocator {
    /// Nothing here is taken. It ends where the whole range does.
    rest: Range<usize>,
    /// The end of each gap below that, by its start. No two touch.
    gaps: BTreeMap<usize, usize>,
    /// The same gaps, as a size and a start.
    by_size: BTreeSet<(usize, usize)>,
    taken: usize,
}

impl RangeAllocator {
    /// All of `range` is free.
    pub const fn new(range: Range<usize>) -> RangeAllocator {
        RangeAllocator { rest: range, gaps: BTreeMap::new(), by_size: BTreeSet::new(), taken: 0 }
    }

    /// How many bytes are in use.
    pub fn taken(&self) -> usize {
        self.taken
    }

    /// Nothing from here on is in use.
    pub fn frontier(&self) -> usize {
        self.rest.start
    }

    /// Whether [`RangeAllocator::take`] would succeed.
    pub fn has_room(&self, bytes: usize) -> bool {
        bytes <= self.rest.len() || self.by_size.last().is_some_and(|&(size, _)| bytes <= size)
    }

    /// Takes from the smallest gap that will do, and else from the start of what has never been used.
    pub fn take(&mut self, bytes: usize) -> Option<Range<usize>> {
        let start = match self.by_size.range((bytes, 0)..).next().copied() {
            Some((size, start)) => {
                self.remove_gap(start);
                self.add_gap(start + bytes..start + size);
                start
            }
            None if bytes > self.rest.len() => return None,
            None => {
                self.rest.start += bytes;
                self.rest.start - bytes
            }
        };
        self.taken += bytes;
        Some(start..start + bytes)
    }

    /// Frees `range`, which has been taken, and joins it to its free neighbours.
    pub fn give_back(&mut self, mut range: Range<usize>) {
        self.taken -= range.len();
        if let Some(end) = self.remove_gap(range.end) {
            range.end = end;
        }
        if let Some((&start, &end)) = self.gaps.range(..range.start).next_back()
            && end == range.start
        {
            self.remove_gap(start);
            range.start = start;
        }
        if range.end == self.rest.start {
            self.rest.start = range.start;
        } else {
            self.add_gap(range);
        }
    }

    fn add_gap(&mut self, gap: Range<usize>) {
        if !gap.is_empty() {
            self.gaps.insert(gap.start, gap.end);
            self.by_size.insert((gap.len(), gap.start));
        }
    }

    /// Gives its end, if there is one at `start`.
    fn remove_gap(&mut self, start: usize) -> Option<usize> {
        let end = self.gaps.remove(&start)?;
        self.by_size.remove(&(end - start, start));
        Some(end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_are_reused_and_joined() {
        let mut pool = RangeAllocator::new(0..100);
        let [first, second, third, fourth] = [10, 20, 30, 40].map(|bytes| pool.take(bytes).unwrap());
        assert_eq!(pool.take(1), None);
        pool.give_back(third);
        pool.give_back(first);
        assert!(pool.has_room(30) && !pool.has_room(31));
        assert_eq!([pool.take(31), pool.take(8)], [None, Some(0..8)]);
        pool.give_back(second);
        assert_eq!(pool.take(52), Some(8..60));
        [8..60, fourth, 0..8].into_iter().for_each(|chunk| pool.give_back(chunk));
        assert_eq!((pool.taken, pool.take(100)), (0, Some(0..100)));
    }
}
