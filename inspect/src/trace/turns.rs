//! Making watched threads take turns, so that what a step shows is what its instruction then meets.
//!
//! A thread has the turn from the report of a step until that instruction is over, if it reads or writes a variable. So no other
//! watched write comes between.
//!
//! With a seed, only one watched thread runs at a time, and the seed says which. For that to be the same on each run, the choice
//! waits until every thread is *at rest*: at a step of its own, or [dormant](threads::is_dormant). One that takes too long, as
//! in reading a socket, is *absent* until its next step. So are the JDK's own threads, from the start.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use runtime::{Thread, ThreadId, events, threads};

/// An instruction takes this long only if it has to initialise a class, for which it may need another thread.
const LONGEST_TURN: Duration = Duration::from_millis(100);
const LONGEST_WAIT_FOR_REST: Duration = Duration::from_secs(2);
/// A thread that falls dormant tells nobody.
const GLANCE: Duration = Duration::from_micros(200);
/// Of each three choices, so many keep the thread that ran last.
const STAYS: u64 = 2;

pub(super) struct Turns {
    is_seeded: bool,
    state: Mutex<Order>,
    changed: Condvar,
}

#[derive(Default)]
struct Order {
    holder: Option<ThreadId>,
    at_steps: Vec<ThreadId>,
    absent: Option<Vec<ThreadId>>,
    last: Option<ThreadId>,
    last_choice: Option<Instant>,
    random: u64,
}

impl Turns {
    pub(super) fn new(seed: Option<u64>) -> Turns {
        let state = Mutex::new(Order { random: seed.unwrap_or_default(), ..Order::default() });
        Turns { is_seeded: seed.is_some(), state, changed: Condvar::new() }
    }

    /// Returns once it is the turn of `thread`, which is at a step. This is a safepoint.
    pub(super) fn take(&self, thread: &Thread) {
        if self.is_seeded {
            return self.wait_to_be_chosen(thread);
        }
        let me = thread.id();
        let is_taken = |order: &mut Order| order.holder.is_some_and(|holder| holder != me);
        let mut order = self.state.lock();
        if !is_taken(&mut order) {
            order.holder = Some(me);
            return;
        }
        drop(order);
        thread.blocking(|| {
            let mut order = self.state.lock();
            self.changed.wait_while_for(&mut order, is_taken, LONGEST_TURN);
            order.holder = Some(me);
        });
    }

    /// What the thread does next is no read or write that others must keep clear of.
    pub(super) fn give_up(&self, thread: &Thread) {
        if !self.is_seeded && self.state.lock().holder.take_if(|holder| *holder == thread.id()).is_some() {
            self.changed.notify_one();
        }
    }

    fn wait_to_be_chosen(&self, thread: &Thread) {
        let me = thread.id();
        let mut order = self.state.lock();
        order.at_steps.push(me);
        order.absent.get_or_insert_with(|| alive().map(|(id, _)| id).collect()).retain(|&other| other != me);
        while events::is_watching() {
            if order.holder.is_none() && order.choose() {
                self.changed.notify_all();
            }
            if order.holder.take_if(|holder| *holder == me).is_some() {
                break;
            }
            drop(order);
            thread.blocking(|| {
                self.changed.wait_while_for(&mut self.state.lock(), |order| order.holder != Some(me), GLANCE);
            });
            order = self.state.lock();
        }
        order.at_steps.retain(|&other| other != me);
    }
}

/// In the order in which they started, each with whether it is dormant.
fn alive() -> impl Iterator<Item = (ThreadId, bool)> {
    threads::all().into_iter().filter_map(|object| Some((Thread::of(&object)?, threads::is_dormant(&object))))
}

impl Order {
    /// Chooses the next holder, unless a thread is not at rest.
    fn choose(&mut self) -> bool {
        let alive: Vec<_> = alive().collect();
        let absent = self.absent.get_or_insert_default();
        let is_busy = |&&(id, is_dormant): &&(ThreadId, bool)| {
            !is_dormant && !self.at_steps.contains(&id) && !absent.contains(&id)
        };
        let busy: Vec<ThreadId> = alive.iter().filter(is_busy).map(|&(id, _)| id).collect();
        if !busy.is_empty() && self.last_choice.is_none_or(|time| time.elapsed() < LONGEST_WAIT_FOR_REST) {
            return false;
        }
        absent.extend(busy);
        // A thread's record passes to a later one.
        absent.retain(|id| alive.iter().any(|(other, _)| other == id));
        self.at_steps.sort_by_key(|id| alive.iter().position(|(other, _)| other == id));
        // What one thread does alone then leaves the later choices as they are.
        let draw = if self.at_steps.len() > 1 { self.draw() } else { 0 };
        let stays = draw % 3 < STAYS && self.last.is_some_and(|last| self.at_steps.contains(&last));
        if !stays {
            let others: Vec<ThreadId> = self.at_steps.iter().copied().filter(|&id| Some(id) != self.last).collect();
            self.last = Some(others[(draw / 3) as usize % others.len()]);
        }
        self.holder = self.last;
        self.last_choice = Some(Instant::now());
        true
    }

    /// SplitMix64. It is here so that a seed means the same in every release.
    fn draw(&mut self) -> u64 {
        self.random = self.random.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.random ^ self.random >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }
}
