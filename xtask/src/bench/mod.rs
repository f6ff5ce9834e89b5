//! `cargo xtask bench`: our time and peak memory as ratios to those of the JDK's own `java`.
//!
//! A program that fails, or prints something else than it does on `java`, gets no figure.

mod measure;
mod program;
mod report;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use self::measure::{Cost, measure};
use self::program::Program;
use self::report::Comparison;
use crate::command;
use crate::jdk::Jdk;

#[derive(Debug, PartialEq)]
struct Options {
    interpret: bool,
    runs: usize,
    names: Vec<String>,
}

pub fn run(args: &[OsString]) -> Result<()> {
    let options = Options::parse(args)?;
    let programs = program::select(&command::workspace_root().join("examples/benchmarks"), &options.names)?;
    let jdk = Jdk::find_or_install()?;
    let (ours, theirs) = (build_vm()?, jdk.tool("java"));
    let classes = tempfile::tempdir()?;
    let sources = programs.iter().map(|program| &program.source);
    command::run(Command::new(jdk.tool("javac")).args(["-encoding", "UTF-8", "-d"]).arg(classes.path()).args(sources))?;

    let launch = |vm: &Path, program: &Program| {
        let mut command = Command::new(vm);
        command.env("JAVA_HOME", jdk.home()).args(options.interpret.then_some("-Xint"));
        command.arg("-cp").arg(classes.path()).arg(&program.name).args(program.args(options.interpret));
        command
    };
    println!("{}", report::heading());
    let mut comparisons = Vec::new();
    for program in &programs {
        match compare(&mut launch(&ours, program), &mut launch(&theirs, program), options.runs) {
            Ok(comparison) => {
                println!("{}", report::row(&program.name, comparison));
                comparisons.push(comparison);
            }
            Err(error) => println!("{}", report::failure(&program.name, &error)),
        }
    }
    let failures = programs.len() - comparisons.len();
    ensure!(failures == 0, "{failures} of {} benchmarks failed, so there is no mean", programs.len());
    println!("{}", report::mean(&comparisons));
    Ok(())
}

pub fn build_vm() -> Result<PathBuf> {
    command::run(command::cargo("build").args(command::RELEASE_VM))?;
    Ok(command::target_folder()?.join("release/cortado"))
}

/// Runs the two in turn, so that a change in the machine's load falls on both.
fn compare(ours: &mut Command, theirs: &mut Command, runs: usize) -> Result<Comparison> {
    let (mut our_costs, mut their_costs) = (Vec::new(), Vec::new());
    for _ in 0..runs {
        let (expected, cost) = measure(theirs).context("java")?;
        their_costs.push(cost);
        let (actual, cost) = measure(ours).context("cortado")?;
        our_costs.push(cost);
        if actual != expected {
            let (actual, expected) = (String::from_utf8_lossy(&actual), String::from_utf8_lossy(&expected));
            bail!("cortado printed {actual:?}, but java printed {expected:?}");
        }
    }
    Ok(Comparison { ours: Cost::median(&our_costs), theirs: Cost::median(&their_costs) })
}

impl Options {
    fn parse(args: &[OsString]) -> Result<Options> {
        let mut options = Options { interpret: false, runs: 3, names: Vec::new() };
        let mut args = args.iter().map(|arg| arg.to_string_lossy());
        while let Some(arg) = args.next() {
            match &*arg {
                "-Xint" => options.interpret = true,
                "--runs" => {
                    let runs = args.next().and_then(|runs| runs.parse::<NonZeroUsize>().ok());
                    options.runs = runs.context("--runs needs a positive number")?.get();
                }
                option if option.starts_with('-') => bail!("bench takes -Xint and --runs N, not {option:?}"),
                name => options.names.push(name.to_owned()),
            }
        }
        Ok(options)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Options> {
        Options::parse(&line.split_whitespace().map(OsString::from).collect::<Vec<_>>())
    }

    fn shell(script: &str) -> Command {
        let mut shell = Command::new("sh");
        shell.args(["-c", script]);
        shell
    }

    #[test]
    fn options_and_names_mix() {
        let names = vec!["Sieve".to_owned(), "Hello".to_owned()];
        assert_eq!(parse("Sieve -Xint --runs 5 Hello").unwrap(), Options { interpret: true, runs: 5, names });
        for bad in ["--runs", "--runs 0", "--runs many", "--fast"] {
            assert!(parse(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn only_a_right_answer_gets_a_figure() {
        let against_42 = |script| compare(&mut shell(script), &mut shell("echo 42"), 2).map_err(|e| format!("{e:#}"));
        let Comparison { ours, .. } = against_42("echo 42").unwrap();
        assert!(ours.seconds > 0.0 && ours.mebibytes > 0.0);
        assert_eq!(against_42("echo 41").unwrap_err(), r#"cortado printed "41\n", but java printed "42\n""#);
        assert_eq!(against_42("echo 42; exit 3").unwrap_err(), "cortado: exit status: 3");
    }
}
