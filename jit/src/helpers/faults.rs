//! The helpers that throw for an instruction that fails.
//!
//! One that fails all the time is control flow, so it stops paying for a message and a stack trace, as in HotSpot.

use runtime::{ClassId, KnownClass, Thread, Thrown, heap, known};

use super::{Argument, serve};
use crate::code::FrameLink;
use crate::state::engine;

/// Counts the throw that `thread` has called a helper for, and says whether its instruction keeps failing.
fn recurs(thread: &Thread) -> bool {
    // SAFETY: the helper's stub has recorded its own frame.
    let link = unsafe { FrameLink::at(thread.pc_register.frame()) };
    engine().throws.count(link.return_address)
}

fn throw(thread: &Thread, class: &KnownClass, in_full: impl FnOnce() -> Thrown) {
    serve(thread, || match class.if_loaded() {
        Some(class) if engine().options.omits_traces && recurs(thread) => {
            thread.throw_made(|| heap::new_instance(thread, class))
        }
        _ => in_full(),
    });
}

pub(super) extern "sysv64" fn throw_null_pointer(thread: &Thread) {
    throw(thread, &known::NULL_POINTER_EXCEPTION, || thread.throw_null_pointer());
}

pub(super) extern "sysv64" fn throw_array_index(thread: &Thread, index: i32, length: u32) {
    throw(thread, &known::ARRAY_INDEX_EXCEPTION, || thread.throw_array_index(index, length as usize));
}

pub(super) extern "sysv64" fn throw_array_store(thread: &Thread, element: Argument) {
    throw(thread, &known::ARRAY_STORE_EXCEPTION, || thread.throw_array_store(element.class()));
}

pub(super) extern "sysv64" fn throw_class_cast(thread: &Thread, object: Argument, class: ClassId) {
    throw(thread, &known::CLASS_CAST_EXCEPTION, || thread.throw_class_cast(object.class(), class));
}

pub(super) extern "sysv64" fn throw_division_by_zero(thread: &Thread) {
    throw(thread, &known::ARITHMETIC_EXCEPTION, || thread.throw_division_by_zero());
}

pub(super) extern "sysv64" fn throw_negative_size(thread: &Thread, length: i32) {
    serve(thread, || thread.throw(&known::NEGATIVE_ARRAY_SIZE_EXCEPTION, length));
}
