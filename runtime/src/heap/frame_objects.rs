//! Objects on the stack: those that compiled code has proven to die with its frame.
//!
//! They lie in a region of each thread's own. That is in an [`Annex`], so a 32-bit reference can name them and yet they
//! take nothing from `-Xmx`. The collector looks into one when a root names it.
//! Invariant: no object refers to one, and no native code is given one to keep.

use std::cell::Cell;
use std::mem::offset_of;

use gc::Annex;

use super::{Object, Rooted};
use crate::{Thread, vm};

const REGION_BYTES: usize = 16 << 10;
/// Enough for 16,384 threads. Any more make their objects in the heap.
const ANNEX_BYTES: usize = 256 << 20;
/// The capacity of a thread that has asked for a region in vain: too small for any frame, and not zero.
const NO_ROOM: usize = 1;

/// The regions of all threads.
#[derive(Default)]
pub(super) struct Regions {
    annex: Option<Annex>,
    spare: Vec<usize>,
}

impl Regions {
    fn take(&mut self) -> Option<usize> {
        if self.annex.is_none() {
            self.annex = Annex::new(ANNEX_BYTES).ok();
        }
        self.spare.pop().or_else(|| Some(self.annex.as_mut()?.take(REGION_BYTES)?.start))
    }
}

/// A frame adds the room that it needs to `top`, and takes it off when it ends. If that is past `capacity`, as it is
/// until there is a region, the frame makes its objects in the heap.
#[derive(Default)]
#[repr(C)]
pub struct FrameObjects {
    top: Cell<usize>,
    capacity: Cell<usize>,
    /// The address that offsets count from.
    start: Cell<usize>,
}

impl FrameObjects {
    pub const TOP_OFFSET: usize = Thread::FRAME_OBJECTS_OFFSET + offset_of!(FrameObjects, top);
    pub const CAPACITY_OFFSET: usize = Thread::FRAME_OBJECTS_OFFSET + offset_of!(FrameObjects, capacity);
    pub const START_OFFSET: usize = Thread::FRAME_OBJECTS_OFFSET + offset_of!(FrameObjects, start);

    /// Gives the calling thread its region.
    pub fn provide(&self) {
        let start = vm().heap.regions.lock().take();
        self.start.set(start.unwrap_or(0));
        self.capacity.set(if start.is_some() { REGION_BYTES } else { NO_ROOM });
    }

    pub fn contains(&self, object: crate::Unrooted) -> bool {
        self.capacity.get() == REGION_BYTES && object.address().wrapping_sub(self.start.get()) < REGION_BYTES
    }

    /// Makes further frames put their objects in the heap, so that they can move to another thread. It gives the top.
    pub(crate) fn close(&self) -> usize {
        // Such frames take off what they have added on another thread, and must not get back below the capacity.
        self.top.replace(usize::MAX / 2)
    }

    /// # Safety
    /// The frames are those that there were when [`FrameObjects::close`] gave `top`.
    pub(crate) unsafe fn reopen(&self, top: usize) {
        self.top.set(top);
    }

    /// The thread has no frames.
    pub(crate) fn give_up(&self) {
        if self.capacity.take() == REGION_BYTES {
            vm().heap.regions.lock().spare.push(self.start.take());
        }
    }

    /// Ends a frame that had `bytes`.
    ///
    /// # Safety
    /// It is the innermost, and its objects are not used again.
    pub unsafe fn release(&self, bytes: usize) {
        self.top.update(|top| top - bytes);
    }

    /// A copy in the heap if `object` is in the innermost frame, which has `bytes`, and else `object` itself.
    /// One that a caller has lent stays, since that caller goes on using it.
    pub fn move_to_heap(&self, thread: &Thread, object: &Object, bytes: usize) -> Rooted {
        let (offset, top) = (object.address().wrapping_sub(self.start.get()), self.top.get());
        let is_here = self.capacity.get() == REGION_BYTES && (top - bytes..top.min(REGION_BYTES)).contains(&offset);
        if !is_here {
            return object.root();
        }
        let length = object.class().is_array().then(|| object.length());
        // SAFETY: there is such an object already.
        let copy = unsafe { super::materialize(thread, object.class(), length.map(|length| length as u32)) };
        match length {
            Some(length) => super::copy_elements(object, 0, &copy, 0, length),
            None => super::copy_fields(object, &copy),
        }
        copy
    }
}
