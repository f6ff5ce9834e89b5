//! Installing a JDK 17 with the system's package manager.

use std::io;
use std::process::Command;

use anyhow::{Context, Result};

use crate::command;

/// For each package manager, the commands that install the JDK.
const RECIPES: [(&str, &[&str]); 4] = [
    ("apt-get", &["update", "install --yes openjdk-17-jdk-headless"]),
    ("dnf", &["install --assumeyes java-17-openjdk-devel"]),
    ("zypper", &["--non-interactive install java-17-openjdk-devel"]),
    ("pacman", &["--sync --needed --noconfirm jdk17-openjdk"]),
];

const BY_HAND: &str = "install a JDK 17, such as Eclipse Temurin 17, and set JAVA_HOME to its folder";

pub fn jdk() -> Result<()> {
    // SAFETY: the call has no preconditions.
    let is_root = unsafe { libc::geteuid() } == 0;
    let lines = plan(|program| command::find_on_path(program).is_some(), is_root)
        .with_context(|| format!("found no JDK 17 and no known package manager: {BY_HAND}"))?;
    let script = lines.join(" && ");
    eprintln!("Found no JDK 17. Running: {script}");
    for line in &lines {
        let words: Vec<&str> = line.split(' ').collect();
        // Standard output is kept for the program that is about to run.
        command::run(Command::new(words[0]).args(&words[1..]).stdout(io::stderr()))
            .with_context(|| format!("cannot install the JDK: run `{script}` yourself, or {BY_HAND}"))?;
    }
    Ok(())
}

/// The command lines for the first package manager that is present.
fn plan(is_present: impl Fn(&str) -> bool, is_root: bool) -> Option<Vec<String>> {
    let (manager, steps) = RECIPES.into_iter().find(|(manager, _)| is_present(manager))?;
    let sudo = if is_root { "" } else { "sudo " };
    Some(steps.iter().map(|step| format!("{sudo}{manager} {step}")).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_plan_suits_the_system_and_the_user() {
        let debian = plan(|program| program == "apt-get", true).unwrap();
        assert_eq!(debian, ["apt-get update", "apt-get install --yes openjdk-17-jdk-headless"]);
        let fedora = plan(|program| program == "dnf", false).unwrap();
        assert_eq!(fedora, ["sudo dnf install --assumeyes java-17-openjdk-devel"]);
        assert_eq!(plan(|_| false, true), None);
    }
}
