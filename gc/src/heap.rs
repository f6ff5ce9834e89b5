//! The heap as its user sees it: creation, the slow path of allocation, and collections.
//!
//! Nothing here stops threads or finds roots, and no collection starts unless the user starts it.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{error, fmt, io};

use parking_lot::Mutex;

use crate::address_map::OBJECTS;
use crate::cards::Cards;
use crate::config::Config;
use crate::marks::Marks;
use crate::model::{ObjectModel, Strength};
use crate::os;
use crate::pages::Pages;
use crate::policy::{CollectionKind, Policy, Survivors};
use crate::reference::Ref;
use crate::roots::Marker;
use crate::size_class::SizeClass;
use crate::space::Space;
use crate::tlab::{self, Tlab};
use crate::trace::trace;
use crate::verify::verify;

/// The largest heap that 32-bit references can span.
pub const MAX_HEAP_BYTES: usize = OBJECTS.end - OBJECTS.start;
/// Room for a block of each size class.
const MIN_HEAP_BYTES: usize = 2 << 20;

/// A heap of objects that never move, shared by all threads.
pub struct Heap {
    config: Config,
    pub(crate) marks: Marks,
    cards: Cards,
    pub(crate) state: Mutex<State>,
    /// Copies of figures in `state`, which can be read during a collection.
    used: AtomicUsize,
    committed: AtomicUsize,
}

pub(crate) struct State {
    pub(crate) space: Space,
    policy: Policy,
    /// When the last collection ended.
    resumed: Moment,
}

/// A time by the clock, and by the processor time that the process has had.
#[derive(Clone, Copy)]
struct Moment {
    clock: Instant,
    processor: Duration,
}

impl Moment {
    fn now() -> Moment {
        Moment { clock: Instant::now(), processor: os::processor_time() }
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

/// Whether an allocation may exceed what the policy allows between two collections.
#[derive(Clone, Copy, PartialEq)]
enum Budget {
    Respect,
    Ignore,
    /// Ignore it, and go past the maximum too.
    Overdraw,
}

impl Heap {
    /// Reserves address space. No memory is used until objects are allocated.
    pub fn new(config: Config) -> Result<Heap, CreateError> {
        if !(MIN_HEAP_BYTES..=MAX_HEAP_BYTES).contains(&config.max_bytes) {
            return Err(CreateError::MaxOutOfRange);
        }
        if config.initial_bytes > config.max_bytes {
            return Err(CreateError::InitialAboveMax);
        }
        let pages = Pages::reserve(config.max_bytes).map_err(CreateError::Reserve)?;
        Ok(Heap {
            config,
            marks: Marks::new(pages.mapping().addresses()).map_err(CreateError::Reserve)?,
            cards: Cards::new(pages.mapping()).map_err(CreateError::Reserve)?,
            state: Mutex::new(State { space: Space::new(pages), policy: Policy::new(config), resumed: Moment::now() }),
            used: AtomicUsize::new(0),
            committed: AtomicUsize::new(0),
        })
    }

    /// Allocates `bytes` of zeroed memory, refilling `tlab` if need be. On failure, stop the world and call
    /// [`Heap::allocate_in_pause`].
    pub fn allocate(&self, tlab: &mut Tlab, bytes: usize) -> Result<Ref, NeedsCollection> {
        let Some(class) = SizeClass::of(bytes) else { return self.allocate_large(bytes, Budget::Respect) };
        loop {
            if let Some(object) = tlab.allocate(bytes) {
                return Ok(object);
            }
            if !tlab.advance(class, &self.marks) {
                tlab.accept(class, self.lease(class, tlab.appetite(class), Budget::Respect)?);
            }
        }
    }

    /// Gives `tlab` one run of exactly `bytes`, a whole number of cells of `class`. Shorter runs are passed over, and
    /// wasted until the next collection.
    pub fn refill_exactly(&self, tlab: &mut Tlab, class: SizeClass, bytes: usize) -> Result<(), NeedsCollection> {
        loop {
            let lease = self.lease(class, bytes, Budget::Respect)?;
            if let Some(run) = tlab::free_run(lease, class, &self.marks).filter(|run| run.len() >= bytes) {
                tlab.accept(class, run.start..run.start + bytes);
                tlab.advance(class, &self.marks);
                return Ok(());
            }
        }
    }

    /// Takes the unused cells from `tlab`, as must be done for every buffer before a collection. Dropping a buffer
    /// does as much.
    pub fn retire(&self, tlab: &mut Tlab) {
        let unused = tlab.retire(&self.marks);
        self.state.lock().space.allocations.wasted_bytes += unused as u64;
    }

    /// Allocates `bytes` with the world stopped, so that no other thread can take the memory first.
    ///
    /// Until the object fits, `collect` is asked for ever more thorough collections: it should call
    /// [`Heap::collect`] and deal with the result. It is not asked at all if another thread has just made
    /// room. Write the object's header before the world resumes.
    pub fn allocate_in_pause(&self, bytes: usize, mut collect: impl FnMut(CollectionKind)) -> Result<Ref, OutOfMemory> {
        if let Ok(object) = self.allocate_one(bytes, Budget::Respect) {
            return Ok(object);
        }
        let due = self.state.lock().policy.due(bytes);
        [CollectionKind::Young, CollectionKind::Full, CollectionKind::FullClearingSoft]
            .into_iter()
            .filter(|&kind| kind >= due)
            .find_map(|kind| {
                collect(kind);
                self.allocate_one(bytes, Budget::Ignore).ok()
            })
            .ok_or(OutOfMemory)
    }

    /// Allocates `bytes` at once, even if that takes the heap a little past its maximum. This is for an object that the
    /// program has been told it has already. All other allocation fails until the heap has shrunk again.
    pub fn overdraw(&self, bytes: usize) -> Result<Ref, OutOfMemory> {
        self.allocate_one(bytes, Budget::Overdraw).map_err(|_| OutOfMemory)
    }

    pub fn is_overdrawn(&self) -> bool {
        self.state.lock().space.pages.is_overdrawn()
    }

    /// Frees what the roots do not reach. `roots` is called once, to report them. Neither it nor `model` may
    /// allocate from this heap.
    ///
    /// # Safety
    /// No other thread uses the heap's objects or allocates until this returns. Every [`Tlab`] that this heap has
    /// filled is retired. Every object has its header, every store of a reference has passed the
    /// [barrier](crate::write_barrier), and every root is an object of this heap.
    pub unsafe fn collect(
        &self,
        kind: CollectionKind,
        model: &impl ObjectModel,
        roots: impl FnOnce(&mut Marker<'_>),
    ) -> Collection {
        let Heap { config, marks, cards, .. } = self;
        let State { space, policy, resumed } = &mut *self.state.lock();
        let used_before = self.usage().used;
        if config.verify {
            verify(space, marks, cards, model, "before");
        }

        let started = Moment::now();
        let mut marker = Marker::new(space, marks, kind == CollectionKind::Young, config.verify);
        roots(&mut marker);
        let roots = marker.finish(cards, model);
        if kind != CollectionKind::Young {
            space.forget_ages(marks);
        }
        let pending = trace(roots, model, marks, kind == CollectionKind::FullClearingSoft, config.marking_threads);
        // Only this much of the pause is spread thinner by a larger Eden.
        let ratio = Moment::ratio([*resumed, started, Moment::now()]);
        if config.verify {
            space.poison_dead(marks);
        }
        space.reclaim(marks);
        let survivors = Survivors { bytes: space.old_bytes, footprint: space.pages.used_bytes() };
        policy.record(kind, survivors, ratio);
        space.pages.trim(policy.reserve_bytes());
        let duration = started.clock.elapsed();

        if config.verify {
            verify(space, marks, cards, model, "after");
        }
        *resumed = Moment::now();
        self.publish_usage(space);
        let Usage { used: used_after, committed, .. } = self.usage();
        Collection { kind, pending, used_before, used_after, committed, duration }
    }

    /// Whether `object` survived the collection that has just ended. Ask before anything more is allocated.
    #[inline]
    pub fn is_live(&self, object: Ref) -> bool {
        self.marks.is_marked(object.address())
    }

    /// The heap's present size. It takes no lock.
    pub fn usage(&self) -> Usage {
        let used = self.used.load(Relaxed);
        let committed = self.committed.load(Relaxed).max(used).max(self.config.initial_bytes);
        Usage { used, committed, max: self.config.max_bytes }
    }

    fn allocate_one(&self, bytes: usize, budget: Budget) -> Result<Ref, NeedsCollection> {
        match SizeClass::of(bytes) {
            Some(class) => Ok(Ref::to_cell(self.lease(class, class.cell_bytes(), budget)?.start)),
            None => self.allocate_large(bytes, budget),
        }
    }

    /// Borrows about `bytes` of a block, and zeroes the free cells there.
    fn lease(&self, class: SizeClass, bytes: usize, budget: Budget) -> Result<Range<usize>, NeedsCollection> {
        let lease = self.lend(class.cell_bytes(), budget, |space, allowed| {
            space.lend(class, bytes.min(allowed).max(class.cell_bytes()), &self.marks)
        })?;
        if !lease.zeroed {
            let mut rest = lease.cells.clone();
            while let Some(free) = tlab::free_run(rest.clone(), class, &self.marks) {
                rest.start = free.end;
                // SAFETY: the cells are dead, and lent to this thread alone.
                unsafe { os::zero(free) };
            }
        }
        Ok(lease.cells)
    }

    fn allocate_large(&self, bytes: usize, budget: Budget) -> Result<Ref, NeedsCollection> {
        let extent = self.lend(bytes, budget, |space, _| space.lend_large(bytes))?;
        // SAFETY: the pages were free, and are lent to this thread alone.
        unsafe { os::zero(extent.stale) };
        Ok(Ref::to_cell(extent.addresses.start))
    }

    /// Takes memory for an object of `bytes` under the lock, which is released before the memory is zeroed.
    /// `take` is told how much is left of the budget.
    fn lend<T>(
        &self,
        bytes: usize,
        budget: Budget,
        take: impl FnOnce(&mut Space, usize) -> Option<T>,
    ) -> Result<T, NeedsCollection> {
        let State { space, policy, .. } = &mut *self.state.lock();
        let allowed = policy.budget().saturating_sub(space.young_bytes);
        if budget == Budget::Respect && bytes > allowed {
            return Err(NeedsCollection);
        }
        space.pages.may_overdraw = budget == Budget::Overdraw;
        space.pages.commit_for(bytes, |end| self.marks.commit(end).and(self.cards.commit(end)));
        let taken = take(space, allowed).ok_or(NeedsCollection)?;
        if budget != Budget::Respect {
            policy.admit(bytes);
        }
        self.publish_usage(space);
        Ok(taken)
    }

    fn publish_usage(&self, space: &Space) {
        self.used.store(space.old_bytes + space.young_bytes, Relaxed);
        self.committed.store(space.pages.committed_bytes(), Relaxed);
    }
}

/// The size of a heap, in bytes: `used <= committed <= max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage {
    /// Objects that have not been found dead, and cells lent to threads.
    pub used: usize,
    /// Memory taken from the OS, or the initial size if that is more.
    pub committed: usize,
    pub max: usize,
}

/// What a collection did.
#[derive(Debug)]
pub struct Collection {
    pub kind: CollectionKind,
    /// The reference objects that are to be enqueued. All but the final ones have been cleared.
    pub pending: Vec<(Ref, Strength)>,
    pub used_before: usize,
    pub used_after: usize,
    pub committed: usize,
    /// How long it took, verification apart.
    pub duration: Duration,
}

/// The heap is full, or enough has been allocated that a collection is due.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NeedsCollection;

/// The object does not fit, even after the most thorough collection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfMemory;

/// Why there is no heap.
#[derive(Debug)]
pub enum CreateError {
    MaxOutOfRange,
    InitialAboveMax,
    Reserve(io::Error),
}

impl fmt::Display for CreateError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            CreateError::MaxOutOfRange => {
                let (least, most) = (MIN_HEAP_BYTES >> 20, MAX_HEAP_BYTES >> 30);
                write!(f, "the maximum heap size must be between {least} MiB and {most} GiB")
            }
            CreateError::InitialAboveMax => write!(f, "the initial heap size is larger than the maximum heap size"),
            CreateError::Reserve(cause) => write!(f, "cannot reserve address space for the heap: {cause}"),
        }
    }
}

impl error::Error for CreateError {}
