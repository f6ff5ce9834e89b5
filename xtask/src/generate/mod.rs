//! `cargo xtask generate`: generated programs must give the same result on `java`, our interpreter and our compiler.
//! One that does not is shrunk, and left in `target/generated`.

mod generator;
mod program;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use self::program::Program;
use crate::command;
use crate::jdk::Jdk;

const SUPPORT: &str = include_str!("Support.java");
/// How many programs share one run of each VM.
const BATCH: usize = 50;
const MODES: [&[&str]; 3] = [
    &["-Xint"],
    &["-Xbatch", "-XX:CompileThreshold=200"],
    &["-Xbatch", "-XX:CompileThreshold=100", "-XX:+StressDeopt", "-XX:StressGC=4096"],
];

struct Engines {
    jdk: Jdk,
    vm: PathBuf,
}

/// The arguments are the first seed, how many there are, and optionally the VM to use instead of a release build.
pub fn run(args: &[OsString]) -> Result<()> {
    let number = |arg: &OsString| {
        arg.to_str()
            .and_then(|text| text.parse::<u32>().ok())
            .map(u64::from)
            .context("a seed and a count are whole numbers")
    };
    let ([first, count] | [first, count, _]) = args else {
        bail!("give the first seed and a count, as in `generate 0 500`")
    };
    let (first, count) = (number(first)?, number(count)?);
    let jdk = Jdk::find_or_install()?;
    let engines = Engines { jdk, vm: args.get(2).map_or_else(crate::bench::build_vm, |vm| Ok(vm.into()))? };
    for start in (first..first + count).step_by(BATCH) {
        let programs: Vec<Program> = (start..first + count).take(BATCH).map(generator::generate).collect();
        let Some((index, mode)) = engines.first_failure(&programs, &MODES)? else { continue };
        let folder = command::workspace_root().join("target/generated");
        let failing = &programs[index];
        println!("{} goes wrong with {}; shrinking it", failing.name, mode.join(" "));
        let shrunk = shrink(failing.clone(), |smaller| {
            Ok(engines.first_failure(std::slice::from_ref(smaller), &[mode])?.is_some())
        })?;
        write_sources(&folder, &[shrunk])?;
        bail!("compile {} and run `Support {}` with {}", folder.display(), failing.name, mode.join(" "));
    }
    println!("{count} generated programs agree");
    Ok(())
}

/// Drops each statement that the failure does not need.
fn shrink(mut program: Program, mut still_fails: impl FnMut(&Program) -> Result<bool>) -> Result<Program> {
    let mut index = 0;
    while let Some(smaller) = program.without(index) {
        if still_fails(&smaller)? { program = smaller } else { index += 1 }
    }
    Ok(program)
}

fn write_sources(folder: &Path, programs: &[Program]) -> Result<Vec<PathBuf>> {
    fs::create_dir_all(folder)?;
    let files = programs.iter().map(|program| (program.name.as_str(), program.to_string()));
    let write = |(name, text): (&str, String)| {
        let path = folder.join(format!("{name}.java"));
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display())).map(|()| path)
    };
    files.chain([("Support", SUPPORT.to_owned())]).map(write).collect()
}

impl Engines {
    /// The first of `programs` whose result differs from `java`'s in one of `modes`, and that mode.
    fn first_failure<'a>(
        &self,
        programs: &[Program],
        modes: &[&'a [&'a str]],
    ) -> Result<Option<(usize, &'a [&'a str])>> {
        let folder = tempfile::tempdir()?;
        let sources = write_sources(folder.path(), programs)?;
        command::run(
            Command::new(self.jdk.tool("javac"))
                .args(["-J-XX:TieredStopAtLevel=1", "-nowarn", "-Xlint:none"])
                .args(sources),
        )?;
        let results = |vm: &Path, options: &[&str]| -> Result<Vec<String>> {
            // A wrong optimisation can make a loop endless.
            let mut command = Command::new("timeout");
            command.arg("300").arg(vm).env("JAVA_HOME", self.jdk.home()).args(options).arg("-cp").arg(folder.path());
            let output = command.arg("Support").args(programs.iter().map(|program| &program.name)).output()?;
            eprint!("{}", String::from_utf8_lossy(&output.stderr));
            Ok(String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect())
        };
        let expected = results(&self.jdk.tool("java"), &["-XX:TieredStopAtLevel=1"])?;
        ensure!(expected.len() == programs.len(), "java itself failed on {}", programs[expected.len()].name);
        for &mode in modes {
            let actual = results(&self.vm, mode)?;
            if let Some(index) = (0..programs.len()).find(|&index| actual.get(index) != expected.get(index)) {
                return Ok(Some((index, mode)));
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_means_one_program() {
        assert_eq!(generator::generate(7), generator::generate(7));
        assert_ne!(generator::generate(7).methods, generator::generate(8).methods);
    }

    #[test]
    fn shrinking_keeps_only_what_the_failure_needs() {
        let has_lock = |program: &Program| program.to_string().contains("synchronized (");
        let failing = (0..).map(generator::generate).find(has_lock).unwrap();
        let shrunk = shrink(failing.clone(), |program| Ok(has_lock(program))).unwrap();
        assert!(has_lock(&shrunk) && shrunk != failing);
        assert!((0..).map_while(|index| shrunk.without(index)).all(|smaller| !has_lock(&smaller)));
    }
}
