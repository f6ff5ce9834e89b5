//! Parsing control flow: blocks, loops, branches, switches and returns.

use classfile::bytecode::{self, IfOperands, Switch};
use runtime::{ClassId, Kind};

use super::Parser;
use super::frame::Checkpoint;
use super::intrinsics::is_vector_class;
use crate::emit::{Condition, Edge, LoopHeader};
use crate::graph::{BlockId, Known, NodeId, Nulls, Op, Reason, SiteId, StateId, Type};

/// A branch that has run fewer times says too little about where it never goes.
const MIN_SAMPLES: u32 = 20;

/// An edge on its way to a merge.
#[derive(Clone)]
pub(super) struct Arrival {
    edge: Edge,
    checkpoint: Option<Checkpoint>,
}

/// A loop whose header has been parsed.
pub(super) struct OpenLoop {
    header: LoopHeader,
    site: Option<SiteId>,
    /// The slots that must have a vector of this class on each back edge.
    vectors: Vec<(usize, ClassId)>,
}

/// A successor of a branch, if it can be reached, that has yet to be parsed.
#[derive(Clone, Copy)]
pub(super) struct Arm(Option<BlockId>, Option<Checkpoint>);

impl Parser<'_> {
    /// Gives the arms for when the condition holds, and for when it fails.
    pub(super) fn branch(&mut self, condition: Condition, probability: f32) -> [Arm; 2] {
        self.out.branch(condition, probability).map(|block| Arm(block, self.checkpoint))
    }

    /// Goes on in an arm, and says whether it can be reached.
    pub(super) fn enter(&mut self, Arm(block, checkpoint): Arm) -> bool {
        self.checkpoint = checkpoint;
        self.out.site = self.scope.site;
        let Some(block) = block else { return false };
        self.out.enter(block);
        true
    }

    pub(super) fn leave(&mut self, values: Vec<NodeId>) -> Option<Arrival> {
        let checkpoint = self.checkpoint;
        let state = self.state_for_jump();
        self.out.leave(values, state).map(|edge| Arrival { edge, checkpoint })
    }

    /// Escape analysis may allocate at a jump, and where that is protected it needs a state for when the heap is full.
    fn state_for_jump(&self) -> Option<StateId> {
        if !self.is_protected() {
            return None;
        }
        Some(self.checkpoint?.state)
    }

    /// The checkpoint lasts if it is the same on every edge.
    pub(super) fn join(&mut self, arrivals: Vec<Arrival>) -> Option<Vec<NodeId>> {
        let checkpoints = arrivals.iter().map(|arrival| arrival.checkpoint);
        let shared = checkpoints.reduce(|first, second| {
            let (first, second) = first.zip(second).filter(|(first, second)| first.state == second.state)?;
            Some(Checkpoint { first_node: first.first_node.max(second.first_node), ..first })
        });
        self.checkpoint = shared.flatten();
        self.out.site = self.scope.site;
        self.out.merge(arrivals.into_iter().map(|arrival| arrival.edge).collect())
    }

    /// The value of `if_true` or of `if_false`, each parsed in its own arm.
    pub(super) fn either(
        &mut self,
        condition: Condition,
        probability: f32,
        if_true: impl FnOnce(&mut Self) -> NodeId,
        if_false: impl FnOnce(&mut Self) -> NodeId,
    ) -> Option<NodeId> {
        let [holds, fails] = self.branch(condition, probability);
        let mut arrivals = Vec::new();
        if self.enter(holds) {
            let value = if_true(self);
            arrivals.extend(self.leave(vec![value]));
        }
        if self.enter(fails) {
            let value = if_false(self);
            arrivals.extend(self.leave(vec![value]));
        }
        self.join(arrivals).map(|values| values[0])
    }

    /// Sets the locals from the arguments, and takes a synchronized method's lock.
    pub(super) fn begin_method(&mut self, arguments: &[NodeId]) {
        let method = self.scope.method;
        let mut local = 0;
        for &argument in arguments {
            self.scope.slots[local] = argument;
            local += if self.out.ty(argument).is_wide() { 2 } else { 1 };
        }
        if method.is_synchronized() {
            let locked = if method.is_static() { self.object_constant(&method.class.mirror()) } else { arguments[0] };
            self.lock(locked);
            self.scope.locked = Some(locked);
            self.after_lock(None);
        }
        if method.is_root_constructor() {
            self.make_finalizable(arguments[0], false);
        }
    }

    /// Parses the scope's method from its entry, which is where the emitter is.
    pub(super) fn parse_scope(&mut self) {
        let source = self.scope.source.clone();
        let locals = self.locals_at(source.flow.blocks[0].instructions.start);
        self.scope.arrivals[0] = self.leave(locals).into_iter().collect();
        for (number, block) in source.flow.blocks.iter().enumerate() {
            let arrivals = std::mem::take(&mut self.scope.arrivals[number]);
            let Some(values) = self.join(arrivals) else { continue };
            if self.is_too_large() {
                continue;
            }
            self.thread.poll();
            self.scope.slots[..values.len()].copy_from_slice(&values);
            self.scope.block = number;
            self.scope.top = values.len();
            if let Some(entered) = &block.heads {
                self.move_to(block.instructions.start);
                self.begin_loop(&entered.assigns, values.len());
                self.checkpoint = None;
            }
            for index in block.instructions.clone() {
                if self.out.is_reachable() {
                    self.move_to(index);
                    self.parse_instruction(source.code.instruction(index));
                }
            }
            self.goto(block.instructions.end);
        }
    }

    /// Makes the current block a loop's header. It has so many slots, and `assigns` says which locals the loop changes.
    ///
    /// A variable that enters as a vector is taken to keep its class, so that the calls on it are bound.
    fn begin_loop(&mut self, assigns: &[bool], slots: usize) {
        let state = Some(self.checkpoint());
        let varies = |slot: usize| assigns.get(slot).is_none_or(|&assigns| assigns);
        let mut vectors = Vec::new();
        for slot in (0..slots).filter(|&slot| varies(slot)) {
            let known = self.out.known(self.scope.slots[slot]);
            if let Some(class) = known.exact_class()
                && known.non_null
                && is_vector_class(class)
                && self.may_assume(Reason::Class)
            {
                vectors.push((slot, class));
            }
        }
        let known = |slot: usize| match vectors.iter().find(|&&(other, _)| other == slot) {
            Some(&(_, class)) => Some(Known::exactly(class)),
            None => varies(slot).then_some(Known::ANY),
        };
        let header = self.out.begin_loop(&mut self.scope.slots[..slots], known, u64::MAX, state);
        self.scope.loops[self.scope.block] = Some(OpenLoop { header, site: self.scope.site, vectors });
    }

    /// Jumps to instruction `target` with the operand stack as it is.
    pub(super) fn goto(&mut self, target: usize) {
        if self.out.is_reachable() {
            let stack = self.scope.stack().to_vec();
            self.goto_with(target, &stack);
        }
    }

    pub(super) fn goto_with(&mut self, target: usize, stack: &[NodeId]) {
        let block = self.scope.source.flow.successor(self.scope.block, target);
        let pc = self.scope.source.code.pc_of(target);
        let mut locals = self.locals_at(target);
        if self.is_protected() && self.checkpoint.is_none() {
            let state = self.state(pc, locals.clone(), stack, false);
            self.set_checkpoint(state);
        }
        if block > self.scope.block {
            locals.extend(stack);
            let arrival = self.leave(locals);
            return self.scope.arrivals[block].extend(arrival);
        }
        let values = [&locals, stack].concat();
        let state = self.state_for_jump();
        let next_trip = self.state(pc, locals, stack, false);
        self.safepoint(Op::Poll, Type::Void, &[], Some(next_trip));
        let entered = self.scope.loops[block].as_ref().expect("a loop is entered through its header");
        // The header has made the guess, and so takes the blame.
        let site = std::mem::replace(&mut self.out.site, entered.site);
        for &(slot, class) in &entered.vectors {
            let is_kept = self.out.instance_of(values[slot], class, Nulls::Fail);
            self.out.guard(is_kept, Reason::Class, Some(next_trip));
        }
        self.out.site = site;
        self.out.repeat_loop(&entered.header, &values, state);
    }

    /// A test of a value that has just been merged is made before the merge, on each path that knows the answer.
    pub(super) fn parse_if(&mut self, test: bytecode::Condition, operands: IfOperands, target: u32) {
        let top = self.scope.top;
        let index = self.scope.index;
        let block = self.out.block();
        let graph = &self.out.graph;
        let tested = &self.out.graph[self.scope.slots[top - 1]];
        let is_threadable = matches!(operands, IfOperands::IntAndZero | IfOperands::ReferenceAndNull)
            && (tested.op, tested.block) == (Op::Phi, block)
            && tested.inputs.iter().any(|&input| graph.constant(input).is_some())
            // The frames of the callers may hold the phis of a merge that came before this scope.
            && self.scope.entry != Some(block);
        let edges = if is_threadable { self.out.unmerge(&self.scope.slots[..top]) } else { None };
        let Some(edges) = edges else {
            return self.parse_test(test, operands, target, false);
        };
        let (constant, other) =
            edges.into_iter().partition::<Vec<_>, _>(|edge| self.out.graph.constant(edge.values[top - 1]).is_some());
        for edges in constant.into_iter().map(|edge| vec![edge]).chain([other]) {
            let arrivals = edges.into_iter().map(|edge| Arrival { edge, checkpoint: None }).collect();
            let Some(values) = self.join(arrivals) else { continue };
            self.scope.slots[..top].copy_from_slice(&values);
            self.scope.top = top;
            self.move_to(index);
            self.parse_test(test, operands, target, true);
        }
    }

    /// A constant condition is believed over the profile, unless it `is_partial`, and so covers only some runs.
    fn parse_test(&mut self, test: bytecode::Condition, operands: IfOperands, target: u32, is_partial: bool) {
        let right = match operands {
            IfOperands::IntAndZero => self.out.int(0),
            IfOperands::ReferenceAndNull => self.out.null(),
            IfOperands::Ints | IfOperands::References => self.pop(),
        };
        let left = self.pop();
        let condition = match test {
            bytecode::Condition::Eq => self.out.equal(left, right),
            bytecode::Condition::Ne => !self.out.equal(left, right),
            bytecode::Condition::Lt => self.out.less(left, right),
            bytecode::Condition::Ge => !self.out.less(left, right),
            bytecode::Condition::Gt => self.out.less(right, left),
            bytecode::Condition::Le => !self.out.less(right, left),
        };
        let source = self.scope.source.clone();
        let targets = [source.code.index_of(target), self.scope.index + 1];
        let counts =
            source.profile.branches.get(&self.scope.pc).map_or([0, 0], |counts| [counts.taken, counts.not_taken]);
        let total = counts[0].saturating_add(counts[1]);
        let prunes = (is_partial || self.out.decide(condition).is_none())
            && total >= MIN_SAMPLES
            && self.may_assume(Reason::Untaken);
        let untaken = counts.iter().position(|&count| prunes && count == 0);
        // A loop's test stays a branch, so that the loop is seen to be counted.
        let ends_loop = |side: usize| {
            let next = source.flow.successor(self.scope.block, targets[side]);
            source.flow.blocks[self.scope.block].heads.as_ref().is_some_and(|headed| !headed.members[next])
        };
        if let Some(side) = untaken.filter(|&side| !ends_loop(side)) {
            self.guard(if side == 0 { !condition } else { condition }, Reason::Untaken);
            return self.goto(targets[1 - side]);
        }
        let arms = self.branch(condition, (counts[0] as f32 + 0.5) / (total as f32 + 1.0));
        for (side, arm) in arms.into_iter().enumerate() {
            if !self.enter(arm) {
                continue;
            }
            if untaken == Some(side) {
                self.deoptimize(Reason::Untaken);
            } else {
                self.goto(targets[side]);
            }
        }
    }

    pub(super) fn parse_switch(&mut self, switch: Switch) {
        let key = self.pop();
        let source = self.scope.source.clone();
        let counts = source.profile.switches.get(&self.scope.pc);
        let count = |target: u32| counts.and_then(|counts| counts.get(&target)).map_or(0.0, |&count| count as f32);
        let total: f32 = counts.into_iter().flat_map(|counts| counts.values()).map(|&count| count as f32).sum();
        let is_open = self.out.graph.constant(key).is_none();
        let prunes = is_open && total >= MIN_SAMPLES as f32 && self.may_assume(Reason::Untaken);
        // All the targets that were never taken become one, `None`.
        let outcome = |target: u32| (!prunes || count(target) > 0.0).then_some(target);
        let mut outcomes = indexmap::IndexSet::from([outcome(switch.default_target())]);
        let cases = switch.cases().map(|(key, target)| (key, outcomes.insert_full(outcome(target)).0 as u32));
        let cases: Vec<_> = cases.filter(|&(_, arm)| arm != 0).collect();
        let weight = |outcome: &Option<u32>| outcome.map_or(0.0, |target| count(target) + 0.5);
        let all: f32 = outcomes.iter().map(weight).sum();
        let probabilities: Vec<f32> = outcomes.iter().map(|outcome| weight(outcome) / all).collect();
        let checkpoint = self.checkpoint;
        for (block, outcome) in self.out.switch(key, &cases, &probabilities).into_iter().zip(outcomes) {
            if !self.enter(Arm(block, checkpoint)) {
                continue;
            }
            match outcome {
                Some(target) => self.goto(source.code.index_of(target)),
                None => self.deoptimize(Reason::Untaken),
            }
        }
    }

    pub(super) fn parse_return(&mut self) {
        let kind = self.scope.method.result;
        let mut value = None;
        if kind != Kind::Void {
            let popped = self.pop();
            value = Some(self.out.narrow(kind, popped));
        }
        if self.callers.is_empty() {
            self.release_method_lock();
            return self.out.finish(Op::Return, value.as_slice(), None);
        }
        self.checkpoint_if_protected();
        let value = value.unwrap_or_else(|| self.out.dead());
        let arrival = self.leave(vec![value]);
        self.scope.returns.extend(arrival);
    }

    pub(super) fn lock(&mut self, object: NodeId) {
        let state = self.checkpoint.map(|checkpoint| checkpoint.state);
        self.safepoint(Op::Lock, Type::Void, &[object], state);
        self.had_effect();
    }

    pub(super) fn release_method_lock(&mut self) {
        if let Some(locked) = self.scope.locked {
            self.out.run(Op::Unlock, &[locked]);
            self.had_effect();
        }
        self.leave_protection();
    }
}
