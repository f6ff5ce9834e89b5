//! `cargo xtask bench`: our time and peak memory as ratios to those of the JDK's own `java`, both with its defaults and with
//! its serial collector, which is its fastest on few processors.
//!
//! A job that fails, or prints something else than it does on `java`, gets no figure.

mod applications;
mod job;
mod measure;
mod programs;
mod report;
mod warm;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use self::job::{Job, Size, Vm, Workshop};
use self::measure::Cost;
use self::report::Comparison;
use crate::command;
use crate::jdk::Jdk;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Suite {
    Programs,
    Applications,
    Warm,
}

#[derive(Debug, PartialEq)]
struct Options {
    suite: Suite,
    size: Size,
    runs: usize,
    /// Whether Cortado does without its cache.
    is_cold: bool,
    names: Vec<String>,
}

pub fn run(args: &[OsString]) -> Result<()> {
    let Options { suite, size, runs, is_cold, names } = Options::parse(args)?;
    let workshop = Workshop::new(Jdk::find_or_install()?)?;
    let jobs = match suite {
        Suite::Programs => programs::jobs(&workshop, size)?,
        Suite::Applications => applications::jobs(&workshop, size, &names)?,
        Suite::Warm => warm::jobs(&workshop)?,
    };
    let jobs = select(jobs, &names)?;
    let vm = |program: PathBuf, option: Option<&'static str>| {
        let mode = (size == Size::Small).then_some("-Xint");
        Vm { program, home: workshop.jdk.home().to_owned(), options: mode.into_iter().chain(option).collect() }
    };
    let java = || workshop.jdk.tool("java");
    let ours = vm(build_vm()?, is_cold.then_some("-Xshare:off"));
    let vms = [ours, vm(java(), None), vm(java(), Some("-XX:+UseSerialGC"))];
    if !is_cold {
        Job { arguments: vec!["-Xshare:dump".into()], ..Job::default() }.run(&vms[0])?;
    }

    println!("{}", report::heading());
    let mut comparisons = Vec::new();
    for job in &jobs {
        if !is_cold {
            // It leaves its experience in the cache. If it fails, so will the next.
            let _ = job.run(&vms[0]);
        }
        match compare(job, &vms, runs) {
            Ok(comparison) => {
                println!("{}", report::row(&job.name, comparison));
                comparisons.push(comparison);
            }
            Err(error) => println!("{}", report::failure(&job.name, &error)),
        }
    }
    let failures = jobs.len() - comparisons.len();
    ensure!(failures == 0, "{failures} of {} benchmarks failed, so there is no mean", jobs.len());
    println!("{}", report::mean(&comparisons));
    Ok(())
}

pub fn build_vm() -> Result<PathBuf> {
    command::run(command::cargo("build").args(command::RELEASE_VM))?;
    Ok(command::target_folder()?.join("release/cortado"))
}

/// The jobs that have the given `names`, or all of them if there are no names.
fn select(mut jobs: Vec<Job>, names: &[String]) -> Result<Vec<Job>> {
    let known: Vec<&str> = jobs.iter().map(|job| job.name.as_str()).collect();
    if let Some(unknown) = names.iter().find(|name| !known.contains(&name.as_str())) {
        bail!("there is no benchmark {unknown:?}; choose from {}", known.join(", "));
    }
    jobs.retain(|job| names.is_empty() || names.contains(&job.name));
    Ok(jobs)
}

/// Runs the VMs in turn, so that a change in the machine's load falls on all.
fn compare(job: &Job, [ours, defaults, serial]: &[Vm; 3], runs: usize) -> Result<Comparison> {
    let mut costs = [const { Vec::new() }; 3];
    for _ in 0..runs {
        let (expected, with_defaults) = job.run(defaults).context("java")?;
        let (actual, on_ours) = job.run(ours).context("cortado")?;
        ensure!(actual == expected, "cortado printed {actual:?}, but java printed {expected:?}");
        let (_, with_serial) = job.run(serial).context("java with its serial collector")?;
        for (costs, cost) in costs.iter_mut().zip([on_ours, with_defaults, with_serial]) {
            costs.push(cost);
        }
    }
    let [ours, defaults, serial] = costs.map(|costs| Cost::median(&costs));
    Ok(Comparison { ours, defaults, serial })
}

impl Options {
    fn parse(args: &[OsString]) -> Result<Options> {
        let mut options =
            Options { suite: Suite::Programs, size: Size::Usual, runs: 3, is_cold: false, names: Vec::new() };
        let mut args = args.iter().map(|arg| arg.to_string_lossy());
        while let Some(arg) = args.next() {
            match &*arg {
                "--apps" => options.suite = Suite::Applications,
                "--warm" => options.suite = Suite::Warm,
                "-Xint" => options.size = Size::Small,
                "--cold" => options.is_cold = true,
                "--large" => options.size = Size::Large,
                "--runs" => {
                    let runs = args.next().and_then(|runs| runs.parse::<NonZeroUsize>().ok());
                    options.runs = runs.context("--runs needs a positive number")?.get();
                }
                option if option.starts_with('-') => {
                    bail!("bench takes --apps, --large, --warm, --cold, -Xint and --runs N, not {option:?}")
                }
                name => options.names.push(name.to_owned()),
            }
        }
        ensure!(options.size != Size::Large || options.suite == Suite::Applications, "--large needs --apps");
        Ok(options)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Options> {
        Options::parse(&line.split_whitespace().map(OsString::from).collect::<Vec<_>>())
    }

    fn shell(script: &'static str) -> Vm {
        Vm { program: "sh".into(), home: PathBuf::new(), options: vec!["-c", script] }
    }

    #[test]
    fn options_and_names_mix() {
        let names = vec!["Sieve".to_owned(), "Hello".to_owned()];
        let expected = Options { suite: Suite::Programs, size: Size::Small, runs: 5, is_cold: true, names };
        assert_eq!(parse("Sieve -Xint --cold --runs 5 Hello").unwrap(), expected);
        for bad in ["--runs", "--runs 0", "--runs many", "--fast", "--warm --large"] {
            assert!(parse(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn jobs_are_chosen_by_name() {
        let jobs = || ["Plain", "Sized"].map(|name| Job { name: name.to_owned(), ..Job::default() }).into();
        let named = |name: &str| select(jobs(), &[name.to_owned()]);
        assert_eq!(select(jobs(), &[]).unwrap().len(), 2);
        assert!(named("Sized").unwrap().iter().map(|job| &job.name).eq(["Sized"]));
        assert_eq!(named("Big").unwrap_err().to_string(), "there is no benchmark \"Big\"; choose from Plain, Sized");
    }

    #[test]
    fn only_a_right_answer_gets_a_figure() {
        let against_42 = |script| {
            compare(&Job::default(), &[script, "echo 42", "echo 42"].map(shell), 2)
                .map_err(|error| format!("{error:#}"))
        };
        let Comparison { ours, .. } = against_42("echo 42").unwrap();
        assert!(ours.seconds > 0.0 && ours.mebibytes > 0.0);
        assert_eq!(against_42("echo 41").unwrap_err(), r#"cortado printed "41\n", but java printed "42\n""#);
        assert_eq!(against_42("echo 42; exit 3").unwrap_err(), "cortado: exit status: 3");
    }

    #[test]
    fn a_warm_job_is_compared_by_its_checksum_and_times_itself() {
        let job = Job { times_itself: true, ..Job::default() };
        let comparison = compare(&job, &["echo 7 500", "echo 7 1000", "echo 7 2000"].map(shell), 1).unwrap();
        assert_eq!([comparison.ours, comparison.defaults, comparison.serial].map(|it| it.seconds), [5e-7, 1e-6, 2e-6]);
    }
}
