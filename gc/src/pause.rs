//! One collection, from the roots to the sweep, while the world is stopped.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::cycle::Cycle;
use crate::heap::{Heap, Pins, State};
use crate::model::{ObjectModel, Strength};
use crate::policy::{CollectionKind, Survivors, YoungReport};
use crate::reference::Ref;
use crate::roots::{Marker, Needed};
use crate::space::{Evacuation, Moves, Space};
use crate::tables::Tables;
use crate::trace::trace;
use crate::verify::verify;
use crate::{os, remembered};

/// Giving memory back takes a while, so a pause that is meant to be short gives no more than this.
const MAX_TRIM_BYTES: usize = 32 << 20;

/// What a collection did. Ask it about objects before anything more is allocated.
pub struct Collection<'heap> {
    /// It may differ from what was asked for.
    pub kind: CollectionKind,
    /// The reference objects that are to be enqueued, where they are now. All but the final ones have been cleared.
    pub pending: Vec<(Ref, Strength)>,
    pub used_before: usize,
    pub used_after: usize,
    pub committed: usize,
    /// The survivors that stay young, and those that were young and are now old.
    pub aged_bytes: usize,
    pub promoted_bytes: usize,
    /// How long it took, verification apart.
    pub duration: Duration,
    tables: &'heap Tables,
    moves: Option<Moves>,
}

impl Collection<'_> {
    /// Where the object that was at `object` is now, or `None` if it has died.
    #[inline]
    pub fn survivor(&self, object: Ref) -> Option<Ref> {
        match &self.moves {
            None if self.tables.marks().is_marked(object.address()) => Some(object),
            Some(moves) if moves.was_live(object) => Some(moves.destination(object).unwrap_or(object)),
            _ => None,
        }
    }

    /// Whether a `survivor` is old, so that only a collection that [frees old objects](CollectionKind::frees_old) can
    /// find it dead or move it.
    #[inline]
    pub fn is_old(&self, survivor: Ref) -> bool {
        !self.tables.aged.is_marked(survivor.address())
    }

    pub fn moved_objects(&self) -> usize {
        self.moves.as_ref().map_or(0, Moves::count)
    }

    pub fn moved_bytes(&self) -> usize {
        self.moves.as_ref().map_or(0, |moves| moves.bytes)
    }
}

impl Heap {
    /// Frees what the roots do not reach. `roots` is called once, to report them. Neither it nor `model` may
    /// allocate from this heap.
    ///
    /// # Safety
    /// No other thread uses the heap's objects or allocates until this returns. Every [`Tlab`](crate::Tlab) that this heap
    /// has filled is retired. Every object has its header, every store of a reference has passed the
    /// [barrier](crate::write_barrier), and every root is an object of this heap. Afterwards, an address that was neither a
    /// root nor [pinned](Heap::pin) is used only through [`Collection::survivor`].
    pub unsafe fn collect(
        &self,
        kind: CollectionKind,
        model: &impl ObjectModel,
        roots: impl FnOnce(&mut Marker<'_>),
    ) -> Collection<'_> {
        let state = &mut *self.state.lock();
        let cycle = &mut *self.cycle.lock();
        if self.config.verify {
            verify(&state.space, &self.tables, model, "before");
        }
        let collection = Collection {
            kind,
            pending: Vec::new(),
            used_before: self.usage().used,
            used_after: 0,
            committed: 0,
            aged_bytes: 0,
            promoted_bytes: 0,
            duration: Duration::ZERO,
            tables: &self.tables,
            moves: None,
        };
        let mut pause = Pause { heap: self, model, state, cycle, started: Moment::now(), collection };
        if kind < CollectionKind::Full {
            pause.collect_young(roots);
        } else {
            pause.collect_all(roots);
        }
        pause.end()
    }
}

struct Pause<'a, 'heap, M> {
    heap: &'heap Heap,
    model: &'a M,
    state: &'a mut State,
    cycle: &'a mut Option<Cycle>,
    started: Moment,
    collection: Collection<'heap>,
}

impl<'heap, M: ObjectModel> Pause<'_, 'heap, M> {
    fn collect_young(&mut self, roots: impl FnOnce(&mut Marker<'_>)) {
        let asked = self.collection.kind;
        let starts_cycle = asked == CollectionKind::StartMarking && self.cycle.is_none();
        let was_dry = self.cycle.as_ref().is_some_and(Cycle::is_dry);
        let needed = match self.cycle {
            Some(_) => Needed::Changed,
            None if starts_cycle => Needed::All,
            None => Needed::Young,
        };
        if starts_cycle {
            *self.cycle = Some(Cycle::new(&self.state.space, self.heap.config.stress_marking));
        }
        self.trace_young(needed, roots);
        self.collection.kind = CollectionKind::Young;
        if starts_cycle {
            self.collection.kind = CollectionKind::StartMarking;
            self.state.policy.record_marking_start();
        } else if asked == CollectionKind::Remark || was_dry {
            self.try_remark(asked == CollectionKind::Remark);
        }
    }

    fn trace_young(&mut self, needed: Needed, roots: impl FnOnce(&mut Marker<'_>)) {
        let Heap { config, tables, .. } = self.heap;
        let State { space, policy, resumed, .. } = self.state;
        let ages = self.cycle.is_none() && policy.ages();
        let mut report = YoungReport {
            allocated_bytes: space.new_bytes,
            aged_bytes: space.aged_bytes,
            has_aged: ages,
            ..<_>::default()
        };
        let old_before = space.kept.bytes - space.aged_bytes;

        space.unmark_aged(tables);
        let mut roots = Marker::gather(space, tables, needed, config.verify, roots);
        if let Some(cycle) = self.cycle {
            cycle.add_roots(roots.iter().copied(), space);
        }
        let gathered = Moment::now();
        let cards = remembered::DirtyCards { space, tables, model: self.model, ages, threads: config.marking_threads };
        space.remembered = cards.scan(self.cycle.as_mut(), &mut roots);
        let verdicts = trace(roots, self.model, tables.marks(), false, config.marking_threads);
        // Only this much of the pause is spread thinner by a larger Eden.
        report.ratio = Moment::ratio([*resumed, self.started, Moment::now()]);
        if let Some(cycle) = self.cycle {
            // The user is about to hold on to these.
            let pending = verdicts.pending.iter().map(|&(reference, _)| reference);
            cycle.add_roots(pending.chain(verdicts.resurrected), space);
        }
        if config.verify {
            space.poison_dead(tables.marks());
        }
        space.sweep_young(tables, ages);

        report.ran = self.started.clock - resumed.clock;
        report.variable_time = gathered.time_until(Moment::now());
        report.promoted_bytes = space.kept.bytes - space.aged_bytes - old_before;
        report.waiting_cleanups = verdicts.waiting_cleanups;
        policy.record_young(survivors(space), report);
        self.collection.pending = verdicts.pending;
        self.collection.promoted_bytes = report.promoted_bytes;
    }

    /// Ends the cycle, unless that would make the pause long. Each failure makes the next attempt more patient.
    fn try_remark(&mut self, at_any_cost: bool) {
        let Heap { config, tables, .. } = self.heap;
        let State { space, policy, .. } = self.state;
        let Some(cycle) = self.cycle else { return };
        cycle.attempts += 1;
        let deadline = Instant::now() + config.pause_goal / 8 * cycle.attempts;
        let is_drained = cycle.drain(tables, self.model, if at_any_cost { None } else { Some(deadline) });
        let Some(cycle) = self.cycle.take_if(|_| is_drained) else { return };
        let unlent_bytes = space.unlent_bytes();
        self.collection.pending.extend(cycle.finish(space, tables, self.model, config.verify));
        self.collection.kind = CollectionKind::Remark;
        policy.record_remark(survivors(space), unlent_bytes.min(space.scattered_bytes()));
    }

    fn collect_all(&mut self, roots: impl FnOnce(&mut Marker<'_>)) {
        let Heap { config, tables, .. } = self.heap;
        let space = &mut self.state.space;
        if self.cycle.take().is_some() {
            tables.reached().reset(space.pages.frontier_address());
        }
        let unlent_bytes = space.unlent_bytes();
        let mut pins = Marker::gather(space, tables, Needed::All, config.verify, roots);
        tables.cards.clean(space.pages.frontier_address(), |_| ());
        space.unmark_all(tables);
        let clears_soft = self.collection.kind == CollectionKind::FullClearingSoft;
        self.collection.pending =
            trace(pins.clone(), self.model, tables.marks(), clears_soft, config.marking_threads).pending;
        if config.verify {
            space.poison_dead(tables.marks());
        }
        space.sweep_all(tables);

        if let Some(which) = self.evacuation(unlent_bytes) {
            let Pins { old, recent } = &*self.heap.pins.lock();
            pins.extend(old.iter().chain(recent).filter(|pin| tables.marks().is_marked(pin.address())));
            if self.model.has_fixed_targets() {
                let add_targets = |object| self.model.visit_fixed_targets(object, &mut |target| pins.push(target));
                self.state.space.for_each_object(tables.marks(), add_targets);
            }
            pins.sort_unstable();
            let moves = self.state.space.evacuate(which, &pins, tables, self.model, config.verify);
            for (reference, _) in &mut self.collection.pending {
                *reference = moves.destination(*reference).unwrap_or(*reference);
            }
            self.collection.moves = Some(moves);
        }
        self.state.policy.record_full(survivors(&self.state.space));
    }

    /// Free cells are no waste while the program refills them. But it had left `unlent_bytes` alone since the last collection.
    fn evacuation(&self, unlent_bytes: usize) -> Option<Evacuation> {
        let State { space, policy, .. } = &*self.state;
        if self.heap.config.stress_moving {
            Some(Evacuation::Stress)
        } else if self.collection.kind == CollectionKind::FullClearingSoft && space.pages.is_sprawling() {
            Some(Evacuation::Downwards)
        } else if self.collection.kind >= CollectionKind::Compacting {
            Some(Evacuation::Tight)
        } else if policy.is_worth_moving(unlent_bytes.min(space.scattered_bytes()), space.kept.bytes) {
            Some(Evacuation::Sparse)
        } else {
            None
        }
    }

    fn end(self) -> Collection<'heap> {
        let Pause { heap, state, cycle, mut collection, .. } = self;
        sweep_pins(&mut heap.pins.lock(), &collection);
        let pages = &mut state.space.pages;
        let mut keep_bytes = state.policy.reserve_bytes();
        if collection.kind < CollectionKind::Full {
            keep_bytes = keep_bytes.max(pages.idle_bytes().saturating_sub(MAX_TRIM_BYTES));
        }
        pages.trim(keep_bytes.min(heap.config.max_bytes.saturating_sub(pages.used_bytes())));
        let reached = cycle.as_ref().map_or(0, |cycle| cycle.reached);
        let quota = if cycle.is_some() { state.policy.marking_quota(reached) } else { 0 };
        state.marking_schedule = reached..reached + quota;
        heap.marking_done.store(reached, Relaxed);
        collection.duration = self.started.clock.elapsed();

        if heap.config.verify {
            verify(&state.space, &heap.tables, self.model, "after");
        }
        state.resumed = Moment::now();
        heap.publish(state);
        collection.used_after = heap.usage().used;
        collection.committed = heap.usage().committed;
        collection.aged_bytes = state.space.aged_bytes;
        collection
    }
}

fn survivors(space: &Space) -> Survivors {
    Survivors { objects: space.kept.objects, bytes: space.kept.bytes, footprint: space.pages.used_bytes() }
}

fn sweep_pins(Pins { old, recent }: &mut Pins, collection: &Collection) {
    recent.retain(|&pin| collection.survivor(pin).is_some());
    let was_full = old.len() + recent.len() > old.capacity();
    old.extend(recent.extract_if(.., |pin| collection.is_old(*pin)));
    if collection.kind.frees_old() {
        old.retain(|&pin| collection.survivor(pin).is_some());
    }
    // An object may be pinned again and again.
    if was_full {
        old.sort_unstable();
        old.dedup();
        old.reserve(old.len());
    }
}

/// A time by the clock, and by the processor time that the process has had.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    clock: Instant,
    processor: Duration,
}

impl Moment {
    pub(crate) fn now() -> Moment {
        Moment { clock: Instant::now(), processor: os::processor_time() }
    }

    /// Without what was spent waiting for a processor, as far as that can be told.
    fn time_until(self, later: Moment) -> Duration {
        let by_clock = later.clock - self.clock;
        let worked = later.processor.saturating_sub(self.processor);
        if worked.is_zero() { by_clock } else { by_clock.min(worked) }
    }

    /// How many times as long the program ran as the tracing that followed. On a busy machine a pause may be spent
    /// waiting for a processor, which no larger Eden would help.
    fn ratio([resumed, stopped, traced]: [Moment; 3]) -> f64 {
        let ran = stopped.clock - resumed.clock;
        let worked = stopped.processor.saturating_sub(resumed.processor).min(ran);
        let by_clock = ran.div_duration_f64(traced.clock - stopped.clock);
        // Some kernels count processor time only in ticks.
        let tracing = Some(traced.processor.saturating_sub(stopped.processor)).filter(|time| !time.is_zero());
        tracing.map_or(by_clock, |tracing| by_clock.max(worked.div_duration_f64(tracing)))
    }
}
