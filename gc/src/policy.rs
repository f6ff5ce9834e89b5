//! When to collect, how thoroughly, and how much free memory to hold on to. It sees sizes and times only.
//!
//! - Each full collection sets a *target* for the heap's size: what survived, and as much again as *headroom*.
//! - A collection is due once *Eden*, a budget of bytes, has been allocated. Eden doubles while tracing takes a
//!   noticeable share of the time and shrinks while it takes next to none, within what is left of the headroom.
//! - It is a full one when a young one would be likely to leave less than a quarter of the headroom.

use std::fmt;

use crate::config::Config;

const MIN_EDEN_BYTES: usize = 4 << 20;
const MIN_HEADROOM_BYTES: usize = 32 << 20;
/// Eden grows when the program ran for less than this many times as long as the tracing that followed.
const GROW_BELOW_RATIO: f64 = 25.0;
/// Eden shrinks towards the size at which the program runs for this many times as long, by half at most.
const SHRINK_ABOVE_RATIO: f64 = 100.0;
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
    /// The size that Eden would have if there were room.
    wanted_eden_bytes: usize,
    eden_bytes: usize,
    /// How much the next young collection is expected to keep.
    promotion_bytes: usize,
    latest: Survivors,
    after_full: Survivors,
    collections: u64,
}

impl Policy {
    pub(crate) fn new(config: Config) -> Policy {
        let mut policy = Policy {
            config,
            wanted_eden_bytes: 0,
            eden_bytes: 0,
            promotion_bytes: 0,
            latest: Survivors::default(),
            after_full: Survivors::default(),
            collections: 0,
        };
        policy.resize_eden(0);
        policy
    }

    /// How much may be allocated between two collections.
    pub(crate) fn budget(&self) -> usize {
        self.config.stress_bytes.map_or(self.eden_bytes, |stress| stress.min(self.eden_bytes))
    }

    /// The kind of collection that is due, when `request` bytes are waiting to be allocated.
    pub(crate) fn due(&self, request: usize) -> CollectionKind {
        let outgrown = request.saturating_add(self.promotion_bytes + self.headroom_bytes() / 4) > self.room_bytes();
        // Blocks that are nearly empty can fill the heap although their objects do not.
        let cramped = self.latest.footprint > self.after_full.footprint.midpoint(self.config.max_bytes);
        let stressed = self.config.stress_bytes.is_some() && (self.collections + 1).is_multiple_of(STRESS_FULL_PERIOD);
        if outgrown || cramped || stressed { CollectionKind::Full } else { CollectionKind::Young }
    }

    /// Learns from a collection, before which the program had run for `ratio` times as long as its tracing took.
    pub(crate) fn record(&mut self, kind: CollectionKind, survivors: Survivors, ratio: f64) {
        let mut wanted = self.wanted_eden_bytes;
        if kind == CollectionKind::Young {
            self.promotion_bytes = survivors.bytes - self.latest.bytes;
            if ratio < GROW_BELOW_RATIO {
                wanted *= 2;
            } else if ratio > SHRINK_ABOVE_RATIO {
                wanted = (wanted as f64 * (SHRINK_ABOVE_RATIO / ratio).max(0.5)) as usize;
            }
        } else {
            // The expectation fades, so that young collections are tried again.
            self.promotion_bytes -= self.promotion_bytes / 8;
            self.after_full = survivors;
        }
        self.collections += 1;
        self.latest = survivors;
        self.resize_eden(wanted);
    }

    /// Stretches this Eden around a large object, which would otherwise be made old by the very next allocation.
    pub(crate) fn admit(&mut self, bytes: usize) {
        self.eden_bytes = self.eden_bytes.max(bytes + MIN_EDEN_BYTES / 2);
    }

    /// How much free memory may be needed before the next full collection, and so is not worth giving back.
    pub(crate) fn reserve_bytes(&self) -> usize {
        self.room_bytes().max(self.eden_bytes)
    }

    fn headroom_bytes(&self) -> usize {
        let live = self.after_full.bytes;
        let target = (live + live.max(MIN_HEADROOM_BYTES)).clamp(self.config.initial_bytes, self.config.max_bytes);
        // An overdraft can take what is live past the maximum.
        target.saturating_sub(live)
    }

    /// What is left of the headroom.
    fn room_bytes(&self) -> usize {
        (self.after_full.bytes + self.headroom_bytes()).saturating_sub(self.latest.bytes)
    }

    fn resize_eden(&mut self, wanted: usize) {
        self.wanted_eden_bytes =
            wanted.min(self.headroom_bytes()).max(MIN_EDEN_BYTES).max(self.config.initial_bytes / 3);
        self.eden_bytes = self.wanted_eden_bytes.min(self.room_bytes()).max(MIN_EDEN_BYTES);
    }
}

#[cfg(test)]
mod tests {
    use super::CollectionKind::{Full, Young};
    use super::*;

    const MIB: usize = 1 << 20;

    /// Records a collection that left `mebibytes`, and before which the program ran `ratio` times as long.
    fn record(policy: &mut Policy, kind: CollectionKind, mebibytes: usize, ratio: u32) {
        let bytes = mebibytes * MIB;
        policy.record(kind, Survivors { bytes, footprint: bytes }, ratio.into());
    }

    fn with_live(mebibytes: usize) -> Policy {
        let mut policy = Policy::new(Config::with_max(4096 * MIB));
        record(&mut policy, Full, mebibytes, 1);
        policy
    }

    #[test]
    fn eden_follows_the_cost_of_tracing_within_the_headroom() {
        let mut policy = with_live(100);
        let mut budget_after = |mebibytes, ratio| {
            (0..30).for_each(|_| record(&mut policy, Young, mebibytes, ratio));
            policy.budget() / MIB
        };
        assert_eq!(budget_after(100, 50), 4);
        assert_eq!(budget_after(100, 10), 100);
        assert_eq!(budget_after(160, 10), 40);
        assert_eq!(budget_after(160, 1000), 4);
    }

    #[test]
    fn a_full_collection_is_due_before_the_headroom_is_gone() {
        let mut policy = with_live(100);
        for (mebibytes, due) in [(130, Young), (150, Young), (160, Young), (170, Full)] {
            record(&mut policy, Young, mebibytes, 50);
            assert_eq!(policy.due(16), due, "at {mebibytes} MiB");
        }
        assert_eq!(with_live(100).due(80 * MIB), Full);
    }

    #[test]
    fn young_collections_are_skipped_for_a_while_when_everything_survives() {
        let mut policy = with_live(100);
        record(&mut policy, Young, 200, 1);
        for due in [Full, Full, Young] {
            record(&mut policy, Full, 100, 1);
            assert_eq!(policy.due(16), due);
        }
    }
}
