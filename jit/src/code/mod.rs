//! Machine code at run time: where it lives, what it calls, how its frames are walked, and how it is left.

mod array_loops;
mod big_numbers;
mod cache;
mod chosen_frames;
mod deoptimize;
mod faults;
mod helpers;
mod safepoints;
mod x86_64;

use std::ops::Range;
use std::sync::atomic::AtomicU32;

use runtime::Unrooted;

pub use cache::CodeCache;
pub use chosen_frames::choose;
pub use deoptimize::{Exit, ExitKind, Exits, FrameRecipe, ObjectRecipe, Origin};
pub use faults::Throws;
pub use helpers::{Convention, Helper, LeafArguments};
pub use safepoints::{CompiledFrame, HeldMonitor, Locked, ROOT_BYTES, RootSlot, Safepoint, Safepoints, frames};

pub use crate::history::Blame;
use crate::history::Target;

/// What lowering gives. Offsets count from the start of `bytes`.
pub struct MachineCode {
    pub bytes: Vec<u8>,
    /// The 32-bit distance of each call of a helper, with the helper's [number](Helper::number).
    pub thunk_calls: Vec<(u32, u32)>,
    pub safepoints: Safepoints,
    pub exits: Exits,
}

/// One compilation in the cache.
pub struct Code {
    pub target: Target,
    pub addresses: Range<usize>,
    pub has_loops: bool,
    /// How much its deoptimisations have cost so far.
    pub penalty: AtomicU32,
    /// The objects that it names, and the mirrors of the classes that it relies on. See [`crate::dependencies`].
    pub dependencies: Box<[Unrooted]>,
    /// How many of its frames are deoptimising. No walk sees those, and yet they will return through it.
    hidden_frames: AtomicU32,
    safepoints: Safepoints,
    exits: Exits,
}

impl Code {
    fn new(target: Target, start: usize, machine: MachineCode, dependencies: Box<[Unrooted]>, has_loops: bool) -> Code {
        let MachineCode { bytes, safepoints, exits, .. } = machine;
        let (addresses, penalty, hidden_frames) = (start..start + bytes.len(), AtomicU32::new(0), AtomicU32::new(0));
        Code { target, addresses, has_loops, penalty, dependencies, hidden_frames, safepoints, exits }
    }
}

/// What a function pushes first: its caller's frame pointer, below the address to return to.
#[derive(Clone, Copy)]
#[repr(C)]
struct FrameLink {
    caller: usize,
    return_address: usize,
}

impl FrameLink {
    /// The link as it was before any [return barrier](chosen_frames) was put there.
    ///
    /// # Safety
    /// `frame` is the frame pointer of a call in progress, on a thread that is the caller or is stopped.
    unsafe fn at(frame: usize) -> FrameLink {
        // SAFETY: by this function's contract.
        let link = unsafe { (frame as *const FrameLink).read() };
        if link.return_address != x86_64::return_barrier() {
            return link;
        }
        // SAFETY: a link to the barrier leads to where the thread keeps the real one.
        unsafe { (link.caller as *const FrameLink).read() }
    }
}
