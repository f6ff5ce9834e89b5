//! What depends on the operating system: reserving address space and giving memory back.

use std::io;
use std::ops::Range;

/// The unit in which memory is given back, and in which large objects are measured.
pub(crate) const PAGE_BYTES: usize = 4096;

/// Readable and writable address space that starts zeroed and costs nothing until it is touched.
pub(crate) struct Mapping(Range<usize>);

impl Mapping {
    pub(crate) fn anywhere(bytes: usize) -> io::Result<Mapping> {
        Mapping::new(0, bytes, 0)
    }

    /// Fails with [`io::ErrorKind::AlreadyExists`] when something else is there.
    pub(crate) fn at(address: usize, bytes: usize) -> io::Result<Mapping> {
        let mapping = Mapping::new(address, bytes, libc::MAP_FIXED_NOREPLACE)?;
        // Before Linux 4.17 the flag is ignored, and a taken address yields another.
        if mapping.0.start == address { Ok(mapping) } else { Err(io::ErrorKind::AlreadyExists.into()) }
    }

    fn new(address: usize, bytes: usize, placement: libc::c_int) -> io::Result<Mapping> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | placement;
        // SAFETY: without `MAP_FIXED`, no existing mapping is replaced.
        let start = unsafe { libc::mmap(address as _, bytes, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Mapping(start as usize..start as usize + bytes))
    }

    #[inline(always)]
    pub(crate) fn addresses(&self) -> Range<usize> {
        self.0.clone()
    }

    /// Asks for huge pages from `offset` on. A kernel without them refuses, which costs only speed.
    pub(crate) fn prefer_huge_pages(&self, offset: usize) {
        if offset < self.0.len() {
            // SAFETY: the range is ours, and this advice leaves its contents alone.
            unsafe { libc::madvise((self.0.start + offset) as _, self.0.len() - offset, libc::MADV_HUGEPAGE) };
        }
    }

    /// Zeroes whole pages by giving them back to the OS.
    ///
    /// # Safety
    /// Nothing uses the contents of `range`.
    pub(crate) unsafe fn discard(&self, range: Range<usize>) {
        assert!(self.0.start <= range.start && range.end <= self.0.end);
        // SAFETY: the range is ours and unused. The kernel refuses for locked pages, which must be zeroed still.
        unsafe {
            if libc::madvise(range.start as _, range.len(), libc::MADV_DONTNEED) != 0 {
                zero(range);
            }
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is ours, and borrows of it end with `self`.
        unsafe { libc::munmap(self.0.start as _, self.0.len()) };
    }
}

/// Fills `range` with zeros.
///
/// # Safety
/// `range` is mapped, and no other thread uses it.
#[inline]
pub(crate) unsafe fn zero(range: Range<usize>) {
    // SAFETY: the caller's promise.
    unsafe { (range.start as *mut u8).write_bytes(0, range.len()) }
}
