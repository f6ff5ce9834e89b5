//! `java.lang.foreign`: calls from Java to C functions, and from C to method handles.
//!
//! The JDK knows the calling convention. It breaks every argument into primitives and says in which register or stack
//! word each travels, so the VM only moves them. Compiled code does that itself for a call that needs only registers.

mod downcalls;
mod stubs;
mod upcalls;

pub(crate) use downcalls::{link_to_native, simple_downcall};
use runtime::{JavaResult, Object, Reference, Rooted, Thread, known};

use crate::arch::Storage;
use crate::lang::unsupported;

known! {
    VM_STORAGE = "jdk/internal/foreign/abi/VMStorage" {
        field STORAGE_TYPE: i8 = "type";
        field STORAGE_INDEX: i32 = "indexOrOffset";
    }
}

natives! {
    "jdk/internal/foreign/abi/NativeEntryPoint" [21..] {
        "registerNatives" "()V" => || (),
        "makeDowncallStub"
            "(Ljava/lang/invoke/MethodType;Ljdk/internal/foreign/abi/ABIDescriptor;[Ljdk/internal/foreign/abi/VMStorage;\
              [Ljdk/internal/foreign/abi/VMStorage;ZIZ)J" => downcalls::prepare,
        "freeDowncallStub0" "(J)Z" => downcalls::free,
    }
    "jdk/internal/foreign/abi/UpcallLinker" [21..] {
        "registerNatives" "()V" => || (),
        "makeUpcallStub"
            "(Ljava/lang/invoke/MethodHandle;Ljdk/internal/foreign/abi/ABIDescriptor;\
              Ljdk/internal/foreign/abi/UpcallLinker$CallRegs;ZJ)J" => upcalls::prepare,
    }
    "jdk/internal/foreign/abi/UpcallStubs" [21..] {
        "registerNatives" "()V" => || (),
        "freeUpcallStub0" "(J)Z" => upcalls::free,
    }
    "jdk/internal/vm/ForeignLinkerSupport" [21..] {
        "isSupported0" "()Z" => || true,
    }
}

/// Reads a `VMStorage[]`. A null marks the offset that follows a heap segment's array, and is left out.
fn storages(thread: &Thread, array: &Object) -> JavaResult<Box<[Storage]>> {
    let read = |storage: Rooted| {
        let sort = STORAGE_TYPE.get(&storage);
        let index = STORAGE_INDEX.get(&storage);
        Storage::decode(sort, index)
            .ok_or_else(|| unsupported(thread, format_args!("foreign calls that use storage {index} of type {sort}")))
    };
    array.elements::<Reference>().flatten().map(read).collect()
}

/// Where each register of a result that takes several lies in the return buffer.
fn buffer_offsets(results: &[Storage]) -> impl Iterator<Item = (Storage, usize)> {
    let mut end = 0;
    results.iter().map(move |&storage| {
        let start = end;
        end += storage.size();
        (storage, start)
    })
}
