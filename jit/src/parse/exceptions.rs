//! Throwing and catching. What has never thrown, or never been caught, is left to the interpreter.

use runtime::tools::is_debugging;
use runtime::{MethodId, linking};

use super::Parser;
use super::frame::Scope;
use crate::emit::Condition;
use crate::graph::{Helper, IfThrown, Known, NodeId, Nulls, Op, Reason, StateId, Type};

const THROW_PROBABILITY: f32 = 0.001;

impl Scope {
    pub(super) fn catches_out_of_memory(&self) -> bool {
        let file = self.method.file();
        let mut caught = self.source.code.handlers_at(self.pc).flat_map(|row| file.pool().class_name(row.catch_type));
        caught.any(|name| name == "java/lang/OutOfMemoryError" || name == "java/lang/VirtualMachineError")
    }

    fn has_caught_here(&self) -> bool {
        self.source.code.handlers_at(self.pc).any(|handler| self.source.profile.handlers.contains(&handler.handler))
    }
}

impl Parser<'_> {
    /// Unless the condition holds, throws what `thrower` makes of `arguments`.
    pub(super) fn check(&mut self, condition: Condition, thrower: Helper, arguments: &[NodeId]) {
        if self.reports_exceptions || self.may_assume(Reason::Exception) {
            return self.guard(condition, Reason::Exception);
        }
        let [holds, fails] = self.branch(condition, 1.0 - THROW_PROBABILITY);
        if self.enter(fails) {
            let state = self.checkpoint_if_protected();
            self.safepoint(Op::Helper(thrower), Type::Void, arguments, state);
            self.throw_pending();
        }
        self.enter(holds);
    }

    pub(super) fn check_not_null(&mut self, reference: NodeId) {
        let is_null = self.out.is_zero(reference);
        self.check(!is_null, Helper::ThrowNullPointer, &[]);
    }

    /// Emits `access`, which may be to a mapped file if any of `bases` is null. If it [faults](runtime::faults), the
    /// interpreter makes it again, and throws.
    pub(super) fn access_from<R>(&mut self, bases: &[NodeId], access: impl FnOnce(&mut Self) -> R) -> R {
        if !self.may_be_outside_heap(bases) {
            return access(self);
        }
        let state = self.checkpoint();
        let result = access(self);
        let has_faulted = self.out.append(Op::HasFaulted, Type::Int, &[], None);
        let has_succeeded = self.out.is_zero(has_faulted);
        self.out.guard(has_succeeded, Reason::Fault, Some(state));
        result
    }

    pub(super) fn may_be_outside_heap(&self, bases: &[NodeId]) -> bool {
        bases.iter().any(|&base| !self.out.known(base).non_null)
    }

    /// Emits a helper that may throw.
    pub(super) fn call_out(&mut self, helper: Helper, inputs: &[NodeId]) -> NodeId {
        let result = self.run_once(Op::Helper(helper), helper.result(), inputs);
        match self.if_thrown() {
            IfThrown::Unwind => self.out.run(Op::UnwindIfThrown, &[]),
            IfThrown::Deoptimize => {
                let returned = self.has_returned();
                let state = self.thrown_state();
                self.out.guard(returned, Reason::Exception, Some(state));
            }
            IfThrown::Continue => self.catch_pending(),
        }
        result
    }

    /// Emits the call that completes the current invoke instruction, whose arguments have been popped.
    pub(super) fn call_method(&mut self, method: MethodId, inputs: &[NodeId]) -> NodeId {
        let result = self.run_once(Op::Call(method), Type::of(method.result), inputs);
        let state = self.state_here(self.scope.top);
        let next_pc = self.scope.source.code.pc_of(self.scope.index + 1);
        let pushed: &[NodeId] = if self.scope.awaits_result { &[result] } else { &[] };
        self.after_call(Some(next_pc), pushed, state);
        result
    }

    /// Emits the call of a class's initialiser, which comes before all else that the current instruction does.
    pub(super) fn call_initializer(&mut self, class: NodeId) -> NodeId {
        let nothing = self.run_once(Op::Helper(Helper::Initialize), Type::Void, &[class]);
        let state = self.state_here(self.scope.top_before);
        self.after_call(None, &[], state);
        nothing
    }

    /// Under a debugger, a frame that has waited for a lock can leave as soon as it has it. Unless there is a `next_pc`, it goes on
    /// with the current instruction.
    pub(super) fn after_lock(&mut self, next_pc: Option<u32>) {
        if is_debugging() && self.out.is_reachable() {
            let state = self.state_here(self.scope.top);
            self.out.append(Op::AfterCall { next_pc, if_thrown: IfThrown::Deoptimize }, Type::Void, &[], Some(state));
        }
    }

    /// Emits a safepoint whose effects must not happen twice.
    fn run_once(&mut self, op: Op, ty: Type, inputs: &[NodeId]) -> NodeId {
        let state = self.checkpoint_if_protected();
        let result = self.safepoint(op, ty, inputs, state);
        self.had_effect();
        result
    }

    fn after_call(&mut self, next_pc: Option<u32>, pushed: &[NodeId], state: StateId) {
        let if_thrown = self.if_thrown();
        self.out.append(Op::AfterCall { next_pc, if_thrown }, Type::Void, pushed, Some(state));
        if if_thrown == IfThrown::Continue {
            self.catch_pending();
        }
    }

    fn if_thrown(&self) -> IfThrown {
        if self.reports_exceptions {
            IfThrown::Deoptimize
        } else if !self.is_protected() {
            IfThrown::Unwind
        } else if self.may_assume(Reason::Exception) && !self.scopes().any(Scope::has_caught_here) {
            IfThrown::Deoptimize
        } else {
            IfThrown::Continue
        }
    }

    fn has_returned(&mut self) -> Condition {
        let pending = self.out.append(Op::PendingException, Type::Ref, &[], None);
        self.out.is_zero(pending)
    }

    /// Goes to the handlers if an exception is pending.
    fn catch_pending(&mut self) {
        let returned = self.has_returned();
        let [holds, fails] = self.branch(returned, 1.0 - THROW_PROBABILITY);
        if self.enter(fails) {
            self.throw_pending();
        }
        self.enter(holds);
    }

    /// The state in which the current instruction has thrown.
    fn thrown_state(&mut self) -> StateId {
        let source = self.scope.source.clone();
        let index = self.scope.index;
        let locals =
            self.locals_where(|local| source.code.catchers(index).any(|handler| source.code.is_live(handler, local)));
        self.state(self.scope.pc, locals, &[], true)
    }

    fn throw_pending(&mut self) {
        self.had_effect();
        if !self.is_protected() {
            return self.out.finish(Op::Return, &[], None);
        }
        let exception = self.out.append(Op::PendingException, Type::Ref, &[], None);
        self.out.graph[exception].known = Known::NON_NULL;
        let null = self.out.null();
        self.out.run(Op::SetException, &[null]);
        self.throw(exception);
    }

    /// Throws an exception, which is not pending, from the current instruction.
    pub(super) fn throw(&mut self, exception: NodeId) {
        let source = self.scope.source.clone();
        if self.reports_exceptions {
            return self.throw_in_interpreter(exception, Reason::Exception);
        }
        let version = self.scope.method.version();
        for handler in source.code.handlers_at(self.scope.pc) {
            let catches = if handler.catch_type == 0 {
                self.out.int(1).into()
            } else {
                let Ok(caught) = linking::resolve_class(self.thread, version, handler.catch_type) else {
                    return self.throw_in_interpreter(exception, Reason::Unresolved);
                };
                self.out.instance_of(exception, caught, Nulls::Absent)
            };
            let is_used = source.profile.handlers.contains(&handler.handler) || !self.may_assume(Reason::Untaken);
            let [caught, missed] = self.branch(catches, if is_used { 0.5 } else { 0.0 });
            match self.enter(caught) {
                true if is_used => self.goto_with(source.code.index_of(handler.handler), &[exception]),
                true => self.throw_in_interpreter(exception, Reason::Untaken),
                false => {}
            }
            if !self.enter(missed) {
                return;
            }
        }
        let arrival = self.leave(vec![exception]);
        self.scope.throws.extend(arrival);
    }

    fn throw_in_interpreter(&mut self, exception: NodeId, reason: Reason) {
        let state = self.thrown_state();
        self.out.run(Op::SetException, &[exception]);
        self.out.finish(Op::Deoptimize(reason), &[], Some(state));
    }

    /// Goes on where exceptions leave the scope, with its lock released, and gives the exception.
    pub(super) fn join_throws(&mut self) -> Option<NodeId> {
        let throws = std::mem::take(&mut self.scope.throws);
        let exception = self.join(throws)?[0];
        self.release_method_lock();
        Some(exception)
    }

    /// Lets what the outermost scope throws leave the compiled frame.
    pub(super) fn finish_throwing(&mut self) {
        if let Some(exception) = self.join_throws() {
            self.out.run(Op::SetException, &[exception]);
            self.out.finish(Op::Return, &[], None);
        }
    }
}
