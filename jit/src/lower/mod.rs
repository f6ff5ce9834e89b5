//! Lowering: from an optimised graph to Cranelift's form, and through Cranelift to machine code.
//!
//! Each node becomes a few of Cranelift's instructions, in its place. What is rare goes in a cold block, out of the
//! way:
//!
//! ```text
//! Guard i below n  [state]      brif (icmp uge i, n), exit, next      exit:  write the state's values; call `deoptimize`
//! p = New Point                 bump the TLAB's top, or else slow     slow:  write the roots; call `allocate`
//! ```
//!
//! Cranelift knows nothing of the collector or the interpreter. It need not, since all that those read is first written
//! to one array of words in the frame, by plain stores: see [`roots`] and [`exits`].
//!
//! Cranelift's own optimiser is off, so instructions stay where they are put: a plain load serves for a poll or a
//! volatile read. Constants and conditions are made afresh at each use, where they fold into its instruction. A
//! reference that is ever dereferenced is held as its address, and any other in its 32-bit form.

mod allocation;
mod arithmetic;
mod branches;
mod calls;
mod exits;
mod frame_objects;
mod memory;
mod roots;
mod safepoints;
mod strips;
mod subtypes;
mod vectors;

use std::sync::LazyLock;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use cranelift_codegen::ir::{self, BlockArg, InstBuilder, MemFlagsData, Value, types};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, FinalizedRelocTarget};
use rustc_hash::FxHashMap;

use crate::graph::{BlockId, Graph, Helper, NodeId, Nulls, Op, Order, Type, VERIFIES};
use crate::machine::{Exits, HelperCall, MachineCode, ROOT_BYTES, Safepoint, Safepoints};
use crate::target::Target;

/// A block that runs less often than this, for each run of its loop or method, is put out of the way.
const COLD: f32 = 0.005;
/// A frame is made before the stack is checked, so it must fit well within the room that is kept below the limit.
const MAX_FRAME_BYTES: u32 = 16 << 10;
/// Each exit writes each live value, so their number can grow with the square of a method's size. Cranelift takes about
/// 5 microseconds and a kilobyte for each.
const MAX_EXIT_VALUES: usize = 120_000;
const TRUSTED: MemFlagsData = MemFlagsData::new().with_notrap();

static ISA: LazyLock<OwnedTargetIsa> = LazyLock::new(|| {
    let mut flags = settings::builder();
    let verifies = if *VERIFIES { "true" } else { "false" };
    let chosen = [
        ("opt_level", "none"),
        ("enable_verifier", verifies),
        ("enable_pinned_reg", "true"),
        ("preserve_frame_pointers", "true"),
        ("unwind_info", "false"),
        // A frame of several pages touches each in turn, so it cannot jump the guard below a stack.
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
    ];
    for (name, value) in chosen.iter() {
        flags.set(name, value).expect("Cranelift has this setting");
    }
    let host = cranelift_native::builder().expect("Cranelift supports the processors that the VM does");
    host.finish(settings::Flags::new(flags)).expect("the settings agree with one another")
});

#[derive(Clone, Copy)]
pub struct Settings {
    /// Whether each guard says that it was the one to fail. Otherwise those with one state may share an exit.
    pub names_guards: bool,
    /// Whether guards also fail at random.
    pub stress: bool,
}

/// Cranelift's memory, kept from one compilation to the next.
pub struct Backend(Context);

impl Default for Backend {
    fn default() -> Backend {
        Backend(Context::new())
    }
}

impl Backend {
    pub fn compile(
        &mut self,
        graph: &Graph,
        order: &Order,
        target: Target,
        settings: Settings,
    ) -> Result<MachineCode, String> {
        if exits::count_values(graph, order) > MAX_EXIT_VALUES {
            return Err("it has too many live values".to_owned());
        }
        let Backend(context) = self;
        context.clear();
        let mut lowering = Lowering::new(graph, order, target, settings, &mut context.func);
        let exits = lowering.run();
        let Lowering { safepoints, words, kernels, .. } = lowering;
        context
            .compile(&**ISA, &mut Default::default())
            .map_err(|error| format!("Cranelift failed: {:?}", error.inner))?;
        let buffer = &context.compiled_code().expect("it has just been compiled").buffer;
        let frame = buffer.frame_layout().ok_or("Cranelift has not described the frame")?;
        if frame.frame_to_fp_offset > MAX_FRAME_BYTES {
            return Err("its frame is too large".to_owned());
        }
        let mut bytes = buffer.data().to_vec();
        let mut helper_calls = Vec::new();
        for relocation in buffer.relocs() {
            let FinalizedRelocTarget::ExternalName(ir::ExternalName::User(name)) = relocation.target else {
                return Err(format!("Cranelift wants {:?}", relocation.target));
            };
            let callee = &context.func.params.user_named_funcs()[name];
            if callee.namespace == vectors::KERNEL_NAMESPACE {
                vectors::append_kernel(&mut bytes, &kernels[callee.index as usize], relocation.offset as usize);
            } else {
                helper_calls.push(HelperCall { offset: relocation.offset, helper: callee.index });
            }
        }
        let ranges = buffer.get_srclocs_sorted();
        let safepoint_at = |end: u32| {
            let range = ranges.get(ranges.partition_point(|range| range.end < end))?;
            if range.start >= end || range.loc.is_default() {
                return None;
            }
            Some((end, &safepoints[range.loc.bits() as usize]))
        };
        let calls = buffer.call_sites().filter_map(|call| safepoint_at(call.ret_addr));
        let slots_below = (frame.frame_to_fp_offset - frame.stackslots[words].offset) as usize;
        Ok(MachineCode { bytes, helper_calls, safepoints: Safepoints::new(graph, calls, slots_below), exits })
    }
}

struct Lowering<'a> {
    graph: &'a Graph,
    order: &'a Order,
    settings: Settings,
    result: Type,
    cursor: FuncCursor<'a>,
    values: SecondaryMap<NodeId, Option<Value>>,
    blocks: SecondaryMap<BlockId, Option<ir::Block>>,
    /// The references that are held as addresses.
    wide: EntitySet<NodeId>,
    /// Whether the current block is cold, as are then the blocks that it is split into.
    is_cold: bool,
    /// An object that was made since the last safepoint, and so needs no write barrier.
    fresh: Option<NodeId>,
    signatures: FxHashMap<ir::Signature, ir::SigRef>,
    thunks: FxHashMap<Helper, ir::FuncRef>,
    pending_exits: exits::Pending,
    unwind: Option<ir::Block>,
    /// A method that calls no other cannot be what overflows the stack.
    checks_stack: bool,
    roots: roots::Roots,
    /// The slots of the roots, and then what an [exit](exits) writes.
    words: ir::StackSlot,
    safepoints: Vec<Safepoint>,
    /// The node that is being lowered.
    current: NodeId,
    /// By the header of their loop.
    strips: FxHashMap<BlockId, strips::Strips>,
    /// By size. Each holds something for a moment, so all who need one share it.
    scratch_slots: FxHashMap<u32, ir::StackSlot>,
    /// The code of each vector loop.
    kernels: Vec<Vec<u8>>,
}

fn machine_type(ty: Type) -> ir::Type {
    match ty {
        Type::Int | Type::Ref => types::I32,
        Type::Long => types::I64,
        Type::Float => types::F32,
        Type::Double => types::F64,
        Type::Void => types::INVALID,
    }
}

/// The references that are made or dereferenced here.
fn held_as_addresses(graph: &Graph, order: &Order) -> EntitySet<NodeId> {
    use Op::*;
    let mut wide = EntitySet::new();
    for &reference in &graph.frame_references {
        wide.insert(reference);
    }
    for &id in order.blocks.iter().flat_map(|&block| &graph[block].nodes) {
        let reference = match graph[id].op {
            New(_) | Box(_) => id,
            Load(_)
            | Store(_)
            | CompareAndSwap(_)
            | Exchange(_)
            | FetchAdd(_)
            | ClassOf
            | Length
            | InstanceOf(..)
            | IsInstance(_)
            | Lock
            | Unlock
            | Address
            | IdentityHash(Nulls::Absent) => graph[id].inputs[0],
            _ => continue,
        };
        wide.insert(reference);
    }
    wide
}

impl<'a> Lowering<'a> {
    fn new(
        graph: &'a Graph,
        order: &'a Order,
        target: Target,
        settings: Settings,
        function: &'a mut ir::Function,
    ) -> Self {
        let result = Type::of(target.method.result);
        function.signature = match target.loop_pc {
            Some(_) => calls::signature([Type::Int, Type::Long, Type::Ref], result),
            None => calls::method_signature(target.method),
        };
        // Cranelift counts locations from the first that it is given, and loses all if that is "none", or else the one
        // before.
        function.params.ensure_base_srcloc(ir::SourceLoc::new(0));

        let mut nodes = order.blocks.iter().flat_map(|&block| &graph[block].nodes);
        let checks_stack = nodes.any(|&node| matches!(graph[node].op, Op::Call(_)));
        let roots = roots::Roots::new(graph, order, checks_stack);
        let bytes = (roots.slot_count * ROOT_BYTES) as u32;
        let words = function.create_sized_stack_slot(ir::StackSlotData::new(ir::StackSlotKind::ExplicitSlot, bytes, 3));
        Lowering {
            graph,
            order,
            settings,
            result,
            cursor: FuncCursor::new(function),
            values: SecondaryMap::new(),
            blocks: SecondaryMap::new(),
            wide: held_as_addresses(graph, order),
            is_cold: false,
            fresh: None,
            signatures: FxHashMap::default(),
            thunks: FxHashMap::default(),
            pending_exits: exits::Pending::default(),
            unwind: None,
            checks_stack,
            roots,
            words,
            safepoints: Vec::new(),
            current: graph[Graph::ENTRY].nodes[0],
            strips: FxHashMap::default(),
            scratch_slots: FxHashMap::default(),
            kernels: Vec::new(),
        }
    }

    fn run(&mut self) -> Exits {
        let graph = self.graph;
        let order = self.order;
        for &block in &order.blocks {
            let usual = order.loop_of(block).map_or(1.0, |around| order.frequency[around.header]);
            self.is_cold = order.frequency[block] < COLD * usual || order.frequency[block] < COLD / 10.0;
            let lowered = self.new_block();
            self.blocks[block] = Some(lowered);
            for &phi in &graph[block].phis {
                let ty = if self.is_wide(phi) { types::I64 } else { machine_type(graph[phi].ty) };
                self.values[phi] = Some(self.cursor.func.dfg.append_block_param(lowered, ty));
            }
        }
        let function = &mut *self.cursor.func;
        let entry = self.blocks[Graph::ENTRY].expect("the entry is reachable");
        for parameter in &function.signature.params.clone() {
            function.dfg.append_block_param(entry, parameter.value_type);
        }
        for &block in &order.blocks {
            self.switch_to(self.block(block));
            self.is_cold = self.cursor.func.layout.is_cold(self.block(block));
            self.fresh = None;
            if block == Graph::ENTRY {
                self.move_frame_top(1);
            }
            for &phi in &graph[block].phis {
                self.root_if_written_once(phi);
            }
            for &node in &graph[block].nodes {
                self.current = node;
                self.lower(node);
                self.root_if_written_once(node);
            }
        }
        self.finish_exits()
    }

    fn lower(&mut self, id: NodeId) {
        let node = &self.graph[id];
        let value = match node.op {
            Op::Const(_) | Op::VirtualRef(_) | Op::Virtual { .. } | Op::Monitors | Op::Phi => {
                unreachable!("no block lists these")
            }
            op if op.is_deferred() => return,
            Op::Parameter(index) => self.cursor.func.dfg.block_params(self.block(Graph::ENTRY))[usize::from(index) + 1],
            Op::Binary(op) => self.binary(op, node),
            Op::Unary(op) => self.unary(op, node),
            Op::Sign(for_nan) => self.sign(for_nan, node),
            Op::Select => return self.values[id] = Some(self.select(id)),
            Op::MultiplyAdd => {
                let [a, b, c] = [0, 1, 2].map(|index| self.value(node.inputs[index]));
                self.ins().fma(a, b, c)
            }
            Op::ClassOf
            | Op::Length
            | Op::Record(_)
            | Op::Mirror
            | Op::CurrentThread
            | Op::PendingException
            | Op::HasFaulted => self.fixed_load(node),
            Op::Address => self.address(node.inputs[0]),
            Op::IdentityHash(nulls) => self.identity_hash(nulls, node),
            Op::SelectMethod(method) => self.select_method(method, node),
            Op::Load(access) => self.load(access, id),
            Op::CompareAndSwap(access) | Op::Exchange(access) | Op::FetchAdd(access) => self.atomic(access, node),
            Op::New(class) => {
                self.values[id] = Some(match self.graph.frame_places.get(&id) {
                    Some(&place) => self.allocate_in_frame(class, place, node),
                    None => self.allocate(class, node.inputs.first().copied(), node),
                });
                return self.fresh = Some(id);
            }
            Op::Box(cache) => return self.values[id] = Some(self.box_value(cache, node)),
            Op::Function => self.call_function(node),
            Op::Call(method) => match self.call(method, node) {
                Some(result) => result,
                None => return,
            },
            Op::Helper(helper) => match self.call_helper_node(helper, node) {
                Some(result) => result,
                None => return,
            },
            _ => return self.lower_statement(id),
        };
        self.values[id] = Some(if self.is_wide(id) { self.decode(value) } else { value });
    }

    fn lower_statement(&mut self, id: NodeId) {
        let node = &self.graph[id];
        match node.op {
            Op::Store(access) => self.store(access, node),
            Op::Fence { full: true } => self.full_fence(),
            Op::Fence { full: false } => {}
            Op::Lock | Op::Unlock => self.change_lock(node),
            Op::SetException => self.set_exception(node),
            Op::UnwindIfThrown => self.unwind_if_thrown(),
            Op::AfterCall { next_pc, if_thrown } => self.after_call(next_pc, if_thrown, node),
            Op::CheckStack if self.checks_stack => self.check_stack(node),
            Op::Poll => self.poll(node, node),
            Op::SparsePoll => self.sparse_poll(node),
            // Being a use is all that the second has to do.
            Op::CheckStack | Op::KeepAlive => {}
            Op::Guard(holds, reason) => self.guard(holds, reason, node),
            Op::Deoptimize(reason) => {
                let exit = self.exit(reason, node);
                self.jump(exit, &[]);
            }
            Op::Jump => self.jump_with_phis(node.block),
            Op::Branch if self.test_strip(node) => {}
            Op::Branch => self.branch(node),
            Op::Switch => self.switch(node),
            Op::Return => {
                let value = node.inputs.first().map(|&value| self.value(value));
                self.leave(value);
            }
            op => unreachable!("{op:?} has a value"),
        }
    }

    fn ins(&mut self) -> ir::InsertBuilder<'_, &mut FuncCursor<'a>> {
        self.cursor.ins()
    }

    fn block(&self, block: BlockId) -> ir::Block {
        self.blocks[block].expect("the block is reachable")
    }

    fn new_block(&mut self) -> ir::Block {
        let block = self.cursor.func.dfg.make_block();
        self.cursor.func.layout.append_block(block);
        if self.is_cold {
            self.cursor.func.layout.set_cold(block);
        }
        block
    }

    fn new_cold_block(&mut self) -> ir::Block {
        let block = self.new_block();
        self.cursor.func.layout.set_cold(block);
        block
    }

    /// A block that takes one value.
    fn new_block_with(&mut self, ty: ir::Type) -> (ir::Block, Value) {
        let block = self.new_block();
        (block, self.cursor.func.dfg.append_block_param(block, ty))
    }

    fn switch_to(&mut self, block: ir::Block) {
        self.cursor.goto_bottom(block);
    }

    fn jump(&mut self, block: ir::Block, values: &[Value]) {
        let arguments: smallvec::SmallVec<[BlockArg; 8]> = values.iter().map(|&value| value.into()).collect();
        self.ins().jump(block, &arguments);
    }

    /// Returns from the compiled frame, with zero if there is no value.
    fn leave(&mut self, value: Option<Value>) {
        self.move_frame_top(-1);
        self.return_with(value);
    }

    fn return_with(&mut self, value: Option<Value>) {
        let value = match value {
            None if self.result != Type::Void => Some(self.constant(self.result, 0)),
            value => value,
        };
        self.ins().return_(value.as_slice());
    }

    fn constant(&mut self, ty: Type, bits: i64) -> Value {
        match ty {
            Type::Float => self.ins().f32const(ir::immediates::Ieee32::with_bits(bits as u32)),
            Type::Double => self.ins().f64const(ir::immediates::Ieee64::with_bits(bits as u64)),
            Type::Long => self.ins().iconst(types::I64, bits),
            _ => self.ins().iconst(types::I32, i64::from(bits as u32)),
        }
    }

    fn is_wide(&self, node: NodeId) -> bool {
        self.graph[node].ty == Type::Ref && self.wide.contains(node) && !self.graph[node].op.floats()
    }

    /// The node's value as it is held.
    fn held(&mut self, id: NodeId) -> Value {
        match (self.values[id], self.graph[id].op) {
            (Some(value), _) => value,
            (None, Op::Const(bits)) => self.constant(self.graph[id].ty, bits),
            (None, _) => self.condition_value(id),
        }
    }

    /// The node's value; for a reference, its 32-bit form.
    fn value(&mut self, id: NodeId) -> Value {
        let held = self.held(id);
        if self.is_wide(id) { self.encode(held) } else { held }
    }

    /// The address that a reference, a `long`, or the id of a record stands for.
    fn address(&mut self, id: NodeId) -> Value {
        let ty = self.graph[id].ty;
        if let Some(bits) = self.graph.constant(id) {
            return self.constant(Type::Long, if ty == Type::Ref { bits << gc::REF_SHIFT } else { bits });
        }
        let held = self.held(id);
        match ty {
            Type::Ref if !self.is_wide(id) => self.decode(held),
            Type::Int => self.ins().uextend(types::I64, held),
            _ => held,
        }
    }

    /// The value of `id` in the form in which `user` is held.
    fn value_for(&mut self, user: NodeId, id: NodeId) -> Value {
        if self.is_wide(user) { self.address(id) } else { self.value(id) }
    }

    /// A rotation takes one instruction, and unlike a shift is never folded into an address, which would keep both
    /// forms in registers.
    fn decode(&mut self, mut reference: Value) -> Value {
        if self.cursor.func.dfg.value_type(reference) == types::I32 {
            reference = self.ins().uextend(types::I64, reference);
        }
        self.ins().rotl_imm_u(reference, i64::from(gc::REF_SHIFT))
    }

    fn encode(&mut self, address: Value) -> Value {
        let shifted = self.ins().rotr_imm_u(address, i64::from(gc::REF_SHIFT));
        self.ins().ireduce(types::I32, shifted)
    }

    fn thread(&mut self) -> Value {
        self.ins().get_pinned_reg(types::I64)
    }

    fn load_at(&mut self, ty: ir::Type, address: Value, offset: usize) -> Value {
        self.ins().load(ty, TRUSTED, address, offset as i32)
    }

    fn load_from_thread(&mut self, ty: ir::Type, offset: usize) -> Value {
        let thread = self.thread();
        self.load_at(ty, thread, offset)
    }
}
