//! What the registers hold at the start of a block, and the moves that make it so on each edge into a join.
//!
//! - After a branch they hold what they did before.
//! - Where paths meet, they hold what they do on the usual path.
//! - A loop's header is reached before its body, and so must plan. What the loop uses is fetched before it. What it does not
//!   use keeps its register only if the loop can spare that, since it would otherwise be fetched again on every trip.

use cranelift_entity::EntitySet;

use super::liveness::{DEAD, Liveness, clobbers_of};
use super::walk::Walk;
use super::{Boundaries, Holdings};
use crate::lir::{BlockId, Function, Input, Move, Op, Place, Step, Value};
use crate::x86_64::RegisterSet;

/// A path that has less than this share of the runs has no say in what the registers hold.
const MINOR: f32 = 0.2;
/// The registers of each kind that a loop's header leaves free.
const ELBOW_ROOM: usize = 2;

/// The edges that enter a join from earlier blocks.
struct Entrances<'a> {
    /// What the registers hold on each, with its share of the runs.
    all: Vec<(&'a Holdings, f32)>,
    usual: &'a Holdings,
    /// The phis' inputs on the usual one.
    inputs: &'a [Input],
}

impl Entrances<'_> {
    fn is_in_slot(&self, value: Value) -> bool {
        self.all.iter().all(|(holdings, _)| holdings.is_in_slot(value))
    }

    /// The share of the runs that bring the value in a register.
    fn share_with(&self, value: Value) -> f32 {
        self.all.iter().filter(|(holdings, _)| holdings.register_of(value).is_some()).map(|(_, share)| share).sum()
    }
}

/// What happens in the blocks of a loop that often run.
#[derive(Default)]
struct LoopBody {
    blocks: Vec<BlockId>,
    read: EntitySet<Value>,
    clobbered: RegisterSet,
}

impl Walk<'_, '_> {
    pub fn holdings_at_start(&mut self, block: BlockId, boundaries: &Boundaries) -> Holdings {
        let function = self.function;
        let mut start = Holdings::default();
        let ranks = &self.liveness.ranks;
        let earlier = || function.blocks[block].predecessors.iter().copied().filter(|&it| ranks[it] < ranks[block]);
        let frequency = |block: BlockId| function.blocks[block].frequency.max(f32::MIN_POSITIVE);
        let Some(usual) = earlier().max_by(|&first, &second| frequency(first).total_cmp(&frequency(second))) else {
            for &(value, register) in function.parameters.iter().filter(|(value, _)| self.next_use[*value] != DEAD) {
                start.put(register, value, false);
            }
            return start;
        };
        let jump = function.blocks[usual].last();
        if !matches!(jump.op, Op::Jump) {
            start = boundaries.ends[usual];
            for (register, _) in boundaries.ends[usual].iter().filter(|&(_, value)| self.next_use[value] == DEAD) {
                start.taken.remove(register);
            }
            return start;
        }
        let total: f32 = earlier().map(frequency).sum();
        let all = earlier().map(|before| (&boundaries.ends[before], frequency(before) / total)).collect();
        let entrances = Entrances { all, usual: &boundaries.ends[usual], inputs: &jump.inputs };
        if self.liveness.latches(function, block).next().is_none() {
            self.plan_merge(block, &entrances, &mut start);
        } else {
            let body = self.loop_body(block);
            for registers in [RegisterSet::INTEGERS, RegisterSet::FLOATS] {
                self.plan_loop(block, &body, registers, &entrances, &mut start);
            }
            for (register, value) in start.iter() {
                self.homes[value] = Some(register);
            }
        }
        start
    }

    fn plan_merge(&mut self, block: BlockId, entrances: &Entrances, start: &mut Holdings) {
        for (register, value) in entrances.usual.iter().filter(|&(_, value)| self.next_use[value] != DEAD) {
            if self.is_near(value) || entrances.share_with(value) > 1.0 - MINOR {
                start.put(register, value, entrances.is_in_slot(value));
            }
        }
        let phis = self.function.blocks[block].phis.iter().zip(entrances.inputs);
        let mut homeless = Vec::new();
        for (&phi, input) in phis.filter(|&(&phi, _)| self.next_use[phi] != DEAD) {
            let brought = input.value().and_then(|value| entrances.usual.register_of(value));
            match brought {
                Some(register) if !start.taken.contains(register) => start.put(register, phi, false),
                _ if self.is_near(phi) => homeless.push(phi),
                _ => {}
            }
        }
        for phi in homeless {
            self.settle(phi, RegisterSet::ALL, false, start);
        }
    }

    /// Gives a value any free register among those `allowed`, if there is one.
    fn settle(&self, value: Value, allowed: RegisterSet, is_saved: bool, start: &mut Holdings) {
        let free = self.function.form(value).registers().within(allowed).without(start.taken);
        if let Some(register) = self.preferred(value).filter(|&register| free.contains(register)).or(free.first()) {
            start.put(register, value, is_saved);
        }
    }

    fn loop_body(&self, header: BlockId) -> LoopBody {
        let blocks = &self.function.blocks;
        let mut body = LoopBody::default();
        let mut seen = EntitySet::new();
        let mut pending: Vec<BlockId> = self.liveness.latches(self.function, header).collect();
        while let Some(block) = pending.pop() {
            if !seen.insert(block) {
                continue;
            }
            if block != header {
                pending.extend(&blocks[block].predecessors);
            }
            if blocks[block].frequency < MINOR * blocks[header].frequency {
                continue;
            }
            body.blocks.push(block);
            for instruction in &blocks[block].instructions {
                body.clobbered = body.clobbered.and(clobbers_of(instruction));
                for value in instruction.read() {
                    body.read.insert(value);
                }
            }
        }
        body
    }

    /// For the values that these `registers` can hold.
    fn plan_loop(
        &self,
        header: BlockId,
        body: &LoopBody,
        registers: RegisterSet,
        entrances: &Entrances,
        start: &mut Holdings,
    ) {
        let phis = &self.function.blocks[header].phis;
        let mut live: Vec<Value> = self.liveness.at_start[header].iter().map(|&(value, _)| value).collect();
        live.extend(phis);
        live.retain(|&value| self.next_use[value] != DEAD && self.function.form(value).registers() == registers);
        if live.is_empty() {
            return;
        }
        live.sort_by_key(|&value| (!phis.contains(&value), self.next_use[value]));
        let (mut wanted, idle): (Vec<_>, Vec<_>) = live.into_iter().partition(|&value| body.read.contains(value));
        wanted.retain(|&value| self.is_near(value));
        wanted.truncate(registers.size() - ELBOW_ROOM);
        let pressure = body.blocks.iter().map(|&block| self.liveness.pressure(self.function, block, registers)).max();
        let needed = pressure.unwrap_or(0).saturating_sub(idle.len());
        let spare = registers.size().saturating_sub(needed.max(wanted.len()) + 1);

        let brought = |value: Value| match phis.iter().position(|&phi| phi == value) {
            Some(index) => entrances.usual.register_of(entrances.inputs[index].value()?),
            None => entrances.usual.register_of(value),
        };
        let safe = registers.without(body.clobbered);
        let is_saved = |value: Value| !phis.contains(&value) && entrances.is_in_slot(value);
        // Says whether the value can stay where it is, and if so leaves it there.
        let stay = |value: Value, start: &mut Holdings| {
            let register = brought(value).filter(|&register| safe.without(start.taken).contains(register));
            register.inspect(|&register| start.put(register, value, is_saved(value))).is_some()
        };
        wanted.retain(|&value| !stay(value, start));
        for &value in &wanted {
            self.settle(value, safe, is_saved(value), start);
        }
        // A phi gets a new value on each trip, so it loses nothing by a register that a call changes.
        for &phi in wanted.iter().filter(|value| phis.contains(value)) {
            if start.register_of(phi).is_none() {
                self.settle(phi, registers, false, start);
            }
        }
        for value in idle.into_iter().filter(|&value| phis.contains(&value) || brought(value).is_some()).take(spare) {
            if !stay(value, start) && phis.contains(&value) {
                self.settle(value, registers, false, start);
            }
        }
    }
}

/// Puts before each jump the moves that its target counts on.
pub(super) fn connect(function: &Function, liveness: &Liveness, boundaries: &Boundaries, steps: &mut [Vec<Step>]) {
    for &id in &function.order {
        let block = &function.blocks[id];
        if !matches!(block.last().op, Op::Jump) {
            continue;
        }
        let target = block.successors[0];
        let phis = &function.blocks[target].phis;
        let (before, after) = (&boundaries.ends[id], &boundaries.starts[target]);
        let place_before = |value: Value| before.register_of(value).map_or(Place::Slot(value), Place::Register);
        let steps = &mut steps[id.as_u32() as usize];
        let jump = steps.pop().expect("the jump is a step");

        for (register, value) in before.iter().filter(|&(register, _)| !before.saved.contains(register)) {
            let is_live = || liveness.at_start[target].iter().any(|&(other, _)| other == value);
            if after.is_in_slot(value) && is_live() {
                steps.push(Step::Save { value, register, at_definition: false });
            }
        }
        let mut moves = Vec::new();
        for (register, value) in after.iter().filter(|(_, value)| !phis.contains(value)) {
            moves.push(Move { form: function.form(value), from: place_before(value), to: Place::Register(register) });
        }
        for (&phi, &input) in phis.iter().zip(&block.last().inputs) {
            let from = match input {
                Input::InRegister(value) | Input::Anywhere(value) => place_before(value),
                Input::Constant(_, bits) => Place::Constant(bits),
            };
            let to = after.register_of(phi).map_or(Place::Slot(phi), Place::Register);
            moves.push(Move { form: function.form(phi), from, to });
        }
        moves.retain(|it| it.from != it.to);
        if !moves.is_empty() {
            steps.push(Step::Shuffle(moves));
        }
        steps.push(jump);
    }
}
