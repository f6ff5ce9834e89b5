//! Native methods that are written in Rust, and the [`natives!`] macro that lists them.
//!
//! They are found before any library's, and cost no JNI transition: each runs as a running thread, with plain
//! references.

use runtime::{Class, ClassId, JavaResult, Kind, NativeFn, Object, Slot, Thread, Value};

/// Declares a module's `NATIVES`, which [`crate::linker`] lists.
///
/// Each implementation is a function or closure. It takes `&Thread` if it needs it, then the receiver if there is one,
/// then the parameters; it may leave the last ones out. See [`Argument`] and [`Outcome`] for the types.
///
/// ```text
/// natives! {
///     "java/lang/Object" {
///         "hashCode" "()I" => Object::identity_hash,
///         "notify" "()V" => |thread: &Thread, this: Object| monitor::notify(thread, this, 1),
///     }
/// }
/// ```
///
/// A class may be followed by the releases that declare the methods, as in `"java/lang/Object" [21, 25]`.
macro_rules! natives {
    ($($class:literal $([$($release:literal),*])? { $($name:literal $descriptor:literal => $function:expr),* $(,)? })*) => {
        pub(crate) static NATIVES: &[$crate::table::ClassNatives] = &[$($crate::table::ClassNatives {
            class: $class,
            #[cfg(test)]
            releases: &[$($($release),*)?],
            methods: &[$($crate::table::NativeMethod {
                name: $name,
                descriptor: $descriptor,
                function: |thread, _, slots| $crate::table::Native::call($function, thread, slots),
                #[cfg(test)]
                signature: || $crate::table::Native::signature($function),
            }),*],
        }),*];
    };
}

pub(crate) struct ClassNatives {
    pub(crate) class: &'static str,
    /// The releases that declare these methods, as a test checks. None means all.
    #[cfg(test)]
    pub(crate) releases: &'static [u32],
    pub(crate) methods: &'static [NativeMethod],
}

pub(crate) struct NativeMethod {
    pub(crate) name: &'static str,
    pub(crate) descriptor: &'static str,
    pub(crate) function: NativeFn,
    /// What the Rust function takes and returns, which a test compares with the JDK's declaration.
    #[cfg(test)]
    pub(crate) signature: fn() -> (Vec<Kind>, Option<Kind>),
}

/// A parameter's type: a [`Value`]; an `Object` or `ClassId`, which throw `NullPointerException` for null; or an
/// `Option<ClassId>`.
pub(crate) trait Argument: Sized {
    const KIND: Kind;

    fn from_slot(thread: &Thread, slot: Slot) -> JavaResult<Self>;
}

/// A result's type: `()`, any [`Argument`], a `Slot`, or a `JavaResult` of one of those.
pub(crate) trait Outcome {
    /// `None` for a `Slot`, which may hold anything.
    #[cfg(test)]
    const KIND: Option<Kind>;

    fn into_slot(self) -> JavaResult<Slot>;
}

macro_rules! values {
    ($($type:ty),*) => {$(
        impl Argument for $type {
            const KIND: Kind = <$type as Value>::KIND;

            #[inline(always)]
            fn from_slot(_: &Thread, slot: Slot) -> JavaResult<Self> {
                Ok(slot.get())
            }
        }

        outcomes!($type, Some(<$type as Value>::KIND), |value| value;);
    )*};
}

macro_rules! outcomes {
    ($($type:ty, $kind:expr, |$value:ident| $slot:expr;)*) => {$(
        impl Outcome for $type {
            #[cfg(test)]
            const KIND: Option<Kind> = $kind;

            #[inline(always)]
            fn into_slot(self) -> JavaResult<Slot> {
                let $value = self;
                Ok(Slot::from($slot))
            }
        }
    )*};
}

values!(bool, i8, u16, i16, i32, i64, f32, f64, Option<Object>);

outcomes! {
    (), Some(Kind::Void), |nothing| nothing;
    Slot, None, |slot| slot;
    Object, Some(Kind::Reference), |object| object;
    ClassId, Some(Kind::Reference), |class| class.mirror();
    Option<ClassId>, Some(Kind::Reference), |class| class.map(|class| class.mirror());
}

impl<T: Outcome> Outcome for JavaResult<T> {
    #[cfg(test)]
    const KIND: Option<Kind> = T::KIND;

    #[inline(always)]
    fn into_slot(self) -> JavaResult<Slot> {
        self?.into_slot()
    }
}

impl Argument for Object {
    const KIND: Kind = Kind::Reference;

    #[inline(always)]
    fn from_slot(thread: &Thread, slot: Slot) -> JavaResult<Self> {
        thread.non_null(slot.get())
    }
}

impl Argument for ClassId {
    const KIND: Kind = Kind::Reference;

    #[inline(always)]
    fn from_slot(thread: &Thread, slot: Slot) -> JavaResult<Self> {
        thread.non_null(slot.get()).map(Class::of_mirror)
    }
}

impl Argument for Option<ClassId> {
    const KIND: Kind = Kind::Reference;

    #[inline(always)]
    fn from_slot(_: &Thread, slot: Slot) -> JavaResult<Self> {
        Ok(slot.get::<Option<Object>>().map(Class::of_mirror))
    }
}

/// A function that can implement a native method. `Shape` only keeps the implementations apart.
pub(crate) trait Native<Shape> {
    fn call(self, thread: &Thread, slots: &[Slot]) -> JavaResult<Slot>;

    #[cfg(test)]
    fn signature(self) -> (Vec<Kind>, Option<Kind>);
}

pub(crate) struct Plain;
pub(crate) struct WithThread;

#[inline(always)]
fn take<A: Argument>(thread: &Thread, slots: &mut &[Slot]) -> JavaResult<A> {
    let slot = slots[0];
    *slots = &slots[A::KIND.slots().into()..];
    A::from_slot(thread, slot)
}

/// Implements [`Native`] for functions of the given parameters and of every shorter list, with and without the thread.
macro_rules! arities {
    (@ $marker:ident $thread:ident [$($leading:ty, $passed:expr)?] $($parameter:ident)*) => {
        impl<Function, R: Outcome, $($parameter: Argument),*> Native<($marker, R, $($parameter),*)>
            for Function
        where
            Function: FnOnce($($leading,)? $($parameter),*) -> R,
        {
            #[inline(always)]
            #[allow(unused_variables, unused_mut, reason = "a function may take nothing")]
            fn call(self, $thread: &Thread, mut slots: &[Slot]) -> JavaResult<Slot> {
                self($($passed,)? $(take::<$parameter>($thread, &mut slots)?),*).into_slot()
            }

            #[cfg(test)]
            fn signature(self) -> (Vec<Kind>, Option<Kind>) {
                (vec![$($parameter::KIND),*], R::KIND)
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
