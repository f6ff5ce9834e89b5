//! One benchmark, ready to run on any VM.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::measure::{Cost, measure};
use crate::command;
use crate::jdk::Jdk;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Size {
    /// For interpreters.
    Small,
    Usual,
    Large,
}

pub struct Vm {
    pub program: PathBuf,
    pub home: PathBuf,
    pub options: Vec<&'static str>,
}

#[derive(Debug, Default)]
pub struct Job {
    pub name: String,
    /// All that follows the VM's own options.
    pub arguments: Vec<OsString>,
    /// Each run starts in a new folder with copies of these.
    pub files: Vec<PathBuf>,
    /// Whether it prints a checksum and then the nanoseconds that count.
    pub times_itself: bool,
}

impl Job {
    /// Gives what must be the same on every VM, and the cost.
    pub fn run(&self, vm: &Vm) -> Result<(String, Cost)> {
        let folder = tempfile::tempdir()?;
        for file in &self.files {
            fs::copy(file, folder.path().join(file.file_name().expect("it is a file")))?;
        }
        let mut command = Command::new(&vm.program);
        command.env("JAVA_HOME", &vm.home).current_dir(&folder).args(&vm.options).args(&self.arguments);
        let (output, cost) = measure(&mut command)?;
        let output = String::from_utf8_lossy(&output);
        if !self.times_itself {
            return Ok((output.into_owned(), cost));
        }
        let (checksum, nanos) = output.trim_end().split_once(' ').context("it printed no time")?;
        Ok((checksum.to_owned(), Cost { seconds: nanos.parse::<f64>()? / 1e9, ..cost }))
    }
}

/// Where the benchmarks are compiled. Their classes last as long as it does.
pub struct Workshop {
    pub jdk: Jdk,
    classes: TempDir,
}

impl Workshop {
    pub fn new(jdk: Jdk) -> Result<Workshop> {
        Ok(Workshop { jdk, classes: tempfile::tempdir()? })
    }

    /// Gives the folder of the classes, which is called `name`.
    pub fn compile(&self, name: &str, sources: &[PathBuf], options: &[OsString]) -> Result<PathBuf> {
        let classes = self.classes.path().join(name);
        if !sources.is_empty() {
            let mut javac = Command::new(self.jdk.tool("javac"));
            command::run(
                javac.args(["-nowarn", "-encoding", "UTF-8", "-d"]).arg(&classes).args(options).args(sources),
            )?;
        }
        Ok(classes)
    }
}

/// What is in a folder of `examples`, by name.
pub fn examples(folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
    let folder = command::workspace_root().join("examples").join(folder);
    let entries = fs::read_dir(&folder).with_context(|| format!("cannot list {folder:?}"))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The words on the line of a Java source that begins `// name:`, if there is one.
pub fn setting(source: &str, name: &str) -> Option<Vec<OsString>> {
    let words = source.lines().find_map(|line| line.strip_prefix("// ")?.strip_prefix(name)?.strip_prefix(':'))?;
    Some(words.split_whitespace().map(OsString::from).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_is_found_by_its_whole_name() {
        let source = "// interpreter args: 14\n// args: 19 deep\nclass Sized {}";
        assert_eq!(setting(source, "args").unwrap(), ["19", "deep"]);
        assert_eq!(setting(source, "interpreter args").unwrap(), ["14"]);
        assert_eq!(setting(source, "interpreter"), None);
    }
}
