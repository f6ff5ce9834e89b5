//! Living on after a panic in the compiler: the method stays interpreted, and a new thread takes over.
//!
//! Nothing unwinds, so the old thread sleeps for good. That is safe only while it holds no lock, as it does not from
//! parsing to machine code.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use runtime::threads::ThreadId;
use runtime::{HoldsIds, IdTable, Thread, UnloadedRecords};

use crate::target::Target;

/// Each costs a thread and its memory. After this many, nothing more is compiled.
const MAX_FAILURES: u32 = 16;

#[derive(Default)]
pub struct Recovery {
    failures: AtomicU32,
    at_risk: IdTable<AtRisk>,
}

/// The thread whose panic can be survived, and what it is compiling.
#[derive(Default)]
struct AtRisk(Option<(ThreadId, Target)>);

// SAFETY: the thread has pinned its target.
unsafe impl HoldsIds for AtRisk {
    fn forget(&mut self, _: &UnloadedRecords) {}
}

impl Recovery {
    /// Runs `work` for `target`, which `thread` has taken from the queue.
    pub fn guarded<T>(
        &self,
        thread: &Thread,
        target: Target,
        work: impl FnOnce() -> Result<T, String>,
    ) -> Result<T, String> {
        if self.failures.load(Relaxed) >= MAX_FAILURES {
            return Err("the compiler has failed too often".to_owned());
        }
        self.at_risk.lock().0 = Some((thread.id(), target));
        let result = work();
        self.at_risk.lock().0 = None;
        result
    }

    /// What `thread`, which has panicked, was compiling, if the panic can be survived.
    pub fn take_target(&self, thread: &Thread) -> Option<Target> {
        let (_, target) = self.at_risk.lock().0.take_if(|(id, _)| *id == thread.id())?;
        Some(target)
    }

    pub fn count_failure(&self) {
        self.failures.fetch_add(1, Relaxed);
    }
}
