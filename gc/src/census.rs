//! Looking at a heap without changing it: where its memory is, and which objects it holds.

use std::ops::Range;

use crate::heap::Heap;
use crate::reference::Ref;

/// A block, or the pages of a large object.
pub struct Occupied {
    pub addresses: Range<usize>,
    pub old_bytes: usize,
    /// The young objects that have survived a collection.
    pub aged_bytes: usize,
    /// The cells that have been lent to threads since the last collection.
    pub new_bytes: usize,
}

/// What threads have taken from the heap so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Allocations {
    pub refills: u64,
    pub refill_bytes: u64,
    /// The part of the refills that was still unused when its buffer was retired.
    pub wasted_bytes: u64,
    pub large_objects: u64,
    pub large_bytes: u64,
}

impl Heap {
    /// The address space that is reserved for objects.
    pub fn addresses(&self) -> Range<usize> {
        self.state.lock().space.pages.mapping().addresses()
    }

    /// The address space of the collector's tables, each with its name.
    pub fn tables(&self) -> impl Iterator<Item = (&'static str, Range<usize>)> {
        let marks = self.tables.sets().map(|set| ("marks", set.addresses()));
        marks.into_iter().chain([("cards", crate::cards::table_addresses())])
    }

    pub fn allocations(&self) -> Allocations {
        self.state.lock().space.allocations
    }

    /// Calls `action`, which must not allocate from this heap, with each part that is in use.
    pub fn for_each_occupied(&self, action: impl FnMut(Occupied)) {
        self.state.lock().space.occupied(&self.tables).for_each(action);
    }

    /// Calls `action` with every object that no collection has found dead. What such an object names is one too.
    ///
    /// # Safety
    /// No thread allocates until this returns, and every object has its header.
    pub unsafe fn for_each_object(&self, action: impl FnMut(Ref)) {
        self.state.lock().space.for_each_object(self.tables.marks(), action);
    }
}
