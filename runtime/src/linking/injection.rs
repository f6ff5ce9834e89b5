//! What the VM puts into classes: fields that it adds, and fields that it fills in.

use crate::release::Release::*;
use crate::{ClassId, Object, known, vm};
use classfile::build::ClassBuilder;
use classfile::{ClassFile, ClassFlags, FieldFlags, MethodFlags};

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
        (b"jdk/internal/vm/StackChunk", _) => &[
            ("vmPiece", OBJECT),
            ("vmPrivileges", OBJECT),
            ("vmLocks", OBJECT),
            ("vmAwaited", OBJECT),
            ("vmIsInCall", "Z"),
            ("vmTicket", "J"),
            ("vmReentries", "J"),
            ("vmHasGivenUp", "Z"),
        ],
        (b"java/lang/invoke/MemberName", _) | (b"java/lang/invoke/ResolvedMethodName", Jdk25) => &[("vmTarget", "I")],
        _ => &[],
    }
}

known! {
    RECORDER_EVENT = "jdk/jfr/Event" {}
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

/// JDK 17 describes an event of Flight Recorder only if its class has the two fields that HotSpot adds. This gives `file`
/// with those, if it needs them.
pub(super) fn with_event_fields(file: &ClassFile, superclass: Option<ClassId>) -> Option<Vec<u8>> {
    let is_event = vm().release == Jdk17
        && superclass?.ancestry().any(|class| class.loader.is_boot() && class.name() == RECORDER_EVENT.name());
    if !is_event || file.flags().contains(ClassFlags::ABSTRACT) {
        return None;
    }
    let mut builder = ClassBuilder::edit(file);
    for name in ["startTime", "duration"] {
        if file.fields().all(|field| field.name().is_ok_and(|other| other != name)) {
            builder.add_field(FieldFlags::PRIVATE | FieldFlags::TRANSIENT | FieldFlags::SYNTHETIC, name, "J");
        }
    }
    builder.finish().ok()
}

/// The events that `EventFactory` makes override a method of `jdk.jfr.Event` that is final, unless the VM sees to it. This
/// gives the file of that class without the flag.
pub(super) fn with_open_setter(name: Option<&[u8]>, bytes: &[u8]) -> Option<Vec<u8>> {
    if name? != RECORDER_EVENT.name().as_bytes() {
        return None;
    }
    let file = ClassFile::parse(bytes).ok()?;
    let position = file.methods().position(|method| method.name().is_ok_and(|name| name == "set"))?;
    let mut builder = ClassBuilder::edit(&file);
    builder.method(position)?.set_flags(MethodFlags::PUBLIC);
    builder.finish().ok()
}
