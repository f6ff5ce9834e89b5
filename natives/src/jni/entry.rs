//! Entry points that C code calls with a `JNIEnv`, such as the JNI functions.
//!
//! Native code counts as stopped. An entry point makes the thread running, decodes its arguments, runs ordinary Rust
//! and encodes the result. An `Err` stays pending, and the caller gets zero.

use std::ffi::{CStr, c_char};

use runtime::{Class, ClassId, FieldId, JavaResult, MethodId, Object, Reference, Rooted, Thread};

use super::Handle;

/// Defines entry points. The first parameter is the thread; see [`FromC`] and [`IntoC`] for the other types. A body
/// gives a `JavaResult`. With `#[unsafe(no_mangle)]`, a `JVM_*` function is exported to the JDK's libraries. A
/// [`FloatMode`] may come before `fn`, in brackets.
///
/// ```text
/// entries! {
///     fn get_object_class(_, object: &Object) -> ClassId {
///         Ok(object.class())
///     }
/// }
/// ```
macro_rules! entries {
    (@result) => { () };
    (@result $result:ty) => { $result };
    (@mode) => { $crate::jni::entry::FloatMode::Java };
    (@mode $mode:ident) => { $crate::jni::entry::FloatMode::$mode };
    ($($(#[$attribute:meta])* $([$mode:ident])? fn $name:ident $(<$($generic:ident: $bound:path),*>)?
        ($thread:pat $(, $parameter:ident: $type:ty)* $(,)?) $(-> $result:ty)? $body:block)*) => {$(
        $(#[$attribute])*
        pub(crate) unsafe extern "C" fn $name $(<$($generic: $bound),*>)? (
            env: $crate::jni::entry::Env,
            $($parameter: <$type as $crate::jni::entry::FromC>::Raw),*
        ) -> <entries!(@result $($result)?) as $crate::jni::entry::IntoC>::Raw {
            let body = |$thread: &runtime::Thread, $($parameter: $type),*|
                -> runtime::JavaResult<entries!(@result $($result)?)> { $body };
            let mode = entries!(@mode $($mode)?);
            // SAFETY: C code passes its own thread's `JNIEnv`, and arguments of the declared types.
            unsafe { env.enter_in(mode, |thread| body(thread, $(<$type as $crate::jni::entry::FromC>::from_c(thread, $parameter)?),*)) }
        }
    )*};
}

/// The floating-point mode that an entry point needs.
#[derive(Clone, Copy)]
pub(crate) enum FloatMode {
    Java,
    /// It only moves bits, and so is spared asking for the caller's mode, which takes longer than all the rest.
    Any,
}

/// A `JNIEnv*`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Env(*const std::ffi::c_void);

impl Env {
    pub(crate) const NULL: Env = Env(std::ptr::null());

    /// `GetEnv` gives a `jvmtiEnv*` in the same place.
    pub(crate) fn of_tools(environment: *mut std::ffi::c_void) -> Env {
        Env(environment)
    }

    pub(crate) fn of(thread: &Thread) -> Env {
        Env(std::ptr::from_ref(thread).cast())
    }

    /// # Safety
    /// This is the calling thread's.
    #[inline]
    pub(crate) unsafe fn thread<'a>(self) -> &'a Thread {
        // SAFETY: a `JNIEnv*` is the address of a thread's record, which is never freed.
        unsafe { &*self.0.cast() }
    }

    /// Runs an entry point's body. An exception that was already pending stays so, unless the body throws another.
    ///
    /// # Safety
    /// This is the calling thread's, and the thread is in native code.
    #[inline]
    pub unsafe fn enter<R: IntoC>(self, body: impl FnOnce(&Thread) -> JavaResult<R>) -> R::Raw {
        // SAFETY: by this function's contract.
        unsafe { self.enter_in(FloatMode::Java, body) }
    }

    /// # Safety
    /// As for [`Env::enter`].
    #[inline(always)]
    pub(crate) unsafe fn enter_in<R: IntoC>(
        self,
        mode: FloatMode,
        body: impl FnOnce(&Thread) -> JavaResult<R>,
    ) -> R::Raw {
        // SAFETY: by this function's contract.
        let thread = unsafe { self.thread() };
        let serve = || {
            thread.wait_while_suspended();
            let earlier = thread.take_exception();
            let run = || {
                let Ok(result) = body(thread) else { return R::FAILURE };
                if let Some(exception) = earlier
                    && thread.check_exception().is_ok()
                {
                    thread.throw_object(&exception);
                }
                result.into_c(thread)
            };
            // SAFETY: JNI leaves it to C code to keep the class of an id alive.
            unsafe { thread.with_pins(run) }
        };
        match mode {
            FloatMode::Java => thread.running(serve),
            FloatMode::Any => thread.running_in_any_float_mode(serve),
        }
    }
}

/// Enters the VM from a function that gets no `JNIEnv`, or gives `None` if the thread is not attached.
///
/// # Safety
/// If the thread is attached, it is in native code.
pub(crate) unsafe fn from_native_code<R>(action: impl FnOnce(&Thread) -> R) -> Option<R> {
    Thread::current().map(|thread| thread.running(|| action(&thread)))
}

/// The type of an entry point's parameter.
pub(crate) trait FromC: Sized {
    type Raw;

    /// # Safety
    /// `raw` is what JNI allows for this type: a live handle, say.
    unsafe fn from_c(thread: &Thread, raw: Self::Raw) -> JavaResult<Self>;
}

/// The type of an entry point's result. A reference becomes a local reference.
pub trait IntoC {
    type Raw;
    /// What the caller gets beside an exception.
    const FAILURE: Self::Raw;

    fn into_c(self, thread: &Thread) -> Self::Raw;
}

/// JNI's result of zero or an error code.
#[repr(transparent)]
pub(crate) struct Status(pub(crate) i32);

/// A `const char*` in modified UTF-8. It is valid only during the call.
pub(crate) type Text = &'static [u8];

impl FromC for Text {
    type Raw = *const c_char;

    unsafe fn from_c(thread: &Thread, text: *const c_char) -> JavaResult<Self> {
        // SAFETY: by this function's contract.
        unsafe { Option::from_c(thread, text) }?.ok_or_else(|| thread.throw_null_pointer())
    }
}

impl FromC for Option<Text> {
    type Raw = *const c_char;

    unsafe fn from_c(_: &Thread, text: *const c_char) -> JavaResult<Self> {
        if text.is_null() {
            return Ok(None);
        }
        // SAFETY: C code passes a terminated string that outlives the call.
        Ok(Some(unsafe { CStr::from_ptr(text) }.to_bytes()))
    }
}

macro_rules! from_c {
    ($($(<$generic:ident>)? for $type:ty, |$thread:pat_param, $value:ident: $raw:ty| $decoded:expr;)*) => {$(
        impl $(<$generic>)? FromC for $type {
            type Raw = $raw;

            #[inline(always)]
            unsafe fn from_c($thread: &Thread, $value: $raw) -> JavaResult<Self> {
                $decoded
            }
        }
    )*};
}

macro_rules! into_c {
    ($($(<$generic:ident>)? for $type:ty, $raw:ty, $failure:expr, |$thread:pat_param, $value:ident| $encoded:expr;)*) => {$(
        impl $(<$generic>)? IntoC for $type {
            type Raw = $raw;
            const FAILURE: $raw = $failure;

            #[inline(always)]
            fn into_c(self, $thread: &Thread) -> $raw {
                let $value = self;
                $encoded
            }
        }
    )*};
}

macro_rules! unchanged {
    ($($(<$generic:ident>)? for $type:ty = $zero:expr;)*) => {
        from_c!($($(<$generic>)? for $type, |_, value: $type| Ok(value);)*);
        into_c!($($(<$generic>)? for $type, $type, $zero, |_, value| value;)*);
    };
}

unchanged! {
    for i8 = 0;
    for u16 = 0;
    for i16 = 0;
    for i32 = 0;
    for i64 = 0;
    for f32 = 0.0;
    for f64 = 0.0;
    for Handle = Handle::NULL;
    <T> for *const T = std::ptr::null();
    <T> for *mut T = std::ptr::null_mut();
}

from_c! {
    for bool, |_, value: u8| Ok(value != 0);
    // SAFETY: the handle is valid.
    for Option<&Object>, |_, handle: Handle| Ok(unsafe { handle.object() });
    // SAFETY: the handle is valid.
    for Reference, |_, handle: Handle| Ok(unsafe { handle.object() }.map(Object::root));
    // SAFETY: the handle is valid.
    for &Object, |thread, handle: Handle| thread.non_null(unsafe { handle.object() });
    // SAFETY: the handle is valid.
    for Option<ClassId>, |_, handle: Handle| Ok(unsafe { handle.object() }.map(Class::of_mirror));
    // SAFETY: the handle is valid.
    for ClassId, |thread, handle: Handle| thread.non_null(unsafe { handle.object() }).map(Class::of_mirror);
    // SAFETY: a `jmethodID` is the bits of an id.
    for MethodId, |thread, id: usize| unsafe { MethodId::from_bits(id as u32) }.ok_or_else(|| thread.throw_null_pointer());
    // SAFETY: a `jfieldID` is the bits of an id.
    for FieldId, |thread, id: usize| unsafe { FieldId::from_bits(id as u32) }.ok_or_else(|| thread.throw_null_pointer());
}

into_c! {
    for (), (), (), |_, nothing| nothing;
    for bool, u8, 0, |_, value| value.into();
    for Status, i32, -1, |_, status| status.0;
    for Reference, Handle, Handle::NULL, |thread, object| Handle::local(thread, object.as_deref());
    for Rooted, Handle, Handle::NULL, |thread, object| Handle::local(thread, Some(&object));
    for Option<ClassId>, Handle, Handle::NULL, |thread, class| Handle::local(thread, class.map(|class| class.mirror()).as_deref());
    for ClassId, Handle, Handle::NULL, |thread, class| Handle::local(thread, Some(&class.mirror()));
    for MethodId, usize, 0, |_, id| id.bits() as usize;
    for FieldId, usize, 0, |_, id| id.bits() as usize;
}
