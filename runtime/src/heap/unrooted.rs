//! References that keep nothing alive: those in slots, in machine code and in the VM's weak tables.

use std::sync::atomic::{AtomicU32, Ordering};

use super::{Object, Rooted};

/// The bits of a reference that is not null. Anyone may make, keep and compare one, since only unsafe code can follow it:
///
/// ```compile_fail,E0133
/// fn forge(bits: u32) -> Option<i32> {
///     Some(runtime::Unrooted::from_bits(bits)?.object().identity_hash())
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Unrooted(pub(super) gc::Ref);

impl Unrooted {
    #[inline(always)]
    pub fn from_bits(bits: u32) -> Option<Unrooted> {
        gc::Ref::from_bits(bits).map(Unrooted)
    }

    #[inline(always)]
    pub fn from_address(address: usize) -> Option<Unrooted> {
        Unrooted::from_bits((address >> gc::REF_SHIFT) as u32)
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

    /// # Safety
    /// The object is alive and at this address, and stays so for as long as the answer is used: it has a root, or
    /// something keeps it alive and its [address is fixed](Object::fix_address), or no safepoint comes meanwhile.
    #[inline(always)]
    pub unsafe fn object<'a>(self) -> &'a Object {
        // SAFETY: by this function's contract, a header lies there.
        unsafe { &*(self.address() as *const Object) }
    }

    /// # Safety
    /// The object is alive and at this address now.
    #[inline]
    pub unsafe fn root(self) -> Rooted {
        // SAFETY: making a root is no safepoint.
        unsafe { self.object() }.root()
    }
}

/// An [`Unrooted`] or null that threads share.
#[derive(Default)]
#[repr(transparent)]
pub(crate) struct AtomicObject(AtomicU32);

impl AtomicObject {
    #[inline]
    pub(crate) fn get(&self) -> Option<Unrooted> {
        Unrooted::from_bits(self.0.load(Ordering::Acquire))
    }

    #[inline]
    pub(crate) fn set(&self, object: Option<Unrooted>) {
        self.0.store(object.map_or(0, Unrooted::bits), Ordering::Release);
    }

    #[inline]
    pub(crate) fn take(&self) -> Option<Unrooted> {
        let object = self.get();
        self.set(None);
        object
    }
}
