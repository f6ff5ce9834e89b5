//! Objects on the stack: those that compiled code has proven to die with its frame.
//!
//! They lie in a region of each thread's own, which is a `long[]` to the collector, so a 32-bit reference can name them.
//! Invariant: no object refers to one, and no native code is given one to keep.

use std::cell::Cell;
use std::mem::offset_of;

use super::Object;
use crate::{Kind, Thread};

const REGION_BYTES: usize = 16 << 10;

/// A frame adds the room that it needs to `top`, and takes it off when it ends. If that is past `capacity`, as it is
/// until there is a region, the frame makes its objects in the heap.
#[derive(Default)]
#[repr(C)]
pub struct FrameObjects {
    top: Cell<usize>,
    capacity: Cell<usize>,
    /// The address that offsets count from.
    start: Cell<usize>,
    region: Cell<Option<Object>>,
}

impl FrameObjects {
    pub const TOP_OFFSET: usize = Thread::FRAME_OBJECTS_OFFSET + offset_of!(FrameObjects, top);
    pub const CAPACITY_OFFSET: usize = Thread::FRAME_OBJECTS_OFFSET + offset_of!(FrameObjects, capacity);
    pub const START_OFFSET: usize = Thread::FRAME_OBJECTS_OFFSET + offset_of!(FrameObjects, start);

    /// Makes the region of the calling thread, unless the heap is full.
    pub fn provide(&self, thread: &Thread) {
        match super::new_primitive_array(thread, Kind::Long, (REGION_BYTES / size_of::<i64>()) as i32) {
            Ok(region) => self.set_region(Some(region)),
            Err(_) => drop(thread.take_exception()),
        }
    }

    pub(crate) fn set_region(&self, region: Option<Object>) {
        self.region.set(region);
        self.capacity.set(region.map_or(0, |_| REGION_BYTES));
        self.start.set(region.map_or(0, |region| region.address() + Object::ELEMENTS_OFFSET as usize));
    }

    /// Ends a frame that had `bytes`.
    pub fn release(&self, bytes: usize) {
        self.top.update(|top| top - bytes);
    }

    /// A copy in the heap if `object` is in the innermost frame, which has `bytes`, and else `object` itself.
    /// One that a caller has lent stays, since that caller goes on using it.
    pub fn move_to_heap(&self, thread: &Thread, object: Object, bytes: usize) -> Object {
        let (offset, top) = (object.address().wrapping_sub(self.start.get()), self.top.get());
        let is_here = (top - bytes..top.min(self.capacity.get())).contains(&offset);
        if !is_here {
            return object;
        }
        let length = object.class().is_array().then(|| object.length());
        let copy = super::materialize(thread, object.class(), length.map(|length| length as u32));
        match length {
            Some(length) => super::copy_elements(object, 0, copy, 0, length),
            None => super::copy_fields(object, copy),
        }
        copy
    }

    /// Reports what the objects may refer to. A region that holds none is given up.
    pub(super) fn report(&self, marker: &mut gc::Marker) {
        let Some(region) = self.region.get().filter(|_| self.top.get() > 0) else { return self.set_region(None) };
        marker.exact(region.0);
        let (words, _) = region.bytes()[..self.top.get().min(REGION_BYTES)].as_chunks();
        words.iter().for_each(|&word| marker.ambiguous_ref(u32::from_ne_bytes(word)));
    }
}
