//! Annotations on declarations (JVMS §4.7.16) and on uses of types (§4.7.20).

use nom::Parser;

use crate::Table;
use crate::parse::{Parsed, counted, invalid, u1, u2};
use crate::table::{Row, rows};

/// How deep values may nest. Parsing, printing and dropping one all recurse.
const MAX_DEPTH: u32 = 128;

/// An annotation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Annotation {
    /// The `Utf8` with its type's field descriptor.
    pub descriptor: u16,
    /// For each element, the `Utf8` with its name, and its value.
    pub elements: Vec<(u16, ElementValue)>,
}

/// The value of an annotation's element. Values nest at most 128 deep.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ElementValue {
    /// A primitive or a string.
    Constant {
        /// The primitive type's letter, or `s` for a string.
        tag: u8,
        /// The numeric constant, or the string's `Utf8`.
        index: u16,
    },
    /// A constant of an enum class.
    Enum {
        /// The `Utf8` with the class's field descriptor.
        descriptor: u16,
        /// The `Utf8` with the constant's name.
        name: u16,
    },
    /// A class literal, by the `Utf8` with its descriptor.
    Class(u16),
    /// A nested annotation.
    Annotation(Annotation),
    /// An array.
    Array(Vec<ElementValue>),
}

/// An annotation on a use of a type.
#[derive(Clone, Debug)]
pub struct TypeAnnotation<'a> {
    /// The kind of use, from JVMS tables 4.7.20-A to C.
    pub target_type: u8,
    /// Which use of that kind.
    pub target: Target<'a>,
    /// The way from the whole type to the annotated part.
    pub path: Table<'a, PathStep>,
    /// The annotation.
    pub annotation: Annotation,
}

/// Which use of a type is annotated (JVMS §4.7.20.1). Its numbers are positions, not constants.
#[derive(Clone, Debug)]
pub enum Target<'a> {
    /// The declaration of a type parameter.
    TypeParameter(u8),
    /// A superinterface, or the superclass for 65535.
    Supertype(u16),
    /// A bound of a type parameter.
    TypeParameterBound {
        /// Which type parameter.
        parameter: u8,
        /// Which of its bounds.
        bound: u8,
    },
    /// The type of a field, a result or a receiver.
    Empty,
    /// The type of a method's parameter.
    FormalParameter(u8),
    /// A type in the `throws` clause.
    Throws(u16),
    /// The type of a local variable.
    LocalVariable(Table<'a, LocalRange>),
    /// The type that a row of the exception table catches.
    Catch(u16),
    /// The type in the expression at this offset in the code.
    Offset(u16),
    /// A type in a cast, or a type argument of a call.
    TypeArgument {
        /// The expression's offset in the code.
        offset: u16,
        /// Which of its types.
        argument: u8,
    },
}

rows! {
    /// Where an annotated local variable lives.
    LocalRange in "a table of local variable ranges" {
        /// The offset at which the range starts.
        start: u32,
        /// The length of the range in bytes.
        length: u32,
        /// Its slot among the locals.
        slot: u16,
    }
}

/// A step into a compound type (JVMS §4.7.20.2).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PathStep {
    /// To an array's component.
    Array,
    /// To a nested type.
    Nested,
    /// To a wildcard's bound.
    WildcardBound,
    /// To the type argument at this position.
    TypeArgument(u8),
}

pub(super) fn list(input: &[u8]) -> Parsed<'_, Vec<Annotation>> {
    counted("the number of annotations", |input| Annotation::parse(input, 0))(input)
}

pub(super) fn list_by_parameter(input: &[u8]) -> Parsed<'_, Vec<Vec<Annotation>>> {
    let (input, count) = u1("the number of parameters")(input)?;
    nom::multi::count(list, count.into()).parse(input)
}

impl Annotation {
    pub(crate) fn parse(input: &[u8], depth: u32) -> Parsed<'_, Self> {
        let element = (u2("an element's name"), |input| ElementValue::parse(input, depth));
        (u2("an annotation's type"), counted("the number of elements", element))
            .map(|(descriptor, elements)| Self { descriptor, elements })
            .parse(input)
    }
}

impl ElementValue {
    pub(super) fn parse(start: &[u8], depth: u32) -> Parsed<'_, Self> {
        if depth > MAX_DEPTH {
            return invalid(start, "annotation values nested at most 128 deep");
        }
        let (input, tag) = u1("an element value's tag")(start)?;
        let index = u2("a constant pool index");
        match tag {
            b'B' | b'C' | b'D' | b'F' | b'I' | b'J' | b'S' | b'Z' | b's' => {
                index.map(|index| Self::Constant { tag, index }).parse(input)
            }
            b'e' => (index, index).map(|(descriptor, name)| Self::Enum { descriptor, name }).parse(input),
            b'c' => index.map(Self::Class).parse(input),
            b'@' => Annotation::parse(input, depth + 1).map(|(rest, nested)| (rest, Self::Annotation(nested))),
            b'[' => counted("an array's length", |input| Self::parse(input, depth + 1)).map(Self::Array).parse(input),
            _ => invalid(start, "an element value's tag"),
        }
    }
}

impl<'a> TypeAnnotation<'a> {
    pub(crate) fn parse(start: &'a [u8]) -> Parsed<'a, Self> {
        let (input, target_type) = u1("a type annotation's target")(start)?;
        let byte = u1("a target's position");
        let short = u2("a target's position");
        let (input, target) = match target_type {
            0x00 | 0x01 => byte.map(Target::TypeParameter).parse(input),
            0x10 => short.map(Target::Supertype).parse(input),
            0x11 | 0x12 => {
                (byte, byte).map(|(parameter, bound)| Target::TypeParameterBound { parameter, bound }).parse(input)
            }
            0x13..=0x15 => Ok((input, Target::Empty)),
            0x16 => byte.map(Target::FormalParameter).parse(input),
            0x17 => short.map(Target::Throws).parse(input),
            0x40 | 0x41 => Table::parse.map(Target::LocalVariable).parse(input),
            0x42 => short.map(Target::Catch).parse(input),
            0x43..=0x46 => short.map(Target::Offset).parse(input),
            0x47..=0x4B => {
                (short, byte).map(|(offset, argument)| Target::TypeArgument { offset, argument }).parse(input)
            }
            _ => invalid(start, "a type annotation's target"),
        }?;
        let (input, steps) = u1("the length of a type path")(input)?;
        let (input, path) = Table::parse_rows(input, steps.into())?;
        let (input, annotation) = Annotation::parse(input, 0)?;
        Ok((input, Self { target_type, target, path, annotation }))
    }
}

impl<'a> Row<'a> for PathStep {
    const SIZE: Option<usize> = None;
    const WHAT: &'static str = "a type path";

    fn parse(start: &'a [u8]) -> Parsed<'a, Self> {
        match (u1(Self::WHAT), u1(Self::WHAT)).parse(start)? {
            (rest, (0, _)) => Ok((rest, Self::Array)),
            (rest, (1, _)) => Ok((rest, Self::Nested)),
            (rest, (2, _)) => Ok((rest, Self::WildcardBound)),
            (rest, (3, position)) => Ok((rest, Self::TypeArgument(position))),
            _ => invalid(start, "a step of a type path, from 0 to 3"),
        }
    }
}
