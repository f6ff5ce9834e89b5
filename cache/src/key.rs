//! A key: the digest of all that a file in the cache depends on. It is in the file's name, and in the file.

use std::fmt::Debug;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use natives::Jdk;
use sha2::{Digest, Sha256};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Key(pub(crate) [u8; 32]);

impl Key {
    pub(crate) fn file_name(&self, ending: &str) -> String {
        let digits: String = self.0[..10].iter().map(|byte| format!("{byte:02x}")).collect();
        format!("{digits}.{ending}")
    }
}

#[derive(Clone)]
pub struct KeyBuilder(Sha256);

impl KeyBuilder {
    /// It begins with this executable and the JDK.
    pub fn new(jdk: &Jdk) -> Option<KeyBuilder> {
        let mut key = KeyBuilder(Sha256::new());
        key.add((runtime::saved::code_address(), jdk.home(), jdk.version()));
        for file in [Path::new("/proc/self/exe"), &jdk.lib("modules"), &jdk.lib("libjava.so")] {
            // A container's copy of an image has other inodes. No installer keeps both the size and the time.
            let metadata = file.metadata().ok()?;
            key.add((metadata.len(), metadata.mtime(), metadata.mtime_nsec()));
        }
        key.0.update(build_id());
        Some(key)
    }

    pub(crate) fn add(&mut self, value: impl Debug) {
        self.0.update(format!("{value:?}\n"));
    }

    pub(crate) fn finish(self) -> Key {
        Key(self.0.finalize().into())
    }
}

/// The linker's digest of the executable, among the other notes of its headers.
fn build_id() -> Vec<u8> {
    unsafe extern "C" fn read_notes(
        object: *mut libc::dl_phdr_info,
        _: usize,
        notes: *mut libc::c_void,
    ) -> libc::c_int {
        // SAFETY: the dynamic linker describes an object that is mapped, and passes on the pointer that it was given.
        unsafe {
            let headers = std::slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into());
            for header in headers.iter().filter(|header| header.p_type == libc::PT_NOTE) {
                let start = ((*object).dlpi_addr + header.p_vaddr) as *const u8;
                (*notes.cast::<Vec<u8>>()).extend(std::slice::from_raw_parts(start, header.p_memsz as usize));
            }
        }
        // The executable comes first.
        1
    }
    let mut notes = Vec::new();
    // SAFETY: the callback takes that pointer.
    unsafe { libc::dl_iterate_phdr(Some(read_notes), (&raw mut notes).cast()) };
    notes
}

/// Tells this state of a file from any other. No program can set the time of the last change.
pub(crate) fn identity(metadata: &Metadata) -> String {
    format!("{} {} {} {}.{}", metadata.dev(), metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec())
}
