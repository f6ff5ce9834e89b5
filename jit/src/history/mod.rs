//! What earlier compilations have shown: which speculations failed, how large each method came out, and which
//! [calls] their code has made.

mod calls;

pub use calls::{CallPath, MAX_TUNINGS, SampledCall};
use runtime::{ClassId, HoldsIds, IdTable, MethodId, StackFrame, UnloadedRecords};
use rustc_hash::{FxHashMap, FxHashSet};

use self::calls::SamplesByMethod;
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
    samples: SamplesByMethod,
}

// SAFETY: it takes each field apart, so none can be left out.
unsafe impl HoldsIds for Tables {
    fn forget(&mut self, unloaded: &UnloadedRecords) {
        let Tables { failures, deoptimized, sizes, samples } = self;
        failures.retain(|blame| !unloaded.has(blame.method));
        deoptimized.retain(|&method| !unloaded.has(method));
        sizes.retain(|&method, _| !unloaded.has(method));
        samples.retain(|&method, _| !unloaded.has(method));
        for samples in samples.values_mut() {
            samples.forget(unloaded);
        }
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

    /// A sample is not worth waiting for, so it is dropped if another thread is here.
    pub fn note_call(&self, path: CallPath, receiver: Option<ClassId>) {
        if let Some(mut tables) = self.0.try_lock() {
            tables.samples.entry(path[0].method).or_default().add(path, receiver);
        }
    }

    /// What the code of the first method of `path` has met there, if it often makes that call. The classes are pinned.
    pub fn busy_call(&self, path: &[StackFrame]) -> Option<SampledCall> {
        let mut call = self.0.lock().samples.get(&path[0].method)?.of_busy_call(path)?.clone();
        call.receivers.retain(|(class, _)| class.pin());
        Some(call)
    }

    pub fn tunings(&self, method: MethodId) -> u8 {
        self.0.lock().samples.get(&method).map_or(0, |samples| samples.tunings)
    }

    /// Notes that the method has been tuned at least so often.
    pub fn note_tunings(&self, method: MethodId, tunings: u8) {
        let mut tables = self.0.lock();
        let samples = tables.samples.entry(method).or_default();
        samples.tunings = samples.tunings.max(tunings);
    }

    /// Zero if the method has not been compiled.
    pub fn compiled_size(&self, method: MethodId) -> usize {
        self.0.lock().sizes.get(&method).copied().unwrap_or(0)
    }
}
