//! The releases of the JDK that the VM runs on, and all that the runtime does differently for them.
//!
//! Their native methods and their boot differ too: that is the `releases` module of the `natives` crate.

use classfile::{FieldType, JavaStr};

use crate::value::Assignable;
use crate::{
    ClassId, JavaResult, JavaType, JavaValue, KnownField, KnownMethod, Object, Reference, Rooted, Thread, known, vm,
};

/// A feature release of the JDK.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Release {
    Jdk17 = 17,
    Jdk21 = 21,
    Jdk25 = 25,
}

use Release::*;

impl Release {
    pub const ALL: [Release; 3] = [Jdk17, Jdk21, Jdk25];

    /// The first number of its version.
    pub fn feature(self) -> u32 {
        self as u32
    }

    /// The newest major version of a class file.
    pub fn class_file_version(self) -> u16 {
        self as u16 + 44
    }

    /// The fields that the VM adds to the boot class `name`, unseen by Java code: name and descriptor.
    pub(crate) fn injected_fields(self, name: &[u8]) -> &'static [(&'static str, &'static str)] {
        const OBJECT: &str = "Ljava/lang/Object;";
        match (name, self) {
            (b"java/lang/Class", Jdk17 | Jdk21) => {
                &[("vmClass", "I"), ("vmConstants", OBJECT), ("protectionDomain", OBJECT), ("signers", OBJECT)]
            }
            (b"java/lang/Class", Jdk25) => &[("vmClass", "I"), ("vmConstants", OBJECT)],
            (b"java/lang/ClassLoader", _) => &[("vmLoader", "I"), ("vmKept", OBJECT)],
            (b"java/lang/Throwable", _) => &[("vmClasses", OBJECT)],
            (b"java/lang/Module", _) => &[("vmModule", "I")],
            (b"java/lang/Thread", Jdk21 | Jdk25) => &[("vmScopedValueCache", OBJECT)],
            (b"java/lang/invoke/MemberName", _) | (b"java/lang/invoke/ResolvedMethodName", Jdk25) => {
                &[("vmTarget", "I")]
            }
            _ => &[],
        }
    }
}

/// The message of a `NoSuchFieldError`, as the release's HotSpot words it.
pub(crate) fn missing_field(class: ClassId, name: &[u8], descriptor: &[u8]) -> String {
    let name = JavaStr::new(name);
    match FieldType::parse(descriptor).filter(|_| vm().release >= Jdk21) {
        Some(field_type) => format!("Class {class} does not have member field '{field_type} {name}'"),
        None => name.to_string(),
    }
}

/// The message for a class that a sealed `parent` does not permit, even if it `is_listed`.
pub(crate) fn not_permitted(class: &str, is_interface: bool, parent: ClassId, is_listed: bool) -> String {
    let (verb, sort) = match (parent.is_interface(), is_interface) {
        _ if !is_listed && vm().release >= Jdk25 => {
            return format!(
                "Failed listed permitted subclass check: class {class} is not a permitted subclass of {parent}"
            );
        }
        (false, _) => ("inherit from", "class"),
        (true, false) => ("implement", "interface"),
        (true, true) => ("extend", "interface"),
    };
    format!("class {class} cannot {verb} sealed {sort} {parent}")
}

known! {
    CLASS = "java/lang/Class" {
        field CLASS_MODIFIERS: u16 = "modifiers";
        field CLASS_IS_PRIMITIVE: bool = "primitive";
    }
}

/// Records in a new mirror what JDK 25 no longer asks the VM for.
pub(crate) fn complete_mirror(mirror: &Object, class: ClassId) {
    if vm().release >= Jdk25 {
        CLASS_MODIFIERS.set(mirror, class.modifiers());
        CLASS_IS_PRIMITIVE.set(mirror, class.is_primitive());
    }
}

known! {
    THREAD = "java/lang/Thread" {
        field HOLDER: Reference = "holder";
    }
    FIELD_HOLDER = "java/lang/Thread$FieldHolder" {}
    BOUND_VIRTUAL_THREAD = "java/lang/ThreadBuilders$BoundVirtualThread" {}
}

/// A field of a `java.lang.Thread`, which from JDK 21 is in its `holder`.
///
/// A thread that is attaching has no holder until its constructor has run. Meanwhile it reads as zero, and ignores writes.
pub struct ThreadField<T> {
    own: KnownField<T>,
    held: KnownField<T>,
}

impl<T: JavaType + Assignable<T> + Default> ThreadField<T> {
    pub(crate) const fn new(name: &'static str) -> ThreadField<T> {
        ThreadField { own: KnownField::new(&THREAD, name), held: KnownField::new(&FIELD_HOLDER, name) }
    }

    fn locate(&self, thread: &Object) -> Option<(&KnownField<T>, Rooted)> {
        match vm().release {
            Jdk17 => Some((&self.own, thread.root())),
            Jdk21 | Jdk25 => HOLDER.get(thread).map(|holder| (&self.held, holder)),
        }
    }

    pub fn get(&self, thread: &Object) -> T {
        self.locate(thread).map_or_else(T::default, |(field, object)| field.get(&object))
    }

    pub fn set(&self, thread: &Object, value: T) {
        if let Some((field, object)) = self.locate(thread) {
            field.set(&object, value);
        }
    }
}

/// Whether a `java.lang.Thread` is virtual. The VM runs it like any other, but leaves it out of lists and counts.
pub fn is_virtual_thread(thread: &Object) -> bool {
    BOUND_VIRTUAL_THREAD.is_class_of(thread)
}

known! {
    METHOD_HANDLE_NATIVES = "java/lang/invoke/MethodHandleNatives" {
        method LINK_INDEXED_CALL_SITE = "linkCallSite"
            "(Ljava/lang/Object;ILjava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;\
             [Ljava/lang/Object;)Ljava/lang/invoke/MemberName;";
        method LINK_CALL_SITE = "linkCallSite"
            "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;\
             [Ljava/lang/Object;)Ljava/lang/invoke/MemberName;";
        method LINK_INDEXED_CONSTANT = "linkDynamicConstant"
            "(Ljava/lang/Object;ILjava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;)\
             Ljava/lang/Object;";
        method LINK_CONSTANT = "linkDynamicConstant"
            "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;)\
             Ljava/lang/Object;";
    }
}

/// `MethodHandleNatives.linkCallSite`. The second of the `arguments` is the constant's index, which only JDK 17 takes.
pub(crate) fn link_call_site(thread: &Thread, arguments: &[JavaValue]) -> JavaResult<JavaValue> {
    call_linker(thread, &LINK_INDEXED_CALL_SITE, &LINK_CALL_SITE, arguments)
}

/// `MethodHandleNatives.linkDynamicConstant`, with arguments as for [`link_call_site`].
pub(crate) fn link_dynamic_constant(thread: &Thread, arguments: &[JavaValue]) -> JavaResult<JavaValue> {
    call_linker(thread, &LINK_INDEXED_CONSTANT, &LINK_CONSTANT, arguments)
}

fn call_linker(
    thread: &Thread,
    indexed: &KnownMethod,
    plain: &KnownMethod,
    arguments: &[JavaValue],
) -> JavaResult<JavaValue> {
    if vm().release == Jdk17 {
        return indexed.call(thread, arguments);
    }
    let mut rest = arguments.to_vec();
    rest.remove(1);
    plain.call(thread, &rest)
}
