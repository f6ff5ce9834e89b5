//! Lowering calls of methods and helpers, and the checks that come with them.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, AbiParam, InstBuilder, Value, types};
use cranelift_codegen::isa::CallConv;
use runtime::threads::{BULK_BYTES, CompiledState};
use runtime::{Method, MethodId, Thread};

use super::safepoints::Position;
use super::{Lowering, TRUSTED, machine_type};
use crate::graph::{Convention, Helper, IfThrown, LeafArguments, Node, Type};

pub(super) fn signature(parameters: impl IntoIterator<Item = Type>, result: Type) -> ir::Signature {
    let abi = |ty| AbiParam::new(machine_type(ty));
    let returns = if result == Type::Void { Vec::new() } else { vec![abi(result)] };
    ir::Signature { params: parameters.into_iter().map(abi).collect(), returns, call_conv: CallConv::SystemV }
}

pub(super) fn method_signature(method: MethodId) -> ir::Signature {
    let parameters = method.argument_kinds().iter().map(|&kind| Type::of(kind));
    signature([Type::Int].into_iter().chain(parameters), Type::of(method.result))
}

fn helper_signature(helper: Helper) -> ir::Signature {
    let parameters = helper.parameters().iter().copied();
    match helper.convention() {
        Convention::Leaf | Convention::Framed | Convention::Foreign => signature(parameters, helper.result()),
        // No register is left for the result.
        Convention::Preserving => {
            ir::Signature { call_conv: CallConv::PreserveAll, ..signature(parameters, Type::Void) }
        }
    }
}

impl Lowering<'_> {
    fn import(&mut self, signature: ir::Signature) -> ir::SigRef {
        let function = &mut *self.cursor.func;
        *self.signatures.entry(signature).or_insert_with_key(|signature| function.import_signature(signature.clone()))
    }

    /// Emits a call, which is a safepoint if it has a `position`.
    fn call_at(&mut self, position: Option<Position>, call: impl FnOnce(&mut Self) -> ir::Inst) -> Option<Value> {
        let call = match position {
            Some(position) => self.safepoint(position, call),
            None => call(self),
        };
        self.cursor.func.dfg.inst_results(call).first().copied()
    }

    pub(super) fn call(&mut self, method: MethodId, node: &Node) -> Option<Value> {
        let arguments: Vec<Value> = node.inputs.iter().map(|&input| self.value(input)).collect();
        let record = self.address(node.inputs[0]);
        let signature = self.import(method_signature(method));
        let entry = self.load_at(types::I64, record, Method::ENTRY_OFFSET);
        self.call_at(Position::of(node), |this| this.ins().call_indirect(signature, entry, &arguments))
    }

    pub(super) fn call_function(&mut self, node: &Node) -> Value {
        let values: Vec<Value> = node.inputs.iter().map(|&input| self.value(input)).collect();
        let signature = self.import(signature(node.inputs[1..].iter().map(|&input| self.graph[input].ty), node.ty));
        let result = self.call_at(None, |this| this.ins().call_indirect(signature, values[0], &values[1..]));
        result.expect("a pure function has a result")
    }

    pub(super) fn call_helper_node(&mut self, helper: Helper, node: &Node) -> Option<Value> {
        let arguments: Vec<Value> = node.inputs.iter().map(|&input| self.value(input)).collect();
        if helper.convention() != Convention::Leaf {
            return self.call_helper(helper, &arguments, Position::of(node));
        }
        let largest = |input| {
            self.graph.constant(input).unwrap_or(match self.graph[input].ty {
                Type::Int => self.graph[input].known.max.into(),
                _ => i64::MAX,
            })
        };
        let open_sizes = helper.size_arguments().iter().filter(|&&at| largest(node.inputs[at]) > BULK_BYTES as i64);
        let sizes: Vec<Value> = open_sizes.map(|&at| arguments[at]).collect();
        if sizes.is_empty() {
            return self.call_helper(helper, &arguments, None);
        }
        self.call_sized_leaf(helper, &arguments, &sizes, node)
    }

    /// Calls a leaf as it is, unless one of `sizes` is so large that a pause would have to wait for it.
    fn call_sized_leaf(&mut self, helper: Helper, arguments: &[Value], sizes: &[Value], node: &Node) -> Option<Value> {
        let in_bulk = self.new_cold_block();
        let done = self.new_block();
        for &size in sizes {
            let is_large = self.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, size, BULK_BYTES as i64);
            self.leave_unless_zero(is_large, in_bulk);
        }
        let result = self.call_helper(helper, arguments, None);
        self.jump(done, result.as_slice());

        self.switch_to(in_bulk);
        let slot = self.scratch_slot(size_of::<LeafArguments>() as u32);
        for (position, &argument) in arguments.iter().enumerate() {
            self.ins().stack_store(types::I64, argument, slot, (position * size_of::<u64>()) as i32);
        }
        let number = self.constant(Type::Int, helper.number().into());
        let words = self.ins().stack_addr(types::I64, slot, 0);
        let answer = self.call_helper(Helper::InBulk, &[number, words], Position::of(node));
        self.jump(done, result.and(answer).as_slice());

        self.switch_to(done);
        result.map(|_| self.cursor.func.dfg.append_block_param(done, types::I32))
    }

    pub(super) fn call_helper(
        &mut self,
        helper: Helper,
        arguments: &[Value],
        position: Option<Position>,
    ) -> Option<Value> {
        let thunk = self.thunk(helper);
        self.call_at(position, |this| this.ins().call(thunk, arguments))
    }

    fn thunk(&mut self, helper: Helper) -> ir::FuncRef {
        if let Some(&thunk) = self.thunks.get(&helper) {
            return thunk;
        }
        let thunk = self.import_function(ir::UserExternalName::new(0, helper.number()), helper_signature(helper));
        self.thunks.insert(helper, thunk);
        thunk
    }

    pub(super) fn import_function(&mut self, name: ir::UserExternalName, signature: ir::Signature) -> ir::FuncRef {
        let signature = self.import(signature);
        let function = &mut *self.cursor.func;
        let name = ir::ExternalName::User(function.declare_imported_user_function(name));
        function.import_function(ir::ExtFuncData { name, signature, colocated: true, patchable: false })
    }

    /// Calls a helper that preserves all registers, and gives the word that it answers with.
    pub(super) fn ask_preserving(&mut self, helper: Helper, arguments: &[Value], position: Option<Position>) -> Value {
        self.call_helper(helper, arguments, position);
        self.load_from_thread(types::I64, Thread::SCRATCH_OFFSET)
    }

    /// Runs `action` out of line if `condition` is not zero.
    pub(super) fn rarely(&mut self, condition: Value, action: impl FnOnce(&mut Self)) {
        let rare = self.new_cold_block();
        let done = self.new_block();
        self.ins().brif(condition, rare, &[], done, &[]);
        self.switch_to(rare);
        let was_cold = std::mem::replace(&mut self.is_cold, true);
        action(self);
        self.is_cold = was_cold;
        self.jump(done, &[]);
        self.switch_to(done);
    }

    pub(super) fn unwind_block(&mut self) -> ir::Block {
        let block = self.unwind.unwrap_or_else(|| self.new_cold_block());
        *self.unwind.insert(block)
    }

    pub(super) fn unwind_if_thrown(&mut self) {
        let pending = self.load_from_thread(types::I32, Thread::EXCEPTION_OFFSET);
        let unwind = self.unwind_block();
        self.leave_unless_zero(pending, unwind);
    }

    pub(super) fn check_stack(&mut self, node: &Node) {
        let pointer = self.ins().get_stack_pointer(types::I64);
        let limit = self.load_from_thread(types::I64, Thread::STACK_LIMIT_OFFSET);
        let is_low = self.ins().icmp(IntCC::UnsignedLessThan, pointer, limit);
        self.rarely(is_low, |this| {
            this.call_helper(Helper::CheckStack, &[], Position::of(node));
            this.unwind_if_thrown();
        });
    }

    pub(super) fn after_call(&mut self, next_pc: Option<u32>, if_thrown: IfThrown, node: &Node) {
        let exit = self.exit_after_call(next_pc, if_thrown, node);
        if if_thrown == IfThrown::Continue {
            let must_leave = self.load_from_thread(types::I32, CompiledState::MUST_LEAVE_OFFSET);
            self.leave_unless_zero(must_leave, exit);
        } else {
            self.leave_if_thrown_or_chosen(exit);
        }
    }

    /// One load covers the pending exception and `must_leave`.
    fn leave_if_thrown_or_chosen(&mut self, exit: ir::Block) {
        let either = self.load_from_thread(types::I64, Thread::EXCEPTION_OFFSET);
        self.leave_unless_zero(either, exit);
    }

    /// Emits a poll that has the position of `poll`, and the state of `node`.
    pub(super) fn poll(&mut self, poll: &Node, node: &Node) {
        let thread = self.thread();
        let status = self.ins().uload8(types::I32, TRUSTED, thread, Thread::POLL_OFFSET as i32);
        let must_leave = self.load_at(types::I32, thread, CompiledState::MUST_LEAVE_OFFSET);
        let is_wanted = self.ins().bor(status, must_leave);
        self.rarely(is_wanted, |this| {
            this.call_helper(Helper::Poll, &[], Position::of(poll));
            let exit = this.exit_from_poll(node);
            this.leave_if_thrown_or_chosen(exit);
        });
    }
}
