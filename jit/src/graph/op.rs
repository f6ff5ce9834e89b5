//! What nodes do. A condition is an `int` that is 0 or 1; a class or a method is the `int` that is its id.

use runtime::{ClassId, Kind, MethodId, Object, Unrooted};

use super::{Helper, Lanes, Species, VectorOp};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Int,
    Long,
    Float,
    Double,
    Ref,
    Vector,
}

impl Type {
    pub fn of(kind: Kind) -> Type {
        match kind {
            Kind::Void => Type::Void,
            Kind::Boolean | Kind::Byte | Kind::Char | Kind::Short | Kind::Int => Type::Int,
            Kind::Long => Type::Long,
            Kind::Float => Type::Float,
            Kind::Double => Type::Double,
            Kind::Reference => Type::Ref,
        }
    }

    /// A vector counts, since it is held in the same registers.
    pub fn is_floating(self) -> bool {
        matches!(self, Type::Float | Type::Double | Type::Vector)
    }

    /// Whether a value takes two slots of a frame.
    pub fn is_wide(self) -> bool {
        matches!(self, Type::Long | Type::Double)
    }
}

/// The inputs of each are given in brackets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Of type `Void`, it fills a dead slot in a state.
    Const(i64),
    /// In states only: the object with this number, which was never allocated.
    VirtualRef(u32),
    /// [fields or elements]. In states only: how to make the object with this number.
    Virtual {
        number: u32,
        class: ClassId,
        locks: u16,
        /// For a box, which may not be new.
        cache: Option<Unrooted>,
        /// For a boxed vector, whose one field is then the vector itself.
        species: Option<Species>,
    },
    /// [object, depth, …]. Only as a node's [`monitors`](super::Node::monitors): each locked object, the latest first,
    /// with how deeply the method that has locked it is inlined.
    Monitors,
    /// Counted from the one after the method's id.
    Parameter(u16),
    Phi,

    Binary(Binary),
    /// The node's type and its input's say what a conversion is between.
    Unary(Unary),
    Compare(Relation),
    /// [left, right] gives -1, 0 or 1, and this for NaN.
    Sign(i8),
    /// [condition, if true, if false]
    Select,
    /// [a, b, c] gives `a * b + c`, rounded once.
    MultiplyAdd,
    Vector(VectorOp, Lanes),
    /// [vector] gives its object, made as by [`Op::New`]. None is left after escape analysis.
    BoxVector(Species),
    /// [object of just that class] gives its vector.
    UnboxVector(Species),
    /// [base, `long` offset, mask?]
    LoadVector(Lanes),
    /// [base, `long` offset, mask?, vector]
    StoreVector(Lanes, Location),

    /// [object]
    ClassOf,
    /// [array]
    Length,
    /// [class or method] gives the 32 bits at this offset of its record, which never change.
    Record(u32),
    /// [class] gives its `java.lang.Class`.
    Mirror,
    /// [reference]
    InstanceOf(ClassId, Nulls),
    /// [reference, class]
    IsInstance(Nulls),
    /// [object] gives its address, at which to read or write it.
    Address,
    /// [reference] gives its identity hash, or zero for null. That the first use draws it, nobody can tell.
    IdentityHash(Nulls),
    /// [receiver] says whether any class overrides the method. Once false, that stays true enough for this receiver,
    /// whose class was linked before the question was asked.
    Overridden(MethodId),
    /// [class] gives the method that a call of this interface method selects, or zero if the call fails.
    SelectMethod(MethodId),
    /// It is the same all through a frame, even of a virtual thread that changes its carrier.
    CurrentThread,

    /// [base, index?]
    Load(Access),
    /// [base, index?, value]
    Store(Access),
    /// [base, index, expected, value] gives what was there.
    CompareAndSwap(Access),
    /// [base, index, value] gives what was there.
    Exchange(Access),
    /// [base, index, value] gives what was there.
    FetchAdd(Access),
    /// No access is moved across it. A full one also orders stores before loads in the processor.
    Fence {
        full: bool,
    },
    /// `Thread.onSpinWait`.
    Pause,
    /// [length?]. When memory is out it deoptimises if it has a state, and else unwinds.
    New(ClassId),
    /// [value] gives its box, from the cache or else made as by [`Op::New`].
    Box(BoxCache),
    /// [object]
    Lock,
    /// [object]. With a state, it deoptimises if the thread does not own the lock.
    Unlock,
    /// [method, arguments…]. The method that is named has the same descriptor.
    Call(MethodId),
    /// [arguments…]
    Helper(Helper),
    /// [address, arguments…] calls a pure function in C.
    Function,
    PendingException,
    /// Not zero if the access just before it has [faulted](runtime::faults), and so has not happened.
    HasFaulted,
    /// The current thread, in a method that changes it.
    MountedThread,
    /// The platform thread, which may be another after any call or lock.
    CarrierThread,
    /// [thread]
    SetCurrentThread,
    /// [throwable or null]
    SetException,
    /// Leaves the compiled frame if an exception is pending.
    UnwindIfThrown,
    /// [result?] comes directly after a call, and deoptimises if the frame has been chosen to. Its state is that of the
    /// instruction in progress.
    AfterCall {
        /// Where the interpreter goes on, with the result pushed. With none, it runs the instruction again.
        next_pc: Option<u32>,
        if_thrown: IfThrown,
    },
    /// Leaves the compiled frame with a `StackOverflowError`, or polls.
    CheckStack,
    /// A safepoint on a back edge, with the state for the next trip. It deoptimises if the frame has been chosen to, or
    /// if `Thread.stop` makes it throw.
    Poll,
    /// The same in a counted loop. One trip in some thousands need reach it.
    SparsePoll,
    /// [object] stays reachable up to here.
    KeepAlive,
    /// [condition] deoptimises unless the condition is as expected.
    Guard(bool, Reason),

    Jump,
    /// [condition]. The test of a loop that runs in [strips](crate::loops::strips) has a state.
    Branch,
    /// [key]
    Switch,
    /// [value?]. With no value it also unwinds, if an exception is pending.
    Return,
    Deoptimize(Reason),
}

/// What [`Op::AfterCall`] does if an exception is pending.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IfThrown {
    Unwind,
    Deoptimize,
    /// The nodes that follow catch it.
    Continue,
}

/// The JDK's array of shared boxes, whose first is that of [`BoxCache::LOWEST`]. A boot class keeps it alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BoxCache {
    pub class: ClassId,
    pub cache: Unrooted,
    pub length: u32,
}

impl BoxCache {
    pub const LOWEST: i64 = -128;
}

/// What running a node does besides giving its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// Nothing, and the value depends on the inputs alone. It may still rely on a check before it.
    Pure,
    /// Nothing, but the value depends on when it runs.
    Reads,
    /// It must run, but changes nothing that a load sees.
    Runs,
    Writes(Location),
}

impl Op {
    /// Whether the node is in no block, and is made afresh by each user.
    pub fn floats(self) -> bool {
        matches!(self, Op::Const(_) | Op::VirtualRef(_) | Op::Virtual { .. } | Op::Monitors)
    }

    /// Whether the node is a condition, which is worked out afresh where it is used.
    pub fn is_deferred(self) -> bool {
        matches!(self, Op::Compare(_) | Op::InstanceOf(..) | Op::IsInstance(_) | Op::Overridden(_))
    }

    pub fn effect(self) -> Effect {
        use Op::*;
        match self {
            Const(_)
            | VirtualRef(_)
            | Virtual { .. }
            | Monitors
            | Binary(_)
            | Unary(_)
            | Compare(_)
            | Sign(_)
            | Function
            | Select
            | MultiplyAdd
            | Vector(..)
            | UnboxVector(_)
            | ClassOf
            | Length
            | Record(_)
            | Mirror
            | InstanceOf(..)
            | IsInstance(_)
            | Address
            | IdentityHash(_)
            | Overridden(_)
            | SelectMethod(_)
            | CurrentThread => Effect::Pure,
            Parameter(_) | Phi | New(_) | Box(_) | PendingException | HasFaulted => Effect::Reads,
            MountedThread | CarrierThread => Effect::Reads,
            BoxVector(_) | LoadVector(_) => Effect::Reads,
            StoreVector(_, location) => Effect::Writes(location),
            Load(access) if access.ordering == Ordering::Plain => Effect::Reads,
            Store(access) if access.ordering == Ordering::Plain => Effect::Writes(access.location),
            Load(_)
            | Store(_)
            | CompareAndSwap(_)
            | Exchange(_)
            | FetchAdd(_)
            | Fence { .. }
            | Pause
            | Lock
            | Unlock
            | SetCurrentThread
            | Call(_) => Effect::Writes(Location::ANY),
            Helper(helper) => helper.effect(),
            SetException
            | UnwindIfThrown
            | AfterCall { .. }
            | CheckStack
            | Poll
            | SparsePoll
            | KeepAlive
            | Guard(..)
            | Jump
            | Branch
            | Switch
            | Return
            | Deoptimize(_) => Effect::Runs,
        }
    }

    pub fn allocated_class(self) -> Option<ClassId> {
        match self {
            Op::New(class) | Op::Box(BoxCache { class, .. }) | Op::BoxVector(Species { class, .. }) => Some(class),
            _ => None,
        }
    }

    /// Whether the machine code uses the node's state.
    pub fn deoptimizes(self) -> bool {
        self.exits_from_safepoint()
            || self.allocated_class().is_some()
            || matches!(self, Op::Guard(..) | Op::Deoptimize(_) | Op::Unlock)
    }

    /// Whether the node deoptimises only directly after a safepoint at which all of its state is live.
    pub fn exits_from_safepoint(self) -> bool {
        matches!(self, Op::AfterCall { .. } | Op::Poll | Op::SparsePoll | Op::Branch)
    }
}

/// The count of a shift or rotation is an `int`, and only its low bits matter. An integer divisor is not zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Ushr,
    RotateLeft,
    Min,
    Max,
    MultiplyHigh,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Negate,
    Abs,
    /// As Java's casts between `int`, `long`, `float` and `double`.
    Convert,
    /// The same bits as another type of the same size.
    Reinterpret,
    ToByte,
    ToShort,
    Sqrt,
    Floor,
    Ceil,
    Rint,
    LeadingZeros,
    TrailingZeros,
    BitCount,
    ReverseBytes,
}

/// None holds for NaN. The other relations are these with their operands swapped, or their failures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Equal,
    Less,
    /// For floating point only.
    AtMost,
    /// Less, without sign.
    Below,
}

impl Relation {
    /// The constant that asks a vector instruction for it, between floating-point numbers.
    pub fn predicate(self) -> u8 {
        match self {
            Relation::Equal => 0,
            Relation::Less => 1,
            Relation::AtMost | Relation::Below => 2,
        }
    }
}

/// What a type test makes of null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Nulls {
    Pass,
    Fail,
    Absent,
}

/// An access to `base + offset + index`. An `int` index counts elements and is not negative; a `long` one counts bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub kind: Kind,
    pub offset: u32,
    pub location: Location,
    pub ordering: Ordering,
}

impl Access {
    pub fn element(kind: Kind) -> Access {
        let offset = Object::ELEMENTS_OFFSET;
        Access { kind, offset, location: Location::elements(kind), ordering: Ordering::Plain }
    }

    /// An access about which nothing is known, as `Unsafe` makes.
    pub fn raw(kind: Kind, offset: u32, ordering: Ordering) -> Access {
        Access { kind, offset, location: Location::ANY, ordering }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ordering {
    Plain,
    /// No other access is moved across it, which is all that x86 needs but for a volatile store.
    Ordered,
    Volatile,
}

/// A part of memory that overlaps no other, but for [`Location::ANY`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location(u8);

impl Location {
    pub const COUNT: usize = u64::BITS as usize;
    pub const ANY: Location = Location(u8::MAX);
    /// The memory outside the heap. Only stores have it, so no load from there is ever reused.
    pub const OUTSIDE: Location = Location(10);
    const FIRST_FIELD: usize = 11;

    pub fn elements(kind: Kind) -> Location {
        Location(if kind == Kind::Boolean { Kind::Byte } else { kind } as u8)
    }

    /// The location of the graph's field with this number. When there are many fields, some share one.
    pub fn field(number: usize) -> Location {
        Location((Self::FIRST_FIELD + number % (Self::COUNT - Self::FIRST_FIELD)) as u8)
    }

    pub fn is_of_elements(self) -> bool {
        self.0 < Self::OUTSIDE.0
    }

    pub fn index(self) -> Option<usize> {
        (self != Location::ANY).then_some(self.0.into())
    }

    /// The set of the locations that it overlaps.
    pub fn mask(self) -> u64 {
        self.index().map_or(u64::MAX, |index| 1 << index)
    }
}

/// Why compiled code gave up. After failures at a site, the next compilation does without that speculation there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    /// The instruction throws, or its callee has.
    Exception,
    /// A path that the profile had never seen.
    Untaken,
    /// A class that the profile had never seen.
    Class,
    /// A null that the profile had never seen.
    Null,
    Overridden,
    Unresolved,
    /// A check that was moved out of the loop.
    Hoisted,
    /// A loop that replaces an object was entered with null, or with one of another class.
    Merged,
    /// The case that an intrinsic leaves to the method's own code.
    Intrinsic,
    OutOfMemory,
    /// An access to a mapped file has failed.
    Fault,
}
