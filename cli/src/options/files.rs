//! The VM's own files of options, which count wherever it is launched from: `-XX:VMOptionsFile` and `-XX:Flags`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::words;

const OPTIONS_FILE: &str = "-XX:VMOptionsFile=";

fn file_in<'a>(option: &'a OsString, prefix: &str) -> Option<&'a Path> {
    option.as_bytes().strip_prefix(prefix.as_bytes()).map(|path| Path::new(OsStr::from_bytes(path)))
}

/// Puts the words of each `-XX:VMOptionsFile` in its place.
pub fn expand(options: Vec<OsString>) -> Result<Vec<OsString>, String> {
    let mut all = Vec::new();
    for option in options {
        let Some(path) = file_in(&option, OPTIONS_FILE) else {
            all.push(option);
            continue;
        };
        let words = words::of_options_file(path)?;
        if words.iter().any(|word| file_in(word, OPTIONS_FILE).is_some()) {
            return Err(format!("the file of options {} may not name another", path.display()));
        }
        all.extend(words);
    }
    Ok(all)
}

/// The words of the last `-XX:Flags`, each of which is an option without its `-XX:`.
pub fn flags(options: &[OsString]) -> Result<Vec<OsString>, String> {
    options.iter().rev().find_map(|option| file_in(option, "-XX:Flags=")).map_or(Ok(Vec::new()), words::of_file)
}
