//! Tests of the public API: reading, checking, verifying, building and writing.

#[path = "../support/decode.rs"]
mod decode;
#[path = "../support/exercise.rs"]
mod exercise;
#[path = "../support/jdk.rs"]
mod jdk;

mod attributes;
mod building;
mod hotspot;
mod jdk_classes;
mod on_disk;
mod programs;
mod properties;
mod renaming;
mod transforming;
mod verifying;

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use classfile::build::{ClassBuilder, CodeBuilder};
use classfile::verify::{ClassPath, Hierarchy, LoadError};
use classfile::{MethodFlags, Version};

fn class_path() -> impl Hierarchy<Error = LoadError> {
    ClassPath::new(|name| jdk::CLASSES.get(name).cloned())
}

/// A class `Subject` with one static method `m`.
fn subject(major: u16, descriptor: &str, write: impl FnOnce(&mut CodeBuilder<'_>)) -> ClassBuilder<'static> {
    let mut class = ClassBuilder::new(Version { major, minor: 0 }, "Subject");
    class.add_method(MethodFlags::PUBLIC | MethodFlags::STATIC, "m", descriptor).set_code(write);
    class
}

/// Class files by the names of their classes.
type Classes = BTreeMap<String, Vec<u8>>;

/// Compiles a file of `tests/library/java`.
fn compile(source: &str) -> Classes {
    let folder = tempfile::tempdir().unwrap();
    let mut javac = Command::new(jdk::home().join("bin/javac"));
    javac.args(["-J-XX:TieredStopAtLevel=1", "-g", "-parameters", "-d"]).arg(folder.path());
    assert!(
        javac.arg(format!("{}/tests/library/java/{source}", env!("CARGO_MANIFEST_DIR"))).status().unwrap().success()
    );
    let package = folder.path().join(source.rsplit_once('/').map_or("", |(package, _)| package));
    package.read_dir().unwrap().map(|file| named(fs::read(file.unwrap().path()).unwrap())).collect()
}

fn named(bytes: Vec<u8>) -> (String, Vec<u8>) {
    let name = classfile::ClassFile::parse(&bytes).unwrap().name().unwrap().to_string();
    (name, bytes)
}

/// What `main` prints on the JDK's own VM.
fn run(classes: &Classes, main: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in classes {
        let file = folder.path().join(format!("{name}.class"));
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, bytes).unwrap();
    }
    let output = Command::new(jdk::home().join("bin/java")).arg("-cp").arg(folder.path()).arg(main).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
