//! A Java value as safe code holds it: a primitive, or a reference with its root.

use classfile::FieldType;

use crate::{ClassId, Kind, Object, Reference, Rooted, Slot, Unrooted, Value};

/// An argument, a result, or what a field or element holds.
#[derive(Clone, Debug, PartialEq)]
pub enum JavaValue {
    /// Also the result of a `void` method.
    Primitive(Slot),
    Reference(Reference),
}

impl JavaValue {
    pub const NULL: JavaValue = JavaValue::Reference(None);

    /// # Safety
    /// If `kind` is `Reference`, the slot holds null or an object that is alive now.
    #[inline(always)]
    pub unsafe fn from_slot(kind: Kind, slot: Slot) -> JavaValue {
        match kind {
            // SAFETY: by this function's contract.
            Kind::Reference => slot.get::<Option<Unrooted>>().map(|object| unsafe { object.root() }).into(),
            _ => JavaValue::Primitive(slot),
        }
    }

    #[inline(always)]
    pub fn slot(&self) -> Slot {
        match self {
            JavaValue::Primitive(slot) => *slot,
            JavaValue::Reference(reference) => reference.as_deref().map(Object::unrooted).into(),
        }
    }

    /// Panics if one of the value and `T` is a reference, and the other is not.
    #[inline(always)]
    pub fn get<T: JavaType>(self) -> T {
        T::from_value(self)
    }

    /// The object, unless it is null or a primitive.
    #[inline]
    pub fn object(&self) -> Option<&Object> {
        match self {
            JavaValue::Primitive(_) => None,
            JavaValue::Reference(reference) => reference.as_deref(),
        }
    }

    /// Whether a variable of type `class` can hold it. Any primitive can be narrowed to any other.
    #[inline]
    pub(crate) fn fits(&self, class: ClassId) -> bool {
        match self {
            JavaValue::Primitive(_) => class.is_primitive(),
            JavaValue::Reference(None) => !class.is_primitive(),
            JavaValue::Reference(Some(object)) => object.is_instance_of(class),
        }
    }

    /// Whether a variable that `user` has `declared` can hold it.
    pub(crate) fn fits_declared(&self, user: ClassId, declared: FieldType) -> bool {
        match (self, declared) {
            (value, FieldType::Primitive(_)) => matches!(value, JavaValue::Primitive(_)),
            (JavaValue::Primitive(_), _) => false,
            (JavaValue::Reference(None), _) => true,
            (JavaValue::Reference(Some(object)), _) => is_assignable(object.class_record().id(), user, declared),
        }
    }
}

/// As the verifier has it, so any object passes for an interface.
fn is_assignable(class: ClassId, user: ClassId, declared: FieldType) -> bool {
    match declared {
        FieldType::Primitive(primitive) => class.kind() == primitive.into(),
        FieldType::Array(_) => {
            let components = class.component.zip(declared.component());
            components.is_some_and(|(component, declared)| is_assignable(component, user, declared))
        }
        FieldType::Object(name) => {
            // A loader that has yet to be asked for the name is taken to mean the boot loader's class.
            let loaded = [user.loader, crate::vm().boot_loader()].iter().find_map(|it| it.find_loaded(name.as_bytes()));
            loaded.is_some_and(|wanted| !class.is_primitive() && (wanted.is_interface() || class.is_subtype_of(wanted)))
        }
    }
}

/// A Rust type that safe code uses for a Java one: a primitive, or a [`Reference`].
pub trait JavaType: Into<JavaValue> {
    const KIND: Kind;

    fn from_value(value: JavaValue) -> Self;
}

/// What may be assigned to a field of type `T`: the same primitive, or any form of reference.
pub trait Assignable<T>: Into<JavaValue> {}

macro_rules! primitives {
    ($($type:ty),*) => {$(
        impl From<$type> for JavaValue {
            #[inline(always)]
            fn from(value: $type) -> JavaValue {
                JavaValue::Primitive(value.into())
            }
        }

        impl Assignable<$type> for $type {}

        impl JavaType for $type {
            const KIND: Kind = <$type as Value>::KIND;

            #[inline(always)]
            fn from_value(value: JavaValue) -> $type {
                match value {
                    JavaValue::Primitive(slot) => slot.get(),
                    JavaValue::Reference(_) => panic!("a reference is no primitive"),
                }
            }
        }
    )*};
}

primitives!(bool, i8, u16, i16, i32, i64, f32, f64);

impl JavaType for Reference {
    const KIND: Kind = Kind::Reference;

    #[inline(always)]
    fn from_value(value: JavaValue) -> Reference {
        match value {
            JavaValue::Reference(reference) => reference,
            JavaValue::Primitive(_) => panic!("a primitive is no reference"),
        }
    }
}

macro_rules! references {
    ($(|$value:ident: $type:ty| $reference:expr;)*) => {$(
        impl From<$type> for JavaValue {
            #[inline(always)]
            fn from($value: $type) -> JavaValue {
                JavaValue::Reference($reference)
            }
        }

        impl Assignable<Reference> for $type {}
    )*};
}

references! {
    |reference: Reference| reference;
    |reference: &Reference| reference.clone();
    |object: Rooted| Some(object);
    |object: &Rooted| Some(object.clone());
    |object: &Object| Some(object.root());
    |object: Option<&Object>| object.map(Object::root);
}
