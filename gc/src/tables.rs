//! What the collector keeps beside the heap: the cards, and three sets of objects.
//!
//! | set | between collections it holds |
//! | --- | --- |
//! | `marks` | every object that has survived a collection; the other cells are new or free |
//! | `aged` | those of them that have survived only one, and are still young |
//! | `reached` | what [concurrent marking](crate::cycle) has found so far |
//!
//! Marks are sticky: a young collection leaves those of old objects set, and so never traces one. It has to clear those of
//! the aged, and yet know afterwards which they were. For that it borrows `aged`:
//!
//! ```text
//!                      old       aged      new
//! between collections  mark      mark      -
//!                      -         aged      -
//! while tracing        mark      -         -         `aged` holds all that has been marked before
//!                      aged      aged      -
//! if it is reached     mark      mark      mark
//!                      -         -         aged      marked now and not before
//! ```

use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::cards::Cards;
use crate::mapping::Mapping;
use crate::marks::Marks;

pub(crate) struct Tables {
    /// `marks` and `reached`, which change places when concurrent marking ends.
    pair: [Marks; 2],
    current: AtomicUsize,
    pub(crate) aged: Marks,
    pub(crate) cards: Cards,
}

impl Tables {
    pub(crate) fn new(heap: &Mapping) -> io::Result<Tables> {
        let set = || Marks::new(heap.addresses());
        Ok(Tables { pair: [set()?, set()?], current: AtomicUsize::new(0), aged: set()?, cards: Cards::new(heap)? })
    }

    #[inline]
    pub(crate) fn marks(&self) -> &Marks {
        &self.pair[self.current.load(Relaxed) & 1]
    }

    pub(crate) fn reached(&self) -> &Marks {
        &self.pair[!self.current.load(Relaxed) & 1]
    }

    /// Makes what has been reached the marks, and `reached` empty. No object lies past the address `end`.
    pub(crate) fn adopt_reached(&self, end: usize) {
        self.current.fetch_xor(1, Relaxed);
        self.reached().reset(end);
    }

    /// Makes room for the objects below the address `end`.
    pub(crate) fn commit(&self, end: usize) -> io::Result<()> {
        for set in self.sets() {
            set.commit(end)?;
        }
        self.cards.commit(end)
    }

    /// Gives back the memory that serves only `addresses`.
    ///
    /// # Safety
    /// No object lies there, or comes to meanwhile.
    pub(crate) unsafe fn release(&self, addresses: Range<usize>) {
        for set in self.sets() {
            set.release(addresses.clone());
        }
        // SAFETY: by this function's contract.
        unsafe { self.cards.discard(addresses) };
    }

    pub(crate) fn sets(&self) -> [&Marks; 3] {
        [&self.pair[0], &self.pair[1], &self.aged]
    }

    /// Takes the objects in `range` from the first row of the module's table to the second.
    pub(crate) fn unmark_aged(&self, range: Range<usize>) {
        self.marks().combine(&self.aged, range, |marks, aged| [marks & !aged, marks]);
    }

    /// Takes them on to the third.
    pub(crate) fn age_new(&self, range: Range<usize>) {
        self.marks().combine(&self.aged, range, |marks, before| [marks, marks & !before]);
    }
}
