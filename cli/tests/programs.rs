//! Each Java file in `programs/` is a test: it must print on Cortado what it prints on the JDK's own `java`, and exit
//! with the same status, in the interpreter, with the compiler, and under the stress modes.
//!
//! Lines that begin `//!` hold a file's [`Settings`], as TOML. A C file of the same name is built as a JNI library.

mod support;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::Once;

use libtest_mimic::{Arguments, Failed, Trial};
use serde::Deserialize;
use support::{Outcome, builds};

const STRESS: &[&str] = &[
    "-XX:StressGC=1024",
    "-XX:+StressConcurrentMark",
    "-XX:+VerifyHeap",
    "-XX:+StressJit",
    "-XX:TuneThreshold=5000",
    "-XX:+StressDeopt",
    "-XX:+StressAsyncDeopt",
];
const MOVING: &[&str] = &["-XX:StressGC=2048", "-XX:+StressCompaction", "-XX:+VerifyHeap"];
/// Code that can show its locals is compiled differently.
const DEBUGGED: &[&str] =
    &["-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,quiet=y,address=127.0.0.1:0", "-Xbatch"];

const LOW_THRESHOLD: &str = "-XX:CompileThreshold=50";

/// Compiling all of the JDK's boot takes seconds, so only the compiler's own tests have each method compiled at once.
fn modes(file: &Path, is_fastest_build: bool) -> Vec<Vec<&'static str>> {
    let is_in = |name| file.parent().is_some_and(|area| area.ends_with(name));
    let threshold: &[&str] = if is_in("compiled") { &[] } else { &[LOW_THRESHOLD] };
    let mut modes = vec![[STRESS, threshold].concat()];
    // Beside a faster build, one with assertions runs only the mode that reaches all that the others do.
    if !is_fastest_build {
        return modes;
    }
    modes.extend([vec!["-Xint", "-Xshare:off"], vec![]]);
    if is_in("compiled") {
        modes.push(DEBUGGED.to_vec());
    }
    // These hold objects in every way that the VM has.
    if is_in("memory") || is_in("natives") {
        modes.push(MOVING.to_vec());
    }
    modes
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// By default, the file's name.
    main: Option<String>,
    /// The program's arguments, and those that replace them for a short run, as this one is.
    args: Vec<String>,
    small: Option<Vec<String>>,
    /// Options for both VMs, and for the compiler.
    vm: Vec<String>,
    javac: Vec<String>,
    stdin: String,
    env: BTreeMap<String, String>,
    /// The exit status on `java`.
    status: i32,
    /// Whether to compare standard error too.
    stderr: bool,
    /// The lowest and the highest JDK that it is for.
    jdk: u32,
    max_jdk: Option<u32>,
}

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs");
    let files = walkdir::WalkDir::new(&root).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    let release = support::jdk().feature();
    let trials =
        files.filter(|file| file.extension().is_some_and(|extension| extension == "java")).filter_map(|file| {
            let settings = settings(&file);
            let name = file.strip_prefix(&root).unwrap().with_extension("").display().to_string();
            let applies = (settings.jdk..=settings.max_jdk.unwrap_or(u32::MAX)).contains(&release);
            applies.then(|| Trial::test(name, move || compare(&file, &settings)))
        });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

fn settings(file: &Path) -> Settings {
    let source = std::fs::read_to_string(file).unwrap();
    let lines: Vec<&str> = source.lines().filter_map(|line| line.strip_prefix("//!")).collect();
    toml::from_str(&lines.join("\n")).unwrap_or_else(|error| panic!("{}: {error}", file.display()))
}

/// So each mode but the interpreter's goes on from a saved boot, wherever a program's own options allow it.
fn save_boots() {
    let builds = builds();
    let stressed = builds.iter().flat_map(|vm| [(vm, &["-XX:+StressJit"][..]), (vm, &[LOW_THRESHOLD])]);
    for (vm, options) in stressed.chain([(builds.last().unwrap(), &[][..])]) {
        let outcome = support::run(support::command(vm).args(options).arg("-Xshare:dump"));
        assert_eq!(outcome.status, Some(0), "{}", outcome.stderr);
    }
}

fn compare(file: &Path, settings: &Settings) -> Result<(), Failed> {
    static BOOTS: Once = Once::new();
    BOOTS.call_once(save_boots);
    let classes = support::compile(file, &settings.javac);
    let library = Some(file.with_extension("c")).filter(|source| source.exists());
    library.iter().for_each(|source| support::compile_library(source, classes.path()));
    let main = settings.main.clone().unwrap_or_else(|| file.file_stem().unwrap().to_string_lossy().into_owned());
    let run = |mut vm: Command, mode: &[&str]| {
        let folder = tempfile::tempdir().unwrap();
        vm.current_dir(&folder).envs(&settings.env).args(mode).args(&settings.vm).arg("-cp").arg(classes.path());
        vm.args(library.iter().map(|_| format!("-Djava.library.path={}", classes.path().display())));
        support::run_with_input(vm.arg(&main).args(settings.small.as_ref().unwrap_or(&settings.args)), &settings.stdin)
    };
    let expected = run(support::jdk_tool("java"), &[]);
    if expected.status != Some(settings.status) {
        return Err(format!("java itself gave {:?}:\n{}", expected.status, expected.stderr).into());
    }
    let builds = builds();
    for vm in &builds {
        for mode in modes(file, Some(vm) == builds.last()) {
            let actual = run(support::command(vm), &mode);
            if let Some(difference) = difference(&expected, &actual, settings.stderr) {
                return Err(format!("on {vm:?} with {mode:?}, {difference}\nstandard error:\n{}", actual.stderr).into());
            }
        }
    }
    Ok(())
}

fn difference(expected: &Outcome, actual: &Outcome, with_stderr: bool) -> Option<String> {
    let in_text = |stream: &str, expected: &str, actual: &str| {
        let same = expected.lines().zip(actual.lines()).take_while(|(expected, actual)| expected == actual).count();
        let (theirs, ours) = (expected.lines().nth(same), actual.lines().nth(same));
        (expected != actual)
            .then(|| format!("line {} of {stream} differs:\n   java: {theirs:?}\ncortado: {ours:?}", same + 1))
    };
    in_text("standard output", &expected.stdout, &actual.stdout)
        .or_else(|| in_text("standard error", &expected.stderr, &actual.stderr).filter(|_| with_stderr))
        .or_else(|| (expected.status != actual.status).then(|| format!("the exit status is {:?}", actual.status)))
}
