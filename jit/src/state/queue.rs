//! The queue between the threads that ask for code and the compiler's thread, and the policy for replacing code.
//!
//! ```text
//!             request                take                  finish
//! no code  ------------>  waiting  ------->  compiling  ----------->  installed, or hopeless
//!    ^                       | stale                                      | penalize, condemn, withdraw
//!    +-----------------------+--------------------------------------------+
//! ```
//!
//! A Java thread asks each time that a counter passes its threshold, and goes on interpreting. So the number of repeats
//! says what is hottest, and a request that is not repeated is dropped.
//!
//! Every step is made under one lock, and a method's entry word is written only with that held, so the word always
//! agrees with the record. The lock is never held across a safepoint, and whoever waits here counts as stopped, so a
//! collection may take it. Withdrawing code only keeps new calls out: the cache frees it once it has no frame.
//!
//! Installed code may ask to be *tuned*. It then stays in use until its successor is ready, or for good if that fails.
//!
//! A compilation costs as much as a thousand deoptimisations, so code survives its first few failures. Then the method
//! goes back to the interpreter until it is hot again, which also brings its profile up to date.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Condvar;
use runtime::MethodId;
use runtime::{Body, HoldsIds, IdTable, UnloadedRecords};
use rustc_hash::FxHashMap;

use crate::code::Code;
use crate::target::Target;

/// The penalty at which code is taken out of use.
const WITHDRAW: u32 = 40;
/// The penalty of a deoptimisation that may leave the interpreter in a long loop. Any other's is 1.
const IN_LOOP: u32 = 20;
/// After this many compilations of one target, the last stays for good.
const MAX_COMPILATIONS: u32 = 12;
/// A request that has not been repeated for this long is dropped.
const STALE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Queue {
    state: IdTable<State>,
    requested: Condvar,
    finished: Condvar,
}

/// A request that the compiler's thread has taken.
pub struct Task {
    pub target: Target,
    /// How often it has been compiled before.
    pub earlier: u32,
    /// The code that has asked to be tuned.
    pub replaced: Option<Arc<Code>>,
}

#[derive(Default)]
struct State {
    records: FxHashMap<Target, Record>,
    waiting: FxHashMap<Target, Request>,
    compiling: Option<Target>,
    is_tuning: bool,
    /// How many threads want no compilation to begin.
    pauses: usize,
}

#[derive(Default)]
struct Record {
    /// Without the tunings.
    compilations: u32,
    /// Whether it is never to be compiled again.
    is_hopeless: bool,
    cannot_be_tuned: bool,
    code: Option<Arc<Code>>,
    /// How often the interpreter has entered the code for a loop.
    entries: u32,
    /// The interpreter asks at once for code that has been withdrawn, before it has learnt anything.
    ignores_request: bool,
}

impl Record {
    fn withdraw(&mut self, target: Target) {
        self.code = None;
        self.entries = 0;
        install(target, None);
    }

    fn holds(&self, code: &Code) -> bool {
        self.code.as_deref().is_some_and(|current| std::ptr::eq(current, code))
    }
}

#[derive(Default)]
struct Request {
    repeats: u32,
    /// Of the latest repeat, for a request that is repeated while it matters.
    time: Option<Instant>,
}

// SAFETY: what is being compiled is pinned, and `Code` answers for its own ids.
unsafe impl HoldsIds for State {
    fn forget(&mut self, unloaded: &UnloadedRecords) {
        self.records.retain(|target, _| !unloaded.has(target.method));
        self.waiting.retain(|target, _| !unloaded.has(target.method));
    }
}

impl State {
    fn is_pending(&self, target: Target) -> bool {
        self.compiling == Some(target) || self.waiting.contains_key(&target)
    }
}

fn install(target: Target, code: Option<&Code>) {
    if target.loop_pc.is_none() {
        // SAFETY: the code was compiled from the start of this method, and the cache keeps it.
        unsafe { target.method.install_code(code.map(|code| code.addresses.start)) };
    }
}

impl Queue {
    /// Asks for `target`, unless it has code.
    pub fn request(&self, target: Target) {
        let mut state = self.state.lock();
        let record = state.records.entry(target).or_default();
        if record.code.is_none() && !std::mem::take(&mut record.ignores_request) {
            // Nothing asks again for a native method, so its request must not go stale.
            let time = if target.method.body() == Body::Bytecode { Some(Instant::now()) } else { None };
            self.enqueue(&mut state, target, time);
        }
    }

    /// Asks for a successor to `code`, if that is still in use.
    pub fn request_tuning(&self, code: &Code) {
        let mut state = self.state.lock();
        if state.records.get(&code.target).is_some_and(|record| record.holds(code) && !record.cannot_be_tuned) {
            self.enqueue(&mut state, code.target, Some(Instant::now()));
        }
    }

    fn enqueue(&self, state: &mut State, target: Target, time: Option<Instant>) {
        if state.compiling != Some(target)
            && !target.method.is_hooked()
            && !state.records.get(&target).is_some_and(|record| record.is_hopeless)
        {
            let request = state.waiting.entry(target).or_default();
            *request = Request { repeats: request.repeats.saturating_add(1), time };
            self.requested.notify_one();
        }
    }

    /// The code for a loop, or else a request for it.
    pub fn enter_loop(&self, target: Target) -> Option<usize> {
        let mut state = self.state.lock();
        let record = state.records.entry(target).or_default();
        let Some(start) = record.code.as_ref().map(|code| code.addresses.start) else {
            // The code for another loop of the method may well cover this one.
            if state.compiling.is_none_or(|other| other.method != target.method) {
                self.enqueue(&mut state, target, Some(Instant::now()));
            }
            return None;
        };
        record.entries = record.entries.saturating_add(1);
        let whole = Target { loop_pc: None, ..target };
        if record.entries > 2 && target.method.compiled_code().is_none() {
            self.enqueue(&mut state, whole, Some(Instant::now()));
        }
        Some(start)
    }

    /// The address of the target's code.
    pub fn start_of(&self, target: Target) -> Option<usize> {
        Some(self.state.lock().records.get(&target)?.code.as_ref()?.addresses.start)
    }

    /// Whether `code` may still be called. Its method may have been freed.
    pub fn is_current(&self, code: &Arc<Code>) -> bool {
        self.state.lock().records.get(&code.target).is_some_and(|record| record.holds(code))
    }

    /// Takes `code` out of use, through no fault of its own.
    pub fn withdraw(&self, code: &Arc<Code>) {
        if let Some(record) = self.state.lock().records.get_mut(&code.target)
            && record.code.take_if(|current| Arc::ptr_eq(current, code)).is_some()
        {
            record.compilations = record.compilations.saturating_sub(1);
            install(code.target, None);
        }
    }

    pub fn withdraw_all(&self) {
        let mut state = self.state.lock();
        state.waiting.clear();
        for (&target, record) in state.records.iter_mut().filter(|(_, record)| record.code.is_some()) {
            record.withdraw(target);
        }
    }

    /// Withdraws the code that `is_stale`, and forgets all that it knows of the methods that are.
    pub fn evict(&self, is_stale_code: impl Fn(&Code) -> bool, is_stale: impl Fn(MethodId) -> bool) {
        let mut state = self.state.lock();
        state.waiting.retain(|target, _| !is_stale(target.method));
        state.records.retain(|&target, record| {
            if record.code.as_deref().is_some_and(&is_stale_code) {
                record.compilations = record.compilations.saturating_sub(1);
                record.withdraw(target);
            }
            !is_stale(target.method)
        });
        self.finished.notify_all();
    }

    /// Returns once nothing is being compiled.
    pub fn pause(&self) {
        let mut state = self.state.lock();
        state.pauses += 1;
        self.finished.wait_while(&mut state, |state| state.compiling.is_some());
    }

    pub fn resume(&self) {
        self.state.lock().pauses -= 1;
        self.requested.notify_one();
    }

    pub fn wait_for(&self, target: Target) {
        self.finished.wait_while(&mut self.state.lock(), |state| state.is_pending(target));
    }

    pub fn in_progress(&self) -> Option<Target> {
        self.state.try_lock()?.compiling
    }

    pub fn wait_for_request(&self) {
        self.requested.wait_while(&mut self.state.lock(), |state| {
            state.waiting.is_empty() || state.compiling.is_some() || state.pauses > 0
        });
    }

    /// Gives the most pressing request.
    pub fn take(&self, keeps_stale: bool) -> Option<Task> {
        let mut state = self.state.lock();
        if state.pauses > 0 {
            return None;
        }
        let now = Instant::now();
        state.waiting.retain(|_, request| keeps_stale || request.time.is_none_or(|time| now - time < STALE));
        // Of two loops in one method, the inner is the hotter, and its code covers the outer too.
        let (&target, _) = state.waiting.iter().max_by_key(|(_, request)| (request.repeats, request.time))?;
        let is_sibling = |other: &Target| !keeps_stale && other.method == target.method && other.loop_pc.is_some();
        state.waiting.retain(|other, _| *other != target && !is_sibling(other));
        state.compiling = Some(target);
        let record = state.records.entry(target).or_default();
        let replaced = record.code.clone();
        let earlier = record.compilations.saturating_sub(replaced.is_some().into());
        state.is_tuning = replaced.is_some();
        Some(Task { target, earlier, replaced })
    }

    /// Ends the compilation that [`Queue::take`] began. With no code, the target is never tried again.
    pub fn finish(&self, target: Target, code: Option<Arc<Code>>) {
        let mut state = self.state.lock();
        let is_tuning = state.is_tuning;
        let record = state.records.entry(target).or_default();
        if is_tuning && code.is_none() {
            record.cannot_be_tuned = true;
        } else {
            record.compilations += u32::from(!is_tuning);
            record.is_hopeless = code.is_none();
            record.code = code;
            install(target, record.code.as_deref());
        }
        state.compiling = None;
        // A thread that takes over from one that failed may be waiting for this.
        self.requested.notify_one();
        self.finished.notify_all();
    }

    /// Counts a deoptimisation against `code`. An `eager` policy withdraws it at the second.
    pub fn penalize(&self, code: &Arc<Code>, eager: bool) {
        let penalty = if eager || code.has_loops { IN_LOOP } else { 1 };
        let total = code.penalty.fetch_add(penalty, Relaxed).saturating_add(penalty);
        if total < WITHDRAW {
            return;
        }
        let mut state = self.state.lock();
        let may_go = |record: &&mut Record| record.holds(code) && record.compilations < MAX_COMPILATIONS;
        if let Some(record) = state.records.get_mut(&code.target).filter(may_go) {
            record.withdraw(code.target);
            record.ignores_request = !eager;
        }
    }

    /// Takes code out of use at once. If it is its target's last, that stays interpreted.
    pub fn condemn(&self, code: &Arc<Code>) {
        if let Some(record) = self.state.lock().records.get_mut(&code.target).filter(|record| record.holds(code)) {
            record.withdraw(code.target);
            record.is_hopeless = record.compilations >= MAX_COMPILATIONS;
        }
    }
}
