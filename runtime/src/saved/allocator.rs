//! Rust's allocator, which can put all that a process allocates in one range, so that the range can be saved.
//!
//! Only the process that saves a VM does that. In any other this is the system's allocator, but that it leaves alone
//! what lies in the range.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::UnsafeCell;
use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use gc::{Access, Mapping};

/// Far from all that the kernel places, and from the executable.
pub(super) const RANGE: Range<usize> = 0x5100_0000_0000..0x5100_4000_0000;
const GRAIN: usize = 16;
/// Up to here sizes are rounded to the grain, and from here to a power of two.
const LARGEST_EXACT: usize = 4096;
const SIZE_COUNT: usize = LARGEST_EXACT / GRAIN + usize::BITS as usize;

static IS_GATHERING: AtomicBool = AtomicBool::new(false);
static GATHERED: Gathered =
    Gathered { is_locked: AtomicBool::new(false), state: UnsafeCell::new(State { end: RANGE.start, free: [0; _] }) };

/// The executable makes it the `#[global_allocator]`.
pub struct Allocator;

/// From here on, all is allocated in the range.
pub fn gather_allocations() -> io::Result<()> {
    std::mem::forget(reserve(RANGE.len())?);
    IS_GATHERING.store(true, Relaxed);
    Ok(())
}

/// Keeps what is allocated from here on from filling the gaps in what came before, which more runs need.
pub fn begin_new_pages() {
    GATHERED.with(|state| state.free.fill(0));
}

/// The first `bytes` of the range.
pub(super) fn reserve(bytes: usize) -> io::Result<Mapping> {
    Mapping::at_first_free([RANGE.start].into_iter(), bytes, Access::ReadAndWrite)
}

/// What has been allocated in the range so far.
pub(super) fn gathered() -> Range<usize> {
    RANGE.start..GATHERED.with(|state| state.end)
}

/// Its lock spins, since any other may allocate.
struct Gathered {
    is_locked: AtomicBool,
    state: UnsafeCell<State>,
}

// SAFETY: the state is reached only under the lock.
unsafe impl Sync for Gathered {}

struct State {
    end: usize,
    /// For each size, the address of a free block or zero. A free block begins with that of the next.
    free: [usize; SIZE_COUNT],
}

/// The number of a block's size, and that size.
fn size_of_block(layout: Layout) -> (usize, usize) {
    match layout.size().next_multiple_of(GRAIN) {
        bytes @ ..=LARGEST_EXACT => (bytes / GRAIN, bytes),
        bytes => (LARGEST_EXACT / GRAIN + bytes.next_power_of_two().ilog2() as usize, bytes.next_power_of_two()),
    }
}

impl Gathered {
    fn with<R>(&self, action: impl FnOnce(&mut State) -> R) -> R {
        while self.is_locked.swap(true, Acquire) {
            std::thread::yield_now();
        }
        // SAFETY: the lock is held.
        let result = action(unsafe { &mut *self.state.get() });
        self.is_locked.store(false, Release);
        result
    }

    /// The block is zeroed.
    #[cold]
    fn allocate(&self, layout: Layout) -> *mut u8 {
        let (size, bytes) = size_of_block(layout);
        self.with(|state| {
            let block = state.free[size];
            if block != 0 && block.is_multiple_of(layout.align()) {
                // SAFETY: a free block is ours, and begins with a link.
                state.free[size] = unsafe { (block as *mut usize).replace(0) };
                return block as *mut u8;
            }
            let block = state.end.next_multiple_of(layout.align());
            if block + bytes > RANGE.end {
                return std::ptr::null_mut();
            }
            state.end = block + bytes;
            block as *mut u8
        })
    }

    /// # Safety
    /// `allocate` has given the block for this layout, and it is not used again.
    #[cold]
    unsafe fn free(&self, block: *mut u8, layout: Layout) {
        let (size, bytes) = size_of_block(layout);
        // SAFETY: by this function's contract.
        self.with(|state| unsafe {
            block.write_bytes(0, bytes);
            block.cast::<usize>().write(std::mem::replace(&mut state.free[size], block.addr()));
        });
    }
}

// SAFETY: each block comes from one of two allocators, and its address says which is to take it back.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: by the trait's contract.
        if IS_GATHERING.load(Relaxed) { GATHERED.allocate(layout) } else { unsafe { System.alloc(layout) } }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: by the trait's contract.
        if IS_GATHERING.load(Relaxed) { GATHERED.allocate(layout) } else { unsafe { System.alloc_zeroed(layout) } }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: by the trait's contract.
        unsafe {
            if !RANGE.contains(&block.addr()) {
                System.dealloc(block, layout);
            } else if IS_GATHERING.load(Relaxed) {
                GATHERED.free(block, layout);
            }
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: by the trait's contract.
        unsafe {
            if !RANGE.contains(&block.addr()) && !IS_GATHERING.load(Relaxed) {
                return System.realloc(block, layout, bytes);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(bytes, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, bytes.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}
