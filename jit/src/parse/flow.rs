//! The basic blocks of a method's bytecode, in the order in which they are parsed, and its loops.
//!
//! On-stack replacement starts in the middle of the loops around its own. What remains of the current trip of each is
//! made a copy, so that every loop is entered through its header.

use std::ops::Range;

use classfile::bytecode::Instruction;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::bytecode::Bytecode;

const IRREDUCIBLE: &str = "it has a loop with two entries";

pub struct Flow {
    /// The entry is first, and each is after its predecessors but for back edges.
    pub blocks: Vec<FlowBlock>,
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
        let whole = Flow::explore(code, &ends, 0, |_, _| 0)?;
        let Some(entry) = entry else { return Ok(whole) };
        let places: FxHashMap<usize, usize> =
            whole.blocks.iter().enumerate().map(|(place, block)| (block.instructions.start, place)).collect();
        let place = *places.get(&entry).ok_or("the loop cannot be reached")?;
        let headers =
            whole.blocks.iter().rev().filter_map(|block| Some((block.instructions.start, block.heads.as_ref()?)));
        let around: Vec<_> = headers.filter(|(_, found)| found.members[place]).collect();
        // Copy `n` is the code that runs once `n` of the loops around have been entered through their headers.
        Flow::explore(code, &ends, entry, |copy, target| {
            let innermost = around.iter().position(|(_, found)| found.members[places[&target]]);
            let entered = innermost.map_or(around.len(), |level| level + usize::from(around[level].0 == target));
            copy.max(entered)
        })
    }

    /// The block that `block` reaches by going to instruction `target`.
    pub fn successor(&self, block: usize, target: usize) -> usize {
        let mut successors = self.blocks[block].successors.iter().copied();
        successors.find(|&next| self.blocks[next].instructions.start == target).expect("every edge has been explored")
    }

    /// A block is a first instruction and a copy. `copy_of` gives that of an edge's target from that of its source.
    fn explore(
        code: &Bytecode,
        ends: &[usize],
        entry: usize,
        copy_of: impl Fn(usize, usize) -> usize,
    ) -> Result<Flow, &'static str> {
        let mut keys = vec![(entry, copy_of(0, entry))];
        let mut numbers = FxHashMap::from_iter([(keys[0], 0)]);
        let mut blocks = Vec::new();
        while let Some(&(start, copy)) = keys.get(blocks.len()) {
            let targets = code.successors(ends[start] - 1).chain(code.catchers(start));
            let mut successors: SmallVec<[usize; 2]> = (targets.map(|target| (target, copy_of(copy, target))))
                .map(|key| {
                    *numbers.entry(key).or_insert_with(|| {
                        keys.push(key);
                        keys.len() - 1
                    })
                })
                .collect();
            // Parsing in the order of the code keeps a loop's body together.
            successors.sort_unstable_by_key(|&next| keys[next].0);
            successors.dedup();
            blocks.push(FlowBlock { instructions: start..ends[start], successors, heads: None });
        }
        let mut flow = Flow { blocks: in_reverse_postorder(blocks) };
        flow.find_loops(code)?;
        Ok(flow)
    }

    fn find_loops(&mut self, code: &Bytecode) -> Result<(), &'static str> {
        let mut predecessors = vec![SmallVec::<[usize; 2]>::new(); self.blocks.len()];
        for (number, block) in self.blocks.iter().enumerate() {
            block.successors.iter().for_each(|&next| predecessors[next].push(number));
        }
        for header in 0..self.blocks.len() {
            let mut pending: Vec<usize> =
                predecessors[header].iter().copied().filter(|&latch| latch >= header).collect();
            if pending.is_empty() {
                continue;
            }
            let mut members = vec![false; self.blocks.len()];
            members[header] = true;
            while let Some(block) = pending.pop() {
                if block < header {
                    return Err(IRREDUCIBLE);
                }
                if !std::mem::replace(&mut members[block], true) {
                    pending.extend(&predecessors[block]);
                }
            }
            let mut assigns = vec![false; code.max_locals];
            for (block, _) in self.blocks.iter().zip(&members).filter(|&(_, &is_member)| is_member) {
                for (_, instruction) in &code.instructions[block.instructions.clone()] {
                    if let Instruction::Store { slot, .. } | Instruction::Increment { slot, .. } = *instruction {
                        assigns[usize::from(slot)] = true;
                    }
                }
            }
            self.blocks[header].heads = Some(FlowLoop { members, assigns });
        }
        Ok(())
    }
}

/// For each instruction, the first one of the next block. All of a block has the same handlers.
fn block_ends(code: &Bytecode, entry: Option<usize>) -> Vec<usize> {
    let count = code.instructions.len();
    let mut starts = vec![false; count + 1];
    for (index, (_, instruction)) in code.instructions.iter().enumerate() {
        starts[index + 1] |= !instruction.falls_through() || instruction.targets().next().is_some();
        instruction.targets().for_each(|target| starts[code.index_of(target)] = true);
    }
    let last_pc = code.instructions[count - 1].0;
    let bounds = code.handlers.iter().flat_map(|handler| [handler.start, handler.end, handler.handler]);
    bounds.filter(|&pc| pc <= last_pc).map(|pc| code.index_of(pc)).chain(entry).for_each(|index| starts[index] = true);
    let mut ends = vec![count; count];
    for index in (0..count - 1).rev() {
        ends[index] = if starts[index + 1] { index + 1 } else { ends[index + 1] };
    }
    ends
}

fn in_reverse_postorder(mut blocks: Vec<FlowBlock>) -> Vec<FlowBlock> {
    let (mut seen, mut finished) = (vec![false; blocks.len()], Vec::with_capacity(blocks.len()));
    let mut stack = vec![(0, blocks[0].successors.iter())];
    seen[0] = true;
    while let Some((block, successors)) = stack.last_mut() {
        let block = *block;
        match successors.rfind(|&&next| !std::mem::replace(&mut seen[next], true)) {
            Some(&next) => stack.push((next, blocks[next].successors.iter())),
            None => finished.extend(stack.pop().map(|_| block)),
        }
    }
    let mut places = vec![0; blocks.len()];
    finished.iter().rev().enumerate().for_each(|(place, &block)| places[block] = place);
    blocks.iter_mut().flat_map(|block| &mut block.successors).for_each(|next| *next = places[*next]);
    finished.iter().rev().map(|&block| std::mem::take(&mut blocks[block])).collect()
}
