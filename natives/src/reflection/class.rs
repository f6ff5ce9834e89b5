//! What a `java.lang.Class` says of itself: its name, flags, supertypes and annotations.

use classfile::JavaStr;
use runtime::method_area::primitive_class;
use runtime::{Class, ClassId, JavaResult, Kind, Object, Reference, Rooted, Thread, heap, known, strings, vm};

use super::{ANNOTATIONS, TYPE_ANNOTATIONS, attributes, class_array, generic_signature, raw_attribute};

known! {
    CLASS = "java/lang/Class" {
        field CLASS_NAME: Reference = "name";
    }
}

natives! {
    "java/lang/Class" {
        "registerNatives" "()V" => || (),
        "getPrimitiveClass" "(Ljava/lang/String;)Ljava/lang/Class;" => named_primitive,
        "initClassName" "()Ljava/lang/String;" => name,
        "isInstance" "(Ljava/lang/Object;)Z" =>
            |class: ClassId, object: Option<&Object>| object.is_some_and(|object| object.is_instance_of(class)),
        "isAssignableFrom" "(Ljava/lang/Class;)Z" => |class: ClassId, other: ClassId| other.is_subtype_of(class),
        "isHidden" "()Z" => |class: ClassId| class.is_hidden(),
        "getSuperclass" "()Ljava/lang/Class;" => superclass,
        "getInterfaces0" "()[Ljava/lang/Class;" =>
            |thread: &Thread, class: ClassId| class_array(thread, class.interfaces()),
        "getGenericSignature0" "()Ljava/lang/String;" =>
            |thread: &Thread, class: ClassId| generic_signature(thread, class, attributes(&class)),
        "getRawAnnotations" "()[B" =>
            |thread: &Thread, class: ClassId| raw_attribute(thread, attributes(&class), ANNOTATIONS),
        "getRawTypeAnnotations" "()[B" =>
            |thread: &Thread, class: ClassId| raw_attribute(thread, attributes(&class), TYPE_ANNOTATIONS),
    }
    // JDK 25 reads these from fields of the mirror.
    "java/lang/Class" [17..=21] {
        "isInterface" "()Z" => |class: ClassId| class.is_interface(),
        "isArray" "()Z" => |class: ClassId| class.is_array(),
        "isPrimitive" "()Z" => |class: ClassId| class.is_primitive(),
        "getModifiers" "()I" => |class: ClassId| i32::from(class.modifiers()),
        "getSigners" "()[Ljava/lang/Object;" => signers,
        "setSigners" "([Ljava/lang/Object;)V" => set_signers,
        "getProtectionDomain0" "()Ljava/security/ProtectionDomain;" => protection_domain,
    }
    "java/lang/Class" [21..] {
        "getClassAccessFlagsRaw0" "()I" => |class: ClassId| i32::from(class.access_flags()),
        "getClassFileVersion0" "()I" => class_file_version,
    }
    "jdk/internal/reflect/Reflection" {
        "getClassAccessFlags" "(Ljava/lang/Class;)I" => |class: ClassId| i32::from(class.access_flags()),
    }
}

/// An interface's class file names `Object`, but Java code is told that it has none.
pub(crate) fn superclass(class: ClassId) -> Option<ClassId> {
    if class.is_interface() { None } else { class.superclass }
}

fn named_primitive(thread: &Thread, name: &Object) -> JavaResult<ClassId> {
    let name = strings::to_rust(name);
    let kind = Kind::PRIMITIVES.into_iter().find(|kind| kind.name() == name);
    kind.map(primitive_class).ok_or_else(|| thread.throw(&known::CLASS_NOT_FOUND_EXCEPTION, name))
}

/// `Class.getName`, which is interned and cached in the mirror.
pub(crate) fn name(thread: &Thread, class: ClassId) -> JavaResult<Rooted> {
    if let Some(name) = CLASS_NAME.get(&class.mirror()) {
        return Ok(name);
    }
    let mut bytes = dots_for_slashes(class.name().as_bytes());
    if class.element_class().is_hidden()
        && let Some(separator) = bytes.iter_mut().rfind(|byte| **byte == b'+')
    {
        *separator = b'/';
    }
    let name = strings::intern_java_str(thread, JavaStr::new(&bytes))?;
    CLASS_NAME.set(&class.mirror(), &name);
    Ok(name)
}

fn dots_for_slashes(name: &[u8]) -> Vec<u8> {
    name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect()
}

pub(crate) fn protection_domain(class: ClassId) -> Reference {
    known::CLASS_PROTECTION_DOMAIN.get(&class.mirror())
}

fn signers(thread: &Thread, mirror: &Object) -> JavaResult<Reference> {
    known::CLASS_SIGNERS.get(mirror).map(|signers| heap::clone(thread, &signers)).transpose()
}

fn set_signers(mirror: &Object, signers: Option<&Object>) {
    if Class::of_mirror(mirror).file().is_some() {
        known::CLASS_SIGNERS.set(mirror, signers);
    }
}

/// The minor version above the major one. A primitive type has the newest.
fn class_file_version(class: ClassId) -> i32 {
    let newest = vm().release.class_file_version().into();
    class.file().map_or(newest, |file| i32::from(file.version().minor) << 16 | i32::from(file.version().major))
}
