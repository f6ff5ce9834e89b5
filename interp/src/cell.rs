//! Translated code: 16-byte cells in the low arena, so that a 32-bit operand can hold the address of one.
//!
//! An instruction is a cell with a handler and three operands. By convention `a` is the slot that is written or the value
//! that is stored, `b` a slot that is read, and `c` another slot, a constant or a target. Some instructions are followed
//! by *data cells* of four words, for their tables and profiles.
//!
//! Invariant: an [`Ip`] points into a translation, and a handler uses only the cells that the translator gave it.

use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64};

use runtime::{Id, Thread};

use crate::frame::{Fp, Position};

pub(crate) const CELL_BYTES: usize = size_of::<Cell>();
pub(crate) const CELL_WORDS: usize = CELL_BYTES / size_of::<u32>();
/// Operand `c`, counted in words from the start of its cell.
pub(crate) const C_WORD: usize = 3;

/// Runs one instruction and as many more as it likes, and returns where to go on: nowhere once the outermost frame is left.
pub(crate) type Handler = fn(Ip, Fp, &Thread) -> Next;
pub(crate) type Next = Option<Position>;

#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
pub(crate) struct Cell {
    /// `None` in a data cell.
    pub handler: Option<Handler>,
    pub a: i16,
    pub b: i16,
    pub c: i32,
}

impl Cell {
    pub(crate) fn new(handler: Handler, a: i16, b: i16, c: i32) -> Cell {
        Cell { handler: Some(handler), a, b, c }
    }
}

/// The address of a cell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Ip(std::num::NonZeroUsize);

/// Goes on with the instruction at `ip`. It must be the last thing that a handler does, with no value left to drop and no
/// local variable whose address has been taken, or the jump turns into a call. A handler that cannot promise that returns
/// the position instead. `cli/tests/tail_calls.rs` checks the machine code of every handler for this.
#[inline(always)]
pub(crate) fn dispatch(ip: Ip, fp: Fp, thread: &Thread) -> Next {
    if cfg!(tail_calls) { ip.handler()(ip, fp, thread) } else { Some(Position { ip, fp }) }
}

impl Ip {
    /// # Safety
    /// `address` is that of a cell.
    #[inline(always)]
    pub(crate) unsafe fn at(address: usize) -> Ip {
        // SAFETY: no cell is at zero.
        Ip(unsafe { std::num::NonZeroUsize::new_unchecked(address) })
    }

    /// Copies `cells` to the memory that starts here.
    ///
    /// # Safety
    /// There is room for them, which nothing else uses.
    pub(crate) unsafe fn fill(self, cells: &[Cell]) {
        // SAFETY: by this function's contract.
        unsafe { self.cell().copy_from_nonoverlapping(cells.as_ptr(), cells.len()) };
    }

    #[inline(always)]
    pub(crate) fn address(self) -> usize {
        self.0.get()
    }

    #[inline(always)]
    fn cell(self) -> *mut Cell {
        self.address() as *mut Cell
    }

    #[inline(always)]
    pub(crate) fn skip(self, cells: isize) -> Ip {
        // SAFETY: by the module's invariant.
        unsafe { Ip::at(self.address().wrapping_add_signed(cells * CELL_BYTES as isize)) }
    }

    #[inline(always)]
    pub(crate) fn next(self) -> Ip {
        self.skip(1)
    }

    #[inline(always)]
    fn handler_word(&self) -> &AtomicPtr<()> {
        // SAFETY: the handler is the first word of the cell, and is only accessed atomically once the cell is in use.
        unsafe { AtomicPtr::from_ptr(self.cell().cast()) }
    }

    #[inline(always)]
    pub(crate) fn handler(self) -> Handler {
        // SAFETY: control reaches only instructions, whose first word is a handler.
        unsafe { std::mem::transmute::<*mut (), Handler>(self.handler_word().load(Acquire)) }
    }

    /// It may be a data cell.
    pub(crate) fn has_handler(self, handler: Handler) -> bool {
        self.handler_word().load(Acquire) == handler as *mut ()
    }

    #[inline(always)]
    pub(crate) fn a(self) -> i32 {
        // SAFETY: the cell is valid, and `a` never changes.
        unsafe { (*self.cell()).a.into() }
    }

    #[inline(always)]
    pub(crate) fn b(self) -> i32 {
        // SAFETY: the cell is valid, and an operand that `rewrite` changes is read only by the handler that it publishes.
        unsafe { (*self.cell()).b.into() }
    }

    #[inline(always)]
    pub(crate) fn c(self) -> i32 {
        // SAFETY: as for `b`.
        unsafe { (*self.cell()).c }
    }

    /// The cell whose address is `c`.
    #[inline(always)]
    pub(crate) fn target(self) -> Ip {
        // SAFETY: the translator put the address there, for this handler.
        unsafe { Ip::at(self.c() as u32 as usize) }
    }

    /// The cell whose address is in a word of this one, or of those after it.
    #[inline(always)]
    pub(crate) fn target_in(self, word: usize) -> Ip {
        // SAFETY: as for `target`.
        unsafe { Ip::at(self.word(word).load(std::sync::atomic::Ordering::Relaxed) as usize) }
    }

    /// The record whose id is `c`.
    #[inline(always)]
    pub(crate) fn id<T>(self) -> Id<T> {
        // SAFETY: the instruction was rewritten with the id of a `T`, together with this handler.
        unsafe { Id::from_bits(self.c() as u32).unwrap_unchecked() }
    }

    /// A word of this data cell, or of those after it.
    #[inline(always)]
    pub(crate) fn word(&self, index: usize) -> &AtomicU32 {
        // SAFETY: by the module's invariant.
        unsafe { AtomicU32::from_ptr(self.cell().cast::<u32>().add(index)) }
    }

    /// Words 2 and 3 of a data cell, which are not also used singly.
    #[inline(always)]
    pub(crate) fn wide_word(&self) -> &AtomicU64 {
        // SAFETY: by the module's invariant.
        unsafe { AtomicU64::from_ptr(self.cell().cast::<u64>().add(1)) }
    }

    /// Replaces a symbolic instruction, whose handler is `resolver`, by its direct form. The resolver reads neither
    /// operand that this changes, and other threads see the new handler only after both.
    pub(crate) fn rewrite(self, resolver: Handler, handler: Handler, b: Option<i16>, c: u32) {
        let _alone = crate::interpreter().rewriting.lock();
        if !std::ptr::fn_addr_eq(self.handler(), resolver) {
            return;
        }
        // SAFETY: no other thread writes under the lock, and none reads these operands before the store below.
        unsafe {
            if let Some(b) = b {
                (*self.cell()).b = b;
            }
            (*self.cell()).c = c as i32;
        }
        self.handler_word().store(handler as *mut (), Release);
    }
}
