//! Heap dumps in HPROF, the format of `jmap`, VisualVM and Eclipse MAT.
//!
//! Invariant: a dump replaces no file, and one that fails leaves none.

mod contents;
mod hprof;

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use gc::CollectionKind;

use super::collection;
use crate::events::CollectionCause;
use crate::{Thread, os, say, vm};

/// Writes the heap to a new file, after a full collection if `live_only`, and gives the file's size.
pub fn dump(thread: &Thread, path: &Path, live_only: bool) -> io::Result<u64> {
    // A heap holds passwords and keys.
    let file = thread.blocking(|| File::options().write(true).create_new(true).mode(0o600).open(path))?;
    let written = thread.stop_the_world(|world| {
        if live_only {
            collection::run(thread, world, CollectionKind::Full, CollectionCause::HeapDump);
        }
        contents::write(world, BufWriter::new(file))
    });
    written.inspect_err(|_| _ = fs::remove_file(path))
}

/// Dumps the heap for an `OutOfMemoryError`, if the options ask for it. The words are HotSpot's.
pub(super) fn dump_for_error(thread: &Thread, message: &str) {
    let Some(given) = &vm().options.heap_dump_path else { return };
    let (path, started) = (file_for(given), Instant::now());
    say(format_args!("java.lang.OutOfMemoryError: {message}\nDumping heap to {} ...", path.display()));
    match dump(thread, &path, false) {
        Ok(bytes) => {
            say(format_args!("Heap dump file created [{bytes} bytes in {:.3} secs]", started.elapsed().as_secs_f64()))
        }
        Err(error) => say(format_args!("Unable to create {}: {}", path.display(), os::describe(&error))),
    }
}

/// `given` is a file, a folder or empty, in which `%p` stands for the process's id.
fn file_for(given: &Path) -> PathBuf {
    let id = std::process::id().to_string();
    let path = given.to_str().map_or_else(|| given.to_owned(), |text| text.replace("%p", &id).into());
    if path.as_os_str().is_empty() || path.is_dir() { path.join(format!("java_pid{id}.hprof")) } else { path }
}
