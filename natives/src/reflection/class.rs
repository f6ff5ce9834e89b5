//! What a `java.lang.Class` says of itself: its name, modifiers, supertypes, annotations and signers.

use classfile::{ClassFlags, JavaStr};
use runtime::method_area::primitive_class;
use runtime::{Class, ClassId, JavaResult, Kind, Object, Thread, heap, known, strings};

use super::{ANNOTATIONS, TYPE_ANNOTATIONS, attributes, class_array, generic_signature, nesting, raw_attribute};

known! {
    CLASS = "java/lang/Class" {
        field CLASS_NAME: Option<Object> = "name";
    }
}

natives! {
    "java/lang/Class" {
        "registerNatives" "()V" => || (),
        "getPrimitiveClass" "(Ljava/lang/String;)Ljava/lang/Class;" => named_primitive,
        "initClassName" "()Ljava/lang/String;" => name,
        "isInstance" "(Ljava/lang/Object;)Z" =>
            |class: ClassId, object: Option<Object>| object.is_some_and(|object| object.is_instance_of(class)),
        "isAssignableFrom" "(Ljava/lang/Class;)Z" => |class: ClassId, other: ClassId| other.is_subtype_of(class),
        "isInterface" "()Z" => |class: ClassId| class.is_interface(),
        "isArray" "()Z" => |class: ClassId| class.is_array(),
        "isPrimitive" "()Z" => |class: ClassId| class.is_primitive(),
        "isHidden" "()Z" => |class: ClassId| class.is_hidden(),
        "getModifiers" "()I" => modifiers,
        "getSuperclass" "()Ljava/lang/Class;" => |class: ClassId| class.superclass.filter(|_| !class.is_interface()),
        "getInterfaces0" "()[Ljava/lang/Class;" =>
            |thread: &Thread, class: ClassId| class_array(thread, class.interfaces()),
        "getSigners" "()[Ljava/lang/Object;" => signers,
        "setSigners" "([Ljava/lang/Object;)V" => set_signers,
        "getProtectionDomain0" "()Ljava/security/ProtectionDomain;" => protection_domain,
        "getGenericSignature0" "()Ljava/lang/String;" =>
            |thread: &Thread, class: ClassId| generic_signature(thread, class, attributes(&class)),
        "getRawAnnotations" "()[B" =>
            |thread: &Thread, class: ClassId| raw_attribute(thread, attributes(&class), ANNOTATIONS),
        "getRawTypeAnnotations" "()[B" =>
            |thread: &Thread, class: ClassId| raw_attribute(thread, attributes(&class), TYPE_ANNOTATIONS),
    }
    "jdk/internal/reflect/Reflection" {
        "getClassAccessFlags" "(Ljava/lang/Class;)I" => |class: ClassId| i32::from(class.flags.bits() & CLASS_FLAGS),
    }
}

/// The bits that mean something in a class's own flags, and in its row of `InnerClasses`.
const CLASS_FLAGS: u16 = 0x7631;
const INNER_CLASS_FLAGS: u16 = 0x763f;
/// Public, private and protected.
const ACCESS_FLAGS: i32 = 0x7;

fn named_primitive(thread: &Thread, name: Object) -> JavaResult<ClassId> {
    let name = strings::to_rust(name);
    let kind = Kind::PRIMITIVES.into_iter().find(|kind| kind.name() == name);
    kind.map(primitive_class).ok_or_else(|| thread.throw(&known::CLASS_NOT_FOUND_EXCEPTION, name))
}

/// `Class.getName`, which is interned and cached in the mirror.
pub(crate) fn name(thread: &Thread, class: ClassId) -> JavaResult<Object> {
    if let Some(name) = CLASS_NAME.get(class.mirror()) {
        return Ok(name);
    }
    let mut bytes = dots_for_slashes(class.name().as_bytes());
    if let Some(suffix) = bytes.iter_mut().rfind(|byte| **byte == b'+').filter(|_| class.element_class().is_hidden()) {
        *suffix = b'/';
    }
    let name = strings::intern_java_str(thread, JavaStr::new(&bytes))?;
    CLASS_NAME.set(class.mirror(), Some(name));
    Ok(name)
}

fn dots_for_slashes(name: &[u8]) -> Vec<u8> {
    name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect()
}

/// The flags as the source declared them.
fn modifiers(class: ClassId) -> i32 {
    if let Some(component) = class.component {
        return modifiers(component) & ACCESS_FLAGS | i32::from((ClassFlags::ABSTRACT | ClassFlags::FINAL).bits());
    }
    let mut flags =
        nesting::own_row(class).map_or(class.flags & CLASS_FLAGS.into(), |row| row.flags) - ClassFlags::SUPER;
    if flags.contains(ClassFlags::INTERFACE) {
        flags |= ClassFlags::ABSTRACT;
    }
    (flags.bits() & INNER_CLASS_FLAGS).into()
}

pub(crate) fn protection_domain(class: ClassId) -> Option<Object> {
    known::CLASS_PROTECTION_DOMAIN.get(class.mirror())
}

fn signers(thread: &Thread, mirror: Object) -> JavaResult<Option<Object>> {
    known::CLASS_SIGNERS.get(mirror).map(|signers| heap::clone(thread, signers)).transpose()
}

fn set_signers(mirror: Object, signers: Option<Object>) {
    if Class::of_mirror(mirror).file().is_some() {
        known::CLASS_SIGNERS.set(mirror, signers);
    }
}
