//! What `jdk.internal` asks about the VM: small facts, and which features it has.

use runtime::flags::Flag;
use runtime::os::clocks;
use runtime::{ClassId, Thread, strings, vm};

use crate::host;

const NANOS_PER_SECOND: i64 = 1_000_000_000;

natives! {
    "jdk/internal/misc/VM" {
        "initialize" "()V" => || (),
        "getNanoTimeAdjustment" "(J)J" => nanos_since,
    }
    // There is no class-data archive, so the JDK builds everything afresh.
    "jdk/internal/misc/CDS" {
        "initializeFromArchive" "(Ljava/lang/Class;)V" => || (),
        "getRandomSeedForDumping" "()J" => || 0_i64,
    }
    "jdk/internal/misc/CDS" [17..=21] {
        "isDumpingClassList0" "()Z" => || false,
        "isDumpingArchive0" "()Z" => || false,
        "isSharingEnabled0" "()Z" => || false,
    }
    "jdk/internal/misc/CDS" [25..] {
        "getCDSConfigStatus" "()I" => || 0,
        "needsClassInitBarrier0" "(Ljava/lang/Class;)Z" => || false,
    }
    "jdk/internal/platform/CgroupMetrics" [21..] {
        "isContainerized0" "()Z" => host::is_in_container,
    }
    "jdk/internal/platform/CgroupMetrics" {
        "isUseContainerSupport" "()Z" => || Flag::UseContainerSupport.is_on(),
    }
    "jdk/internal/vm/VMSupport" {
        "getVMTemporaryDirectory" "()Ljava/lang/String;" => |thread: &Thread| strings::new(thread, "/tmp"),
    }
    "jdk/internal/vm/vector/VectorSupport" {
        "registerNatives" "()I" => || 0,
        "getMaxLaneCount" "(Ljava/lang/Class;)I" => |element: ClassId| (vector_bytes() / element.kind().size()) as i32,
    }
    "jdk/internal/vm/vector/VectorSupport" [25..] {
        // The JDK asks only to choose a library of vector mathematics, which the compiler would not call.
        "getCPUFeatures" "()Ljava/lang/String;" => |thread: &Thread| strings::new(thread, ""),
    }
    "jdk/internal/misc/PreviewFeatures" [21..] {
        "isPreviewEnabled" "()Z" => || vm().natives.previews_are_enabled(),
    }
    "java/util/concurrent/atomic/AtomicLong" [17..=21] {
        "VMSupportsCS8" "()Z" => || true,
    }
}

/// The time since `epoch_seconds`, or -1 to ask the caller for an offset that is nearer to now.
fn nanos_since(epoch_seconds: i64) -> i64 {
    let now = clocks::since_epoch();
    let seconds = (now.as_secs() as i64).checked_sub(epoch_seconds).filter(|seconds| seconds.unsigned_abs() < 1 << 32);
    seconds.map_or(-1, |seconds| seconds * NANOS_PER_SECOND + i64::from(now.subsec_nanos()))
}

/// The size of the vectors that the Vector API is to prefer. The compiler has instructions for up to AVX2's.
fn vector_bytes() -> usize {
    if is_x86_feature_detected!("avx2") { 32 } else { 16 }
}
