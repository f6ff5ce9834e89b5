//! The functions that the JDK's libraries import from `libjvm.so`, and which the dynamic linker binds to us by name.
//!
//! Most use no `JNIEnv`, so the thread stays in native code. `JVM_GetManagement` is the `monitoring` crate's.

mod absent;
mod formatting;
mod libraries;
mod queries;
mod raw_monitors;

use std::ffi::{CStr, CString};

use crate::installation::Jdk;

/// For tests: panics unless this executable has all that the JDK's `libraries`, such as `java`, import from the VM.
pub fn assert_imports_are_exported(libraries: &[&str]) {
    let jdk = Jdk::find().unwrap();
    for name in libraries {
        let path = CString::new(jdk.lib(&format!("lib{name}.so")).to_str().unwrap()).unwrap();
        // SAFETY: the path is terminated, and so is the message of a failure.
        unsafe {
            let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
            assert!(!library.is_null(), "{:?}", CStr::from_ptr(libc::dlerror()));
        }
    }
    let mappings = std::fs::read_to_string("/proc/self/maps").unwrap();
    assert!(!mappings.contains("libjvm.so"), "the JDK's own VM has been loaded");
}

#[cfg(test)]
mod tests {
    /// The libraries are those that call the VM, and need none from outside the JDK.
    #[test]
    fn every_import_of_the_jdk_is_exported() {
        super::assert_imports_are_exported(&["java", "jimage", "zip", "net", "nio", "verify", "rmi"]);
    }
}
