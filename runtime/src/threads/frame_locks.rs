//! Which frame has locked which object, for thread dumps.
//!
//! Entering a monitor records nothing in the frame. But a compiler guards each `synchronized` block with a handler that
//! unlocks a local, so the handlers that cover an instruction tell which locals are locked there.

use std::ops::ControlFlow;

use classfile::bytecode::Instruction;

use super::{Engine, StackFrame, Thread, monitor};
use crate::{Object, vm};

/// An object whose monitor a thread holds.
#[derive(Clone, Copy)]
pub struct FrameLock {
    pub object: Object,
    /// The position of the frame in [`Thread::walk_stack`].
    pub depth: usize,
}

impl Thread {
    /// The locks of the frames, innermost first. Of a frame that is not interpreted, only the class that a static
    /// method has locked can be told. The thread is the caller's own, or is stopped.
    pub fn frame_locks(&self) -> Vec<FrameLock> {
        let (mut locks, mut depth) = (Vec::new(), 0);
        let mut add_frame = |objects: &mut dyn Iterator<Item = Object>| {
            let held = objects.filter(|&object| monitor::is_held(self, object));
            locks.extend(held.map(|object| FrameLock { object, depth }));
            depth += 1;
        };
        for register in self.pc_register.history() {
            if register.engine() == Engine::Interpreter && register.frame.get() != 0 {
                // SAFETY: the interpreter recorded this position, for frames that are still on the stack.
                unsafe {
                    vm().interpreter.walk_locals(
                        register.frame.get(),
                        register.pc.get(),
                        &mut |frame, locals, locked| {
                            let of_blocks = locked_locals(frame).into_iter().filter_map(|local| locals[local].get());
                            add_frame(&mut of_blocks.chain(locked));
                        },
                    );
                }
            } else {
                let _ = register.walk(&mut |StackFrame { method, .. }| {
                    let locks_class = method.is_static() && method.is_synchronized();
                    add_frame(&mut locks_class.then(|| method.class.mirror()).into_iter());
                    ControlFlow::Continue(())
                });
            }
        }
        locks
    }
}

/// The locals that the handlers of the frame's instruction unlock. The verifier has seen that they hold references.
fn locked_locals(StackFrame { method, pc }: StackFrame) -> Vec<usize> {
    let Some(code) = method.code() else { return Vec::new() };
    let decode = |pc| code.bytecode.decode_at(pc).ok().map(|(instruction, length)| (instruction, pc + length));
    let unlocked_by = |handler| {
        // Some compilers store the exception first, and others leave it on the operand stack.
        let (stored, start) = match decode(handler)? {
            (Instruction::Store { slot, .. }, next) => (Some(slot), next),
            _ => (None, handler),
        };
        let (Instruction::Load { slot, .. }, next) = decode(start)? else { return None };
        (matches!(decode(next)?.0, Instruction::MonitorExit) && stored != Some(slot)).then_some(usize::from(slot))
    };
    code.handlers()
        .filter(|row| (row.start..row.end).contains(&pc))
        .filter_map(|row| unlocked_by(row.handler))
        .collect()
}
