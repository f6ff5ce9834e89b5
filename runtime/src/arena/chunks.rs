//! The address range that all arenas share, handed out in chunks.
//!
//! Invariant: memory that is not taken is zero.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::OnceLock;

use gc::{Access, Mapping, RangeAllocator, address_map};
use parking_lot::Mutex;

/// The range is as large as this, unless the program that embeds the VM has some of these addresses for itself.
const LARGEST: usize = 1 << 30;
const SMALLEST: usize = 128 << 20;
pub(super) const ALIGNMENT: usize = 256;
/// The JDK's boot alone fills this much.
const BOOT_BYTES: usize = 4 << 20;

static MAPPING: OnceLock<Mapping> = OnceLock::new();
static POOL: Mutex<Pool> = Mutex::new(Pool::new(0..0));

/// Reserves the largest range that is to be had.
pub(crate) fn reserve(is_for_boot: bool) -> io::Result<()> {
    let mut bytes = LARGEST;
    let mapping = loop {
        match Mapping::at_first_free(address_map::record_starts(bytes), bytes, Access::None) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists && bytes > SMALLEST => {
                bytes -= address_map::LOW_STEP
            }
            attempt => break attempt?,
        }
    };
    if is_for_boot {
        mapping.prefer_huge_pages(0..BOOT_BYTES);
    }
    *POOL.lock() = Pool::new(mapping.addresses());
    MAPPING.set(mapping).map_err(|_| io::Error::other("a process can hold only one VM"))
}

pub(crate) fn addresses() -> Range<usize> {
    MAPPING.get().map_or(0..0, Mapping::addresses)
}

/// No chunk lies past these.
pub(crate) fn addresses_in_use() -> Range<usize> {
    addresses().start..POOL.lock().ranges.frontier()
}

/// Takes the start of the range, none of which is taken, and fills it from `part` of a file. It was saved from `start`.
pub(super) fn adopt(start: usize, file: &File, part: Range<usize>) -> io::Result<()> {
    let mut pool = POOL.lock();
    let mapping = MAPPING.get().filter(|mapping| mapping.addresses().start == start).ok_or(io::ErrorKind::AddrInUse)?;
    assert_eq!(pool.ranges.taken(), 0);
    pool.committed = pool.ranges.take(part.len()).ok_or(io::ErrorKind::OutOfMemory)?.end;
    // SAFETY: no chunk has been handed out.
    unsafe { mapping.begin_with(file, part) }
}

pub(crate) fn bytes_taken() -> usize {
    POOL.lock().ranges.taken()
}

/// At least `bytes`, which are more than none.
pub(super) fn take(bytes: usize) -> Range<usize> {
    let mut pool = POOL.lock();
    let (Some(mapping), Some(chunk)) = (MAPPING.get(), pool.ranges.take(bytes.next_multiple_of(ALIGNMENT))) else {
        crate::fatal(format_args!("the method area is full: classes may take {} MiB in all", addresses().len() >> 20))
    };
    if chunk.end > pool.committed {
        let committed = mapping.commit(pool.committed..chunk.end);
        pool.committed = committed.unwrap_or_else(|error| crate::fatal(format_args!("no memory for classes: {error}")));
    }
    chunk
}

/// # Safety
/// The chunks are taken, in the order of their addresses, and nothing uses them any more.
pub(super) unsafe fn give_back(chunks: &[Range<usize>]) {
    for run in chunks.chunk_by(|one, next| one.end == next.start) {
        let run = run[0].start..run[run.len() - 1].end;
        // SAFETY: by this function's contract.
        unsafe { MAPPING.get().expect("a chunk has been taken").discard(run.clone()) };
        POOL.lock().ranges.give_back(run);
    }
}

struct Pool {
    ranges: RangeAllocator,
    /// The address up to which the range is writable.
    committed: usize,
}

impl Pool {
    const fn new(range: Range<usize>) -> Pool {
        Pool { committed: range.start, ranges: RangeAllocator::new(range) }
    }
}
