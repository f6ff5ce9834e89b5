//! The current thread, its carrier, and the steps by which the JDK mounts a virtual thread.

use runtime::threads::SCOPED_VALUE_CACHE;
use runtime::tools::{self, Needs};
use runtime::{MethodTraits, known};

use super::table::{Call, intrinsics};
use crate::graph::{Helper, Known, NodeId, Op, Type};
use crate::parse::Parser;

intrinsics! {
    "java/lang/Thread" {
        "currentThread" "()Ljava/lang/Thread;" => current_thread,
        "onSpinWait" "()V" => pause,
    }
    "java/lang/Thread" [21..] {
        "currentCarrierThread" "()Ljava/lang/Thread;" => carrier_thread,
        "setCurrentThread" "(Ljava/lang/Thread;)V" => set_current_thread,
        "scopedValueCache" "()[Ljava/lang/Object;" => scoped_value_cache,
        "setScopedValueCache" "([Ljava/lang/Object;)V" => set_scoped_value_cache,
        "ensureMaterializedForStackWalk" "(Ljava/lang/Object;)V" => do_nothing,
    }
    "jdk/internal/vm/Continuation" [21..] {
        "enterSpecial" "(Ljdk/internal/vm/Continuation;ZZ)V" => run_continuation,
        "pin" "()V" => count_critical_section(Helper::BeginCriticalSection),
        "unpin" "()V" => count_critical_section(Helper::EndCriticalSection),
    }
    "java/lang/VirtualThread" [21..] {
        "notifyJvmtiStart" "()V" => tell_tools,
        "notifyJvmtiEnd" "()V" => tell_tools,
        "notifyJvmtiMount" "(Z)V" => tell_tools,
        "notifyJvmtiUnmount" "(Z)V" => tell_tools,
    }
    "java/lang/VirtualThread" [21] {
        "notifyJvmtiHideFrames" "(Z)V" => tell_tools,
    }
    "java/lang/VirtualThread" [25..] {
        "notifyJvmtiDisableSuspend" "(Z)V" => tell_tools,
    }
}

impl Parser<'_> {
    /// Whether the method that is being compiled may change the current thread. No other inlines one that does.
    pub(in crate::parse) fn may_change_thread(&self) -> bool {
        self.scopes().any(|scope| scope.method.traits.contains(MethodTraits::CHANGES_CURRENT_THREAD))
    }

    fn current_thread(&mut self, call: Call) -> Option<NodeId> {
        let thread = match self.may_change_thread() {
            true => self.out.append(Op::MountedThread, Type::Ref, &[], None),
            false => self.out.pure(Op::CurrentThread, Type::Ref, &[]),
        };
        self.out.learn(thread, Known::instance(call.method.class));
        Some(thread)
    }

    /// The JDK counts its spins on each taking some tens of nanoseconds, and goes to sleep too soon otherwise.
    fn pause(&mut self, _: Call) -> Option<NodeId> {
        self.out.run(Op::Pause, &[]);
        Some(self.out.dead())
    }

    fn carrier_thread(&mut self, _: Call) -> Option<NodeId> {
        let class = known::THREAD.if_loaded()?;
        let thread = self.out.append(Op::CarrierThread, Type::Ref, &[], None);
        self.out.learn(thread, Known::instance(class));
        Some(thread)
    }

    fn set_current_thread(&mut self, call: Call) -> Option<NodeId> {
        let [_carrier, thread] = call.unpack();
        self.out.run(Op::SetCurrentThread, &[thread]);
        Some(self.out.dead())
    }

    fn scoped_value_cache(&mut self, call: Call) -> Option<NodeId> {
        let carrier = self.carrier_thread(call)?;
        Some(self.get_field(carrier, SCOPED_VALUE_CACHE.id()))
    }

    fn set_scoped_value_cache(&mut self, call: Call) -> Option<NodeId> {
        let [cache] = call.unpack();
        let carrier = self.carrier_thread(call)?;
        self.put_field(carrier, SCOPED_VALUE_CACHE.id(), cache);
        Some(self.out.dead())
    }

    fn run_continuation(&mut self, call: Call) -> Option<NodeId> {
        self.call_out(Helper::RunContinuation, call.arguments);
        Some(self.out.dead())
    }

    fn count_critical_section(&mut self, _: Call, helper: Helper) -> Option<NodeId> {
        self.call_out(helper, &[]);
        Some(self.out.dead())
    }

    /// The call is made only if there are tools that want it.
    fn tell_tools(&mut self, call: Call) -> Option<NodeId> {
        if tools::needs(Needs::TRANSITIONS) { None } else { self.do_nothing(call) }
    }

    /// For a native method that does nothing in this VM.
    fn do_nothing(&mut self, _: Call) -> Option<NodeId> {
        Some(self.out.dead())
    }
}
