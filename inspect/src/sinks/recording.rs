//! The recording: lines are compressed in memory, and become a page in one step. So the page at its path is always a whole one.
//!
//! If the steps end before the program does, the page is written then. What the compiler and the collector do afterwards
//! goes in a second part, and the page is written again at the end.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use base64::Engine;
use flate2::Compression;
use flate2::write::GzEncoder;
use runtime::{Thread, footprint};
use tempfile::NamedTempFile;

use super::{Cut, Sink, write_json};
use crate::record::{Line, Record, Region};
use crate::{printable, stats};

/// A browser holds the lines in memory, so their size is limited as well as the number of steps.
const MAX_BYTES: usize = 256 << 20;
const MAX_BYTES_AFTERWARDS: usize = 32 << 20;
const BATCH_BYTES: usize = 64 << 10;

pub(crate) struct Recording {
    path: PathBuf,
    steps: u64,
    part: Part,
    /// The part with the steps, in base64, once that has ended.
    first_part: Option<String>,
}

struct Part {
    bytes: usize,
    batch: Vec<u8>,
    compressed: GzEncoder<Vec<u8>>,
}

impl Part {
    fn new() -> Part {
        Part { bytes: 0, batch: Vec::new(), compressed: GzEncoder::new(Vec::new(), Compression::new(3)) }
    }

    fn add(&mut self, line: &Line) -> io::Result<()> {
        write_json(&mut self.batch, line)?;
        if self.batch.len() >= BATCH_BYTES {
            self.bytes += self.batch.len();
            self.compressed.write_all(&self.batch)?;
            self.batch.clear();
        }
        Ok(())
    }

    /// Gives it in base64, and starts afresh.
    fn close(&mut self) -> io::Result<String> {
        let Part { batch, mut compressed, .. } = std::mem::replace(self, Part::new());
        compressed.write_all(&batch)?;
        Ok(base64::engine::general_purpose::STANDARD.encode(compressed.finish()?))
    }
}

impl Recording {
    /// It fails now if the page could not be written later.
    pub(crate) fn new(path: &Path) -> Result<Recording, String> {
        let check = || {
            // Through a link, it is the linked file that is replaced.
            let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
            match path.exists() && !path.is_file() {
                true => Err(io::Error::other("it is not an ordinary file")),
                false => draft_beside(&path).map(|_| path),
            }
        };
        let path = check().map_err(|error| format!("cannot write the page {}: {error}", path.display()))?;
        Ok(Recording { path, steps: 0, part: Part::new(), first_part: None })
    }

    fn end_steps(&mut self, reason: &'static str, status: Option<i32>) -> io::Result<()> {
        let record = Record::End { reason, steps: self.steps, status, memory: memory_map() };
        self.part.add(&Line { record, thread: None })?;
        self.first_part = Some(self.part.close()?);
        self.write_page("")
    }

    fn write_page(&self, second_part: &str) -> io::Result<()> {
        let (before, after) = crate::page::parts();
        let mut draft = draft_beside(&self.path)?;
        for text in [&before, self.first_part.as_deref().unwrap_or_default(), "\n", second_part, &after] {
            draft.as_file_mut().write_all(text.as_bytes())?;
        }
        draft.persist(&self.path).map(drop).map_err(|failure| failure.error)
    }

    fn stop_at_limit(&mut self, limit: &str) -> io::Result<()> {
        self.end_steps("limit", None)?;
        let (steps, path) = (self.steps, printable(&self.path.to_string_lossy()));
        runtime::report(format_args!(
            "cortado: the recording stopped after {steps} steps ({limit}) and is in {path}; the program runs on"
        ));
        Ok(())
    }
}

fn memory_map() -> Option<Vec<Region>> {
    let regions = Thread::current().and_then(|_| footprint::regions().ok())?;
    let describe = |region: footprint::Region| Region {
        area: stats::names(region.area).0,
        addresses: stats::addresses(&region),
        kib: region.resident_kib,
        name: region.name,
    };
    Some(regions.into_iter().map(describe).collect())
}

fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new("/"));
    // The library's error would name the draft, which means nothing to the user.
    let draft = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder);
    draft.map_err(|error| error.kind().into())
}

impl Sink for Recording {
    fn write(&mut self, line: &Line) -> io::Result<bool> {
        if self.first_part.is_some() {
            return if self.part.bytes > MAX_BYTES_AFTERWARDS { Ok(true) } else { self.part.add(line).map(|()| true) };
        }
        if self.part.bytes > MAX_BYTES {
            return self.stop_at_limit(&format!("{} MiB of events", MAX_BYTES >> 20)).map(|()| false);
        }
        self.steps += u64::from(line.record.is_step());
        self.part.add(line).map(|()| true)
    }

    fn cut(&mut self, why: Cut) -> io::Result<()> {
        match why {
            Cut::Limit(_) => self.stop_at_limit("--record-limit"),
            Cut::Returned => self.end_steps("returned", None),
            Cut::Uncaught => self.end_steps("uncaught", None),
        }
    }

    fn finish(&mut self, status: i32) -> io::Result<()> {
        if self.first_part.is_none() {
            return self.end_steps("exit", Some(status));
        }
        let second_part = self.part.close()?;
        self.write_page(&second_part)
    }

    fn is_replay(&self) -> bool {
        true
    }

    fn name(&self) -> String {
        format!("the page {}", self.path.display())
    }
}
