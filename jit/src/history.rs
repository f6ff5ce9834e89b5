//! What earlier compilations have shown: which speculations failed, and how large each method came out.

use parking_lot::RwLock;
use runtime::{Doomed, MethodId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::Reason;

/// The instruction whose guard failed, and what it had assumed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Blame {
    pub method: MethodId,
    pub pc: u32,
    pub reason: Reason,
}

#[derive(Default)]
pub struct History {
    failures: RwLock<FxHashSet<Blame>>,
    deoptimized: RwLock<FxHashSet<MethodId>>,
    /// In nodes.
    sizes: RwLock<FxHashMap<MethodId, usize>>,
}

impl History {
    pub fn forget(&self, doomed: &Doomed) {
        self.failures.write().retain(|blame| !doomed.has(blame.method));
        self.deoptimized.write().retain(|&method| !doomed.has(method));
        self.sizes.write().retain(|&method, _| !doomed.has(method));
    }

    pub fn note_failure(&self, blame: Blame) {
        self.failures.write().insert(blame);
    }

    pub fn has_failed(&self, method: MethodId, pc: u32, reason: Reason) -> bool {
        self.failures.read().contains(&Blame { method, pc, reason })
    }

    /// Notes the methods whose frames a deoptimisation has rebuilt.
    pub fn note_deoptimized(&self, methods: impl Iterator<Item = MethodId>) {
        self.deoptimized.write().extend(methods);
    }

    pub fn has_deoptimized(&self, method: MethodId) -> bool {
        self.deoptimized.read().contains(&method)
    }

    pub fn note_size(&self, method: MethodId, nodes: usize) {
        self.sizes.write().insert(method, nodes);
    }

    /// Zero if the method has not been compiled.
    pub fn compiled_size(&self, method: MethodId) -> usize {
        self.sizes.read().get(&method).copied().unwrap_or(0)
    }
}
