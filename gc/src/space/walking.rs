//! Finding the objects at an address, on a card, or in the whole heap. The world is stopped.

use std::ops::Range;

use super::Space;
use crate::census::Occupied;
use crate::marks::Marks;
use crate::os::PAGE_BYTES;
use crate::reference::Ref;
use crate::tables::Tables;

impl Space {
    /// Whether an object starts at `object`. It may be asked while the aged objects are unmarked.
    #[inline]
    pub(crate) fn holds(&self, object: Ref, tables: &Tables) -> bool {
        let address = object.address();
        if !self.pages.mapping().addresses().contains(&address) {
            return false;
        }
        if tables.marks().is_marked(address) || tables.aged.is_marked(address) {
            return true;
        }
        let is_lent = match self.blocks.containing(address) {
            Some(block) => block.lent().contains(&address) && block.cell_containing(address) == address,
            None => self.large.contains_key(&address),
        };
        is_lent && has_header(address)
    }

    /// Calls `action` with each object of `set` that overlaps `range`, which lies within one chunk. The set has no
    /// object that is new.
    #[inline]
    pub(crate) fn for_each_overlapping(&self, range: Range<usize>, set: &Marks, mut action: impl FnMut(Ref)) {
        match self.blocks.containing(range.start) {
            Some(block) if block.kept_cells == 0 => {}
            Some(block) => set.for_each_object(block.cell_containing(range.start)..range.end, action),
            None => {
                for start in self.large_objects(range).filter(|&start| set.is_marked(start)) {
                    action(Ref::to_cell(start));
                }
            }
        }
    }

    /// Whether an object that has survived a collection may overlap `range`, which lies within one chunk.
    #[inline]
    pub(crate) fn has_marked(&self, range: Range<usize>, tables: &Tables) -> bool {
        match self.blocks.containing(range.start) {
            Some(block) => block.kept_cells > 0,
            None => {
                self.large_objects(range).any(|start| tables.marks().is_marked(start) || tables.aged.is_marked(start))
            }
        }
    }

    /// Whether an aged object overlaps `range`, which lies within one chunk. They have been unmarked.
    #[inline]
    pub(crate) fn has_aged(&self, range: Range<usize>, tables: &Tables) -> bool {
        if self.blocks.containing(range.start).is_some_and(|block| block.aged_cells == 0) {
            return false;
        }
        let mut found = false;
        self.for_each_overlapping(range, &tables.aged, |object| found |= !tables.marks().is_marked(object.address()));
        found
    }

    /// Calls `action` with every object, reachable or not.
    #[inline]
    pub(crate) fn for_each_object(&self, marks: &Marks, mut action: impl FnMut(Ref)) {
        for block in self.blocks.iter() {
            marks.for_each_object(block.lent().end..block.addresses().end, &mut action);
            for cell in block.lent().step_by(block.class.cell_bytes()).filter(|&cell| has_header(cell)) {
                action(Ref::to_cell(cell));
            }
        }
        for &start in self.large.keys().filter(|&&start| has_header(start)) {
            action(Ref::to_cell(start));
        }
    }

    /// Overwrites the objects that are not marked, so that a use of one fails at once, and not when its cell is reused.
    pub(crate) fn poison_dead(&self, marks: &Marks) {
        for block in self.blocks.iter() {
            for cell in (0..block.class.block_cells()).map(|index| block.cell(index)) {
                if !marks.is_marked(cell) {
                    // SAFETY: no live object uses it.
                    unsafe { poison(cell, block.class.cell_bytes()) };
                }
            }
        }
        for &start in self.large.keys().filter(|&&start| !marks.is_marked(start)) {
            // SAFETY: as above.
            unsafe { poison(start, PAGE_BYTES) };
        }
    }

    pub(crate) fn occupied(&self, tables: &Tables) -> impl Iterator<Item = Occupied> {
        let blocks = self.blocks.iter().map(|block| {
            let cell_bytes = block.class.cell_bytes();
            Occupied {
                addresses: block.addresses(),
                old_bytes: usize::from(block.kept_cells - block.aged_cells) * cell_bytes,
                aged_bytes: usize::from(block.aged_cells) * cell_bytes,
                new_bytes: block.lent().len() - tables.marks().count(block.lent()) * cell_bytes,
            }
        });
        blocks.chain(self.large.iter().map(|(&start, &end)| {
            let size_if_in = |set: &Marks| if set.is_marked(start) { end - start } else { 0 };
            let kept_bytes = size_if_in(tables.marks());
            let aged_bytes = size_if_in(&tables.aged);
            Occupied {
                addresses: start..end,
                old_bytes: kept_bytes - aged_bytes,
                aged_bytes,
                new_bytes: end - start - kept_bytes,
            }
        }))
    }

    /// The addresses of the large objects whose pages overlap `range`.
    fn large_objects(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        self.large.range(..range.end).rev().take_while(move |&(_, &end)| end > range.start).map(|(&start, _)| start)
    }
}

/// # Safety
/// No live object uses these bytes, which are zeroed before they are lent again.
pub(super) unsafe fn poison(cell: usize, bytes: usize) {
    /// As a class, a reference or a length, four of these lead outside all that is mapped.
    const POISON: u8 = 0xdd;
    // SAFETY: by this function's contract.
    unsafe {
        if has_header(cell) && (cell as *const [u8; 4]).read() != [POISON; 4] {
            (cell as *mut u8).write_bytes(POISON, bytes);
        }
    }
}

#[inline]
fn has_header(cell: usize) -> bool {
    // SAFETY: this module passes only cells of its own heap, while the world is stopped.
    unsafe { (cell as *const u32).read() != 0 }
}
