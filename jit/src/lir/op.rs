//! What the instructions of the low-level form do, and what each demands of the registers.

use runtime::{ClassId, Kind, MethodId};

use crate::graph::{Binary, BoxCache, Convention, FramePlace, Helper, IfThrown, Lanes, Nulls, Unary, VectorOp};
use crate::x86_64::{Condition, RAX, RCX, RDX, Register, RegisterSet};

/// The inputs of each are given in brackets. The forms of the values say how wide an operation is.
#[derive(Clone, Copy)]
pub enum Op {
    /// [value]. If either form has 32 bits, only those are copied.
    Copy,
    /// This word of those that the caller has passed on the stack.
    StackParameter(usize),
    /// [left, right]. It neither divides integers, nor rotates by a count that varies.
    Binary(Binary),
    /// [value, count], for a processor that takes the count only from `cl`.
    ShiftByCl(Binary),
    /// [dividend, divisor]
    Divide {
        gives_remainder: bool,
    },
    /// [value]
    Unary(Unary),
    /// [left, right] gives -1, 0 or 1, and this for NaN.
    Sign(i8),
    /// [a, b, c]
    MultiplyAdd,
    /// As in the graph, with all inputs in registers but for a constant count.
    Vector(VectorOp, Lanes),
    /// [the test's inputs] gives 0 or 1.
    SetIf(Test),
    /// [the test's inputs, if true, if false]. The test [sets the flags](Test::sets_flags).
    Select(Test),

    /// These begin with their address's inputs.
    AddressOf(Address),
    Load(Kind, Address),
    /// […, value]
    Store(Kind, Address),
    /// […, mask?] and […, mask?, vector]
    LoadVector(Lanes, Address),
    StoreVector(Lanes, Address),
    /// […, value] gives what was there.
    Exchange(Kind, Address),
    FetchAdd(Address),
    /// […, expected, value] gives what was there.
    CompareAndSwap(Address),
    /// The write barrier.
    DirtyCard(Address),
    Fence,
    Pause,

    /// [length or boxed value?] gives the object's address. Without an exit, it unwinds when memory is out.
    Allocate(NewObject),
    /// [object]
    Lock,
    Unlock,
    IdentityHash(Nulls),
    /// [class]
    SelectMethod(MethodId),

    /// [receiver or null] samples the call that follows, now and then.
    CountCall,
    /// [arguments…]
    Call(Callee),
    /// Takes its exit if the frame has been chosen to, or as it says if an exception is pending.
    AfterCall(IfThrown),
    UnwindIfThrown,
    CheckStack,
    Poll,
    /// It does nothing but keep its references.
    KeepAlive,
    /// [the test's inputs] takes its exit unless the outcome is this.
    Guard(Test, bool),

    /// [a value for each phi]
    Jump,
    /// [the test's inputs]
    Branch(Test),
    /// [key]
    Switch,
    /// [value?]
    Return,
    Deoptimize,
}

#[derive(Clone, Copy)]
pub enum Test {
    /// [left, right]
    Integers(Condition),
    /// [left, right]. The condition is `ABOVE` or `ABOVE_OR_EQUAL`, both of which fail for NaN.
    Floats(Condition),
    EqualFloats,
    /// [reference]
    InstanceOf(ClassId, Nulls),
    /// [reference, class]
    IsInstance(Nulls),
    Overridden(MethodId),
    /// Holds now and then, for `-XX:+StressDeopt`.
    Dice,
}

impl Test {
    /// Whether it is one comparison, after which one condition tells its outcome.
    pub fn sets_flags(self) -> bool {
        matches!(self, Test::Integers(_) | Test::Floats(_) | Test::Overridden(_))
    }
}

/// `base + (index << shift) + displacement`. The inputs are the base, if that is a value, and the index, if there is one.
#[derive(Clone, Copy)]
pub struct Address {
    pub base: Base,
    pub index_shift: Option<u8>,
    pub displacement: i32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Base {
    /// An address, or with no index a reference.
    Value,
    /// None, so that the displacement is an address below 4 GiB.
    Low,
    Thread,
    /// The words at the top of the stack.
    Outgoing,
}

#[derive(Clone, Copy)]
pub struct NewObject {
    pub class: ClassId,
    /// Its place, if it goes on the stack.
    pub place: Option<FramePlace>,
    /// The shared boxes, if it is a box.
    pub cache: Option<BoxCache>,
}

#[derive(Clone, Copy)]
pub enum Callee {
    /// The method whose id is the first argument.
    Method,
    /// With a bit for each argument that is a size which may call for [`Helper::InBulk`].
    Helper(Helper, u8),
    /// A C function at this address.
    Function(i64),
    /// The kernel with this number.
    Kernel(usize),
}

pub struct Demands {
    /// What it changes besides its output. No input that must be in a register is in one of these.
    pub clobbers: RegisterSet,
    pub output: Output,
    /// Whether it needs an integer register to itself, beside the scratch one.
    pub needs_temporary: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    /// Any register, even an input's.
    Late,
    /// It is written while the inputs are still needed.
    Early,
    Fixed(Register),
    /// Where a call leaves it.
    Result,
}

impl Op {
    pub fn demands(self, is_floating: bool) -> Demands {
        let (clobbers, output) = match self {
            Op::ShiftByCl(_) => (RegisterSet::of(&[RCX]), Output::Late),
            Op::Divide { gives_remainder: false } => (RegisterSet::of(&[RAX, RDX]), Output::Fixed(RAX)),
            Op::Divide { .. } | Op::Binary(Binary::MultiplyHigh) => (RegisterSet::of(&[RAX, RDX]), Output::Fixed(RDX)),
            Op::CompareAndSwap(_) | Op::Lock | Op::Unlock => (RegisterSet::of(&[RAX]), Output::Fixed(RAX)),
            Op::Call(Callee::Method) => (RegisterSet::ALL, Output::Result),
            // The collector could not find a root in a register that Rust code has saved.
            Op::Call(Callee::Helper(helper, _)) if helper.convention() != Convention::Leaf => {
                (RegisterSet::ALL, Output::Result)
            }
            Op::Call(_) => (RegisterSet::CHANGED_BY_C, Output::Result),
            Op::Binary(Binary::Min | Binary::Max) if is_floating => (RegisterSet::NONE, Output::Early),
            Op::Allocate(_) | Op::IdentityHash(_) | Op::SelectMethod(_) => (RegisterSet::NONE, Output::Early),
            _ => (RegisterSet::NONE, Output::Late),
        };
        let needs_temporary = match self {
            Op::SetIf(test) | Op::Guard(test, _) | Op::Branch(test) => matches!(test, Test::IsInstance(_)),
            Op::Allocate(new) => new.class.is_array(),
            Op::Switch => true,
            _ => false,
        };
        Demands { clobbers, output, needs_temporary }
    }

    /// Whether it can be left out if nothing uses its output.
    pub fn is_pure(self) -> bool {
        matches!(self, Op::Copy | Op::StackParameter(_) | Op::Binary(_) | Op::Unary(_) | Op::AddressOf(_))
    }

    /// Whether the processor's instruction overwrites its first input, so that the two had best share a register.
    pub fn overwrites_first(self) -> bool {
        matches!(self, Op::Copy | Op::Binary(_) | Op::Unary(_) | Op::MultiplyAdd)
    }
}
