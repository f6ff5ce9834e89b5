//! Why a program cannot be started, and what to do about it, where the JDK's launcher would say less.

use std::fs::File;
use std::path::Path;

use runtime::{Object, Thread, exceptions, known, linking, strings};

use crate::installation::Launch;
use crate::reflection::loading::system_loader;

known! {
    JAR_FILE = "java/util/jar/JarFile" {
        method GET_MANIFEST = "getManifest" "()Ljava/util/jar/Manifest;";
    }
}

pub(super) fn explain_unreadable(kind: &str, path: &Path) -> Option<String> {
    File::open(path).err().map(|error| format!("cannot open the {kind} {path:?}: {error}"))
}

/// The JDK's launcher would say only that something is wrong with it.
pub(super) fn explain_bad_jar(thread: &Thread, path: &Object) -> Option<String> {
    let jar = JAR_FILE.construct(thread, "(Ljava/lang/String;Z)V", &[path.into(), false.into()]);
    let part = if jar.is_ok() { "the manifest of " } else { "the jar " };
    if jar.and_then(|jar| GET_MANIFEST.call(thread, &[jar.into()])).is_ok() {
        return None;
    }
    let error = thread.take_exception()?;
    let reason = exceptions::describe(&error);
    Some(format!("cannot read {part}{:?}: {reason}", strings::to_rust(path)))
}

/// Why the main class cannot be found and what to do about it, if that is so.
pub(super) fn explain_missing_class(thread: &Thread, typed: &Object, launch: &Launch) -> Option<String> {
    let found = linking::find_class(thread, system_loader(), &strings::to_internal_name(typed));
    let name = strings::to_rust(typed);
    let is_missing = match thread.take_exception() {
        Some(error) if known::NO_CLASS_DEF_FOUND_ERROR.has_instance(&error) => {
            let message = known::THROWABLE_MESSAGE.get(&error).map(|text| strings::to_rust(&text)).unwrap_or_default();
            return Some(explain_unloadable(&name, &message.replace('/', ".")));
        }
        Some(error) => known::CLASS_NOT_FOUND_EXCEPTION.has_instance(&error),
        None => matches!(found, Ok(None)),
    };
    if is_missing { Some(advise(&name, &launch.class_path.to_string_lossy())) } else { None }
}

/// `message` is that of a `NoClassDefFoundError`.
fn explain_unloadable(name: &str, message: &str) -> String {
    match message.strip_suffix(')').and_then(|rest| rest.split_once(" (wrong name: ")) {
        Some((first, second)) => {
            let actual = if first == name.replace('/', ".") { second } else { first };
            format!("the class file for {name} holds {actual}; run that name, with the folder above its package in -cp")
        }
        None => {
            format!("the main class {name} needs {message}, which was not found; add it to the class path with -cp")
        }
    }
}

fn advise(name: &str, class_path: &str) -> String {
    // The JDK takes an empty class path for the working directory.
    let class_path = if class_path.is_empty() { "." } else { class_path };
    match name.rsplit_once('.') {
        Some((stem, "class")) => {
            format!("{name} is a file, not a class name; run {} without .class", stem.trim_start_matches("./"))
        }
        Some((_, "java")) => format!("there is no source file {name}, nor a class of that name; check the path"),
        Some((_, "jar")) => format!("{name} is not a class name; to run a jar, put -jar before it"),
        _ => {
            format!("cannot find the main class {name} in the class path \"{class_path}\"; check the name, or set -cp")
        }
    }
}
