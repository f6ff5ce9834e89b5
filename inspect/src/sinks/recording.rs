//! The recording: lines are compressed in memory, and become a page in one step when it ends. So the page at its path is
//! always a whole one.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use base64::Engine;
use flate2::Compression;
use flate2::write::GzEncoder;
use runtime::{Thread, footprint};
use tempfile::NamedTempFile;

use super::{Sink, write_json};
use crate::record::{Line, Record, Region};
use crate::{printable, stats};

/// A browser holds the lines in memory, so their size is limited as well as the number of steps.
const MAX_BYTES: usize = 256 << 20;
const BATCH_BYTES: usize = 64 << 10;

pub(crate) struct Recording {
    path: PathBuf,
    limit: u64,
    steps: u64,
    bytes: usize,
    batch: Vec<u8>,
    compressed: GzEncoder<Vec<u8>>,
}

impl Recording {
    /// It fails now if the page could not be written later.
    pub(crate) fn new(path: &Path, limit: u64) -> Result<Recording, String> {
        let check = || {
            // Through a link, it is the linked file that is replaced.
            let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
            match path.exists() && !path.is_file() {
                true => Err(io::Error::other("it is not an ordinary file")),
                false => draft_beside(&path).map(|_| path),
            }
        };
        let path = check().map_err(|error| format!("cannot write the page {}: {error}", path.display()))?;
        let compressed = GzEncoder::new(Vec::new(), Compression::new(3));
        Ok(Recording { path, limit, steps: 0, bytes: 0, batch: Vec::new(), compressed })
    }

    fn add(&mut self, line: &Line) -> io::Result<()> {
        write_json(&mut self.batch, line)?;
        if self.batch.len() >= BATCH_BYTES || matches!(line.record, Record::End { .. }) {
            self.bytes += self.batch.len();
            self.compressed.write_all(&self.batch)?;
            self.batch.clear();
        }
        Ok(())
    }

    fn write_page(&mut self, reason: &'static str, status: Option<i32>) -> io::Result<()> {
        self.add(&Line {
            record: Record::End { reason, steps: self.steps, status, memory: memory_map() },
            thread: None,
        })?;
        self.compressed.try_finish()?;
        let (before, after) = crate::page::parts();
        let payload = base64::engine::general_purpose::STANDARD.encode(self.compressed.get_ref());
        let mut draft = draft_beside(&self.path)?;
        for part in [before, payload, after] {
            draft.as_file_mut().write_all(part.as_bytes())?;
        }
        draft.persist(&self.path).map(drop).map_err(|failure| failure.error)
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
        let is_step = matches!(line.record, Record::Step { .. });
        let too_long = is_step && self.steps == self.limit;
        let too_large = self.bytes > MAX_BYTES;
        if !too_long && !too_large {
            self.steps += u64::from(is_step);
            return self.add(line).map(|()| true);
        }
        self.write_page("limit", None)?;
        let why = if too_long { "--record-limit".to_owned() } else { format!("{} MiB of events", MAX_BYTES >> 20) };
        let steps = self.steps;
        let path = printable(&self.path.to_string_lossy());
        runtime::report(format_args!(
            "cortado: the recording stopped after {steps} steps ({why}) and is in {path}; the program runs on"
        ));
        Ok(false)
    }

    fn finish(&mut self, status: i32) -> io::Result<()> {
        self.write_page("exit", Some(status))
    }

    fn is_replay(&self) -> bool {
        true
    }

    fn name(&self) -> String {
        format!("the page {}", self.path.display())
    }
}
