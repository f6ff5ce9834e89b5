//! Freeing the arenas of classes that have been unloaded.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::{Arena, ArenaId, Id, chunks, tables};

/// The size of all arenas that can be freed.
pub(super) static UNLOADABLE_BYTES: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn unloadable_bytes() -> usize {
    UNLOADABLE_BYTES.load(Relaxed)
}

/// What an arena that can be freed has to remember.
#[derive(Default)]
pub(super) struct Inventory {
    chunks: Vec<Range<usize>>,
    /// The records that own memory outside the arena.
    owners: Vec<Records>,
}

struct Records {
    start: u32,
    count: u32,
    drop: unsafe fn(usize, usize),
}

impl Inventory {
    pub(super) fn add_chunk(&mut self, chunk: Range<usize>) {
        UNLOADABLE_BYTES.fetch_add(chunk.len(), Relaxed);
        self.chunks.push(chunk);
    }

    /// Notes that `count` initialised `T`s lie at `start`.
    pub(super) fn add_records<T>(&mut self, start: u32, count: u32) {
        // SAFETY: `UnloadedRecords::free` calls it once, for these records.
        let drop = |start, count| unsafe { std::ptr::slice_from_raw_parts_mut(start as *mut T, count).drop_in_place() };
        self.owners.push(Records { start, count, drop });
    }
}

impl Arena {
    pub(crate) fn is_unloadable(&self) -> bool {
        self.state.lock().inventory.is_some()
    }

    pub(crate) fn unloadable_bytes(&self) -> usize {
        self.state.lock().inventory.iter().flat_map(|inventory| &inventory.chunks).map(Range::len).sum()
    }
}

/// Records that are about to be freed. Whoever holds an id of one must forget it, since its address will name another.
pub struct UnloadedRecords {
    /// By address.
    chunks: Vec<(Range<usize>, ArenaId)>,
}

impl UnloadedRecords {
    pub(crate) fn new(dead: impl Iterator<Item = ArenaId>) -> UnloadedRecords {
        let mut chunks = Vec::new();
        for arena in dead {
            let inventory = &arena.state.lock().inventory;
            chunks.extend(inventory.iter().flat_map(|it| &it.chunks).map(|chunk| (chunk.clone(), arena)));
        }
        chunks.sort_unstable_by_key(|(chunk, _)| chunk.start);
        UnloadedRecords { chunks }
    }

    /// Whether `id` is one of them. It is not dereferenced.
    pub fn has<T>(&self, id: Id<T>) -> bool {
        let address = id.bits() as usize;
        // Most ids are those of the JDK's classes, which come first.
        if self.chunks.first().is_none_or(|(first, _)| address < first.start) {
            return false;
        }
        let nearest = self.chunks.get(self.chunks.partition_point(|(chunk, _)| chunk.end <= address));
        nearest.is_some_and(|(chunk, _)| chunk.contains(&address))
    }

    /// # Safety
    /// The world is stopped. No id of these records will be used again, unless an [`IdTable`](super::IdTable) has it.
    pub(crate) unsafe fn free(self) {
        if self.chunks.is_empty() {
            return;
        }
        tables::tell_all(&self);
        for (chunk, arena) in &self.chunks {
            UNLOADABLE_BYTES.fetch_sub(chunk.len(), Relaxed);
            for Records { start, count, drop } in
                arena.state.lock().inventory.take().into_iter().flat_map(|it| it.owners)
            {
                // SAFETY: the inventory listed them once, and has been taken.
                unsafe { drop(start as usize, count as usize) };
            }
        }
        // SAFETY: by this function's contract.
        unsafe { chunks::give_back(&self.chunks.into_iter().map(|(chunk, _)| chunk).collect::<Vec<_>>()) };
    }
}
