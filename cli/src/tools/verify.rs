//! `--verify`: the format checks and the verifier, with the classes they need found without a VM.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::Write;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use classfile::verify::{self, Hierarchy, LoadError, VerifyError};
use walkdir::WalkDir;

use super::class_path::{self, ClassPath, JdkClasses};
use super::jar::Jar;
use super::source::Source;
use super::{Arguments, Console, Stop};

pub const USAGE: &str = "\
Usage: cortado --verify [-cp PATH] FILE|JAR|FOLDER...

Checks the format and the bytecode of each class, as a JVM does before it runs one.

  -cp, -classpath, --class-path PATH
          find the classes that these need here, before the JDK's own (default: $CLASSPATH, or .)
";

/// The major versions whose rules the verifier knows: those of Java 1.1 to 25.
const VERSIONS: RangeInclusive<u16> = 45..=69;

/// A class to verify.
struct Subject {
    source: Source,
    /// The name that it declares: `java/lang/String`.
    name: String,
    /// What precedes that name in its file's. The classes beside it are the first choice for those it needs.
    root: String,
}

pub fn run(arguments: &mut Arguments<'_>, console: &mut Console) -> Result<(), Stop> {
    let mut option = None;
    let operands = arguments.parse(|name, arguments| {
        Ok(arguments.value(name, class_path::OPTIONS)?.map(|value| option = Some(value)).is_some())
    })?;
    let mut subjects = Vec::new();
    let mut parts = Vec::new();
    for path in operands.into_iter().map(Path::new) {
        let Some(sources) = console.check(sources(path)) else { continue };
        subjects.extend(sources.filter_map(|source| console.check(source.and_then(Subject::new))));
        if Jar::is_name_of_one(path) {
            parts.push(path.to_owned());
        }
    }
    let roots = subjects.chunk_by(|a, b| a.root == b.root);
    let folders = roots.clone().map(|group| Path::new(".").join(&group[0].root));
    let parts: Vec<PathBuf> = ClassPath::parts(option).into_iter().chain(parts).chain(folders).collect();
    let finder = Finder::new(&subjects, ClassPath::open(parts, console));

    let mut passed = 0;
    for group in roots {
        let mut hierarchy = verify::ClassPath::new(|name: &str| finder.find(&group[0].root, name));
        passed += group.iter().filter_map(|subject| console.check(subject.verify(&mut hierarchy, &finder))).count();
    }
    if console.status == super::SUCCESS {
        writeln!(console.out, "verified {passed} {}", if passed == 1 { "class" } else { "classes" })?;
    }
    Ok(())
}

/// The class files that an operand stands for.
fn sources(path: &Path) -> Result<Box<dyn Iterator<Item = Result<Source, String>>>, String> {
    if path.is_dir() {
        let files = WalkDir::new(path).sort_by_file_name().into_iter().filter_map(|entry| match entry {
            Ok(entry) if entry.path().extension()? != "class" || !entry.path().is_file() => None,
            Ok(entry) => Some(Source::file(entry.path())),
            Err(error) => Some(Err(error.to_string())),
        });
        Ok(Box::new(files))
    } else if Jar::is_name_of_one(path) {
        Ok(Box::new(Jar::open(path)?.classes()?))
    } else {
        Ok(Box::new([Source::file(path)].into_iter()))
    }
}

impl Subject {
    fn new(source: Source) -> Result<Subject, String> {
        let class = source.parse()?;
        if !VERSIONS.contains(&class.version().major) {
            let version = class.version();
            let (first, last) = VERSIONS.into_inner();
            return Err(format!("{}: class file version {version} is not from {first} to {last}", source.name));
        }
        let name = class.name().map_err(|error| source.damaged(&error))?.to_string();
        let folder = &source.name[..source.name.rfind('/').map_or(0, |slash| slash + 1)];
        let package = &name[..name.rfind('/').map_or(0, |slash| slash + 1)];
        let root = folder.strip_suffix(package).unwrap_or(folder).to_owned();
        Ok(Subject { source, name, root })
    }

    fn verify(&self, hierarchy: &mut impl Hierarchy<Error = LoadError>, finder: &Finder<'_>) -> Result<(), String> {
        let file = &self.source.name;
        verify::verify(&self.source.parse()?, hierarchy).map_err(|error| match error {
            VerifyError::Format(error) => self.source.damaged(&error),
            VerifyError::Hierarchy(LoadError::NotFound(name)) => match finder.unreadable.borrow().get(&name) {
                Some(reason) => format!("{file}: cannot read class {name}, which it needs: {reason}"),
                None => format!("{file}: class not found: {name}, which it needs{}", finder.jdk.excuse()),
            },
            error => format!("{file}: {error}"),
        })
    }
}

/// Finds the classes that the subjects need: among themselves, on the class path, or in the JDK.
struct Finder<'a> {
    /// The subjects by their roots and names, and without a root the least nested one of each name.
    subjects: HashMap<(Option<&'a str>, &'a str), &'a Subject>,
    path: RefCell<ClassPath>,
    jdk: JdkClasses,
    /// Why the file of a class, though it is there, could not be read.
    unreadable: RefCell<HashMap<String, String>>,
}

impl<'a> Finder<'a> {
    fn new(all: &'a [Subject], path: ClassPath) -> Self {
        let mut subjects = HashMap::new();
        for subject in all {
            subjects.entry((Some(&*subject.root), &*subject.name)).or_insert(subject);
            let chosen = subjects.entry((None, &*subject.name)).or_insert(subject);
            // Those of `META-INF/versions` must not hide a jar's ordinary classes.
            if chosen.root.len() > subject.root.len() && chosen.root.starts_with(&subject.root) {
                *chosen = subject;
            }
        }
        Finder { subjects, path: path.into(), jdk: JdkClasses::new(), unreadable: RefCell::default() }
    }

    fn find(&self, root: &str, name: &str) -> Option<Vec<u8>> {
        if let Some(subject) = [Some(root), None].iter().find_map(|&root| self.subjects.get(&(root, name))) {
            return Some(subject.source.bytes.clone());
        }
        let found = self.path.borrow_mut().find(name).or_else(|| self.jdk.find(None, name).map(Ok))?;
        found.map(|source| source.bytes).map_err(|why| self.unreadable.borrow_mut().insert(name.into(), why)).ok()
    }
}
