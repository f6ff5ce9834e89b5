//! A class's runtime constant pool (JVMS §2.5.5): what each symbolic reference has resolved to so far.
//!
//! Invariant: the first outcome to be recorded stands, whether it is a success or a failure (JVMS §5.4.3). The objects
//! that are recorded here are [kept alive](super::Version::keep_alive) by its version of the class.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::arena::IdSlice;
use crate::{Arena, MethodId, Unrooted};

pub struct RuntimeConstantPool {
    /// For each constant, zero or the bits of its class, field, method or object.
    entries: IdSlice<AtomicU32>,
    /// The outcomes that do not fit in one word.
    linkages: Mutex<FxHashMap<Site, Linkage>>,
}

/// Something that is resolved once.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Site {
    Constant(u16),
    /// A reference to a signature polymorphic method, which also has the method as its entry.
    Polymorphic(u16),
    /// Each `invokedynamic` instruction is a call site of its own.
    Instruction {
        method: u16,
        pc: u32,
    },
    /// The class's own initialisation.
    Initialization,
}

#[derive(Clone, Copy)]
pub(crate) enum Linkage {
    Call { target: MethodId, appendix: Option<Unrooted> },
    Failed(Unrooted),
}

impl RuntimeConstantPool {
    pub(crate) fn new(arena: &Arena, count: usize) -> RuntimeConstantPool {
        RuntimeConstantPool { entries: arena.add_words(count), linkages: Mutex::default() }
    }

    /// Whether the constant at `index` has been resolved with success.
    pub fn is_resolved(&self, index: u16) -> bool {
        self.entry(index).is_some()
    }

    #[inline]
    pub(crate) fn entry(&self, index: u16) -> Option<u32> {
        Some(self.entries.get(usize::from(index))?.load(Acquire)).filter(|&bits| bits != 0)
    }

    /// Records `outcome` unless another came first, and returns the one that stands.
    pub(crate) fn settle(&self, index: u16, outcome: Result<u32, Unrooted>) -> Result<u32, Unrooted> {
        let mut linkages = self.linkages.lock();
        if let Some(&Linkage::Failed(error)) = linkages.get(&Site::Constant(index)) {
            return Err(error);
        }
        if let Some(bits) = self.entry(index) {
            return Ok(bits);
        }
        match outcome {
            Ok(bits) => self.entries[usize::from(index)].store(bits, Release),
            Err(error) => drop(linkages.insert(Site::Constant(index), Linkage::Failed(error))),
        }
        outcome
    }

    pub(crate) fn linkage(&self, site: Site) -> Option<Linkage> {
        self.linkages.lock().get(&site).copied()
    }

    /// Like [`RuntimeConstantPool::settle`].
    pub(crate) fn settle_linkage(&self, site: Site, linkage: Linkage) -> Linkage {
        *self.linkages.lock().entry(site).or_insert(linkage)
    }
}
