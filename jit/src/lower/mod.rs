//! Lowering: from an optimised graph to the [low-level form](crate::lir).
//!
//! Each node becomes an instruction or two, in its place, so a plain load serves for a volatile read. Constants and
//! conditions are made afresh at each use, where they fold into its instruction. So do the sums in an address.
//!
//! The processor can multiply an index by eight, so a field is reached from a 32-bit reference as it is. An array needs
//! that index for itself. So one whose elements are used is held as its address, and so is an object that is made here.

mod arithmetic;
mod branches;
mod calls;
mod exits;
mod memory;
mod strips;
mod unused;
mod vector_values;
mod vectors;

use cranelift_entity::{EntitySet, SecondaryMap};
use runtime::Thread;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::graph::{self, Binary, Graph, NodeId, Op, Order, Type};
use crate::lir::{self, Block, BlockId, Form, Function, Input, Instruction, Value, ValueFacts};
use crate::target::Target;
use crate::x86_64::{Argument, Arguments, result_register};

/// A block that runs less often than this, for each run of its loop or method, is put out of the way.
const COLD: f32 = 0.005;
/// Each exit lists each live value, so their number can grow with the square of a method's size. Each takes some tens of
/// nanoseconds and bytes.
const MAX_EXIT_VALUES: usize = 300_000;

/// What the code does besides running its method.
#[derive(Clone, Copy)]
pub struct Probes {
    pub samples_calls: bool,
    /// At random, for `-XX:+StressDeopt`.
    pub fails_guards: bool,
    /// To a debugger.
    pub shows_locals: bool,
}

pub fn lower(graph: &Graph, order: &Order, target: Target, probes: Probes) -> Result<Function, &'static str> {
    let mut function = Function { object_bytes: graph.frame_bytes(), ..Function::default() };
    let mut blocks = SecondaryMap::new();
    for &block in &order.blocks {
        let frequency = order.frequency[block];
        let usual = order.loop_of(block).map_or(1.0, |around| order.frequency[around.header]);
        let is_cold = frequency < COLD * usual || frequency < COLD / 10.0;
        blocks[block] = Some(function.blocks.push(Block { frequency, is_cold, ..Block::default() }));
    }
    let mut lowering = Lowering {
        graph,
        order,
        probes,
        function,
        block: BlockId::from_u32(0),
        blocks,
        values: SecondaryMap::with_capacity(graph.nodes.len()),
        parameters: Vec::new(),
        wide: held_as_addresses(graph, order),
        behind: exits::references_behind(graph, order),
        fresh: None,
        site: None,
        states: FxHashMap::default(),
        exit_values: 0,
        strips: FxHashMap::default(),
    };
    lowering.run(target)?;
    unused::remove(&mut lowering.function);
    Ok(lowering.function)
}

struct Lowering<'a> {
    graph: &'a Graph,
    order: &'a Order,
    probes: Probes,
    function: Function,
    /// The one that is being filled.
    block: BlockId,
    blocks: SecondaryMap<graph::BlockId, Option<BlockId>>,
    values: SecondaryMap<NodeId, Option<Value>>,
    /// Without the method's id.
    parameters: Vec<Value>,
    /// The references that are held as addresses.
    wide: EntitySet<NodeId>,
    behind: exits::Behind,
    /// An object that was made since the last safepoint, and so needs no write barrier.
    fresh: Option<NodeId>,
    /// Of the node that is being lowered.
    site: Option<graph::SiteId>,
    states: FxHashMap<graph::StateId, exits::LoweredState>,
    /// How many values the exits list, all together.
    exit_values: usize,
    /// By the header of their loop.
    strips: FxHashMap<graph::BlockId, strips::Strips>,
}

fn held_as_addresses(graph: &Graph, order: &Order) -> EntitySet<NodeId> {
    let mut wide = EntitySet::new();
    for &reference in &graph.frame_references {
        wide.insert(reference);
    }
    for &id in order.blocks.iter().flat_map(|&block| &graph[block].nodes) {
        let inputs = &graph[id].inputs;
        let is_indexed = || graph.constant(inputs[1]).is_none();
        let reference = match graph[id].op {
            Op::New(_) | Op::Box(_) => id,
            Op::Load(_) if inputs.len() == 2 && is_indexed() => inputs[0],
            Op::Store(_) if inputs.len() == 3 && is_indexed() => inputs[0],
            Op::LoadVector(_) | Op::StoreVector(..) if is_indexed() => inputs[0],
            _ => continue,
        };
        wide.insert(reference);
    }
    wide
}

impl Lowering<'_> {
    fn run(&mut self, target: Target) -> Result<(), &'static str> {
        let Lowering { graph, order, .. } = *self;
        for &block in &order.blocks {
            for &phi in &graph[block].phis {
                let value = self.add_phi(self.lowered(block), self.form_of(phi));
                self.values[phi] = Some(value);
            }
        }
        for &block in &order.blocks {
            self.switch_to(self.lowered(block));
            self.fresh = None;
            if block == Graph::ENTRY {
                self.receive_parameters(target);
            }
            for &node in &graph[block].nodes {
                self.site = graph[node].site;
                self.keep_what_is_behind(node);
                self.lower(node);
            }
            if self.exit_values > MAX_EXIT_VALUES {
                return Err("it has too many live values");
            }
        }
        Ok(())
    }

    fn receive_parameters(&mut self, target: Target) {
        let forms = match target.loop_pc {
            Some(_) => vec![Form::Long, Form::Reference],
            None => target.method.argument_kinds().iter().map(|&kind| Form::of(Type::of(kind))).collect(),
        };
        let mut arguments = Arguments::default();
        let _method_id = arguments.next(false);
        for form in forms {
            let value = match arguments.next(form.is_floating()) {
                Argument::Stack(word) => self.compute(lir::Op::StackParameter(word), form, &[]),
                Argument::Register(register) => {
                    let value = self.new_value(form);
                    self.function.parameters.push((value, register));
                    value
                }
            };
            self.parameters.push(value);
        }
    }

    fn lower(&mut self, id: NodeId) {
        let node = &self.graph[id];
        let value = match node.op {
            Op::Const(_) | Op::VirtualRef(_) | Op::Virtual { .. } | Op::Monitors | Op::Phi => {
                unreachable!("no block lists these")
            }
            op if op.is_deferred() => return,
            Op::Parameter(index) => self.parameters[usize::from(index)],
            Op::Binary(op) => self.binary(op, node),
            Op::Unary(op) => self.unary(op, node),
            Op::Sign(for_nan) => self.sign(for_nan, node),
            Op::MultiplyAdd => self.multiply_add(node),
            Op::Vector(op, lanes) => self.vector(op, lanes, node),
            Op::UnboxVector(species) => self.unbox_vector(species, node),
            Op::LoadVector(lanes) => self.load_vector(lanes, node),
            Op::Select => self.select(id),
            Op::ClassOf | Op::Length | Op::Record(_) | Op::Mirror => self.fixed_load(node),
            Op::CurrentThread | Op::MountedThread | Op::CarrierThread => self.load_from_thread(node),
            Op::PendingException | Op::HasFaulted => self.load_from_thread(node),
            Op::Address => {
                let address = self.in_form(node.inputs[0], Form::Address);
                self.compute(lir::Op::Copy, Form::Long, &[address])
            }
            Op::IdentityHash(nulls) => {
                let object = self.in_register(node.inputs[0]);
                self.compute(lir::Op::IdentityHash(nulls), Form::Int, &[object])
            }
            Op::SelectMethod(method) => self.select_method(method, id),
            Op::Load(access) => self.load(access, node),
            Op::CompareAndSwap(access) | Op::Exchange(access) | Op::FetchAdd(access) => self.atomic(access, node),
            Op::New(class) => self.allocate(class, None, id),
            Op::Box(cache) => self.allocate(cache.class, Some(cache), id),
            Op::Call(_) | Op::Helper(_) | Op::Function => match self.call(id) {
                Some(result) => result,
                None => return,
            },
            _ => return self.lower_statement(id),
        };
        let held = self.convert(Input::Anywhere(value), self.form_of(id));
        self.values[id] = held.value();
    }

    fn lower_statement(&mut self, id: NodeId) {
        let node = &self.graph[id];
        match node.op {
            Op::Store(access) => self.store(access, node),
            Op::StoreVector(lanes, _) => self.store_vector(lanes, node),
            Op::Fence { full: true } => _ = self.push(lir::Op::Fence, &[]),
            Op::Fence { full: false } => {}
            Op::Pause => _ = self.push(lir::Op::Pause, &[]),
            Op::Lock | Op::Unlock => self.change_lock(id),
            Op::SetException => self.store_in_thread(node, Thread::EXCEPTION_OFFSET),
            Op::SetCurrentThread => self.store_in_thread(node, Thread::CURRENT_OFFSET),
            Op::UnwindIfThrown => _ = self.push(lir::Op::UnwindIfThrown, &[]),
            Op::AfterCall { next_pc, if_thrown } => self.after_call(next_pc, if_thrown, node),
            Op::CheckStack => self.check_stack(id),
            Op::Poll => self.poll(id, node),
            Op::SparsePoll => self.sparse_poll(id),
            Op::KeepAlive => self.keep_alive(&node.inputs),
            Op::Guard(holds, reason) => self.guard(holds, reason, node),
            Op::Deoptimize(reason) => {
                let exit = self.exit(reason, node);
                self.push(lir::Op::Deoptimize, &[]).exit = Some(exit);
            }
            Op::Jump => self.jump_with_phis(node.block),
            Op::Branch if self.test_strip(node) => {}
            Op::Branch => self.branch(node),
            Op::Switch => self.switch(node),
            Op::Return => {
                let result = node.inputs.first().map(|&result| self.in_form(result, Form::of(self.graph[result].ty)));
                if let Some(value) = result.and_then(Input::value) {
                    let facts = &mut self.function.values[value];
                    facts.hint = facts.hint.or(Some(result_register(facts.form.is_floating())));
                }
                self.push(lir::Op::Return, result.as_slice());
            }
            op => unreachable!("{op:?} has a value"),
        }
    }

    fn lowered(&self, block: graph::BlockId) -> BlockId {
        self.blocks[block].expect("the block is reachable")
    }

    /// A block that runs on this `share` of the runs of the current one.
    fn new_block(&mut self, share: f32) -> BlockId {
        let current = &self.function.blocks[self.block];
        let (frequency, is_cold) = (share * current.frequency, current.is_cold);
        self.function.blocks.push(Block { frequency, is_cold, ..Block::default() })
    }

    fn add_phi(&mut self, block: BlockId, form: Form) -> Value {
        let phi = self.new_value(form);
        self.function.blocks[block].phis.push(phi);
        phi
    }

    fn switch_to(&mut self, block: BlockId) {
        self.block = block;
        self.function.order.push(block);
    }

    /// Ends the current block.
    fn leave(&mut self, op: lir::Op, inputs: &[Input], successors: &[BlockId]) {
        self.push(op, inputs);
        self.function.blocks[self.block].successors = successors.into();
        for &successor in successors {
            self.function.blocks[successor].predecessors.push(self.block);
        }
    }

    fn new_value(&mut self, form: Form) -> Value {
        self.function.values.push(ValueFacts { form, hint: None })
    }

    fn push(&mut self, op: lir::Op, inputs: &[Input]) -> &mut Instruction {
        let instruction = Instruction {
            op,
            inputs: inputs.into(),
            output: None,
            kept: SmallVec::new(),
            exit: None,
            safepoint: None,
            site: self.site,
        };
        self.function.blocks[self.block].instructions.push(instruction);
        self.latest()
    }

    fn latest(&mut self) -> &mut Instruction {
        self.function.blocks[self.block].instructions.last_mut().expect("one has just been pushed")
    }

    fn compute(&mut self, op: lir::Op, form: Form, inputs: &[Input]) -> Value {
        let output = self.new_value(form);
        self.push(op, inputs).output = Some(output);
        output
    }

    /// `left op right`, of the form of `left`.
    fn operate(&mut self, op: Binary, left: Input, right: Input) -> Input {
        Input::Anywhere(self.compute(lir::Op::Binary(op), self.function.form_of(left), &[left, right]))
    }

    /// The form in which the node's value is held.
    fn form_of(&self, id: NodeId) -> Form {
        match self.graph[id].ty {
            Type::Ref if self.wide.contains(id) && !self.graph[id].op.floats() => Form::Address,
            ty => Form::of(ty),
        }
    }

    /// The node's value as it is held.
    fn input(&mut self, id: NodeId) -> Input {
        let form = self.form_of(id);
        match (self.values[id], self.graph[id].op) {
            (Some(value), _) => Input::Anywhere(value),
            (None, Op::Const(bits)) if self.graph[id].ty.is_wide() => Input::Constant(form, bits),
            (None, Op::Const(bits)) => Input::Constant(form, (bits as u32).into()),
            (None, _) => Input::Anywhere(self.condition_value(id)),
        }
    }

    fn in_form(&mut self, id: NodeId, form: Form) -> Input {
        let input = self.input(id);
        self.convert(input, form)
    }

    /// The node's value; for a reference, its 32-bit form.
    fn plain(&mut self, id: NodeId) -> Input {
        self.in_form(id, Form::of(self.graph[id].ty))
    }

    fn in_register(&mut self, id: NodeId) -> Input {
        let input = self.input(id);
        self.demand_register(input)
    }

    fn demand_register(&mut self, input: Input) -> Input {
        Input::InRegister(match input {
            Input::InRegister(value) | Input::Anywhere(value) => value,
            Input::Constant(form, _) => self.compute(lir::Op::Copy, form, &[input]),
        })
    }

    /// Changes a reference from one of its forms to the other. Any other value stays as it is.
    fn convert(&mut self, input: Input, form: Form) -> Input {
        let op = match (self.function.form_of(input), form) {
            (Form::Reference, Form::Address) => Binary::Shl,
            (Form::Address, Form::Reference) => Binary::Ushr,
            _ => return input,
        };
        match input {
            // Only a reference can be a constant.
            Input::Constant(_, bits) => Input::Constant(form, bits << gc::REF_SHIFT),
            _ => Input::Anywhere(self.compute(lir::Op::Binary(op), form, &[input, int(gc::REF_SHIFT.into())])),
        }
    }
}

fn int(value: i64) -> Input {
    Input::Constant(Form::Int, (value as u32).into())
}
