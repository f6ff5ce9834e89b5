//! When to collect, how thoroughly, and how much free memory to hold on to. It sees sizes and times only.
//!
//! - Each marking of the whole heap sets a *target* for its size: what survived, and as much again as *headroom*.
//! - A collection is due once *Eden*, a budget of bytes, has been allocated. Eden doubles while tracing takes a
//!   noticeable share of the time and shrinks while it takes next to none, within what is left of the headroom.
//! - It is a full one when a young one would be likely to leave less than a quarter of the headroom.
//! - A *large* heap is marked concurrently instead, and its Eden is also held to what keeps a pause short.

use std::fmt;
use std::time::Duration;

use crate::config::Config;
use crate::os;

const MIN_EDEN_BYTES: usize = 4 << 20;
const MIN_HEADROOM_BYTES: usize = 32 << 20;
/// Eden grows when the program ran for less than this many times as long as the tracing that followed.
const GROW_BELOW_RATIO: f64 = 25.0;
/// Eden shrinks towards the size at which the program runs for this many times as long, by half at most.
const SHRINK_ABOVE_RATIO: f64 = 100.0;
/// Under stress, one collection in this many looks at the whole heap.
const STRESS_FULL_PERIOD: u64 = 8;
/// Marking this many objects takes tens of milliseconds, which makes a heap large.
const LARGE_HEAP_OBJECTS: usize = 3 << 20;
/// While ageing does not pay, it is tried again after ever more collections, up to this many.
const MAX_AGEING_BREAK: u32 = 32;
/// About what marking costs, for deciding whether the program has earned it.
const COST_OF_OBJECT: Duration = Duration::from_nanos(20);
const COST_OF_PAUSE: Duration = Duration::from_millis(2);

/// How thorough a collection is, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CollectionKind {
    /// Traces only the young objects, and keeps all that are old.
    Young,
    /// A young one that also starts concurrent marking, unless that is under way.
    StartMarking,
    /// A young one that also ends concurrent marking, if that is under way. Any young one may turn out to be this.
    Remark,
    /// Traces everything, and moves objects if that pays.
    Full,
    /// Traces everything, and frees as many blocks as moving objects can.
    Compacting,
    /// The same, and lets no soft reference keep its referent.
    FullClearingSoft,
}

impl CollectionKind {
    /// Whether it can find an old object dead.
    pub fn frees_old(self) -> bool {
        self >= CollectionKind::Remark
    }
}

impl fmt::Display for CollectionKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            CollectionKind::Young => "Young",
            CollectionKind::StartMarking => "Young (Concurrent Start)",
            CollectionKind::Remark => "Remark",
            CollectionKind::Full => "Full",
            CollectionKind::Compacting => "Full (compacting)",
            CollectionKind::FullClearingSoft => "Full (clearing soft references)",
        })
    }
}

/// What a collection left.
#[derive(Clone, Copy, Default)]
pub(crate) struct Survivors {
    pub(crate) objects: usize,
    /// Their size.
    pub(crate) bytes: usize,
    /// The size of the blocks and pages that they lie in.
    pub(crate) footprint: usize,
}

/// How a young collection went.
#[derive(Clone, Copy, Default)]
pub(crate) struct YoungReport {
    /// For how long the program had run before it, and how many times as long as its tracing that was.
    pub(crate) ran: Duration,
    pub(crate) ratio: f64,
    pub(crate) allocated_bytes: usize,
    /// The part of the pause that a smaller Eden would shorten.
    pub(crate) variable_time: Duration,
    /// The objects that were aged before, and how many bytes of all kinds it made old.
    pub(crate) aged_bytes: usize,
    pub(crate) promoted_bytes: usize,
    pub(crate) has_aged: bool,
    pub(crate) waiting_cleanups: usize,
}

pub(crate) struct Policy {
    config: Config,
    /// The size that Eden would have if there were room.
    wanted_eden_bytes: usize,
    /// The size at which a pause would take half of the goal, which leaves room for one that is unlike the last.
    prompt_eden_bytes: usize,
    eden_bytes: usize,
    /// How much the next young collection is expected to add to the survivors.
    promotion_bytes: usize,
    latest: Survivors,
    after_full: Survivors,
    collections: u64,
    /// How many more collections will make new objects old at once, and how many the next such break will last.
    ageing_break: u32,
    next_ageing_break: u32,
    /// The cleaners and finalizers that have survived since the last full marking, and for how long the program has run.
    waiting_cleanups: usize,
    ran_since_full: Duration,
    /// What there was when the concurrent marking in progress began.
    marking_from: Option<Survivors>,
    /// By how much the survivors grew during the last one.
    growth_while_marking: Option<usize>,
    /// Whether that has left so many free cells unused that only moving objects helps.
    is_fragmented: bool,
}

impl Policy {
    pub(crate) fn new(config: Config) -> Policy {
        let mut policy = Policy {
            config,
            wanted_eden_bytes: 0,
            prompt_eden_bytes: usize::MAX,
            eden_bytes: 0,
            promotion_bytes: 0,
            latest: Survivors::default(),
            after_full: Survivors::default(),
            collections: 0,
            ageing_break: 0,
            next_ageing_break: 1,
            waiting_cleanups: 0,
            ran_since_full: Duration::ZERO,
            marking_from: None,
            growth_while_marking: None,
            is_fragmented: false,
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
        if self.config.stress_moving {
            return CollectionKind::Compacting;
        }
        if self.marking_from.is_some() {
            return CollectionKind::Young;
        }
        let outgrown = request.saturating_add(self.promotion_bytes + self.runway_bytes()) > self.room_bytes();
        // Blocks that are nearly empty can fill the heap although their objects do not.
        let cramped = self.latest.footprint > self.after_full.footprint.midpoint(self.config.max_bytes);
        let stressed = self.config.stress_bytes.is_some() && (self.collections + 1).is_multiple_of(STRESS_FULL_PERIOD);
        let hurried = self.config.stress_marking && (self.collections + 1).is_multiple_of(STRESS_FULL_PERIOD / 2);
        if outgrown || cramped || stressed || hurried || self.is_cleaning_due() {
            self.thorough_kind()
        } else {
            CollectionKind::Young
        }
    }

    /// How to find the dead among the old objects.
    pub(crate) fn thorough_kind(&self) -> CollectionKind {
        let is_concurrent = self.config.stress_marking || self.is_large() && !self.is_fragmented;
        if is_concurrent { CollectionKind::StartMarking } else { CollectionKind::Full }
    }

    /// One processor would only take turns between the program and the tracer, which is dearer than stopping.
    fn is_large(&self) -> bool {
        self.latest.objects >= LARGE_HEAP_OBJECTS && os::processors() > 1
    }

    /// How much of the headroom should be left when a marking of the whole heap begins.
    fn runway_bytes(&self) -> usize {
        let headroom = self.headroom_bytes();
        if !self.is_large() {
            return headroom / 4;
        }
        self.growth_while_marking.unwrap_or(headroom / 2).clamp(headroom / 4, headroom / 2)
    }

    /// An old cleaner may hold a file or memory that the heap knows nothing of. So the more there are, the sooner the heap
    /// is marked for their sake alone, but that never takes more than 2% of the time.
    fn is_cleaning_due(&self) -> bool {
        let Some(patience) = 5000usize.checked_div(self.waiting_cleanups) else { return false };
        let cost = COST_OF_PAUSE + COST_OF_OBJECT * self.latest.objects as u32;
        self.ran_since_full > cost * patience.max(50) as u32
    }

    /// Whether the next young collection lets new objects stay young.
    pub(crate) fn ages(&self) -> bool {
        self.ageing_break == 0
    }

    /// Whether free cells of this size, which the program has had no use for and moving would free, are worth it.
    pub(crate) fn is_worth_moving(&self, stranded_bytes: usize, live_bytes: usize) -> bool {
        stranded_bytes > self.headroom_for(live_bytes).min(live_bytes.max(MIN_HEADROOM_BYTES)) / 3
    }

    pub(crate) fn record_young(&mut self, survivors: Survivors, report: YoungReport) {
        self.promotion_bytes = survivors.bytes.saturating_sub(self.latest.bytes);
        self.waiting_cleanups += report.waiting_cleanups;
        self.ran_since_full += report.ran;
        self.judge_ageing(report);
        let mut wanted = self.wanted_eden_bytes;
        // One that was asked for early says little about a whole Eden.
        if report.allocated_bytes >= self.budget() / 2 {
            if report.ratio < GROW_BELOW_RATIO {
                wanted *= 2;
            } else if report.ratio > SHRINK_ABOVE_RATIO {
                wanted = (wanted as f64 * (SHRINK_ABOVE_RATIO / report.ratio).max(0.5)) as usize;
            }
            let scale = (self.config.pause_goal / 2).div_duration_f64(report.variable_time);
            // It falls at once, and rises slowly.
            let ceiling = self.prompt_eden_bytes.max(MIN_EDEN_BYTES).saturating_add(self.prompt_eden_bytes / 4);
            self.prompt_eden_bytes = ceiling.min((report.allocated_bytes as f64 * scale) as usize);
        }
        self.collections += 1;
        self.latest = survivors;
        self.resize_eden(wanted);
    }

    /// Ageing traces survivors twice. That is wasted if there are many, and most survive again.
    fn judge_ageing(&mut self, report: YoungReport) {
        self.ageing_break = self.ageing_break.saturating_sub(1);
        if !report.has_aged || report.aged_bytes == 0 {
            return;
        }
        if report.promoted_bytes > report.aged_bytes / 4 * 3 && report.promoted_bytes > self.eden_bytes / 64 {
            self.next_ageing_break = MAX_AGEING_BREAK.min(2 * self.next_ageing_break);
            self.ageing_break = self.next_ageing_break;
        } else {
            self.next_ageing_break = 1;
        }
    }

    /// Comes after [`Policy::record_young`].
    pub(crate) fn record_marking_start(&mut self) {
        self.marking_from = Some(self.latest);
        self.resize_eden(self.wanted_eden_bytes);
    }

    /// Comes after [`Policy::record_young`]. The program had had no use for `stranded_bytes` of free cells.
    pub(crate) fn record_remark(&mut self, survivors: Survivors, stranded_bytes: usize) {
        self.growth_while_marking = self.marking_from.map(|start| self.latest.bytes.saturating_sub(start.bytes));
        // Marking starts early, and so ends with up to half of the headroom unused.
        let is_fragmented = stranded_bytes > self.headroom_bytes().max(self.headroom_for(survivors.bytes)) / 4 * 3;
        self.record_whole_heap(survivors);
        self.is_fragmented = is_fragmented;
    }

    pub(crate) fn record_full(&mut self, survivors: Survivors) {
        // The expectation fades, so that young collections are tried again.
        self.promotion_bytes -= self.promotion_bytes / 8;
        self.collections += 1;
        self.record_whole_heap(survivors);
    }

    fn record_whole_heap(&mut self, survivors: Survivors) {
        self.after_full = survivors;
        self.latest = survivors;
        self.waiting_cleanups = 0;
        self.ran_since_full = Duration::ZERO;
        self.marking_from = None;
        self.is_fragmented = false;
        self.resize_eden(self.wanted_eden_bytes);
    }

    /// Pacing: how many more objects concurrent marking must reach while the next Eden is allocated, if it is to end before
    /// the heap has outgrown its target. It has `reached` so many.
    pub(crate) fn marking_quota(&self, reached: usize) -> usize {
        if self.config.stress_marking {
            return self.latest.objects / 3;
        }
        // At worst, everything is alive.
        let objects_left = self.latest.objects.saturating_sub(reached);
        let edens_left = self.room_bytes() / self.promotion_bytes.max(1);
        objects_left / edens_left.max(1)
    }

    /// Stretches this Eden around a large object, which would otherwise be made old by the very next allocation.
    pub(crate) fn admit(&mut self, bytes: usize) {
        self.eden_bytes = self.eden_bytes.max(bytes + MIN_EDEN_BYTES / 2);
    }

    /// For a program that has gone idle.
    pub(crate) fn shrink_eden(&mut self) {
        self.resize_eden(0);
    }

    /// How much free memory may be needed before the next full collection, and so is not worth giving back.
    pub(crate) fn reserve_bytes(&self) -> usize {
        let overshoot = if self.is_large() { self.headroom_bytes() / 4 } else { 0 };
        self.room_bytes().max(self.eden_bytes) + overshoot
    }

    fn headroom_bytes(&self) -> usize {
        self.headroom_for(self.after_full.bytes)
    }

    fn headroom_for(&self, live: usize) -> usize {
        let target = (live + live.max(MIN_HEADROOM_BYTES)).clamp(self.config.initial_bytes, self.config.max_bytes);
        // An overdraft can take what is live past the maximum.
        target.saturating_sub(live)
    }

    /// What is left of the headroom. Concurrent marking may go a quarter past it, but must end well before the maximum.
    fn room_bytes(&self) -> usize {
        let headroom = self.headroom_bytes();
        let mut limit = self.after_full.bytes + headroom;
        if self.marking_from.is_some() {
            let spare = self.config.max_bytes.saturating_sub(self.after_full.bytes);
            limit = self.after_full.bytes + (headroom + headroom / 4).min(spare - spare / 8);
        }
        limit.saturating_sub(self.latest.bytes)
    }

    fn resize_eden(&mut self, wanted: usize) {
        self.wanted_eden_bytes = wanted.min(self.headroom_bytes()).max(self.config.initial_bytes / 3);
        if self.is_large() {
            self.wanted_eden_bytes = self.wanted_eden_bytes.min(self.prompt_eden_bytes);
        }
        self.wanted_eden_bytes = self.wanted_eden_bytes.max(MIN_EDEN_BYTES);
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
        let survivors = Survivors { objects: mebibytes, bytes, footprint: bytes };
        let report = YoungReport { ratio: ratio.into(), allocated_bytes: policy.budget(), ..YoungReport::default() };
        if kind == Young { policy.record_young(survivors, report) } else { policy.record_full(survivors) }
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
    fn ageing_pauses_for_ever_longer_while_the_aged_survive() {
        let mut policy = with_live(100);
        let mut ages_after = |promoted_bytes| {
            let report = YoungReport { aged_bytes: MIB, promoted_bytes, has_aged: policy.ages(), ..<_>::default() };
            policy.record_young(policy.latest, report);
            policy.ages()
        };
        assert_eq!([MIB / 2, MIB, MIB, MIB].map(&mut ages_after), [true, false, false, true]);
        assert_eq!([MIB; 5].map(&mut ages_after), [false, false, false, false, true]);
        assert!(ages_after(0));
    }

    #[test]
    fn many_old_cleaners_bring_a_full_collection_sooner_than_few() {
        let due_after = |waiting_cleanups, millis| {
            let mut policy = with_live(100);
            let report = YoungReport { waiting_cleanups, ran: Duration::from_millis(millis), ..<_>::default() };
            policy.record_young(policy.latest, report);
            policy.due(16)
        };
        assert_eq!([due_after(0, 100_000), due_after(2, 1000), due_after(100_000, 50)], [Young; 3]);
        assert_eq!([due_after(2, 10_000), due_after(100, 200)], [Full; 2]);
    }

    #[test]
    fn marking_is_hurried_as_the_room_runs_out() {
        let mut policy = with_live(100);
        record(&mut policy, Young, 150, 50);
        policy.record_marking_start();
        let quotas = [160, 170, 180, 190, 200, 210, 220].map(|mebibytes| {
            record(&mut policy, Young, mebibytes, 50);
            policy.marking_quota(100)
        });
        assert_eq!(quotas, [10, 14, 20, 30, 50, 110, 120]);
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
