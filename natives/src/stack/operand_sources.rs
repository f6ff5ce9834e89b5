//! Which instruction pushed each operand: the data flow behind the message of a `NullPointerException`.
//!
//! The operand stack is simulated with offsets in the place of values. For `node.next.count`, where `next` is null:
//!
//! ```text
//! 0: aload_1           []
//! 1: getfield next     [0]
//! 4: getfield count    [1]    its operand came from 1, whose own came from 0: "node.next"
//! ```
//!
//! Where paths disagree on a slot, as after `a ? b : c`, it has no source, and the message names no cause.
//!
//! The words must be HotSpot's, so like that one the analysis stops as soon as it reaches the instruction in question.

use std::ops::ControlFlow;

use classfile::ConstantPool;
use classfile::attribute::Code;
use classfile::bytecode::Instruction;
use runtime::bytecode::dataflow::{self, Analysis};
use runtime::bytecode::{Effect, effect};
use rustc_hash::FxHashMap;

/// Past this many operands in all states together, the message does without its cause.
const MAX_OPERANDS: usize = 1_000_000;

/// What is known just before an instruction.
#[derive(Clone, Default)]
pub(super) struct State {
    /// For each slot of the operand stack, the offset of the instruction that pushed it, unless paths disagree.
    stack: Vec<Option<u32>>,
    /// Which of the first locals have been stored to, on any path.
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

    /// `None` for code that the verifier would refuse.
    fn apply(&mut self, pool: &ConstantPool, pc: u32, instruction: Instruction) -> Option<()> {
        if let Instruction::Stack(op) = instruction {
            let (count, order) = op.effect();
            let taken = self.stack.split_off(self.stack.len().checked_sub(count)?);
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
}

/// The state before `goal` and before each instruction on the way there, by offset.
pub(super) fn analyze(pool: &ConstantPool, code: &Code, goal: u32) -> Option<FxHashMap<u32, State>> {
    let mut sources = Sources { pool, goal, states: FxHashMap::default(), operands: 0 };
    // The analysis breaks off at the goal, so what counts is its own record, not the solution.
    dataflow::solve(code, &mut sources, State::default());
    if sources.states.contains_key(&goal) { Some(sources.states) } else { None }
}

struct Sources<'a> {
    pool: &'a ConstantPool<'a>,
    goal: u32,
    states: FxHashMap<u32, State>,
    /// How many have been recorded, with one more for each step.
    operands: usize,
}

impl Analysis for Sources<'_> {
    type State = State;

    fn step(&mut self, state: &mut State, pc: u32, instruction: Instruction) -> ControlFlow<()> {
        self.operands += 1 + state.stack.len();
        if self.operands >= MAX_OPERANDS {
            return ControlFlow::Break(());
        }
        self.states.insert(pc, state.clone());
        if pc == self.goal {
            return ControlFlow::Break(());
        }
        match state.apply(self.pool, pc, instruction) {
            Some(()) => ControlFlow::Continue(()),
            None => ControlFlow::Break(()),
        }
    }

    fn merge(&self, state: &mut State, other: &State) -> bool {
        // This is no reason to run a block again: HotSpot does not carry a store round a loop.
        state.written |= other.written;
        let mut has_changed = false;
        for (source, other_source) in state.stack.iter_mut().zip(&other.stack) {
            if source.is_some() && source != other_source {
                *source = None;
                has_changed = true;
            }
        }
        has_changed
    }

    /// No instruction has pushed the exception.
    fn catch(&self, _: &State) -> State {
        State { stack: vec![None], written: 0 }
    }
}
