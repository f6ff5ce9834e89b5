//! Lowering guards, and the code that deoptimises.
//!
//! An exit writes its number to the frame's *words*, and jumps to its state's code. That adds the state's values
//! and jumps to the code of its caller's state, which all the states inlined there share. The last calls the helper.
//!
//! Every call and poll has an exit, so they must be small. The words begin with the slots of the [roots](super::roots),
//! and a reference that is in its slot is not written again. Directly after a safepoint, all are.
//!
//! ```text
//! words:   roots ... | exit's number | call's result | outermost state's values ... | innermost's ...
//! ```

use cranelift_codegen::entity::EntitySet;
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, Value, types};
use indexmap::IndexMap;
use runtime::threads::CompiledState;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::branches::Targets;
use super::{Lowering, TRUSTED};
use crate::graph::{Graph, Helper, IfThrown, Node, NodeId, Op, Order, Reason, StateId, Type};
use crate::history::Blame;
use crate::machine::{Exit, ExitKind, Exits, FrameRecipe, ObjectRecipe, Origin, ROOT_BYTES};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cause {
    /// Any of the guards that have the state.
    Shared,
    Named(Blame),
    Stress,
    Poll,
    AfterCall {
        next_pc: Option<u32>,
        result: Option<NodeId>,
        unwinds: bool,
    },
}

impl Cause {
    fn may_unwind(self) -> bool {
        matches!(self, Cause::AfterCall { unwinds: true, .. })
    }
}

/// A state, as the exits of one kind need it written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct StateKey {
    state: StateId,
    /// Whether they come directly after a safepoint.
    is_rooted: bool,
}

#[derive(Default)]
pub(super) struct Pending {
    /// Each exit's block, and whom to blame if there is no doubt.
    exits: IndexMap<(StateId, Cause), (ir::Block, Option<Blame>), FxBuildHasher>,
    states: FxHashMap<StateKey, LoweredState>,
}

struct LoweredState {
    block: ir::Block,
    recipe: u32,
    /// What it and its callers have written.
    written: Vec<NodeId>,
}

/// What all exits share.
struct Tail {
    /// Calls the helper.
    deoptimize: ir::Block,
    /// Where the exits from safepoints end. It is the same unless some may unwind.
    after_safepoint: ir::Block,
    frames: Vec<FrameRecipe>,
}

/// About how many values the exits of a graph write, all together.
pub(super) fn count_values(graph: &Graph, order: &Order) -> usize {
    let mut seen = [EntitySet::<StateId>::new(), EntitySet::new()];
    let mut count = 0;
    for node in order.blocks.iter().flat_map(|&block| &graph[block].nodes).map(|&node| &graph[node]) {
        let is_rooted = node.op.exits_from_safepoint();
        let frames = node.state.into_iter().flat_map(|innermost| graph.frames(innermost));
        for state in frames.take_while(|&state| seen[usize::from(is_rooted)].insert(state)) {
            for value in graph[state].values.iter().map(|&value| &graph[value]) {
                if value.op.floats() {
                    count += value.inputs.len();
                } else if !(is_rooted && value.ty == Type::Ref) {
                    count += 1;
                }
            }
        }
    }
    count
}

impl Lowering<'_> {
    pub(super) fn guard(&mut self, holds: bool, reason: Reason, node: &Node) {
        let state = node.state.expect("a guard has a state");
        // Those states are right only if the guard has really failed.
        if self.settings.stress && !self.graph[state].layout.thrown && reason != Reason::Fault {
            let fails = self.ask_preserving(Helper::RollDice, &[], None);
            let exit = self.exit_for(state, Cause::Stress, None);
            self.leave_unless_zero(fails, exit);
        }
        let exit = self.exit(reason, node);
        let next = self.new_block();
        let (if_true, if_false) = if holds { (next, exit) } else { (exit, next) };
        self.branch_on(node.inputs[0], Targets { if_true, if_false, true_is_likely: holds });
        self.switch_to(next);
    }

    /// The block that deoptimises for `node`.
    pub(super) fn exit(&mut self, reason: Reason, node: &Node) -> ir::Block {
        let site = self.graph[node.site.expect("what deoptimises has a site")];
        let blame = Blame { method: site.method, pc: site.pc, reason };
        // The interpreter's profile shows the next compilation most other failures.
        let is_named =
            self.settings.names_guards || matches!(reason, Reason::Hoisted | Reason::Merged | Reason::Intrinsic);
        let cause = if is_named { Cause::Named(blame) } else { Cause::Shared };
        self.exit_for(node.state.expect("what deoptimises has a state"), cause, Some(blame))
    }

    pub(super) fn exit_from_poll(&mut self, node: &Node) -> ir::Block {
        self.exit_for(node.state.expect("a poll has a state"), Cause::Poll, None)
    }

    pub(super) fn exit_after_call(&mut self, next_pc: Option<u32>, if_thrown: IfThrown, node: &Node) -> ir::Block {
        let result = node.inputs.first().copied();
        let cause = Cause::AfterCall { next_pc, result, unwinds: if_thrown == IfThrown::Unwind };
        self.exit_for(node.state.expect("a call has a state"), cause, None)
    }

    fn exit_for(&mut self, state: StateId, cause: Cause, blame: Option<Blame>) -> ir::Block {
        if let Some((block, earlier)) = self.pending_exits.exits.get_mut(&(state, cause)) {
            if *earlier != blame {
                *earlier = None;
            }
            return *block;
        }
        let block = self.new_cold_block();
        self.pending_exits.exits.insert((state, cause), (block, blame));
        block
    }

    fn number_word(&self) -> usize {
        self.roots.slot_count
    }

    fn result_word(&self) -> usize {
        self.number_word() + 1
    }

    /// The word of the value that is written in this `place`.
    fn value_word(&self, place: usize) -> usize {
        self.result_word() + 1 + place
    }

    pub(super) fn write_word(&mut self, word: usize, value: Value) {
        let words = self.words;
        self.ins().stack_store(types::I64, value, words, (word * ROOT_BYTES) as i32);
    }

    pub(super) fn finish_exits(&mut self) -> Exits {
        self.is_cold = true;
        let pending = std::mem::take(&mut self.pending_exits.exits);
        let mut exits = Exits { frame_bytes: self.graph.frame_bytes(), ..Exits::default() };
        if !pending.is_empty() {
            let mut tail = self.lower_tail(pending.keys().any(|(_, cause)| cause.may_unwind()));
            for ((state, cause), (block, blame)) in pending {
                let key = StateKey { state, is_rooted: matches!(cause, Cause::Poll | Cause::AfterCall { .. }) };
                self.lower_state(key, &mut tail);
                self.switch_to(block);
                let kind = self.begin_exit(exits.exits.len() as u32, cause, blame);
                let LoweredState { block, recipe, .. } = self.pending_exits.states[&key];
                self.jump(block, &[]);
                exits.exits.push(Exit { frame: recipe, kind });
            }
            let most_values = self.pending_exits.states.values().map(|state| state.written.len()).max().unwrap_or(0);
            self.cursor.func.sized_stack_slots[self.words].size = (self.value_word(most_values) * ROOT_BYTES) as u32;
            exits.frames = tail.frames;
            exits.number_word = self.number_word() as u32;
        }
        if let Some(unwind) = self.unwind {
            self.switch_to(unwind);
            self.leave(None);
        }
        exits
    }

    /// Writes what is the exit's own.
    fn begin_exit(&mut self, number: u32, cause: Cause, blame: Option<Blame>) -> ExitKind {
        let number = if cause.may_unwind() { number | Exit::UNWINDS } else { number };
        let number = self.constant(Type::Int, number.into());
        self.write_word(self.number_word(), number);
        match cause {
            Cause::Shared | Cause::Named(_) => ExitKind::Guard(blame),
            Cause::Stress => ExitKind::Stress,
            Cause::Poll => ExitKind::Poll,
            Cause::AfterCall { next_pc, result, .. } => {
                ExitKind::AfterCall { next_pc, result: result.map(|result| self.write_result(result)) }
            }
        }
    }

    fn write_result(&mut self, result: NodeId) -> Origin {
        if let Some(slot) = self.slot_holding(result, false) {
            return self.origin_in(slot, result);
        }
        let value = self.held(result);
        self.write_word(self.result_word(), value);
        self.origin_in(self.result_word(), result)
    }

    fn lower_tail(&mut self, may_unwind: bool) -> Tail {
        let deoptimize = self.new_block();
        let words = self.words;
        self.switch_to(deoptimize);
        let address = self.ins().stack_addr(types::I64, words, 0);
        let bits = self.call_helper(Helper::Deoptimize, &[address], None).expect("the helper has a result");
        let result = self.result_from_bits(bits);
        self.return_with(result);
        if !may_unwind {
            return Tail { deoptimize, after_safepoint: deoptimize, frames: Vec::new() };
        }
        // Such an exit was taken for an exception, unless the frame has been chosen.
        let after_safepoint = self.new_block();
        let unwind = self.unwind_block();
        self.switch_to(after_safepoint);
        let address = self.ins().stack_addr(types::I64, words, 0);
        let number = self.load_at(types::I32, address, self.number_word() * ROOT_BYTES);
        let must_leave = self.load_from_thread(types::I32, CompiledState::MUST_LEAVE_OFFSET);
        let unless_chosen = self.ins().band_not(number, must_leave);
        let unwinds = self.ins().band_imm_u(unless_chosen, i64::from(Exit::UNWINDS));
        self.ins().brif(unwinds, unwind, &[], deoptimize, &[]);
        Tail { deoptimize, after_safepoint, frames: Vec::new() }
    }

    fn result_from_bits(&mut self, bits: Value) -> Option<Value> {
        let ty = self.result;
        if ty == Type::Void {
            return None;
        }
        let bits = if ty.is_wide() { bits } else { self.ins().ireduce(types::I32, bits) };
        Some(if ty.is_floating() {
            self.ins().bitcast(super::machine_type(ty), MemFlagsData::new(), bits)
        } else {
            bits
        })
    }

    fn lower_state(&mut self, key: StateKey, tail: &mut Tail) {
        if self.pending_exits.states.contains_key(&key) {
            return;
        }
        let graph = self.graph;
        let state = &self.graph[key.state];
        let (caller, next, mut written) = match state.caller {
            Some(caller) => {
                let caller = StateKey { state: caller, ..key };
                self.lower_state(caller, tail);
                let LoweredState { block, recipe, written } = &self.pending_exits.states[&caller];
                (Some(*recipe), *block, written.clone())
            }
            None if key.is_rooted => (None, tail.after_safepoint, Vec::new()),
            None => (None, tail.deoptimize, Vec::new()),
        };
        let inherited = written.len();
        let (slots, described) = state.values.split_at(state.layout.slots());
        let slots = self.origins(slots, key.is_rooted, &mut written);
        let objects = (described.iter())
            .map(|&object| match graph[object].op {
                Op::Virtual { number, class, locks, cache } => ObjectRecipe {
                    number,
                    class,
                    locks,
                    cache,
                    contents: self.origins(&graph[object].inputs, key.is_rooted, &mut written),
                },
                op => unreachable!("{op:?} describes no object"),
            })
            .collect();
        let block = if written.len() == inherited { next } else { self.write_values(&written, inherited, next) };
        self.pending_exits.states.insert(key, LoweredState { block, recipe: tail.frames.len() as u32, written });
        tail.frames.push(FrameRecipe { caller, layout: state.layout, slots, objects });
    }

    fn write_values(&mut self, values: &[NodeId], first: usize, next: ir::Block) -> ir::Block {
        let block = self.new_block();
        let words = self.words;
        self.switch_to(block);
        let address = self.ins().stack_addr(types::I64, words, 0);
        for (place, &value) in values.iter().enumerate().skip(first) {
            let value = self.held(value);
            let offset = self.value_word(place) * ROOT_BYTES;
            self.ins().store(TRUSTED, value, address, offset as i32);
        }
        self.jump(next, &[]);
        block
    }

    /// Where each value will be found. Those that must be are added to `written`.
    fn origins(&self, values: &[NodeId], is_rooted: bool, written: &mut Vec<NodeId>) -> Box<[Origin]> {
        let origin = |&value: &NodeId| match (self.graph[value].op, self.graph[value].ty) {
            (Op::Const(bits), ty) => Origin::constant(if ty.is_wide() { bits as u64 } else { (bits as u32).into() }),
            (Op::VirtualRef(number), _) => Origin::Object(number),
            _ if let Some(slot) = self.slot_holding(value, is_rooted) => self.origin_in(slot, value),
            _ => {
                let place = written.iter().position(|&other| other == value).unwrap_or_else(|| {
                    written.push(value);
                    written.len() - 1
                });
                self.origin_in(self.value_word(place), value)
            }
        };
        values.iter().map(origin).collect()
    }

    /// The root's slot, if an exit can count on finding `value` there.
    fn slot_holding(&self, value: NodeId, is_rooted: bool) -> Option<usize> {
        self.roots.home(value).filter(|home| is_rooted || home.is_written_once).map(|home| home.slot)
    }

    fn origin_in(&self, word: usize, value: NodeId) -> Origin {
        let word = word as u32;
        let ty = self.graph[value].ty;
        match ty.is_wide() {
            true => Origin::Word(word),
            false if self.graph.frame_references.contains(&value) => Origin::InFrame(word),
            false if self.is_wide(value) => Origin::Address(word),
            false if ty == Type::Ref => Origin::Reference(word),
            false => Origin::HalfWord(word),
        }
    }
}
