//! `System` and `Runtime`.

use runtime::os::clocks;
use runtime::{Object, Reference, heap, known};

use crate::host;

known! {
    SYSTEM = "java/lang/System" {
        field IN: Reference = "in";
        field OUT: Reference = "out";
        field ERR: Reference = "err";
    }
}

natives! {
    "java/lang/System" {
        "registerNatives" "()V" => || (),
        "arraycopy" "(Ljava/lang/Object;ILjava/lang/Object;II)V" => heap::arraycopy,
        "identityHashCode" "(Ljava/lang/Object;)I" => |object: Option<&Object>| object.map_or(0, Object::identity_hash),
        "currentTimeMillis" "()J" => clocks::current_time_millis,
        "nanoTime" "()J" => clocks::nano_time,
        "setIn0" "(Ljava/io/InputStream;)V" => |stream: Option<&Object>| IN.set_static(stream),
        "setOut0" "(Ljava/io/PrintStream;)V" => |stream: Option<&Object>| OUT.set_static(stream),
        "setErr0" "(Ljava/io/PrintStream;)V" => |stream: Option<&Object>| ERR.set_static(stream),
    }
    "java/lang/Runtime" {
        "availableProcessors" "()I" => host::processor_count,
        "freeMemory" "()J" => free_memory,
        "totalMemory" "()J" => || heap::usage().committed as i64,
        "maxMemory" "()J" => || heap::usage().max as i64,
        "gc" "()V" => heap::collect_explicitly,
    }
}

fn free_memory() -> i64 {
    let usage = heap::usage();
    usage.committed.saturating_sub(usage.used) as i64
}
