//! What depends on the operating system: reserving address space, giving memory back, and processors.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;
use std::time::Duration;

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

    /// Keeps a kernel that hands out huge pages unasked from doing so here.
    pub(crate) fn refuse_huge_pages(&self) {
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

/// Fills `range` with zeros.
///
/// # Safety
/// `range` is mapped, and no other thread uses it.
#[inline]
pub(crate) unsafe fn zero(range: Range<usize>) {
    // SAFETY: the caller's promise.
    unsafe { (range.start as *mut u8).write_bytes(0, range.len()) }
}

/// For each page of `range`, which is private and anonymous, whether it is in memory or in swap. Any other is zero.
/// `mincore` would not do, since it takes a page in swap for one that was never touched.
pub(crate) fn backed_pages(range: Range<usize>) -> Option<impl Iterator<Item = bool>> {
    const PRESENT_OR_SWAPPED: u64 = 0b11 << 62;
    // A file that stayed open could be closed by the program, and its number reused.
    let file = File::open("/proc/self/pagemap").ok()?;
    let read = |entries: &mut [[u8; 8]], address: usize| {
        file.read_exact_at(entries.as_flattened_mut(), (address / PAGE_BYTES * size_of::<u64>()) as u64).ok()
    };
    let is_backed = |entry| u64::from_ne_bytes(entry) & PRESENT_OR_SWAPPED != 0;
    let (mut entries, mut own) = (vec![[0; 8]; range.len().div_ceil(PAGE_BYTES)], [[0; 8]]);
    // An emulator may answer with zeros, or about other addresses. This frame's page is certainly there.
    let own_address = own.as_ptr().addr();
    read(&mut own, own_address).filter(|()| is_backed(own[0]))?;
    read(&mut entries, range.start).map(|()| entries.into_iter().map(is_backed))
}

/// How many more threads than the caller could run now without waiting for a processor.
pub(crate) fn spare_processors() -> usize {
    // It honours the affinity mask and a container's quota.
    static ALLOWED: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    let idle = || {
        let load = fs::read_to_string("/proc/loadavg").ok()?;
        let runnable: usize = load.split([' ', '/']).nth(3)?.parse().ok()?;
        // SAFETY: `sysconf` has no precondition.
        let online = usize::try_from(unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }).ok()?;
        Some(online.saturating_sub(runnable))
    };
    (*ALLOWED - 1).min(idle().unwrap_or(usize::MAX))
}

/// What all of the process's threads have had.
pub(crate) fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
