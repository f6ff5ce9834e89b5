//! The verifier's types (JVMS §4.10.1.2). Names are interned, so a type is a word and compares as one.

use std::borrow::Cow;

use hashbrown::HashMap;

use super::SlotType;
use super::hierarchy::Handle;
use crate::{FieldType, JavaStr, JavaString, Kind, Primitive};

/// The type of one slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Type {
    Top,
    Int,
    Float,
    Long,
    Double,
    /// The slot after a `Long` or `Double`.
    Half,
    Null,
    UninitializedThis,
    /// What the `new` at this offset made.
    Uninitialized(u16),
    /// Where the subroutine at this offset returns to.
    ReturnAddress(u16),
    /// An object of class `element`, or an array with so many dimensions of it.
    Reference(u8, Name),
    /// In a frame that is being computed: a reference whose class could be known only by loading this missing one.
    Unjoined(Name),
}

/// A class's name, or a primitive type as the element of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Name(u32);

impl Name {
    pub const OBJECT: Self = Self(0);
    pub const CLONEABLE: Self = Self(1);
    pub const SERIALIZABLE: Self = Self(2);
    pub const THROWABLE: Self = Self(3);
    const FIRST_FREE: usize = Primitive::Long as usize + 1;

    /// The codes of `newarray` start just after the names above.
    pub const fn of(primitive: Primitive) -> Self {
        Self(primitive as u32)
    }

    pub fn primitive(self) -> Option<Primitive> {
        Primitive::from_array_code(self.0.try_into().ok()?)
    }
}

impl Type {
    pub const OBJECT: Self = Self::Reference(0, Name::OBJECT);
    pub const THROWABLE: Self = Self::Reference(0, Name::THROWABLE);

    pub fn of(kind: Kind) -> Self {
        match kind {
            Kind::Int => Self::Int,
            Kind::Long => Self::Long,
            Kind::Float => Self::Float,
            Kind::Double => Self::Double,
            Kind::Reference => Self::OBJECT,
        }
    }

    pub fn is_wide(self) -> bool {
        matches!(self, Self::Long | Self::Double)
    }

    pub fn is_uninitialized(self) -> bool {
        matches!(self, Self::UninitializedThis | Self::Uninitialized(_))
    }

    /// Whether it is a reference of any sort, constructed or not.
    pub fn is_reference(self) -> bool {
        matches!(self, Self::Null | Self::Reference(..)) || self.is_uninitialized()
    }

    /// It, and the `Half` that follows if it is wide.
    pub fn slots(self) -> impl Iterator<Item = Self> {
        std::iter::once(self).chain(self.is_wide().then_some(Self::Half))
    }
}

/// The names that one class's verification has met.
pub(super) struct Names<'a> {
    entries: Vec<(Cow<'a, [u8]>, Option<Handle>)>,
    by_text: HashMap<Cow<'a, [u8]>, Name>,
}

impl<'a> Names<'a> {
    pub fn new() -> Self {
        let mut names = Self { entries: Vec::with_capacity(64), by_text: HashMap::with_capacity(64) };
        for known in ["java/lang/Object", "java/lang/Cloneable", "java/io/Serializable", "java/lang/Throwable"] {
            names.intern(known.as_bytes());
        }
        names.entries.resize(Name::FIRST_FREE, Default::default());
        names
    }

    pub fn intern(&mut self, text: impl Into<Cow<'a, [u8]>>) -> Name {
        *self.by_text.entry(text.into()).or_insert_with_key(|text| {
            self.entries.push((text.clone(), None));
            Name(self.entries.len() as u32 - 1)
        })
    }

    /// A name that differs from every other, whatever its text.
    pub fn unique(&mut self, text: &'a [u8]) -> Name {
        self.entries.push((text.into(), None));
        Name(self.entries.len() as u32 - 1)
    }

    pub fn text(&self, name: Name) -> JavaStr<'_> {
        JavaStr::new(&self.entries[name.0 as usize].0)
    }

    /// The class with this name, once it is loaded.
    pub fn class(&mut self, name: Name) -> &mut Option<Handle> {
        &mut self.entries[name.0 as usize].1
    }

    pub fn type_of(&mut self, field_type: FieldType<'a>) -> Type {
        match field_type {
            FieldType::Primitive(primitive) => Type::of(primitive.kind()),
            FieldType::Object(name) | FieldType::Array(name) => self.class_type(name),
        }
    }

    /// The type that a `Class` constant with this legal name stands for.
    pub fn class_type(&mut self, name: JavaStr<'a>) -> Type {
        let name = name.as_bytes();
        let dimensions = name.iter().take_while(|&&byte| byte == b'[').count();
        let element = match (dimensions, &name[dimensions..]) {
            (1.., [b'L', class @ .., b';']) => self.intern(class),
            (1.., &[letter]) if let Some(primitive) = Primitive::from_letter(letter) => Name::of(primitive),
            _ => self.intern(name),
        };
        Type::Reference(dimensions as u8, element)
    }

    /// The type as the public sees it.
    pub fn spell(&self, slot: Type) -> SlotType {
        match slot {
            Type::Top | Type::Unjoined(_) => SlotType::Top,
            Type::Int => SlotType::Int,
            Type::Float => SlotType::Float,
            Type::Long => SlotType::Long,
            Type::Double => SlotType::Double,
            Type::Half => SlotType::SecondHalf,
            Type::Null => SlotType::Null,
            Type::UninitializedThis => SlotType::UninitializedThis,
            Type::Uninitialized(offset) => SlotType::Uninitialized(offset.into()),
            Type::ReturnAddress(offset) => SlotType::ReturnAddress(offset.into()),
            Type::Reference(dimensions, element) => SlotType::Reference(self.class_name(dimensions, element)),
        }
    }

    /// The name that a `Class` constant has for a reference type.
    pub fn class_name(&self, dimensions: u8, element: Name) -> JavaString {
        let mut name = vec![b'['; dimensions.into()];
        match (dimensions, element.primitive()) {
            (_, Some(primitive)) => name.push(primitive.letter()),
            (0, None) => name.extend(self.text(element).as_bytes()),
            (_, None) => name.extend([b"L", self.text(element).as_bytes(), b";"].concat()),
        }
        JavaStr::new(&name).into()
    }
}
