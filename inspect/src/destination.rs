//! Whether a trace or a page may be written to a path.
//!
//! Nobody can tell beforehand which files a program will read. So an output replaces nothing but an empty file or an
//! earlier output of its own kind, and not even that if the run is told to read it.

use std::fs::{File, Metadata};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// A new file of these kinds would be taken for a part of the program.
const PROGRAM_EXTENSIONS: [&str; 4] = ["java", "class", "jar", "jmod"];
/// An output is recognised within this many bytes.
const HEAD_BYTES: u64 = 1024;

#[derive(Clone, Copy)]
pub(crate) enum OutputKind {
    Trace,
    Page,
}

impl OutputKind {
    fn name(self) -> &'static str {
        match self {
            OutputKind::Trace => "trace",
            OutputKind::Page => "page",
        }
    }

    fn starts_like(self, head: &str) -> bool {
        match self {
            OutputKind::Trace => {
                ["== thread ", "== compiled ", "== ... "].iter().any(|start| head.starts_with(start))
                    || head.starts_with(r#"{"event":"trace","version":"#)
            }
            OutputKind::Page => head.starts_with("<!doctype html>") && head.contains("<title>Cortado</title>"),
        }
    }

    /// `inputs` are the words of the command line that may name a file to read. An error is one line for the user.
    pub(crate) fn check(self, path: &Path, inputs: &[&Path]) -> Result<(), String> {
        let Some(objection) = self.objection_to(path, inputs) else { return Ok(()) };
        Err(format!("will not write the {} to {}, {objection}; choose another file", self.name(), path.display()))
    }

    fn objection_to(self, path: &Path, inputs: &[&Path]) -> Option<String> {
        let extension = path.extension().unwrap_or_default();
        if PROGRAM_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)) {
            return Some("which is named like a part of a program".to_owned());
        }
        // Writing to a terminal or a pipe replaces nothing.
        let existing = path.metadata().ok().filter(Metadata::is_file)?;
        if inputs.iter().any(|input| is_same_file(input, path)) {
            return Some("which the program is given to read".to_owned());
        }
        let mut head = Vec::new();
        let is_read = File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head)).is_ok();
        if existing.len() == 0 || is_read && self.starts_like(&String::from_utf8_lossy(&head)) {
            return None;
        }
        Some(format!("which holds something other than an earlier {}", self.name()))
    }
}

/// Whether two paths lead to one file, or would once it has been made.
pub(crate) fn is_same_file(first: &Path, second: &Path) -> bool {
    if let (Ok(first), Ok(second)) = (first.metadata(), second.metadata()) {
        return (first.dev(), first.ino()) == (second.dev(), second.ino());
    }
    let folder = |path: &Path| std::path::absolute(path).ok()?.parent()?.canonicalize().ok();
    first.file_name() == second.file_name() && folder(first).is_some_and(|it| Some(it) == folder(second))
}
