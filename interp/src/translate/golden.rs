//! Golden tests of the translator. Each Java file in `tests/translations` is one, and the `.cells` file beside it lists
//! what its methods become. `BLESS=1` records them again.
//!
//! A line `//! plain` or `//! watched` chooses that [`Form`], and `//! profile` translates as for a VM with a compiler.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use classfile::{ClassFile, MethodDescriptor, MethodFlags};
use runtime::Kind;

use super::listing::listing;
use super::{Form, Source};

#[test]
fn translations_match_their_golden_files() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/translations");
    let mut cases: Vec<PathBuf> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    cases.retain(|path| path.extension() == Some("java".as_ref()));
    assert!(!cases.is_empty());
    let classes = compile(&cases);

    let mut differences = String::new();
    for case in &cases {
        let class = fs::read(classes.path().join(case.with_extension("class").file_name().unwrap())).unwrap();
        let actual = list_class(&ClassFile::parse(&class).unwrap(), &fs::read_to_string(case).unwrap());
        let golden = case.with_extension("cells");
        if env::var_os("BLESS").is_some() {
            fs::write(&golden, &actual).unwrap();
        }
        if fs::read_to_string(&golden).ok().as_ref() != Some(&actual) {
            differences += &format!("\n{} would now be:\n{actual}", golden.display());
        }
    }
    assert!(differences.is_empty(), "{differences}\nIf that is right, record it with BLESS=1.");
}

fn compile(sources: &[PathBuf]) -> tempfile::TempDir {
    let javac = match env::var_os("JAVA_HOME") {
        Some(home) if !home.is_empty() => Path::new(&home).join("bin/javac"),
        _ => "javac".into(),
    };
    let classes = tempfile::tempdir().unwrap();
    let mut command = Command::new(javac);
    command.args(["-J-XX:TieredStopAtLevel=1", "--release", "17", "-d"]).arg(classes.path()).args(sources);
    assert!(command.status().expect("a JDK is on PATH or in JAVA_HOME").success());
    classes
}

/// Lists each method but the constructors, with the options that the class's `text` gives.
fn list_class(class: &ClassFile, text: &str) -> String {
    let mut form = Form::Fused;
    let mut profiling = false;
    for option in text.lines().filter_map(|line| line.strip_prefix("//! ")) {
        match option {
            "plain" => form = Form::Plain,
            "watched" => form = Form::Watched,
            "profile" => profiling = true,
            _ => panic!("`{option}` is no option"),
        }
    }

    let mut listings = Vec::new();
    for method in class.methods() {
        let (name, descriptor) = (method.name().unwrap(), method.descriptor().unwrap());
        if name == "<init>" {
            continue;
        }
        let source = Source {
            code: method.code().unwrap().expect("each method of a case has code"),
            pool: class.pool(),
            result: MethodDescriptor::parse(descriptor.as_bytes()).unwrap().result().map_or(Kind::Void, Kind::from),
            is_synchronized: method.flags().contains(MethodFlags::SYNCHRONIZED),
            is_root_constructor: false,
            profiling,
            is_debugging: false,
            hot_loops: 1000,
        };
        listings.push(format!("{name}{descriptor}\n{}", listing(source, form)));
    }
    listings.join("\n")
}
