//! Threads in each release: how one is made, the natives that were renamed, virtual threads and scoped values.
//!
//! The VM has no continuations, so the JDK gives each virtual thread an OS thread, which is its own carrier.

use std::time::Duration;

use runtime::release::Release;
use runtime::{JavaResult, Object, Reference, Thread, known, vm};

use crate::lang::{self, unsupported};

const NORMAL_PRIORITY: i32 = 5;

known! {
    THREAD = "java/lang/Thread" {
        field PRIORITY: i32 = "priority";
        field SCOPED_VALUE_CACHE: Reference = "vmScopedValueCache";
    }
    THREAD_GROUP = "java/lang/ThreadGroup" {
        method ADD = "add" "(Ljava/lang/Thread;)V";
    }
}

natives! {
    "java/lang/Object" [17] {
        "wait" "(J)V" => lang::object::wait,
    }
    "java/lang/Object" [21, 25] {
        "wait0" "(J)V" => lang::object::wait,
    }
    "java/lang/Thread" [17] {
        "yield" "()V" => yield_now,
        "isAlive" "()Z" => |this: &Object| Thread::of(this).is_some(),
        "sleep" "(J)V" => |thread: &Thread, millis: i64| thread.sleep(lang::timeout(thread, millis)?),
        "stop0" "(Ljava/lang/Object;)V" => Thread::stop,
        "suspend0" "()V" => |thread: &Thread| Err::<(), _>(unsupported(thread, "Thread.suspend")),
        // No thread is ever suspended.
        "resume0" "()V" => || (),
    }
    "java/lang/Thread" [21] {
        "sleep0" "(J)V" => sleep_nanos,
    }
    "java/lang/Thread" [25] {
        "sleepNanos0" "(J)V" => sleep_nanos,
    }
    "java/lang/Thread" [21, 25] {
        "yield0" "()V" => yield_now,
        "getNextThreadIdOffset" "()J" => || crate::state().next_thread_id.as_ptr().expose_provenance() as i64,
        "currentCarrierThread" "()Ljava/lang/Thread;" => Thread::object,
        "scopedValueCache" "()[Ljava/lang/Object;" => |thread: &Thread| SCOPED_VALUE_CACHE.get(&*thread.object()?),
        "setScopedValueCache" "([Ljava/lang/Object;)V" =>
            |thread: &Thread, cache: Option<&Object>| thread.object().into_iter().for_each(|it| SCOPED_VALUE_CACHE.set(&it, cache)),
        // HotSpot drops a thread's bindings when its stack overflows, and finds them again in its frames. We keep them.
        "ensureMaterializedForStackWalk" "(Ljava/lang/Object;)V" => || (),
        "findScopedValueBindings" "()Ljava/lang/Object;" => || None::<&Object>,
    }
    "jdk/internal/vm/ContinuationSupport" [21, 25] {
        "isSupported0" "()Z" => || false,
    }
    // Its initialiser goes on to say that continuations are not supported.
    "jdk/internal/vm/Continuation" [21, 25] {
        "registerNatives" "()V" => || (),
    }
    // It has no instances, but a stack walk in a virtual thread initialises it.
    "java/lang/VirtualThread" [21, 25] {
        "registerNatives" "()V" => || (),
    }
    "java/lang/VirtualThread" [25] {
        "takeVirtualThreadListToUnblock" "()Ljava/lang/VirtualThread;" => wait_for_unmounted_thread,
    }
}

/// Readies the `java.lang.Thread` of the calling thread for its constructor, which on JDK 17 inherits from itself.
pub(crate) fn prepare_attaching(object: &Object) {
    if vm().release == Release::Jdk17 {
        PRIORITY.set(object, NORMAL_PRIORITY);
    }
}

/// Only JDK 17's groups list their threads.
pub(crate) fn add_to_group(thread: &Thread, group: &Object, object: &Object) -> JavaResult<()> {
    if vm().release == Release::Jdk17 { ADD.call(thread, &[group.into(), object.into()]).map(drop) } else { Ok(()) }
}

fn yield_now(thread: &Thread) {
    thread.blocking(std::thread::yield_now);
}

fn sleep_nanos(thread: &Thread, nanos: i64) -> JavaResult<()> {
    thread.sleep(Duration::from_nanos(nanos.max(0) as u64))
}

/// No thread ever leaves its carrier, so the caller waits for ever.
fn wait_for_unmounted_thread(thread: &Thread) -> Reference {
    loop {
        thread.blocking(std::thread::park);
    }
}
