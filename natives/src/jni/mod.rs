//! The Java Native Interface: calling a library's native methods, and the functions that they call back.
//!
//! As the specification allows, nothing checks that native code passes a reference or an id of the right type.

#[macro_use]
pub(crate) mod entry;

mod arrays;
mod calls;
mod classes;
mod exceptions;
mod fields;
mod functions;
mod handles;
mod invocation;
mod library_methods;
mod objects;
pub mod platform_text;
mod strings;
pub mod versions;

pub use entry::Env;
use entry::Status;
pub(crate) use functions::functions;
pub use handles::{Handle, with_local_frame};
pub use invocation::{JavaVm, hand_over};
pub(crate) use invocation::{attach_as_daemon, detach};
pub(crate) use library_methods::{call_library_method, unprefixed_names};
pub use objects::direct_buffer;
use runtime::{JavaResult, Thread, known};

const OK: Status = Status(0);

/// A table of functions as C code sees it.
#[repr(transparent)]
pub struct FunctionTable<const N: usize>(pub [*const (); N]);

// SAFETY: the pointers are to functions, and nothing writes them.
unsafe impl<const N: usize> Sync for FunctionTable<N> {}

/// A copy of `bytes` for C code, which [`free`] takes back. Two zero bytes follow it, to end a string of either width.
fn copy_for_c(thread: &Thread, bytes: &[u8], is_copy: *mut u8) -> JavaResult<*mut u8> {
    // SAFETY: `malloc` has no precondition.
    let copy = unsafe { libc::malloc(bytes.len() + 2) }.cast::<u8>();
    if copy.is_null() {
        return Err(thread.throw(&known::OUT_OF_MEMORY_ERROR, "no native memory for a JNI copy"));
    }
    // SAFETY: the block is fresh and large enough; `is_copy` is null or a `jboolean`, as JNI requires.
    unsafe {
        copy.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        copy.add(bytes.len()).write_bytes(0, 2);
        if let Some(flag) = is_copy.as_mut() {
            *flag = 1;
        }
    }
    Ok(copy)
}

/// # Safety
/// `copy` is null or came from [`copy_for_c`], and is not used again.
unsafe fn free(copy: *mut u8) {
    // SAFETY: by this function's contract.
    unsafe { libc::free(copy.cast()) };
}
