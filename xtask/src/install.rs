//! Installing a JDK 17, and the browser tests' tools, with the system's package manager.

use std::io;
use std::process::Command;

use anyhow::{Context, Result};

use crate::command;

/// For each package manager, its commands. The last is followed by the packages.
const MANAGERS: [(&str, &[&str]); 4] = [
    ("apt-get", &["update", "install --yes"]),
    ("dnf", &["install --assumeyes"]),
    ("zypper", &["--non-interactive install"]),
    ("pacman", &["--sync --needed --noconfirm"]),
];

pub struct Tool {
    name: &'static str,
    /// In the order of [`MANAGERS`].
    packages: [&'static str; MANAGERS.len()],
    pub by_hand: &'static str,
}

pub const JDK: Tool = Tool {
    name: "JDK 17",
    packages: ["openjdk-17-jdk-headless", "java-17-openjdk-devel", "java-17-openjdk-devel", "jdk17-openjdk"],
    by_hand: "install a JDK 17, such as Eclipse Temurin 17, and set JAVA_HOME to its folder",
};

pub const CHROMIUM: Tool = Tool {
    name: "Chromium",
    packages: ["chromium"; MANAGERS.len()],
    by_hand: "install Chromium or Chrome, and set CHROMIUM to its program",
};

pub const NODE: Tool = Tool {
    name: "Node.js",
    packages: ["nodejs npm"; MANAGERS.len()],
    by_hand: "put Node.js 20 or later, with npm, on PATH",
};

impl Tool {
    pub fn install(&self) -> Result<()> {
        let Tool { name, by_hand, .. } = self;
        // SAFETY: the call has no preconditions.
        let is_root = unsafe { libc::geteuid() } == 0;
        let lines = self
            .plan(|program| command::find_on_path(program).is_some(), is_root)
            .with_context(|| format!("found no {name} and no known package manager: {by_hand}"))?;
        let script = lines.join(" && ");
        eprintln!("Found no {name}. Running: {script}");
        for line in &lines {
            let words: Vec<&str> = line.split(' ').collect();
            // Standard output is kept for the program that is about to run.
            command::run(Command::new(words[0]).args(&words[1..]).stdout(io::stderr()))
                .with_context(|| format!("cannot install {name}: run `{script}` yourself, or {by_hand}"))?;
        }
        Ok(())
    }

    /// The command lines for the first package manager that is present.
    fn plan(&self, is_present: impl Fn(&str) -> bool, is_root: bool) -> Option<Vec<String>> {
        let ((manager, steps), packages) =
            MANAGERS.into_iter().zip(self.packages).find(|((manager, _), _)| is_present(manager))?;
        let sudo = if is_root { "" } else { "sudo " };
        let mut lines: Vec<String> = steps.iter().map(|step| format!("{sudo}{manager} {step}")).collect();
        *lines.last_mut()? += &format!(" {packages}");
        Some(lines)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_plan_suits_the_system_and_the_user() {
        let debian = JDK.plan(|program| program == "apt-get", true).unwrap();
        assert_eq!(debian, ["apt-get update", "apt-get install --yes openjdk-17-jdk-headless"]);
        let fedora = JDK.plan(|program| program == "dnf", false).unwrap();
        assert_eq!(fedora, ["sudo dnf install --assumeyes java-17-openjdk-devel"]);
        assert_eq!(JDK.plan(|_| false, true), None);
    }
}
