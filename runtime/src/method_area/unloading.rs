//! Unloading classes (JLS §12.7), and freeing their records.
//!
//! A loader that can die has an arena of its own, and so has a hidden class that can die before its loader. Each such
//! arena has an *anchor* in the heap: the `ClassLoader`, or the mirror. Classes are *unloaded* by the collection that
//! finds their mirrors dead. Arenas whose anchors are dead are *freed* in batches, since that searches every table.
//!
//! Invariant: an id of an unloaded class or of its members is only where this list says.
//!
//! - No live object or record has one: whatever names a class keeps its mirror alive.
//! - The engines' profiles and tables, the loading constraints and the modules' audiences are told what is [`Doomed`].
//! - An observer's tables: nothing is freed while it watches.
//!
//! Rust code holds none, since each that it gets is [pinned](super::Class::pin) or is reached from one that is.

use std::sync::atomic::Ordering::Relaxed;

use gc::CollectionKind;

use super::{MethodArea, module};
use crate::arena::{self, ArenaId, Doomed};
use crate::events::{self, CollectionCause};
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
    classes: WeakList<ClassId>,
    arenas: WeakList<ArenaId>,
    dead: Vec<ArenaId>,
    /// What has joined `dead` since the last batch.
    dead_bytes: usize,
    /// The size of the unloadable arenas after the last full collection.
    surviving_bytes: usize,
}

/// Things that each last as long as an object, their anchor, which the list does not keep alive.
struct WeakList<T> {
    all: Vec<(T, Unrooted)>,
    /// How many have been through a collection, so that only a full one can find them dead.
    settled: usize,
}

impl<T> Default for WeakList<T> {
    fn default() -> Self {
        WeakList { all: Vec::new(), settled: 0 }
    }
}

impl<T> WeakList<T> {
    fn take_dead(&mut self, full: bool, is_live: impl Fn(Unrooted) -> bool) -> Vec<T> {
        let first = if full { 0 } else { self.settled };
        let dead = self.all.extract_if(first.., |(_, anchor)| !is_live(*anchor)).map(|(thing, _)| thing).collect();
        self.settled = self.all.len();
        dead
    }
}

impl Unloading {
    pub(crate) fn add_class(&mut self, class: ClassId) {
        self.classes.all.push((class, class.unrooted_mirror()));
    }

    /// Frees `arena` once `anchor` is dead, or soon if there is none.
    pub(crate) fn add_arena(&mut self, arena: ArenaId, anchor: Option<Unrooted>) {
        match anchor {
            Some(anchor) => self.arenas.all.push((arena, anchor)),
            None => {
                self.dead_bytes += arena.unloadable_bytes();
                self.dead.push(arena);
            }
        }
    }

    pub(crate) fn has_classes(&self) -> bool {
        !self.classes.all.is_empty()
    }
}

impl MethodArea {
    /// Deals with what the collection that has just ended found dead.
    pub(crate) fn unload(&self, world: &StoppedWorld, full: bool, is_live: impl Fn(Unrooted) -> bool) {
        let mut state = self.unloading.lock();
        let classes = state.classes.take_dead(full, &is_live);
        for class in &classes {
            class.mirror.set(None);
            self.unloaded.fetch_add(usize::from(!class.is_array()), Relaxed);
        }
        for arena in state.arenas.take_dead(full, &is_live) {
            state.add_arena(arena, None);
        }
        let is_due = full || state.dead_bytes >= BATCH_BYTES || vm().options.heap.stress_bytes.is_some();
        if is_due && !state.dead.is_empty() && !events::is_watching() {
            state.dead_bytes = 0;
            free(Doomed::new(state.dead.drain(..)), world);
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
        let is_full = || arena::bytes_taken() + class_bytes + RESERVE_BYTES > arena::addresses().len();
        if is_crowded() {
            heap::collect_if(thread, CollectionKind::Full, CollectionCause::Metadata, is_crowded);
        }
        if is_full() {
            heap::collect_if(thread, CollectionKind::FullClearingSoft, CollectionCause::Metadata, is_full);
        }
        if is_full() { Err(heap::throw_past_limit(thread, "Metaspace")) } else { Ok(()) }
    }
}

fn free(doomed: Doomed, world: &StoppedWorld) {
    if doomed.is_empty() {
        return;
    }
    vm().interpreter.forget(world, &doomed);
    vm().compiler.iter().for_each(|compiler| compiler.forget(&doomed));
    vm().linker.forget(&doomed);
    module::forget(&doomed);
    // SAFETY: by the module's invariant.
    unsafe { doomed.free() };
}
