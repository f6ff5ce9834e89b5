//! The small natives of `jdk.internal`: facts about the VM, counters, and the features that are switched off.

use runtime::{JavaResult, JavaValue, Object, Rooted, Thread, heap, known, strings};

use crate::{host, installation, properties};

const NANOS_PER_SECOND: i64 = 1_000_000_000;

known! {
    BYTE_BUFFER = "java/nio/ByteBuffer" {
        method WRAP = "wrap" "([B)Ljava/nio/ByteBuffer;";
    }
}

natives! {
    "java/lang/ClassLoader" {
        "registerNatives" "()V" => || (),
    }
    "jdk/internal/misc/VM" {
        "initialize" "()V" => || (),
        "getNanoTimeAdjustment" "(J)J" => nanos_since,
        "getRuntimeArguments" "()[Ljava/lang/String;" => properties::vm_arguments,
    }
    // There is no class-data archive, so the JDK builds everything afresh.
    "jdk/internal/misc/CDS" {
        "initializeFromArchive" "(Ljava/lang/Class;)V" => || (),
        "getRandomSeedForDumping" "()J" => || 0_i64,
    }
    // Counters are private to the process: there is no `hsperfdata` file for tools to read.
    "jdk/internal/perf/Perf" {
        "registerNatives" "()V" => || (),
        "createLong" "(Ljava/lang/String;IIJ)Ljava/nio/ByteBuffer;" => long_counter,
        "createByteArray" "(Ljava/lang/String;II[BI)Ljava/nio/ByteBuffer;" => byte_counter,
        "highResCounter" "()J" => || installation().started.elapsed().as_nanos() as i64,
        "highResFrequency" "()J" => || NANOS_PER_SECOND,
    }
    "jdk/internal/platform/CgroupMetrics" {
        "isUseContainerSupport" "()Z" => || !installation().launch.ignore_container,
    }
    "jdk/internal/vm/VMSupport" {
        "getVMTemporaryDirectory" "()Ljava/lang/String;" => |thread: &Thread| strings::new(thread, "/tmp"),
    }
    "jdk/internal/vm/vector/VectorSupport" {
        "registerNatives" "()I" => || 0,
        // No vector operation is an intrinsic, so the Vector API uses its plain Java code.
        "getMaxLaneCount" "(Ljava/lang/Class;)I" => || -1,
    }
}

/// The time since `epoch_seconds`, or -1 to ask the caller for an offset that is nearer to now.
fn nanos_since(epoch_seconds: i64) -> i64 {
    let now = host::since_epoch();
    let seconds = (now.as_secs() as i64).checked_sub(epoch_seconds).filter(|seconds| seconds.unsigned_abs() < 1 << 32);
    seconds.map_or(-1, |seconds| seconds * NANOS_PER_SECOND + i64::from(now.subsec_nanos()))
}

pub(crate) fn refuse_attach(thread: &Thread) -> JavaResult<Rooted> {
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
    let array = heap::new_primitive_array(thread, runtime::Kind::Byte, size)?;
    array.write_bytes(0, &value.bytes()[..value.length().min(array.length())]);
    WRAP.call(thread, &[array.into()])
}
