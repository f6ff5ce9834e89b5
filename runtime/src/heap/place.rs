//! The address of a field or element, which is what the engines and `Unsafe` work with.
//!
//! Java threads may race on any field, so every access is atomic.

use std::sync::atomic::Ordering::{self, Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use crate::{Kind, Slot, Value};

/// A store of a reference through one passes the write barrier; bulk copies and compiled code have their own.
/// Making one is unsafe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place(usize);

/// Applies `$action` to the place as the atomic integer of `$kind`'s size, which the action knows as `$bits`.
macro_rules! as_atomic {
    ($place:expr, $kind:expr, |$atomic:ident: $bits:ident| $action:expr) => {
        match $kind.size() {
            1 => as_atomic!(@ $place, AtomicU8, u8, $atomic, $bits, $action),
            2 => as_atomic!(@ $place, AtomicU16, u16, $atomic, $bits, $action),
            4 => as_atomic!(@ $place, AtomicU32, u32, $atomic, $bits, $action),
            _ => as_atomic!(@ $place, AtomicU64, u64, $atomic, $bits, $action),
        }
    };
    (@ $place:expr, $type:ty, $integer:ty, $atomic:ident, $bits:ident, $action:expr) => {{
        type $bits = $integer;
        // SAFETY: a place is valid for the kind that it is used with, and is only ever accessed atomically.
        let $atomic = unsafe { &*($place.0 as *const $type) };
        $action
    }};
}

#[allow(clippy::useless_conversion, clippy::unnecessary_cast, reason = "each body serves four widths")]
impl Place {
    /// # Safety
    /// `address` is aligned and valid for every access that is made through the place. For references, it is a
    /// reference field or element in the heap, and a running thread stores only live objects of its type.
    #[inline(always)]
    pub unsafe fn at(address: usize) -> Place {
        Place(address)
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0
    }

    #[inline(always)]
    pub fn get<T: Value>(self) -> T {
        self.load(T::KIND, Relaxed).get()
    }

    #[inline(always)]
    pub fn set<T: Value>(self, value: T) {
        self.store(T::KIND, value.into(), Ordering::Release);
    }

    #[inline(always)]
    pub fn load(self, kind: Kind, order: Ordering) -> Slot {
        let bits = as_atomic!(self, kind, |atomic: Bits| u64::from(Bits::from(atomic.load(order))));
        Slot::narrowed(if kind == Kind::Boolean { Kind::Byte } else { kind }, bits)
    }

    #[inline(always)]
    pub fn store(self, kind: Kind, value: Slot, order: Ordering) {
        let bits = if kind == Kind::Boolean { value.bits() & 1 } else { value.bits() };
        as_atomic!(self, kind, |atomic: Bits| atomic.store(bits as Bits, order));
        self.barrier(kind);
    }

    /// Stores `new` if the place holds `expected`, and returns what it held.
    #[inline(always)]
    pub fn compare_exchange(self, kind: Kind, expected: Slot, new: Slot) -> Slot {
        let witness = as_atomic!(self, kind, |atomic: Bits| {
            let result = atomic.compare_exchange(expected.bits() as Bits, new.bits() as Bits, SeqCst, SeqCst);
            u64::from(result.unwrap_or_else(|witness| witness))
        });
        self.barrier(kind);
        Slot::narrowed(kind, witness)
    }

    #[inline(always)]
    fn barrier(self, kind: Kind) {
        if kind == Kind::Reference {
            // SAFETY: a place that holds a reference is in the heap.
            unsafe { gc::write_barrier(self.0) };
        }
    }
}
