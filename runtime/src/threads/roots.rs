//! The references that a stopped thread holds. Each part of its stack says exactly which those are:
//!
//! ```text
//! Rust: a native method, which has allocated     its `Rooted` handles and pins; the PC register has its arguments
//! interpreted frames                             their reference maps
//! Rust: from compiled code to the interpreter    holds nothing
//! compiled frames                                their safepoints' records
//! the entry of a continuation                    its handles; frames that are still frozen are in the heap
//! C: a library that has called back              its local references
//! ```

use super::{Engine, Thread};
use crate::{Kind, Slot, Unrooted, execution, vm};

impl Thread {
    /// An object may be [in a frame](crate::heap::FrameObjects).
    ///
    /// # Safety
    /// The thread is stopped, or is the caller and has stopped the world. `visit` makes no root.
    pub(crate) unsafe fn visit_roots(&self, visit: &mut impl FnMut(Unrooted)) {
        let own = [&self.object, &self.current, &self.carried, &self.exception];
        own.into_iter().filter_map(|object| object.get()).for_each(&mut *visit);
        self.critical_arrays.visit(&mut *visit);
        self.local_references.borrow().objects().for_each(&mut *visit);
        self.unstructured_locks.borrow().iter().copied().for_each(&mut *visit);
        // SAFETY: by this function's contract.
        unsafe {
            self.roots.objects().chain(self.pins.objects()).for_each(&mut *visit);
            self.visit_frames(visit);
        }
    }

    /// # Safety
    /// The thread is stopped, or is the caller.
    unsafe fn visit_frames(&self, visit: &mut impl FnMut(Unrooted)) {
        let mut callee = Engine::Runtime;
        for register in self.pc_register.history() {
            let (frame, pc) = (register.frame(), register.pc());
            // SAFETY: each engine gets back the position that it recorded, for frames that are still on the stack.
            unsafe {
                match (register.engine(), &vm().compiler) {
                    _ if frame == 0 => {}
                    (Engine::Interpreter, _) => vm().interpreter.scan(frame, pc, callee == Engine::Compiled, visit),
                    (Engine::Compiled, Some(compiler)) => compiler.scan(frame, visit),
                    (Engine::Native(method), _) => {
                        let slots = std::slice::from_raw_parts(frame as *const Slot, method.argument_slots.into());
                        let references = execution::arguments(&method, slots).filter(|it| it.0 == Kind::Reference);
                        references.filter_map(|(_, slot)| slot.get()).for_each(&mut *visit);
                    }
                    _ => {}
                }
            }
            callee = register.engine();
        }
    }
}
