//! Running the JDK's own tools, and other programs, from a test. The tests of `libjvm` use it too.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;
use wait_timeout::ChildExt;

/// Long enough for the stress modes in a debug build, so only a hang meets it.
const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Debug, PartialEq, Eq)]
pub struct Outcome {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn jdk() -> natives::Jdk {
    natives::Jdk::find().expect("the tests need a JDK; `cargo xtask test` installs one")
}

/// A command whose environment gives it no options, and a cache that is not the user's.
pub fn command(program: &Path) -> Command {
    let mut command = Command::new(program);
    for variable in ["CLASSPATH", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"] {
        command.env_remove(variable);
    }
    command.env("LC_ALL", "C.UTF-8").env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    command
}

/// `java`, `javac`, `jar` and so on.
pub fn jdk_tool(name: &str) -> Command {
    command(&jdk().home().join("bin").join(name))
}

/// Compiles `source` into a new folder.
pub fn compile(source: &Path, options: &[String]) -> TempDir {
    let classes = TempDir::new().unwrap();
    let mut javac = jdk_tool("javac");
    javac.args(["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-encoding", "UTF-8", "-d"]).arg(classes.path());
    let outcome = run(javac.args(options).arg(source));
    assert_eq!(outcome.status, Some(0), "javac failed:\n{}", outcome.stderr);
    classes
}

/// Compiles the class `name` from its source text, with the names of its locals. The source lies beside it.
pub fn compile_text(name: &str, text: &str) -> TempDir {
    let sources = TempDir::new().unwrap();
    let file = format!("{name}.java");
    std::fs::write(sources.path().join(&file), text).unwrap();
    let classes = compile(&sources.path().join(&file), &["-g".to_owned()]);
    std::fs::write(classes.path().join(&file), text).unwrap();
    classes
}

/// Builds `Name.c` as `folder/libName.so`, with the C compiler that links Rust.
pub fn compile_library(source: &Path, folder: &Path) {
    let (include, name) = (jdk().home().join("include"), source.file_stem().unwrap().display());
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-pthread", "-I"]).arg(&include).arg("-I").arg(include.join("linux"));
    let outcome = run(cc.arg(source).arg("-o").arg(folder.join(format!("lib{name}.so"))));
    assert_eq!(outcome.status, Some(0), "cc failed:\n{}", outcome.stderr);
}

pub fn run(command: &mut Command) -> Outcome {
    run_with_input(command, "")
}

pub fn run_with_input(command: &mut Command, input: &str) -> Outcome {
    let [mut stdin, stdout, stderr] = [(); 3].map(|()| tempfile::tempfile().unwrap());
    stdin.write_all(input.as_bytes()).and_then(|()| stdin.rewind()).unwrap();
    command.stdin(stdin).stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
    let mut child = command.spawn().unwrap();
    if child.wait_timeout(PATIENCE).unwrap().is_none() {
        child.kill().unwrap();
    }
    Outcome { status: child.wait().unwrap().code(), stdout: contents(stdout), stderr: contents(stderr) }
}

fn contents(mut file: File) -> String {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}
