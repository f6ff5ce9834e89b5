//! Thread-local allocation buffers: for each size class, a run of zeroed cells that one thread bumps through.
//!
//! A run is part of a *lease*, a stretch of a block lent to the thread, in which old objects may lie
//! between the runs. Leases start tiny and double with each refill, so that a thread holds memory in
//! proportion to how fast it allocates.

use std::mem::offset_of;
use std::ops::Range;

use crate::marks::Marks;
use crate::reference::Ref;
use crate::size_class::{CHUNK_BYTES, SizeClass};

const FIRST_LEASE_BYTES: usize = 128;
const MAX_DOUBLINGS: u8 = (CHUNK_BYTES / FIRST_LEASE_BYTES).ilog2() as u8;

/// One thread's allocation buffer. It starts empty.
///
/// Compiled code allocates as [`Tlab::allocate`] does, from three 64-bit words for each class:
///
/// ```text
/// object = [tlab + top_offset];  next = object + cell_bytes
/// if next > [tlab + end_offset] { slow path } else { [tlab + top_offset] = next }
/// ```
///
/// For a class known only at run time, add `index * RUN_BYTES` to `tlab`, take the offsets of the class
/// with index 0, and load `cell_bytes` from `cell_bytes_offset`.
#[repr(C)]
pub struct Tlab {
    runs: [Run; SizeClass::COUNT],
    /// The bytes that have been allocated, and what is left of the runs.
    taken: u64,
}

/// Invariant: `top..end` is whole, zeroed cells, and so is whatever is unmarked in the rest of the lease.
#[repr(C)]
struct Run {
    top: usize,
    end: usize,
    cell_bytes: usize,
    /// The lease ends this far after `end`.
    lease_rest: u32,
    doublings: u8,
}

impl Tlab {
    /// The distance between the words of one class and those of the next. A power of two.
    pub const RUN_BYTES: usize = size_of::<Run>();

    pub const fn new() -> Tlab {
        let mut runs = [const { Run { top: 0, end: 0, cell_bytes: 0, lease_rest: 0, doublings: 0 } }; _];
        let mut bytes = 1;
        while let Some(class) = SizeClass::of(bytes) {
            runs[class.index()].cell_bytes = class.cell_bytes();
            bytes = class.cell_bytes() + 1;
        }
        Tlab { runs, taken: 0 }
    }

    /// Where the address of the next free cell of `class` is kept.
    pub const fn top_offset(class: SizeClass) -> usize {
        class.index() * Self::RUN_BYTES + offset_of!(Run, top)
    }

    /// Where the address after the last free cell of `class` is kept.
    pub const fn end_offset(class: SizeClass) -> usize {
        class.index() * Self::RUN_BYTES + offset_of!(Run, end)
    }

    /// Where [`SizeClass::cell_bytes`] is kept.
    pub const fn cell_bytes_offset(class: SizeClass) -> usize {
        class.index() * Self::RUN_BYTES + offset_of!(Run, cell_bytes)
    }

    /// A zeroed cell of at least `bytes`, or `None` when [`Heap::allocate`](crate::Heap::allocate) is due.
    #[inline(always)]
    pub fn allocate(&mut self, bytes: usize) -> Option<Ref> {
        let run = &mut self.runs[SizeClass::of(bytes)?.index()];
        let (object, next) = (run.top, run.top + run.cell_bytes);
        if next > run.end {
            return None;
        }
        run.top = next;
        Ref::from_address(object)
    }

    /// What is left of the current run of `class`.
    pub fn free_bytes(&self, class: SizeClass) -> usize {
        self.runs[class.index()].end - self.runs[class.index()].top
    }

    /// What has been allocated from it, or [beside it](Tlab::count_outside).
    pub fn allocated_bytes(&self) -> u64 {
        self.taken - self.runs.iter().map(|run| (run.end - run.top) as u64).sum::<u64>()
    }

    /// Its owner has got memory in another way.
    pub fn count_outside(&mut self, bytes: usize) {
        self.taken += bytes as u64;
    }

    /// Gives up the unused cells, and tells their size.
    pub(crate) fn retire(&mut self, marks: &Marks) -> usize {
        self.taken = self.allocated_bytes();
        let mut unused = 0;
        for run in &mut self.runs {
            let rest = run.end..run.end + run.lease_rest as usize;
            let old_cells = if rest.is_empty() { 0 } else { marks.count(rest.clone()) };
            unused += rest.end - run.top - old_cells * run.cell_bytes;
            *run = Run { top: 0, end: 0, lease_rest: 0, doublings: run.doublings.saturating_sub(2), ..*run };
        }
        unused
    }

    /// Moves to the next run of free cells in the lease of `class`, and tells whether there is one.
    #[inline]
    pub(crate) fn advance(&mut self, class: SizeClass, marks: &Marks) -> bool {
        let run = &mut self.runs[class.index()];
        let lease_end = run.end + run.lease_rest as usize;
        let Some(free) = free_run(run.end..lease_end, class, marks) else { return false };
        self.taken += free.len() as u64;
        (run.top, run.end, run.lease_rest) = (free.start, free.end, (lease_end - free.end) as u32);
        true
    }

    /// How large the next lease of `class` should be.
    pub(crate) fn appetite(&self, class: SizeClass) -> usize {
        FIRST_LEASE_BYTES << self.runs[class.index()].doublings
    }

    /// Takes over `lease`, whose unmarked cells are zeroed.
    pub(crate) fn accept(&mut self, class: SizeClass, lease: Range<usize>) {
        let run = &mut self.runs[class.index()];
        self.taken -= (run.end - run.top) as u64;
        (run.top, run.end, run.lease_rest) = (lease.start, lease.start, lease.len() as u32);
        run.doublings = MAX_DOUBLINGS.min(run.doublings + 1);
    }
}

const _: () = assert!(Tlab::RUN_BYTES.is_power_of_two());

impl Default for Tlab {
    fn default() -> Tlab {
        Tlab::new()
    }
}

/// The first run of unmarked cells among `cells`. This is all the sweeping that a block gets.
#[inline]
pub(crate) fn free_run(cells: Range<usize>, class: SizeClass, marks: &Marks) -> Option<Range<usize>> {
    let mut start = cells.start;
    while start < cells.end {
        if !marks.is_marked(start) {
            return Some(start..marks.next(start..cells.end));
        }
        start += class.cell_bytes();
    }
    None
}
