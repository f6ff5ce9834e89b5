//! The helpers that throw for an instruction that fails.
//!
//! One that fails all the time is control flow, so it stops paying for a message and a stack trace, as in HotSpot.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use runtime::{ClassId, KnownClass, Thread, Thrown, heap, known};

use super::FrameLink;
use super::helpers::{Argument, serve};

const FULL_THROWS: u32 = 5000;

/// How often instructions have thrown: return addresses, each with a count. One that finds another's entry takes it over.
pub struct Throws([(AtomicU32, AtomicU32); 251]);

impl Default for Throws {
    fn default() -> Throws {
        Throws([const { (AtomicU32::new(0), AtomicU32::new(0)) }; _])
    }
}

impl Throws {
    /// Counts the throw that `thread` has called a helper for.
    fn recurs(&self, thread: &Thread) -> bool {
        // SAFETY: the helper's stub has recorded its own frame.
        let address = unsafe { FrameLink::at(thread.pc_register.frame()) }.return_address as u32;
        let (place, count) = &self.0[address as usize % self.0.len()];
        let before = if place.load(Relaxed) == address { count.load(Relaxed) } else { 0 };
        if before < FULL_THROWS {
            place.store(address, Relaxed);
            count.store(before + 1, Relaxed);
        }
        before >= FULL_THROWS
    }
}

fn throw(thread: &Thread, class: &KnownClass, in_full: impl FnOnce() -> Thrown) {
    let engine = crate::engine();
    serve(thread, || match class.if_loaded() {
        Some(class) if engine.options.omits_traces && engine.throws.recurs(thread) => {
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
