//! The basic blocks of a method's bytecode, in the order in which they are parsed, and its loops.
//!
//! On-stack replacement starts in the middle of the loops around its own, and a coroutine may jump into the middle of
//! one. What remains of such a loop's current trip is made a copy, so that every loop is entered through its header.

use std::ops::Range;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::bytecode::Bytecode;

/// Finding loops takes time and memory for each pair of a loop and a block.
const MAX_LOOPS_TIMES_BLOCKS: usize = 1 << 22;
const MAX_BLOCKS: usize = 1 << 15;
const TOO_TANGLED: &str = "it has too many loops";

pub struct Flow {
    /// The entry is first, and each is after its predecessors but for back edges.
    pub blocks: Vec<FlowBlock>,
    headers: Vec<usize>,
}

#[derive(Default)]
pub struct FlowBlock {
    pub instructions: Range<usize>,
    /// Handlers too.
    successors: SmallVec<[usize; 2]>,
    pub heads: Option<FlowLoop>,
}

pub struct FlowLoop {
    /// For each block, whether it is in the loop.
    pub members: Vec<bool>,
    /// For each local, whether the loop stores into it.
    pub assigns: Vec<bool>,
}

impl Flow {
    /// The flow from the start of the method, or from the loop header that is instruction `entry`.
    pub fn new(code: &Bytecode, entry: Option<usize>) -> Result<Flow, &'static str> {
        let ends = block_ends(code, entry);
        let whole = Flow::explore(code, &ends, 0, |_, _| Some(0))?;
        if entry.is_none() && whole.is_reducible() {
            return Ok(whole);
        }
        let places: FxHashMap<usize, usize> =
            whole.blocks.iter().enumerate().map(|(place, block)| (block.instructions.start, place)).collect();
        // A copy is the set, by depth, of the loops around a block that have not been entered through their headers.
        Flow::explore(code, &ends, entry.unwrap_or(0), |source, target| {
            let source = source.map(|(start, copy)| (places[&start], copy));
            let target = *places.get(&target)?;
            let mut unentered = 0;
            for (depth, (header, around)) in whole.loops().filter(|(_, found)| found.members[target]).enumerate() {
                let bit = 1u64.checked_shl(depth as u32)?;
                unentered |= match source {
                    _ if target == header => 0,
                    Some((place, copy)) if around.members[place] => copy & bit,
                    _ => bit,
                };
            }
            Some(unentered)
        })
    }

    /// Each with its header, and before those inside it.
    fn loops(&self) -> impl Iterator<Item = (usize, &FlowLoop)> {
        self.headers.iter().filter_map(|&header| Some((header, self.blocks[header].heads.as_ref()?)))
    }

    fn is_reducible(&self) -> bool {
        self.loops().all(|(header, FlowLoop { members, .. })| {
            let outside = self.blocks.iter().zip(members).filter(|&(_, &is_member)| !is_member);
            outside.flat_map(|(block, _)| &block.successors).all(|&next| next == header || !members[next])
        })
    }

    /// The block that `block` reaches by going to instruction `target`.
    pub fn successor(&self, block: usize, target: usize) -> usize {
        let mut successors = self.blocks[block].successors.iter().copied();
        successors.find(|&next| self.blocks[next].instructions.start == target).expect("every edge has been explored")
    }

    /// A block is a first instruction and a copy. `copy_of` gives the copy for an edge from a block to an instruction.
    fn explore(
        code: &Bytecode,
        ends: &[usize],
        entry: usize,
        copy_of: impl Fn(Option<(usize, u64)>, usize) -> Option<u64>,
    ) -> Result<Flow, &'static str> {
        let mut keys = IndexSet::<_, FxBuildHasher>::from_iter([(entry, copy_of(None, entry).ok_or(TOO_TANGLED)?)]);
        let mut blocks = Vec::new();
        while let Some(&(start, copy)) = keys.get_index(blocks.len()) {
            let mut successors = SmallVec::<[usize; 2]>::new();
            for target in code.successors(ends[start] - 1).chain(code.catchers(start)) {
                if keys.len() >= MAX_BLOCKS {
                    return Err(TOO_TANGLED);
                }
                let copy = copy_of(Some((start, copy)), target).ok_or(TOO_TANGLED)?;
                successors.push(keys.insert_full((target, copy)).0);
            }
            // Parsing in the order of the code keeps a loop's body together.
            successors.sort_unstable_by_key(|&next| keys[next].0);
            successors.dedup();
            blocks.push(FlowBlock { instructions: start..ends[start], successors, heads: None });
        }
        let mut flow = Flow { blocks: in_reverse_postorder(blocks), headers: Vec::new() };
        flow.find_loops(code)?;
        Ok(flow)
    }

    /// A loop is all that lies on a cycle through its header, and comes after that.
    fn find_loops(&mut self, code: &Bytecode) -> Result<(), &'static str> {
        let count = self.blocks.len();
        let mut predecessors = vec![SmallVec::<[usize; 2]>::new(); count];
        for (number, block) in self.blocks.iter().enumerate() {
            for &next in &block.successors {
                predecessors[next].push(number);
            }
        }
        self.headers = (0..count).filter(|&header| predecessors[header].iter().any(|&latch| latch >= header)).collect();
        if self.headers.len() * count.max(code.max_locals) > MAX_LOOPS_TIMES_BLOCKS {
            return Err(TOO_TANGLED);
        }
        for &header in &self.headers {
            let leads_back = reach(count, header, |block| &predecessors[block], |block| block >= header);
            let members = reach(count, header, |block| &self.blocks[block].successors, |block| leads_back[block]);
            let mut assigns = vec![false; code.max_locals];
            for (block, _) in self.blocks.iter().zip(&members).filter(|&(_, &is_member)| is_member) {
                for local in block.instructions.clone().filter_map(|index| code.assigned_local(index)) {
                    assigns[local] = true;
                }
            }
            self.blocks[header].heads = Some(FlowLoop { members, assigns });
        }
        Ok(())
    }
}

/// For each of `count` blocks, whether a walk from `start` through those that are `allowed` gets there.
fn reach<'a>(
    count: usize,
    start: usize,
    next: impl Fn(usize) -> &'a [usize],
    allowed: impl Fn(usize) -> bool,
) -> Vec<bool> {
    let mut reached = vec![false; count];
    let mut pending = vec![start];
    while let Some(block) = pending.pop() {
        if allowed(block) && !std::mem::replace(&mut reached[block], true) {
            pending.extend(next(block));
        }
    }
    reached
}

/// For each instruction, the first one of the next block. All of a block has the same handlers.
fn block_ends(code: &Bytecode, entry: Option<usize>) -> Vec<usize> {
    let count = code.instruction_count();
    let mut starts = vec![false; count + 1];
    for index in (0..count).filter(|&index| code.ends_block(index)) {
        starts[index + 1] = true;
        for next in code.successors(index) {
            starts[next] = true;
        }
    }
    let last_pc = code.pc_of(count - 1);
    let bounds = code.handlers.iter().flat_map(|handler| [handler.start, handler.end, handler.handler]);
    for index in bounds.filter(|&pc| pc <= last_pc).map(|pc| code.index_of(pc)).chain(entry) {
        starts[index] = true;
    }
    let mut ends = vec![count; count];
    for index in (0..count - 1).rev() {
        ends[index] = if starts[index + 1] { index + 1 } else { ends[index + 1] };
    }
    ends
}

fn in_reverse_postorder(mut blocks: Vec<FlowBlock>) -> Vec<FlowBlock> {
    let mut seen = vec![false; blocks.len()];
    let mut finished = Vec::with_capacity(blocks.len());
    let mut stack = vec![(0, blocks[0].successors.iter())];
    seen[0] = true;
    while let Some((block, successors)) = stack.last_mut() {
        let block = *block;
        match successors.rfind(|&&next| !std::mem::replace(&mut seen[next], true)) {
            Some(&next) => stack.push((next, blocks[next].successors.iter())),
            None => {
                finished.push(block);
                stack.pop();
            }
        }
    }
    let mut places = vec![0; blocks.len()];
    for (place, &block) in finished.iter().rev().enumerate() {
        places[block] = place;
    }
    for next in blocks.iter_mut().flat_map(|block| &mut block.successors) {
        *next = places[*next];
    }
    finished.iter().rev().map(|&block| std::mem::take(&mut blocks[block])).collect()
}
