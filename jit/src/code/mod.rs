//! Machine code at run time: where it lives, what it calls, how its frames are walked, and how it is left.

mod array_loops;
mod big_numbers;
mod cache;
mod deoptimize;
mod faults;
mod helpers;
mod x86_64;

use std::ops::{ControlFlow, Range};
use std::sync::atomic::AtomicU32;

use cranelift_codegen::entity::SecondaryMap;
use runtime::StackFrame;
use runtime::threads::FrameVisitor;

pub use cache::CodeCache;
pub use deoptimize::{Exit, Exits, FrameRecipe, ObjectRecipe, Origin};
pub use helpers::{Convention, Helper, LeafArguments};

use crate::graph::{Graph, SiteId};
pub use crate::history::Blame;
use crate::history::Target;

/// What lowering gives. Offsets count from the start of `bytes`.
pub struct MachineCode {
    pub bytes: Vec<u8>,
    /// The 32-bit distance of each call of a helper, with the helper's [number](Helper::number).
    pub thunk_calls: Vec<(u32, u32)>,
    /// The return address of each call at which the stack may be walked.
    pub returns: Vec<(u32, SiteId)>,
    pub exits: Exits,
}

/// One compilation in the cache.
pub struct Code {
    pub target: Target,
    pub addresses: Range<usize>,
    pub has_loops: bool,
    /// How much its deoptimisations have cost so far.
    pub penalty: AtomicU32,
    /// By offset, each with its innermost position.
    returns: Box<[(u32, u32)]>,
    /// Each with that of its caller, if it was inlined.
    positions: Box<[(StackFrame, Option<u32>)]>,
    exits: Exits,
}

impl Code {
    fn new(target: Target, start: usize, machine: MachineCode, graph: &Graph, has_loops: bool) -> Code {
        let (mut positions, mut numbers) = (Vec::new(), SecondaryMap::<SiteId, Option<u32>>::new());
        let mut number_of = |site: SiteId| {
            let chain: Vec<SiteId> = std::iter::successors(Some(site), |&site| graph[site].caller).collect();
            chain.into_iter().rev().fold(None, |caller, site| {
                Some(*numbers[site].get_or_insert_with(|| {
                    positions.push((StackFrame { method: graph[site].method, pc: graph[site].pc }, caller));
                    positions.len() as u32 - 1
                }))
            })
        };
        let mut returns: Box<[_]> =
            machine.returns.iter().filter_map(|&(offset, site)| Some((offset, number_of(site)?))).collect();
        returns.sort_unstable();
        let (addresses, penalty) = (start..start + machine.bytes.len(), AtomicU32::new(0));
        Code { target, addresses, has_loops, penalty, returns, positions: positions.into(), exits: machine.exits }
    }

    /// Visits the Java frames of the machine frame that `return_address` goes back to, innermost first.
    fn visit_frames(&self, return_address: usize, visit: FrameVisitor) -> ControlFlow<()> {
        let offset = (return_address - self.addresses.start) as u32;
        let found = self.returns.binary_search_by_key(&offset, |&(offset, _)| offset).ok();
        debug_assert!(found.is_some(), "{} has a call with no site", self.target);
        let mut next = found.map(|index| self.returns[index].1);
        while let Some((frame, caller)) = next.map(|position| self.positions[position as usize]) {
            visit(frame)?;
            next = caller;
        }
        ControlFlow::Continue(())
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
    /// # Safety
    /// `frame` is the frame pointer of a call in progress, on a thread that is the caller or is stopped.
    unsafe fn at(frame: usize) -> FrameLink {
        // SAFETY: by this function's contract.
        unsafe { (frame as *const FrameLink).read() }
    }
}

/// # Safety
/// As for [`runtime::Compiler::walk`].
pub unsafe fn walk(cache: &CodeCache, mut frame: usize, visit: FrameVisitor) -> ControlFlow<()> {
    loop {
        // SAFETY: the first frame is by this function's contract, and each other is that of compiled code.
        let link = unsafe { FrameLink::at(frame) };
        // SAFETY: likewise.
        let Some(code) = (unsafe { cache.caller(link.return_address) }) else { return ControlFlow::Continue(()) };
        code.visit_frames(link.return_address, visit)?;
        frame = link.caller;
    }
}
