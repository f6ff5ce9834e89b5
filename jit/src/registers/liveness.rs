//! Which values are live at the ends of each block, and the *distance* from there to each one's next use.
//!
//! An instruction counts as one, but a call as very many, since a value that is used only after it gains nothing from a
//! register. An edge that is seldom taken counts as many too.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::lir::{Block, BlockId, Function, Instruction, Op, Value};
use crate::x86_64::RegisterSet;

pub type Distance = u32;

/// The length of a call. A use that is closer is *near*.
pub const CALL: Distance = 1000;
/// The value is live, but no instruction will read it: an exit or the collector may.
pub const FAR: Distance = 1 << 30;
pub const DEAD: Distance = Distance::MAX;

type Distances = Vec<(Value, Distance)>;

pub struct Liveness {
    /// Without the block's phis.
    pub at_start: SecondaryMap<BlockId, Distances>,
    pub at_end: SecondaryMap<BlockId, Distances>,
    /// The block's place in the order.
    pub ranks: SecondaryMap<BlockId, usize>,
    /// The phi or the output whose register a value had best have.
    pub successors: SecondaryMap<Value, Option<Value>>,
    pub is_phi: EntitySet<Value>,
}

pub fn clobbers_of(instruction: &Instruction) -> RegisterSet {
    instruction.op.demands(false).clobbers
}

pub fn length_of(instruction: &Instruction) -> Distance {
    if matches!(instruction.op, Op::Call(_)) && clobbers_of(instruction) == RegisterSet::ALL { CALL } else { 1 }
}

fn length_of_edge(from: &Block, to: &Block) -> Distance {
    let rarity = from.frequency / to.frequency.max(f32::MIN_POSITIVE);
    if rarity < 3.0 { 0 } else { ((10.0 * rarity) as Distance).min(2 * CALL) }
}

pub fn add(first: Distance, second: Distance) -> Distance {
    first.saturating_add(second).min(FAR)
}

/// Gathers the least distance of each value.
struct Nearest {
    distances: SecondaryMap<Value, Distance>,
    met: Vec<Value>,
}

impl Nearest {
    fn note(&mut self, value: Value, distance: Distance) {
        let least = &mut self.distances[value];
        if *least == DEAD {
            self.met.push(value);
        }
        *least = distance.min(*least);
    }

    fn take(&mut self) -> Distances {
        self.met.drain(..).map(|value| (value, std::mem::replace(&mut self.distances[value], DEAD))).collect()
    }
}

/// What one block does by itself.
#[derive(Clone, Default)]
struct Summary {
    /// Of the values that come from before it.
    uses: Distances,
    length: Distance,
}

impl Liveness {
    pub fn new(function: &Function) -> Liveness {
        let mut liveness = Liveness {
            at_start: SecondaryMap::new(),
            at_end: SecondaryMap::new(),
            ranks: SecondaryMap::new(),
            successors: SecondaryMap::new(),
            is_phi: EntitySet::new(),
        };
        let mut nearest = Nearest { distances: SecondaryMap::with_default(DEAD), met: Vec::new() };
        let mut homes = SecondaryMap::<Value, Option<BlockId>>::new();
        let mut summaries = SecondaryMap::<BlockId, Summary>::new();
        for (rank, &block) in function.order.iter().enumerate() {
            liveness.ranks[block] = rank;
            summaries[block] = summarize(function, block, &mut homes, &mut nearest);
            liveness.note_successors(function, block);
        }
        let has_loops = function.order.iter().any(|&block| liveness.latches(function, block).next().is_some());
        loop {
            let mut has_grown = false;
            for &block in function.order.iter().rev() {
                for &next in &function.blocks[block].successors {
                    let edge = length_of_edge(&function.blocks[block], &function.blocks[next]);
                    for &(value, distance) in &liveness.at_start[next] {
                        nearest.note(value, add(distance, edge));
                    }
                }
                liveness.at_end[block] = nearest.take();
                let Summary { uses, length } = &summaries[block];
                for &(value, distance) in uses {
                    nearest.note(value, distance);
                }
                for &(value, distance) in liveness.at_end[block].iter().filter(|(it, _)| homes[*it] != Some(block)) {
                    nearest.note(value, add(distance, *length));
                }
                has_grown |= nearest.met.len() > liveness.at_start[block].len();
                liveness.at_start[block] = nearest.take();
            }
            if !has_grown || !has_loops {
                return liveness;
            }
        }
    }

    fn note_successors(&mut self, function: &Function, block: BlockId) {
        let block = &function.blocks[block];
        for instruction in &block.instructions {
            if instruction.op.overwrites_first()
                && let Some(first) = instruction.inputs[0].value()
            {
                self.successors[first] = self.successors[first].or(instruction.output);
            }
        }
        if matches!(block.last().op, Op::Jump) {
            for (input, &phi) in block.last().inputs.iter().zip(&function.blocks[block.successors[0]].phis) {
                self.is_phi.insert(phi);
                if let Some(value) = input.value().filter(|&value| value != phi) {
                    self.successors[value] = Some(phi);
                }
            }
        }
    }

    /// The blocks that jump back to `header`.
    pub fn latches(&self, function: &Function, header: BlockId) -> impl Iterator<Item = BlockId> {
        let predecessors = function.blocks[header].predecessors.iter().copied();
        predecessors.filter(move |&before| self.ranks[before] >= self.ranks[header])
    }

    /// The most values that are live at once in a block, among those that these `registers` can hold.
    pub fn pressure(&self, function: &Function, block: BlockId, registers: RegisterSet) -> usize {
        let counts = |value: &Value| function.form(*value).registers() == registers;
        let mut live = EntitySet::<Value>::new();
        let mut count = 0;
        for (value, _) in self.at_end[block].iter().filter(|(value, _)| counts(value)) {
            count += usize::from(live.insert(*value));
        }
        let mut most = count;
        for instruction in function.blocks[block].instructions.iter().rev() {
            if let Some(output) = instruction.output
                && live.remove(output)
            {
                count -= 1;
            }
            for value in instruction.held().chain(instruction.read()).filter(counts) {
                count += usize::from(live.insert(value));
            }
            most = most.max(count);
        }
        most
    }
}

/// `homes` gets the block for each value that it defines. Parameters count as coming from before the entry.
fn summarize(
    function: &Function,
    block: BlockId,
    homes: &mut SecondaryMap<Value, Option<BlockId>>,
    nearest: &mut Nearest,
) -> Summary {
    for &phi in &function.blocks[block].phis {
        homes[phi] = Some(block);
    }
    let mut length = 0;
    for instruction in &function.blocks[block].instructions {
        for value in instruction.read().filter(|&value| homes[value] != Some(block)) {
            nearest.note(value, length);
        }
        for value in instruction.held().filter(|&value| homes[value] != Some(block)) {
            nearest.note(value, FAR);
        }
        if let Some(output) = instruction.output {
            homes[output] = Some(block);
        }
        length += length_of(instruction);
    }
    Summary { uses: nearest.take(), length }
}
