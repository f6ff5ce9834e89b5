//! The write barrier and its card table, which tell a young collection, and concurrent marking, where old objects
//! have changed.
//!
//! One table serves every heap of the process. It stays at one low address, so that compiled code
//! dirties a card with a shift and one store. A card stands for the address of the slot, not of its
//! object, so only the changed part of a large array is scanned.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicUsize};
use std::{io, iter};

use parking_lot::Mutex;

use crate::address_map::{self, OBJECTS};
use crate::mapping::{Access, Mapping};
use crate::os::{self, PAGE_BYTES};
use crate::size_class::CHUNK_BYTES;
use crate::summary::Summary;

/// A card covers `1 << CARD_SHIFT` bytes of heap.
pub const CARD_SHIFT: u32 = 9;
/// What the barrier stores. A clean card is zero.
pub const DIRTY: u8 = 1;

const TABLE_BYTES: usize = OBJECTS.end >> CARD_SHIFT;
const _: () = assert!(CHUNK_BYTES >> CARD_SHIFT == u64::BITS as usize, "a chunk's cards make one mask");

static TABLE_START: AtomicUsize = AtomicUsize::new(0);

/// The address of the table, which is below 2 GiB, once a heap has been created. The card of `slot` is the byte at
/// `card_table() + (slot >> CARD_SHIFT)`.
#[inline(always)]
pub fn card_table() -> usize {
    TABLE_START.load(Relaxed)
}

pub(crate) fn table_addresses() -> Range<usize> {
    card_table()..card_table() + TABLE_BYTES
}

/// Records a store of a reference to `slot_address`.
///
/// # Safety
/// `slot_address` is in an object of a heap, or in what has been taken of an [`Annex`](crate::Annex).
#[inline(always)]
pub unsafe fn write_barrier(slot_address: usize) {
    debug_assert!(slot_address < OBJECTS.end);
    // SAFETY: an object's cards are committed. Running threads touch it only atomically.
    unsafe { AtomicU8::from_ptr(card(slot_address) as *mut u8) }.store(DIRTY, Relaxed);
}

/// Records stores of references anywhere in `address..address + bytes`.
///
/// # Safety
/// As [`write_barrier`], for the whole range.
#[inline]
pub unsafe fn write_barrier_range(address: usize, bytes: usize) {
    if bytes > 0 {
        for index in address >> CARD_SHIFT..((address + bytes - 1) >> CARD_SHIFT) + 1 {
            // SAFETY: the caller's promise.
            unsafe { write_barrier(index << CARD_SHIFT) };
        }
    }
}

#[inline(always)]
fn card(address: usize) -> usize {
    card_table() + (address >> CARD_SHIFT)
}

fn place_table() -> io::Result<Mapping> {
    let table = Mapping::at_first_free(address_map::card_table_starts(TABLE_BYTES), TABLE_BYTES, Access::Read)?;
    table.refuse_huge_pages();
    TABLE_START.store(table.addresses().start, Relaxed);
    Ok(table)
}

static MAPPED: Mutex<Option<Mapping>> = Mutex::new(None);

/// Makes room to dirty the cards of `addresses`.
pub(crate) fn commit(addresses: Range<usize>) -> io::Result<()> {
    let table = MAPPED.lock();
    table.as_ref().expect("a heap has been created").commit(card(addresses.start)..card(addresses.end)).map(drop)
}

/// # Safety
/// None of `cards` has to stay dirty, and no barrier touches them meanwhile.
unsafe fn discard(cards: Range<usize>) {
    // SAFETY: by this function's contract.
    unsafe { MAPPED.lock().as_ref().expect("a heap has been created").discard(cards) };
}

/// One heap's share of the table. Its methods are for use while the world is stopped.
pub(crate) struct Cards {
    heap: Range<usize>,
    summary: Mutex<Summary>,
}

impl Cards {
    /// Maps the table if this is the first heap, and cleans what an earlier heap left at these addresses.
    pub(crate) fn new(heap: &Mapping) -> io::Result<Cards> {
        let heap = heap.addresses();
        match &mut *MAPPED.lock() {
            // SAFETY: these cards belong to `heap`, which holds no object yet.
            Some(table) => unsafe { table.discard(card(heap.start)..card(heap.end)) },
            unmapped => *unmapped = Some(place_table()?),
        }
        Ok(Cards { heap, summary: Mutex::default() })
    }

    /// Makes room to dirty the cards of the heap below the address `end`.
    pub(crate) fn commit(&self, end: usize) -> io::Result<()> {
        commit(self.heap.start..end)
    }

    /// Makes the card of `address` dirty again.
    pub(crate) fn soil(&self, address: usize) {
        assert!(self.heap.contains(&address));
        // SAFETY: a card that has been dirty is committed.
        unsafe { write_barrier(address) };
    }

    /// Gives back the whole pages among the cards of `addresses`.
    ///
    /// # Safety
    /// No object lies there, or comes to meanwhile. The world need not be stopped.
    pub(crate) unsafe fn discard(&self, addresses: Range<usize>) {
        if let Some(pages) = os::whole_pages(card(addresses.start)..card(addresses.end)) {
            // SAFETY: by this function's contract.
            unsafe { discard(pages) };
        }
    }

    pub(crate) fn is_dirty(&self, address: usize) -> bool {
        assert!(self.heap.contains(&address));
        // SAFETY: the table is mapped and covers the heap.
        unsafe { (card(address) as *const u8).read() == DIRTY }
    }

    /// Cleans the cards of the heap up to the address `end`, and calls `action` with each range that was dirty. None
    /// crosses the boundary of a chunk.
    #[inline]
    pub(crate) fn clean(&self, end: usize, mut action: impl FnMut(Range<usize>)) {
        let idle = self.summary.lock().visit(card(self.heap.start)..card(end), |page| {
            let (first, mut was_dirty) = ((page - card_table()) << CARD_SHIFT, false);
            for chunk in (first..end.min(first + (PAGE_BYTES << CARD_SHIFT))).step_by(CHUNK_BYTES) {
                for dirty in self.take_dirty(chunk) {
                    was_dirty = true;
                    action(dirty);
                }
            }
            was_dirty
        });
        for pages in idle {
            // SAFETY: these cards are this heap's, and clean.
            unsafe { discard(pages) };
        }
    }

    /// Cleans the cards of the chunk at `chunk`, and yields the ranges that were dirty.
    #[inline]
    fn take_dirty(&self, chunk: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        /// Multiplying by this gathers the low bits of eight bytes in the top byte.
        const GATHER: u64 = 0x0102_0408_1020_4080;
        assert!(self.heap.contains(&chunk) && chunk.is_multiple_of(CHUNK_BYTES));
        // SAFETY: the table is mapped and covers the heap; a chunk's cards are 64 aligned bytes.
        let words = unsafe { &*(card(chunk) as *const [u64; 8]) };
        let mut dirty = 0;
        if words.iter().fold(0, |any, word| any | word) != 0 {
            dirty = words.iter().rev().fold(0, |mask, word| mask << 8 | word.wrapping_mul(GATHER) >> 56);
            // SAFETY: as above, and no barrier runs while the world is stopped.
            unsafe { os::zero(card(chunk)..card(chunk + CHUNK_BYTES)) };
        }
        iter::from_fn(move || {
            if dirty == 0 {
                return None;
            }
            let start = dirty.trailing_zeros();
            let end = start + (dirty >> start).trailing_ones();
            dirty &= u64::MAX.unbounded_shl(end);
            Some(chunk + ((start as usize) << CARD_SHIFT)..chunk + ((end as usize) << CARD_SHIFT))
        })
    }
}
