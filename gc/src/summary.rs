//! Which pages of the card table may be dirty, so that a young collection need not read the cards of a large heap.
//!
//! The kernel's page table is the summary, and so the barrier has no second store. A page of cards that has stayed
//! clean for a while is given back. The next barrier that touches it faults it in, and the kernel tells which are in.
//!
//! Invariant: a page that the kernel does not have is zero, and so clean.

use std::ops::Range;

use crate::os::{self, PAGE_BYTES};

/// Reading this many pages costs about as much as asking the kernel.
const FEW_PAGES: usize = 32;
/// A page is given back once it has been clean at this many collections in a row. A fault costs as much as those reads.
const PATIENCE: u8 = 8;

#[derive(Default)]
pub(crate) struct Summary {
    /// For each page, how often in a row it has been clean.
    clean_streaks: Vec<u8>,
}

impl Summary {
    /// Calls `clean` with the address of each page of `cards` that may be dirty. It cleans the page, and tells whether
    /// there was anything to clean. Returns the pages to give back.
    pub(crate) fn visit(&mut self, cards: Range<usize>, mut clean: impl FnMut(usize) -> bool) -> Vec<Range<usize>> {
        let pages = cards.clone().step_by(PAGE_BYTES);
        let Some(backed) = (pages.len() > FEW_PAGES).then(|| os::backed_pages(cards)).flatten() else {
            pages.for_each(|page| _ = clean(page));
            return Vec::new();
        };
        self.clean_streaks.resize(pages.len(), 0);
        let mut idle: Vec<Range<usize>> = Vec::new();
        for ((page, streak), _) in pages.zip(&mut self.clean_streaks).zip(backed).filter(|&(_, is_backed)| is_backed) {
            *streak = if clean(page) { 0 } else { *streak + 1 };
            if *streak == PATIENCE {
                *streak = 0;
                match idle.last_mut().filter(|run| run.end == page) {
                    Some(run) => run.end += PAGE_BYTES,
                    None => idle.push(page..page + PAGE_BYTES),
                }
            }
        }
        idle
    }
}
