//! Local, global and weak references.
//!
//! Objects never move, so a local reference is the object's address, and above that the number of the slot among the
//! thread's [local references](runtime::threads::LocalReferences) that keeps it alive. A global one is the id of a [`GlobalRoot`], and those lie below every object.

use runtime::heap::GlobalRoot;
use runtime::{JavaResult, Object, Thread, known};

use super::OK;
use crate::entry::Status;

const LOWEST_OBJECT: usize = 1 << 31;
const ADDRESS_BITS: u32 = u32::BITS + gc::REF_SHIFT;
/// The most that `EnsureLocalCapacity` promises, as in HotSpot. There is no limit on the references themselves.
const MAX_CAPACITY: i32 = 1 << 16;

/// A `jobject`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Handle(usize);

impl Handle {
    pub(crate) const NULL: Handle = Handle(0);

    #[inline]
    pub(crate) fn local(thread: &Thread, object: Option<Object>) -> Handle {
        let Some(object) = object else { return Handle::NULL };
        let slot = thread.local_references.borrow_mut().add(object);
        Handle(slot << ADDRESS_BITS | object.address())
    }

    /// # Safety
    /// The handle is null or has not been deleted, and the calling thread is running.
    #[inline]
    pub(crate) unsafe fn object(self) -> Option<Object> {
        // SAFETY: by this function's contract.
        unsafe { self.root() }.map_or(Object::from_bits((self.0 >> gc::REF_SHIFT) as u32), GlobalRoot::get)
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
pub(crate) fn with_local_frame<R>(thread: &Thread, action: impl FnOnce() -> R) -> R {
    let depth = thread.local_references.borrow_mut().begin_call();
    let result = action();
    thread.local_references.borrow_mut().end_call(depth);
    result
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

    fn delete_local_ref(thread, handle: Handle) {
        if let Some(object) = Object::from_bits((handle.0 >> gc::REF_SHIFT) as u32) {
            thread.local_references.borrow_mut().delete(handle.0 >> ADDRESS_BITS, object);
        }
        Ok(())
    }

    fn ensure_local_capacity(thread, capacity: i32) -> Status {
        check_capacity(thread, capacity)
    }

    fn push_local_frame(thread, capacity: i32) -> Status {
        check_capacity(thread, capacity).inspect(|_| thread.local_references.borrow_mut().push_frame())
    }

    fn pop_local_frame(thread, result: Option<Object>) -> Option<Object> {
        thread.local_references.borrow_mut().pop_frame();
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
