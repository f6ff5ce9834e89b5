//! How Rust code holds objects. The collector never looks at a Rust frame.
//!
//! A [`Rooted`] is to an [`Object`] what a `String` is to a `str`: it owns an entry in its thread's table of roots, and
//! lends out the bare `&Object`. Whatever makes or reads a reference gives a `Rooted`, and whatever only uses one takes a
//! `&Object`. So the borrow checker sees to it that a bare object has a root at every call that may collect.
//!
//! ```no_run
//! use runtime::{JavaResult, Thread, heap, strings};
//!
//! fn length_after_collection(thread: &Thread) -> JavaResult<usize> {
//!     let text = strings::new(thread, "kept")?;
//!     let bare = &*text;
//!     heap::collect(thread);
//!     Ok(strings::utf16(bare).len())
//! }
//! ```
//!
//! With its root gone, the same object cannot be held across that call:
//!
//! ```compile_fail,E0505
//! use runtime::{JavaResult, Thread, heap, strings};
//!
//! fn length_after_collection(thread: &Thread) -> JavaResult<usize> {
//!     let text = strings::new(thread, "lost")?;
//!     let bare = &*text;
//!     drop(text);
//!     heap::collect(thread);
//!     Ok(strings::utf16(bare).len())
//! }
//! ```
//!
//! Nor can what a field held be kept bare, since another thread may overwrite the field:
//!
//! ```compile_fail,E0716
//! use runtime::{Object, Thread, heap, known};
//!
//! fn hash_of_message(thread: &Thread, throwable: &Object) -> Option<i32> {
//!     let bare: &Object = known::THROWABLE_MESSAGE.get(throwable).as_deref()?;
//!     heap::collect(thread);
//!     Some(bare.identity_hash())
//! }
//! ```
//!
//! Nor what a search of the heap has come across:
//!
//! ```compile_fail,E0521
//! use runtime::{Object, Thread, heap};
//!
//! fn hash_of_last(thread: &Thread) -> Option<i32> {
//!     let mut last: Option<&Object> = None;
//!     thread.stop_the_world(|world| heap::for_each_object(world, |object| last = Some(object)));
//!     heap::collect(thread);
//!     last.map(Object::identity_hash)
//! }
//! ```
//!
//! A bare object cannot be copied out from behind its borrow:
//!
//! ```compile_fail,E0507
//! fn copy(object: &runtime::Object) -> runtime::Object {
//!     *object
//! }
//! ```
//!
//! And a root stays with its thread. A [`Global`](super::Global) is for sharing.
//!
//! ```compile_fail,E0277
//! fn give_away(object: runtime::Rooted) {
//!     std::thread::spawn(move || drop(object));
//! }
//! ```

use std::borrow::Borrow;
use std::cell::{Cell, UnsafeCell};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use gc::address_map::LOWEST_REFERENCE;

use super::{Object, Unrooted};
use crate::Thread;

/// A reference that may be null, as a field or a result has it.
pub type Reference = Option<Rooted>;

/// A root: the object stays alive, and where it is, until this is dropped.
pub struct Rooted {
    object: Unrooted,
    index: u32,
    table: NonNull<RootTable>,
}

impl Rooted {
    #[inline]
    pub(super) fn new(object: &Object) -> Rooted {
        let object = object.unrooted();
        Thread::with_running(|thread| {
            // SAFETY: the table is the caller's, who is running.
            let index = unsafe { thread.roots.add(object) };
            Rooted { object, index, table: NonNull::from(&thread.roots) }
        })
    }
}

impl Drop for Rooted {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: a thread's record is never freed, and passes to no other thread while it has a root.
        unsafe { self.table.as_ref().remove(self.index) };
    }
}

impl Deref for Rooted {
    type Target = Object;

    #[inline(always)]
    fn deref(&self) -> &Object {
        // SAFETY: this is its root.
        unsafe { self.object.object() }
    }
}

impl Borrow<Object> for Rooted {
    fn borrow(&self) -> &Object {
        self
    }
}

impl Clone for Rooted {
    fn clone(&self) -> Rooted {
        self.root()
    }
}

impl PartialEq for Rooted {
    fn eq(&self, other: &Rooted) -> bool {
        self.object == other.object
    }
}

impl Eq for Rooted {}

impl Hash for Rooted {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.object.hash(state);
    }
}

impl fmt::Debug for Rooted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Object::fmt(self, f)
    }
}

/// One thread's roots. An entry is a reference or, if it is free, a link to the next free one.
///
/// Only a running thread adds one. One that counts as stopped may remove one while the collector reads them.
#[derive(Default)]
pub(crate) struct RootTable {
    entries: UnsafeCell<Vec<AtomicU32>>,
    /// A link: an index plus one, or zero at the end.
    first_free: Cell<u32>,
}

impl RootTable {
    /// # Safety
    /// The caller owns the table, and is running.
    #[inline]
    unsafe fn add(&self, object: Unrooted) -> u32 {
        // SAFETY: by this function's contract, nobody else looks at the entries.
        let entries = unsafe { &mut *self.entries.get() };
        let Some(index) = self.first_free.get().checked_sub(1) else { return grow(entries, object) };
        let entry = entries[index as usize].get_mut();
        self.first_free.set(std::mem::replace(entry, object.bits()));
        index
    }

    /// # Safety
    /// The caller owns the table, and the entry.
    #[inline]
    unsafe fn remove(&self, index: u32) {
        // SAFETY: only the owner changes the vector itself, and it never shrinks while an entry is in use.
        let entry = unsafe { (&*self.entries.get()).get_unchecked(index as usize) };
        entry.store(self.first_free.replace(index + 1), Relaxed);
    }

    /// # Safety
    /// The owner is the caller or is stopped, and adds no root meanwhile.
    pub(crate) unsafe fn objects(&self) -> impl Iterator<Item = Unrooted> {
        // SAFETY: by this function's contract.
        let entries = unsafe { &*self.entries.get() }.iter().map(|entry| entry.load(Relaxed));
        entries.filter(|&bits| bits >= LOWEST_REFERENCE).filter_map(Unrooted::from_bits)
    }

    /// Gives the memory back, if no entry is in use. Says whether none is.
    ///
    /// # Safety
    /// The caller owns the table, and no collector can be reading it.
    pub(crate) unsafe fn release(&self) -> bool {
        // SAFETY: by this function's contract.
        unsafe {
            if self.objects().next().is_some() {
                return false;
            }
            *self.entries.get() = Vec::new();
        }
        self.first_free.set(0);
        true
    }
}

#[cold]
fn grow(entries: &mut Vec<AtomicU32>, object: Unrooted) -> u32 {
    assert!(entries.len() + 1 < LOWEST_REFERENCE as usize, "a link cannot be taken for a reference");
    entries.push(AtomicU32::new(object.bits()));
    entries.len() as u32 - 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_freed_entry_is_no_root_and_is_used_again() {
        let [first, second, third] = [1, 2, 3].map(|number| Unrooted::from_bits(LOWEST_REFERENCE + number).unwrap());
        let table = RootTable::default();
        // SAFETY: no other thread knows the table.
        unsafe {
            assert_eq!([table.add(first), table.add(second), table.add(third)], [0, 1, 2]);
            table.remove(0);
            table.remove(2);
            assert_eq!(table.objects().collect::<Vec<_>>(), [second]);
            assert_eq!([table.add(first), table.add(first), table.add(third)], [2, 0, 3]);
            assert!(!table.release());
            (0..4).for_each(|index| table.remove(index));
            assert!(table.release());
        }
    }
}
