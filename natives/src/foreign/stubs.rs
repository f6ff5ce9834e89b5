//! Distinct C function pointers, each of which jumps to an entry with a word of its own.
//!
//! A page of identical stubs is followed by a page of their [`Cell`]s, so no page is ever both writable and executable.
//! Pages are kept for the rest of the run, and stubs are reused.

use std::io;

use crate::arch::{STUB_SIZE, stub_code};
use crate::{host, state};

/// What a stub reads, one page above itself.
#[repr(C)]
struct Cell {
    context: usize,
    entry: usize,
}

const _: () = assert!(size_of::<Cell>() <= STUB_SIZE);

fn page_size() -> usize {
    host::page_size() as usize
}

fn cell_of(stub: usize) -> *mut Cell {
    (stub + page_size()) as *mut Cell
}

/// The address of a stub that passes `context` to `entry`, whose body is `receive_call!`.
pub(super) fn allocate(entry: usize, context: usize) -> io::Result<usize> {
    let mut spare = state().spare_stubs.lock();
    if spare.is_empty() {
        spare.extend(map_stubs()?);
    }
    let stub = spare.pop().expect("a page has stubs");
    // SAFETY: the cell of a spare stub is mapped, and nobody else uses it.
    unsafe { cell_of(stub).write(Cell { context, entry }) };
    Ok(stub)
}

/// Gives back the stub's context.
///
/// # Safety
/// `stub` came from [`allocate`], and is not used again.
pub(super) unsafe fn release(stub: usize) -> usize {
    // SAFETY: by this function's contract.
    let Cell { context, .. } = unsafe { cell_of(stub).read() };
    state().spare_stubs.lock().push(stub);
    context
}

fn map_stubs() -> io::Result<impl Iterator<Item = usize>> {
    let (page, flags) = (page_size(), libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: no existing mapping is replaced, and the code is written only within the fresh one.
    unsafe {
        let start = libc::mmap(std::ptr::null_mut(), 2 * page, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0);
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        std::slice::from_raw_parts_mut(start.cast(), page / STUB_SIZE).fill(stub_code(page));
        if libc::mprotect(start, page, libc::PROT_READ | libc::PROT_EXEC) != 0 {
            let error = io::Error::last_os_error();
            libc::munmap(start, 2 * page);
            return Err(error);
        }
        Ok((start.expose_provenance()..start.addr() + page).step_by(STUB_SIZE))
    }
}
