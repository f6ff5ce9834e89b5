//! Closing a shared memory scope, whose memory other threads may be using at that moment.
//!
//! An access takes no lock. It is a method marked `@Scoped`, which checks that the scope is open and then touches the
//! memory. So the closer must not free the memory while a thread is between those two steps:
//!
//! ```text
//! accessor                    closer
//! checks the scope: open
//!                             marks the scope closed, and calls `closeScope0`
//!                             stops the world, and finds the accessor in a `@Scoped` method
//! reads the memory, returns
//!                             stops the world again, and finds it outside
//!                             frees the memory
//! ```
//!
//! Each access reads the scope's state afresh, in compiled code too, so one that begins after the first stop is refused.
//! Those that had begun are over once each thread has been seen outside an access. A thread that does little but copy
//! in bulk may never be seen there; for it, the end of a copy is the end of that access.

use runtime::{MethodId, MethodTraits, Thread, ThreadId};

natives! {
    "jdk/internal/misc/ScopedMemoryAccess" {
        "registerNatives" "()V" => || (),
    }
    "jdk/internal/misc/ScopedMemoryAccess" [17] {
        "closeScope0"
            "(Ljdk/internal/misc/ScopedMemoryAccess$Scope;\
              Ljdk/internal/misc/ScopedMemoryAccess$Scope$ScopedAccessError;)Z" => close_scope,
    }
    "jdk/internal/misc/ScopedMemoryAccess" [21] {
        "closeScope0" "(Ljdk/internal/foreign/MemorySessionImpl;)Z" => close_scope,
    }
    "jdk/internal/misc/ScopedMemoryAccess" [25..] {
        "closeScope0"
            "(Ljdk/internal/foreign/MemorySessionImpl;Ljdk/internal/misc/ScopedMemoryAccess$ScopedAccessError;)V" =>
            |thread: &Thread| _ = close_scope(thread),
    }
}

/// A thread that was in an access, to any scope, when this one was closed.
struct Accessor {
    id: ThreadId,
    /// How many bulk operations it had finished by then.
    bulk_operations: u64,
}

/// Waits until the accesses in progress are over. So it always succeeds.
fn close_scope(thread: &Thread) -> bool {
    let mut accessors = Vec::new();
    thread.stop_the_world(|world| {
        for other in world.threads() {
            if other.id() != thread.id() && is_in_scoped_access(other) {
                accessors.push(Accessor { id: other.id(), bulk_operations: other.bulk_operations() });
            }
        }
    });
    while !accessors.is_empty() {
        thread.blocking(std::thread::yield_now);
        thread.stop_the_world(|world| {
            accessors.retain(|accessor| {
                let Some(other) = world.thread(accessor.id) else { return false };
                other.bulk_operations() == accessor.bulk_operations && is_in_scoped_access(other)
            });
        });
    }
    true
}

fn is_in_scoped_access(thread: &Thread) -> bool {
    let is_scoped = |method: MethodId| method.traits.contains(MethodTraits::SCOPED);
    thread.find_in_stack(|frame| is_scoped(frame.method).then_some(frame)).is_some()
}
