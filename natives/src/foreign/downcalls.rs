//! Calls from Java to C. A `NativeEntryPoint` owns a [`Downcall`], and `MethodHandle.linkToNative` carries it out.

use runtime::{
    ForeignPlace, JavaResult, Kind, MethodId, Object, SimpleDowncall, Slot, Thread, Unrooted, execution, known,
};
use smallvec::SmallVec;

use super::{buffer_offsets, storages};
use crate::arch::{Registers, Storage};

known! {
    ENTRY_POINT = "jdk/internal/foreign/abi/NativeEntryPoint" {
        field DOWNCALL: i64 = "downcallStubAddress";
    }
}

struct Downcall {
    arguments: Box<[Storage]>,
    results: Box<[Storage]>,
    stack_words: usize,
}

/// The other parameters add nothing: the storages show what is buffered or captured, and no call holds up a collection.
pub(super) fn prepare(
    thread: &Thread,
    _: &Object,
    _: &Object,
    arguments: &Object,
    results: &Object,
) -> JavaResult<i64> {
    let arguments = storages(thread, arguments)?;
    let results = storages(thread, results)?;
    let words = arguments.iter().map(|storage| if let Storage::Stack(word) = storage { word + 1 } else { 0 });
    let downcall = Downcall { stack_words: words.max().unwrap_or(0), arguments, results };
    Ok(Box::into_raw(Box::new(downcall)).expose_provenance() as i64)
}

pub(super) fn free(address: i64) -> bool {
    // SAFETY: the address came from `prepare`, and the JDK frees it once, after its entry point has died.
    drop(unsafe { Box::from_raw(address as *mut Downcall) });
    true
}

/// `None` if the call has arguments on the stack, returns in several registers, or captures `errno`.
pub(crate) fn simple_downcall(entry_point: &Object) -> Option<SimpleDowncall> {
    if !ENTRY_POINT.has_instance(entry_point) {
        return None;
    }
    // SAFETY: the address came from `prepare`, and the entry point is alive.
    let downcall = unsafe { &*(DOWNCALL.get(entry_point) as *const Downcall) };
    let arguments = downcall.arguments.iter().map(|storage| storage.simple_place()).collect::<Option<_>>()?;
    let result = downcall.results.first().and_then(|storage| storage.simple_place());
    Some(SimpleDowncall { arguments, returns_in_float_register: matches!(result, Some(ForeignPlace::Float(_))) })
}

/// `MethodHandle.linkToNative`, for any descriptor. The last argument is the `NativeEntryPoint`.
///
/// # Safety
/// The slots are the method's arguments, which have roots.
pub(crate) unsafe fn link_to_native(thread: &Thread, method: MethodId, slots: &[Slot]) -> JavaResult<Slot> {
    // SAFETY: by this function's contract.
    let entry_point = unsafe { thread.non_null(slots[slots.len() - 1].get::<Option<Unrooted>>())?.object() };
    // SAFETY: the address came from `prepare`, and the entry point lives while it is an argument.
    let downcall = unsafe { &*(DOWNCALL.get(entry_point) as *const Downcall) };
    let mut registers = Registers::default();
    let mut stack = SmallVec::<[u64; 8]>::from_elem(0, downcall.stack_words);
    let mut function = 0;
    let mut buffer = None;
    let mut captured = None;
    for (&storage, bits) in downcall.arguments.iter().zip(words(execution::arguments(&method, slots))) {
        match storage {
            Storage::Register(register) => registers[register] = bits,
            Storage::Stack(word) => stack[word] = bits,
            Storage::Function => function = bits as usize,
            Storage::ReturnBuffer => buffer = Some(bits as *mut u64),
            Storage::CapturedState => captured = Some(bits as *mut i32),
        }
    }
    // SAFETY: whoever linked the function vouches for its signature. The JDK has checked the room for `errno`.
    thread.in_native_code(|| unsafe {
        registers.call(function, &stack);
        if let Some(errno) = captured {
            errno.write_unaligned(*libc::__errno_location());
        }
    });
    // The function may have used JNI.
    thread.check_exception()?;
    let read = |storage| if let Storage::Register(register) = storage { registers[register] } else { 0 };
    if let Some(buffer) = buffer {
        for (storage, offset) in buffer_offsets(&downcall.results) {
            // SAFETY: the JDK made the buffer for these registers.
            unsafe { buffer.byte_add(offset).write_unaligned(read(storage)) };
        }
    }
    Ok(Slot::narrowed(method.result, downcall.results.first().copied().map_or(0, read)))
}

/// What C gets for each argument. An array and the offset after it make one address, which holds as the array is a root.
fn words(mut arguments: impl Iterator<Item = (Kind, Slot)>) -> impl Iterator<Item = u64> {
    std::iter::from_fn(move || match arguments.next()? {
        (Kind::Reference, base) => {
            let base = base.get::<Option<Unrooted>>().map_or(0, Unrooted::address);
            Some(arguments.next()?.1.bits().wrapping_add(base as u64))
        }
        (_, value) => Some(value.bits()),
    })
}
