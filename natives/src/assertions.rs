//! Which classes have their `assert` statements enabled: `-ea`, `-da`, `-esa` and `-dsa`.

use runtime::{ClassId, JavaResult, Reference, Rooted, Thread, heap, known, strings};

use crate::installation;

#[derive(Clone, Debug, Default)]
pub struct Assertions {
    /// The default for the boot loader's classes: `-esa` and `-dsa`.
    pub system: bool,
    default: bool,
    /// Binary names with their switches, in the order of the command line.
    classes: Vec<(String, bool)>,
    packages: Vec<(String, bool)>,
}

impl Assertions {
    /// Records an `-ea` or a `-da`. `target` is what follows the colon: nothing, a class, or `package...`.
    pub fn switch(&mut self, target: &str, enable: bool) {
        match target.strip_suffix("...") {
            _ if target.is_empty() => self.default = enable,
            Some(package) => self.packages.push((package.replace('/', "."), enable)),
            None => self.classes.push((target.replace('/', "."), enable)),
        }
    }

    /// The class's own switch counts first, then that of the innermost package that has one.
    fn are_enabled(&self, class: &str, is_system: bool) -> bool {
        let last = |switches: &[(String, bool)], name: &str| switches.iter().rfind(|s| s.0 == name).map(|s| s.1);
        let mut packages =
            class.rmatch_indices('.').map(|(dot, _)| &class[..dot]).chain((!class.contains('.')).then_some(""));
        last(&self.classes, class)
            .or_else(|| packages.find_map(|package| last(&self.packages, package)))
            .unwrap_or(if is_system { self.system } else { self.default })
    }
}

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
    for (switches, names_field, flags_field) in
        [(&assertions.classes, &CLASSES, &CLASS_ENABLED), (&assertions.packages, &PACKAGES, &PACKAGE_ENABLED)]
    {
        let names = heap::collect_array(thread, known::STRING.get(thread)?, switches, |s| strings::new(thread, &s.0))?;
        names_field.set(&directives, Some(names));
        let flags = heap::new_primitive_array(thread, runtime::Kind::Boolean, switches.len() as i32)?;
        switches.iter().enumerate().for_each(|(index, switch)| flags.set_element(index, switch.1));
        flags_field.set(&directives, Some(flags));
    }
    Ok(directives)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_specific_switch_wins_and_then_the_last() {
        let mut assertions = Assertions::default();
        for (target, enable) in [("a.b.C", true), ("a.b...", true), ("a.b...", false), ("a...", true), ("...", true)] {
            assertions.switch(target, enable);
        }
        let classes = ["a.b.C", "a.b.D", "a.b.c.E", "a.bc.F", "G", "z.H"];
        assert_eq!(classes.map(|class| assertions.are_enabled(class, false)), [true, false, false, true, true, false]);
        assertions.switch("", true);
        assert_eq!([false, true].map(|is_system| assertions.are_enabled("z.H", is_system)), [true, false]);
    }
}
