//! Lowering guards, and the code that deoptimises.
//!
//! An exit writes its number to a buffer in the frame, and jumps to its state's code. That adds the state's values
//! and jumps to the code of its caller's state, which all the states inlined there share. The last calls the helper.

use cranelift_codegen::entity::EntitySet;
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, Value, types};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::branches::Targets;
use super::{Lowering, TRUSTED};
use crate::code::{Blame, Exit, Exits, FrameRecipe, Helper, ObjectRecipe, Origin};
use crate::graph::{Graph, Node, NodeId, Op, Order, Reason, StateId, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cause {
    /// Any of the guards that have the state.
    Shared,
    Named(Blame),
    Stress,
}

#[derive(Default)]
pub(super) struct Pending {
    /// Each exit's block, and whom to blame if there is no doubt.
    exits: IndexMap<(StateId, Cause), (ir::Block, Option<Blame>), FxBuildHasher>,
    states: FxHashMap<StateId, LoweredState>,
}

struct LoweredState {
    block: ir::Block,
    recipe: u32,
    /// What it and its callers have written to the buffer, from word 1 on.
    written: Vec<NodeId>,
}

/// What all exits share.
struct Tail {
    buffer: ir::StackSlot,
    block: ir::Block,
    frames: Vec<FrameRecipe>,
}

/// About how many values the exits of a graph write, all together.
pub(super) fn count_values(graph: &Graph, order: &Order) -> usize {
    let (mut seen, mut count) = (EntitySet::<StateId>::new(), 0);
    let nodes = order.blocks.iter().flat_map(|&block| &graph[block].nodes);
    for innermost in nodes.filter_map(|&node| graph[node].state) {
        for state in graph.frames(innermost).take_while(|&state| seen.insert(state)) {
            for &value in &graph[state].values {
                count += if graph[value].op.floats() { graph[value].inputs.len() } else { 1 };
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
            let (fails, exit) =
                (self.ask_preserving(Helper::RollDice, &[], None), self.exit_for(state, Cause::Stress, None));
            self.leave_unless_zero(fails, exit);
        }
        let (exit, next) = (self.exit(reason, node), self.new_block());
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

    fn exit_for(&mut self, state: StateId, cause: Cause, blame: Option<Blame>) -> ir::Block {
        if let Some((block, earlier)) = self.pending_exits.exits.get_mut(&(state, cause)) {
            *earlier = blame.filter(|_| *earlier == blame);
            return *block;
        }
        let block = self.new_cold_block();
        self.pending_exits.exits.insert((state, cause), (block, blame));
        block
    }

    pub(super) fn finish_exits(&mut self) -> Exits {
        self.is_cold = true;
        if let Some(unwind) = self.unwind {
            self.switch_to(unwind);
            self.leave(None);
        }
        let pending = std::mem::take(&mut self.pending_exits.exits);
        if pending.is_empty() {
            return Exits::default();
        }
        let mut tail = Tail { buffer: self.stack_space(0), block: self.new_block(), frames: Vec::new() };
        let mut exits = Vec::new();
        for ((state, cause), (block, blame)) in pending {
            self.lower_state(state, &mut tail);
            self.switch_to(block);
            let number = self.constant(Type::Int, exits.len() as i64);
            self.ins().stack_store(types::I64, number, tail.buffer, 0);
            let LoweredState { block, recipe, .. } = self.pending_exits.states[&state];
            self.jump(block, &[]);
            exits.push(Exit { frame: recipe, blame, is_stress: cause == Cause::Stress });
        }
        let words = 1 + self.pending_exits.states.values().map(|state| state.written.len()).max().unwrap_or(0);
        self.cursor.func.sized_stack_slots[tail.buffer].size = (words * size_of::<u64>()) as u32;
        self.switch_to(tail.block);
        let buffer = self.ins().stack_addr(types::I64, tail.buffer, 0);
        let bits = self.call_helper(Helper::Deoptimize, &[buffer], Type::Long, None).expect("the helper has a result");
        let result = self.result_from_bits(bits);
        self.return_with(result);
        Exits { exits, frames: tail.frames, frame_bytes: self.graph.frame_bytes() }
    }

    fn result_from_bits(&mut self, bits: Value) -> Option<Value> {
        let ty = Some(self.result).filter(|&ty| ty != Type::Void)?;
        let bits = if ty.is_wide() { bits } else { self.ins().ireduce(types::I32, bits) };
        Some(if ty.is_floating() {
            self.ins().bitcast(super::machine_type(ty), MemFlagsData::new(), bits)
        } else {
            bits
        })
    }

    fn lower_state(&mut self, id: StateId, tail: &mut Tail) {
        if self.pending_exits.states.contains_key(&id) {
            return;
        }
        let (graph, state) = (self.graph, &self.graph[id]);
        state.caller.into_iter().for_each(|caller| self.lower_state(caller, tail));
        let caller = state.caller.map(|caller| &self.pending_exits.states[&caller]);
        let (next, mut written) =
            caller.map_or((tail.block, Vec::new()), |caller| (caller.block, caller.written.clone()));
        let (caller, inherited) = (caller.map(|caller| caller.recipe), written.len());
        let (slots, described) = state.values.split_at(state.layout.slots());
        let slots = self.origins(slots, &mut written);
        let objects = (described.iter())
            .map(|&object| match graph[object].op {
                Op::Virtual { number, class, locks, cache } => ObjectRecipe {
                    number,
                    class,
                    locks,
                    cache,
                    contents: self.origins(&graph[object].inputs, &mut written),
                },
                op => unreachable!("{op:?} describes no object"),
            })
            .collect();
        let block =
            if written.len() == inherited { next } else { self.write_values(&written, inherited, tail.buffer, next) };
        self.pending_exits.states.insert(id, LoweredState { block, recipe: tail.frames.len() as u32, written });
        tail.frames.push(FrameRecipe { caller, layout: state.layout, slots, objects });
    }

    fn write_values(&mut self, values: &[NodeId], first: usize, buffer: ir::StackSlot, next: ir::Block) -> ir::Block {
        let block = self.new_block();
        self.switch_to(block);
        let buffer = self.ins().stack_addr(types::I64, buffer, 0);
        for (index, &value) in values.iter().enumerate().skip(first) {
            let value = self.held(value);
            self.ins().store(TRUSTED, value, buffer, ((index + 1) * size_of::<u64>()) as i32);
        }
        self.jump(next, &[]);
        block
    }

    /// Where each value will be found. Those that must be are added to `written`.
    fn origins(&self, values: &[NodeId], written: &mut Vec<NodeId>) -> Box<[Origin]> {
        let origin = |&value: &NodeId| match (self.graph[value].op, self.graph[value].ty) {
            (Op::Const(bits), ty) => Origin::constant(if ty.is_wide() { bits as u64 } else { (bits as u32).into() }),
            (Op::VirtualRef(number), _) => Origin::Object(number),
            (_, ty) => {
                let word = 1 + written.iter().position(|&other| other == value).unwrap_or_else(|| {
                    written.push(value);
                    written.len() - 1
                }) as u32;
                match ty.is_wide() {
                    true => Origin::Word(word),
                    false if self.graph.frame_references.contains(&value) => Origin::InFrame(word),
                    false if self.is_wide(value) => Origin::Address(word),
                    false if ty == Type::Ref => Origin::Reference(word),
                    false => Origin::HalfWord(word),
                }
            }
        };
        values.iter().map(origin).collect()
    }
}
