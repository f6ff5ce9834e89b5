//! Model-checks the VM's own lock word and safepoint handshake with loom.
//!
//! loom runs each test in every interleaving, up to a number of preemptions, and with every stale value that the memory
//! orders allow. It fails on a deadlock, and on two accesses to a `Cell` that nothing orders.

#[path = "../../src/threads/protocols/handshake.rs"]
#[allow(dead_code, reason = "a debugger's bit changes only while the world is stopped")]
mod handshake;
#[path = "../../src/threads/protocols/lock_word.rs"]
mod lock_word;
mod primitives;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use handshake::{Handshake, Status};
use lock_word::{FatLock, LockWord, State};
use loom::cell::Cell;
use loom::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};
use primitives::{Condvar, Mutex};

/// Runs `part` on so many threads, each with its number, and then `check`.
fn model<S: Default + 'static>(threads: usize, preemptions: usize, part: fn(&S, usize), check: fn(&S)) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.check(move || {
        let shared = Arc::new(S::default());
        let spawn = |(number, shared): (usize, Arc<S>)| loom::thread::spawn(move || part(&shared, number));
        let others: Vec<_> = (1..threads).map(|number| spawn((number, shared.clone()))).collect();
        part(&shared, 0);
        others.into_iter().for_each(|other| other.join().unwrap());
        check(&shared);
    });
}

#[derive(Default)]
struct Counter {
    word: AtomicU32,
    /// One for each thread to inflate with.
    spares: [FatLock; 3],
    count: Cell<u32>,
}

impl Counter {
    fn id(thread: usize) -> u32 {
        (thread as u32 + 1) << 8
    }

    fn fat_lock(&self, id: u32) -> &FatLock {
        &self.spares[(id >> 16) as usize - 1]
    }

    fn inflate(&self, thread: usize) -> &FatLock {
        let id = Counter::id(thread) << 8;
        if let State::Inflated(id) = LockWord(&self.word).state() {
            return self.fat_lock(id);
        }
        self.fat_lock(LockWord(&self.word).inflate(self.fat_lock(id), id).err().unwrap_or(id))
    }

    fn enter(&self, thread: usize) {
        let (me, mut pauses) = (Counter::id(thread), 0..1);
        if !LockWord(&self.word).enter_thin(me, || pauses.next().is_some()) {
            let lock = self.inflate(thread);
            if !lock.try_enter(me) {
                lock.enter(me);
            }
        }
    }

    fn exit(&self, thread: usize) -> bool {
        let (word, me) = (LockWord(&self.word), Counter::id(thread));
        word.try_exit(me) || word.release(me, |id| self.fat_lock(id).release(me, || ()))
    }

    fn count(&self) {
        self.count.set(self.count.get() + 1);
    }

    fn assert_free_after(&self, count: u32) {
        assert_eq!(self.count.get(), count);
        assert!(!matches!(LockWord(&self.word).state(), State::Thin { .. }));
        assert!(self.spares.iter().all(|lock| !lock.is_locked() && lock.owner() == 0));
    }
}

#[test]
fn a_lock_keeps_its_owner_and_depth_when_a_contender_inflates_it() {
    let part = |counter: &Counter, thread| {
        counter.enter(thread);
        counter.enter(thread);
        assert!(counter.exit(thread));
        counter.count();
        assert!(counter.exit(thread));
        assert!(!counter.exit(thread));
    };
    model(2, 4, part, |counter| counter.assert_free_after(2));
}

#[test]
fn a_lock_that_changes_its_carrier_keeps_its_depth_while_a_contender_inflates_it() {
    let part = |counter: &Counter, thread| {
        counter.enter(thread);
        let mut carrier = thread;
        if thread == 0 {
            counter.enter(thread);
            carrier = 2;
            let (from, to) = (Counter::id(thread), Counter::id(carrier));
            LockWord(&counter.word).hand_over(from, to, |id| counter.fat_lock(id).hand_over(from, to));
            assert!(!counter.exit(thread));
            assert!(counter.exit(carrier));
        }
        counter.count();
        assert!(counter.exit(carrier));
    };
    model(2, 4, part, |counter| counter.assert_free_after(2));
}

/// A fat lock with the queue of those that have left their carriers, and how many have entered or been woken.
#[derive(Default)]
struct Unmounting {
    lock: FatLock,
    queued: Mutex<u32>,
    served: AtomicU32,
}

#[test]
fn a_contender_that_leaves_its_carrier_either_enters_or_is_woken() {
    let part = |shared: &Unmounting, thread| {
        let me = Counter::id(thread);
        if !shared.lock.try_enter(me) {
            let mut queued = shared.queued.lock();
            if !shared.lock.enter_or_mark(me) {
                *queued += 1;
                return;
            }
        }
        shared.served.fetch_add(1, Relaxed);
        let wake = || _ = shared.served.fetch_add(std::mem::take(&mut *shared.queued.lock()), Relaxed);
        assert!(shared.lock.release(me, wake));
    };
    model(2, 4, part, |shared| assert_eq!(shared.served.load(Relaxed), 2));
}

#[test]
fn two_contenders_agree_on_one_fat_lock() {
    let part = |counter: &Counter, thread| {
        counter.enter(thread);
        counter.count();
        assert!(counter.exit(thread));
    };
    model(3, 2, part, |counter| counter.assert_free_after(3));
}

#[test]
fn a_waiter_gives_up_every_entry_and_gets_them_back() {
    let part = |counter: &Counter, thread| {
        counter.enter(thread);
        if thread == 0 {
            counter.enter(thread);
            let lock = counter.inflate(thread);
            let reentries = lock.release_all(|| ());
            counter.enter(thread);
            lock.restore(reentries);
            assert!(counter.exit(thread));
        }
        counter.count();
        assert!(counter.exit(thread));
    };
    model(2, 4, part, |counter| counter.assert_free_after(2));
}

#[test]
fn a_hash_stays_the_same_however_it_races_with_locking() {
    #[derive(Default)]
    struct Hashed {
        counter: Counter,
        seen: [Cell<u32>; 3],
    }
    let part = |Hashed { counter, seen }: &Hashed, thread| {
        if thread == 0 {
            counter.enter(thread);
        }
        seen[thread].set(LockWord(&counter.word).hash(|| thread as u32 + 1, || counter.inflate(thread)));
        assert_eq!(counter.exit(thread), thread == 0);
    };
    model(3, 2, part, |Hashed { counter, seen }| {
        let word = LockWord(&counter.word);
        word.deflate(counter.inflate(0));
        let State::Hashed(hash) = word.state() else { panic!("the hash was lost") };
        assert_eq!(seen.each_ref().map(Cell::get), [hash; 3]);
    });
}

/// Thread 0 is the stopper. Each other one has a part of the heap, which it uses only while it is running.
#[derive(Default)]
struct World {
    handshake: Handshake,
    statuses: [Status; 2],
    heaps: [Cell<u32>; 2],
}

impl World {
    fn stop(&self, threads: usize, action: impl Fn(&Status)) {
        let statuses = &self.statuses[..threads];
        self.handshake.wait_for_arrivals(statuses.iter().filter(|status| status.ask_to_stop()).count());
        for (status, heap) in statuses.iter().zip(&self.heaps) {
            assert!(status.is_blocked());
            heap.set(heap.get() + 10);
            action(status);
        }
        self.handshake.resume(statuses.iter());
    }

    /// Works, blocks, and so on. It ends blocked, as a thread in native code is.
    fn work(&self, thread: usize, rounds: usize) {
        let (status, heap) = (&self.statuses[thread - 1], &self.heaps[thread - 1]);
        for round in 0..rounds {
            if round > 0 {
                status.become_running(|| &self.handshake);
            }
            heap.set(heap.get() + 1);
            status.become_blocked(|| &self.handshake);
        }
    }
}

#[test]
fn no_thread_runs_while_the_world_is_stopped() {
    let part = |world: &World, thread| if thread == 0 { world.stop(2, |_| ()) } else { world.work(thread, 2) };
    model(3, 3, part, |world| assert!(world.heaps.iter().all(|heap| heap.get() == 12)));
}

#[test]
fn a_thread_that_sleeps_through_a_resumption_stays_stopped_and_keeps_its_async_exception() {
    let part = |world: &World, thread| match thread {
        0 => (0..2).for_each(|_| world.stop(1, |status| status.set_has_async_exception(true))),
        _ => world.work(thread, 3),
    };
    model(2, 5, part, |world| {
        let status = &world.statuses[0];
        status.become_running(|| &world.handshake);
        assert_eq!((world.heaps[0].get(), status.must_poll()), (23, true));
        status.set_has_async_exception(false);
        assert!(!status.must_poll());
    });
}
