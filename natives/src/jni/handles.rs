//! Local, global and weak references.
//!
//! A root's object does not move, so a local reference is the object's address, and above that the number of
//! the slot among the thread's [local references](runtime::threads::LocalReferences) that keeps it alive.
//! A global one is the id of a [`GlobalRoot`], and those lie below every object.

use std::mem::ManuallyDrop;

use gc::address_map::OBJECTS;
use runtime::heap::GlobalRoot;
use runtime::{JavaResult, Object, Reference, Thread, Unrooted, known};

use super::OK;
use super::entry::Status;

const ADDRESS_BITS: u32 = u32::BITS + gc::REF_SHIFT;
/// The most that `EnsureLocalCapacity` promises, as in HotSpot. There is no limit on the references themselves.
const MAX_CAPACITY: i32 = 1 << 16;

/// The values of `jobjectRefType`.
const INVALID_REF: i32 = 0;
const LOCAL_REF: i32 = 1;
const GLOBAL_REF: i32 = 2;
const WEAK_GLOBAL_REF: i32 = 3;

/// A `jobject`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Handle(usize);

impl Handle {
    pub const NULL: Handle = Handle(0);

    #[inline]
    pub fn local(thread: &Thread, object: Option<&Object>) -> Handle {
        let Some(object) = object else { return Handle::NULL };
        let slot = thread.local_references().add(object);
        Handle(slot << ADDRESS_BITS | object.address())
    }

    /// # Safety
    /// The handle is null or has not been deleted, and the calling thread is running. The object is used only until the
    /// handle is deleted, and within the current [scope of pins](Thread::with_pins).
    #[inline]
    pub unsafe fn object<'a>(self) -> Option<&'a Object> {
        // SAFETY: by this function's contract.
        unsafe {
            let Some(root) = self.root() else { return Some(Unrooted::from_address(self.0)?.object()) };
            let object = root.unrooted()?.object();
            if root.is_weak() {
                object.pin();
            }
            Some(object)
        }
    }

    /// What it names, if it is a local reference.
    #[inline]
    pub(super) fn local_object(self) -> Option<Unrooted> {
        if self.0 >= OBJECTS.start { Unrooted::from_address(self.0) } else { None }
    }

    /// # Safety
    /// The handle came from the VM.
    #[inline]
    unsafe fn root(self) -> Option<ManuallyDrop<GlobalRoot>> {
        if self.0 >= OBJECTS.start {
            return None;
        }
        // SAFETY: a handle this low is null or the bits of a root.
        unsafe { GlobalRoot::from_bits(self.0 as u32) }.map(ManuallyDrop::new)
    }

    fn global(root: Option<GlobalRoot>) -> Handle {
        Handle(root.map_or(0, |root| root.into_bits() as usize))
    }

    pub(super) fn from_word(word: u64) -> Handle {
        Handle(word as usize)
    }

    pub fn word(self) -> u64 {
        self.0 as u64
    }
}

/// Runs a native method, and then frees its local references, whether or not it popped the frames that it pushed.
#[inline]
pub fn with_local_frame<R>(thread: &Thread, action: impl FnOnce() -> R) -> R {
    let depth = thread.local_references().begin_call();
    let result = action();
    thread.local_references().end_call(depth);
    result
}

fn check_capacity(thread: &Thread, capacity: i32) -> JavaResult<Status> {
    if !(0..=MAX_CAPACITY).contains(&capacity) {
        return Err(
            thread.throw(&known::OUT_OF_MEMORY_ERROR, format_args!("cannot reserve {capacity} local references"))
        );
    }
    Ok(OK)
}

entries! {
    fn new_local_ref(_, object: Option<&Object>) -> Reference {
        Ok(object.map(Object::root))
    }

    [Any] fn delete_local_ref(thread, handle: Handle) {
        if let Some(object) = Unrooted::from_address(handle.0) {
            thread.local_references().delete(handle.0 >> ADDRESS_BITS, object);
        }
        Ok(())
    }

    fn ensure_local_capacity(thread, capacity: i32) -> Status {
        check_capacity(thread, capacity)
    }

    fn push_local_frame(thread, capacity: i32) -> Status {
        check_capacity(thread, capacity)?;
        thread.local_references().push_frame();
        Ok(OK)
    }

    fn pop_local_frame(thread, result: Option<&Object>) -> Reference {
        let result = result.map(Object::root);
        thread.local_references().pop_frame();
        Ok(result)
    }

    fn new_global_ref(_, object: Option<&Object>) -> Handle {
        Ok(Handle::global(object.map(GlobalRoot::strong)))
    }

    fn new_weak_global_ref(_, object: Option<&Object>) -> Handle {
        Ok(Handle::global(object.map(GlobalRoot::weak)))
    }

    fn delete_global_ref(_, handle: Handle) {
        // SAFETY: JNI requires a valid handle.
        drop(unsafe { handle.root() }.map(ManuallyDrop::into_inner));
        Ok(())
    }

    fn get_object_ref_type(_, handle: Handle) -> i32 {
        // SAFETY: JNI requires a valid handle.
        Ok(match unsafe { handle.root() } {
            Some(root) if root.is_weak() => WEAK_GLOBAL_REF,
            Some(_) => GLOBAL_REF,
            None if handle == Handle::NULL => INVALID_REF,
            None => LOCAL_REF,
        })
    }

    fn is_same_object(_, first: Option<&Object>, second: Option<&Object>) -> bool {
        Ok(first == second)
    }
}
