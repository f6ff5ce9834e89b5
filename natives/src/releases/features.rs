//! The small natives that come and go: what the VM supports, fences, references and shared memory scopes.

use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::fence;

use runtime::{Thread, strings, vm};

use crate::host;
use crate::lang::{internals, object};
use crate::unsafe_access::objects::close_scope;

natives! {
    "jdk/internal/misc/PreviewFeatures" [21, 25] {
        "isPreviewEnabled" "()Z" => || vm().natives.previews_are_enabled(),
    }
    "jdk/internal/platform/CgroupMetrics" [21, 25] {
        "isContainerized0" "()Z" => host::is_in_container,
    }
    "jdk/internal/vm/ForeignLinkerSupport" [21, 25] {
        "isSupported0" "()Z" => || true,
    }
    "jdk/internal/vm/vector/VectorSupport" [25] {
        // No vector operation is an intrinsic, so the VM offers none of the processor's features.
        "getCPUFeatures" "()Ljava/lang/String;" => |thread: &Thread| strings::new(thread, ""),
    }
    "java/lang/StringUTF16" [17, 21] {
        "isBigEndian" "()Z" => || cfg!(target_endian = "big"),
    }
    "java/util/concurrent/atomic/AtomicLong" [17, 21] {
        "VMSupportsCS8" "()Z" => || true,
    }

    // There is no class-data archive.
    "jdk/internal/misc/CDS" [17, 21] {
        "isDumpingClassList0" "()Z" => || false,
        "isDumpingArchive0" "()Z" => || false,
        "isSharingEnabled0" "()Z" => || false,
    }
    "jdk/internal/misc/CDS" [25] {
        "getCDSConfigStatus" "()I" => || 0,
        "needsClassInitBarrier0" "(Ljava/lang/Class;)Z" => || false,
    }

    "jdk/internal/perf/Perf" [17] {
        "attach" "(Ljava/lang/String;II)Ljava/nio/ByteBuffer;" => internals::refuse_attach,
    }
    "jdk/internal/perf/Perf" [21, 25] {
        "attach0" "(I)Ljava/nio/ByteBuffer;" => internals::refuse_attach,
    }

    "java/lang/ref/Finalizer" [21, 25] {
        "isFinalizationEnabled" "()Z" => || true,
        // It feeds only Flight Recorder's statistics.
        "reportComplete" "(Ljava/lang/Object;)V" => || (),
    }
    "java/lang/ref/PhantomReference" [25] {
        "clear0" "()V" => object::clear_reference,
    }

    "jdk/internal/misc/Unsafe" [17] {
        "loadFence" "()V" => || fence(Acquire),
        "storeFence" "()V" => || fence(Release),
    }
    "jdk/internal/misc/ScopedMemoryAccess" [17] {
        "closeScope0"
            "(Ljdk/internal/misc/ScopedMemoryAccess$Scope;\
              Ljdk/internal/misc/ScopedMemoryAccess$Scope$ScopedAccessError;)Z" => close_scope,
    }
    "jdk/internal/misc/ScopedMemoryAccess" [21] {
        "closeScope0" "(Ljdk/internal/foreign/MemorySessionImpl;)Z" => close_scope,
    }
    "jdk/internal/misc/ScopedMemoryAccess" [25] {
        "closeScope0"
            "(Ljdk/internal/foreign/MemorySessionImpl;Ljdk/internal/misc/ScopedMemoryAccess$ScopedAccessError;)V" =>
            |thread: &Thread| _ = close_scope(thread),
    }
}
