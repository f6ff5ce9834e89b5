//! Which classes have their `assert` statements enabled: `-ea`, `-da`, `-esa` and `-dsa`.

#[derive(Clone, Debug, Default)]
pub struct Assertions {
    /// The default for the boot loader's classes: `-esa` and `-dsa`.
    pub system: bool,
    pub(crate) default: bool,
    /// In the order of the command line.
    pub(crate) classes: Vec<Switch>,
    pub(crate) packages: Vec<Switch>,
}

/// An `-ea` or a `-da` for one class or package.
#[derive(Clone, Debug)]
pub(crate) struct Switch {
    /// A binary name.
    pub(crate) name: String,
    pub(crate) enable: bool,
}

impl Assertions {
    /// Records an `-ea` or a `-da`. `target` is what follows the colon: nothing, a class, or `package...`.
    pub fn switch(&mut self, target: &str, enable: bool) {
        match target.strip_suffix("...") {
            _ if target.is_empty() => self.default = enable,
            Some(package) => self.packages.push(Switch { name: package.replace('/', "."), enable }),
            None => self.classes.push(Switch { name: target.replace('/', "."), enable }),
        }
    }

    /// Whether any class of the JDK's may have them enabled.
    pub fn may_reach_the_jdk(&self) -> bool {
        let is_of_jdk =
            |name: &str| ["java", "javax", "jdk", "sun"].contains(&name.split('.').next().unwrap_or_default());
        self.system || self.classes.iter().chain(&self.packages).any(|switch| switch.enable && is_of_jdk(&switch.name))
    }

    /// The class's own switch counts first, then that of the innermost package that has one.
    pub(crate) fn are_enabled(&self, class: &str, is_system: bool) -> bool {
        if let Some(switch) = self.classes.iter().rfind(|switch| switch.name == class) {
            return switch.enable;
        }
        let mut packages: Vec<&str> = class.rmatch_indices('.').map(|(dot, _)| &class[..dot]).collect();
        if packages.is_empty() {
            // The unnamed package, which encloses no other.
            packages.push("");
        }
        for package in packages {
            if let Some(switch) = self.packages.iter().rfind(|switch| switch.name == package) {
                return switch.enable;
            }
        }
        if is_system { self.system } else { self.default }
    }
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
