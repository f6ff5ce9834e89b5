//! Living on after a panic in the compiler: the method stays interpreted, and a new thread takes over.
//!
//! Nothing unwinds, so the old thread sleeps for good. That is safe only while it holds no lock, as it does not from
//! parsing to machine code.

use std::cell::Cell;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use runtime::Thread;

use crate::history::Target;
use crate::{Engine, report};

/// Each costs a thread and its memory. After this many, nothing more is compiled.
const MAX_FAILURES: u32 = 16;
static FAILURES: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static AT_RISK: Cell<Option<Target>> = const { Cell::new(None) };
}

/// Runs `work` for `target`, which the calling thread has taken from the queue.
pub fn guarded<T>(target: Target, work: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    if FAILURES.load(Relaxed) >= MAX_FAILURES {
        return Err("the compiler has failed too often".to_owned());
    }
    AT_RISK.set(Some(target));
    let result = work();
    AT_RISK.set(None);
    result
}

impl Engine {
    pub(crate) fn survive(&'static self, cause: &str) {
        let (Some(target), Some(thread)) = (AT_RISK.take(), Thread::current()) else { return };
        if self.spawn().is_err() {
            return;
        }
        FAILURES.fetch_add(1, Relaxed);
        report(&format!("cortado: the compiler failed on {target}, which stays interpreted: {cause}"));
        self.queue.finish(target, None);
        thread.abandon();
        loop {
            std::thread::park();
        }
    }
}
