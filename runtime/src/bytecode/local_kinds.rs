//! What each local of a method holds before each instruction, whichever path has led there. A debugger may read just those.

use std::ops::ControlFlow;

use classfile::bytecode::Instruction;

use super::dataflow::{self, Analysis, Solution};
use crate::{Kind, MethodId};

/// The widened kind of each local. One with no value, or with the second half of one, has `Void`.
type Kinds = Vec<Kind>;

pub struct LocalKinds {
    method: MethodId,
    solution: Solution<Kinds>,
}

impl LocalKinds {
    /// `None` if the method has no code, or has subroutines, in which a local's kind depends on the caller.
    pub fn of(method: MethodId) -> Option<LocalKinds> {
        let code = method.code()?;
        let mut entry = Kinds::new();
        for kind in method.argument_kinds() {
            entry.extend([kind.widened(), Kind::Void].into_iter().take(kind.slots().into()));
        }
        entry.resize(code.max_locals.into(), Kind::Void);
        Some(LocalKinds { method, solution: dataflow::solve(&code, &mut Stores, entry)? })
    }

    /// `None` in dead code.
    pub fn before(&self, pc: u32) -> Option<Kinds> {
        self.solution.before(&self.method.code()?, &mut Stores, pc)
    }
}

struct Stores;

impl Analysis for Stores {
    type State = Kinds;

    fn step(&mut self, kinds: &mut Kinds, _: u32, instruction: Instruction) -> ControlFlow<()> {
        match instruction {
            Instruction::Jsr(_) => return ControlFlow::Break(()),
            Instruction::Store { kind, slot } => {
                let slot = usize::from(slot);
                if slot > 0 && kinds[slot - 1].slots() == 2 {
                    kinds[slot - 1] = Kind::Void;
                }
                kinds[slot..][..kind.slots().into()].fill(Kind::Void);
                kinds[slot] = kind.into();
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn merge(&self, kinds: &mut Kinds, others: &Kinds) -> bool {
        let mut has_changed = false;
        for (kind, other) in kinds.iter_mut().zip(others) {
            if kind != other && *kind != Kind::Void {
                *kind = Kind::Void;
                has_changed = true;
            }
        }
        has_changed
    }

    fn catch(&self, kinds: &Kinds) -> Kinds {
        kinds.clone()
    }
}
