//! The JVM stack (JVMS §2.5.2): the memory that holds a thread's interpreter frames. It grows upwards.
//!
//! The interpreter lays the frames out. Compiled frames are on the [native method stack](super::NativeMethodStack).

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use gc::{Access, Mapping};

/// Room past the limit, so that rebuilding the frames of a deoptimised method cannot fail.
const RESERVE: usize = 1 << 20;
/// Room after that for signal handlers, which so need no mapping of their own.
const SIGNAL_STACK: usize = 64 << 10;

#[derive(Default)]
#[repr(C)]
pub struct JvmStack {
    /// The limit, or zero while a safepoint is wanted, so that one comparison on a call serves for both.
    trip: AtomicUsize,
    limit: Cell<usize>,
    /// The first free address, as of the interpreter's latest call out.
    top: Cell<usize>,
    pages: RefCell<Option<Mapping>>,
}

impl JvmStack {
    pub(super) fn map(&self, bytes: usize) -> std::io::Result<()> {
        let pages = Mapping::anywhere(bytes + RESERVE + SIGNAL_STACK, Access::ReadAndWrite)?;
        pages.refuse_huge_pages();
        self.top.set(pages.addresses().start);
        self.limit.set(pages.addresses().start + bytes);
        self.pages.replace(Some(pages));
        self.rearm();
        Ok(())
    }

    pub(crate) fn addresses(&self) -> Range<usize> {
        self.pages.borrow().as_ref().map_or(0..0, Mapping::addresses)
    }

    pub(super) fn room_for_signals(&self) -> Range<usize> {
        let end = self.addresses().end;
        end - SIGNAL_STACK..end
    }

    pub(super) fn unmap(&self) {
        self.pages.take();
    }

    #[inline(always)]
    pub fn top(&self) -> usize {
        self.top.get()
    }

    /// # Safety
    /// `top` is within the stack, and no frame above it is in use.
    #[inline(always)]
    pub unsafe fn set_top(&self, top: usize) {
        self.top.set(top);
    }

    /// Whether a frame may end at `address` with no further check.
    #[inline(always)]
    pub fn admits(&self, address: usize) -> bool {
        address <= self.trip.load(Ordering::Relaxed)
    }

    /// Whether a frame that ends at `address` overflows the stack.
    pub fn overflows(&self, address: usize) -> bool {
        address > self.limit.get()
    }

    /// Whether a frame that ends at `address` overflows even the reserve.
    pub fn exhausts_reserve(&self, address: usize) -> bool {
        address > self.limit.get() + RESERVE
    }

    pub(super) fn trip(&self) {
        self.trip.store(0, Ordering::SeqCst);
    }

    pub(super) fn rearm(&self) {
        self.trip.store(self.limit.get(), Ordering::SeqCst);
    }
}
