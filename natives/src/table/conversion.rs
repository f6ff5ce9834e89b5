//! Turning the slots of a call into the arguments of a Rust function, and its result into a slot.
//!
//! The function borrows its arguments from the call, and returns a root.

use runtime::{
    Class, ClassId, JavaResult, JavaType, JavaValue, Kind, Object, Reference, Rooted, Slot, Thread, Unrooted,
};

/// A parameter's type: a primitive; a `&Object` or `ClassId`, which throw `NullPointerException` for null; or an `Option`
/// of one of those two.
pub trait Argument<'call>: Sized {
    const KIND: Kind;

    /// # Safety
    /// The slot holds a value of that kind, which has a root for the whole call.
    unsafe fn from_slot(thread: &Thread, slot: &'call Slot) -> JavaResult<Self>;
}

/// A result's type: `()`, any [`Argument`], a `Rooted`, `Reference` or `JavaValue`, or a `JavaResult` of one of those.
pub trait Outcome {
    /// `None` for a `JavaValue`, which may be anything.
    const KIND: Option<Kind>;

    /// No safepoint may come between this and the caller's taking the result.
    fn into_slot(self) -> JavaResult<Slot>;
}

macro_rules! primitives {
    ($($type:ty),*) => {$(
        impl Argument<'_> for $type {
            const KIND: Kind = <$type as JavaType>::KIND;

            #[inline(always)]
            unsafe fn from_slot(_: &Thread, slot: &Slot) -> JavaResult<Self> {
                Ok(slot.get())
            }
        }

        outcomes!($type, Some(<$type as JavaType>::KIND), |value| value;);
    )*};
}

macro_rules! references {
    ($($type:ty, |$thread:pat_param, $object:ident| $value:expr;)*) => {$(
        impl<'call> Argument<'call> for $type {
            const KIND: Kind = Kind::Reference;

            #[inline(always)]
            unsafe fn from_slot($thread: &Thread, slot: &'call Slot) -> JavaResult<Self> {
                // SAFETY: by this function's contract.
                let $object = slot.get::<Option<Unrooted>>().map(|object| unsafe { object.object::<'call>() });
                $value
            }
        }
    )*};
}

macro_rules! outcomes {
    ($($type:ty, $kind:expr, |$value:ident| $slot:expr;)*) => {$(
        impl Outcome for $type {
            const KIND: Option<Kind> = $kind;

            #[inline(always)]
            fn into_slot(self) -> JavaResult<Slot> {
                let $value = self;
                Ok(Slot::from($slot))
            }
        }
    )*};
}

primitives!(bool, i8, u16, i16, i32, i64, f32, f64);

references! {
    Option<&'call Object>, |_, object| Ok(object);
    &'call Object, |thread, object| thread.non_null(object);
    Option<ClassId>, |_, mirror| Ok(mirror.map(Class::of_mirror));
    ClassId, |thread, mirror| thread.non_null(mirror).map(Class::of_mirror);
}

outcomes! {
    (), Some(Kind::Void), |nothing| nothing;
    JavaValue, None, |value| value.slot();
    &Object, Some(Kind::Reference), |object| object.unrooted();
    Option<&Object>, Some(Kind::Reference), |object| object.map(Object::unrooted);
    Rooted, Some(Kind::Reference), |object| object.unrooted();
    Reference, Some(Kind::Reference), |object| object.as_deref().map(Object::unrooted);
    ClassId, Some(Kind::Reference), |class| class.unrooted_mirror();
    Option<ClassId>, Some(Kind::Reference), |class| class.map(|class| class.unrooted_mirror());
}

impl<T: Outcome> Outcome for JavaResult<T> {
    const KIND: Option<Kind> = T::KIND;

    #[inline(always)]
    fn into_slot(self) -> JavaResult<Slot> {
        self?.into_slot()
    }
}

/// What a Rust function takes and returns.
#[derive(Clone, Copy)]
pub struct Signature {
    pub(super) parameters: &'static [Kind],
    pub(super) result: Option<Kind>,
}

impl Signature {
    pub const fn of<'call, Shape, Function: Native<'call, Shape>>(_: &Function) -> Signature {
        Function::SIGNATURE
    }
}

/// A function that can implement a native method. `Shape` only keeps the implementations apart.
pub trait Native<'call, Shape> {
    const SIGNATURE: Signature;

    /// # Safety
    /// As for [`Argument::from_slot`], with a slot for each parameter.
    unsafe fn call(self, thread: &Thread, slots: &'call [Slot]) -> JavaResult<Slot>;
}

pub struct Plain;
pub struct WithThread;

/// # Safety
/// As for [`Argument::from_slot`].
#[inline(always)]
unsafe fn take<'call, A: Argument<'call>>(thread: &Thread, slots: &mut &'call [Slot]) -> JavaResult<A> {
    let slot = &slots[0];
    *slots = &slots[A::KIND.slots().into()..];
    // SAFETY: by this function's contract.
    unsafe { A::from_slot(thread, slot) }
}

/// Implements [`Native`] for functions of the given parameters and of every shorter list, with and without the thread.
macro_rules! arities {
    (@ $marker:ident $thread:ident [$($leading:ty, $passed:expr)?] $($parameter:ident)*) => {
        impl<'call, Function, R: Outcome, $($parameter: Argument<'call>),*> Native<'call, ($marker, R, $($parameter),*)>
            for Function
        where
            Function: FnOnce($($leading,)? $($parameter),*) -> R,
        {
            const SIGNATURE: Signature = Signature { parameters: &[$($parameter::KIND),*], result: R::KIND };

            #[inline(always)]
            #[allow(unused_variables, unused_mut, reason = "a function may take nothing")]
            unsafe fn call(self, $thread: &Thread, mut slots: &'call [Slot]) -> JavaResult<Slot> {
                // SAFETY: by this function's contract.
                self($($passed,)? $(unsafe { take::<$parameter>($thread, &mut slots) }?),*).into_slot()
            }
        }
    };
    ($($first:ident $($rest:ident)*)?) => {
        arities!(@ Plain thread [] $($first $($rest)*)?);
        arities!(@ WithThread thread [&Thread, thread] $($first $($rest)*)?);
        $(arities!($($rest)*);)?
    };
}

arities!(A B C D E F G H I J K);
