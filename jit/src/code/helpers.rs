//! The functions that compiled code calls for what it does not do itself. One that throws leaves the exception pending.

use runtime::threads::monitor;
use runtime::{Class, ClassId, JavaResult, Kind, MethodId, Object, Rooted, Thread, Unrooted, heap, linking};

use super::array_loops::*;
use super::big_numbers::*;
use super::deoptimize::deoptimize;
use super::faults::*;
use crate::graph::{Effect, Location};

/// How a helper is called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Convention {
    /// As it is. It is no safepoint.
    Leaf,
    /// With the thread before at most five integer arguments, and with the stack ready to be walked.
    Framed,
    /// Likewise with at most two, and with every register preserved. The result is left in the thread's scratch word.
    Preserving,
}

macro_rules! helpers {
    ($($name:ident: $convention:ident $function:ident, $effect:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Helper { $($name,)* }

        impl Helper {
            pub(super) const ALL: &[Helper] = &[$(Helper::$name,)*];

            pub fn convention(self) -> Convention {
                match self { $(Helper::$name => Convention::$convention,)* }
            }

            pub fn effect(self) -> Effect {
                use Effect::*;
                match self { $(Helper::$name => $effect,)* }
            }

            pub(super) fn function(self) -> usize {
                match self { $(Helper::$name => $function as *const () as usize,)* }
            }
        }
    };
}

helpers! {
    FloatRemainder: Leaf float_remainder, Pure;
    DoubleRemainder: Leaf double_remainder, Pure;
    IsPrimitive: Leaf is_primitive, Pure;
    IsInterface: Leaf is_interface, Pure;
    IsAssignable: Leaf is_assignable, Pure;
    IsHidden: Leaf is_hidden, Pure;
    Modifiers: Leaf modifiers, Pure;
    AccessFlags: Leaf access_flags, Pure;
    Superclass: Leaf superclass, Pure;
    MoveBytes: Leaf move_bytes, Writes(Location::elements(Kind::Byte));
    MoveChars: Leaf move_bytes, Writes(Location::elements(Kind::Char));
    MoveOthers: Leaf move_bytes, Writes(Location::ANY);
    MoveInts: Leaf move_bytes, Writes(Location::elements(Kind::Int));
    HasNegatives: Leaf has_negatives, Reads;
    CompareBytes: Leaf compare_bytes, Reads;
    FindByte: Leaf find_byte, Reads;
    FindBytes: Leaf find_bytes, Reads;
    InflateToBytes: Leaf inflate, Writes(Location::elements(Kind::Byte));
    InflateToChars: Leaf inflate, Writes(Location::elements(Kind::Char));
    Compress: Leaf compress, Writes(Location::elements(Kind::Byte));
    Multiply: Leaf multiply, Writes(Location::elements(Kind::Int));
    MultiplyModulo: Leaf multiply_modulo, Writes(Location::elements(Kind::Int));
    Mismatch: Leaf mismatch, Reads;
    MismatchOutside: Leaf mismatch_outside, Reads;
    CompareChars: Leaf compare_chars, Reads;
    FindChar: Leaf find_char, Reads;
    Crc32c: Leaf crc32c, Reads;
    Sha1: Leaf sha1, Writes(Location::elements(Kind::Int));
    Sha256: Leaf sha256, Writes(Location::elements(Kind::Int));
    Sha512: Leaf sha512, Writes(Location::elements(Kind::Long));
    MultiplyAdd: Leaf multiply_add, Writes(Location::elements(Kind::Int));

    Deoptimize: Framed deoptimize, Writes(Location::ANY);
    InBulk: Framed in_bulk, Runs;
    LockUnstructured: Framed lock_unstructured, Writes(Location::ANY);
    UnlockUnstructured: Framed unlock_unstructured, Writes(Location::ANY);
    Initialize: Framed initialize, Writes(Location::ANY);
    NewInstance: Framed new_instance, Writes(Location::ANY);
    MakeFinalizable: Framed make_finalizable, Writes(Location::ANY);
    NewMultiArray: Framed new_multi_array, Runs;
    TryNewArray: Framed try_new_array, Runs;
    Clone: Framed clone, Runs;
    ArrayCopy: Framed array_copy, Writes(Location::ANY);
    ThrowNullPointer: Framed throw_null_pointer, Runs;
    ThrowArrayIndex: Framed throw_array_index, Runs;
    ThrowArrayStore: Framed throw_array_store, Runs;
    ThrowClassCast: Framed throw_class_cast, Runs;
    ThrowDivisionByZero: Framed throw_division_by_zero, Runs;
    ThrowNegativeSize: Framed throw_negative_size, Runs;

    Poll: Preserving poll, Runs;
    CheckStack: Preserving check_stack, Runs;
    Allocate: Preserving allocate, Runs;
    AllocateArray: Preserving allocate_array, Runs;
    ProvideFrameObjects: Preserving provide_frame_objects, Runs;
    Lock: Preserving lock, Runs;
    Unlock: Preserving unlock, Runs;
    IsSubtype: Preserving is_subtype, Pure;
    Select: Preserving select, Pure;
    RollDice: Preserving roll_dice, Runs;
}

impl Helper {
    pub fn number(self) -> u32 {
        self as u32
    }

    /// The positions of the arguments that say how many elements a leaf goes through. If one of them is large, it is
    /// called through [`Helper::InBulk`].
    pub fn size_arguments(self) -> &'static [usize] {
        use Helper::*;
        match self {
            HasNegatives | FindByte | FindChar | Crc32c => &[1],
            MoveBytes | MoveChars | MoveOthers | MoveInts | CompareBytes | CompareChars | FindBytes => &[2],
            InflateToBytes | InflateToChars | Compress | Mismatch | MismatchOutside | MultiplyAdd => &[2],
            Multiply => &[3, 4],
            _ => &[],
        }
    }
}

/// A reference that compiled code passes to a helper, and keeps alive until that returns.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Argument(Unrooted);

impl std::ops::Deref for Argument {
    type Target = Object;

    fn deref(&self) -> &Object {
        // SAFETY: a helper's inputs are among the roots of its safepoint.
        unsafe { self.0.object() }
    }
}

/// Runs the part of a helper that may pin something. Only compiled code uses its result, and has roots of its own.
pub(super) fn serve<R>(thread: &Thread, action: impl FnOnce() -> R) -> R {
    // SAFETY: no helper keeps an id.
    unsafe { thread.with_pins(action) }
}

/// What a helper returns for an object that it has made, or for an exception.
fn made(thread: &Thread, make: impl FnOnce() -> JavaResult<Rooted>) -> Option<Unrooted> {
    serve(thread, make).ok().map(|object| object.unrooted())
}

/// The arguments of a leaf, all of which travel in integer registers. One of 32 bits leaves half of its word as it was.
pub type LeafArguments = [u64; 6];

/// Calls the leaf with this `number`, which takes long, while the thread counts as stopped. The compiled frame keeps
/// the arrays that its `arguments` point into alive.
unsafe extern "sysv64" fn in_bulk(thread: &Thread, number: u32, arguments: &LeafArguments) -> u32 {
    type Leaf = unsafe extern "sysv64" fn(u64, u64, u64, u64, u64, u64) -> u32;
    let [a, b, c, d, e, f] = *arguments;
    // SAFETY: these are the leaf's arguments, and System V lets it ignore the others. It touches only primitives.
    thread.in_bulk(usize::MAX, || unsafe {
        std::mem::transmute::<usize, Leaf>(Helper::ALL[number as usize].function())(a, b, c, d, e, f)
    })
}

extern "sysv64" fn float_remainder(left: f32, right: f32) -> f32 {
    left % right
}

extern "sysv64" fn double_remainder(left: f64, right: f64) -> f64 {
    // Script engines take the remainders of whole numbers, which the general method is slow at.
    let (dividend, divisor) = (left as i64, right as i64);
    match dividend as f64 == left && divisor as f64 == right && divisor > 0 && dividend.max(divisor) < i64::MAX {
        true => ((dividend % divisor) as f64).copysign(left),
        false => left % right,
    }
}

extern "sysv64" fn is_primitive(class: ClassId) -> u32 {
    class.is_primitive().into()
}

extern "sysv64" fn is_interface(class: ClassId) -> u32 {
    class.is_interface().into()
}

extern "sysv64" fn is_assignable(from: ClassId, to: ClassId) -> u32 {
    from.is_subtype_of(to).into()
}

extern "sysv64" fn is_hidden(class: ClassId) -> u32 {
    class.is_hidden().into()
}

extern "sysv64" fn modifiers(class: ClassId) -> u32 {
    class.modifiers().into()
}

extern "sysv64" fn access_flags(class: ClassId) -> u32 {
    class.access_flags().into()
}

extern "sysv64" fn superclass(class: ClassId) -> Option<Unrooted> {
    class.superclass.filter(|_| !class.is_interface()).map(|superclass| superclass.unrooted_mirror())
}

extern "sysv64" fn initialize(thread: &Thread, class: ClassId) {
    let _ = serve(thread, || class.initialize(thread));
}

extern "sysv64" fn new_instance(thread: &Thread, class: ClassId) -> Option<Unrooted> {
    made(thread, || heap::new_instance(thread, class))
}

extern "sysv64" fn make_finalizable(thread: &Thread, object: Argument) {
    let _ = serve(thread, || heap::make_finalizable(thread, &object));
}

extern "sysv64" fn new_multi_array(thread: &Thread, class: ClassId, lengths: Argument) -> Option<Unrooted> {
    let lengths: smallvec::SmallVec<[i32; 4]> = lengths.elements().collect();
    made(thread, || heap::new_multi_array(thread, class, &lengths))
}

/// What an attempt gave, with no exception left pending.
fn quietly<T>(thread: &Thread, result: JavaResult<T>) -> Option<T> {
    result.map_err(|_| thread.take_exception()).ok()
}

/// `Array.newArray`, but with null for a failure.
extern "sysv64" fn try_new_array(thread: &Thread, component: Option<Argument>, length: i32) -> Option<Unrooted> {
    serve(thread, || {
        let class = Class::of_mirror(&*component?).existing_array_class()?;
        quietly(thread, heap::new_array(thread, class, length)).map(|array| array.unrooted())
    })
}

extern "sysv64" fn clone(thread: &Thread, original: Argument) -> Option<Unrooted> {
    made(thread, || heap::clone(thread, &original))
}

extern "sysv64" fn array_copy(
    thread: &Thread,
    source: Option<Argument>,
    from: i32,
    target: Option<Argument>,
    to: i32,
    count: i32,
) {
    let _ = serve(thread, || heap::arraycopy(thread, source.as_deref(), from, target.as_deref(), to, count));
}

extern "sysv64" fn poll(thread: &Thread) {
    let _ = thread.poll_or_throw();
}

extern "sysv64" fn check_stack(thread: &Thread) {
    let _ = serve(thread, || thread.check_native_stack());
}

/// The object's address, or zero.
extern "sysv64" fn allocate(thread: &Thread, class: ClassId) -> usize {
    made(thread, || heap::allocate_instance(thread, class)).map_or(0, Unrooted::address)
}

extern "sysv64" fn allocate_array(thread: &Thread, class: ClassId, length: i32) -> usize {
    made(thread, || heap::new_array(thread, class, length)).map_or(0, Unrooted::address)
}

extern "sysv64" fn provide_frame_objects(thread: &Thread) {
    thread.frame_objects.provide();
}

extern "sysv64" fn lock(thread: &Thread, object: &Object) {
    serve(thread, || monitor::enter(thread, object));
}

extern "sysv64" fn unlock(thread: &Thread, object: &Object) -> usize {
    monitor::release(thread, object).into()
}

extern "sysv64" fn lock_unstructured(thread: &Thread, object: Argument) {
    serve(thread, || monitor::enter_unstructured(thread, &object));
}

extern "sysv64" fn unlock_unstructured(thread: &Thread, object: Argument) {
    let _ = serve(thread, || monitor::exit_unstructured(thread, &object));
}

extern "sysv64" fn is_subtype(_: &Thread, class: ClassId, superclass: ClassId) -> usize {
    class.is_subtype_of(superclass).into()
}

extern "sysv64" fn select(thread: &Thread, class: ClassId, method: MethodId) -> usize {
    quietly(thread, serve(thread, || linking::select(thread, class, method)))
        .map_or(0, |selected| selected.bits() as usize)
}

/// Says whether a guard is to fail under `-XX:+StressDeopt`: one in 256, and the same ones on each run of a thread.
extern "sysv64" fn roll_dice(thread: &Thread) -> usize {
    let dice = &thread.compiled.dice;
    dice.update(|seed| seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407));
    (dice.get() >> 56 == 0).into()
}
