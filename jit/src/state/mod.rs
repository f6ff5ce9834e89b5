//! What the compiler keeps from one compilation to the next, which its thread and the running code reach through the
//! VM.

pub mod dependencies;
mod options;
mod queue;
mod recovery;
mod reports;
mod throws;

use std::any::Any;
use std::fs::File;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::time::Instant;

use dependencies::Dependents;
pub use options::Options;
use parking_lot::Mutex;
use queue::Queue;
pub use queue::Task;
use recovery::Recovery;
use reports::create_perf_map;
pub use reports::report;
use runtime::CompilerTotals;
use throws::Throws;

use crate::code::CodeCache;
use crate::history::History;

/// The compiler, as the VM holds it.
pub struct Jit {
    pub(crate) options: Options,
    pub(crate) queue: Queue,
    pub(crate) history: History,
    /// Made, with the compiler's thread, for the first request. Without it everything stays interpreted.
    pub(crate) cache: OnceLock<Option<CodeCache>>,
    pub(crate) dependents: Dependents,
    pub(crate) throws: Throws,
    pub(crate) recovery: Recovery,
    /// The bytes of code since the cache was last swept.
    pub(crate) written: AtomicUsize,
    /// Its figures of the code cache are not kept up.
    pub(crate) totals: Mutex<CompilerTotals>,
    pub(crate) perf_map: Option<File>,
    start: Instant,
}

/// For helpers and threads, which have only the VM to start from.
pub fn engine() -> &'static Jit {
    let compiler: &dyn Any = runtime::vm().compiler.as_deref().expect("the VM has a compiler");
    compiler.downcast_ref().expect("the VM's compiler is this one")
}

impl Jit {
    pub fn new(options: Options) -> Jit {
        Jit {
            perf_map: if options.perf_map { create_perf_map() } else { None },
            options,
            queue: Queue::default(),
            history: History::default(),
            cache: OnceLock::new(),
            dependents: Dependents::default(),
            throws: Throws::default(),
            recovery: Recovery::default(),
            written: AtomicUsize::new(0),
            totals: Mutex::default(),
            start: Instant::now(),
        }
    }

    pub(crate) fn cache(&self) -> Option<&CodeCache> {
        self.cache.wait().as_ref()
    }
}
