//! Memory below 2 GiB for the VM's own records, so that a 32-bit [`Id`] is also an address.
//!
//! An object's header, a vtable entry and a lock word each hold an id, and machine code follows one with a single
//! load. Invariant: an id is valid until its arena is freed, which only [unloading](crate::method_area) does. One
//! that Rust code holds is [pinned](crate::Class::pin) against that, and one that it keeps is in an [`IdTable`].

mod chunks;
mod freeing;
mod saving;
mod tables;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::ops::{Deref, Range};
use std::sync::atomic::{AtomicU32, Ordering};

pub(crate) use chunks::{addresses, addresses_in_use, bytes_taken, reserve};
pub use freeing::UnloadedRecords;
pub(crate) use freeing::unloadable_bytes;
use parking_lot::Mutex;
pub(crate) use saving::{SavedArenas, adopt, save};
pub use tables::{HoldsIds, IdTable, Outlasting};

const SMALLEST_CHUNK: usize = 2 << 10;
const LARGEST_CHUNK: usize = 64 << 10;
const LARGE_CHUNK: usize = 512 << 10;

pub type ArenaId = Id<Arena>;

/// A bump allocator over chunks of the shared range. Each class loader owns one, and so do some hidden classes.
#[derive(Default)]
pub struct Arena {
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    free: Range<usize>,
    chunk_size: usize,
    has_large_chunks: bool,
    taken: usize,
    /// Only if the arena can be freed.
    inventory: Option<Box<freeing::Inventory>>,
}

impl State {
    fn take_chunk(&mut self, bytes: usize) -> Range<usize> {
        let chunk = chunks::take(bytes);
        self.taken += chunk.len();
        if let Some(inventory) = &mut self.inventory {
            inventory.add_chunk(chunk.clone());
        }
        chunk
    }
}

impl Arena {
    /// An arena that lies in its own first chunk.
    pub(crate) fn create(unloadable: bool) -> ArenaId {
        let arena = Arena { state: Mutex::new(State { inventory: unloadable.then(Box::default), ..State::default() }) };
        let address = arena.allocate_zeroed(size_of::<Arena>(), align_of::<Arena>());
        // SAFETY: the memory is fresh, and sized and aligned for an arena.
        unsafe { (address as usize as *mut Arena).write(arena) };
        Id(NonZeroU32::new(address).expect("the range excludes zero"), PhantomData)
    }

    /// One whose records lie well apart from those of others.
    pub(crate) fn with_large_chunks() -> Arena {
        Arena { state: Mutex::new(State { has_large_chunks: true, ..State::default() }) }
    }

    /// The size of its chunks.
    pub fn bytes(&self) -> usize {
        self.state.lock().taken
    }

    /// What is left in the latest.
    pub fn free_bytes(&self) -> usize {
        self.state.lock().free.len()
    }

    /// The address of `bytes` fresh, zeroed bytes.
    pub(crate) fn allocate_zeroed(&self, bytes: usize, alignment: usize) -> u32 {
        assert!(alignment <= chunks::ALIGNMENT);
        let mut state = self.state.lock();
        let mut start = state.free.start.next_multiple_of(alignment);
        if start == 0 || start + bytes > state.free.end {
            let sizes =
                if state.has_large_chunks { (LARGE_CHUNK, LARGE_CHUNK) } else { (SMALLEST_CHUNK, LARGEST_CHUNK) };
            if bytes > sizes.1 / 4 {
                return state.take_chunk(bytes).start as u32;
            }
            let size = (state.chunk_size * 2).clamp(sizes.0, sizes.1).max(bytes);
            state.free = state.take_chunk(size);
            state.chunk_size = size;
            start = state.free.start;
        }
        state.free.start = start + bytes;
        start as u32
    }

    /// Has the `count` records at `start` dropped when the arena is freed.
    fn drop_later<T>(&self, start: u32, count: u32) {
        if std::mem::needs_drop::<T>()
            && let Some(inventory) = &mut self.state.lock().inventory
        {
            inventory.add_records::<T>(start, count);
        }
    }

    /// Moves `value` into the arena.
    pub fn add<T>(&self, value: T) -> Id<T> {
        self.add_with_tail(0, |_| value)
    }

    /// Adds a value that must know its own id, followed by `tail` zeroed bytes. `make` must not dereference the id.
    pub fn add_with_tail<T>(&self, tail: usize, make: impl FnOnce(Id<T>) -> T) -> Id<T> {
        let address = self.allocate_zeroed(size_of::<T>() + tail, align_of::<T>());
        let id = Id(NonZeroU32::new(address).expect("the range excludes zero"), PhantomData);
        let value = make(id);
        // SAFETY: the memory is fresh, and sized and aligned for a `T`.
        unsafe { (address as usize as *mut T).write(value) };
        self.drop_later::<T>(address, 1);
        id
    }

    /// Adds `values` side by side.
    pub(crate) fn add_all<T>(&self, values: impl ExactSizeIterator<Item = T>) -> IdSlice<T> {
        let capacity = values.len();
        if capacity == 0 {
            return IdSlice::default();
        }
        let start = self.allocate_zeroed(size_of::<T>() * capacity, align_of::<T>());
        let mut slice = IdSlice { start, len: 0, element: PhantomData };
        for value in values.take(capacity) {
            // SAFETY: `len < capacity`, so the element lies in the fresh memory.
            unsafe { (start as usize as *mut T).add(slice.len as usize).write(value) };
            slice.len += 1;
        }
        self.drop_later::<T>(start, slice.len);
        slice
    }

    pub(crate) fn add_bytes(&self, bytes: &[u8]) -> IdSlice<u8> {
        let start = self.allocate_zeroed(bytes.len(), 1);
        // SAFETY: the memory is fresh, and that long.
        unsafe { std::ptr::copy_nonoverlapping(bytes.as_ptr(), start as usize as *mut u8, bytes.len()) };
        IdSlice { start, len: bytes.len() as u32, element: PhantomData }
    }

    pub(crate) fn add_empty_ids<T>(&self, count: usize) -> IdSlice<AtomicId<T>> {
        IdSlice { start: self.add_words(count).start, len: count as u32, element: PhantomData }
    }

    /// Adds a value that must know its own id, followed at once by `count` empty ids. `make` must not dereference the
    /// id.
    pub(crate) fn add_with_ids<T, U>(
        &self,
        count: usize,
        make: impl FnOnce(Id<T>, IdSlice<AtomicId<U>>) -> T,
    ) -> Id<T> {
        const { assert!(align_of::<T>() >= 4) };
        self.add_with_tail(4 * count, |id| {
            make(id, IdSlice { start: id.bits() + size_of::<T>() as u32, len: count as u32, element: PhantomData })
        })
    }

    /// `count` words that are all zero, and cost no memory until they are written.
    pub(crate) fn add_words(&self, count: usize) -> IdSlice<AtomicU32> {
        if count == 0 {
            return IdSlice::default();
        }
        IdSlice { start: self.allocate_zeroed(4 * count, 4), len: count as u32, element: PhantomData }
    }
}

/// Names a `T` in an [`Arena`]. Its bits are the record's address.
#[repr(transparent)]
pub struct Id<T>(NonZeroU32, PhantomData<T>);

impl<T> Id<T> {
    /// Stands in for an id that is not known yet. Following it faults.
    pub(crate) const DANGLING: Id<T> = Id(NonZeroU32::MIN, PhantomData);

    #[inline]
    pub fn bits(self) -> u32 {
        self.0.get()
    }

    /// # Safety
    /// `bits` is zero, or came from [`Id::bits`] of an id of this type.
    #[inline]
    pub unsafe fn from_bits(bits: u32) -> Option<Self> {
        NonZeroU32::new(bits).map(|bits| Id(bits, PhantomData))
    }
}

impl<T> Deref for Id<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: an id is the address of an initialised `T` that is never mutably borrowed, by the
        // module's invariant.
        unsafe { &*(self.0.get() as usize as *const T) }
    }
}

impl<T> Clone for Id<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Id<T> {}

impl<T> PartialEq for Id<T> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Id<T> {}

impl<T> Hash for Id<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T: fmt::Display> fmt::Display for Id<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

impl<T: fmt::Display> fmt::Debug for Id<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

/// Records that lie side by side in an [`Arena`].
#[repr(C)]
pub(crate) struct IdSlice<T> {
    start: u32,
    len: u32,
    element: PhantomData<T>,
}

impl<T> IdSlice<T> {
    pub(crate) fn id(&self, index: usize) -> Id<T> {
        let address = std::ptr::from_ref(&self[index]).addr() as u32;
        Id(NonZeroU32::new(address).expect("the range excludes zero"), PhantomData)
    }

    pub(crate) fn ids(self) -> impl ExactSizeIterator<Item = Id<T>> + DoubleEndedIterator + Clone {
        (0..self.len()).map(move |index| self.id(index))
    }

    /// Names `part`, which lies within this slice.
    pub(crate) fn part(&self, part: &[T]) -> IdSlice<T> {
        let (whole, range) = (self.as_ptr_range(), part.as_ptr_range());
        assert!(whole.start <= range.start && range.end <= whole.end);
        IdSlice { start: range.start.addr() as u32, len: part.len() as u32, element: PhantomData }
    }

    /// The records, for a structure that lives in the same arena and so cannot outlive them.
    pub(crate) fn for_arena(self) -> &'static [T] {
        // SAFETY: an arena is freed as a whole.
        unsafe { &*std::ptr::from_ref::<[T]>(&self) }
    }
}

impl<T> Clone for IdSlice<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for IdSlice<T> {}

impl<T> Default for IdSlice<T> {
    fn default() -> Self {
        IdSlice { start: chunks::ALIGNMENT as u32, len: 0, element: PhantomData }
    }
}

impl<T> Deref for IdSlice<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the arena initialised `len` aligned elements at `start`.
        unsafe { std::slice::from_raw_parts(self.start as usize as *const T, self.len as usize) }
    }
}

/// An optional [`Id`] that threads share.
#[repr(transparent)]
pub struct AtomicId<T>(AtomicU32, PhantomData<T>);

impl<T> AtomicId<T> {
    pub const fn none() -> Self {
        AtomicId(AtomicU32::new(0), PhantomData)
    }

    #[inline]
    pub fn get(&self) -> Option<Id<T>> {
        // SAFETY: the word only ever gets the bits of an id.
        unsafe { Id::from_bits(self.0.load(Ordering::Acquire)) }
    }

    #[inline]
    pub fn set(&self, id: Id<T>) {
        self.0.store(id.bits(), Ordering::Release);
    }

    /// Sets the id unless another thread was first, and returns the one that stands.
    pub fn set_if_none(&self, id: Id<T>) -> Id<T> {
        let _ = self.0.compare_exchange(0, id.bits(), Ordering::AcqRel, Ordering::Acquire);
        self.get().unwrap_or(id)
    }
}
