//! The abstract frame of the method being parsed, and the states that are taken of it.

use std::rc::Rc;

use runtime::MethodId;

use super::control::{Arrival, OpenLoop};
use super::{Parser, Source};
use crate::graph::{BlockId, FrameLayout, NodeId, Op, Site, SiteId, State, StateId, Type};

/// One activation of a method: the one being compiled, or an inlined one.
pub(super) struct Scope {
    pub method: MethodId,
    pub source: Rc<Source>,
    /// The locals, then the operand stack. Popping leaves the slots as they are.
    pub slots: Vec<NodeId>,
    /// The end of the operand stack in `slots`, now and before the current instruction.
    pub top: usize,
    pub top_before: usize,
    /// Whether the current invoke instruction pushes a result. One of an adapter may drop that of the method it calls.
    pub awaits_result: bool,
    /// The current block of the flow, and the current instruction.
    pub block: usize,
    pub index: usize,
    pub pc: u32,
    pub site: Option<SiteId>,
    pub locked: Option<NodeId>,
    /// The block of the graph in which it was inlined.
    pub entry: Option<BlockId>,
    pub caller_state: Option<StateId>,
    pub caller_site: Option<SiteId>,
    /// How often it runs for each call of the compiled method.
    pub frequency: f32,
    /// Whether earlier code has often called it from here.
    pub is_busy: bool,
    /// For each block of the flow.
    pub arrivals: Vec<Vec<Arrival>>,
    pub loops: Vec<Option<OpenLoop>>,
    /// Each has the result, or the exception, as its value.
    pub returns: Vec<Arrival>,
    pub throws: Vec<Arrival>,
}

impl Scope {
    pub fn new(method: MethodId, source: Rc<Source>, dead: NodeId) -> Scope {
        let locals = source.code.max_locals;
        let blocks = source.flow.blocks.len();
        Scope {
            method,
            slots: vec![dead; locals + source.code.max_stack],
            source,
            top: locals,
            top_before: locals,
            awaits_result: false,
            block: 0,
            index: 0,
            pc: 0,
            is_busy: false,
            site: None,
            locked: None,
            entry: None,
            caller_state: None,
            caller_site: None,
            frequency: 1.0,
            arrivals: vec![Vec::new(); blocks],
            loops: (0..blocks).map(|_| None).collect(),
            returns: Vec::new(),
            throws: Vec::new(),
        }
    }

    pub fn stack(&self) -> &[NodeId] {
        &self.slots[self.source.code.max_locals..self.top]
    }
}

/// A state from which the interpreter may run again all that has happened since.
#[derive(Clone, Copy)]
pub(super) struct Checkpoint {
    pub state: StateId,
    /// The nodes from this one on are younger.
    pub first_node: NodeId,
}

impl Parser<'_> {
    pub(super) fn push(&mut self, value: NodeId) {
        let width = if self.out.ty(value).is_wide() { 2 } else { 1 };
        let slots = [value, self.out.dead()];
        self.scope.slots[self.scope.top..][..width].copy_from_slice(&slots[..width]);
        self.scope.top += width;
    }

    /// Pops a whole value, whether it takes one slot or two.
    pub(super) fn pop(&mut self) -> NodeId {
        let is_upper_half = self.out.ty(self.scope.slots[self.scope.top - 1]) == Type::Void;
        self.scope.top -= if is_upper_half { 2 } else { 1 };
        self.scope.slots[self.scope.top]
    }

    /// The top values, deepest first.
    pub(super) fn pop_many(&mut self, count: usize) -> Vec<NodeId> {
        let mut values: Vec<NodeId> = (0..count).map(|_| self.pop()).collect();
        values.reverse();
        values
    }

    /// Makes instruction `index` the current one.
    pub(super) fn move_to(&mut self, index: usize) {
        let scope = &mut self.scope;
        scope.index = index;
        scope.pc = scope.source.code.pc_of(index);
        scope.top_before = scope.top;
        let protected = scope.locked.is_some()
            || scope.source.code.handlers_at(scope.pc).next().is_some()
            || scope.caller_site.is_some_and(|caller| self.out.graph[caller].protected);
        let expects_full_heap = protected
            && (scope.catches_out_of_memory()
                || scope.caller_site.is_some_and(|caller| self.out.graph[caller].expects_full_heap));
        let site = Site { method: scope.method, pc: scope.pc, caller: scope.caller_site, protected, expects_full_heap };
        scope.site = Some(self.out.graph.sites.push(site));
        self.out.site = scope.site;
    }

    /// Emits a node during which the thread may stop, with the monitors that it holds at the current instruction.
    pub(super) fn safepoint(&mut self, op: Op, ty: Type, inputs: &[NodeId], state: Option<StateId>) -> NodeId {
        let node = self.out.append(op, ty, inputs, state);
        if !self.is_protected() {
            return node;
        }
        let mut held = Vec::new();
        for (depth, scope) in self.callers.iter().chain([&self.scope]).enumerate() {
            let of_blocks = scope.source.locked_locals.at(scope.pc).map(|local| scope.slots[local]);
            held.splice(0..0, of_blocks.chain(scope.locked).map(|object| (object, depth as i32)));
        }
        if !held.is_empty() {
            let inputs: Vec<NodeId> =
                held.into_iter().flat_map(|(object, depth)| [object, self.out.int(depth)]).collect();
            self.out.graph[node].monitors = Some(self.out.floating(Op::Monitors, Type::Void, &inputs));
        }
        node
    }

    pub(super) fn is_protected(&self) -> bool {
        self.out.site.is_some_and(|site| self.out.graph[site].protected)
    }

    /// Gives what is emitted next a site like the current one, but for what protects it in this scope.
    pub(super) fn leave_protection(&mut self) {
        let site = self.out.graph[self.out.site.expect("there is a current instruction")];
        let protected = site.caller.is_some_and(|caller| self.out.graph[caller].protected);
        self.out.site = Some(self.out.graph.sites.push(Site { protected, ..site }));
    }

    /// The locals, without those that `is_live` rejects.
    pub(super) fn locals_where(&mut self, is_live: impl Fn(usize) -> bool) -> Vec<NodeId> {
        let dead = self.out.dead();
        let locals = &self.scope.slots[..self.scope.source.code.max_locals];
        locals.iter().enumerate().map(|(local, &value)| if is_live(local) { value } else { dead }).collect()
    }

    pub(super) fn locals_at(&mut self, index: usize) -> Vec<NodeId> {
        let source = self.scope.source.clone();
        self.locals_where(|local| source.code.is_live(index, local))
    }

    pub(super) fn state(&mut self, pc: u32, mut values: Vec<NodeId>, stack: &[NodeId], thrown: bool) -> StateId {
        let dead = self.out.dead();
        values.truncate(values.iter().rposition(|&value| value != dead).map_or(0, |last| last + 1));
        let Scope { method, locked, caller_state: caller, .. } = self.scope;
        let locals = values.len() as u16;
        let locked_one = locked.is_some();
        let layout = FrameLayout { method, pc, locals, stack: stack.len() as u16, locked: locked_one, thrown };
        values.extend(stack.iter().chain(&locked));
        self.out.state(State { caller, layout, values })
    }

    /// The state at the current instruction, with the operand stack up to `top`.
    pub(super) fn state_here(&mut self, top: usize) -> StateId {
        let locals = self.locals_at(self.scope.index);
        let stack = self.scope.slots[self.scope.source.code.max_locals..top].to_vec();
        self.state(self.scope.pc, locals, &stack, false)
    }

    pub(super) fn set_checkpoint(&mut self, state: StateId) -> StateId {
        self.checkpoint = Some(Checkpoint { state, first_node: self.out.graph.nodes.next_key() });
        state
    }

    /// The state for a guard. The current instruction has pushed nothing, and has had no effect that may not recur.
    pub(super) fn checkpoint(&mut self) -> StateId {
        if let Some(checkpoint) = self.checkpoint {
            return checkpoint.state;
        }
        let state = self.state_here(self.scope.top_before);
        self.set_checkpoint(state)
    }

    /// The state for a node that allocates, or that may make a virtual object escape.
    pub(super) fn checkpoint_if_protected(&mut self) -> Option<StateId> {
        if self.is_protected() { Some(self.checkpoint()) } else { None }
    }

    /// Notes that something has happened that must not happen twice.
    pub(super) fn had_effect(&mut self) {
        self.checkpoint = None;
    }

    /// Notes a store into `object`, which nobody sees if running from the checkpoint would make another.
    pub(super) fn stored_into(&mut self, object: NodeId) {
        let is_new = matches!(self.out.graph[object].op, Op::New(_));
        self.checkpoint = self.checkpoint.filter(|checkpoint| is_new && object >= checkpoint.first_node);
    }
}
