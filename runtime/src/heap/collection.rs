//! One collection: finding the roots, describing objects to the collector, and sweeping the VM's weak tables.

use std::ops::ControlFlow;
use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

use gc::{CollectionKind, Marker, ObjectModel, Strength, Visitor};

use super::{Object, Place, Unrooted};
use crate::events::{self, CollectionCause, Event};
use crate::method_area::{STATICS_OFFSET, Shape};
use crate::threads::StoppedWorld;
use crate::{Class, JavaType, KnownClass, KnownField, Thread, known, vm};

/// A soft reference outlives its last use by this long for each free mebibyte of the heap, as in HotSpot.
const SOFT_MILLIS_PER_FREE_MIB: i64 = 1000;

/// The collections so far: the young ones, then the full ones.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub counts: [u64; 2],
    pub pauses: [Duration; 2],
    pub longest: [Duration; 2],
    pub latest: [Option<Summary>; 2],
    /// The most bytes that were in use when a collection began.
    pub peak_used: usize,
    used_after_last: usize,
}

/// One collection.
#[derive(Clone, Copy)]
pub struct Summary {
    pub is_full: bool,
    /// Its place among those of its kind, from one.
    pub number: u64,
    pub cause: CollectionCause,
    pub started: Instant,
    pub pause: Duration,
    pub used_before: usize,
    pub used_after: usize,
    pub committed: usize,
    pub method_area_bytes: usize,
}

/// Has each later collection sent to `sender`, if that has room.
pub fn send_summaries_to(sender: SyncSender<Summary>) {
    *vm().heap.summaries.lock() = Some(sender);
}

pub fn reset_peak() {
    vm().heap.totals.lock().peak_used = 0;
}

pub fn totals() -> Totals {
    *vm().heap.totals.lock()
}

pub fn usage() -> gc::Usage {
    vm().heap.memory.usage()
}

pub fn allocations() -> gc::Allocations {
    vm().heap.memory.allocations()
}

/// `System.gc`.
pub fn collect(thread: &Thread) {
    thread.stop_the_world(|world| run(thread, world, CollectionKind::Full, CollectionCause::Requested));
}

/// Collects unless another thread has made that needless meanwhile.
pub(crate) fn collect_if(thread: &Thread, kind: CollectionKind, cause: CollectionCause, is_needed: impl Fn() -> bool) {
    thread.stop_the_world(|world| is_needed().then(|| run(thread, world, kind, cause)));
}

pub(super) fn run(thread: &Thread, world: &StoppedWorld, kind: CollectionKind, cause: CollectionCause) {
    let started = Instant::now();
    let heap = &vm().heap;
    world.threads().for_each(Thread::retire_tlab);
    // SAFETY: the world is stopped and the buffers are retired. Headers are written with no safepoint after the
    // allocation, and references are stored through `Place` or beside a barrier of their own.
    let collection = unsafe { heap.memory.collect(kind, &Model::new(), |marker| report_roots(world, kind, marker)) };

    let is_live = |object: Unrooted| heap.memory.is_live(object.0);
    let full = kind != CollectionKind::Young;
    vm().interned.lock().sweep(full, is_live);
    vm().monitors.lock().deflate(world, is_live);
    vm().compiler.iter().for_each(|compiler| compiler.sweep(full, &is_live));
    vm().method_area.unload(world, full, is_live);
    heap.roots.lock().clear_dead(is_live);
    heap.pending.add(&collection.pending);
    advance_soft_clock();

    let pause = started.elapsed();
    let mut totals = heap.totals.lock();
    totals.counts[usize::from(full)] += 1;
    totals.pauses[usize::from(full)] += pause;
    totals.longest[usize::from(full)] = totals.longest[usize::from(full)].max(pause);
    let gc::Collection { used_before, used_after, committed, .. } = collection;
    let (number, method_area_bytes) = (totals.counts[usize::from(full)], crate::method_area::usage().bytes);
    let summary =
        Summary { is_full: full, number, cause, started, pause, used_before, used_after, committed, method_area_bytes };
    totals.latest[usize::from(full)] = Some(summary);
    heap.summaries.lock().iter().for_each(|sender| _ = sender.try_send(summary));
    totals.peak_used = totals.peak_used.max(used_before);
    totals.used_after_last = collection.used_after;
    drop(totals);
    events::emit(thread, &Event::Collected { cause, collection: &collection, pause, is_live: &is_live });
}

fn report_roots(world: &StoppedWorld, kind: CollectionKind, marker: &mut Marker) {
    vm().heap.roots.lock().report(kind, marker);
    let alive = vm().threads.alive.lock();
    let of_threads = alive.iter().flat_map(|thread| [thread.0.object.get(), thread.0.async_exception.get()]);
    of_threads.chain([vm().heap.pending.head()]).flatten().for_each(|object| marker.keep(object.0));
    let with_classes = vm().method_area.unloading.lock().has_classes();
    for thread in world.threads() {
        thread_roots(world, thread, with_classes, &mut |object| marker.keep(object.0));
    }
}

/// Visits the objects in the heap that `thread` keeps. `with_classes` adds the mirrors of the methods in progress.
pub(super) fn thread_roots(_: &StoppedWorld, thread: &Thread, with_classes: bool, keep: &mut dyn FnMut(Unrooted)) {
    if with_classes {
        thread.walk_unpinned(|frame| {
            if frame.method.class.is_collectable() {
                keep(frame.method.class.unrooted_mirror());
            }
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
        (0..count).for_each(|index| self.slot(first + index * size_of::<Unrooted>()));
    }

    fn implicit(&mut self, object: gc::Ref) {
        self.0(Unrooted(object));
    }

    fn referent(&mut self, slot: usize, _: Strength) {
        self.slot(slot);
    }
}

fn advance_soft_clock() {
    let millis = vm().heap.created.elapsed().as_millis() as i64;
    if known::SOFT_REFERENCE.if_loaded().is_some_and(|class| class.is_initialized()) {
        known::SOFT_REFERENCE_CLOCK.set_static(millis);
    }
}

/// The layout of Java objects, with what the collector's inner loop needs looked up beforehand.
struct Model {
    referent_offset: u32,
    next_offset: u32,
    /// A soft reference that was last used before this is not worth its memory.
    soft_deadline: i64,
}

impl Model {
    /// Enough for any object but a `Reference`.
    const PLAIN: Model = Model { referent_offset: 0, next_offset: 0, soft_deadline: 0 };

    fn new() -> Model {
        fn offset<T: JavaType>(class: &KnownClass, field: &KnownField<T>) -> u32 {
            class.if_loaded().map_or(0, |_| field.id().offset)
        }
        let free_mib = (usage().max.saturating_sub(totals().used_after_last) >> 20) as i64;
        let soft_class = known::SOFT_REFERENCE.if_loaded().filter(|class| class.is_initialized());
        let clock = soft_class.map_or(0, |_| known::SOFT_REFERENCE_CLOCK.get_static());
        Model {
            referent_offset: offset(&known::REFERENCE, &known::REFERENCE_REFERENT),
            next_offset: offset(&known::REFERENCE, &known::REFERENCE_NEXT),
            soft_deadline: clock - free_mib * SOFT_MILLIS_PER_FREE_MIB,
        }
    }

    /// Whether a final `Reference` has been enqueued, after which it holds its referent strongly.
    fn is_inactive(&self, reference: &Object) -> bool {
        // SAFETY: the caller has seen that it is a `Reference`.
        unsafe { reference.field(self.next_offset) }.get::<Option<Unrooted>>().is_some()
    }
}

// SAFETY: a class's layout lists exactly its reference fields, and a mirror's size and statics come from one layout.
unsafe impl ObjectModel for Model {
    #[inline(always)]
    fn scan(&self, object: gc::Ref, visitor: &mut impl Visitor) {
        // SAFETY: the collector scans only objects, and frees none meanwhile.
        let object = unsafe { Unrooted(object).object() };
        let (class, address) = (object.class_record(), object.address());
        if class.is_collectable() {
            visitor.implicit(class.unrooted_mirror().0);
        }
        let layout = &class.layout;
        let mut bits = layout.reference_bits;
        while bits != 0 {
            visitor.slot(address + 4 * bits.trailing_zeros() as usize);
            bits &= bits - 1;
        }
        layout.far_references.iter().for_each(|&offset| visitor.slot(address + offset as usize));
        match layout.shape {
            Shape::Plain | Shape::PrimitiveArray => {}
            Shape::ReferenceArray => visitor.slots(address + Object::ELEMENTS_OFFSET as usize, object.length()),
            Shape::Mirror => {
                let count = Class::mirrored_by(object).layout.static_references;
                visitor.slots(address + STATICS_OFFSET as usize, count as usize);
            }
            Shape::Reference(Strength::Final) if self.is_inactive(object) => {
                visitor.slot(address + self.referent_offset as usize);
            }
            Shape::Reference(strength) => visitor.referent(address + self.referent_offset as usize, strength),
        }
    }

    fn keeps_soft_referent(&self, reference: gc::Ref) -> bool {
        // SAFETY: the collector has found it alive.
        known::SOFT_REFERENCE_TIMESTAMP.get(unsafe { Unrooted(reference).object() }) >= self.soft_deadline
    }
}
