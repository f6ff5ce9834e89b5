//! Field and method descriptors (JVMS §4.3), parsed without allocating.
//!
//! Only the grammar is checked here. Whether a class's name is legal is one of the format checks.

use std::fmt;

use crate::JavaStr;

/// The type of a value as locals and the operand stack see it (JVMS §2.11.1).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// `int`, and the four narrower types.
    Int,
    /// `long`.
    Long,
    /// `float`.
    Float,
    /// `double`.
    Double,
    /// An object, an array or `null`.
    Reference,
}

impl Kind {
    /// How many local or stack slots a value takes: 1 or 2.
    #[inline]
    pub const fn slots(self) -> u16 {
        if matches!(self, Self::Long | Self::Double) { 2 } else { 1 }
    }
}

macro_rules! primitives {
    ($($name:ident = $code:literal $letter:literal $java:literal $kind:ident,)*) => {
        /// A primitive type. Its discriminant is the operand that `newarray` takes for it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Primitive { $(#[doc = concat!("`", $java, "`.")] $name = $code,)* }

        impl Primitive {
            /// The type that a descriptor's letter stands for.
            #[inline]
            pub const fn from_letter(letter: u8) -> Option<Self> {
                match letter { $($letter => Some(Self::$name),)* _ => None }
            }

            #[inline]
            pub(crate) const fn from_array_code(code: u8) -> Option<Self> {
                match code { $($code => Some(Self::$name),)* _ => None }
            }

            /// Its letter in a descriptor.
            pub const fn letter(self) -> u8 {
                match self { $(Self::$name => $letter,)* }
            }

            /// Its name in Java.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$name => $java,)* }
            }

            /// What it is on the operand stack.
            #[inline]
            pub const fn kind(self) -> Kind {
                match self { $(Self::$name => Kind::$kind,)* }
            }
        }
    };
}

primitives! {
    Boolean = 4 b'Z' "boolean" Int,
    Char = 5 b'C' "char" Int,
    Float = 6 b'F' "float" Float,
    Double = 7 b'D' "double" Double,
    Byte = 8 b'B' "byte" Int,
    Short = 9 b'S' "short" Int,
    Int = 10 b'I' "int" Int,
    Long = 11 b'J' "long" Long,
}

/// The type of a field, a parameter or a result. It displays as Java source spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FieldType<'a> {
    /// A primitive type.
    Primitive(Primitive),
    /// A class or interface, by its name: `java/lang/String`.
    Object(JavaStr<'a>),
    /// An array, by its whole descriptor, which is also its class's name: `[I`.
    Array(JavaStr<'a>),
}

impl<'a> FieldType<'a> {
    /// Parses a field descriptor, or gives `None` if it is not one.
    #[inline]
    pub fn parse(descriptor: &'a [u8]) -> Option<Self> {
        match Self::split(descriptor)? {
            (parsed, []) => Some(parsed),
            _ => None,
        }
    }

    /// The type that `input` starts with, and what follows it.
    #[inline]
    fn split(input: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let dimensions = input.iter().take_while(|&&byte| byte == b'[').count();
        let (element, rest) = match input[dimensions..].split_first()? {
            (b'L', name) => {
                let end = memchr::memchr(b';', name).filter(|&end| end > 0)?;
                (Self::Object(JavaStr::new(&name[..end])), &name[end + 1..])
            }
            (&letter, rest) => (Self::Primitive(Primitive::from_letter(letter)?), rest),
        };
        match dimensions {
            0 => Some((element, rest)),
            1..=255 => Some((Self::Array(JavaStr::new(&input[..input.len() - rest.len()])), rest)),
            _ => None,
        }
    }

    /// What a value of this type is on the operand stack.
    #[inline]
    pub const fn kind(self) -> Kind {
        match self {
            Self::Primitive(primitive) => primitive.kind(),
            _ => Kind::Reference,
        }
    }

    /// The name of its class, as a `Class` constant spells it. Primitives have none.
    #[inline]
    pub const fn class_name(self) -> Option<JavaStr<'a>> {
        match self {
            Self::Primitive(_) => None,
            Self::Object(name) | Self::Array(name) => Some(name),
        }
    }

    /// An array's type with one dimension less.
    pub fn component(self) -> Option<Self> {
        match self {
            Self::Array(descriptor) => Self::parse(descriptor.as_bytes().get(1..)?),
            _ => None,
        }
    }
}

impl fmt::Display for FieldType<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, self.component()) {
            (_, Some(component)) => write!(f, "{component}[]"),
            (Self::Primitive(primitive), _) => f.write_str(primitive.name()),
            (Self::Object(name) | Self::Array(name), _) => f.write_str(&name.to_str().replace('/', ".")),
        }
    }
}

/// The parameter and result types of a method.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MethodDescriptor<'a> {
    parameters: &'a [u8],
    slots: usize,
    result: Option<FieldType<'a>>,
}

impl<'a> MethodDescriptor<'a> {
    /// Parses a method descriptor, or gives `None` if it is not one.
    #[inline]
    pub fn parse(descriptor: &'a [u8]) -> Option<Self> {
        let inside = descriptor.strip_prefix(b"(")?;
        let mut parameters = Parameters(inside);
        let slots = parameters.by_ref().map(|parameter| usize::from(parameter.kind().slots())).sum();
        let result = match parameters.0.strip_prefix(b")")? {
            b"V" => None,
            result => Some(FieldType::parse(result)?),
        };
        Some(Self { parameters: &inside[..inside.len() - parameters.0.len()], slots, result })
    }

    /// The parameters' types, in order.
    #[inline]
    pub fn parameters(&self) -> Parameters<'a> {
        Parameters(self.parameters)
    }

    /// How many slots the parameters take, without a receiver.
    #[inline]
    pub fn parameter_slots(&self) -> usize {
        self.slots
    }

    /// The result's type, or `None` for `void`.
    #[inline]
    pub fn result(&self) -> Option<FieldType<'a>> {
        self.result
    }
}

/// An iterator over the parameter types of a [`MethodDescriptor`].
#[derive(Clone, Debug)]
pub struct Parameters<'a>(&'a [u8]);

impl<'a> Iterator for Parameters<'a> {
    type Item = FieldType<'a>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (parameter, rest) = FieldType::split(self.0)?;
        self.0 = rest;
        Some(parameter)
    }
}
