//! The layout of objects and arrays, and checked access to their contents.
//!
//! ```text
//! 0: class id   4: lock word   8: fields…
//! 0: class id   4: lock word   8: length   16: elements…
//! ```
//!
//! A `&Object` is the object's address, and is borrowed from whatever keeps the object alive: see [`Rooted`]. Each safe
//! function here checks what the verifier checks for bytecode, and panics on a mismatch.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, Release};

use super::{Place, Rooted, Unrooted};
use crate::{Class, ClassId, JavaType, JavaValue, Kind, Thread};

/// An object's header. One only ever lies in the heap, or [in a compiled frame](super::FrameObjects).
#[repr(C)]
pub struct Object {
    class: ClassId,
    lock: AtomicU32,
}

// SAFETY: an object keeps its class loaded, and the lock word is atomic.
unsafe impl Sync for Object {}

impl Object {
    pub const CLASS_OFFSET: u32 = 0;
    pub const LOCK_OFFSET: u32 = 4;
    pub(crate) const HEADER_SIZE: u32 = 8;
    pub const LENGTH_OFFSET: u32 = 8;
    pub const ELEMENTS_OFFSET: u32 = 16;

    /// A root of the calling thread, which keeps the object for longer than this borrow.
    #[inline]
    pub fn root(&self) -> Rooted {
        Rooted::new(self)
    }

    /// What tells the object from all others that are alive, for as long as it has a root or a fixed address.
    #[inline(always)]
    pub fn unrooted(&self) -> Unrooted {
        // SAFETY: an object's address, shifted, is not zero.
        unsafe { Unrooted::from_address(self.address()).unwrap_unchecked() }
    }

    #[inline(always)]
    pub fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// The object's class, which is [pinned](Class::pin).
    #[inline]
    pub fn class(&self) -> ClassId {
        self.class.pinned()
    }

    /// [`Object::class`] at less cost.
    ///
    /// # Safety
    /// The id is used only while the object is alive, as is any that is reached from it.
    #[inline(always)]
    pub unsafe fn unpinned_class(&self) -> ClassId {
        self.class
    }

    /// For this crate's code that keeps no id that it finds there.
    #[inline(always)]
    pub(crate) fn class_record(&self) -> &Class {
        &self.class
    }

    #[inline(always)]
    pub fn is_instance_of(&self, class: ClassId) -> bool {
        self.class.is_subtype_of(class)
    }

    /// Keeps the object where it is for as long as it lives, so that a table or machine code can hold its bits.
    pub fn fix_address(&self) -> Unrooted {
        Thread::assert_running();
        super::memory().pin(self.unrooted().0);
        self.unrooted()
    }

    #[inline]
    pub fn identity_hash(&self) -> i32 {
        crate::threads::monitor::identity_hash(self)
    }

    #[inline(always)]
    pub(crate) fn lock_word(&self) -> &AtomicU32 {
        &self.lock
    }

    /// The field at `offset`.
    ///
    /// # Safety
    /// The object has one there, and [`Place::at`]'s contract holds for it.
    #[inline(always)]
    pub unsafe fn field(&self, offset: u32) -> Place {
        // SAFETY: by this function's contract.
        unsafe { Place::at(self.address() + offset as usize) }
    }

    /// The bytes that it needs, header included. A mirror's static fields do not count.
    pub fn size(&self) -> usize {
        match self.class.is_array() {
            true => Self::ELEMENTS_OFFSET as usize + self.bytes().len(),
            false => self.class.instance_size(),
        }
    }

    /// The bytes that it takes in the heap, padding included.
    pub fn room(&self) -> usize {
        let is_mirror = crate::known::CLASS.is_class_of(self);
        gc::Heap::room_for(if is_mirror { Class::mirrored_by(self).layout.mirror_size as usize } else { self.size() })
    }

    /// Whether only a full collection can free it.
    pub fn is_old(&self) -> bool {
        Thread::assert_running();
        super::memory().is_old(self.unrooted().0)
    }

    /// Up to so many of its first bytes, header and padding included, to be looked at.
    pub fn raw_bytes(&self, most: usize) -> Vec<u8> {
        let offsets = (0..self.room().min(most) as u32).step_by(size_of::<i32>());
        // SAFETY: its cell is that large, and each word is only read, as an `int`.
        offsets.flat_map(|offset| unsafe { self.field(offset) }.get::<i32>().to_ne_bytes()).collect()
    }

    /// The length of an array.
    #[inline(always)]
    pub fn length(&self) -> usize {
        assert!(self.class.is_array(), "only an array has a length");
        // SAFETY: it is an array.
        unsafe { self.unchecked_length() }
    }

    /// # Safety
    /// The object is an array.
    #[inline(always)]
    pub unsafe fn unchecked_length(&self) -> usize {
        // SAFETY: by this function's contract.
        unsafe { self.field(Self::LENGTH_OFFSET) }.get::<i32>() as u32 as usize
    }

    /// Where element `index` is, or `None` past the end.
    ///
    /// # Safety
    /// The object is an array of `kind`, and [`Place::at`]'s contract holds for the element.
    #[inline(always)]
    pub unsafe fn element_place(&self, kind: Kind, index: usize) -> Option<Place> {
        // SAFETY: by this function's contract.
        unsafe {
            let first = self.address() + Self::ELEMENTS_OFFSET as usize;
            (index < self.unchecked_length()).then(|| Place::at(first + index * kind.size()))
        }
    }

    /// Element `index` of an array of any kind.
    #[inline]
    pub fn element(&self, index: usize) -> JavaValue {
        assert!(index < self.length(), "the index is within the array");
        let kind = self.class.element_kind();
        // SAFETY: the array has the element, and keeps alive what is there.
        unsafe { JavaValue::from_slot(kind, self.element_place(kind, index).unwrap_unchecked().load(kind, Relaxed)) }
    }

    /// Element `index` of an array of `T`.
    #[inline]
    pub fn get_element<T: JavaType>(&self, index: usize) -> T {
        assert!(self.class.element_kind() == T::KIND, "the array has elements of this kind");
        self.element(index).get()
    }

    #[inline]
    pub fn set_element(&self, index: usize, value: impl Into<JavaValue>) {
        let (value, kind) = (value.into(), self.class.element_kind());
        assert!(index < self.length(), "the index is within the array");
        assert!(self.class.component.is_some_and(|component| value.fits(component)), "the array can hold the value");
        Thread::assert_running();
        // SAFETY: the index, the value and the thread have just been checked.
        unsafe { self.element_place(kind, index).unwrap_unchecked() }.store(kind, value.slot(), Release);
    }

    /// The elements of an array of `T`.
    pub fn elements<T: JavaType>(&self) -> impl ExactSizeIterator<Item = T> + Clone {
        (0..self.length()).map(move |index| self.get_element(index))
    }

    /// The contents of an array of any kind.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        let size = self.length() << self.class.element_shift();
        // SAFETY: the elements are that long. A Java thread that writes them meanwhile makes the bytes unspecified,
        // and no caller's safety rests on their values.
        unsafe { std::slice::from_raw_parts((self.address() + Self::ELEMENTS_OFFSET as usize) as *const u8, size) }
    }

    /// Overwrites part of an array of primitives, from byte `start` of its contents.
    pub fn write_bytes(&self, start: usize, bytes: &[u8]) {
        assert!(self.class.element_kind() != Kind::Reference, "references are not made of bytes");
        let target = self.bytes()[start..][..bytes.len()].as_ptr().addr();
        // SAFETY: the slicing above checked the range.
        unsafe { std::ptr::copy(bytes.as_ptr(), target as *mut u8, bytes.len()) };
    }
}

/// Java's `==`.
impl PartialEq for Object {
    #[inline]
    fn eq(&self, other: &Object) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Object {}

impl Hash for Object {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.unrooted().hash(state);
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{:x}", self.class, self.address())
    }
}
