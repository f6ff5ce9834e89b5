//! Unloading classes (JLS §12.7), and freeing their records.
//!
//! A loader that can die has an arena of its own, and so has a hidden class that can die before its loader. Each such
//! arena has an *anchor* in the heap: the `ClassLoader`, or the mirror. Classes are *unloaded* by the collection that
//! finds their mirrors dead. Arenas whose anchors are dead are *freed* in batches, since that searches every table.
//!
//! A [version](super::version) that has been replaced is freed in the same way.
//!
//! Invariant: an id of an unloaded class or of its members is only where this list says.
//!
//! - No live object or record has one: whatever names a class keeps its mirror alive.
//! - Each [`IdTable`](crate::IdTable) is told before the records are freed.
//! - An observer's tables: nothing is freed while it watches.
//!
//! Rust code holds none, since each that it gets is [pinned](super::Class::pin) or is reached from one that is.

use std::sync::atomic::Ordering::Relaxed;

use gc::CollectionKind;

use super::MethodArea;
use crate::arena::{self, ArenaId, UnloadedRecords};
use crate::events::{self, CollectionCause};
use crate::flags::Flag;
use crate::heap::{Survivors, WeakList};
use crate::threads::StoppedWorld;
use crate::{ClassId, JavaResult, Thread, Unrooted, heap, vm};

/// A young collection frees arenas once this much is dead.
const BATCH_BYTES: usize = 1 << 20;
/// Arenas may grow by at least this much before they cause a full collection.
const MIN_HEADROOM_BYTES: usize = 8 << 20;
/// The room that is left for the JDK's classes and for translations when no other class may be defined.
const RESERVE_BYTES: usize = 64 << 20;

#[derive(Default)]
pub(crate) struct Unloading {
    /// Each with its anchor.
    classes: WeakList<(ClassId, Unrooted)>,
    arenas: WeakList<(ArenaId, Unrooted)>,
    dead: Vec<ArenaId>,
    /// What has joined `dead` since the last batch.
    dead_bytes: usize,
    /// The size of the unloadable arenas after the last full collection.
    surviving_bytes: usize,
}

impl Unloading {
    pub(crate) fn add_class(&mut self, class: ClassId) {
        self.classes.push((class, class.unrooted_mirror()));
    }

    /// Frees `arena` once `anchor` is dead, or soon if there is none.
    pub(crate) fn add_arena(&mut self, arena: ArenaId, anchor: Option<Unrooted>) {
        match anchor {
            Some(anchor) => self.arenas.push((arena, anchor)),
            None => {
                self.dead_bytes += arena.unloadable_bytes();
                self.dead.push(arena);
            }
        }
    }

    pub(crate) fn has_classes(&self) -> bool {
        !self.classes.is_empty()
    }
}

impl MethodArea {
    /// Deals with what the collection that has just ended found dead.
    pub(crate) fn unload(&self, _: &StoppedWorld, survivors: &Survivors) {
        let full = survivors.includes_old();
        let mut state = self.unloading.lock();
        for (class, _) in state.classes.take_dead(survivors, |&(_, mirror)| survivors.fate(mirror)) {
            if !class.is_array() {
                vm().observers.iter().for_each(|observer| observer.note_unloading(&class));
            }
            class.mirror.set(None);
            self.metaspace_bytes.fetch_sub(class.metaspace_bytes(), Relaxed);
            self.unloaded.fetch_add(usize::from(!class.is_array()), Relaxed);
        }
        self.former_versions.lock().sweep(survivors);
        for (arena, _) in state.arenas.take_dead(survivors, |&(_, anchor)| survivors.fate(anchor)) {
            state.add_arena(arena, None);
        }
        let is_due = full || state.dead_bytes >= BATCH_BYTES || vm().options.heap.stress_bytes.is_some();
        if is_due && !state.dead.is_empty() && !events::is_watching() {
            state.dead_bytes = 0;
            self.freed_bytes.fetch_add(state.dead.iter().map(|arena| arena.unloadable_bytes()).sum(), Relaxed);
            // SAFETY: by the module's invariant.
            unsafe { UnloadedRecords::new(state.dead.drain(..)).free() };
        }
        if full {
            state.surviving_bytes = arena::unloadable_bytes();
        }
    }

    /// Comes before a class is defined. Records can pile up while the heap hardly grows, so this may collect.
    pub(crate) fn make_room(&self, thread: &Thread, class_bytes: usize) -> JavaResult<()> {
        let is_crowded = || {
            let surviving = self.unloading.lock().surviving_bytes;
            // A collection costs what the heap holds.
            arena::unloadable_bytes() > surviving + surviving.max(MIN_HEADROOM_BYTES).max(heap::usage().used / 2)
        };
        let limit = vm().flags.given_size(Flag::MaxMetaspaceSize);
        let is_full = || {
            arena::bytes_taken() + class_bytes + RESERVE_BYTES > arena::addresses().len()
                || limit.is_some_and(|limit| super::usage().of_programs + class_bytes > limit)
        };
        if is_crowded() {
            heap::look_for_old_garbage(thread, CollectionCause::Metadata, is_crowded);
        }
        if is_full() {
            heap::collect_if(thread, CollectionKind::FullClearingSoft, CollectionCause::Metadata, is_full);
        }
        if is_full() { Err(heap::throw_past_limit(thread, "Metaspace")) } else { Ok(()) }
    }
}
