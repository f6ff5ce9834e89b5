//! The heap: a generational mark-sweep collector whose objects never move. Internal to Cortado.
//!
//! It knows nothing of Java. An object is a cell whose first four bytes are not zero, and whose
//! references an [`ObjectModel`] can list.
//!
//! # Allocating
//!
//! 1. [`Tlab::allocate`] bumps a pointer. Compiled code does the same inline.
//! 2. When that fails, [`Heap::allocate`] refills the buffer or finds pages for a large object.
//! 3. When that fails, stop the world and call [`Heap::allocate_in_pause`], which asks for ever more
//!    thorough collections until the object fits or memory is truly out.
//!
//! Each yields zeroed memory. Write the header before the next safepoint.
//!
//! # Storing a reference
//!
//! Call [`write_barrier`] with the slot's address, with no safepoint between it and the store.
//!
//! # Collecting
//!
//! Stop the world, [retire](Heap::retire) every buffer, call [`Heap::collect`], sweep weak tables with
//! [`Heap::is_live`], enqueue [`Collection::pending`], and resume.
//!
//! Invariant: between collections an object is *old* exactly when its mark is set, and every slot of an
//! old object that names a young one lies on a dirty card.

pub mod address_map;
mod annex;
mod arch;
mod bitmap;
mod cards;
mod census;
mod config;
mod heap;
mod mapping;
mod marks;
mod model;
mod os;
mod pages;
mod policy;
mod ranges;
mod reference;
mod roots;
mod sharing;
mod size_class;
mod space;
mod summary;
mod tlab;
mod trace;
mod verify;

pub use annex::Annex;
pub use cards::{CARD_SHIFT, DIRTY, card_table, write_barrier, write_barrier_range};
pub use census::{Allocations, Occupied};
pub use config::Config;
pub use heap::{Collection, CreateError, Heap, MAX_HEAP_BYTES, NeedsCollection, OutOfMemory, Usage};
pub use mapping::{Access, CodeMapping, Mapping};
pub use model::{ObjectModel, Strength, Visitor};
pub use policy::CollectionKind;
pub use ranges::RangeAllocator;
pub use reference::{REF_SHIFT, Ref};
pub use roots::Marker;
pub use size_class::{MAX_SMALL_BYTES, SIZE_CLASS_TABLE, SizeClass};
pub use tlab::Tlab;
