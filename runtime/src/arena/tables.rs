//! Keeping ids beyond a call, in such a way that nobody can forget that their records may be freed.
//!
//! The id of a class, a member, a loader or a module is neither `Send` nor `Sync`. All that outlasts a call hangs from the
//! [`Vm`](crate::Vm), which is both. So a plain table of such ids does not compile:
//!
//! ```compile_fail,E0277
//! static CALLED: parking_lot::Mutex<Vec<runtime::MethodId>> = parking_lot::Mutex::new(Vec::new());
//! ```
//!
//! An [`IdTable`] does. Making one enrols it, and unloading tells every table that has been enrolled:
//!
//! ```no_run
//! use std::sync::LazyLock;
//! use runtime::{HoldsIds, IdTable, MethodId, UnloadedRecords};
//!
//! #[derive(Default)]
//! struct Called(Vec<MethodId>);
//!
//! // SAFETY: it holds only ids, and drops those that are unloaded.
//! unsafe impl HoldsIds for Called {
//!     fn forget(&mut self, unloaded: &UnloadedRecords) {
//!         self.0.retain(|&method| !unloaded.has(method));
//!     }
//! }
//!
//! static CALLED: LazyLock<IdTable<Called>> = LazyLock::new(IdTable::default);
//! ```

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::UnloadedRecords;

/// Like the range that ids point into, this is the process's. The engines make their tables before there is a VM.
pub(super) static ENROLLED: Mutex<Vec<Weak<AnyTable>>> = Mutex::new(Vec::new());

pub(super) type AnyTable = Outlasting<Mutex<dyn HoldsIds>>;

/// The contents of an [`IdTable`].
///
/// # Safety
/// [`forget`](HoldsIds::forget) drops every id of the `unloaded` records. But for its ids, the type is `Send`.
pub unsafe trait HoldsIds: 'static {
    /// The world is stopped.
    fn forget(&mut self, unloaded: &UnloadedRecords);
}

/// A mutex whose contents are told of unloading. It must not be held across a safepoint.
pub struct IdTable<T>(Arc<Outlasting<Mutex<T>>>);

impl<T: HoldsIds + Default> Default for IdTable<T> {
    fn default() -> IdTable<T> {
        let table = Arc::new(Outlasting(Mutex::new(T::default())));
        ENROLLED.lock().push(Arc::downgrade(&table) as _);
        IdTable(table)
    }
}

impl<T> Deref for IdTable<T> {
    type Target = Mutex<T>;

    fn deref(&self) -> &Mutex<T> {
        &self.0
    }
}

pub(super) fn tell_all(unloaded: &UnloadedRecords) {
    for table in ENROLLED.lock().iter().filter_map(Weak::upgrade) {
        table.lock().forget(unloaded);
    }
}

/// A value that threads share, and whose ids stay valid for a reason of its own.
pub struct Outlasting<T: ?Sized>(T);

// SAFETY: by the contracts of `Outlasting::new` and `HoldsIds`.
unsafe impl<T: ?Sized> Send for Outlasting<T> {}
// SAFETY: as above.
unsafe impl<T: ?Sized> Sync for Outlasting<T> {}

impl<T> Outlasting<T> {
    /// # Safety
    /// No id that the value ever holds is followed after its record has been freed. But for its ids, the type is `Send` and
    /// `Sync`.
    pub const unsafe fn new(value: T) -> Outlasting<T> {
        Outlasting(value)
    }
}

impl<T: ?Sized> Deref for Outlasting<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: ?Sized> DerefMut for Outlasting<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}
