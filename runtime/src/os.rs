//! What the runtime needs from the operating system: address space, what of it is resident, and a thread's stack.

use std::io;
use std::ops::Range;
use std::sync::LazyLock;

pub(crate) const PAGE_BYTES: usize = 4096;

fn map(address: usize, bytes: usize, extra_flags: i32) -> io::Result<usize> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | extra_flags;
    // SAFETY: without MAP_FIXED, no existing mapping is replaced.
    let start = unsafe { libc::mmap(address as *mut _, bytes, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
    if start == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(start.expose_provenance()) }
}

/// Maps zeroed pages over exactly `range`, for the rest of the run. They cost nothing until they are touched.
pub(crate) fn reserve_at(range: Range<usize>) -> io::Result<()> {
    map(range.start, range.len(), libc::MAP_FIXED_NOREPLACE).map(drop)
}

/// Asks for huge pages, which save hundreds of faults each. A kernel that has none refuses, which does no harm.
pub(crate) fn prefer_huge_pages(range: Range<usize>) {
    // SAFETY: the advice changes no contents.
    unsafe { libc::madvise(range.start as *mut _, range.len(), libc::MADV_HUGEPAGE) };
}

/// Zeroes `range`, and gives the whole pages in it back.
///
/// # Safety
/// It is private, anonymous memory that nothing uses.
pub(crate) unsafe fn discard(range: Range<usize>) {
    let pages = range.start.next_multiple_of(PAGE_BYTES)..range.end - range.end % PAGE_BYTES;
    // SAFETY: by this function's contract.
    unsafe {
        let is_given = !pages.is_empty() && libc::madvise(pages.start as *mut _, pages.len(), libc::MADV_DONTNEED) == 0;
        let rest = if is_given { [range.start..pages.start, pages.end..range.end] } else { [range, 1..1] };
        rest.into_iter().for_each(|part| (part.start as *mut u8).write_bytes(0, part.len()));
    }
}

/// Lets the process open as many files as its hard limit allows. Servers count on that, as HotSpot does it.
pub fn raise_file_limit() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both calls get a valid structure. If either fails, the limit stays as it was.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 {
            libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: limit.rlim_max, ..limit });
        }
    }
}

/// How many bytes of addresses the process may map, as `ulimit -v` sets it.
pub fn address_space_limit() -> usize {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: the call gets a valid structure, and leaves it as it is if it fails.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    limit.rlim_cur as usize
}

/// Zeroed pages that are unmapped on drop.
pub(crate) struct Pages(Range<usize>);

impl Pages {
    pub(crate) fn new(bytes: usize) -> io::Result<Pages> {
        map(0, bytes, 0).map(|start| Pages(start..start + bytes))
    }

    pub(crate) fn range(&self) -> Range<usize> {
        self.0.clone()
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: `new` mapped this range, and this value owns it.
        unsafe { libc::munmap(self.0.start as *mut _, self.0.len()) };
    }
}

/// The addresses of the calling thread's stack.
pub(crate) fn current_stack() -> io::Result<Range<usize>> {
    let mut attributes = std::mem::MaybeUninit::uninit();
    let (mut low, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only after `pthread_getattr_np` has initialised them.
    unsafe {
        let error = libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr());
        if error != 0 {
            return Err(io::Error::from_raw_os_error(error));
        }
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    Ok(low.addr()..low.addr() + size)
}

/// The kernel's id of the calling thread.
pub(crate) fn thread_id() -> i32 {
    // SAFETY: `gettid` has no precondition.
    unsafe { libc::gettid() }
}

/// Ends the process without running C destructors, which would race with threads that are still in the JDK's libraries.
pub fn exit(status: i32) -> ! {
    // SAFETY: both calls are valid at any time; a null stream flushes all that native code has buffered.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::_exit(status)
    }
}

/// How many threads fit in the mappings that Linux allows a process. A fair share of those is left for all else,
/// since running out of them anywhere but in `Thread.start` is fatal.
pub(crate) fn thread_limit() -> usize {
    // The JVM stack, and the native and signal stacks with their guards.
    const PER_THREAD: usize = 5;
    const RESERVED: usize = 4096;
    static LIMIT: LazyLock<Option<usize>> = LazyLock::new(|| {
        let mappings: usize = std::fs::read_to_string("/proc/sys/vm/max_map_count").ok()?.trim().parse().ok()?;
        Some((mappings - RESERVED.min(mappings / 2)) / PER_THREAD)
    });
    LIMIT.unwrap_or(usize::MAX)
}

/// The bytes of memory that the machine has.
pub fn physical_memory() -> usize {
    // SAFETY: `sysconf` has no precondition.
    let [pages, page_size] = [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    (pages.max(0) as usize).saturating_mul(page_size.max(0) as usize)
}

/// One of the process's mappings, as the kernel sees it.
pub(crate) struct Mapped {
    pub addresses: Range<usize>,
    pub resident_kib: usize,
    pub file: Option<String>,
}

/// All of them, by address.
pub(crate) fn mappings() -> io::Result<Vec<Mapped>> {
    let mut all: Vec<Mapped> = Vec::new();
    for line in String::from_utf8_lossy(&std::fs::read("/proc/self/smaps")?).lines() {
        let mut words = line.split_whitespace();
        let (first, hex) = (words.next().unwrap_or_default(), |text| usize::from_str_radix(text, 16).ok());
        if let Some(addresses) = first.split_once('-').and_then(|(start, end)| Some(hex(start)?..hex(end)?)) {
            // Shared anonymous memory goes by this name.
            let file = line.find('/').map(|at| line[at..].to_owned()).filter(|file| !file.starts_with("/dev/zero"));
            all.push(Mapped { addresses, resident_kib: 0, file });
        } else if let (Some(mapped), "Rss:") = (all.last_mut(), first) {
            mapped.resident_kib = words.next().and_then(|kib| kib.parse().ok()).unwrap_or(0);
        }
    }
    Ok(all)
}

/// How much of `range`, which is anonymous memory, lies on resident pages. None does if it is not all mapped.
pub(crate) fn resident_bytes(range: Range<usize>) -> usize {
    let start = range.start - range.start % PAGE_BYTES;
    let mut flags = vec![0u8; (range.end - start).div_ceil(PAGE_BYTES)];
    // SAFETY: there is a flag for each page.
    unsafe { libc::mincore(start as *mut _, range.end - start, flags.as_mut_ptr()) };
    let resident = (start..).step_by(PAGE_BYTES).zip(flags).filter(|(_, flag)| flag & 1 != 0);
    resident.map(|(page, _)| range.end.min(page + PAGE_BYTES) - range.start.max(page)).sum()
}

/// An error in the C library's words, without the number that Rust adds.
pub fn describe(error: &io::Error) -> String {
    let text = error.to_string();
    text.split_once(" (os error").map_or(&*text, |(words, _)| words).to_owned()
}
