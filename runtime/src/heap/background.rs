//! The collector's own thread, which marks concurrently, deflates surplus monitors, and shrinks an idle heap.
//!
//! It is a running thread like any other, and polls between rounds of marking. So no pause ever meets it at work. A small
//! program never starts it, and while nothing happens it sleeps for good.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use gc::CollectionKind;
use parking_lot::{Condvar, Mutex};

use super::model::Model;
use super::{collection, memory};
use crate::events::{self, CollectionCause};
use crate::{Thread, os, threads, vm};

const STACK_BYTES: usize = 256 << 10;
/// With less than this above the initial size, the heap is not worth shrinking.
const SHRINKABLE_BYTES: usize = 16 << 20;
/// The program is idle if for this long it has caused no collection, and has used under a twentieth of a processor.
const QUIET_TIME: Duration = Duration::from_secs(3);
/// A program that is often idle for a moment spends at most one part in so many on being shrunk.
const REST_FOR_EACH_SHRINKING: u32 = 100;

#[derive(Default)]
pub(super) struct Background {
    is_started: AtomicBool,
    news: Mutex<News>,
    changed: Condvar,
}

/// What has happened since the thread last looked.
#[derive(Clone, Copy, Default)]
struct News {
    marking_has_started: bool,
    has_surplus_monitors: bool,
    program_has_collected: bool,
}

impl News {
    fn is_urgent(&self) -> bool {
        self.marking_has_started || self.has_surplus_monitors
    }
}

pub(crate) fn request_deflation() {
    let background = &vm().heap.background;
    background.start();
    background.news.lock().has_surplus_monitors = true;
    background.changed.notify_one();
}

impl Background {
    /// If there is no thread to be had, the program's own do the marking, and the next call tries again.
    fn start(&self) {
        if !self.is_started.swap(true, Relaxed) && threads::spawn_os_thread("Collector", STACK_BYTES, serve).is_err() {
            self.is_started.store(false, Relaxed);
        }
    }

    pub(super) fn note_collection(&self, collection: &gc::Collection, cause: CollectionCause) {
        let starts_marking = collection.kind == CollectionKind::StartMarking;
        if starts_marking || is_shrinkable() {
            self.start();
        }
        let mut news = self.news.lock();
        let is_by_program = !matches!(cause, CollectionCause::Idle | CollectionCause::MarkingDone);
        if starts_marking || is_by_program && !news.program_has_collected {
            self.changed.notify_one();
        }
        news.marking_has_started |= starts_marking;
        news.program_has_collected |= is_by_program;
    }

    /// Waits for urgent news, or else for the program to collect and then to fall quiet. Says whether it has.
    fn wait(&self, is_shrunk: bool) -> bool {
        let mut news = self.news.lock();
        self.changed.wait_while(&mut news, |news| is_shrunk && !news.is_urgent() && !news.program_has_collected);
        loop {
            news.program_has_collected = false;
            let worked = gc::processor_time();
            self.changed.wait_while_for(&mut news, |news| !news.is_urgent(), QUIET_TIME);
            if news.is_urgent() {
                news.marking_has_started = false;
                return false;
            }
            if !news.program_has_collected && gc::processor_time() - worked < QUIET_TIME / 20 {
                return true;
            }
        }
    }
}

fn is_shrinkable() -> bool {
    memory().usage().committed > vm().options.heap.initial_bytes + SHRINKABLE_BYTES
}

fn serve() {
    let background = &vm().heap.background;
    let Ok(thread) = threads::attach_current() else { return background.is_started.store(false, Relaxed) };
    let mut is_shrunk = false;
    let mut next_shrinking = Instant::now();
    loop {
        let is_idle = thread.blocking(|| background.wait(is_shrunk));
        is_shrunk = false;
        let has_surplus_monitors = std::mem::take(&mut background.news.lock().has_surplus_monitors);
        if has_surplus_monitors {
            thread.stop_the_world(|world| vm().monitors.lock().deflate(world, Some));
        }
        finish_marking(&thread);
        if is_idle && Instant::now() >= next_shrinking {
            let started = Instant::now();
            shrink(&thread);
            next_shrinking = started + started.elapsed() * REST_FOR_EACH_SHRINKING;
            is_shrunk = true;
        }
    }
}

fn finish_marking(thread: &Thread) {
    while memory().is_marking() {
        mark_while(thread, || true);
        collection::collect_if(thread, CollectionKind::Young, CollectionCause::MarkingDone, || memory().is_marking());
    }
}

/// Pacing: a thread that allocates faster than the collector's marks has to help.
pub(super) fn help_marking(thread: &Thread) {
    if memory().is_marking_behind() {
        mark_while(thread, || memory().is_marking_behind());
    }
}

/// Also stops when there is nothing to do.
fn mark_while(thread: &Thread, is_wanted: impl Fn() -> bool) {
    let mut model = Model::new();
    // SAFETY: this thread is running, so no collection is.
    while is_wanted() && unsafe { memory().mark_some(&model) } {
        if thread.must_poll() {
            thread.poll();
            model = Model::new();
        }
    }
}

fn shrink(thread: &Thread) {
    // A trace would differ from run to run.
    if !is_shrinkable() || events::is_watching() {
        return;
    }
    // A request may come at any moment, so a large heap is not held up for long even now.
    if memory().thorough_kind() == CollectionKind::StartMarking {
        collection::look_for_old_garbage(thread, CollectionCause::Idle, || true);
        finish_marking(thread);
        vm().heap.background.news.lock().marking_has_started = memory().is_marking();
    }
    let is_small = || memory().thorough_kind() == CollectionKind::Full;
    collection::collect_if(thread, CollectionKind::Compacting, CollectionCause::Idle, is_small);
    thread.blocking(|| {
        memory().shrink();
        os::trim_malloc();
    });
}
