//! One collection: finding the roots, and sweeping the VM's weak tables.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use gc::{CollectionKind, Marker, ObjectModel, Strength, Visitor};

use super::model::{self, Model};
use super::{Place, Survivors, Unrooted, statistics};
use crate::events::{self, CollectionCause, Event};
use crate::flags::Flag;
use crate::threads::StoppedWorld;
use crate::tools::{self, Notice};
use crate::{Thread, vm};

/// A thread that has not run for so many collections holds only old objects, and young collections pass over it.
const COLLECTIONS_UNTIL_OLD: u8 = 2;

/// `System.gc`, as the flags would have it.
pub fn collect_explicitly(thread: &Thread) {
    if Flag::DisableExplicitGC.is_on() {
        return;
    }
    if !Flag::ExplicitGCInvokesConcurrent.is_on() {
        return collect(thread);
    }
    // Marking that is under way may keep what has died since it began.
    let wait_for_marking = || {
        let earlier = super::totals().counts[1];
        while super::memory().is_marking() && super::totals().counts[1] == earlier {
            thread.blocking(|| std::thread::sleep(Duration::from_millis(1)));
        }
    };
    wait_for_marking();
    look_for_old_garbage(thread, CollectionCause::Requested, || true);
    wait_for_marking();
}

/// A full collection.
pub fn collect(thread: &Thread) {
    thread.stop_the_world(|world| run(thread, world, CollectionKind::Full, CollectionCause::Requested));
}

/// Collects unless another thread has made that needless meanwhile.
pub(crate) fn collect_if(thread: &Thread, kind: CollectionKind, cause: CollectionCause, is_needed: impl Fn() -> bool) {
    thread.stop_the_world(|world| {
        if is_needed() {
            run(thread, world, kind, cause);
        }
    });
}

/// The same for a full collection or, if the heap is large, the start of concurrent marking, unless that is under way.
pub(crate) fn look_for_old_garbage(thread: &Thread, cause: CollectionCause, is_needed: impl Fn() -> bool) {
    let memory = super::memory();
    if !memory.is_marking() {
        collect_if(thread, memory.thorough_kind(), cause, || !memory.is_marking() && is_needed());
    }
}

pub(super) fn run(thread: &Thread, world: &StoppedWorld, kind: CollectionKind, cause: CollectionCause) {
    tools::notify(thread, || Notice::CollectionStarted);
    // SAFETY: a collection keeps no id. Reading a frame's code pins its version.
    unsafe { thread.with_pins(|| collect_and_sweep(thread, world, kind, cause)) };
    tools::notify(thread, || Notice::CollectionFinished);
}

fn collect_and_sweep(thread: &Thread, world: &StoppedWorld, kind: CollectionKind, cause: CollectionCause) {
    let started = Instant::now();
    let heap = &vm().heap;
    let before = heap.memory.usage();
    thread.idle_collections.store(0, Relaxed);
    for has_run in world.threads().filter(|thread| thread.idle_collections.load(Relaxed) == 0) {
        has_run.retire_tlab();
    }
    // SAFETY: the world is stopped and the buffers are retired. Headers are written with no safepoint after the
    // allocation, and references are stored through `Place` or beside a barrier of their own. Every table of the VM either
    // is swept below, or names only roots and objects with fixed addresses.
    let collection = unsafe { heap.memory.collect(kind, &Model::new(), |marker| report_roots(world, marker)) };
    // It runs on without passing a safepoint.
    thread.idle_collections.store(0, Relaxed);

    let survivors = Survivors(&collection);
    vm().interned.lock().sweep(&survivors);
    vm().monitors.lock().deflate(world, |object| survivors.find(object));
    if let Some(compiler) = &vm().compiler {
        compiler.sweep(&survivors);
    }
    tools::notify(thread, || Notice::Swept(survivors));
    vm().method_area.unload(world, &survivors);
    heap.roots.lock().sweep(&survivors);
    heap.pending.add(&collection.pending);
    heap.native_memory.note_collection(survivors.includes_old());
    model::advance_soft_clock();

    let pause = statistics::record(&collection, cause, started, before);
    events::emit(thread, &Event::Collected { cause, collection: &collection, pause, survivors });
    heap.background.note_collection(&collection, cause);
}

fn report_roots(world: &StoppedWorld, marker: &mut Marker) {
    vm().heap.roots.lock().report(marker);
    for object in other_roots() {
        marker.keep(object.0);
    }
    let with_classes = vm().method_area.unloading.lock().has_classes() || crate::method_area::epoch() != 0;
    for thread in world.threads() {
        let idle_collections = thread.idle_collections.load(Relaxed);
        if idle_collections < COLLECTIONS_UNTIL_OLD {
            thread.idle_collections.store(idle_collections + 1, Relaxed);
        } else if !marker.wants_all() {
            continue;
        }
        thread_roots(world, thread, with_classes, &mut |object| marker.keep(object.0));
    }
}

/// The objects of the threads that are alive, what they have been told to throw, and the references that await their queues.
pub(super) fn other_roots() -> Vec<Unrooted> {
    let alive = vm().threads.alive.lock();
    let of_threads = alive.iter().flat_map(|thread| [thread.0.object.get(), thread.0.async_exception.get()]);
    of_threads.chain([vm().heap.pending.head()]).flatten().collect()
}

/// Visits the objects in the heap that `thread` keeps. `with_classes` adds the mirrors and the versions of the methods in progress.
pub(super) fn thread_roots(_: &StoppedWorld, thread: &Thread, with_classes: bool, keep: &mut dyn FnMut(Unrooted)) {
    if with_classes {
        thread.walk_unpinned(|frame| {
            if frame.method.class.is_collectable() {
                keep(frame.method.class.unrooted_mirror());
            }
            frame.method.unpinned_version().anchor().into_iter().for_each(&mut *keep);
            ControlFlow::Continue(())
        });
    }
    let heap = &vm().heap.addresses;
    let mut visit = |object: Unrooted| match heap.contains(&object.address()) {
        true => keep(object),
        false => Model::PLAIN.scan(object.0, &mut FieldsAsRoots(keep)),
    };
    // SAFETY: the world is stopped.
    unsafe { thread.visit_roots(&mut visit) };
}

/// Reports what an object [in a frame](super::FrameObjects) refers to.
struct FieldsAsRoots<'a>(&'a mut dyn FnMut(Unrooted));

impl Visitor for FieldsAsRoots<'_> {
    fn slot(&mut self, slot: usize) {
        // SAFETY: the model has given the address of a field or element that holds a reference.
        if let Some(object) = unsafe { Place::at(slot) }.get() {
            self.0(object);
        }
    }

    fn slots(&mut self, first: usize, count: usize) {
        for index in 0..count {
            self.slot(first + index * size_of::<Unrooted>());
        }
    }

    fn implicit(&mut self, object: gc::Ref) {
        self.0(Unrooted(object));
    }

    fn referent(&mut self, slot: usize, _: Strength) {
        self.slot(slot);
    }
}
