//! Distinct C function pointers, each of which jumps to an entry with a word of its own.
//!
//! A page of identical stubs is followed by a page of their [`Cell`]s, so no page is ever both writable and executable.
//! Pages are kept for the rest of the run, and stubs are reused.

use std::io;

use gc::{Access, Mapping};

use crate::arch::{STUB_SIZE, stub_code};
use crate::host;
use crate::state::{Stubs, state};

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
    let mut stubs = state().stubs.lock();
    if stubs.spare.is_empty() {
        add_page(&mut stubs)?;
    }
    let stub = stubs.spare.pop().expect("a page has stubs");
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
    state().stubs.lock().spare.push(stub);
    context
}

fn add_page(stubs: &mut Stubs) -> io::Result<()> {
    let page = page_size();
    let mapping = Mapping::anywhere(2 * page, Access::ReadAndWrite)?;
    let start = mapping.addresses().start;
    let code = start..start + page;
    // SAFETY: the first page of the fresh mapping is writable, and nobody else knows of it.
    unsafe { std::slice::from_raw_parts_mut(start as *mut [u8; STUB_SIZE], page / STUB_SIZE) }.fill(stub_code(page));
    // SAFETY: from here on only the cells are written.
    unsafe { mapping.seal_code(code.clone()) }?;
    stubs.pages.push(mapping);
    stubs.spare.extend(code.step_by(STUB_SIZE));
    Ok(())
}
