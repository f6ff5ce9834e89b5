//! Model-checks the protocol between the write barrier, concurrent marking and the pauses, with loom.
//!
//! The heap's own tables are raw memory, which loom cannot watch. So this is the protocol in miniature, with the same steps
//! and the same memory orders: objects with one slot, each on a card of its own. loom runs it in every interleaving, and with
//! every stale value that those orders allow.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use loom::sync::Mutex;
use loom::sync::atomic::{AtomicBool, AtomicUsize};

/// A permanent root, which is scanned first.
const EARLY: usize = 0;
/// Another, which is scanned last, and at first holds the only way to `HIDDEN`.
const LATE: usize = 1;
const HIDDEN: usize = 2;
/// What nothing names.
const GARBAGE: usize = 3;
const NULL: usize = usize::MAX;

/// Whoever holds `local` or `cycle` is running, so holding both stops the world.
struct Heap {
    slots: [AtomicUsize; 4],
    cards: [AtomicBool; 4],
    /// The program's one variable.
    local: Mutex<usize>,
    cycle: Mutex<Cycle>,
}

struct Cycle {
    reached: [bool; 4],
    handed_over: Vec<usize>,
    has_ended: bool,
}

impl Heap {
    fn at_start_of_cycle() -> Heap {
        Heap {
            slots: [NULL, HIDDEN, NULL, GARBAGE].map(AtomicUsize::new),
            cards: [false, false, false, true].map(AtomicBool::new),
            local: Mutex::new(NULL),
            cycle: Mutex::new(Cycle { reached: [false; 4], handed_over: vec![LATE, EARLY], has_ended: false }),
        }
    }

    /// Runs what the program does between two safepoints.
    fn run(&self, steps: impl FnOnce(&mut usize)) {
        steps(&mut self.local.lock().unwrap());
    }

    fn store(&self, object: usize, target: usize) {
        self.slots[object].store(target, Relaxed);
    }

    fn barrier(&self, object: usize) {
        self.cards[object].store(true, Relaxed);
    }

    /// Returns false if there was nothing to do.
    fn advance(&self, cycle: &mut Cycle) -> bool {
        let Some(object) = cycle.handed_over.pop() else { return false };
        if object != NULL && !std::mem::replace(&mut cycle.reached[object], true) {
            cycle.handed_over.push(self.slots[object].load(Relaxed));
        }
        true
    }

    /// A young collection, which is the remark if marking had run dry.
    fn pause(&self) {
        let local = self.local.lock().unwrap();
        let cycle = &mut *self.cycle.lock().unwrap();
        let was_dry = cycle.handed_over.is_empty();
        cycle.handed_over.push(*local);
        for object in 0..self.slots.len() {
            if self.cards[object].swap(false, Relaxed) && cycle.reached[object] {
                cycle.handed_over.push(self.slots[object].load(Relaxed));
            }
        }
        if was_dry && !cycle.has_ended {
            while self.advance(cycle) {}
            cycle.has_ended = true;
            assert!(cycle.reached[HIDDEN], "a live object was missed");
            assert!(!cycle.reached[GARBAGE], "garbage has kept itself alive");
        }
    }
}

/// Runs `program` beside the tracer. The program itself causes a young collection wherever it calls for one.
fn check(program: fn(&Heap)) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(4);
    builder.check(move || {
        let heap = Arc::new(Heap::at_start_of_cycle());
        let tracer = loom::thread::spawn({
            let heap = heap.clone();
            move || {
                while !heap.cycle.lock().unwrap().has_ended {
                    while heap.advance(&mut heap.cycle.lock().unwrap()) {}
                    heap.pause();
                }
            }
        });
        program(&heap);
        tracer.join().unwrap();
    });
}

fn take_from_late(heap: &Heap) {
    heap.run(|local| {
        *local = heap.slots[LATE].load(Relaxed);
        heap.store(LATE, NULL);
    });
}

#[test]
fn an_object_cannot_hide_in_a_variable_or_behind_the_tracer() {
    check(|heap| {
        take_from_late(heap);
        heap.run(|local| {
            heap.store(EARLY, std::mem::replace(local, NULL));
            heap.barrier(EARLY);
        });
        heap.pause();
    });
}

#[test]
fn the_barrier_may_come_before_its_store() {
    check(|heap| {
        take_from_late(heap);
        heap.run(|local| {
            heap.barrier(EARLY);
            heap.store(EARLY, std::mem::replace(local, NULL));
        });
    });
}

#[test]
#[should_panic(expected = "a live object was missed")]
fn the_model_misses_an_object_without_the_barrier() {
    check(|heap| {
        take_from_late(heap);
        heap.run(|local| heap.store(EARLY, std::mem::replace(local, NULL)));
    });
}

#[test]
#[should_panic(expected = "a live object was missed")]
fn the_model_misses_an_object_if_a_safepoint_comes_before_the_barrier() {
    check(|heap| {
        take_from_late(heap);
        heap.run(|local| heap.store(EARLY, std::mem::replace(local, NULL)));
        heap.run(|_| heap.barrier(EARLY));
    });
}
