//! Compressed references: an object's address, shifted to fit 32 bits.

use std::fmt;
use std::num::NonZeroU32;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::address_map::OBJECTS;

/// A reference is its object's address shifted right by this much. There is no base to add.
pub const REF_SHIFT: u32 = 3;

/// Objects start at, and their sizes are rounded up to, multiples of this.
pub(crate) const GRANULE: usize = 1 << REF_SHIFT;

/// The size of a field or element that holds a reference.
pub(crate) const SLOT_BYTES: usize = size_of::<Ref>();

/// A reference that is not null. `Option<Ref>` has the layout of a slot.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Ref(NonZeroU32);

impl Ref {
    /// The reference that a slot holding `bits` names; `None` for null.
    #[inline]
    pub const fn from_bits(bits: u32) -> Option<Ref> {
        match NonZeroU32::new(bits) {
            Some(bits) => Some(Ref(bits)),
            None => None,
        }
    }

    /// The reference to the object that starts at `address`; `None` for zero.
    #[inline]
    pub(crate) const fn from_address(address: usize) -> Option<Ref> {
        debug_assert!(address.is_multiple_of(GRANULE) && address < OBJECTS.end);
        Ref::from_bits((address >> REF_SHIFT) as u32)
    }

    /// The reference to a cell of the heap.
    #[inline]
    pub(crate) fn to_cell(address: usize) -> Ref {
        Ref::from_address(address).expect("no heap lies at address zero")
    }

    /// The form that slots hold.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.0.get()
    }

    /// The address of the object's header.
    #[inline]
    pub const fn address(self) -> usize {
        (self.bits() as usize) << REF_SHIFT
    }
}

impl fmt::Debug for Ref {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Ref({:#x})", self.address())
    }
}

/// Reads a slot, which a running thread may be writing.
///
/// # Safety
/// `slot` is a 4-aligned address in an object.
#[inline(always)]
pub(crate) unsafe fn load(slot: usize) -> Option<Ref> {
    // SAFETY: the object is mapped, and threads store references atomically.
    Ref::from_bits(unsafe { AtomicU32::from_ptr(slot as *mut u32) }.load(Relaxed))
}

/// Writes a slot, with no barrier.
///
/// # Safety
/// As for [`load`], and the world is stopped.
#[inline(always)]
pub(crate) unsafe fn store(slot: usize, target: Option<Ref>) {
    // SAFETY: by this function's contract.
    unsafe { (slot as *mut Option<Ref>).write(target) };
}
