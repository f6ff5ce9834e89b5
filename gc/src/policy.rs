//! When to collect, how thoroughly, and how much free memory to hold on to. It sees sizes and times only.
//!
//! - A collection is due once *Eden*, a budget of bytes, has been allocated. Eden doubles while young pauses
//!   take a noticeable share of the time, and shrinks while they take next to none.
//! - It is a full one once the old objects have outgrown what the last full one left by a fixed share, or have
//!   taken half of the room that it left below the maximum.

use std::fmt;
use std::time::Duration;

use crate::heap::Config;

const MIN_EDEN_BYTES: usize = 4 << 20;
/// Eden may grow to this, or to half of the old objects if that is more.
const AMPLE_EDEN_BYTES: usize = 32 << 20;
/// Eden grows when the program ran for less than this many times as long as the pause that followed.
const GROW_BELOW_RATIO: u32 = 25;
/// Eden shrinks when the program ran for more than this many times as long.
const SHRINK_ABOVE_RATIO: u32 = 200;
const MIN_OLD_GROWTH_BYTES: usize = 16 << 20;
/// Under stress, one collection in this many is full.
const STRESS_FULL_PERIOD: u64 = 8;

/// How thorough a collection is, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CollectionKind {
    /// Traces only what was allocated since the last collection, and keeps everything older.
    Young,
    /// Traces everything.
    Full,
    /// Traces everything, and lets no soft reference keep its referent.
    FullClearingSoft,
}

impl fmt::Display for CollectionKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            CollectionKind::Young => "Young",
            CollectionKind::Full => "Full",
            CollectionKind::FullClearingSoft => "Full (clearing soft references)",
        })
    }
}

/// What a collection left.
#[derive(Clone, Copy, Default)]
pub(crate) struct Survivors {
    /// The size of the objects.
    pub(crate) bytes: usize,
    /// The size of the blocks and pages that they lie in.
    pub(crate) footprint: usize,
}

pub(crate) struct Policy {
    config: Config,
    eden_bytes: usize,
    latest: Survivors,
    after_full: Survivors,
    collections: u64,
}

impl Policy {
    pub(crate) fn new(config: Config) -> Policy {
        let nothing = Survivors::default();
        let mut policy = Policy { config, eden_bytes: 0, latest: nothing, after_full: nothing, collections: 0 };
        policy.resize_eden(0);
        policy
    }

    /// How much may be allocated between two collections.
    pub(crate) fn budget(&self) -> usize {
        self.config.stress_bytes.map_or(self.eden_bytes, |stress| stress.min(self.eden_bytes))
    }

    /// The kind of collection that is due, when `request` bytes are waiting to be allocated.
    pub(crate) fn due(&self, request: usize) -> CollectionKind {
        let outgrown = self.latest.bytes.saturating_add(request) > self.old_limit();
        let cramped = self.latest.footprint > self.after_full.footprint.midpoint(self.config.max_bytes);
        let stressed = self.config.stress_bytes.is_some() && (self.collections + 1).is_multiple_of(STRESS_FULL_PERIOD);
        if outgrown || cramped || stressed { CollectionKind::Full } else { CollectionKind::Young }
    }

    /// Learns from a collection that took `pause`, after the program had run for `interval`.
    pub(crate) fn record(&mut self, kind: CollectionKind, survivors: Survivors, interval: Duration, pause: Duration) {
        self.collections += 1;
        self.latest = survivors;
        let mut eden_bytes = self.eden_bytes;
        if kind != CollectionKind::Young {
            self.after_full = survivors;
        } else if interval < pause * GROW_BELOW_RATIO {
            eden_bytes *= 2;
        } else if interval > pause * SHRINK_ABOVE_RATIO {
            eden_bytes -= eden_bytes / 8;
        }
        self.resize_eden(eden_bytes);
    }

    /// How much free memory will be needed before the next full collection, and so is not worth giving back.
    pub(crate) fn reserve_bytes(&self) -> usize {
        self.old_limit().saturating_sub(self.latest.bytes) + self.eden_bytes
    }

    fn old_limit(&self) -> usize {
        let live = self.after_full.bytes;
        (live + MIN_OLD_GROWTH_BYTES.max(live / 4 * 3)).max(self.config.initial_bytes.saturating_sub(self.eden_bytes))
    }

    fn resize_eden(&mut self, wanted: usize) {
        let floor = MIN_EDEN_BYTES.max(self.config.initial_bytes / 3);
        let ceiling = AMPLE_EDEN_BYTES.max(self.latest.bytes / 2);
        self.eden_bytes = wanted.min(ceiling).max(floor).min(self.config.max_bytes / 2);
    }
}
