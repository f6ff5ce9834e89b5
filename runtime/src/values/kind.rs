//! The types of values as the machine sees them: each primitive, any reference, or nothing.

use classfile::bytecode::ElementKind;
use classfile::{FieldType, Primitive};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Kind {
    Boolean,
    Byte,
    Char,
    Short,
    Int,
    Long,
    Float,
    Double,
    Void,
    Reference,
}

impl Kind {
    /// The kinds that have a class of their own, such as `int.class`.
    pub const PRIMITIVES: [Kind; 9] = {
        use Kind::*;
        [Boolean, Byte, Char, Short, Int, Long, Float, Double, Void]
    };

    /// How many locals or operand stack positions a value takes.
    #[inline(always)]
    pub const fn slots(self) -> u16 {
        match self {
            Kind::Void => 0,
            Kind::Long | Kind::Double => 2,
            _ => 1,
        }
    }

    /// The bytes that a field or element takes.
    #[inline(always)]
    pub const fn size(self) -> usize {
        match self {
            Kind::Boolean | Kind::Byte | Kind::Void => 1,
            Kind::Char | Kind::Short => 2,
            Kind::Int | Kind::Float | Kind::Reference => 4,
            Kind::Long | Kind::Double => 8,
        }
    }

    #[inline(always)]
    pub const fn is_floating(self) -> bool {
        matches!(self, Kind::Float | Kind::Double)
    }

    /// What a value is on the operand stack, where nothing is narrower than `int`.
    #[inline]
    pub const fn widened(self) -> Kind {
        if matches!(self, Kind::Boolean | Kind::Byte | Kind::Char | Kind::Short) { Kind::Int } else { self }
    }

    /// The first letter of a descriptor.
    pub const fn letter(self) -> u8 {
        b"ZBCSIJFDVL"[self as usize]
    }

    pub const fn name(self) -> &'static str {
        ["boolean", "byte", "char", "short", "int", "long", "float", "double", "void", "object"][self as usize]
    }

    /// The kind of a valid field descriptor, or of `V`.
    pub fn of_descriptor(descriptor: &[u8]) -> Kind {
        Kind::PRIMITIVES.into_iter().find(|kind| [kind.letter()] == descriptor).unwrap_or(Kind::Reference)
    }
}

macro_rules! from_namesakes {
    ($($source:ty: $($variant:ident)*;)*) => {$(
        impl From<$source> for Kind {
            #[inline]
            fn from(source: $source) -> Kind {
                match source { $(<$source>::$variant => Kind::$variant,)* }
            }
        }
    )*};
}

from_namesakes! {
    Primitive: Boolean Byte Char Short Int Long Float Double;
    ElementKind: Byte Char Short Int Long Float Double Reference;
    classfile::Kind: Int Long Float Double Reference;
}

impl From<FieldType<'_>> for Kind {
    #[inline]
    fn from(field_type: FieldType) -> Kind {
        if let FieldType::Primitive(primitive) = field_type { primitive.into() } else { Kind::Reference }
    }
}
