//! Forward dataflow analysis: finding what holds before each instruction of a method, whichever path has led there.
//!
//! An [`Analysis`] says what one instruction does to its state, and what is left of two states where paths meet. The
//! solver runs each basic block from the state at its start, and merges the outcome into the block's successors. A block
//! whose start has changed runs again. Asked which locals hold references:
//!
//! ```text
//! 0: aload_0; astore_1      {0}
//! 2: iload_2; ifeq 11       {0, 1} at first, and {0} once the back edge has been merged in
//! 6: iconst_0; istore_1     likewise
//! 8: goto 2                 {0}
//! ```
//!
//! It ends because a merge only ever moves a state one way, and not without end. Every path has then been merged into
//! each state that it reaches. Only the states at the starts of blocks are kept, and the rest are worked out on request.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use classfile::attribute::{Code, ExceptionHandler};
use classfile::bytecode::Instruction;
use rustc_hash::FxHashSet;

pub trait Analysis {
    type State: Clone;

    /// Turns the state before the instruction at `pc` into that after it. To break is to give up.
    fn step(&mut self, state: &mut Self::State, pc: u32, instruction: Instruction) -> ControlFlow<()>;

    /// Makes `state` hold of the paths of `other` too, and says whether that has changed it.
    fn merge(&self, state: &mut Self::State, other: &Self::State) -> bool;

    /// The state in a handler, for an exception that is thrown in `state`. It may depend only on the locals.
    fn catch(&self, state: &Self::State) -> Self::State;

    /// The state in which a subroutine returns that was called in `state`. With `None`, it is taken never to return.
    fn after_subroutine(&self, _state: &Self::State) -> Option<Self::State> {
        None
    }
}

/// The state at the start of each block that can be reached.
pub struct Solution<State> {
    blocks: BTreeMap<u32, State>,
}

/// `entry` is the state before the first instruction. `None` if the analysis gives up.
pub fn solve<A: Analysis>(code: &Code, analysis: &mut A, entry: A::State) -> Option<Solution<A::State>> {
    let handlers: Vec<ExceptionHandler> = code.handlers().collect();
    let mut block_starts: FxHashSet<u32> = handlers.iter().flat_map(|row| [row.start, row.handler]).collect();
    for (_, instruction) in code.bytecode.instructions().map_while(Result::ok) {
        block_starts.extend(instruction.targets());
    }
    let blocks = BTreeMap::from([(0, entry)]);
    let mut solver = Solver { code, analysis, handlers, block_starts, blocks, pending: BTreeSet::from([0]) };
    // In the order of the code, most blocks come after all their predecessors, and so run once.
    while let Some(start) = solver.pending.pop_first() {
        solver.run_block(start)?;
    }
    Some(Solution { blocks: solver.blocks })
}

struct Solver<'a, A: Analysis> {
    code: &'a Code<'a>,
    analysis: &'a mut A,
    handlers: Vec<ExceptionHandler>,
    block_starts: FxHashSet<u32>,
    blocks: BTreeMap<u32, A::State>,
    pending: BTreeSet<u32>,
}

impl<A: Analysis> Solver<'_, A> {
    fn run_block(&mut self, mut pc: u32) -> Option<()> {
        let mut state = self.blocks[&pc].clone();
        let mut locals_have_changed = true;
        loop {
            if locals_have_changed {
                self.reach_handlers(pc, &state);
            }
            let (instruction, length) = self.code.bytecode.decode_at(pc).ok()?;
            if matches!(instruction, Instruction::Jsr(_))
                && let Some(returned) = self.analysis.after_subroutine(&state)
            {
                self.reach(pc + length, &returned);
            }
            self.analysis.step(&mut state, pc, instruction).continue_value()?;
            locals_have_changed = matches!(instruction, Instruction::Store { .. } | Instruction::Increment { .. });
            for target in instruction.targets() {
                self.reach(target, &state);
            }
            pc += length;
            if !instruction.falls_through() {
                return Some(());
            }
            if self.block_starts.contains(&pc) {
                self.reach(pc, &state);
                return Some(());
            }
        }
    }

    fn reach_handlers(&mut self, pc: u32, state: &A::State) {
        for index in 0..self.handlers.len() {
            let row = self.handlers[index];
            if (row.start..row.end).contains(&pc) {
                let caught = self.analysis.catch(state);
                self.reach(row.handler, &caught);
            }
        }
    }

    fn reach(&mut self, start: u32, state: &A::State) {
        let has_changed = match self.blocks.get_mut(&start) {
            Some(known) => self.analysis.merge(known, state),
            None => self.blocks.insert(start, state.clone()).is_none(),
        };
        if has_changed {
            self.pending.insert(start);
        }
    }
}

impl<State: Clone> Solution<State> {
    /// The state before the instruction at `target`. `None` if no path leads there, or the analysis gives up.
    pub fn before(&self, code: &Code, analysis: &mut impl Analysis<State = State>, target: u32) -> Option<State> {
        let (&start, state) = self.blocks.range(..=target).next_back()?;
        let mut state = state.clone();
        let mut pc = start;
        while pc < target {
            let (instruction, length) = code.bytecode.decode_at(pc).ok()?;
            if !instruction.falls_through() {
                return None;
            }
            analysis.step(&mut state, pc, instruction).continue_value()?;
            pc += length;
        }
        Some(state)
    }
}
