//! What instructions mean, with the choices of encoding (`wide`, `_0`, `_w`) folded away.

use crate::{Kind, Primitive};

/// One instruction. An `index` names a constant, and a `slot` a local variable.
///
/// A `target` is an offset from the start of the code. Only verification makes sure that an
/// instruction starts there; a jump to before the start wraps around to a very large offset.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant's description covers its fields")]
pub enum Instruction<'a> {
    /// Does nothing.
    Nop,
    /// Pushes `null`.
    Null,
    /// Pushes an `int`.
    IntConstant(i32),
    /// Pushes a `long`.
    LongConstant(i64),
    /// Pushes a `float`.
    FloatConstant(f32),
    /// Pushes a `double`.
    DoubleConstant(f64),
    /// Pushes the constant at this index.
    LoadConstant(u16),
    /// Pushes a local variable.
    Load { kind: Kind, slot: u16 },
    /// Pops into a local variable.
    Store { kind: Kind, slot: u16 },
    /// Adds to an `int` local variable.
    Increment { slot: u16, amount: i16 },
    /// Pops an index and an array, and pushes the element.
    ArrayLoad(ElementKind),
    /// Pops a value, an index and an array, and sets the element.
    ArrayStore(ElementKind),
    /// Drops, copies or swaps slots at the top of the stack.
    Stack(StackOp),
    /// Pops two values of `kind` and pushes one. The count of a shift is always an `int`.
    Binary { op: BinaryOp, kind: Kind },
    /// Negates a number.
    Negate(Kind),
    /// Converts a number. For `byte`, `char` and `short` the result is extended to an `int` again.
    Convert { from: Kind, to: Primitive },
    /// Pops two numbers and pushes -1, 0 or 1.
    Compare(Comparison),
    /// Pops its operands, and jumps if the condition holds between them.
    If { condition: Condition, operands: IfOperands, target: u32 },
    /// Jumps to this target.
    Goto(u32),
    /// Pushes the next instruction's offset and jumps to this target.
    Jsr(u32),
    /// Jumps to the offset held in this slot.
    Ret(u16),
    /// Pops an `int` and jumps by it: `tableswitch` or `lookupswitch`.
    Switch(Switch<'a>),
    /// Returns a value of this kind, or nothing.
    Return(Option<Kind>),
    /// Reads or writes a field.
    Field { op: FieldOp, index: u16 },
    /// Calls a method.
    Invoke { kind: InvokeKind, index: u16 },
    /// Calls through the call site at this index.
    InvokeDynamic(u16),
    /// Pushes an uninitialised instance of the class at this index.
    New(u16),
    /// Pops a length and pushes an array of this primitive type.
    NewArray(Primitive),
    /// Pops a length and pushes an array whose components are of the class at this index.
    NewReferenceArray(u16),
    /// Pops `dimensions` lengths and pushes an instance of the array class at `index`.
    NewMultiArray { index: u16, dimensions: u8 },
    /// Pops an array and pushes its length.
    ArrayLength,
    /// Pops a throwable and throws it.
    Throw,
    /// Throws unless the top of the stack is `null` or of the class at this index.
    CheckCast(u16),
    /// Pops a reference and pushes whether it is of the class at this index.
    InstanceOf(u16),
    /// Pops an object and locks it.
    MonitorEnter,
    /// Pops an object and unlocks it.
    MonitorExit,
}

impl Instruction<'_> {
    /// Whether control can pass straight on to the next instruction. After a `jsr` it cannot.
    #[inline]
    pub const fn falls_through(&self) -> bool {
        !matches!(self, Self::Goto(_) | Self::Jsr(_) | Self::Ret(_) | Self::Switch(_) | Self::Return(_) | Self::Throw)
    }

    /// The index of the constant that it names.
    #[inline]
    pub const fn constant(&self) -> Option<u16> {
        match *self {
            Self::LoadConstant(index)
            | Self::Field { index, .. }
            | Self::Invoke { index, .. }
            | Self::InvokeDynamic(index)
            | Self::New(index)
            | Self::NewReferenceArray(index)
            | Self::NewMultiArray { index, .. }
            | Self::CheckCast(index)
            | Self::InstanceOf(index) => Some(index),
            _ => None,
        }
    }

    /// Every offset that it may jump to, other than a `ret`'s.
    #[inline]
    pub fn targets(&self) -> impl Iterator<Item = u32> {
        let (first, switch) = match *self {
            Self::If { target, .. } | Self::Goto(target) | Self::Jsr(target) => (Some(target), None),
            Self::Switch(switch) => (Some(switch.default_target()), Some(switch)),
            _ => (None, None),
        };
        first.into_iter().chain(switch.into_iter().flat_map(Switch::cases).map(|(_, target)| target))
    }
}

/// The elements that an array instruction works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "they are Java's types")]
pub enum ElementKind {
    /// `byte` or `boolean`.
    Byte,
    Char,
    Short,
    Int,
    Long,
    Float,
    Double,
    Reference,
}

impl ElementKind {
    /// What an element is on the operand stack.
    #[inline]
    pub const fn kind(self) -> Kind {
        match self {
            Self::Byte | Self::Char | Self::Short | Self::Int => Kind::Int,
            Self::Long => Kind::Long,
            Self::Float => Kind::Float,
            Self::Double => Kind::Double,
            Self::Reference => Kind::Reference,
        }
    }
}

/// A shuffle of the top of the stack, which is on the right. Each letter is one slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StackOp {
    /// `a →`
    Pop,
    /// `a b →`
    Pop2,
    /// `a → a a`
    Dup,
    /// `a b → b a b`
    DupX1,
    /// `a b c → c a b c`
    DupX2,
    /// `a b → a b a b`
    Dup2,
    /// `a b c → b c a b c`
    Dup2X1,
    /// `a b c d → c d a b c d`
    Dup2X2,
    /// `a b → b a`
    Swap,
}

impl StackOp {
    /// How many slots it pops, and which of those it pushes, with 0 for the deepest.
    #[inline]
    pub const fn effect(self) -> (usize, &'static [usize]) {
        match self {
            Self::Pop => (1, &[]),
            Self::Pop2 => (2, &[]),
            Self::Dup => (1, &[0, 0]),
            Self::DupX1 => (2, &[1, 0, 1]),
            Self::DupX2 => (3, &[2, 0, 1, 2]),
            Self::Dup2 => (2, &[0, 1, 0, 1]),
            Self::Dup2X1 => (3, &[1, 2, 0, 1, 2]),
            Self::Dup2X2 => (4, &[2, 3, 0, 1, 2, 3]),
            Self::Swap => (2, &[1, 0]),
        }
    }
}

/// An operation on two numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is named after its mnemonic")]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    Ushr,
    And,
    Or,
    Xor,
}

impl BinaryOp {
    /// Whether the right operand is an `int` count, whatever the left one is.
    #[inline]
    pub const fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr | Self::Ushr)
    }
}

/// A three-way comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    /// Of `long`s.
    Long,
    /// Of `float`s, giving -1 for NaN.
    FloatLess,
    /// Of `float`s, giving 1 for NaN.
    FloatGreater,
    /// Of `double`s, giving -1 for NaN.
    DoubleLess,
    /// Of `double`s, giving 1 for NaN.
    DoubleGreater,
}

impl Comparison {
    /// The kind of both operands.
    #[inline]
    pub const fn kind(self) -> Kind {
        match self {
            Self::Long => Kind::Long,
            Self::FloatLess | Self::FloatGreater => Kind::Float,
            Self::DoubleLess | Self::DoubleGreater => Kind::Double,
        }
    }
}

/// When a conditional branch is taken. References have only `Eq` and `Ne`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is named after its mnemonic")]
pub enum Condition {
    Eq,
    Ne,
    Lt,
    Ge,
    Gt,
    Le,
}

impl Condition {
    /// The condition that holds exactly when this one does not.
    #[inline]
    pub const fn negated(self) -> Self {
        match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::Lt => Self::Ge,
            Self::Ge => Self::Lt,
            Self::Gt => Self::Le,
            Self::Le => Self::Gt,
        }
    }
}

/// What a conditional branch compares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IfOperands {
    /// One `int`, with zero.
    IntAndZero,
    /// Two `int`s.
    Ints,
    /// One reference, with `null`.
    ReferenceAndNull,
    /// Two references.
    References,
}

/// What is done with a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is named after its mnemonic")]
pub enum FieldOp {
    GetStatic,
    PutStatic,
    GetField,
    PutField,
}

impl FieldOp {
    /// Whether the field belongs to a class rather than to an object.
    #[inline]
    pub const fn is_static(self) -> bool {
        matches!(self, Self::GetStatic | Self::PutStatic)
    }

    /// Whether the field is written.
    #[inline]
    pub const fn is_put(self) -> bool {
        matches!(self, Self::PutStatic | Self::PutField)
    }
}

/// How the method of a call is selected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is named after its mnemonic")]
pub enum InvokeKind {
    Virtual,
    Special,
    Static,
    Interface,
}

/// The jump table of a `tableswitch` or `lookupswitch`, still in the code's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch<'a> {
    pub(super) pc: u32,
    pub(super) default: u32,
    pub(super) low: Option<i32>,
    /// Offsets for a `tableswitch`; keys and offsets in turn for a `lookupswitch`.
    pub(super) words: &'a [[u8; 4]],
}

impl<'a> Switch<'a> {
    /// The target when no case matches.
    #[inline]
    pub fn default_target(self) -> u32 {
        self.default
    }

    /// The first of a `tableswitch`'s consecutive keys, or `None` for a `lookupswitch`.
    #[inline]
    pub fn low(self) -> Option<i32> {
        self.low
    }

    /// Each key and its target. In verified code the keys ascend.
    #[inline]
    pub fn cases(self) -> impl ExactSizeIterator<Item = (i32, u32)> + Clone + 'a {
        let stride = if self.low.is_some() { 1 } else { 2 };
        self.words.chunks_exact(stride).enumerate().map(move |(position, case)| {
            let key = self.low.map_or(i32::from_be_bytes(case[0]), |low| low.wrapping_add(position as i32));
            (key, self.pc.wrapping_add_signed(i32::from_be_bytes(case[stride - 1])))
        })
    }
}
