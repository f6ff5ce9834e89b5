//! The heap's part of a [saved VM](crate::saved).

use std::fs::File;
use std::io;
use std::ops::Range;

use gc::CollectionKind;

use super::roots::Roots;
use super::{Heap, Object, collect_if, has_pending_references};
use crate::events::CollectionCause;
use crate::{Thread, known, vm};

known! {
    REFERENCE = "java/lang/ref/Reference" {
        method PROCESS_PENDING = "processPendingReferences" "()V";
    }
}

pub(crate) struct SavedHeap {
    pub(crate) image: gc::Image,
    roots: Roots,
    out_of_memory_errors: Vec<&'static Object>,
}

/// Frees all that is dead. The caller does the work of the Reference Handler, which has not been started.
pub fn settle(thread: &Thread) {
    loop {
        collect_if(thread, CollectionKind::Compacting, CollectionCause::Requested, || true);
        if !has_pending_references() {
            return;
        }
        PROCESS_PENDING.call(thread, &[]).expect("it only puts references in their queues");
    }
}

/// Takes the heap's roots from it.
pub(crate) fn save(thread: &Thread) -> SavedHeap {
    settle(thread);
    let heap = &vm().heap;
    SavedHeap {
        image: heap.memory.image(),
        roots: std::mem::take(&mut heap.roots.lock()),
        out_of_memory_errors: std::mem::take(&mut heap.out_of_memory_errors.lock()),
    }
}

impl Heap {
    /// # Safety
    /// As for [`gc::Heap::adopt`].
    pub(crate) unsafe fn adopt(&self, saved: SavedHeap, file: &File, part: Range<usize>) -> io::Result<()> {
        // SAFETY: by this function's contract.
        unsafe { self.memory.adopt(&saved.image, file, part) }?;
        *self.roots.lock() = saved.roots;
        *self.out_of_memory_errors.lock() = saved.out_of_memory_errors;
        Ok(())
    }
}
