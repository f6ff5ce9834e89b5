//! What the runtime tells those who watch it. An observer can look, but cannot change a run's result.

use std::time::Duration;

use crate::{ClassId, Thread, vm};

pub enum Event<'a> {
    /// A class was defined. `source` is where its loader says that it came from.
    ClassLoaded { class: ClassId, source: Option<&'a str> },
    /// A collection has ended, and the world is still stopped.
    Collected { cause: CollectionCause, collection: &'a gc::Collection, pause: Duration },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CollectionCause {
    AllocationFailure,
    /// `System.gc()`.
    Requested,
}

pub trait Observer: Send + Sync {
    /// It must not allocate in the heap or call Java code.
    fn observe(&self, thread: &Thread, event: &Event);
}

#[inline]
pub(crate) fn emit(thread: &Thread, event: &Event) {
    for observer in &vm().observers {
        observer.observe(thread, event);
    }
}
