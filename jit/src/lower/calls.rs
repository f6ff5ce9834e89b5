//! Lowering calls of methods and helpers, and whatever else may be a safepoint.

use runtime::threads::BULK_BYTES;
use runtime::{Body, ClassId, MethodId};

use super::Lowering;
use crate::graph::{self, BoxCache, Convention, Helper, IfThrown, Node, NodeId, Reason, Type};
use crate::lir::Exit;
use crate::lir::{Callee, Form, Input, NewObject, Op, Value};
use crate::x86_64::{Argument, Arguments};

impl Lowering<'_> {
    pub(super) fn call(&mut self, id: NodeId) -> Option<Value> {
        let node = &self.graph[id];
        let mut inputs = &node.inputs[..];
        let (callee, is_safepoint) = match node.op {
            graph::Op::Helper(helper) => {
                let sizes = self.open_sizes(helper, inputs);
                (Callee::Helper(helper, sizes), sizes != 0 || helper.convention() != Convention::Leaf)
            }
            graph::Op::Function => {
                let address = self.graph.constant(inputs[0]).expect("the function is known");
                inputs = &inputs[1..];
                (Callee::Function(address), false)
            }
            _ => (Callee::Method, true),
        };
        self.count_call(id);
        let inputs: Vec<Input> = inputs.iter().map(|&input| self.plain(input)).collect();
        let mut arguments = Arguments::default();
        for &input in &inputs {
            let place = arguments.next(self.function.form_of(input).is_floating());
            if let (Argument::Register(register), Some(value)) = (place, input.value()) {
                self.function.values[value].hint.get_or_insert(register);
            }
        }
        self.function.outgoing_words = self.function.outgoing_words.max(arguments.stack_words);
        let result = if node.ty == Type::Void { None } else { Some(self.new_value(Form::of(node.ty))) };
        let view = self.view_during(id);
        self.push(Op::Call(callee), &inputs).output = result;
        self.latest().exit = view;
        if is_safepoint {
            self.make_safepoint(id);
        }
        result
    }

    /// For a debugger: an exit that is never taken, and only says where the locals are while a call or a lock is in progress.
    /// They are those of the exit that follows it.
    fn view_during(&mut self, id: NodeId) -> Option<Box<Exit>> {
        let graph = self.graph;
        let nodes = if self.probes.shows_locals { &graph[graph[id].block].nodes[..] } else { &[] };
        let next = &graph[*nodes.iter().skip_while(|&&node| node != id).nth(1)?];
        matches!(next.op, graph::Op::AfterCall { .. }).then(|| self.exit_from_poll(next))
    }

    /// Counts towards the next sample, if the node calls a method that might be inlined.
    fn count_call(&mut self, id: NodeId) {
        let node = &self.graph[id];
        let graph::Op::Call(method) = node.op else { return };
        let might_be_inlined = match method.body() {
            Body::Bytecode | Body::Abstract => true,
            Body::Native => !method.is_statically_bound(),
            // Besides, nothing would keep the target that has been read from its handle alive through a safepoint.
            Body::Adapter(_) => false,
        };
        if !self.probes.samples_calls || !might_be_inlined {
            return;
        }
        let receiver =
            if method.is_static() { Input::Constant(Form::Reference, 0) } else { self.input(node.inputs[1]) };
        self.push(Op::CountCall, &[receiver]);
        self.make_safepoint(id);
    }

    /// A bit for each of a leaf's arguments that is a size, and may be so large that a pause would have to wait for it.
    fn open_sizes(&self, helper: Helper, inputs: &[NodeId]) -> u8 {
        let largest = |input: NodeId| match self.graph[input].ty {
            Type::Int => self.graph[input].known.max.into(),
            _ => self.graph.constant(input).unwrap_or(i64::MAX),
        };
        let open = helper.size_arguments().iter().filter(|&&position| largest(inputs[position]) > BULK_BYTES as i64);
        open.map(|position| 1 << position).sum()
    }

    pub(super) fn after_call(&mut self, next_pc: Option<u32>, if_thrown: IfThrown, node: &Node) {
        let exit = self.exit_after_call(next_pc, node);
        self.push(Op::AfterCall(if_thrown), &[]).exit = Some(exit);
    }

    /// A method that calls no other cannot be what overflows the stack.
    pub(super) fn check_stack(&mut self, id: NodeId) {
        let graph = self.graph;
        let mut nodes = self.order.blocks.iter().flat_map(|&block| &graph[block].nodes);
        if nodes.any(|&node| matches!(graph[node].op, graph::Op::Call(_))) {
            self.push(Op::CheckStack, &[]);
            self.make_safepoint(id);
        }
    }

    /// Emits a poll that has the position of `poll`, and the state of `node`.
    pub(super) fn poll(&mut self, poll: NodeId, node: &Node) {
        let exit = self.exit_from_poll(node);
        self.push(Op::Poll, &[]).exit = Some(exit);
        self.make_safepoint(poll);
    }

    /// Gives the object's address.
    pub(super) fn allocate(&mut self, class: ClassId, cache: Option<BoxCache>, id: NodeId) -> Value {
        let node = &self.graph[id];
        let input = node.inputs.first().map(|&input| match self.input(input) {
            constant @ Input::Constant(..) if cache.is_none() => constant,
            value => self.demand_register(value),
        });
        let new = NewObject { class, cache, place: self.graph.frame_places.get(&id).copied() };
        let exit = node.state.map(|_| self.exit(Reason::OutOfMemory, node));
        let object = self.compute(Op::Allocate(new), Form::Address, input.as_slice());
        self.latest().exit = exit;
        self.make_safepoint(id);
        self.fresh = if cache.is_none() { Some(id) } else { None };
        object
    }

    pub(super) fn change_lock(&mut self, id: NodeId) {
        let node = &self.graph[id];
        let object = self.in_register(node.inputs[0]);
        if node.op == graph::Op::Lock {
            let view = self.view_during(id);
            self.push(Op::Lock, &[object]).exit = view;
            return self.make_safepoint(id);
        }
        let exit = node.state.map(|_| self.exit(Reason::Exception, node));
        self.push(Op::Unlock, &[object]).exit = exit;
    }

    pub(super) fn select_method(&mut self, method: MethodId, id: NodeId) -> Value {
        let class = self.in_register(self.graph[id].inputs[0]);
        let selected = self.compute(Op::SelectMethod(method), Form::Int, &[class]);
        self.make_safepoint(id);
        selected
    }
}
