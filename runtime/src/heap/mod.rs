//! The heap (JVMS §2.5.3) as Java sees it: objects and arrays, roots, references and `OutOfMemoryError`.
//!
//! The `gc` crate owns the memory. This module tells it what an object looks like and where the roots are.

mod allocation;
mod arraycopy;
mod collection;
mod dump;
mod exhaustion;
mod frame_objects;
mod histogram;
mod object;
mod references;
mod roots;

pub use allocation::*;
pub use arraycopy::{arraycopy, copy_elements};
pub(crate) use collection::collect_if;
pub use collection::{Summary, Totals, allocations, collect, reset_peak, send_summaries_to, totals, usage};
pub use dump::dump;
pub use frame_objects::FrameObjects;
pub use histogram::{Tally, for_each_object, histogram};
pub use object::{AtomicObject, Object, Place};
use parking_lot::Mutex;
pub use references::{has_pending_references, take_pending_references, wait_for_pending_references};
pub(crate) use roots::push_on_chain;
pub use roots::{GlobalRoot, keep_for_ever};

pub(crate) struct Heap {
    memory: gc::Heap,
    roots: Mutex<roots::Roots>,
    regions: Mutex<frame_objects::Regions>,
    pending: references::Pending,
    /// Errors that were made while there was room. The first is never used up, and has no stack trace.
    out_of_memory_errors: Mutex<Vec<Object>>,
    totals: Mutex<Totals>,
    summaries: Mutex<Option<std::sync::mpsc::SyncSender<Summary>>>,
}

impl Heap {
    pub(crate) fn new(config: gc::Config) -> Result<Heap, gc::CreateError> {
        let (roots, regions, pending, out_of_memory_errors, totals, summaries) = Default::default();
        Ok(Heap { memory: gc::Heap::new(config)?, roots, regions, pending, out_of_memory_errors, totals, summaries })
    }
}

pub(crate) fn memory() -> &'static gc::Heap {
    &crate::vm().heap.memory
}
