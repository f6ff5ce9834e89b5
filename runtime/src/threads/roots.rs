//! The references that a stopped thread holds.
//!
//! Its native stack is a sandwich. Reading from the innermost frame outwards, it might be:
//!
//! ```text
//! Rust: a native method, which has allocated       guessed at
//! the interpreter's loop                            its frames are on the JVM stack
//! Rust: from compiled code to the interpreter       holds nothing
//! compiled frames                                   their records say
//! Rust: reflection, which has called a method       guessed at
//! ```
//!
//! Each engine says what its own frames hold. Rust code keeps references in locals, so its frames are scanned
//! *conservatively*: any word that could name an object keeps it. That is confined to the Rust code that an engine has
//! called for a service, down to where it stops or [calls Java](crate::execution::invoke). The frames that only pass a
//! call from one engine to the other are left out, since their copies of the arguments would outlive the callee's.

use super::{Engine, Thread};
use crate::{Object, vm};

pub(crate) enum Root {
    /// In the heap, or [in a frame](crate::heap::FrameObjects).
    Exact(Object),
    /// A slot of an interpreter's frame. What a subroutine's hold depends on its caller.
    MaybeReference(u32),
    /// A word of a Rust frame.
    MaybeAddress(usize),
}

impl Thread {
    /// The thread is stopped, or is the caller and has stopped the world.
    pub(crate) fn visit_roots(&self, mut visit: impl FnMut(Root)) {
        let mut exact = |object| visit(Root::Exact(object));
        [self.object(), self.pending_exception()].into_iter().flatten().for_each(&mut exact);
        self.local_roots.borrow().iter().copied().for_each(&mut exact);
        self.local_references.borrow().objects().for_each(&mut exact);
        self.unstructured_locks.borrow().iter().copied().for_each(&mut exact);
        self.visit_java_frames(&mut visit);
        self.visit_rust_frames(&mut visit);
    }

    fn visit_java_frames(&self, visit: &mut impl FnMut(Root)) {
        let mut callee = Engine::Runtime;
        for register in self.pc_register.history() {
            let (frame, pc) = (register.frame.get(), register.pc.get());
            let has_passed_arguments = callee == Engine::Compiled && register.rust_frames_start().is_none();
            // SAFETY: each engine gets back the position that it recorded, for frames that are still on the stack.
            unsafe {
                match (register.engine(), &vm().compiler) {
                    (Engine::Interpreter, _) if frame != 0 => {
                        vm().interpreter
                            .scan(frame, pc, has_passed_arguments, &mut |bits| visit(Root::MaybeReference(bits)))
                    }
                    (Engine::Compiled, Some(compiler)) if frame != 0 => {
                        compiler.scan(frame, &mut |object| visit(Root::Exact(object)))
                    }
                    _ => {}
                }
            }
            callee = register.engine();
        }
    }

    fn visit_rust_frames(&self, visit: &mut impl FnMut(Root)) {
        let mut start = (!self.holds_nothing.get()).then(|| self.native_stack.stopped_at.get());
        for register in self.pc_register.history() {
            start = start.or(register.rust_frames_start());
            // A native method's arguments lie in the frames of its caller, so those go with its own.
            let Some(end) = register.rust_frames_end() else { continue };
            if let Some(start) = start.take() {
                self.native_stack.words_in(start..end).for_each(|word| visit(Root::MaybeAddress(word)));
            }
        }
    }

    /// Runs `action`, during which the collector disregards the Rust frames that the innermost engine or native method
    /// has called. A thread may wait there for long, and what earlier calls left in those frames would stay alive.
    ///
    /// # Safety
    /// No reference in those frames is used after a safepoint unless something else keeps it alive. Throwing and calling
    /// Java end the promise, so what they do is exempt.
    #[inline]
    pub unsafe fn holding_nothing<R>(&self, action: impl FnOnce() -> R) -> R {
        self.holds_nothing.set(true);
        let result = action();
        self.holds_nothing.set(false);
        result
    }
}
