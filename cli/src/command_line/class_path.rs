//! The wildcard of a class path: `folder/*` stands for the jars in that folder.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::options::owned;

/// The option that sets `class_path`, with its wildcards expanded.
pub fn option(class_path: &OsStr) -> OsString {
    OsString::from_iter(["-Djava.class.path=".into(), expand(class_path)])
}

/// A wildcard that matches nothing stays.
pub fn expand(class_path: &OsStr) -> OsString {
    let entries = class_path.as_bytes().split(|&byte| byte == b':');
    let expanded = entries.flat_map(|entry| jars(entry).unwrap_or_else(|| vec![entry.to_vec()]));
    owned(&expanded.collect::<Vec<_>>().join(&b':'))
}

/// They come in the folder's own order, so that where two hold the same class, the one that `java` takes wins.
fn jars(entry: &[u8]) -> Option<Vec<Vec<u8>>> {
    let folder = entry.strip_suffix(b"*").filter(|folder| folder.is_empty() || folder.ends_with(b"/"))?;
    if Path::new(OsStr::from_bytes(entry)).exists() {
        return None;
    }
    let files = Path::new(".").join(OsStr::from_bytes(folder)).read_dir().ok()?.flatten();
    let is_jar = |path: &Vec<u8>| (path.ends_with(b".jar") || path.ends_with(b".JAR")) && !path.contains(&b':');
    let jars: Vec<_> = files.map(|file| [folder, file.file_name().as_bytes()].concat()).filter(is_jar).collect();
    (!jars.is_empty()).then_some(jars)
}
