//! The walk through one block, which chooses the registers of each instruction.
//!
//! It first looks through the block backwards, to learn for every use of a value when the next one comes.

use cranelift_entity::SecondaryMap;

use super::Holdings;
use super::liveness::{CALL, DEAD, Distance, FAR, Liveness, add, length_of};
use crate::lir::{BlockId, Function, Input, Instruction, Move, Op, Output, Place, Placed, Step, Value};
use crate::x86_64::{Register, RegisterSet, SCRATCH, result_register};

/// What becomes of the next uses at one instruction: how many entries of [`Walk::later_uses`] are its own.
struct Foresight {
    inputs: usize,
    /// The held values that die with it.
    last_held: usize,
    output_use: Distance,
}

pub(super) struct Walk<'a, 'b> {
    pub function: &'a Function,
    pub liveness: &'b Liveness,
    pub holdings: Holdings,
    /// The inverse of the holdings.
    registers: SecondaryMap<Value, Option<Register>>,
    /// Counted from the start of the block, as the `position` is.
    pub next_use: SecondaryMap<Value, Distance>,
    position: Distance,
    /// Both are stacks, with the next instruction's on top.
    foresights: Vec<Foresight>,
    later_uses: Vec<(Value, Distance)>,
    /// The register that a value has at a join, and so had best have before it too.
    pub homes: SecondaryMap<Value, Option<Register>>,
    /// The live references, and some that have died.
    references: Vec<Value>,
    steps: Vec<Step<'a>>,
}

impl<'a, 'b> Walk<'a, 'b> {
    pub fn new(function: &'a Function, liveness: &'b Liveness) -> Walk<'a, 'b> {
        Walk {
            function,
            liveness,
            holdings: Holdings::default(),
            registers: SecondaryMap::with_capacity(function.values.len()),
            next_use: SecondaryMap::with_default(DEAD),
            position: 0,
            foresights: Vec::new(),
            later_uses: Vec::new(),
            homes: SecondaryMap::new(),
            references: Vec::new(),
            steps: Vec::new(),
        }
    }

    /// Leaves the next uses as they are at the start of the block.
    pub fn look_ahead(&mut self, block: BlockId) {
        let instructions = &self.function.blocks[block].instructions;
        self.position = instructions.iter().map(length_of).sum();
        for &(value, distance) in &self.liveness.at_end[block] {
            self.next_use[value] = add(self.position, distance);
        }
        for instruction in instructions.iter().rev() {
            self.position -= length_of(instruction);
            let output_use =
                instruction.output.map_or(DEAD, |output| std::mem::replace(&mut self.next_use[output], DEAD));
            let before_held = self.later_uses.len();
            for value in instruction.held() {
                if self.next_use[value] == DEAD {
                    self.later_uses.push((value, DEAD));
                    self.next_use[value] = FAR;
                }
            }
            let before_inputs = self.later_uses.len();
            for value in instruction.read() {
                self.later_uses.push((value, std::mem::replace(&mut self.next_use[value], self.position)));
            }
            let inputs = self.later_uses.len() - before_inputs;
            self.foresights.push(Foresight { inputs, last_held: before_inputs - before_held, output_use });
        }
    }

    pub fn go_through(&mut self, id: BlockId, start: Holdings) -> Vec<Step<'a>> {
        let function = self.function;
        let block = &function.blocks[id];
        for register in self.holdings.taken.iter() {
            self.release(register);
        }
        self.holdings = start;
        for (register, value) in start.iter() {
            self.registers[value] = Some(register);
            if id == function.order[0] || block.phis.contains(&value) {
                self.steps.push(Step::Save { value, register, at_definition: true });
            }
        }
        let live = self.liveness.at_start[id].iter().map(|&(value, _)| value).chain(block.phis.iter().copied());
        self.references.clear();
        self.references.extend(live.filter(|&value| function.form(value).is_root()));
        for instruction in &block.instructions {
            self.place(instruction);
            self.position += length_of(instruction);
        }
        for &(value, _) in &self.liveness.at_end[id] {
            self.next_use[value] = DEAD;
        }
        std::mem::take(&mut self.steps)
    }

    /// Whether the value is read before long, and before any call.
    pub fn is_near(&self, value: Value) -> bool {
        self.next_use[value] < self.position + CALL
    }

    fn place(&mut self, instruction: &'a Instruction) {
        let foresight = self.foresights.pop().expect("each instruction has been looked at");
        let is_floating = instruction.output.is_some_and(|output| self.function.form(output).is_floating());
        let demands = instruction.op.demands(is_floating);
        // A jump's inputs are moved on its edge, from wherever they are at the end of the block.
        if matches!(instruction.op, Op::Jump) {
            self.pass_uses(foresight.inputs);
            return self.steps.push(Step::Run(Placed::new(instruction)));
        }
        let mut in_use = self.fetch_inputs(instruction, demands.clobbers);
        self.pass_uses(foresight.inputs);
        let mut placed = Placed::new(instruction);
        if let (Some(output), Output::Early) = (instruction.output, demands.output) {
            placed.output = self.choose(output, in_use, None);
            in_use.insert(placed.output);
        }
        if demands.needs_temporary {
            placed.temporary = self.make_room(RegisterSet::INTEGERS.without(in_use));
        }
        placed.inputs = instruction.inputs.iter().map(|&input| self.place_of_input(input)).collect();
        self.vacate(demands.clobbers);
        for value in instruction.read() {
            self.release_if_dead(value);
        }
        if let Some(output) = instruction.output {
            placed.output = match (demands.output, placed.inputs.first()) {
                (Output::Early, _) => placed.output,
                (Output::Fixed(register), _) => register,
                (Output::Result, _) => result_register(is_floating),
                (Output::Late, Some(&Place::Register(first))) => self.choose(output, RegisterSet::NONE, Some(first)),
                (Output::Late, _) => self.choose(output, RegisterSet::NONE, None),
            };
        }
        self.describe(&mut placed);
        let register = placed.output;
        self.steps.push(Step::Run(placed));
        for _ in 0..foresight.last_held {
            let value = self.pass_use();
            self.release_if_dead(value);
        }
        if let Some(output) = instruction.output.filter(|_| foresight.output_use != DEAD) {
            self.define(output, register, foresight.output_use);
        }
    }

    fn pass_use(&mut self) -> Value {
        let (value, later) = self.later_uses.pop().expect("each use has been looked at");
        self.next_use[value] = later;
        value
    }

    fn pass_uses(&mut self, count: usize) {
        for _ in 0..count {
            self.pass_use();
        }
    }

    fn define(&mut self, value: Value, register: Register, next_use: Distance) {
        self.next_use[value] = next_use;
        self.hold(register, value, false);
        self.steps.push(Step::Save { value, register, at_definition: true });
        if self.function.form(value).is_root() {
            self.references.push(value);
        }
        // The other paths to the same phi then choose alike.
        if let Some(phi) = self.liveness.successors[value].filter(|&it| self.liveness.is_phi.contains(it)) {
            self.homes[phi] = self.homes[phi].or(Some(register));
        }
    }

    /// Notes where the values of the instruction's exit and safepoint are.
    fn describe(&mut self, placed: &mut Placed) {
        if let Some(exit) = &placed.instruction.exit {
            placed.exit = exit.values.iter().map(|&value| self.place_of(value)).collect();
        }
        if placed.instruction.safepoint.is_some() {
            let next_use = &self.next_use;
            self.references.retain(|&value| next_use[value] != DEAD);
            placed.roots = self.references.iter().map(|&value| (value, self.place_of(value))).collect();
        }
    }

    fn place_of(&self, value: Value) -> Place {
        self.registers[value].map_or(Place::Slot(value), Place::Register)
    }

    fn place_of_input(&self, input: Input) -> Place {
        match input {
            Input::InRegister(value) | Input::Anywhere(value) => self.place_of(value),
            Input::Constant(_, bits) => Place::Constant(bits),
        }
    }

    /// Gives the registers that the inputs are then in, and the clobbered ones.
    fn fetch_inputs(&mut self, instruction: &Instruction, clobbers: RegisterSet) -> RegisterSet {
        let mut in_use = clobbers;
        // A call has no room to spare, and takes its arguments from their slots just as well.
        if matches!(instruction.op, Op::Call(_)) {
            return in_use;
        }
        for register in instruction.read().filter_map(|value| self.registers[value]) {
            in_use.insert(register);
        }
        for &input in &instruction.inputs {
            let Some(value) = input.value() else { continue };
            let register = self.registers[value];
            let must_move = match input {
                Input::InRegister(_) => register.is_none_or(|register| clobbers.contains(register)),
                _ => register.is_none() && self.is_worth_fetching(value, instruction, in_use),
            };
            if must_move {
                let target = self.choose(value, in_use, None);
                self.move_to(value, target);
                in_use.insert(target);
            }
        }
        in_use
    }

    /// Whether the value will soon be read again, and a register is free for it.
    fn is_worth_fetching(&self, value: Value, instruction: &Instruction, in_use: RegisterSet) -> bool {
        let own_uses = &self.later_uses[self.later_uses.len() - instruction.read().count()..];
        let is_read_again = own_uses.iter().any(|&(other, later)| other == value && later < self.position + CALL);
        is_read_again && self.function.form(value).registers().without(in_use).without(self.holdings.taken).size() > 1
    }

    fn move_to(&mut self, value: Value, target: Register) {
        let from = self.place_of(value);
        self.steps.push(Step::Move(Move { form: self.function.form(value), from, to: Place::Register(target) }));
        let mut is_saved = true;
        if let Place::Register(source) = from {
            is_saved = self.holdings.saved.contains(source);
            self.release(source);
        }
        self.hold(target, value, is_saved);
    }

    /// Gets what is still needed out of the registers that are about to be changed.
    fn vacate(&mut self, clobbers: RegisterSet) {
        for register in self.holdings.taken.within(clobbers).iter() {
            let value = self.holdings.values[register.index()];
            let refuges = self.function.form(value).registers().without(clobbers).without(self.holdings.taken);
            let is_wanted = self.is_near(value) || !self.holdings.saved.contains(register);
            match refuges.first() {
                _ if self.next_use[value] == DEAD => {}
                Some(refuge) if is_wanted => self.move_to(value, refuge),
                _ => self.evict(register),
            }
        }
    }

    /// The register that a value had best have, for the sake of what becomes of it.
    pub fn preferred(&self, value: Value) -> Option<Register> {
        const FURTHEST: usize = 4;
        let descendants = std::iter::successors(Some(value), |&value| self.liveness.successors[value]);
        descendants.take(FURTHEST).find_map(|value| self.homes[value].or(self.function.values[value].hint))
    }

    /// A register for `value`, which is then free and none of those `in_use`.
    fn choose(&mut self, value: Value, in_use: RegisterSet, second_choice: Option<Register>) -> Register {
        let allowed = self.function.form(value).registers().without(in_use);
        let free = allowed.without(self.holdings.taken);
        let mut choices = [self.preferred(value), second_choice].into_iter().flatten();
        choices.find(|&register| free.contains(register)).unwrap_or_else(|| self.make_room(allowed))
    }

    fn make_room(&mut self, allowed: RegisterSet) -> Register {
        if let Some(free) = allowed.without(self.holdings.taken).first() {
            return free;
        }
        let cheapness = |register: &Register| {
            (self.next_use[self.holdings.values[register.index()]], self.holdings.saved.contains(*register))
        };
        let victim = allowed.iter().max_by_key(cheapness).expect("no instruction needs all the registers");
        self.evict(victim);
        victim
    }

    fn evict(&mut self, register: Register) {
        if !self.holdings.saved.contains(register) {
            let value = self.holdings.values[register.index()];
            self.steps.push(Step::Save { value, register, at_definition: false });
        }
        self.release(register);
    }

    fn hold(&mut self, register: Register, value: Value, is_saved: bool) {
        self.holdings.put(register, value, is_saved);
        self.registers[value] = Some(register);
    }

    fn release(&mut self, register: Register) {
        self.registers[self.holdings.values[register.index()]] = None;
        self.holdings.taken.remove(register);
    }

    fn release_if_dead(&mut self, value: Value) {
        if self.next_use[value] == DEAD
            && let Some(register) = self.registers[value]
        {
            self.release(register);
        }
    }
}

impl<'a> Placed<'a> {
    fn new(instruction: &'a Instruction) -> Placed<'a> {
        let inputs = Default::default();
        Placed { instruction, inputs, output: SCRATCH, temporary: SCRATCH, exit: Vec::new(), roots: Vec::new() }
    }
}
