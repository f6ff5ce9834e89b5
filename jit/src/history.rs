//! What earlier compilations have shown: which speculations failed, and how large each method came out.

use runtime::{HoldsIds, IdTable, MethodId, UnloadedRecords};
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
pub struct History(IdTable<Tables>);

#[derive(Default)]
struct Tables {
    failures: FxHashSet<Blame>,
    deoptimized: FxHashSet<MethodId>,
    /// In nodes.
    sizes: FxHashMap<MethodId, usize>,
}

// SAFETY: it takes each field apart, so none can be left out.
unsafe impl HoldsIds for Tables {
    fn forget(&mut self, unloaded: &UnloadedRecords) {
        let Tables { failures, deoptimized, sizes } = self;
        failures.retain(|blame| !unloaded.has(blame.method));
        deoptimized.retain(|&method| !unloaded.has(method));
        sizes.retain(|&method, _| !unloaded.has(method));
    }
}

impl History {
    pub fn note_failure(&self, blame: Blame) {
        self.0.lock().failures.insert(blame);
    }

    pub fn has_failed(&self, method: MethodId, pc: u32, reason: Reason) -> bool {
        self.0.lock().failures.contains(&Blame { method, pc, reason })
    }

    /// Notes the methods whose frames a deoptimisation has rebuilt.
    pub fn note_deoptimized(&self, methods: impl Iterator<Item = MethodId>) {
        self.0.lock().deoptimized.extend(methods);
    }

    pub fn has_deoptimized(&self, method: MethodId) -> bool {
        self.0.lock().deoptimized.contains(&method)
    }

    pub fn note_size(&self, method: MethodId, nodes: usize) {
        self.0.lock().sizes.insert(method, nodes);
    }

    /// Zero if the method has not been compiled.
    pub fn compiled_size(&self, method: MethodId) -> usize {
        self.0.lock().sizes.get(&method).copied().unwrap_or(0)
    }
}
