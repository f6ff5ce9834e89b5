//! The heap as its user sees it: creation and the slow path of allocation. [Collections](crate::pause) are apart.
//!
//! Nothing here stops threads or finds roots, and no collection starts unless the user starts it.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{error, fmt, io};

use parking_lot::Mutex;

use crate::address_map::OBJECTS;
use crate::config::Config;
use crate::cycle::Cycle;
use crate::model::ObjectModel;
use crate::os;
use crate::pages::{Limit, Pages};
use crate::pause::Moment;
use crate::policy::{CollectionKind, Policy};
use crate::reference::Ref;
use crate::size_class::SizeClass;
use crate::space::Space;
use crate::tables::Tables;
use crate::tlab::{self, Tlab};

/// The largest heap that 32-bit references can span.
pub const MAX_HEAP_BYTES: usize = OBJECTS.end - OBJECTS.start;
const MIN_HEAP_BYTES: usize = 2 << 20;

/// A heap of objects, shared by all threads.
pub struct Heap {
    pub(crate) config: Config,
    pub(crate) tables: Tables,
    pub(crate) state: Mutex<State>,
    /// The concurrent marking in progress. Whoever holds both locks takes this one second.
    pub(crate) cycle: Mutex<Option<Cycle>>,
    pub(crate) pins: Mutex<Pins>,
    /// Copies of figures in `state`, which can be read during a collection.
    used: AtomicUsize,
    committed: AtomicUsize,
    new: AtomicUsize,
    aged: AtomicUsize,
    eden: AtomicUsize,
    /// How many objects concurrent marking should have reached by now, and how many it has: all, once it is dry.
    marking_due: AtomicUsize,
    pub(crate) marking_done: AtomicUsize,
}

pub(crate) struct State {
    pub(crate) space: Space,
    pub(crate) policy: Policy,
    /// When the last collection ended.
    pub(crate) resumed: Moment,
    /// How many objects concurrent marking should have reached at the start of this Eden, and at its end.
    pub(crate) marking_schedule: Range<usize>,
}

/// The objects that [`Heap::pin`] has been given, and that are not known to be dead.
#[derive(Default)]
pub(crate) struct Pins {
    pub(crate) old: Vec<Ref>,
    pub(crate) recent: Vec<Ref>,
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
        let tables = Tables::new(pages.mapping()).map_err(CreateError::Reserve)?;
        let state = State {
            space: Space::new(pages),
            policy: Policy::new(config),
            resumed: Moment::now(),
            marking_schedule: 0..0,
        };
        Ok(Heap {
            config,
            tables,
            state: Mutex::new(state),
            cycle: Mutex::new(None),
            pins: Mutex::default(),
            used: AtomicUsize::new(0),
            committed: AtomicUsize::new(0),
            new: AtomicUsize::new(0),
            aged: AtomicUsize::new(0),
            eden: AtomicUsize::new(0),
            marking_due: AtomicUsize::new(0),
            marking_done: AtomicUsize::new(0),
        })
    }

    /// Allocates `bytes` of zeroed memory, refilling `tlab` if need be. On failure, stop the world and call
    /// [`Heap::allocate_in_pause`].
    pub fn allocate(&self, tlab: &mut Tlab, bytes: usize) -> Result<Ref, NeedsCollection> {
        let Some(class) = SizeClass::of(bytes) else {
            return self.allocate_large(bytes, Budget::Respect).inspect(|_| tlab.count_outside(bytes));
        };
        loop {
            if let Some(object) = tlab.allocate(bytes) {
                return Ok(object);
            }
            if !tlab.advance(class, self.tables.marks()) {
                tlab.accept(class, self.lease(class, tlab.appetite(class), Budget::Respect)?);
            }
        }
    }

    /// Gives `tlab` one run of exactly `bytes`, a whole number of cells of `class`. Shorter runs are passed over, and
    /// wasted until the next collection.
    pub fn refill_exactly(&self, tlab: &mut Tlab, class: SizeClass, bytes: usize) -> Result<(), NeedsCollection> {
        loop {
            let lease = self.lease(class, bytes, Budget::Respect)?;
            if let Some(run) = tlab::free_run(lease, class, self.tables.marks()).filter(|run| run.len() >= bytes) {
                tlab.accept(class, run.start..run.start + bytes);
                tlab.advance(class, self.tables.marks());
                return Ok(());
            }
        }
    }

    /// Takes the unused cells from `tlab`, as must be done for every buffer before a collection. Dropping a buffer
    /// does as much.
    pub fn retire(&self, tlab: &mut Tlab) {
        let unused = tlab.retire(self.tables.marks());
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
        let mut kind = self.state.lock().policy.due(bytes);
        loop {
            collect(kind);
            if let Ok(object) = self.allocate_one(bytes, Budget::Ignore) {
                return Ok(object);
            }
            kind = match kind {
                CollectionKind::FullClearingSoft => break,
                CollectionKind::Full if self.state.lock().space.scattered_bytes() > 0 => CollectionKind::Compacting,
                CollectionKind::Full | CollectionKind::Compacting => CollectionKind::FullClearingSoft,
                _ => CollectionKind::Full,
            };
        }
        if bytes < os::PAGE_BYTES {
            return Err(OutOfMemory);
        }
        // There may be room for the object, though not for a block of its class.
        self.allocate_large(bytes, Budget::Ignore).map_err(|_| OutOfMemory)
    }

    /// Allocates `bytes` at once, even if that takes the heap a little past its maximum. This is for an object that the
    /// program has been told it has already. All other allocation fails until the heap has shrunk again.
    pub fn overdraw(&self, bytes: usize) -> Result<Ref, OutOfMemory> {
        self.allocate_one(bytes, Budget::Overdraw).map_err(|_| OutOfMemory)
    }

    pub fn is_overdrawn(&self) -> bool {
        self.state.lock().space.pages.is_overdrawn()
    }

    /// Keeps `object` where it is for as long as it lives, for a user who holds its address where no root does.
    pub fn pin(&self, object: Ref) {
        self.pins.lock().recent.push(object);
    }

    /// Whether only a full collection can free `object`. No collection is under way.
    pub fn is_old(&self, object: Ref) -> bool {
        self.tables.marks().is_marked(object.address()) && !self.tables.aged.is_marked(object.address())
    }

    /// What an object of `bytes` takes: a cell of its size class, or else whole pages.
    pub fn room_for(bytes: usize) -> usize {
        SizeClass::of(bytes).map_or(bytes.next_multiple_of(os::PAGE_BYTES), SizeClass::cell_bytes)
    }

    /// The kind of collection to ask for, to find the dead among the old objects without a long pause.
    pub fn thorough_kind(&self) -> CollectionKind {
        self.state.lock().policy.thorough_kind()
    }

    /// Whether concurrent marking is under way.
    pub fn is_marking(&self) -> bool {
        self.cycle.lock().is_some()
    }

    /// Whether a thread should help with [`Heap::mark_some`] before it allocates more. It takes no lock.
    #[inline]
    pub fn is_marking_behind(&self) -> bool {
        self.marking_done.load(Relaxed) < self.marking_due.load(Relaxed)
    }

    /// Takes concurrent marking some tens of microseconds further, while the program runs. Returns false once there is
    /// nothing to do: the next young collection can then end it.
    ///
    /// # Safety
    /// No collection runs meanwhile, and `model` is the one that collections get.
    pub unsafe fn mark_some(&self, model: &impl ObjectModel) -> bool {
        let Some(cycle) = &mut *self.cycle.lock() else { return false };
        cycle.advance(&self.tables, model);
        self.marking_done.store(if cycle.is_dry() { usize::MAX } else { cycle.reached }, Relaxed);
        !cycle.is_dry()
    }

    /// Gives all free memory above the initial size back to the OS, for a program that has gone idle.
    pub fn shrink(&self) {
        let state = &mut *self.state.lock();
        let pages = &mut state.space.pages;
        pages.trim(self.config.initial_bytes.saturating_sub(pages.used_bytes()));
        pages.trim_lead();
        for run in pages.free_runs() {
            // SAFETY: the lock keeps the pages free.
            unsafe { self.tables.release(run) };
        }
        state.policy.shrink_eden();
        self.publish(state);
    }

    /// The heap's present size. It takes no lock.
    pub fn usage(&self) -> Usage {
        let used = self.used.load(Relaxed);
        let committed = self.committed.load(Relaxed).max(used).max(self.config.initial_bytes);
        // The copies may be from either side of a change.
        let new = self.new.load(Relaxed).min(used);
        let aged = self.aged.load(Relaxed).min(used - new);
        let eden = self.eden.load(Relaxed).clamp(new, committed - (used - new));
        Usage { used, committed, max: self.config.max_bytes, new, aged, eden }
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
            space.lend(class, bytes.min(allowed).max(class.cell_bytes()), &self.tables)
        })?;
        if !lease.zeroed {
            let mut rest = lease.cells.clone();
            while let Some(free) = tlab::free_run(rest.clone(), class, self.tables.marks()) {
                rest.start = free.end;
                // SAFETY: the cells are dead, and lent to this thread alone.
                unsafe { os::zero(free) };
            }
        }
        Ok(lease.cells)
    }

    fn allocate_large(&self, bytes: usize, budget: Budget) -> Result<Ref, NeedsCollection> {
        let extent = self.lend(bytes, budget, |space, _| space.lend_large(bytes, &self.tables))?;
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
        let state = &mut *self.state.lock();
        let State { space, policy, .. } = state;
        let allowed = policy.budget().saturating_sub(space.new_bytes);
        if budget == Budget::Respect && bytes > allowed {
            return Err(NeedsCollection);
        }
        space.pages.limit = if budget == Budget::Overdraw { Limit::Overdraft } else { Limit::Maximum };
        let taken = take(space, allowed).ok_or(NeedsCollection)?;
        if budget != Budget::Respect {
            policy.admit(bytes);
        }
        self.publish(state);
        Ok(taken)
    }

    pub(crate) fn publish(&self, State { space, policy, marking_schedule, .. }: &State) {
        self.used.store(space.kept.bytes + space.new_bytes, Relaxed);
        self.committed.store(space.pages.committed_bytes(), Relaxed);
        self.new.store(space.new_bytes, Relaxed);
        self.aged.store(space.aged_bytes, Relaxed);
        self.eden.store(policy.budget(), Relaxed);
        let share_of_eden = (space.new_bytes as f64 / policy.budget() as f64).min(1.0);
        let due = marking_schedule.start + (marking_schedule.len() as f64 * share_of_eden) as usize;
        self.marking_due.store(due, Relaxed);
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
    /// The part of `used` that has been allocated since the last collection.
    pub new: usize,
    /// The part that has survived one, and is still young.
    pub aged: usize,
    /// The part of `committed` that new objects have, or may take before the next collection.
    pub eden: usize,
}

impl Usage {
    /// The bytes of new, aged and old objects.
    pub fn ages(&self) -> [usize; 3] {
        [self.new, self.aged, self.used - self.new - self.aged]
    }

    /// How `committed` is divided among those.
    pub fn capacities(&self) -> [usize; 3] {
        [self.eden, self.aged, self.committed - self.eden - self.aged]
    }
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
