//! The graph's vectors: values that fill a vector register, for the Vector API.
//!
//! The operations are those that AVX2 has, and the parser builds the rest of the API from them. A *mask* is a vector whose
//! lanes are all ones or all zeros. What a register holds beyond a vector's last lane is undefined.

use runtime::method_area::primitive_class;
use runtime::{ClassId, FieldId, Kind};

use super::Binary;
use super::op::Relation;

/// The most that a vector has.
pub const VECTOR_BYTES: usize = 32;
pub const VECTOR_WORDS: usize = VECTOR_BYTES / size_of::<u64>();

/// How a vector is divided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lanes {
    pub kind: Kind,
    pub count: u8,
}

impl Lanes {
    pub fn bytes(self) -> usize {
        self.kind.size() * usize::from(self.count)
    }

    /// Of one lane.
    pub fn bits(self) -> i64 {
        8 * self.kind.size() as i64
    }

    pub fn is_floating(self) -> bool {
        matches!(self.kind, Kind::Float | Kind::Double)
    }

    /// As many lanes of another kind.
    pub fn of(self, kind: Kind) -> Lanes {
        Lanes { kind, ..self }
    }

    /// As many integers of the same size.
    pub fn integral(self) -> Lanes {
        match self.kind {
            Kind::Float => self.of(Kind::Int),
            Kind::Double => self.of(Kind::Long),
            _ => self,
        }
    }
}

/// A class of the Vector API, such as `Float256Vector`. Its one field, the *payload*, is an array of the lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Species {
    pub class: ClassId,
    pub lanes: Lanes,
    /// Then the payload is a `boolean[]`.
    pub is_mask: bool,
}

impl Species {
    pub fn payload(self) -> FieldId {
        crate::classes::instance_fields(self.class).next().expect("a vector has a payload")
    }

    pub fn payload_kind(self) -> Kind {
        if self.is_mask { Kind::Boolean } else { self.lanes.kind }
    }

    pub fn payload_class(self) -> Option<ClassId> {
        primitive_class(self.payload_kind()).existing_array_class()
    }
}

/// The inputs of each are given in brackets. The node's [`Lanes`] are those of its result, if that is a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VectorOp {
    /// [`int` or `long`] has those bits in each lane.
    Splat,
    /// Each lane has its own number.
    Indices,
    /// [left, right]. No `byte`s or `long`s are multiplied, and no `long`s chosen between. Of two floating-point numbers that
    /// are equal or unordered, `Min` gives the right one. A shift is of `int`s or `long`s, by the count in each lane.
    Binary(Binary),
    /// [left, right] multiplies the low halves of `long`s, without sign.
    MultiplyHalves,
    /// [vector, `int` count]. No `byte`s are shifted, and no `long`s with their sign.
    Shift(Binary),
    Sqrt,
    /// [a, b, c]
    MultiplyAdd,
    /// [left, right] gives a mask. The relation is not `Below`.
    Compare(Relation),
    /// [mask, if true, if false]
    Blend,
    /// [vector of smaller integers]
    Extend {
        from: Kind,
        is_signed: bool,
    },
    /// [vector of integers of twice the size]. A `short` or an `int` among them has its upper half clear.
    Pack,
    /// [vector], between `int`s, `float`s and `double`s, but not from `double` to `int`. What fits no `int` gives the least.
    Convert {
        from: Kind,
    },
    /// [vector] without its first so many bytes: 16, or fewer from among the first 16.
    Skip(u8),
    /// [vector] gives the first 32 or 64 bits.
    First,
    /// [mask] gives an `int` with a bit for each lane, and more above those.
    Signs,
}
