//! Primitive values in their wrapper objects.

use std::sync::atomic::Ordering::Relaxed;

use crate::{ClassId, JavaResult, JavaValue, Kind, KnownClass, Object, Reference, Slot, Thread, heap};

/// In the order of [`Kind`].
static WRAPPERS: [KnownClass; 8] = [
    KnownClass::new("java/lang/Boolean"),
    KnownClass::new("java/lang/Byte"),
    KnownClass::new("java/lang/Character"),
    KnownClass::new("java/lang/Short"),
    KnownClass::new("java/lang/Integer"),
    KnownClass::new("java/lang/Long"),
    KnownClass::new("java/lang/Float"),
    KnownClass::new("java/lang/Double"),
];

/// Each wrapper has one instance field.
const VALUE_OFFSET: u32 = Object::HEADER_SIZE;

/// A new wrapper for a primitive, null for `void`, or a reference as it is.
pub fn wrap(thread: &Thread, kind: Kind, value: JavaValue) -> JavaResult<Reference> {
    let Some(wrapper) = WRAPPERS.get(kind as usize) else {
        return Ok(value.object().map(Object::root));
    };
    let object = heap::allocate_instance(thread, wrapper.initialized(thread)?)?;
    // SAFETY: the wrapper has a field of this kind there, and any bits are a primitive.
    unsafe { object.field(VALUE_OFFSET) }.store(kind, value.slot(), Relaxed);
    Ok(Some(object))
}

/// The kind of primitive that instances of `class` wrap.
pub fn wrapped_kind(class: ClassId) -> Option<Kind> {
    WRAPPERS.iter().position(|wrapper| wrapper.is(class)).map(|index| Kind::PRIMITIVES[index])
}

/// The primitive in `object`, if that is a wrapper.
pub fn unwrap(object: &Object) -> Option<(Kind, Slot)> {
    let kind = wrapped_kind(object.class_record().id())?;
    // SAFETY: the wrapper has a field of this kind there.
    Some((kind, unsafe { object.field(VALUE_OFFSET) }.load(kind, Relaxed)))
}
