//! The helpers that ask the runtime for a service: allocating, locking, polling, and questions about classes.

use runtime::os::clocks;
use runtime::threads::{continuations, monitor};
use runtime::{Class, ClassId, JavaResult, MethodId, Object, Rooted, Stop, Thread, Unrooted, heap, linking};

use super::{Argument, Widened, serve};

/// What a helper returns for an object that it has made, or for an exception.
fn made(thread: &Thread, make: impl FnOnce() -> JavaResult<Rooted>) -> Option<Unrooted> {
    serve(thread, make).ok().map(|object| object.unrooted())
}

pub(super) extern "sysv64" fn is_assignable(from: ClassId, to: ClassId) -> u32 {
    from.is_subtype_of(to).into()
}

pub(super) extern "sysv64" fn is_hidden(class: ClassId) -> u32 {
    class.is_hidden().into()
}

pub(super) extern "sysv64" fn modifiers(class: ClassId) -> u32 {
    class.modifiers().into()
}

pub(super) extern "sysv64" fn access_flags(class: ClassId) -> u32 {
    class.access_flags().into()
}

pub(super) extern "sysv64" fn superclass(class: ClassId) -> Option<Unrooted> {
    if class.is_interface() {
        return None;
    }
    Some(class.superclass?.unrooted_mirror())
}

pub(super) extern "sysv64" fn nano_time() -> i64 {
    clocks::nano_time()
}

pub(super) extern "sysv64" fn current_time_millis() -> i64 {
    clocks::current_time_millis()
}

pub(super) extern "sysv64" fn initialize(thread: &Thread, class: ClassId) {
    let _ = serve(thread, || class.initialize(thread));
}

pub(super) extern "sysv64" fn new_instance(thread: &Thread, class: ClassId) -> Option<Unrooted> {
    made(thread, || heap::new_instance(thread, class))
}

pub(super) extern "sysv64" fn run_continuation(
    thread: &Thread,
    continuation: Argument,
    has_started: i32,
    is_virtual: i32,
) {
    let _ = continuations::run_for_compiled_code(thread, &continuation, has_started != 0, is_virtual != 0);
}

pub(super) extern "sysv64" fn begin_critical_section(thread: &Thread) {
    let _ = serve(thread, || thread.begin_critical_section());
}

pub(super) extern "sysv64" fn end_critical_section(thread: &Thread) {
    let _ = serve(thread, || thread.end_critical_section());
}

pub(super) extern "sysv64" fn make_finalizable(thread: &Thread, object: Argument) {
    let _ = serve(thread, || heap::make_finalizable(thread, &object));
}

pub(super) extern "sysv64" fn new_multi_array(thread: &Thread, class: ClassId, lengths: Argument) -> Option<Unrooted> {
    let lengths: smallvec::SmallVec<[i32; 4]> = lengths.elements().collect();
    made(thread, || heap::new_multi_array(thread, class, &lengths))
}

/// What an attempt gave, with no exception left pending.
fn quietly<T>(thread: &Thread, result: JavaResult<T>) -> Option<T> {
    if result.is_err() {
        thread.take_exception();
    }
    result.ok()
}

/// `Array.newArray`, but with null for a failure.
pub(super) extern "sysv64" fn try_new_array(
    thread: &Thread,
    component: Option<Argument>,
    length: i32,
) -> Option<Unrooted> {
    serve(thread, || {
        let class = Class::of_mirror(&*component?).existing_array_class()?;
        quietly(thread, heap::new_array(thread, class, length)).map(|array| array.unrooted())
    })
}

pub(super) extern "sysv64" fn clone(thread: &Thread, original: Argument) -> Option<Unrooted> {
    made(thread, || heap::clone(thread, &original))
}

pub(super) extern "sysv64" fn array_copy(
    thread: &Thread,
    source: Option<Argument>,
    from: i32,
    target: Option<Argument>,
    to: i32,
    count: i32,
) {
    let _ = serve(thread, || heap::arraycopy(thread, source.as_deref(), from, target.as_deref(), to, count));
}

pub(super) extern "sysv64" fn poll(thread: &Thread) {
    let _ = thread.poll_or_throw();
}

pub(super) extern "sysv64" fn check_stack(thread: &Thread) {
    let _ = serve(thread, || thread.check_native_stack());
}

/// The object's address, or zero.
pub(super) extern "sysv64" fn allocate(thread: &Thread, class: ClassId) -> usize {
    made(thread, || heap::allocate_instance(thread, class)).map_or(0, Unrooted::address)
}

pub(super) extern "sysv64" fn allocate_array(thread: &Thread, class: ClassId, length: i32) -> usize {
    made(thread, || heap::new_array(thread, class, length)).map_or(0, Unrooted::address)
}

pub(super) extern "sysv64" fn provide_frame_objects(thread: &Thread) {
    thread.frame_objects.provide();
}

pub(super) extern "sysv64" fn lock(thread: &Thread, object: &Object) {
    // SAFETY: the stub has saved the registers, and the object is among the frame's roots.
    serve(thread, || unsafe { monitor::enter_from_bytecode(thread, object) });
}

pub(super) extern "sysv64" fn unlock(thread: &Thread, object: &Object) -> usize {
    monitor::release(thread, object).into()
}

pub(super) extern "sysv64" fn identity_hash(_: &Thread, object: &Object) -> usize {
    object.identity_hash() as usize
}

pub(super) extern "sysv64" fn lock_unstructured(thread: &Thread, object: Argument) {
    // SAFETY: the frame is stopped in this call, and an argument has nothing to drop.
    serve(thread, || unsafe { monitor::enter_unstructured(thread, &object, Stop::InCall) });
}

pub(super) extern "sysv64" fn unlock_unstructured(thread: &Thread, object: Argument) {
    let _ = serve(thread, || monitor::exit_unstructured(thread, &object));
}

pub(super) extern "sysv64" fn is_subtype(
    _: &Thread,
    Widened(class): Widened<ClassId>,
    Widened(superclass): Widened<ClassId>,
) -> usize {
    class.is_subtype_of(superclass).into()
}

pub(super) extern "sysv64" fn select(
    thread: &Thread,
    Widened(class): Widened<ClassId>,
    Widened(method): Widened<MethodId>,
) -> usize {
    quietly(thread, serve(thread, || linking::select(thread, class, method)))
        .map_or(0, |selected| selected.bits() as usize)
}

/// Says whether a guard is to fail under `-XX:+StressDeopt`: one in 256, and the same ones on each run of a thread.
pub(super) extern "sysv64" fn roll_dice(thread: &Thread) -> usize {
    (thread.compiled.roll_dice() >> 24 == 0).into()
}
