//! Threads that allocate at once, stop each other to collect, and have another thread mark meanwhile.

use std::thread;

use gc::{Config, Heap, Marker, Ref, Tlab};
use parking_lot::{Mutex, MutexGuard};

use crate::objects::{self, Layout, Shape};

const THREADS: usize = 4;
const RING_SLOTS: usize = 300;

/// A thread runs while it holds the lock on its own state, so holding them all stops the world.
#[derive(Default)]
struct ThreadState {
    tlab: Tlab,
    /// Holds the thread's latest objects.
    ring: Option<Ref>,
}

struct World {
    heap: Heap,
    /// The last only marks.
    threads: [Mutex<ThreadState>; THREADS + 1],
}

impl World {
    /// Returns with the thread running, so that the object is safe until the guard is dropped.
    fn allocate(&self, thread: usize, shape: Shape, fill: u8) -> (MutexGuard<'_, ThreadState>, Ref) {
        let mut state = self.threads[thread].lock();
        if let Ok(object) = self.heap.allocate(&mut state.tlab, shape.bytes()) {
            shape.initialise(object, fill);
            return (state, object);
        }
        drop(state);
        let mut stopped: Vec<_> = self.threads.iter().map(Mutex::lock).collect();
        let object = self.heap.allocate_in_pause(shape.bytes(), |kind| {
            stopped.iter_mut().for_each(|state| self.heap.retire(&mut state.tlab));
            let rings = stopped.iter().filter_map(|state| state.ring);
            let roots = |marker: &mut Marker<'_>| rings.for_each(|ring| marker.keep(ring));
            // SAFETY: the world is stopped, the buffers are retired, and `store` passes the barrier.
            unsafe { self.heap.collect(kind, &Layout, roots) };
        });
        let object = object.unwrap();
        shape.initialise(object, fill);
        (stopped.swap_remove(thread), object)
    }

    fn churn(&self, thread: usize) {
        let (mut state, ring) = self.allocate(thread, Shape::record(RING_SLOTS, 0), 0);
        state.ring = Some(ring);
        drop(state);
        let shape = |step: usize| Shape::record(0, if step.is_multiple_of(211) { 40_000 } else { step * 7 % 200 });
        let fill = |step: usize| (step * THREADS + thread) as u8;
        for step in 0..100_000 {
            let (_running, object) = self.allocate(thread, shape(step), fill(step));
            if let Some(oldest) = objects::load(ring, step % RING_SLOTS) {
                assert!(shape(step - RING_SLOTS).is_intact(oldest, fill(step - RING_SLOTS)));
            }
            objects::store(ring, step % RING_SLOTS, Some(object));
        }
    }
}

#[test]
fn threads_never_share_a_cell_or_lose_an_object() {
    for stress_marking in [false, true] {
        let heap = Heap::new(Config { verify: true, stress_marking, ..Config::with_max(8 << 20) }).unwrap();
        let world = &World { heap, threads: Default::default() };
        thread::scope(|scope| {
            let workers: Vec<_> = (0..THREADS).map(|thread| scope.spawn(move || world.churn(thread))).collect();
            while !workers.iter().all(|worker| worker.is_finished()) {
                let running = world.threads[THREADS].lock();
                // SAFETY: no collection starts while this thread is running.
                unsafe { world.heap.mark_some(&Layout) };
                MutexGuard::unlock_fair(running);
                thread::yield_now();
            }
        });
    }
}
