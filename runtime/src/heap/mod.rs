//! The heap (JVMS §2.5.3) as Java sees it: objects and arrays, roots, references and `OutOfMemoryError`.
//!
//! The `gc` crate owns the memory. This module tells it what an object looks like and where the roots are.

mod allocation;
mod arraycopy;
mod background;
mod collection;
mod dump;
mod exhaustion;
mod finalization;
mod frame_objects;
mod histogram;
mod model;
mod native_memory;
mod object;
mod paths;
mod place;
mod references;
mod rooted;
mod roots;
mod saving;
mod statistics;
mod survivors;
mod unrooted;

pub use allocation::*;
pub use arraycopy::{arraycopy, copy_elements};
pub(crate) use background::request_deflation;
pub use collection::{collect, collect_explicitly};
pub(crate) use collection::{collect_if, look_for_old_garbage};
pub use dump::{DumpOptions, dump, dump_and_tell};
pub use frame_objects::FrameObjects;
pub use histogram::{Tally, for_each_object, histogram};
pub use native_memory::{make_native_room, note_native_allocation, note_native_release};
pub use object::Object;
use parking_lot::Mutex;
pub use paths::{Holder, Paths, for_each_root};
pub use place::Place;
pub use references::{has_pending_references, take_pending_references, wait_for_pending_references};
pub(crate) use rooted::RootTable;
pub use rooted::{Reference, Rooted};
pub(crate) use roots::push_on_chain;
pub use roots::{Global, GlobalRoot, global_root_counts, keep_for_ever};
pub use saving::settle;
pub(crate) use saving::{SavedHeap, save};
pub use statistics::{Summary, Totals, allocations, reset_peak, send_summaries_to, totals, usage};
pub use survivors::{Fate, Survivors, WeakList};
pub(crate) use unrooted::AtomicObject;
pub use unrooted::Unrooted;

pub(crate) struct Heap {
    memory: gc::Heap,
    /// Those of `memory`, which cannot be asked during a collection.
    addresses: std::ops::Range<usize>,
    roots: Mutex<roots::Roots>,
    regions: Mutex<frame_objects::Regions>,
    pending: references::Pending,
    background: background::Background,
    native_memory: native_memory::NativeMemory,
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
        let memory = gc::Heap::new(config)?;
        Ok(Heap {
            addresses: memory.addresses(),
            memory,
            roots: Mutex::default(),
            regions: Mutex::default(),
            pending: references::Pending::default(),
            background: background::Background::default(),
            native_memory: native_memory::NativeMemory::default(),
            out_of_memory_errors: Mutex::default(),
            totals: Mutex::default(),
            summaries: Mutex::default(),
            created: std::time::Instant::now(),
            has_run_out: Mutex::new(false),
        })
    }
}

pub(crate) fn memory() -> &'static gc::Heap {
    &crate::vm().heap.memory
}
