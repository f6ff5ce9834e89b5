//! Making objects and arrays: from the thread's TLAB, then from the shared heap, then after a collection.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::{Object, Rooted, Unrooted, background, collection, finalization};
use crate::events::CollectionCause;
use crate::method_area::primitive_class;
use crate::{ClassId, JavaResult, Kind, Reference, Thread, Thrown, backtrace, known, strings, vm};

/// HotSpot's limit.
pub(crate) const MAX_ARRAY_LENGTH: i32 = i32::MAX - 2;
/// The size of a TLAB of watched code, if its cells are smaller. No stress mode leases less.
const SHOWN_TLAB_BYTES: usize = 256;
/// How many `OutOfMemoryError`s get a stack trace, and how deep it is.
const TRACED_ERRORS: usize = 4;
const ERROR_TRACE_DEPTH: usize = 128;
/// How often a full heap is tried while finalizers, which other threads may be giving more to do, make room.
const ROUNDS_BEFORE_ERROR: usize = 5;
const MOMENT: Duration = Duration::from_millis(10);
const HEAP_IS_FULL: &str = "Java heap space";

/// Writes the header of a fresh cell.
#[inline(always)]
fn stamp(cell: gc::Ref, class: ClassId, length: Option<u32>) -> Unrooted {
    let words = cell.address() as *mut u32;
    // SAFETY: the cell is this thread's alone, and large enough for the header of an instance of `class`.
    unsafe {
        words.write(class.bits());
        if let Some(length) = length {
            words.byte_add(Object::LENGTH_OFFSET as usize).write(length);
        }
    }
    Unrooted(cell)
}

/// Gives a root to the object that has just been made.
#[inline(always)]
fn fresh(object: Unrooted) -> Rooted {
    // SAFETY: each caller passes what `stamp` has given, with no safepoint since.
    unsafe { object.root() }
}

impl Thread {
    #[inline(always)]
    fn with_tlab<R>(&self, action: impl FnOnce(&mut gc::Tlab) -> R) -> R {
        // SAFETY: only the owner, or a collector while the owner is stopped, gets here; `action` is no safepoint.
        action(unsafe { &mut *self.tlab.get() })
    }

    /// What it has allocated in the heap. The thread is the caller, or is stopped.
    pub fn allocated_bytes(&self) -> u64 {
        self.with_tlab(|tlab| tlab.allocated_bytes())
    }

    /// The same, for a thread that leaves its record to another. Its buffer is retired.
    pub(crate) fn take_allocated_bytes(&self) -> u64 {
        self.with_tlab(|tlab| std::mem::take(tlab).allocated_bytes())
    }

    pub(crate) fn retire_tlab(&self) {
        self.with_tlab(|tlab| super::memory().retire(tlab));
        self.shown_tlab.take();
    }
}

#[inline(always)]
fn array_size(class: ClassId, length: u32) -> usize {
    Object::ELEMENTS_OFFSET as usize + ((length as usize) << class.element_shift())
}

/// An instance, if the TLAB has room. This is never a safepoint.
///
/// # Safety
/// The thread is the caller, and is running. The class is instantiable.
#[inline(always)]
pub unsafe fn try_allocate_instance(thread: &Thread, class: ClassId) -> Option<Unrooted> {
    thread.with_tlab(|tlab| tlab.allocate(class.instance_size())).map(|cell| stamp(cell, class, None))
}

/// An array, if `length` is not negative and the TLAB has room. This is never a safepoint.
///
/// # Safety
/// The thread is the caller, and is running. The class is an array class.
#[inline(always)]
pub unsafe fn try_allocate_array(thread: &Thread, class: ClassId, length: i32) -> Option<Unrooted> {
    // A negative length makes a size that no TLAB has room for.
    let cell = thread.with_tlab(|tlab| tlab.allocate(array_size(class, length as u32)))?;
    Some(stamp(cell, class, Some(length as u32)))
}

#[inline(never)]
pub(crate) fn allocate(thread: &Thread, class: ClassId, bytes: usize, length: Option<u32>) -> JavaResult<Rooted> {
    if !super::memory().is_marking_behind()
        && let Some(cell) = refill(thread, bytes)
    {
        return Ok(fresh(stamp(cell, class, length)));
    }
    allocate_slowly(thread, class, bytes, length).ok_or_else(|| throw_out_of_memory(thread))
}

#[cold]
#[inline(never)]
fn allocate_slowly(thread: &Thread, class: ClassId, bytes: usize, length: Option<u32>) -> Reference {
    // Nothing else may be left to reach the class of the object that is about to exist.
    let _mirror = class.is_collectable().then(|| class.mirror());
    background::help_marking(thread);
    if let Some(cell) = refill(thread, bytes) {
        return Some(fresh(stamp(cell, class, length)));
    }
    finalization::limit_backlog(thread);
    let finalizable = || vm().heap.pending.finalizable.load(Relaxed);
    for round in 0..ROUNDS_BEFORE_ERROR {
        let before = finalizable();
        let full_heap = match allocate_in_pause(thread, class, bytes, length) {
            Ok(object) => return Some(object),
            Err(full_heap) => full_heap,
        };
        if finalization::clear_backlog(thread, finalizable() > before) {
            continue;
        }
        if round > 0 || !full_heap.others_were_running {
            break;
        }
        // One may have been about to let go of what it held, as a pool's worker that has just handed over its result.
        thread.blocking(|| std::thread::sleep(MOMENT));
    }
    None
}

struct FullHeap {
    others_were_running: bool,
}

fn refill(thread: &Thread, bytes: usize) -> Option<gc::Ref> {
    thread.with_tlab(|tlab| vm().heap.memory.allocate(tlab, bytes)).ok()
}

#[cold]
#[inline(never)]
fn allocate_in_pause(thread: &Thread, class: ClassId, bytes: usize, length: Option<u32>) -> Result<Rooted, FullHeap> {
    let memory = &vm().heap.memory;
    thread.stop_the_world(|world| {
        let collect = |kind| collection::run(thread, world, kind, CollectionCause::AllocationFailure);
        match memory.allocate_in_pause(bytes, collect) {
            Ok(cell) => {
                thread.with_tlab(|tlab| tlab.count_outside(bytes));
                Ok(fresh(stamp(cell, class, length)))
            }
            Err(gc::OutOfMemory) => Err(FullHeap { others_were_running: world.were_running > 0 }),
        }
    })
}

/// An instance with all fields zero. The caller has made sure that the class is initialised. Panics unless it is
/// instantiable.
#[inline]
pub fn allocate_instance(thread: &Thread, class: ClassId) -> JavaResult<Rooted> {
    assert!(class.is_instantiable(), "{class} has no instances");
    Thread::assert_running();
    // SAFETY: both have just been checked.
    match unsafe { try_allocate_instance(thread, class) } {
        Some(object) => Ok(fresh(object)),
        None => allocate(thread, class, class.instance_size(), None),
    }
}

/// What `Object`'s constructor does. An object whose construction fails before that is never finalized (JLS §12.6.1).
pub fn make_finalizable(thread: &Thread, object: &Object) -> JavaResult<()> {
    if object.class_record().has_finalizer {
        known::FINALIZER_REGISTER.call(thread, &[object.into()])?;
    }
    Ok(())
}

/// The `new` instruction, once its class is resolved.
pub fn new_instance(thread: &Thread, class: ClassId) -> JavaResult<Rooted> {
    if !class.is_instantiable() {
        let error = if known::CLASS.is(class) { &known::ILLEGAL_ACCESS_ERROR } else { &known::INSTANTIATION_ERROR };
        return Err(thread.throw(error, class));
    }
    class.initialize(thread)?;
    allocate_instance(thread, class)
}

/// An instance of the array class `class`.
#[inline]
pub fn new_array(thread: &Thread, class: ClassId, length: i32) -> JavaResult<Rooted> {
    assert!(class.is_array(), "{class} is no array class");
    Thread::assert_running();
    // SAFETY: both have just been checked.
    match unsafe { try_allocate_array(thread, class, length) } {
        Some(array) => Ok(fresh(array)),
        None if length < 0 => Err(thread.throw(&known::NEGATIVE_ARRAY_SIZE_EXCEPTION, length)),
        None if length > MAX_ARRAY_LENGTH => Err(throw_past_limit(thread, "Requested array size exceeds VM limit")),
        None => allocate(thread, class, array_size(class, length as u32), Some(length as u32)),
    }
}

/// A TLAB as an allocation has left it, in bytes.
#[derive(Clone, Copy)]
pub struct TlabUse {
    pub cell_bytes: usize,
    pub used: usize,
    pub capacity: usize,
    pub refilled: bool,
}

/// [`new_instance`], or with a `length` [`new_array`], for watched code. That has TLABs of its own, small and of one size,
/// so that what is shown of them does not depend on what other code has allocated.
pub fn new_on_show(thread: &Thread, class: ClassId, length: Option<i32>) -> JavaResult<(Rooted, Option<TlabUse>)> {
    if length.is_none() && class.is_instantiable() {
        class.initialize(thread)?;
    }
    let bytes = length.map_or(class.instance_size(), |length| array_size(class, length as u32));
    let is_plain = if length.is_some() { class.is_array() } else { class.is_instantiable() };
    let shown = gc::SizeClass::of(bytes).filter(|_| is_plain).and_then(|size_class| {
        let (mut tlab, cell_bytes) = (thread.shown_tlab.borrow_mut(), size_class.cell_bytes());
        let (tlab, capacity) = (tlab.get_or_insert_default(), (SHOWN_TLAB_BYTES / cell_bytes).max(1) * cell_bytes);
        let refilled = tlab.free_bytes(size_class) == 0;
        if refilled {
            vm().heap.memory.refill_exactly(tlab, size_class, capacity).ok()?;
        }
        let object = fresh(stamp(tlab.allocate(bytes)?, class, length.map(|length| length as u32)));
        Some((object, Some(TlabUse { cell_bytes, used: capacity - tlab.free_bytes(size_class), capacity, refilled })))
    });
    let unshown = || length.map_or_else(|| new_instance(thread, class), |length| new_array(thread, class, length));
    shown.map_or_else(|| unshown().map(|object| (object, None)), Ok)
}

pub fn new_primitive_array(thread: &Thread, kind: Kind, length: i32) -> JavaResult<Rooted> {
    new_array_of(thread, primitive_class(kind), length)
}

/// An array whose components are of class `component`.
pub fn new_array_of(thread: &Thread, component: ClassId, length: i32) -> JavaResult<Rooted> {
    new_array(thread, component.array_class(thread)?, length)
}

/// A `byte[]` that holds `bytes`.
pub fn new_byte_array(thread: &Thread, bytes: &[u8]) -> JavaResult<Rooted> {
    let array = new_primitive_array(thread, Kind::Byte, i32::try_from(bytes.len()).unwrap_or(i32::MAX))?;
    array.write_bytes(0, bytes);
    Ok(array)
}

/// An array of `component` with what `make` returns for each of `items`. It may allocate, and call Java code.
pub fn collect_array<T, R: Into<crate::JavaValue>>(
    thread: &Thread,
    component: ClassId,
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    mut make: impl FnMut(T) -> JavaResult<R>,
) -> JavaResult<Rooted> {
    let items = items.into_iter();
    let array = new_array_of(thread, component, i32::try_from(items.len()).unwrap_or(i32::MAX))?;
    for (index, item) in items.enumerate() {
        array.set_element(index, make(item)?);
    }
    Ok(array)
}

/// `multianewarray`. `class` has at least as many dimensions as there are `lengths`, of which there is at least one.
pub fn new_multi_array(thread: &Thread, class: ClassId, lengths: &[i32]) -> JavaResult<Rooted> {
    new_multi_array_with(thread, class, lengths, &mut |class, length| new_array(thread, class, length))
}

/// The same, with each of its arrays from `make`.
pub fn new_multi_array_with(
    thread: &Thread,
    class: ClassId,
    lengths: &[i32],
    make: &mut impl FnMut(ClassId, i32) -> JavaResult<Rooted>,
) -> JavaResult<Rooted> {
    if let Some(negative) = lengths.iter().find(|&&length| length < 0) {
        return Err(thread.throw(&known::NEGATIVE_ARRAY_SIZE_EXCEPTION, negative));
    }
    let array = make(class, lengths[0])?;
    if let Some(component) = class.component.filter(|_| lengths.len() > 1) {
        for index in 0..array.length() {
            array.set_element(index, Some(new_multi_array_with(thread, component, &lengths[1..], make)?));
            // There may be millions of rows.
            thread.poll_or_throw()?;
        }
    }
    Ok(array)
}

/// `Object.clone`.
pub fn clone(thread: &Thread, original: &Object) -> JavaResult<Rooted> {
    let class = original.class();
    if !class.is_array() && (!known::CLONEABLE.has_instance(original) || class.is_reference_class()) {
        return Err(thread.throw(&known::CLONE_NOT_SUPPORTED_EXCEPTION, class));
    }
    duplicate(thread, original)
}

fn duplicate(thread: &Thread, original: &Object) -> JavaResult<Rooted> {
    let class = original.class();
    if class.is_array() {
        let copy = new_array(thread, class, original.length() as i32)?;
        super::arraycopy::copy_interruptibly(thread, original, 0, &copy, 0, original.length());
        return Ok(copy);
    }
    let copy = allocate_instance(thread, class)?;
    copy_fields(original, &copy);
    make_finalizable(thread, &copy).map(|()| copy)
}

/// Panics unless both are of one class.
pub(super) fn copy_fields(original: &Object, copy: &Object) {
    let class = original.class_record();
    assert!(std::ptr::eq(copy.class_record(), class));
    let (start, size) = (Object::HEADER_SIZE as usize, class.instance_size() - Object::HEADER_SIZE as usize);
    // SAFETY: both objects are of one class, so the range is their fields.
    unsafe {
        std::ptr::copy_nonoverlapping(
            (original.address() + start) as *const u8,
            (copy.address() + start) as *mut u8,
            size,
        );
        gc::write_barrier_range(copy.address(), class.instance_size());
    }
}

/// Makes a small object that compiled code has done without, though the program has had it since its `new`. It is too
/// late to throw, so this [overdraws](is_overdrawn) the heap if it must. An array has a `length`.
///
/// # Safety
/// The class is an array class if there is a `length`, and else is instantiable.
pub unsafe fn materialize(thread: &Thread, class: ClassId, length: Option<u32>) -> Rooted {
    let bytes = length.map_or(class.instance_size(), |length| array_size(class, length));
    if let Some(cell) = refill(thread, bytes) {
        return fresh(stamp(cell, class, length));
    }
    let _mirror = class.is_collectable().then(|| class.mirror());
    allocate_in_pause(thread, class, bytes, length).unwrap_or_else(|_| match super::memory().overdraw(bytes) {
        Ok(cell) => fresh(stamp(cell, class, length)),
        Err(_) => crate::fatal(format_args!("no memory is left for a {class} that compiled code has put off making")),
    })
}

/// Whether the heap is past its maximum. Code that puts off making objects must then give way to code that makes them
/// where the program says, and so can throw.
pub fn is_overdrawn() -> bool {
    super::memory().is_overdrawn()
}

pub(crate) fn prepare_out_of_memory_errors(thread: &Thread) -> JavaResult<()> {
    let class = known::OUT_OF_MEMORY_ERROR.initialized(thread)?;
    let message = strings::new(thread, HEAP_IS_FULL)?;
    for index in 0..=TRACED_ERRORS {
        let error = super::keep_for_ever(&*allocate_instance(thread, class)?);
        known::THROWABLE_MESSAGE.set(error, &message);
        if index > 0 {
            known::THROWABLE_BACKTRACE.set(error, Some(backtrace::new_storage(thread, ERROR_TRACE_DEPTH)?));
        }
        vm().heap.out_of_memory_errors.lock().push(error);
    }
    Ok(())
}

/// An `OutOfMemoryError` for a limit other than the heap's size.
#[cold]
pub(crate) fn throw_past_limit(thread: &Thread, message: &str) -> Thrown {
    super::exhaustion::announce(thread, message);
    thread.throw(&known::OUT_OF_MEMORY_ERROR, message)
}

#[cold]
fn throw_out_of_memory(thread: &Thread) -> Thrown {
    super::exhaustion::announce(thread, HEAP_IS_FULL);
    thread.throw_made(|| {
        let mut errors = vm().heap.out_of_memory_errors.lock();
        let Some(&error) = errors.last() else {
            crate::fatal(format_args!("the heap is too small to start the JDK; raise -Xmx"));
        };
        if errors.len() > 1 {
            errors.pop();
            backtrace::refill(thread, error);
        }
        Ok(error.root())
    })
}
