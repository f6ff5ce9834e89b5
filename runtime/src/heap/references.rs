//! Handing cleared `java.lang.ref.Reference`s to the JDK's Reference Handler thread, chained through `discovered`.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{Condvar, Mutex};

use super::{Reference, Unrooted};
use crate::{Thread, known, vm};

#[derive(Default)]
pub(super) struct Pending {
    head: Mutex<Option<Unrooted>>,
    arrival: Condvar,
    /// How many objects have ever been found due for finalization.
    pub(super) finalizable: AtomicU64,
    /// How many of those somebody has [waited for](super::finalization).
    pub(super) awaited: AtomicU64,
}

impl Pending {
    pub(super) fn head(&self) -> Option<Unrooted> {
        *self.head.lock()
    }

    pub(super) fn add(&self, references: &[(gc::Ref, gc::Strength)]) {
        let mut head = self.head.lock();
        for &(reference, strength) in references {
            // SAFETY: the collector has kept these alive, as it has the earlier head.
            let (reference, rest) = unsafe { (Unrooted(reference).object(), head.map(|rest| rest.object())) };
            if strength == gc::Strength::Final {
                // It keeps its referent, so this is what marks it as no longer active.
                known::REFERENCE_NEXT.set(reference, Some(reference));
                self.finalizable.fetch_add(1, Relaxed);
            }
            known::REFERENCE_DISCOVERED.set(reference, rest);
            *head = Some(reference.unrooted());
        }
        if head.is_some() {
            self.arrival.notify_all();
        }
    }
}

pub fn has_pending_references() -> bool {
    vm().heap.pending.head().is_some()
}

pub fn take_pending_references() -> Reference {
    // SAFETY: it has been a root up to here.
    vm().heap.pending.head.lock().take().map(|head| unsafe { head.root() })
}

pub fn wait_for_pending_references(thread: &Thread) {
    let pending = &vm().heap.pending;
    thread.blocking(|| pending.arrival.wait_while(&mut pending.head.lock(), |head| head.is_none()));
}
