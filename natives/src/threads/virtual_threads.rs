//! Virtual threads and scoped values, from JDK 21. The JDK schedules them itself, on [`continuations`].

use runtime::threads::{SCOPED_VALUE_CACHE, continuations, monitor};
use runtime::{JavaResult, Object, Reference, Thread};

natives! {
    "java/lang/Thread" [21..] {
        "currentCarrierThread" "()Ljava/lang/Thread;" => Thread::object,
        "setCurrentThread" "(Ljava/lang/Thread;)V" =>
            |thread: &Thread, _: &Object, current: &Object| thread.set_current_object(current),
        "scopedValueCache" "()[Ljava/lang/Object;" => scoped_value_cache,
        "setScopedValueCache" "([Ljava/lang/Object;)V" => set_scoped_value_cache,
        // HotSpot drops a thread's bindings when its stack overflows, and finds them again in its frames. We keep them,
        // and see to it that they are undone: `Thread::is_rebinding`.
        "ensureMaterializedForStackWalk" "(Ljava/lang/Object;)V" => || (),
        "findScopedValueBindings" "()Ljava/lang/Object;" => || None::<&Object>,
    }
    "jdk/internal/vm/ContinuationSupport" [21..] {
        "isSupported0" "()Z" => || true,
    }
    "jdk/internal/vm/Continuation" [21..] {
        "registerNatives" "()V" => || (),
        "enterSpecial" "(Ljdk/internal/vm/Continuation;ZZ)V" => continuations::run,
        "doYield" "()I" => yield_to_carrier,
        "isPinned0" "(Ljdk/internal/vm/ContinuationScope;)I" =>
            |thread: &Thread, scope| continuations::pinning(thread, scope).map_or(0, |pinning| pinning as i32),
        "pin" "()V" => Thread::begin_critical_section,
        "unpin" "()V" => Thread::end_critical_section,
    }
    "java/lang/VirtualThread" [21..] {
        "registerNatives" "()V" => || (),
        "notifyJvmtiStart" "()V" => |thread: &Thread, _: &Object| thread.report_virtual_start(),
        "notifyJvmtiEnd" "()V" => |thread: &Thread, _: &Object| thread.report_virtual_end(),
        "notifyJvmtiMount" "(Z)V" => set_in_transition,
        "notifyJvmtiUnmount" "(Z)V" => set_in_transition,
    }
    "java/lang/VirtualThread" [21] {
        "notifyJvmtiHideFrames" "(Z)V" => set_in_transition,
    }
    "java/lang/VirtualThread" [25..] {
        "notifyJvmtiDisableSuspend" "(Z)V" => Thread::set_defers_rest,
        // It is an event of Flight Recorder's, which never records.
        "postPinnedEvent" "(Ljava/lang/String;)V" => || (),
        "takeVirtualThreadListToUnblock" "()Ljava/lang/VirtualThread;" => monitor::take_unblocked,
    }
}

fn yield_to_carrier(thread: &Thread) -> JavaResult<i32> {
    // SAFETY: this is the native method, and nothing on the way here has made a root.
    unsafe { continuations::yield_to_carrier(thread) }.map(|pinning| pinning as i32)
}

fn scoped_value_cache(thread: &Thread) -> Reference {
    let carrier = thread.object()?;
    SCOPED_VALUE_CACHE.get(&carrier)
}

fn set_scoped_value_cache(thread: &Thread, cache: Option<&Object>) {
    if let Some(carrier) = thread.object() {
        SCOPED_VALUE_CACHE.set(&carrier, cache);
    }
}

fn set_in_transition(thread: &Thread, _: &Object, is_in_transition: bool) {
    thread.set_in_transition(is_in_transition);
}
