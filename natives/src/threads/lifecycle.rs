//! `Thread`: starting one, naming it, and listing those that are alive.

use runtime::{JavaResult, Object, Rooted, Thread, heap, known, strings, threads};

use crate::host;
use crate::state::state;

natives! {
    "java/lang/Thread" {
        "registerNatives" "()V" => || (),
        "currentThread" "()Ljava/lang/Thread;" => Thread::current_object,
        "getThreads" "()[Ljava/lang/Thread;" => all,
        "start0" "()V" => start,
        // On Linux, priorities need privileges.
        "setPriority0" "(I)V" => || (),
        "setNativeName" "(Ljava/lang/String;)V" => set_native_name,
    }
    "java/lang/Thread" [17] {
        "isAlive" "()Z" => |this: &Object| Thread::of(this).is_some(),
        "stop0" "(Ljava/lang/Object;)V" => Thread::stop,
        "suspend0" "()V" => |thread: &Thread, this: &Object| _ = thread.suspend(&[this]),
        "resume0" "()V" => |thread: &Thread, this: &Object| _ = thread.resume(&[this]),
    }
    "java/lang/Thread" [21..] {
        "getNextThreadIdOffset" "()J" => || state().next_thread_id.as_ptr().expose_provenance() as i64,
    }
}

fn start(thread: &Thread, this: &Object) -> JavaResult<()> {
    if let Some(held) = &mut *state().held_threads.lock() {
        held.push(heap::keep_for_ever(this));
        return Ok(());
    }
    threads::start(thread, this)
}

/// A `Thread[]` of those that are alive.
pub fn all(thread: &Thread) -> JavaResult<Rooted> {
    heap::collect_array(thread, known::THREAD.get(thread)?, threads::all(), Ok)
}

fn set_native_name(thread: &Thread, this: &Object, name: &Object) {
    if thread.object().as_deref() == Some(this) {
        host::name_current_thread(&strings::to_rust(name));
    }
}
