//! The helpers that go through memory which may be outside the heap, and so in a mapped file that has been truncated.
//!
//! One that [faults](runtime::faults) is abandoned, and sets the flag that compiled code tests next.
//!
//! # Safety
//! The Java caller vouches for each address, as it must for `Unsafe`.

use gc::address_map::OBJECTS;
use runtime::Thread;

use super::array_loops::{mismatch, move_bytes};
use super::digests::{adler32, crc32, crc32c};

/// # Safety
/// `access` can be abandoned at any load or store.
#[inline]
unsafe fn abandonably<R: Default>(access: impl FnOnce() -> R) -> R {
    let thread = Thread::current().expect("compiled code has called");
    // SAFETY: by this function's contract.
    unsafe { thread.access_for_compiled_code(access) }.unwrap_or_default()
}

pub(super) unsafe extern "sysv64" fn move_outside(target: *mut u8, source: *const u8, count: usize) {
    let is_in_heap = OBJECTS.contains(&target.addr()) && OBJECTS.contains(&source.addr());
    // SAFETY: as the module says.
    unsafe {
        if is_in_heap {
            return move_bytes(target, source, count);
        }
        abandonably(|| move_bytes(target, source, count))
    }
}

pub(super) unsafe extern "sysv64" fn fill_outside(start: *mut u8, count: usize, value: i32) {
    // SAFETY: as the module says.
    unsafe { abandonably(|| start.write_bytes(value as u8, count)) }
}

pub(super) unsafe extern "sysv64" fn mismatch_outside(
    first: *const u8,
    second: *const u8,
    count: u32,
    shift: u32,
) -> i32 {
    // SAFETY: as the module says.
    unsafe { abandonably(|| mismatch(first, second, count, shift)) }
}

pub(super) unsafe extern "sysv64" fn adler32_outside(start: *const u8, count: u32, sum: u32) -> u32 {
    // SAFETY: as the module says.
    unsafe { abandonably(|| adler32(start, count, sum)) }
}

pub(super) unsafe extern "sysv64" fn crc32_outside(start: *const u8, count: u32, sum: u32) -> u32 {
    // SAFETY: as the module says.
    unsafe { abandonably(|| crc32(start, count, sum)) }
}

pub(super) unsafe extern "sysv64" fn crc32c_outside(start: *const u8, count: u32, state: u32) -> u32 {
    // SAFETY: as the module says.
    unsafe { abandonably(|| crc32c(start, count, state)) }
}
