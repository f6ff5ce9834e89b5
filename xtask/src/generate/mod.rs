//! `cargo xtask generate`: generated programs must give the same result on `java`, our interpreter and our compiler.
//! One that does not is shrunk, and left in `target/generated`.

pub mod damage;
mod generator;
mod program;

use std::ffi::OsString;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use self::program::Program;
use crate::command;
use crate::jdk::Jdk;

const SUPPORT: &str = include_str!("Support.java");
/// How many programs share one run of each VM.
const BATCH: usize = 200;
const MODES: [&[&str]; 3] = [
    &["-Xint"],
    &["-Xbatch", "-XX:CompileThreshold=200", "-XX:TuneThreshold=50", "-XX:+StressCompaction", "-XX:StressGC=512"],
    &[
        "-Xbatch",
        "-XX:CompileThreshold=100",
        "-XX:TuneThreshold=200",
        "-XX:+StressDeopt",
        "-XX:+StressAsyncDeopt",
        "-XX:StressGC=128",
        "-XX:+StressConcurrentMark",
        "-XX:+VerifyHeap",
    ],
];

struct Engines {
    jdk: Jdk,
    vm: PathBuf,
}

/// The arguments are the first seed, how many there are, and optionally the VM to use instead of a release build.
fn parse_arguments(args: &[OsString]) -> Result<(Range<u64>, Engines)> {
    let number = |arg: &OsString| {
        let number = arg.to_str().and_then(|text| text.parse::<u32>().ok());
        number.map(u64::from).context("a seed and a count are whole numbers")
    };
    let ([first, count] | [first, count, _]) = args else { bail!("give the first seed and a count, as in `0 500`") };
    let (first, count, jdk) = (number(first)?, number(count)?, Jdk::find_or_install()?);
    let vm = args.get(2).map_or_else(crate::bench::build_vm, |vm| Ok(vm.into()))?;
    Ok((first..first + count, Engines { jdk, vm }))
}

pub fn run(args: &[OsString]) -> Result<()> {
    let (seeds, engines) = parse_arguments(args)?;
    for start in seeds.clone().step_by(BATCH) {
        let programs: Vec<Program> = (start..seeds.end).take(BATCH).map(generator::generate).collect();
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
    println!("{} generated programs agree", seeds.count());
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
    fn compile(&self, sources: &[PathBuf]) -> Result<()> {
        let options = ["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-nowarn", "-Xlint:none"];
        command::run(Command::new(self.jdk.tool("javac")).args(options).args(sources))
    }

    fn launch(&self, vm: &Path, options: &[&str], classes: &Path) -> Command {
        // A wrong optimisation can make a loop endless.
        let mut command = Command::new("timeout");
        command.arg("300").arg(vm).env("JAVA_HOME", self.jdk.home()).args(options).arg("-cp").arg(classes);
        command
    }

    /// The first of `programs` whose result differs from `java`'s in one of `modes`, and that mode.
    fn first_failure<'a>(
        &self,
        programs: &[Program],
        modes: &[&'a [&'a str]],
    ) -> Result<Option<(usize, &'a [&'a str])>> {
        let folder = tempfile::tempdir()?;
        self.compile(&write_sources(folder.path(), programs)?)?;
        let results = |vm: &Path, options: &[&str]| -> Result<Vec<String>> {
            let mut command = self.launch(vm, options, folder.path());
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
