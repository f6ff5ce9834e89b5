//! Shared libraries, through the system's dynamic linker.

use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::NonNull;

/// A loaded library.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Library(NonNull<c_void>);

// SAFETY: the dynamic linker's functions may be called on any thread.
unsafe impl Send for Library {}
// SAFETY: as above.
unsafe impl Sync for Library {}

impl Library {
    /// Loads a library and runs its initialisers, or gives the dynamic linker's reason.
    pub fn open(path: &Path) -> Result<Library, String> {
        let path = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
        // SAFETY: the path is terminated; running the library's code is what the caller asks for.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY) };
        // SAFETY: after a failure, `dlerror` gives this thread a terminated string.
        NonNull::new(handle)
            .map(Library)
            .ok_or_else(|| unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy().into())
    }

    /// # Safety
    /// Nothing uses this handle again, nor the library's code unless it was opened more than once.
    pub(crate) unsafe fn close(self) {
        // SAFETY: by this function's contract.
        unsafe { libc::dlclose(self.0.as_ptr()) };
    }

    /// The address of a symbol in the library or in one that it depends on.
    pub fn symbol(self, name: &CStr) -> Option<NonNull<c_void>> {
        // SAFETY: the handle came from `dlopen`, and the name is terminated.
        NonNull::new(unsafe { libc::dlsym(self.0.as_ptr(), name.as_ptr()) })
    }

    /// # Safety
    /// `F` is the type of a pointer to the function of that name.
    pub unsafe fn function<F: Copy>(self, name: &CStr) -> Result<F, String> {
        let address = self.symbol(name).ok_or_else(|| format!("it has no function {}", name.to_string_lossy()))?;
        // SAFETY: by this function's contract.
        Ok(unsafe { std::mem::transmute_copy(&address) })
    }
}
