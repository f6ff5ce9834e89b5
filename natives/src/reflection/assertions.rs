//! Telling classes and their loaders what `-ea` and `-da` ask for.

use runtime::{ClassId, JavaResult, Kind, Reference, Rooted, Thread, heap, known, strings};

use crate::installation::assertions::Switch;
use crate::state::installation;

known! {
    DIRECTIVES = "java/lang/AssertionStatusDirectives" {
        field CLASSES: Reference = "classes";
        field CLASS_ENABLED: Reference = "classEnabled";
        field PACKAGES: Reference = "packages";
        field PACKAGE_ENABLED: Reference = "packageEnabled";
        field DEFAULT: bool = "deflt";
    }
}

natives! {
    "java/lang/Class" {
        "desiredAssertionStatus0" "(Ljava/lang/Class;)Z" => |class: ClassId| {
            installation().launch.assertions.are_enabled(&class.to_string(), class.loader.is_boot())
        },
    }
    "java/lang/ClassLoader" {
        "retrieveDirectives" "()Ljava/lang/AssertionStatusDirectives;" => directives,
    }
}

fn directives(thread: &Thread) -> JavaResult<Rooted> {
    let assertions = &installation().launch.assertions;
    let directives = DIRECTIVES.construct(thread, "()V", &[])?;
    DEFAULT.set(&directives, assertions.default);
    CLASSES.set(&directives, Some(names(thread, &assertions.classes)?));
    CLASS_ENABLED.set(&directives, Some(flags(thread, &assertions.classes)?));
    PACKAGES.set(&directives, Some(names(thread, &assertions.packages)?));
    PACKAGE_ENABLED.set(&directives, Some(flags(thread, &assertions.packages)?));
    Ok(directives)
}

/// A `String[]`.
fn names(thread: &Thread, switches: &[Switch]) -> JavaResult<Rooted> {
    heap::collect_array(thread, known::STRING.get(thread)?, switches, |switch| strings::new(thread, &switch.name))
}

/// A `boolean[]`.
fn flags(thread: &Thread, switches: &[Switch]) -> JavaResult<Rooted> {
    let flags = heap::new_primitive_array(thread, Kind::Boolean, switches.len() as i32)?;
    for (index, switch) in switches.iter().enumerate() {
        flags.set_element(index, switch.enable);
    }
    Ok(flags)
}
