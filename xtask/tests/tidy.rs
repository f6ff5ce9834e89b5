//! Rules for the workspace's source files that no compiler checks.

use std::fs;
use std::path::{Path, PathBuf};

const MAX_LINES: usize = 700;

#[test]
fn every_rust_module_opens_with_a_header() {
    let offenders = sources_where(&["rs"], |text| !text.starts_with("//!"));
    assert!(offenders.is_empty(), "these do not open with a `//!` header that says what they are for: {offenders:#?}");
}

#[test]
fn no_source_file_is_too_long() {
    let offenders = sources_where(&["rs", "java", "c"], |text| text.lines().count() > MAX_LINES);
    assert!(offenders.is_empty(), "these are over {MAX_LINES} lines long, and should be split by job: {offenders:#?}");
}

fn sources_where(extensions: &[&str], offends: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let mut files = Vec::new();
    list_files(Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap(), &mut files);
    assert!(files.iter().any(|path| path.ends_with(file!())), "the search missed this very file");
    files.retain(|path| {
        extensions.iter().any(|extension| path.extension() == Some(extension.as_ref()))
            && offends(&String::from_utf8_lossy(&fs::read(path).unwrap()))
    });
    files
}

fn list_files(folder: &Path, files: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name();
        if entry.file_type().unwrap().is_file() {
            files.push(entry.path());
        } else if entry.file_type().unwrap().is_dir() && name != "target" && !name.to_string_lossy().starts_with('.') {
            list_files(&entry.path(), files);
        }
    }
}
