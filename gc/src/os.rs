//! What depends on the operating system: pages and processors. Address space is in [`mapping`](crate::mapping).

use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;
use std::time::Duration;

/// The unit in which memory is given back, and in which large objects are measured.
pub(crate) const PAGE_BYTES: usize = 4096;

/// Fills `range` with zeros.
///
/// # Safety
/// `range` is mapped, and no other thread uses it.
#[inline]
pub(crate) unsafe fn zero(range: Range<usize>) {
    // SAFETY: the caller's promise.
    unsafe { (range.start as *mut u8).write_bytes(0, range.len()) }
}

/// The pages that lie wholly in `range`, if there are any.
pub(crate) fn whole_pages(range: Range<usize>) -> Option<Range<usize>> {
    let pages = range.start.next_multiple_of(PAGE_BYTES)..range.end - range.end % PAGE_BYTES;
    if pages.is_empty() { None } else { Some(pages) }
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

/// How many the process may use. It honours the affinity mask and a container's quota.
pub(crate) fn processors() -> usize {
    static ALLOWED: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *ALLOWED
}

/// How many threads may help the caller with a pause, of which `threads` take part in all if that has been fixed.
pub(crate) fn helpers(threads: Option<usize>) -> usize {
    /// Memory is too slow to keep more than this busy, unless they are asked for.
    const MOST_HELPERS: usize = 7;
    threads.map_or_else(|| spare_processors().min(MOST_HELPERS), |all| all.saturating_sub(1))
}

/// How many more threads than the caller could run now without waiting for a processor.
fn spare_processors() -> usize {
    let idle = || {
        let load = fs::read_to_string("/proc/loadavg").ok()?;
        let runnable: usize = load.split([' ', '/']).nth(3)?.parse().ok()?;
        // SAFETY: `sysconf` has no precondition.
        let online = usize::try_from(unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }).ok()?;
        Some(online.saturating_sub(runnable))
    };
    (processors() - 1).min(idle().unwrap_or(usize::MAX))
}

/// What all of the process's threads have had.
pub fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
