//! Virtual threads and scoped values, from JDK 21.
//!
//! The VM has no continuations, so the JDK gives each virtual thread an OS thread, which is its own carrier.

use runtime::{Object, Reference, Thread, known};

known! {
    THREAD = "java/lang/Thread" {
        field SCOPED_VALUE_CACHE: Reference = "vmScopedValueCache";
    }
}

natives! {
    "java/lang/Thread" [21..] {
        "currentCarrierThread" "()Ljava/lang/Thread;" => Thread::object,
        "scopedValueCache" "()[Ljava/lang/Object;" => scoped_value_cache,
        "setScopedValueCache" "([Ljava/lang/Object;)V" => set_scoped_value_cache,
        // HotSpot drops a thread's bindings when its stack overflows, and finds them again in its frames. We keep them,
        // and see to it that they are undone: `Thread::is_rebinding`.
        "ensureMaterializedForStackWalk" "(Ljava/lang/Object;)V" => || (),
        "findScopedValueBindings" "()Ljava/lang/Object;" => || None::<&Object>,
    }
    "jdk/internal/vm/ContinuationSupport" [21..] {
        "isSupported0" "()Z" => || false,
    }
    // Its initialiser goes on to say that continuations are not supported.
    "jdk/internal/vm/Continuation" [21..] {
        "registerNatives" "()V" => || (),
    }
    // It has no instances, but a stack walk in a virtual thread initialises it.
    "java/lang/VirtualThread" [21..] {
        "registerNatives" "()V" => || (),
    }
    "java/lang/VirtualThread" [25..] {
        "takeVirtualThreadListToUnblock" "()Ljava/lang/VirtualThread;" => wait_for_unmounted_thread,
    }
}

fn scoped_value_cache(thread: &Thread) -> Reference {
    let current = thread.object()?;
    SCOPED_VALUE_CACHE.get(&current)
}

fn set_scoped_value_cache(thread: &Thread, cache: Option<&Object>) {
    if let Some(current) = thread.object() {
        SCOPED_VALUE_CACHE.set(&current, cache);
    }
}

/// No thread ever leaves its carrier, so the caller waits for ever.
fn wait_for_unmounted_thread(thread: &Thread) -> Reference {
    loop {
        thread.blocking(std::thread::park);
    }
}
