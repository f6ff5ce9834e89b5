//! How the threads that mark together pass work to one another, and learn that there is none left.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use parking_lot::{Condvar, Mutex};

use crate::reference::{Ref, SLOT_BYTES};

/// What one thread has yet to scan.
#[derive(Default)]
pub(crate) struct Work {
    /// They are marked.
    pub(crate) objects: Vec<Ref>,
    /// The slots of long arrays.
    pub(crate) slices: Vec<Range<usize>>,
}

impl Work {
    pub(crate) fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.slices.is_empty()
    }

    /// Whether two threads could both be kept busy for a while.
    pub(crate) fn is_divisible(&self) -> bool {
        const OBJECTS: usize = 32;
        const SLICE_BYTES: usize = 4096 * SLOT_BYTES;
        self.objects.len() >= OBJECTS || self.slices.first().is_some_and(|slice| slice.len() >= SLICE_BYTES)
    }

    /// Takes about half. The oldest entries lead to the most, so each side gets every other one.
    pub(crate) fn divide(&mut self) -> Work {
        let mut gives = false;
        let objects = self.objects.extract_if(.., |_| {
            gives = !gives;
            gives
        });
        let slices = self.slices.iter_mut().map(|slice| {
            let middle = slice.start + (slice.len() / 2).next_multiple_of(SLOT_BYTES);
            middle..std::mem::replace(&mut slice.end, middle)
        });
        Work { objects: objects.collect(), slices: slices.filter(|slice| !slice.is_empty()).collect() }
    }
}

/// Invariant: marking is over once no thread is busy and nothing is on offer.
pub(crate) struct Exchange {
    state: Mutex<State>,
    changed: Condvar,
    is_wanted: AtomicBool,
}

struct State {
    offers: Vec<Work>,
    busy: usize,
    waiting: usize,
}

impl Exchange {
    /// The caller is busy.
    pub(crate) fn new() -> Exchange {
        let state = Mutex::new(State { offers: Vec::new(), busy: 1, waiting: 0 });
        Exchange { state, changed: Condvar::new(), is_wanted: AtomicBool::new(false) }
    }

    /// Whether a thread is waiting for work.
    pub(crate) fn is_wanted(&self) -> bool {
        self.is_wanted.load(Relaxed)
    }

    pub(crate) fn offer(&self, work: Work) {
        let mut state = self.state.lock();
        state.offers.push(work);
        self.is_wanted.store(state.waiting > state.offers.len(), Relaxed);
        self.changed.notify_one();
    }

    /// Waits for work, or gives `None` when marking is over. `was_busy` is false for a thread that has just joined.
    pub(crate) fn take(&self, was_busy: bool) -> Option<Work> {
        let mut state = self.state.lock();
        state.busy -= usize::from(was_busy);
        state.waiting += 1;
        self.is_wanted.store(state.waiting > state.offers.len(), Relaxed);
        self.changed.wait_while(&mut state, |state| state.offers.is_empty() && state.busy > 0);
        state.waiting -= 1;
        let work = state.offers.pop();
        match work {
            Some(_) => state.busy += 1,
            None => _ = self.changed.notify_all(),
        }
        work
    }
}

/// Runs `own` on this thread, and `help` on up to so many others. Gives the result of `own`, and theirs.
pub(crate) fn with_helpers<O, H: Send>(
    helpers: usize,
    help: impl Fn() -> H + Sync,
    own: impl FnOnce() -> O,
) -> (O, Vec<H>) {
    thread::scope(|scope| {
        // If the OS has no more threads to give, fewer do the work.
        let spawn = |_| thread::Builder::new().name("Marker".to_owned()).spawn_scoped(scope, &help).ok();
        let started: Vec<_> = (0..helpers).map_while(spawn).collect();
        let result = own();
        (result, started.into_iter().map(|helper| helper.join().expect("marking does not panic")).collect())
    })
}
