//! From C to Rust: defining the functions that agents call, reading their arguments, and handing results back.
//!
//! An agent's thread counts as stopped, as in any native code. Most functions make it running, much as JNI's do.

use std::ffi::{CStr, c_char};
use std::ptr::NonNull;

use natives::jni::Handle;
use runtime::threads::{JavaThread, StoppedWorld, ThreadKey};
use runtime::{Class, ClassId, FieldId, MethodId, Object, Rooted, Thread, known};

use crate::environment::{Phase, agents};
use crate::error::{Error, Result, require};

/// Defines functions that need no thread of the VM, and may be called in any phase, even while the world is stopped. The
/// first parameter is the environment; see [`FromC`] for the others, which must not be references. A body gives a [`Result`].
macro_rules! anywhere {
    ($($(#[$attribute:meta])* fn $name:ident($env:pat $(, $parameter:ident: $type:ty)* $(,)?) $body:block)*) => {$(
        $(#[$attribute])*
        pub(crate) unsafe extern "C" fn $name(
            env: &'static $crate::environment::Environment,
            $($parameter: <$type as $crate::entry::FromC>::Raw),*
        ) -> i32 {
            let body = |$env: &'static $crate::environment::Environment, $($parameter: $type),*|
                -> $crate::error::Result { $body };
            #[allow(unused_unsafe, reason = "some have no parameter")]
            // SAFETY: an agent passes arguments of the declared types.
            let call = |()| unsafe { body(env, $(<$type as $crate::entry::FromC>::from_c($parameter)?),*) };
            $crate::error::code_of(env.check().and_then(call))
        }
    )*};
}

/// Defines functions that run on a running thread, which is their second parameter. Capabilities that one needs come before
/// `fn`, in brackets.
macro_rules! in_vm {
    ($($(#[$attribute:meta])* $([$($capability:ident),*])? fn $name:ident $(<$generic:ident: $bound:path>)?
        ($env:pat, $thread:pat $(, $parameter:ident: $type:ty)* $(,)?) $body:block)*) => {$(
        $(#[$attribute])*
        pub(crate) unsafe extern "C" fn $name $(<$generic: $bound>)? (
            env: &'static $crate::environment::Environment,
            $($parameter: <$type as $crate::entry::FromC>::Raw),*
        ) -> i32 {
            let body = |$env: &'static $crate::environment::Environment, $thread: &runtime::Thread, $($parameter: $type),*|
                -> $crate::error::Result { $body };
            $crate::error::code_of($crate::entry::with_thread(|thread| {
                env.check()?;
                $($(env.needs($crate::capabilities::Can::$capability)?;)*)?
                #[allow(unused_unsafe, reason = "some have no parameter")]
                // SAFETY: an agent passes arguments of the declared types, and the thread is running.
                unsafe { body(env, thread, $(<$type as $crate::entry::FromC>::from_c($parameter)?),*) }
            }))
        }
    )*};
}

/// Runs `action` with the calling thread, which is in native code, as a running one. The pending exception stays as it was.
pub(crate) fn with_thread(action: impl FnOnce(&Thread) -> Result) -> Result {
    require(matches!(agents().phase(), Phase::Start | Phase::Live), Error::WrongPhase)?;
    let thread = Thread::current().ok_or(Error::UnattachedThread)?;
    // A callback that comes while the world is stopped may call only what needs no thread.
    require(!thread.is_running(), Error::WrongPhase)?;
    thread.running(|| {
        thread.wait_while_suspended();
        // SAFETY: it is for the agent to keep the class of an id alive.
        keeping_exception(&thread, || unsafe { thread.with_pins(|| action(&thread)) })
    })
}

/// The same for a function that may also be called before there is a thread.
pub(crate) fn with_thread_if_live(action: impl FnOnce(Option<&Thread>) -> Result) -> Result {
    match agents().phase() {
        Phase::OnLoad => action(None),
        _ => with_thread(|thread| action(Some(thread))),
    }
}

/// Runs `action` with no exception pending. One that it leaves is dropped.
pub(crate) fn keeping_exception<R>(thread: &Thread, action: impl FnOnce() -> R) -> R {
    let earlier = thread.take_exception();
    let result = action();
    thread.take_exception();
    if let Some(exception) = earlier {
        thread.throw_object(&exception);
    }
    result
}

/// The type of a function's parameter.
pub(crate) trait FromC: Sized {
    type Raw;

    /// # Safety
    /// `raw` is what the specification allows for this type. For a reference, the calling thread is running.
    unsafe fn from_c(raw: Self::Raw) -> Result<Self>;
}

macro_rules! from_c {
    ($($(<$generic:ident>)? for $type:ty, |$value:ident: $raw:ty| $decoded:expr;)*) => {$(
        impl $(<$generic>)? FromC for $type {
            type Raw = $raw;

            unsafe fn from_c($value: $raw) -> Result<Self> {
                $decoded
            }
        }
    )*};
}

from_c! {
    for i32, |value: i32| Ok(value);
    for i64, |value: i64| Ok(value);
    for f32, |value: f32| Ok(value);
    for f64, |value: f64| Ok(value);
    for bool, |value: u8| Ok(value != 0);
    for Handle, |handle: Handle| Ok(handle);
    <T> for *const T, |pointer: *const T| Ok(pointer);
    <T> for Out<T>, |pointer: *mut T| NonNull::new(pointer).map(Out).ok_or(Error::NullPointer);
    <T> for Option<Out<T>>, |pointer: *mut T| Ok(NonNull::new(pointer).map(Out));
    // SAFETY: the text is terminated, and outlives the call.
    for Option<&CStr>, |text: *const c_char| Ok((!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }));
    // SAFETY: as above.
    for &CStr, |text: *const c_char| unsafe { Option::from_c(text) }?.ok_or(Error::NullPointer);
    // SAFETY: the handle is valid.
    for Option<Rooted>, |handle: Handle| Ok(unsafe { handle.object() }.map(Object::root));
    // SAFETY: the handle is valid.
    for Rooted, |handle: Handle| unsafe { Option::from_c(handle) }?.ok_or(Error::InvalidObject);
    // SAFETY: the handle is valid.
    for ClassId, |handle: Handle| class_of(unsafe { handle.object() });
    // SAFETY: the handle is valid.
    for Target, |handle: Handle| Target::of(handle, unsafe { handle.object() });
    // SAFETY: a `jfieldID` is the bits of an id.
    for FieldId, |id: usize| unsafe { FieldId::from_bits(id as u32) }.ok_or(Error::InvalidFieldId);
    for MethodId, |id: usize| {
        // SAFETY: a `jmethodID` is the bits of an id, and this one's record has not been freed.
        let method = unsafe { MethodId::from_bits(id as u32) }.filter(|_| !agents().is_freed(id as u32));
        method.filter(|method| method.class.pin() && method.unpinned_version().pin()).ok_or(Error::InvalidMethodId)
    };
}

fn class_of(mirror: Option<&Object>) -> Result<ClassId> {
    mirror.filter(|mirror| known::CLASS.is_class_of(mirror)).map(Class::of_mirror).ok_or(Error::InvalidClass)
}

/// The `java.lang.Thread` that a `jthread` names. Null is the caller's.
pub(crate) struct Target(pub(crate) Rooted);

impl Target {
    fn of(handle: Handle, object: Option<&Object>) -> Result<Target> {
        let own = || Thread::current()?.java_object();
        let object = if handle == Handle::NULL { own() } else { object.map(Object::root) };
        object.filter(|object| known::THREAD.has_instance(object)).map(Target).ok_or(Error::InvalidThread)
    }

    pub(crate) fn key(&self) -> Result<ThreadKey> {
        ThreadKey::of(&self.0).ok_or(Error::ThreadNotAlive)
    }

    /// Runs `action` on its thread, which is the caller's or is stopped meanwhile.
    pub(crate) fn examine<R>(&self, caller: &Thread, action: impl FnOnce(JavaThread) -> Result<R>) -> Result<R> {
        if self.key()? == caller.key() { action(caller.java_thread()) } else { self.change(caller, |_, it| action(it)) }
    }

    /// Runs `action` on its thread with the world stopped.
    pub(crate) fn change<R>(
        &self,
        caller: &Thread,
        action: impl FnOnce(&StoppedWorld, JavaThread) -> Result<R>,
    ) -> Result<R> {
        caller.stop_the_world(|world| action(world, world.java_thread(&self.0).ok_or(Error::ThreadNotAlive)?))
    }
}

/// The agent's memory for one `T`, or for as many as the function's other arguments say.
pub(crate) struct Out<T>(NonNull<T>);

impl<T> Out<T> {
    /// It never fails, and so can end a function's body.
    pub(crate) fn set(&self, value: T) -> Result {
        // SAFETY: the agent has passed room for one.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }

    /// What the agent has put there.
    pub(crate) fn get(&self) -> T
    where
        T: Copy,
    {
        // SAFETY: only parameters that the specification has filled in are read.
        unsafe { self.0.read_unaligned() }
    }

    /// # Safety
    /// The agent has passed room for as many as there are.
    pub(crate) unsafe fn fill(&self, values: impl IntoIterator<Item = T>) {
        for (index, value) in values.into_iter().enumerate() {
            // SAFETY: by this function's contract.
            unsafe { self.0.add(index).write(value) };
        }
    }
}

/// The agent's array.
///
/// # Safety
/// It has `count` elements, and outlives the answer.
pub(crate) unsafe fn array<'a, T>(start: *const T, count: i32) -> Result<&'a [T]> {
    let count = usize::try_from(count).or(Err(Error::IllegalArgument))?;
    require(!start.is_null(), Error::NullPointer)?;
    // SAFETY: by this function's contract.
    Ok(unsafe { std::slice::from_raw_parts(start, count) })
}

/// Memory that the agent gives back with `Deallocate`. It is null if there are no bytes.
pub(crate) fn allocate_bytes(bytes: usize) -> Result<*mut u8> {
    if bytes == 0 {
        return Ok(std::ptr::null_mut());
    }
    // SAFETY: `malloc` has no precondition.
    Ok(NonNull::new(unsafe { libc::malloc(bytes) }).ok_or(Error::OutOfMemory)?.as_ptr().cast())
}

/// A copy of `values` in such memory.
pub(crate) fn give<T: Copy>(values: &[T]) -> Result<*mut T> {
    let copy = allocate_bytes(size_of_val(values))?.cast::<T>();
    if !values.is_empty() {
        // SAFETY: the block is fresh, large enough, and aligned for any type of C's.
        unsafe { copy.copy_from_nonoverlapping(values.as_ptr(), values.len()) };
    }
    Ok(copy)
}

/// A `char*` in modified UTF-8.
pub(crate) type Text = *mut u8;

pub(crate) fn give_text(text: &[u8]) -> Result<Text> {
    give(&[text, b"\0"].concat())
}

/// Gives the text, or null, if the agent wants it.
pub(crate) fn offer_text(place: Option<Out<Text>>, text: Option<&[u8]>) -> Result {
    place.map_or(Ok(()), |place| place.set(text.map_or(Ok(std::ptr::null_mut()), give_text)?))
}

pub(crate) fn give_list<T: Copy>(count: Out<i32>, list: Out<*mut T>, values: impl IntoIterator<Item = T>) -> Result {
    let values: Vec<T> = values.into_iter().collect();
    list.set(give(&values)?)?;
    count.set(values.len() as i32)
}

/// A local reference.
pub(crate) fn handle(thread: &Thread, object: Option<Rooted>) -> Handle {
    Handle::local(thread, object.as_deref())
}

pub(crate) fn give_objects(
    thread: &Thread,
    count: Out<i32>,
    list: Out<*mut Handle>,
    objects: impl IntoIterator<Item = Rooted>,
) -> Result {
    give_list(count, list, objects.into_iter().map(|object| handle(thread, Some(object))))
}

anywhere! {
    fn allocate(_, size: i64, result: Out<*mut u8>) {
        result.set(allocate_bytes(usize::try_from(size).or(Err(Error::IllegalArgument))?)?)
    }

    fn deallocate(_, memory: *const u8) {
        // SAFETY: it is null, or came from `allocate_bytes` and is not used again.
        unsafe { libc::free(memory.cast_mut().cast()) };
        Ok(())
    }
}
