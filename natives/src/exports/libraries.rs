//! Loading and unloading libraries for `System.loadLibrary`, and finding their symbols.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::NonNull;

use runtime::known;

use crate::installation::Library;
use crate::jni::entry::from_native_code;
use crate::jni::versions;
use crate::state::installation;

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_LoadLibrary(path: *const c_char, throw: u8) -> Option<Library> {
    // SAFETY: libjava passes a terminated path.
    let path = Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes()));
    let library = Library::open(path);
    if let Err(reason) = &library
        && throw != 0
    {
        let message = format!("{}: {reason}", path.display());
        // SAFETY: the caller is a native method of libjava.
        unsafe { from_native_code(|thread| thread.throw(&known::UNSATISFIED_LINK_ERROR, message)) };
    }
    library.ok()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_UnloadLibrary(library: Library) {
    // SAFETY: the JDK unloads a library once, after its class loader has died.
    unsafe { library.close() };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_FindLibraryEntry(library: *mut c_void, name: *const c_char) -> Option<NonNull<c_void>> {
    // SAFETY: the JDK passes a handle from `dlopen` or `RTLD_DEFAULT`, and a terminated name.
    NonNull::new(unsafe { libc::dlsym(library, name) })
}

/// Only Windows has paths to convert.
#[unsafe(no_mangle)]
extern "C" fn JVM_NativePath(path: *mut c_char) -> *mut c_char {
    path
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsSupportedJNIVersion(version: i32) -> bool {
    versions::is_supported(version)
}

/// From JDK 21 libjimage asks for it, to read a compressed image.
#[unsafe(no_mangle)]
extern "C" fn JVM_LoadZipLibrary() -> Option<Library> {
    Library::open(&installation().jdk.lib("libzip.so")).ok()
}

/// JDK 25's libraries ask whether they are part of the executable.
#[unsafe(no_mangle)]
extern "C" fn JVM_IsStaticallyLinked() -> bool {
    false
}
