//! What the VM puts into the JDK's own classes: fields that it adds, and fields that it fills in.

use crate::release::Release::*;
use crate::{ClassId, Object, known, vm};

/// The fields that the VM adds to the boot class `name`, unseen by Java code: name and descriptor.
pub(super) fn fields(name: &[u8]) -> &'static [(&'static str, &'static str)] {
    const OBJECT: &str = "Ljava/lang/Object;";
    match (name, vm().release) {
        (b"java/lang/Class", Jdk17 | Jdk21) => &[
            ("vmClass", "I"),
            ("vmConstants", OBJECT),
            ("vmVersion", OBJECT),
            ("protectionDomain", OBJECT),
            ("signers", OBJECT),
        ],
        (b"java/lang/Class", Jdk25) => &[("vmClass", "I"), ("vmConstants", OBJECT), ("vmVersion", OBJECT)],
        (b"java/lang/ClassLoader", _) => &[("vmLoader", "I"), ("vmKept", OBJECT)],
        (b"java/lang/Throwable", _) => &[("vmClasses", OBJECT)],
        (b"java/lang/Module", _) => &[("vmModule", "I")],
        (b"java/lang/Thread", Jdk21 | Jdk25) => &[("vmScopedValueCache", OBJECT)],
        (b"java/lang/invoke/MemberName", _) | (b"java/lang/invoke/ResolvedMethodName", Jdk25) => &[("vmTarget", "I")],
        _ => &[],
    }
}

known! {
    CLASS = "java/lang/Class" {
        field CLASS_MODIFIERS: u16 = "modifiers";
        field CLASS_IS_PRIMITIVE: bool = "primitive";
    }
}

/// Records in a new mirror what JDK 25 no longer asks the VM for.
pub(super) fn complete_mirror(mirror: &Object, class: ClassId) {
    if vm().release >= Jdk25 {
        CLASS_MODIFIERS.set(mirror, class.modifiers());
        CLASS_IS_PRIMITIVE.set(mirror, class.is_primitive());
    }
}
