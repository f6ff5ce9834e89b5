//! `jdk.internal.perf.Perf`. Counters are private to the process: there is no `hsperfdata` file for tools to read.

use natives::natives;
use natives::state::installation;
use runtime::{JavaResult, JavaValue, Kind, Object, Rooted, Thread, heap, known};

const NANOS_PER_SECOND: i64 = 1_000_000_000;

known! {
    BYTE_BUFFER = "java/nio/ByteBuffer" {
        method WRAP = "wrap" "([B)Ljava/nio/ByteBuffer;";
    }
}

natives! {
    "jdk/internal/perf/Perf" {
        "registerNatives" "()V" => || (),
        "createLong" "(Ljava/lang/String;IIJ)Ljava/nio/ByteBuffer;" => long_counter,
        "createByteArray" "(Ljava/lang/String;II[BI)Ljava/nio/ByteBuffer;" => byte_counter,
        "highResCounter" "()J" => || installation().started.elapsed().as_nanos() as i64,
        "highResFrequency" "()J" => || NANOS_PER_SECOND,
    }
    "jdk/internal/perf/Perf" [17] {
        "attach" "(Ljava/lang/String;II)Ljava/nio/ByteBuffer;" => refuse_attach,
    }
    "jdk/internal/perf/Perf" [21..] {
        "attach0" "(I)Ljava/nio/ByteBuffer;" => refuse_attach,
    }
}

fn refuse_attach(thread: &Thread) -> JavaResult<Rooted> {
    Err(thread.throw(&known::ILLEGAL_ARGUMENT_EXCEPTION, "Cortado has no shared performance data"))
}

fn long_counter(
    thread: &Thread,
    _: &Object,
    _name: &Object,
    _variability: i32,
    _units: i32,
    value: i64,
) -> JavaResult<JavaValue> {
    WRAP.call(thread, &[heap::new_byte_array(thread, &value.to_ne_bytes())?.into()])
}

fn byte_counter(
    thread: &Thread,
    _: &Object,
    _name: &Object,
    _: i32,
    _: i32,
    value: &Object,
    size: i32,
) -> JavaResult<JavaValue> {
    let array = heap::new_primitive_array(thread, Kind::Byte, size)?;
    array.write_bytes(0, &value.bytes()[..value.length().min(array.length())]);
    WRAP.call(thread, &[array.into()])
}
