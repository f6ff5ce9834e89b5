//! Turning text in the platform's encoding, such as the command line, into Java strings. libjava decodes it.

use std::ffi::{CString, OsStr, OsString, c_char};
use std::os::unix::ffi::OsStrExt;

use runtime::{JavaResult, Object, Rooted, Thread, heap, known, strings};

use super::entry::Env;
use super::handles::{Handle, with_local_frame};
use crate::state::installation;

/// The VM's options, as a `String[]`.
pub fn vm_arguments(thread: &Thread) -> JavaResult<Rooted> {
    platform_strings(thread, &installation().launch.vm_arguments)
}

/// A `String[]`.
pub(crate) fn platform_strings(thread: &Thread, texts: &[OsString]) -> JavaResult<Rooted> {
    heap::collect_array(thread, known::STRING.get(thread)?, texts, |text| platform_string(thread, text))
}

/// Decodes `text` as the JDK decodes file names: by the locale.
pub fn platform_string(thread: &Thread, text: &OsStr) -> JavaResult<Rooted> {
    let bytes = match CString::new(text.as_bytes()) {
        Ok(bytes) if !text.is_ascii() => bytes,
        // ASCII is the same in every locale, and C cannot be given a NUL.
        _ => return strings::new(thread, &text.to_string_lossy()),
    };
    type Decode = unsafe extern "C" fn(Env, *const c_char) -> Handle;
    // SAFETY: that is the function's type in the JDK's `jni_util.h`.
    let decode = unsafe { installation().libjava.function::<Decode>(c"JNU_NewStringPlatform") };
    let decode =
        decode.map_err(|reason| thread.throw(&known::UNSATISFIED_LINK_ERROR, format_args!("libjava: {reason}")))?;
    with_local_frame(thread, || {
        // SAFETY: the text is terminated, and the result is a local reference.
        let string = unsafe { thread.blocking(|| decode(Env::of(thread), bytes.as_ptr())).object() };
        thread.check_exception().and_then(|()| thread.non_null(string)).map(Object::root)
    })
}
