//! Address space: reserving it, committing it, and giving its pages back.
//!
//! The system counts all that is writable against `ulimit -d`, and `mlockall` makes it resident. So a large range is
//! first only reserved, and is committed as it comes into use.

use std::io;
use std::ops::Range;

use crate::os::zero;

/// Committing goes up to a multiple of this, since a huge page has to be writable as a whole.
const HUGE_PAGE_BYTES: usize = 2 << 20;

/// What may be done with the part of a mapping that has not been [committed](Mapping::commit).
#[derive(Clone, Copy)]
pub enum Access {
    None,
    Read,
    ReadAndWrite,
}

/// Private address space that starts zeroed, costs no memory until it is written, and is unmapped on drop.
pub struct Mapping(Range<usize>);

impl Mapping {
    /// Leaves the address to the kernel.
    pub fn anywhere(bytes: usize, access: Access) -> io::Result<Mapping> {
        Mapping::new(0, bytes, access, 0)
    }

    /// At the first of `starts` at which nothing else is in the way. If there is none, the error is of the kind
    /// [`io::ErrorKind::AlreadyExists`].
    pub fn at_first_free(starts: impl Iterator<Item = usize>, bytes: usize, access: Access) -> io::Result<Mapping> {
        for start in starts {
            match Mapping::new(start, bytes, access, libc::MAP_FIXED_NOREPLACE) {
                Ok(mapping) if mapping.0.start == start => return Ok(mapping),
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                // Before Linux 4.17 the flag is ignored, and a taken address yields another.
                _ => {}
            }
        }
        Err(io::Error::new(io::ErrorKind::AlreadyExists, "no free range of low addresses is large enough"))
    }

    fn new(address: usize, bytes: usize, access: Access, placement: libc::c_int) -> io::Result<Mapping> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | placement;
        let protection = match access {
            Access::None => libc::PROT_NONE,
            Access::Read => libc::PROT_READ,
            Access::ReadAndWrite => libc::PROT_READ | libc::PROT_WRITE,
        };
        // SAFETY: without `MAP_FIXED`, no existing mapping is replaced.
        let start = unsafe { libc::mmap(address as _, bytes, protection, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Mapping(start.expose_provenance()..start.addr() + bytes))
    }

    /// All of it, whether committed or not.
    #[inline(always)]
    pub fn addresses(&self) -> Range<usize> {
        self.0.clone()
    }

    /// Makes at least `addresses` writable, as far as they lie in the mapping, and returns where that ends.
    pub fn commit(&self, addresses: Range<usize>) -> io::Result<usize> {
        let start = (addresses.start - addresses.start % HUGE_PAGE_BYTES).clamp(self.0.start, self.0.end);
        let end = addresses.end.next_multiple_of(HUGE_PAGE_BYTES).clamp(start, self.0.end);
        // SAFETY: the range is ours, and nothing that it allowed is taken away.
        match unsafe { libc::mprotect(start as _, end - start, libc::PROT_READ | libc::PROT_WRITE) } {
            0 => Ok(end),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// Asks for huge pages at these `offsets`. A kernel without them refuses, which costs only speed.
    pub fn prefer_huge_pages(&self, offsets: Range<usize>) {
        let end = offsets.end.min(self.0.len());
        if offsets.start < end {
            // SAFETY: the range is ours, and this advice leaves its contents alone.
            unsafe { libc::madvise((self.0.start + offsets.start) as _, end - offsets.start, libc::MADV_HUGEPAGE) };
        }
    }

    /// Keeps a kernel that hands out huge pages unasked from doing so here.
    pub fn refuse_huge_pages(&self) {
        // SAFETY: the range is ours, and this advice leaves its contents alone.
        unsafe { libc::madvise(self.0.start as _, self.0.len(), libc::MADV_NOHUGEPAGE) };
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
