//! The code cache: one executable mapping of a memory file, which is written only through its descriptor.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};

use super::{Code, Helper, MachineCode, x86_64};
use crate::graph::Graph;
use crate::history::Target;

/// A cache line, so that a method's speed does not depend on where it lands.
const ALIGNMENT: usize = 64;
/// A call reaches the helpers' thunks with a 32-bit distance.
const MAX_BYTES: usize = i32::MAX as usize;

/// It starts with a thunk for each helper.
pub struct CodeCache {
    file: File,
    addresses: Range<usize>,
    used: Mutex<usize>,
    /// By start address.
    codes: RwLock<BTreeMap<usize, Arc<Code>>>,
}

impl CodeCache {
    pub fn new(bytes: usize) -> io::Result<CodeCache> {
        let thunks: Vec<u8> = Helper::ALL.iter().flat_map(|&helper| x86_64::thunk(helper)).collect();
        let bytes = bytes.clamp(thunks.len(), MAX_BYTES);
        // SAFETY: the name is a C string.
        let descriptor = unsafe { libc::memfd_create(c"cortado-code".as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is new, so nothing else owns it.
        let file = unsafe { File::from_raw_fd(descriptor) };
        file.set_len(bytes as u64)?;
        let protection = libc::PROT_READ | libc::PROT_EXEC;
        // SAFETY: a mapping at an address of the kernel's choice replaces nothing.
        let start =
            unsafe { libc::mmap(std::ptr::null_mut(), bytes, protection, libc::MAP_SHARED, file.as_raw_fd(), 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        file.write_all_at(&thunks, 0)?;
        let addresses = start.addr()..start.addr() + bytes;
        Ok(CodeCache { file, addresses, used: Mutex::new(thunks.len()), codes: RwLock::default() })
    }

    pub fn add(
        &self,
        target: Target,
        mut machine: MachineCode,
        graph: &Graph,
        has_loops: bool,
    ) -> io::Result<Arc<Code>> {
        let mut used = self.used.lock();
        let offset = used.next_multiple_of(ALIGNMENT);
        if offset + machine.bytes.len() > self.addresses.len() {
            return Err(io::Error::new(io::ErrorKind::OutOfMemory, "the code cache is full"));
        }
        for &(at, helper) in &machine.thunk_calls {
            let (at, width) = (at as usize, size_of::<i32>());
            let distance = (helper as usize * x86_64::THUNK_BYTES).wrapping_sub(offset + at + width) as i32;
            machine.bytes[at..][..width].copy_from_slice(&distance.to_le_bytes());
        }
        self.file.write_all_at(&machine.bytes, offset as u64)?;
        *used = offset + machine.bytes.len();
        let code = Arc::new(Code::new(target, self.addresses.start + offset, machine, graph, has_loops));
        self.codes.write().insert(code.addresses.start, code.clone());
        Ok(code)
    }

    /// The code that a return address leads into.
    pub fn find(&self, return_address: usize) -> Option<Arc<Code>> {
        let is_ours = self.addresses.contains(&return_address);
        is_ours.then(|| self.codes.read().range(..return_address).next_back().map(|(_, code)| code.clone()))?
    }
}
