//! Local, global and weak references.
//!
//! Objects never move, so a local reference is just the object's address, with an entry among the thread's local roots
//! that keeps it alive. A global one is the id of a [`GlobalRoot`], and those lie below every object.

use std::cell::RefCell;

use runtime::heap::GlobalRoot;
use runtime::{JavaResult, Object, Thread, known};

use super::OK;
use crate::entry::Status;

const LOWEST_OBJECT: usize = 1 << 31;
/// `DeleteLocalRef` looks this far back, so that it takes constant time. An older reference lasts until its frame ends.
const DELETABLE: usize = 1024;
/// The most that `EnsureLocalCapacity` promises, as in HotSpot. There is no limit on the references themselves.
const MAX_CAPACITY: i32 = 1 << 16;

/// A `jobject`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Handle(usize);

thread_local! {
    /// How many local roots there were at each `PushLocalFrame`.
    static FRAMES: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

impl Handle {
    pub(crate) const NULL: Handle = Handle(0);

    #[inline]
    pub(crate) fn local(thread: &Thread, object: Option<Object>) -> Handle {
        Handle(object.map_or(0, |object| thread.keep(object).address()))
    }

    /// # Safety
    /// The handle is null or has not been deleted, and the calling thread is running.
    #[inline]
    pub(crate) unsafe fn object(self) -> Option<Object> {
        // SAFETY: by this function's contract.
        unsafe { self.root() }.map_or(Object::from_bits((self.0 >> 3) as u32), GlobalRoot::get)
    }

    /// # Safety
    /// The handle came from the VM.
    #[inline]
    unsafe fn root(self) -> Option<GlobalRoot> {
        // SAFETY: a handle this low is null or the bits of a root.
        (self.0 < LOWEST_OBJECT).then(|| unsafe { GlobalRoot::from_bits(self.0 as u32) }).flatten()
    }

    fn global(root: Option<GlobalRoot>) -> Handle {
        Handle(root.map_or(0, |root| root.bits() as usize))
    }

    pub(super) fn from_word(word: u64) -> Handle {
        Handle(word as usize)
    }

    pub(super) fn word(self) -> u64 {
        self.0 as u64
    }
}

/// Runs a native method, and then frees its local references, whether or not it popped the frames that it pushed.
#[inline]
pub(super) fn with_local_frame<R>(thread: &Thread, action: impl FnOnce() -> R) -> R {
    let depth = with_frames(|frames| frames.len());
    let result = thread.with_local_roots(action);
    with_frames(|frames| frames.truncate(depth));
    result
}

/// A library may call Java from a destructor of its own, after this thread's frames are gone.
#[inline]
fn with_frames<R: Default>(action: impl FnOnce(&mut Vec<usize>) -> R) -> R {
    FRAMES.try_with(|frames| action(&mut frames.borrow_mut())).unwrap_or_default()
}

fn check_capacity(thread: &Thread, capacity: i32) -> JavaResult<Status> {
    let refuse =
        || thread.throw(&known::OUT_OF_MEMORY_ERROR, format_args!("cannot reserve {capacity} local references"));
    (0..=MAX_CAPACITY).contains(&capacity).then_some(OK).ok_or_else(refuse)
}

entries! {
    fn new_local_ref(_, object: Option<Object>) -> Option<Object> {
        Ok(object)
    }

    // Removing an entry only moves others to older frames, where they live longer.
    fn delete_local_ref(thread, handle: Handle) {
        let mut roots = thread.local_roots.borrow_mut();
        let recent = roots.iter().enumerate().rev().take(DELETABLE).find(|(_, root)| root.address() == handle.0);
        if let Some((index, _)) = recent {
            roots.swap_remove(index);
        }
        Ok(())
    }

    fn ensure_local_capacity(thread, capacity: i32) -> Status {
        check_capacity(thread, capacity)
    }

    fn push_local_frame(thread, capacity: i32) -> Status {
        check_capacity(thread, capacity).inspect(|_| with_frames(|frames| frames.push(thread.local_roots.borrow().len())))
    }

    fn pop_local_frame(thread, result: Option<Object>) -> Option<Object> {
        if let Some(count) = with_frames(Vec::pop) {
            thread.local_roots.borrow_mut().truncate(count);
        }
        Ok(result)
    }

    fn new_global_ref(_, object: Option<Object>) -> Handle {
        Ok(Handle::global(object.map(GlobalRoot::strong)))
    }

    fn new_weak_global_ref(_, object: Option<Object>) -> Handle {
        Ok(Handle::global(object.map(GlobalRoot::weak)))
    }

    fn delete_global_ref(_, handle: Handle) {
        // SAFETY: JNI requires a valid handle.
        unsafe { handle.root() }.into_iter().for_each(GlobalRoot::release);
        Ok(())
    }

    fn get_object_ref_type(_, handle: Handle) -> i32 {
        // SAFETY: JNI requires a valid handle.
        Ok(unsafe { handle.root() }.map_or((handle != Handle::NULL).into(), |root| 2 + i32::from(root.is_weak())))
    }

    fn is_same_object(_, first: Option<Object>, second: Option<Object>) -> bool {
        Ok(first == second)
    }
}
