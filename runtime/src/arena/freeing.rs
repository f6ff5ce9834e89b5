//! Freeing the arenas of classes that have been unloaded.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::{Arena, ArenaId, Id, chunks};

/// The size of all arenas that can be freed.
static UNLOADABLE_BYTES: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn unloadable_bytes() -> usize {
    UNLOADABLE_BYTES.load(Relaxed)
}

/// What an arena that can be freed has to remember.
#[derive(Default)]
pub(super) struct Inventory {
    chunks: Vec<Range<usize>>,
    /// The records that own memory outside the arena.
    owners: Vec<Records>,
    needed: Vec<ArenaId>,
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
        // SAFETY: `Doomed::free` calls it once, for these records.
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

    /// Notes that records here cannot be read without those of `other`, as a class's cannot without its superclass's.
    pub(crate) fn needs(&self, other: ArenaId) {
        if !std::ptr::eq(self, &*other)
            && other.is_unloadable()
            && let Some(inventory) = &mut self.state.lock().inventory
            && !inventory.needed.contains(&other)
        {
            inventory.needed.push(other);
        }
    }
}

/// Records that are about to be freed. Whoever holds an id of one must forget it, since its address will name another.
pub struct Doomed {
    /// By address.
    chunks: Vec<(Range<usize>, ArenaId)>,
}

impl Doomed {
    /// Takes from `dead` the arenas that no `words` point into, as an address or an id, and that those left do not need.
    pub(crate) fn choose(dead: &mut Vec<ArenaId>, words: impl Iterator<Item = usize>) -> Doomed {
        let mut doomed = Doomed { chunks: Vec::new() };
        for &arena in dead.iter() {
            let inventory = &arena.state.lock().inventory;
            doomed.chunks.extend(inventory.iter().flat_map(|it| &it.chunks).map(|chunk| (chunk.clone(), arena)));
        }
        doomed.chunks.sort_unstable_by_key(|(chunk, _)| chunk.start);
        let halves = words.flat_map(|word| [word as u32, (word >> u32::BITS) as u32]);
        let mut found: Vec<ArenaId> = halves.filter_map(|half| doomed.arena_at(half)).collect();
        let mut spared = rustc_hash::FxHashSet::default();
        while let Some(arena) = found.pop() {
            if spared.insert(arena) {
                let inventory = &arena.state.lock().inventory;
                found.extend(inventory.iter().flat_map(|it| &it.needed).filter(|&&other| doomed.has(other)));
            }
        }
        dead.retain(|arena| spared.contains(arena));
        doomed.chunks.retain(|(_, arena)| !spared.contains(arena));
        doomed
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.chunks.is_empty()
    }

    /// Whether `id` is one of them. It is not dereferenced.
    pub fn has<T>(&self, id: Id<T>) -> bool {
        self.arena_at(id.bits()).is_some()
    }

    fn arena_at(&self, address: u32) -> Option<ArenaId> {
        let address = address as usize;
        // Most ids are those of the JDK's classes, which come first.
        self.chunks.first().filter(|(first, _)| first.start <= address)?;
        let (chunk, arena) = self.chunks.get(self.chunks.partition_point(|(chunk, _)| chunk.end <= address))?;
        chunk.contains(&address).then_some(*arena)
    }

    /// # Safety
    /// No id of these records will be used again.
    pub(crate) unsafe fn free(self) {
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
