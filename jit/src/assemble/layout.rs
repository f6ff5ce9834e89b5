//! The order of the blocks in the machine code.
//!
//! Each block is followed by its most frequent successor, so that the usual path takes no jump, and cold blocks come last.
//! A block that does nothing but jump is left out. A loop's test is repeated at the end of its body, so that each trip takes
//! one jump and not two:
//!
//! ```text
//! header: if i >= n goto exit
//! body:   …
//!         if i < n goto body
//! exit:
//! ```

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::lir::{Allocation, BlockId, Function, Op};

/// A loop's header that has more steps is not repeated.
const MAX_REPEATED_STEPS: usize = 6;
/// A loop that makes fewer trips gains less from being aligned than the padding costs.
const MIN_TRIPS_TO_ALIGN: f32 = 8.0;

pub(super) struct Layout {
    pub blocks: Vec<BlockId>,
    /// For each block that is left out, the one that it jumps to.
    forwards: SecondaryMap<BlockId, Option<BlockId>>,
    /// For each block that ends with a copy of its loop's header, that header.
    repeats: SecondaryMap<BlockId, Option<BlockId>>,
    aligned: EntitySet<BlockId>,
}

impl Layout {
    pub fn new(function: &Function, allocation: &Allocation) -> Layout {
        let mut layout = Layout {
            blocks: chains(function),
            forwards: SecondaryMap::new(),
            repeats: SecondaryMap::new(),
            aligned: EntitySet::new(),
        };
        let mut earlier = EntitySet::new();
        for &id in &function.order {
            let block = &function.blocks[id];
            earlier.insert(id);
            let (Op::Jump, &[target]) = (block.last().op, &block.successors[..]) else { continue };
            if earlier.contains(target) && !block.is_cold && layout.plan_loop(function, allocation, id, target) {
                continue;
            }
            if allocation.steps_of(id).len() == 1 && id != function.order[0] {
                layout.forwards[id] = Some(target);
            }
        }
        layout.blocks.retain(|&block| layout.forwards[block].is_none());
        layout
    }

    /// Says whether the header is to be repeated at the end of the latch.
    fn plan_loop(&mut self, function: &Function, allocation: &Allocation, latch: BlockId, id: BlockId) -> bool {
        let header = &function.blocks[id];
        let is_short = allocation.steps_of(id).len() <= MAX_REPEATED_STEPS;
        let is_repeated = matches!(header.last().op, Op::Branch(_)) && is_short && allocation.steps_of(latch).len() > 1;
        if is_repeated {
            self.repeats[latch] = Some(id);
        }
        if header.frequency >= MIN_TRIPS_TO_ALIGN * function.blocks[header.predecessors[0]].frequency {
            self.aligned.insert(most_frequent(function, &header.successors).filter(|_| is_repeated).unwrap_or(id));
        }
        is_repeated
    }

    /// Where a jump to `block` may as well go.
    pub fn destination(&self, mut block: BlockId) -> BlockId {
        while let Some(next) = self.forwards[block] {
            block = next;
        }
        block
    }

    pub fn is_repeated_after(&self, header: BlockId, latch: BlockId) -> bool {
        self.repeats[latch] == Some(header)
    }

    pub fn is_aligned(&self, block: BlockId) -> bool {
        self.aligned.contains(block)
    }
}

fn most_frequent(function: &Function, blocks: &[BlockId]) -> Option<BlockId> {
    let frequency = |block: &BlockId| function.blocks[*block].frequency;
    blocks.iter().rev().copied().max_by(|first, second| frequency(first).total_cmp(&frequency(second)))
}

fn chains(function: &Function) -> Vec<BlockId> {
    let mut blocks = Vec::with_capacity(function.order.len());
    let mut placed = EntitySet::new();
    let mut ranks = SecondaryMap::new();
    for (rank, &block) in function.order.iter().enumerate() {
        ranks[block] = rank;
    }
    for are_cold in [false, true] {
        for &first in &function.order {
            let mut next = Some(first);
            while let Some(block) = next
                && (are_cold || !function.blocks[block].is_cold)
                && placed.insert(block)
            {
                blocks.push(block);
                let unplaced: Vec<_> =
                    function.blocks[block].successors.iter().copied().filter(|&it| !placed.contains(it)).collect();
                // A join follows the most frequent of the paths that lead to it from earlier blocks.
                next = most_frequent(function, &unplaced).filter(|&next| {
                    let mut entrances = function.blocks[next].predecessors.clone();
                    entrances.retain(|before| ranks[*before] < ranks[next]);
                    most_frequent(function, &entrances) == Some(block)
                });
            }
        }
    }
    blocks
}
