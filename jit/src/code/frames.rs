//! The one walker of compiled frames. It follows frame pointers, and looks up the [record](Record) of each return
//! address.
//!
//! What a root names does not move, so nothing is written here, and other copies of a reference stay right.

use std::ops::ControlFlow;

use runtime::Slot;
use runtime::threads::{FrameVisitor, LocksVisitor};
use runtime::{StackFrame, Thread, Unrooted};

use super::{Code, CodeCache, FrameLink};
use crate::machine::{FrameRecipe, Location};
use crate::machine::{Locked, Record, Root};

/// A machine frame that is stopped at a safepoint.
pub struct CompiledFrame<'a> {
    code: &'a Code,
    record: &'a Record,
    pointer: usize,
    /// The frame pointer of what it has called.
    callee: usize,
}

/// The frames of one stretch of compiled code, innermost first.
///
/// # Safety
/// As for [`runtime::Compiler::walk`], for as long as the frames are used.
pub unsafe fn frames(cache: &CodeCache, mut callee: usize) -> impl Iterator<Item = CompiledFrame<'_>> {
    std::iter::from_fn(move || {
        // SAFETY: the first frame is by this function's contract, and each other is that of compiled code.
        let frame = unsafe { CompiledFrame::new(cache, callee, FrameLink::at(callee)) }?;
        callee = frame.pointer;
        Some(frame)
    })
}

/// All the compiled frames of a thread, innermost first.
///
/// # Safety
/// The thread is the caller's own, or is stopped, for as long as the frames are used.
pub unsafe fn frames_of<'a>(cache: &'a CodeCache, thread: &'a Thread) -> impl Iterator<Item = CompiledFrame<'a>> {
    // SAFETY: by this function's contract.
    thread.compiled_stretches().flat_map(|stretch| unsafe { frames(cache, stretch) })
}

/// A local of the Java frame that is `depth` below the innermost of `frames`, if its safepoint has a record of that.
pub fn local_in<'a>(frames: impl Iterator<Item = CompiledFrame<'a>>, mut depth: usize, local: usize) -> Option<Slot> {
    for frame in frames {
        match depth.checked_sub(frame.java_frame_count()) {
            Some(rest) => depth = rest,
            None => return frame.local(depth, local),
        }
    }
    None
}

impl<'a> CompiledFrame<'a> {
    /// The frame that `link`, which lies at the address `callee`, leads to. `None` unless that is compiled code's.
    ///
    /// # Safety
    /// The frame is there, on a stack or frozen, for as long as it is used.
    #[inline]
    pub(super) unsafe fn new(cache: &'a CodeCache, callee: usize, link: FrameLink) -> Option<CompiledFrame<'a>> {
        // SAFETY: by this function's contract.
        let code = unsafe { cache.caller(link.return_address) }?;
        Some(CompiledFrame { code, record: code.record_at(link.return_address), pointer: link.caller, callee })
    }

    pub fn code(&self) -> &'a Code {
        self.code
    }

    pub(super) fn pointer(&self) -> usize {
        self.pointer
    }

    pub(super) fn callee(&self) -> usize {
        self.callee
    }

    /// The Java frames that it stands for, innermost first.
    pub fn java_frames(&self) -> impl Iterator<Item = StackFrame> {
        self.code.java_frames(self.record)
    }

    /// A local of the Java frame that is `depth` below its innermost, if the safepoint has a record of that.
    fn local(&self, depth: usize, local: usize) -> Option<Slot> {
        let (view, recipes) = (self.code.safepoints.view(self.record)?, &self.code.exits.frames);
        let recipe = std::iter::successors(Some(view.recipe), |&callee| recipes[callee as usize].caller).nth(depth)?;
        let FrameRecipe { layout, slots, .. } = &recipes[recipe as usize];
        // SAFETY: each location is a word of the frame, or a register that the callee has saved.
        let read = |location: &Location| unsafe { (location.address(self.pointer, self.callee) as *const u64).read() };
        let words: Vec<u64> = view.locations.iter().map(read).collect();
        slots[..layout.locals.into()].get(local)?.plain_value(recipes, &words)
    }

    pub fn walk(&self, visit: FrameVisitor) -> ControlFlow<()> {
        self.java_frames().try_for_each(visit)
    }

    pub(super) fn java_frame_count(&self) -> usize {
        self.code.safepoints.depth(self.record)
    }

    pub(super) fn has_locks(&self) -> bool {
        !self.code.safepoints.monitors(self.record).is_empty()
    }

    pub fn walk_locks(&self, visit: LocksVisitor) {
        let monitors = self.code.safepoints.monitors(self.record);
        let depths = (0..self.java_frame_count()).rev();
        for (frame, depth) in self.java_frames().zip(depths) {
            let own = monitors.iter().filter(|monitor| usize::from(monitor.depth) == depth);
            let objects = own.filter_map(|monitor| match monitor.object {
                Locked::Held(root) => self.read(root),
                Locked::Constant(object) => Some(object),
            });
            visit(frame, &objects.collect::<Vec<_>>());
        }
    }

    /// The live references.
    pub fn roots(&self) -> impl Iterator<Item = Unrooted> {
        self.code.safepoints.roots(self.record).iter().filter_map(|&root| self.read(root))
    }

    fn read(&self, root: Root) -> Option<Unrooted> {
        let address = root.location.address(self.pointer, self.callee);
        // SAFETY: the root was in its slot before the call, or in a register that the callee has saved.
        Unrooted::from_bits(unsafe {
            match root.is_address {
                true => ((address as *const usize).read() >> gc::REF_SHIFT) as u32,
                false => (address as *const u32).read(),
            }
        })
    }
}
