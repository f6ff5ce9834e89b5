//! Machine code once it is installed: the cache that holds it, and its frames on the threads' stacks.

mod cache;
pub mod chosen_frames;
mod frames;
pub mod freezing;
mod x86_64;

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32};

pub use cache::{CodeCache, Thunk};
pub use frames::{CompiledFrame, frames, frames_of, local_in};
use runtime::heap::GlobalRoot;
use runtime::{MethodId, StackFrame, Unrooted};

use crate::machine::{Exits, MachineCode, Record, Safepoints};
use crate::target::Target;

/// One compilation in the cache.
pub struct Code {
    pub target: Target,
    pub addresses: Range<usize>,
    pub has_loops: bool,
    /// How often its method had been tuned, and how many of its calls have been sampled since.
    pub tunings: u8,
    pub samples: AtomicU32,
    /// How much its deoptimisations have cost so far.
    pub penalty: AtomicU32,
    /// The objects that it names, and the mirrors of the classes that it relies on.
    pub dependencies: Box<[Unrooted]>,
    pub sources: Sources,
    /// Whether its frames have been told to leave it, which frozen ones learn only when they are thawed.
    pub is_evicted: AtomicBool,
    /// See [`freezing`].
    anchor: OnceLock<GlobalRoot>,
    pub exits: Exits,
    safepoints: Safepoints,
}

// SAFETY: its ids are followed only while it is installed or has a frame, and its dependencies keep them valid till then.
unsafe impl Send for Code {}
// SAFETY: as above.
unsafe impl Sync for Code {}

/// What is known of a compilation, beside its machine code.
pub struct Provenance {
    pub target: Target,
    pub dependencies: Box<[Unrooted]>,
    pub sources: Sources,
    pub has_loops: bool,
    pub tunings: u8,
}

/// The bytecode that a compilation has read. Its ids are only compared.
#[derive(Default)]
pub struct Sources {
    /// The [epoch](runtime::method_area::epoch) in which it did.
    pub epoch: u32,
    /// The methods that the code stands for.
    pub methods: Box<[MethodId]>,
    /// Those that it trusts not to keep an object which is on its stack.
    pub borrowers: Box<[MethodId]>,
}

impl Sources {
    pub fn all(&self) -> impl Iterator<Item = MethodId> {
        self.methods.iter().chain(&self.borrowers).copied()
    }
}

impl Code {
    /// What one of its methods has become: a retired copy, if its class has been redefined since.
    pub fn as_compiled(&self, method: MethodId) -> MethodId {
        method.as_of(self.sources.epoch).expect("code with a frame keeps its versions alive")
    }

    fn record_at(&self, return_address: usize) -> &Record {
        self.safepoints.at((return_address - self.addresses.start) as u32)
    }

    /// Those that a frame stands for at a safepoint, innermost first.
    fn java_frames<'a>(&'a self, record: &'a Record) -> impl Iterator<Item = StackFrame> {
        self.safepoints.java_frames(record).map(|frame| StackFrame { method: self.as_compiled(frame.method), ..frame })
    }

    fn new(start: usize, machine: MachineCode, provenance: Provenance) -> Code {
        let Provenance { target, dependencies, sources, has_loops, tunings } = provenance;
        let MachineCode { bytes, safepoints, exits, .. } = machine;
        Code {
            target,
            addresses: start..start + bytes.len(),
            has_loops,
            tunings,
            samples: AtomicU32::new(0),
            penalty: AtomicU32::new(0),
            sources,
            dependencies,
            is_evicted: AtomicBool::new(false),
            anchor: OnceLock::new(),
            exits,
            safepoints,
        }
    }
}

/// What a function pushes first: its caller's frame pointer, below the address to return to.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FrameLink {
    pub caller: usize,
    pub return_address: usize,
}

impl FrameLink {
    /// The link as it was before any [return barrier](chosen_frames) was put there.
    ///
    /// # Safety
    /// `frame` is the frame pointer of a call in progress, on a thread that is the caller or is stopped.
    pub unsafe fn at(frame: usize) -> FrameLink {
        // SAFETY: by this function's contract.
        let link = unsafe { (frame as *const FrameLink).read() };
        if link.return_address != x86_64::return_barrier() {
            return link;
        }
        // SAFETY: a link to the barrier leads to where the thread keeps the real one.
        unsafe { (link.caller as *const FrameLink).read() }
    }
}
