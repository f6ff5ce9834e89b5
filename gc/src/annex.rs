//! Memory that references can name, and that is no part of a heap.
//!
//! The user may keep objects there that it frees itself. The write barrier works on them, though no collection reads
//! their cards: the user reports what they refer to as roots. No object of a heap may refer to one.

use std::io;
use std::ops::Range;

use crate::mapping::{Access, Mapping};
use crate::{address_map, cards};

pub struct Annex {
    mapping: Mapping,
    /// The addresses up to which it has been taken, and committed.
    taken: usize,
    committed: usize,
}

impl Annex {
    /// Reserves `bytes` of what the heaps have left. At least one heap has been created.
    pub fn new(bytes: usize) -> io::Result<Annex> {
        let mapping = Mapping::at_first_free(address_map::object_starts(bytes), bytes, Access::None)?;
        mapping.refuse_huge_pages();
        let start = mapping.addresses().start;
        Ok(Annex { mapping, taken: start, committed: start })
    }

    /// Gives `bytes` that are zero, for as long as the annex lasts.
    pub fn take(&mut self, bytes: usize) -> Option<Range<usize>> {
        let range = self.taken..self.taken + bytes;
        if range.end > self.mapping.addresses().end {
            return None;
        }
        if range.end > self.committed {
            let end = self.mapping.commit(range.clone()).ok()?;
            cards::commit(range.start..end).ok()?;
            self.committed = end;
        }
        self.taken = range.end;
        Some(range)
    }
}
