//! `cargo xtask damage`: generated programs with one byte changed must be refused or run, and never bring the VM down.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;

use anyhow::{Result, ensure};

use super::{Engines, Program, generator, parse_arguments, write_sources};

const DRIVER: &str = include_str!("Damage.java");
const ORIGINALS: u64 = 20;
const BATCH: u64 = 500;
const OPTIONS: [&str; 3] = ["-Xmx64m", "-Xbatch", "-XX:CompileThreshold=30"];

pub fn run(args: &[OsString]) -> Result<()> {
    let (mut cases, engines): (_, Engines) = parse_arguments(args)?;
    let (folder, originals) = (tempfile::tempdir()?, Vec::from_iter((0..ORIGINALS).map(generator::generate)));
    let (mut sources, driver) = (write_sources(folder.path(), &originals)?, folder.path().join("Damage.java"));
    fs::write(&driver, DRIVER)?;
    sources.push(driver);
    engines.compile(&sources)?;
    let mut outcomes = BTreeMap::<String, u64>::new();
    while !cases.is_empty() {
        let bounds = [cases.start, cases.end.min(cases.start + BATCH)].map(|bound| bound.to_string());
        let mut vm = engines.launch(&engines.vm, &OPTIONS, folder.path());
        let names = originals.iter().map(|program: &Program| &program.name);
        let output = vm.arg("Damage").arg(folder.path()).args(bounds).args(names).output()?;
        for outcome in String::from_utf8_lossy(&output.stdout).lines() {
            *outcomes.entry(outcome.to_owned()).or_default() += 1;
            cases.start += 1;
        }
        let complaints = String::from_utf8_lossy(&output.stderr);
        let is_sound = output.status.success() && complaints.is_empty();
        ensure!(is_sound, "at or before case {}, the VM failed ({}):\n{complaints}", cases.start, output.status);
    }
    outcomes.iter().for_each(|(outcome, count)| println!("{count:>8} {outcome}"));
    Ok(())
}
