//! Finding a class by its name: in folders and jars, or among the installed JDK's.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use chrono::NaiveDate;
use natives::{Image, Jdk};

use super::Console;
use super::jar::Jar;
use super::source::{self, Source};

/// The options that give a class path.
pub const OPTIONS: &[&str] = &["-cp", "-classpath", "--class-path"];

pub struct ClassPath(Vec<Entry>);

enum Entry {
    Folder(PathBuf),
    Jar(Box<Jar>),
}

impl ClassPath {
    /// The folders and jars of `option`, or else of `CLASSPATH`, or else the working directory.
    pub fn parts(option: Option<OsString>) -> Vec<PathBuf> {
        let path = option.or_else(|| env::var_os("CLASSPATH")).unwrap_or_default();
        env::split_paths(&path).flat_map(expand).collect()
    }

    /// Opens `parts` and whatever their manifests add. Like `java`, it passes over those that are not there.
    pub fn open(mut parts: Vec<PathBuf>, console: &mut Console) -> ClassPath {
        let mut entries = Vec::new();
        let mut seen = HashSet::new();
        parts.reverse();
        while let Some(part) = parts.pop() {
            if !part.canonicalize().is_ok_and(|real| seen.insert(real)) {
                continue;
            }
            if part.is_dir() {
                entries.push(Entry::Folder(part));
            } else if part.is_file() {
                match Jar::open(&part) {
                    Ok(mut jar) => {
                        parts.extend(jar.class_path().into_iter().rev());
                        entries.push(Entry::Jar(Box::new(jar)));
                    }
                    Err(message) => console.report(format_args!("warning: {message}")),
                }
            }
        }
        ClassPath(entries)
    }

    /// The first file for a class such as `java/lang/String`.
    pub fn find(&mut self, name: &str) -> Option<Result<Source, String>> {
        let file = format!("{name}.class");
        self.0.iter_mut().find_map(|entry| match entry {
            Entry::Folder(folder) => Some(folder.join(&file)).filter(|path| path.is_file()).map(|p| Source::file(&p)),
            Entry::Jar(jar) => jar.find(&file),
        })
    }
}

/// What one part of a class path stands for: `folder/*` is the jars in the folder.
fn expand(part: PathBuf) -> Vec<PathBuf> {
    let or_here = |path: &Path| if path.as_os_str().is_empty() { ".".into() } else { path.to_owned() };
    let folder = match part.parent() {
        Some(folder) if part.ends_with("*") => folder,
        _ => return vec![or_here(&part)],
    };
    let files = or_here(folder).read_dir().into_iter().flatten().flatten().map(|file| folder.join(file.file_name()));
    let mut jars: Vec<_> = files.filter(|file| file.extension().is_some_and(|e| e == "jar" || e == "JAR")).collect();
    jars.sort();
    jars
}

/// The installed JDK's classes. It is looked for only when one is wanted, so files need no JDK.
pub struct JdkClasses(LazyCell<Result<(Image, Option<NaiveDate>), String>>);

impl JdkClasses {
    pub fn new() -> JdkClasses {
        JdkClasses(LazyCell::new(|| {
            let opened = Jdk::find().and_then(|jdk| Ok((Image::open(&jdk)?, jdk.home().join("lib/modules"))));
            opened.map(|(image, file)| (image, source::date_of(&file))).map_err(|error| error.to_string())
        }))
    }

    /// The file for a class such as `java/lang/String`, from `module` or else from that of its package.
    pub fn find(&self, module: Option<&str>, name: &str) -> Option<Source> {
        let (image, modified) = self.0.as_ref().ok()?;
        let module = module.or_else(|| image.module_of(name.rsplit_once('/')?.0.as_bytes()))?;
        let bytes = image.read(module, format!("{name}.class").as_bytes())?;
        let address = format!("jrt:/{module}/{name}.class");
        Some(Source { bytes, name: address.clone(), address, modified: *modified })
    }

    /// What to add to the report of a missing class: why there is no JDK, if that is so.
    pub fn excuse(&self) -> String {
        self.0.as_ref().err().map(|reason| format!(" ({reason})")).unwrap_or_default()
    }
}
