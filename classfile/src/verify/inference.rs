//! Verification by type inference (JVMS §4.10.2): frames are joined where paths meet, until none changes.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::constraints::Marks;
use super::error::{Checked, Stop};
use super::former::Slot;
use super::frame::Frame;
use super::method::Body;
use super::subroutines::{Active, Subroutine};
use super::types::Type;
use crate::bytecode::{Instruction, InvokeKind};

/// What one path, or all paths so far, bring to an instruction.
#[derive(Clone)]
pub(super) struct State {
    pub frame: Frame,
    pub active: Active,
}

#[derive(Default)]
pub(super) struct Flow {
    /// The state at the start of each block that has been reached.
    pub states: BTreeMap<u32, State>,
    /// The blocks whose states have changed since they were last run.
    pending: BTreeSet<u32>,
    pub subroutines: BTreeMap<u16, Subroutine>,
}

impl Body<'_, '_> {
    pub fn infer(&mut self) -> Checked<Flow> {
        let mut flow = Flow::default();
        if self.marks[0].contains(Marks::TARGET) {
            self.reach(&mut flow, 0, &Active::default(), None)?;
        } else {
            // Most methods have only this block, and so need no state to be kept.
            self.run_block(&mut flow, Active::default())?;
        }
        while let Some(start) = flow.pending.pop_first() {
            self.pc = start;
            let state = &flow.states[&start];
            let active = state.active.clone();
            self.context.spend(active.size())?;
            self.adopt(&state.frame)?;
            self.run_block(&mut flow, active)?;
        }
        Ok(flow)
    }

    fn run_block(&mut self, flow: &mut Flow, mut active: Active) -> Checked {
        let mut instructions = self.code.bytecode.instructions_from(self.pc);
        while let Some(decoded) = instructions.next() {
            let ((_, instruction), next) = (decoded?, instructions.pc());
            self.context.spend(8 + active.depth())?;
            if !active.is_empty() {
                self.note_use(instruction, &mut active)?;
            }
            self.run(instruction, |body, handler| body.reach(flow, handler.target, &active, Some(handler.caught)))?;
            match instruction {
                Instruction::Jsr(target) => return self.call(flow, active, target as u16, next),
                Instruction::Ret(slot) => return self.return_from(flow, active, slot),
                _ => instruction.targets().try_for_each(|target| self.reach(flow, target, &active, None))?,
            }
            if !instruction.falls_through() {
                return Ok(());
            }
            if next == self.length() || self.marks[next as usize].contains(Marks::TARGET) {
                return self.reach(flow, next, &active, None);
            }
            self.pc = next;
        }
        Err(Stop::refused(format_args!("Falling off the end of the code")))
    }

    /// Notes which locals an instruction in a subroutine uses.
    fn note_use(&mut self, instruction: Instruction<'_>, active: &mut Active) -> Checked {
        let mut is_new = false;
        match instruction {
            Instruction::Load { kind, slot } | Instruction::Store { kind, slot } => {
                for half in 0..kind.slots() {
                    is_new |= active.touch(usize::from(slot + half));
                }
            }
            Instruction::Increment { slot, .. } | Instruction::Ret(slot) => is_new = active.touch(slot.into()),
            Instruction::Invoke { kind: InvokeKind::Special, .. } => {
                self.context.spend(self.frame.locals.len() * active.depth())?;
                for (slot, local) in self.frame.locals.iter().enumerate() {
                    if local.is_uninitialized() {
                        is_new |= active.touch(slot);
                    }
                }
            }
            _ => {}
        }
        if is_new {
            self.handlers_are_current = false;
            self.keep(active.size() / 8)?;
        }
        Ok(())
    }

    /// Joins the current frame into the state at `target`, with only `caught` on its stack if there is that.
    pub fn reach(&mut self, flow: &mut Flow, target: u32, active: &Active, caught: Option<Type>) -> Checked {
        require!(target < self.length(), "Falling off the end of the code");
        let context = &mut *self.context;
        let frame = &self.frame;
        let stack = if caught.is_some() { caught.as_slice() } else { &frame.stack };
        let Some(state) = flow.states.get_mut(&target) else {
            let frame = Frame { locals: frame.locals.clone(), stack: stack.to_vec(), ..*frame };
            self.keep(frame.size() + active.size())?;
            flow.states.insert(target, State { frame, active: active.clone() });
            flow.pending.insert(target);
            return Ok(());
        };
        let known = &mut state.frame;
        context.spend(8 + known.size() + state.active.size() + active.size())?;
        require!(
            known.stack.len() == stack.len(),
            "Inconsistent stack height {} != {}",
            stack.len(),
            known.stack.len()
        );

        let mut has_changed = state.active.join(active) | (frame.is_unconstructed && !known.is_unconstructed);
        known.is_unconstructed |= frame.is_unconstructed;
        let mut stack_has_changed = false;
        let mut unusable = None;
        for (position, (slot, &found)) in known.stack.iter_mut().zip(stack).enumerate() {
            let joined = self.former.join(context, *slot, found, target, Slot::Stack(position))?;
            if let Type::Unjoined(missing) = joined {
                return Err(context.lacks(missing));
            }
            if joined == Type::Top && unusable.is_none() {
                unusable = Some((*slot, found));
            }
            stack_has_changed |= std::mem::replace(slot, joined) != joined;
        }
        // A `jsr` can leave `Top` on the stack, which HotSpot bears for as long as that stack stays as it is.
        if stack_has_changed && let Some((expected, found)) = unusable {
            return Err(context.mismatch(format_args!("Mismatched stack types at {target}"), expected, found));
        }
        has_changed |= stack_has_changed;
        let differing = if Rc::ptr_eq(&known.locals, &frame.locals) { 0 } else { known.locals.len() };
        for slot in 0..differing {
            let joined = self.former.join(context, known.locals[slot], frame.local(slot), target, Slot::Local(slot))?;
            if joined != known.locals[slot] {
                Rc::make_mut(&mut known.locals)[slot] = joined;
                has_changed = true;
            }
        }
        if has_changed {
            flow.pending.insert(target);
        }
        Ok(())
    }
}
