//! The address range that all arenas share, handed out in chunks.
//!
//! Invariant: memory that is not taken is zero.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Range;
use std::sync::OnceLock;

use gc::{Access, Mapping, address_map};
use parking_lot::Mutex;

use crate::os;

/// The range is as large as this, unless the program that embeds the VM has some of these addresses for itself.
const LARGEST: usize = 1 << 30;
const SMALLEST: usize = 128 << 20;
pub(super) const ALIGNMENT: usize = 256;
/// The JDK's boot alone fills this much.
const BOOT_BYTES: usize = 4 << 20;

static MAPPING: OnceLock<Mapping> = OnceLock::new();
static POOL: Mutex<Pool> = Mutex::new(Pool::new(0..0));

/// Reserves the largest range that is to be had.
pub(crate) fn reserve() -> io::Result<()> {
    let mut bytes = LARGEST;
    let mapping = loop {
        match Mapping::at_first_free(address_map::record_starts(bytes), bytes, Access::None) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists && bytes > SMALLEST => {
                bytes -= address_map::LOW_STEP
            }
            attempt => break attempt?,
        }
    };
    mapping.prefer_huge_pages(0..BOOT_BYTES);
    *POOL.lock() = Pool::new(mapping.addresses());
    MAPPING.set(mapping).map_err(|_| io::Error::other("a process can hold only one VM"))
}

pub(crate) fn addresses() -> Range<usize> {
    MAPPING.get().map_or(0..0, Mapping::addresses)
}

pub(crate) fn bytes_taken() -> usize {
    POOL.lock().taken
}

/// At least `bytes`, which are more than none.
pub(super) fn take(bytes: usize) -> Range<usize> {
    let mut pool = POOL.lock();
    let (Some(mapping), Some(chunk)) = (MAPPING.get(), pool.take(bytes.next_multiple_of(ALIGNMENT))) else {
        crate::fatal(format_args!("the method area is full: classes may take {} MiB in all", addresses().len() >> 20))
    };
    if chunk.end > pool.committed {
        let committed = mapping.commit(pool.committed..chunk.end);
        pool.committed = committed.unwrap_or_else(|error| crate::fatal(format_args!("no memory for classes: {error}")));
    }
    chunk
}

/// # Safety
/// The chunks are taken, in the order of their addresses, and nothing uses them any more.
pub(super) unsafe fn give_back(chunks: &[Range<usize>]) {
    for run in chunks.chunk_by(|one, next| one.end == next.start) {
        let run = run[0].start..run[run.len() - 1].end;
        // SAFETY: by this function's contract.
        unsafe { os::discard(run.clone()) };
        POOL.lock().give_back(run);
    }
}

struct Pool {
    /// Nothing here is taken. It ends where the range does.
    rest: Range<usize>,
    /// The end of each gap below that, by its start. No two touch.
    gaps: BTreeMap<usize, usize>,
    /// The same gaps, as a size and a start.
    by_size: BTreeSet<(usize, usize)>,
    taken: usize,
    /// The address up to which the range is writable.
    committed: usize,
}

impl Pool {
    const fn new(range: Range<usize>) -> Pool {
        Pool { committed: range.start, rest: range, gaps: BTreeMap::new(), by_size: BTreeSet::new(), taken: 0 }
    }

    /// From the smallest gap that will do.
    fn take(&mut self, bytes: usize) -> Option<Range<usize>> {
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

    fn give_back(&mut self, mut range: Range<usize>) {
        self.taken -= range.len();
        range.end = self.remove_gap(range.end).unwrap_or(range.end);
        if let Some((&start, _)) = self.gaps.range(..range.start).next_back().filter(|&(_, &end)| end == range.start) {
            self.remove_gap(start);
            range.start = start;
        }
        if range.end == self.rest.start { self.rest.start = range.start } else { self.add_gap(range) }
    }

    fn add_gap(&mut self, gap: Range<usize>) {
        if !gap.is_empty() {
            self.gaps.insert(gap.start, gap.end);
            self.by_size.insert((gap.len(), gap.start));
        }
    }

    /// Gives its end.
    fn remove_gap(&mut self, start: usize) -> Option<usize> {
        self.gaps.remove(&start).inspect(|end| _ = self.by_size.remove(&(end - start, start)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_are_reused_and_joined() {
        let mut pool = Pool::new(0..100);
        let [first, second, third, fourth] = [10, 20, 30, 40].map(|bytes| pool.take(bytes).unwrap());
        assert_eq!(pool.take(1), None);
        pool.give_back(third);
        pool.give_back(first);
        assert_eq!([pool.take(31), pool.take(8)], [None, Some(0..8)]);
        pool.give_back(second);
        assert_eq!(pool.take(52), Some(8..60));
        [8..60, fourth, 0..8].into_iter().for_each(|chunk| pool.give_back(chunk));
        assert_eq!((pool.taken, pool.take(100)), (0, Some(0..100)));
    }
}
