//! Register allocation: a place for each value at each instruction.
//!
//! # The idea
//!
//! One walk goes through the blocks in order, and knows at each point what every register holds. An instruction's inputs
//! are fetched if they are not in registers, and its output takes a free one. When none is free, the value whose next use
//! is furthest away gives its register up (Belady's rule), and goes to its *slot* in the frame.
//!
//! ```text
//! v2 = Load [v1 + 8]          rsi: v1   rax: v2
//!                             save v1                    a call changes every register
//! v3 = Call f, v2             rax: v3                    roots: the slot of v1
//!                             fetch v1 into rcx
//! Store [v1 + 8], v3
//! ```
//!
//! | what | file |
//! | --- | --- |
//! | which values are live, and how far away each one's next use is | `liveness.rs` |
//! | the walk through one block | `walk.rs` |
//! | what the registers hold where paths meet, and the moves on the edges that lead there | `joins.rs` |
//! | where values are saved, and which of them share a slot | `slots.rs` |
//!
//! All of it follows the profile. A use on a rare path counts as far away, and where paths meet, the usual one has its
//! way and the others pay for the moves.
//!
//! An exit or a safepoint needs no code to gather its values. The walk just notes where each of them is.
//!
//! # Why it is correct
//!
//! At every point a live value is in one register, or in its slot, or both, and the walk knows which. A value never changes,
//! so once it is in its slot it stays there for as long as it lives. Each edge into a join ends by making true what the
//! join has assumed.

mod joins;
mod liveness;
mod slots;
mod walk;

use cranelift_entity::SecondaryMap;

use self::liveness::Liveness;
use self::walk::Walk;
use crate::lir::{Allocation, BlockId, Function, Value};
use crate::x86_64::{Register, RegisterSet};

pub fn allocate(function: &Function) -> Allocation<'_> {
    let liveness = Liveness::new(function);
    let mut walk = Walk::new(function, &liveness);
    let mut boundaries = Boundaries::default();
    let mut steps: Vec<_> = function.blocks.keys().map(|_| Vec::new()).collect();
    for &block in &function.order {
        walk.look_ahead(block);
        boundaries.starts[block] = walk.holdings_at_start(block, &boundaries);
        steps[block.as_u32() as usize] = walk.go_through(block, boundaries.starts[block]);
        boundaries.ends[block] = walk.holdings;
    }
    joins::connect(function, &liveness, &boundaries, &mut steps);
    slots::assign(function, &liveness, steps)
}

/// What the registers hold at the start and at the end of each block.
#[derive(Default)]
struct Boundaries {
    starts: SecondaryMap<BlockId, Holdings>,
    ends: SecondaryMap<BlockId, Holdings>,
}

/// What the registers hold at one point.
#[derive(Clone, Copy)]
struct Holdings {
    /// Only those of the `taken` ones mean anything.
    values: [Value; Register::COUNT],
    taken: RegisterSet,
    /// Those whose value is in its slot too.
    saved: RegisterSet,
}

impl Default for Holdings {
    fn default() -> Holdings {
        Holdings { values: [Value::from_u32(0); Register::COUNT], taken: RegisterSet::NONE, saved: RegisterSet::NONE }
    }
}

impl Holdings {
    fn iter(&self) -> impl Iterator<Item = (Register, Value)> {
        self.taken.iter().map(|register| (register, self.values[register.index()]))
    }

    fn register_of(&self, value: Value) -> Option<Register> {
        self.taken.iter().find(|register| self.values[register.index()] == value)
    }

    fn put(&mut self, register: Register, value: Value, is_saved: bool) {
        self.values[register.index()] = value;
        self.taken.insert(register);
        if is_saved { self.saved.insert(register) } else { self.saved.remove(register) }
    }

    /// For a value that is live.
    fn is_in_slot(&self, value: Value) -> bool {
        self.register_of(value).is_none_or(|register| self.saved.contains(register))
    }
}
