//! Which instruction pushed each operand: the data flow behind the message of a `NullPointerException`.
//!
//! Like HotSpot's, the analysis goes through the code in order and stops at the instruction in question.

use classfile::ConstantPool;
use classfile::attribute::Code;
use classfile::bytecode::Instruction;
use runtime::bytecode::{Effect, effect};
use rustc_hash::FxHashMap;

/// Past this many operands in all states together, the message does without its cause.
const MAX_OPERANDS: usize = 1_000_000;

/// What is known just before an instruction.
#[derive(Clone, Default)]
pub(super) struct State {
    /// For each slot of the operand stack, the offset of the instruction that pushed it, unless paths disagree.
    stack: Vec<Option<u32>>,
    /// Which of the first locals have been stored to.
    written: u64,
}

impl State {
    /// The source of the slot that is `depth` below the top.
    pub(super) fn source(&self, depth: usize) -> Option<u32> {
        *self.stack.iter().rev().nth(depth)?
    }

    pub(super) fn has_written(&self, local: u16) -> bool {
        self.written.checked_shr(local.into()).is_none_or(|bits| bits & 1 != 0)
    }

    fn step(&mut self, pool: &ConstantPool, pc: u32, instruction: Instruction) -> Option<()> {
        if let Instruction::Stack(op) = instruction {
            let (taken, order) = op.effect();
            let taken = self.stack.split_off(self.stack.len().checked_sub(taken)?);
            self.stack.extend(order.iter().map(|&position| taken[position]));
            return Some(());
        }
        if let Instruction::Store { kind, slot } = instruction {
            let mask: u64 = (1 << kind.slots()) - 1;
            self.written |= mask.checked_shl(slot.into()).unwrap_or(0);
        }
        let Effect { popped, pushed } = effect(pool, instruction)?;
        self.stack.truncate(self.stack.len().checked_sub(popped.into())?);
        self.stack.extend(std::iter::repeat_n(Some(pc), pushed.slots().into()));
        Some(())
    }

    fn merge(&mut self, other: &State) {
        self.stack.iter_mut().zip(&other.stack).filter(|(own, other)| own != other).for_each(|(own, _)| *own = None);
    }
}

/// The state before `goal` and before each instruction on the way there, by offset.
pub(super) fn analyze(pool: &ConstantPool, code: &Code, goal: u32) -> Option<FxHashMap<u32, State>> {
    let caught = State { stack: vec![None], written: 0 };
    let mut states: FxHashMap<u32, State> = code.handlers().map(|it| (it.handler, caught.clone())).collect();
    states.insert(0, State::default());
    let mut operands = 0;
    loop {
        let (known_before, mut pc) = (states.len(), 0);
        while let Ok((instruction, length)) = code.bytecode.decode_at(pc) {
            let next = pc + length;
            if let Some(state) = states.get(&pc) {
                if pc == goal {
                    return Some(states);
                }
                let mut after = state.clone();
                after.step(pool, pc, instruction)?;
                for successor in instruction.targets().chain(instruction.falls_through().then_some(next)) {
                    operands += after.stack.len();
                    states.entry(successor).and_modify(|state| state.merge(&after)).or_insert_with(|| after.clone());
                }
            }
            operands += 1;
            pc = (operands < MAX_OPERANDS).then_some(next)?;
        }
        if states.len() == known_before {
            return None;
        }
    }
}
