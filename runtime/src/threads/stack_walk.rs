//! The one walker of a thread's mixed stack of interpreted, compiled and native frames.

use std::ops::ControlFlow;

use super::{Engine, PcRegister, Thread, monitor};
use crate::{MethodId, Rooted, Unrooted, vm};

/// One Java method in progress. A method that the compiler inlined has a frame like any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StackFrame {
    pub method: MethodId,
    /// The offset of the current instruction; zero in a native method.
    pub pc: u32,
}

impl StackFrame {
    /// In a stack trace, the offset of a frame whose code has since been replaced and freed.
    pub const UNKNOWN_PC: u32 = u32::MAX;
}

pub type FrameVisitor<'a> = &'a mut dyn FnMut(StackFrame) -> ControlFlow<()>;
/// It gets a frame, and the objects that it has locked, the latest first.
pub type LocksVisitor<'a> = &'a mut dyn FnMut(StackFrame, &[Unrooted]);

/// An object whose monitor a thread holds.
pub struct FrameLock {
    pub object: Rooted,
    /// The position of the frame in [`Thread::walk_stack`].
    pub depth: usize,
}

impl Thread {
    /// Visits the frames, innermost first, until `visit` breaks. Another thread's may end at any time, so their classes
    /// are [pinned](crate::Class::pin). A virtual thread sees none of its carrier's frames, but others see both.
    pub fn walk_stack(&self, mut visit: impl FnMut(StackFrame) -> ControlFlow<()>) {
        if self.is_current() {
            for register in self.pc_register.history() {
                if register.walk(&mut visit).is_break() || register.is_start_of_virtual_thread() {
                    break;
                }
            }
            return;
        }
        self.walk_pinned(visit);
    }

    fn walk_pinned(&self, mut visit: impl FnMut(StackFrame) -> ControlFlow<()>) {
        self.walk_unpinned(|frame| {
            frame.method.class.pin();
            frame.method.unpinned_version().pin();
            visit(frame)
        });
    }

    pub(crate) fn walk_unpinned(&self, mut visit: impl FnMut(StackFrame) -> ControlFlow<()>) {
        for register in self.pc_register.history() {
            if register.walk(&mut visit).is_break() {
                return;
            }
        }
    }

    /// The first answer that `examine` gives, asking from the innermost frame outwards.
    pub fn find_in_stack<T>(&self, mut examine: impl FnMut(StackFrame) -> Option<T>) -> Option<T> {
        let mut found = None;
        self.walk_stack(|frame| {
            found = examine(frame);
            if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        found
    }

    /// Where each stretch of compiled frames starts, innermost first, as [`Compiler::walk`](crate::Compiler::walk) takes
    /// it. The thread is the caller's own, or is stopped.
    pub fn compiled_stretches(&self) -> impl Iterator<Item = usize> {
        let compiled = self.pc_register.history().filter(|register| register.engine() == Engine::Compiled);
        compiled.map(|register| register.frame()).filter(|&frame| frame != 0)
    }

    /// The return address of each compiled frame that is deoptimising, and perhaps of some that have ended. No walk sees
    /// such a frame, and yet it will be returned to.
    pub fn hidden_return_addresses(&self) -> impl Iterator<Item = usize> {
        self.pc_register.history().filter(|register| register.engine() == Engine::Compiled).map(PcRegister::pc)
    }

    /// All frames but those of a virtual thread that it is carrying. Their classes are [pinned](crate::Class::pin).
    pub fn own_frames(&self) -> Vec<StackFrame> {
        let mut frames = Vec::new();
        self.walk_pinned(|frame| {
            frames.push(frame);
            ControlFlow::Continue(())
        });
        frames.split_off(self.carried_frame_count().unwrap_or(0))
    }

    /// The locks of [those](Thread::own_frames), with their depths among them.
    pub fn own_locks(&self) -> Vec<FrameLock> {
        let carried = self.carried_frame_count().unwrap_or(0);
        let own = |lock: FrameLock| Some(FrameLock { depth: lock.depth.checked_sub(carried)?, ..lock });
        self.frame_locks().into_iter().filter_map(own).collect()
    }

    /// How many of the innermost frames are a virtual thread's, if it is carrying one.
    pub fn carried_frame_count(&self) -> Option<usize> {
        let mut count = 0;
        for register in self.pc_register.history() {
            let _ = register.walk(&mut |_| {
                count += 1;
                ControlFlow::Continue(())
            });
            if register.is_start_of_virtual_thread() {
                return Some(count);
            }
        }
        None
    }

    /// The objects that it has [locked outside any frame's record](monitor::enter_unstructured).
    pub fn unstructured_locks(&self) -> Vec<Rooted> {
        // SAFETY: the list is their root.
        self.unstructured_locks.borrow().iter().map(|object| unsafe { object.root() }).collect()
    }

    /// The locks of the frames, innermost first.
    pub fn frame_locks(&self) -> Vec<FrameLock> {
        let mut locks = Vec::new();
        let mut depth = 0;
        let mut add_frame = |_, objects: &[Unrooted]| {
            // SAFETY: a frame keeps what it has locked.
            let objects = objects.iter().map(|object| unsafe { object.root() });
            // A frame that is in `wait`, or has yet to enter its method's monitor, does not hold it.
            let held = objects.filter(|object| monitor::is_held(self, object));
            locks.extend(held.map(|object| FrameLock { object, depth }));
            depth += 1;
        };
        for register in self.pc_register.history() {
            register.walk_locks(&mut add_frame);
        }
        locks
    }
}

impl PcRegister {
    /// Visits the frames of the stretch that this is the position of.
    #[inline]
    pub(crate) fn walk(&self, visit: FrameVisitor) -> ControlFlow<()> {
        let (frame, pc) = (self.frame(), self.pc());
        // SAFETY: each engine gets back the position that it recorded, for frames that are still on the stack.
        unsafe {
            match (self.engine(), &vm().compiler) {
                (Engine::Native(method), _) => visit(StackFrame { method, pc: 0 }),
                (Engine::Interpreter, _) if frame != 0 => vm().interpreter.walk(frame, pc, visit),
                (Engine::Compiled, Some(compiler)) if frame != 0 => compiler.walk(frame, visit),
                _ => self.entry().map_or(ControlFlow::Continue(()), |entry| entry.walk(visit)),
            }
        }
    }

    pub(super) fn walk_locks(&self, visit: LocksVisitor) {
        let (frame, pc) = (self.frame(), self.pc());
        // SAFETY: as in `walk`.
        unsafe {
            match (self.engine(), &vm().compiler) {
                (Engine::Native(method), _) => {
                    let locks_class = method.is_static() && method.is_synchronized();
                    visit(StackFrame { method, pc: 0 }, locks_class.then(|| method.class.unrooted_mirror()).as_slice());
                }
                (Engine::Interpreter, _) if frame != 0 => vm().interpreter.walk_locks(frame, pc, visit),
                (Engine::Compiled, Some(compiler)) if frame != 0 => compiler.walk_locks(frame, visit),
                _ => self.entry().into_iter().for_each(|entry| entry.walk_locks(visit)),
            }
        }
    }
}
