//! The layout of objects and arrays, and access to their contents.
//!
//! ```text
//! 0: class id   4: lock word   8: fields…
//! 0: class id   4: lock word   8: length   16: elements…
//! ```
//!
//! This is the VM's trusted base: an [`Object`] is taken to be alive and an offset to come from its class, which the
//! verifier, the resolver and the collector's scan of native stacks together ensure. Java threads may race on any
//! field, so every access is atomic.

use std::fmt;
use std::sync::atomic::Ordering::{self, Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use crate::arena::Id;
use crate::{ClassId, Kind, Slot, Value};

/// A reference that is not null. Objects never move, so a copy in a local variable stays valid, and keeps it alive.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Object(pub(super) gc::Ref);

impl Object {
    pub const CLASS_OFFSET: u32 = 0;
    pub const LOCK_OFFSET: u32 = 4;
    pub(crate) const HEADER_SIZE: u32 = 8;
    pub const LENGTH_OFFSET: u32 = 8;
    pub const ELEMENTS_OFFSET: u32 = 16;
    /// An identity hash is the top 31 bits of the reference times this.
    pub const HASH_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

    #[inline(always)]
    pub fn from_bits(bits: u32) -> Option<Object> {
        gc::Ref::from_bits(bits).map(Object)
    }

    /// The 32-bit form: the address divided by 8.
    #[inline(always)]
    pub fn bits(self) -> u32 {
        self.0.bits()
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0.address()
    }

    #[inline(always)]
    pub fn class(self) -> ClassId {
        // SAFETY: allocation writes the id of a class here, and nothing changes it.
        unsafe { Id::from_bits((self.address() as *const u32).read()).unwrap_unchecked() }
    }

    #[inline(always)]
    pub fn is_instance_of(self, class: ClassId) -> bool {
        self.class().is_subtype_of(class)
    }

    #[inline]
    pub fn identity_hash(self) -> i32 {
        (u64::from(self.bits()).wrapping_mul(Self::HASH_MULTIPLIER) >> 33) as i32
    }

    #[inline(always)]
    pub(crate) fn lock_word(&self) -> &AtomicU32 {
        // SAFETY: the word is part of every header.
        unsafe { AtomicU32::from_ptr((self.address() + Self::LOCK_OFFSET as usize) as *mut u32) }
    }

    /// The field at `offset`.
    #[inline(always)]
    pub fn field(self, offset: u32) -> Place {
        Place(self.address() + offset as usize)
    }

    #[inline(always)]
    pub fn get<T: Value>(self, offset: u32) -> T {
        self.field(offset).get()
    }

    #[inline(always)]
    pub fn set<T: Value>(self, offset: u32, value: T) {
        self.field(offset).set(value);
    }

    /// The bytes that it needs, header included. A mirror's static fields do not count.
    pub fn size(self) -> usize {
        match self.class().is_array() {
            true => Self::ELEMENTS_OFFSET as usize + self.bytes().len(),
            false => self.class().instance_size(),
        }
    }

    /// The length of an array.
    #[inline(always)]
    pub fn length(self) -> usize {
        self.get::<i32>(Self::LENGTH_OFFSET) as u32 as usize
    }

    /// Element `index` of an array of `kind`, or `None` past its end.
    #[inline(always)]
    pub fn element(self, kind: Kind, index: usize) -> Option<Place> {
        (index < self.length()).then(|| Place(self.address() + Self::ELEMENTS_OFFSET as usize + index * kind.size()))
    }

    /// Panics past the end of the array.
    #[inline]
    pub fn get_element<T: Value>(self, index: usize) -> T {
        self.element(T::KIND, index).expect("the index is within the array").get()
    }

    /// Panics past the end of the array. It makes no check of a reference's class.
    #[inline]
    pub fn set_element<T: Value>(self, index: usize, value: T) {
        self.element(T::KIND, index).expect("the index is within the array").set(value);
    }

    /// The elements of an array of `T`.
    pub fn elements<T: Value>(self) -> impl ExactSizeIterator<Item = T> + Clone {
        (0..self.length()).map(move |index| self.get_element(index))
    }

    /// The contents of an array of any kind. The slice keeps the array alive while it is in a local variable.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        let size = self.length() << self.class().element_shift();
        // SAFETY: the elements are that long. A Java thread that writes them meanwhile makes the bytes unspecified,
        // and no caller's safety rests on their values.
        unsafe { std::slice::from_raw_parts((self.address() + Self::ELEMENTS_OFFSET as usize) as *const u8, size) }
    }

    /// Overwrites part of an array of primitives, from byte `start` of its contents. Panics past its end.
    pub fn write_bytes(self, start: usize, bytes: &[u8]) {
        let target = self.bytes()[start..][..bytes.len()].as_ptr().addr();
        // SAFETY: the slicing above checked the range.
        unsafe { std::ptr::copy(bytes.as_ptr(), target as *mut u8, bytes.len()) };
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{:x}", self.class(), self.identity_hash())
    }
}

/// A reference that threads share from outside the heap. It is no root by itself.
#[derive(Default)]
#[repr(transparent)]
pub struct AtomicObject(AtomicU32);

impl AtomicObject {
    #[inline]
    pub fn get(&self) -> Option<Object> {
        Object::from_bits(self.0.load(Ordering::Acquire))
    }

    #[inline]
    pub fn set(&self, object: Option<Object>) {
        self.0.store(object.map_or(0, Object::bits), Ordering::Release);
    }
}

/// The address of a field or element. Every store of a reference goes through here, and so through the write barrier.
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
    /// `address` is aligned and valid for every access that is made through the place; for references, it is a
    /// reference field or element in the heap.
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
