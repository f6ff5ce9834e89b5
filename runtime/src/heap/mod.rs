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
mod place;
mod references;
mod rooted;
mod roots;
mod unrooted;

pub use allocation::*;
pub use arraycopy::{arraycopy, copy_elements};
pub(crate) use collection::collect_if;
pub use collection::{Summary, Totals, allocations, collect, reset_peak, send_summaries_to, totals, usage};
pub use dump::dump;
pub use frame_objects::FrameObjects;
pub use histogram::{Tally, for_each_object, histogram};
pub use object::Object;
use parking_lot::Mutex;
pub use place::Place;
pub use references::{has_pending_references, take_pending_references, wait_for_pending_references};
pub(crate) use rooted::RootTable;
pub use rooted::{Reference, Rooted};
pub(crate) use roots::push_on_chain;
pub use roots::{Global, GlobalRoot, keep_for_ever};
pub(crate) use unrooted::AtomicObject;
pub use unrooted::Unrooted;

pub(crate) struct Heap {
    memory: gc::Heap,
    /// Those of `memory`, which cannot be asked during a collection.
    addresses: std::ops::Range<usize>,
    roots: Mutex<roots::Roots>,
    regions: Mutex<frame_objects::Regions>,
    pending: references::Pending,
    /// Errors that were made while there was room. The first is never used up, and has no stack trace.
    out_of_memory_errors: Mutex<Vec<&'static Object>>,
    totals: Mutex<Totals>,
    summaries: Mutex<Option<std::sync::mpsc::SyncSender<Summary>>>,
    /// The zero of the soft references' clock.
    created: std::time::Instant,
    /// Whether what the options ask for at the first `OutOfMemoryError` has been done.
    has_run_out: Mutex<bool>,
}

impl Heap {
    pub(crate) fn new(config: gc::Config) -> Result<Heap, gc::CreateError> {
        let (roots, regions, pending, out_of_memory_errors, totals, summaries) = Default::default();
        let (memory, created, has_run_out) = (gc::Heap::new(config)?, std::time::Instant::now(), Mutex::new(false));
        let addresses = memory.addresses();
        Ok(Heap {
            memory,
            addresses,
            roots,
            regions,
            pending,
            out_of_memory_errors,
            totals,
            summaries,
            created,
            has_run_out,
        })
    }
}

pub(crate) fn memory() -> &'static gc::Heap {
    &crate::vm().heap.memory
}
