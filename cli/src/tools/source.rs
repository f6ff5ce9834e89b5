//! The bytes of one class file, with where they came from. Errors are lines for the user.

use std::fs::File;
use std::io::Read;
use std::path::{self, Component, Path, PathBuf};

use chrono::{DateTime, Local, NaiveDate};
use classfile::{ClassFile, ErrorKind};

/// The largest file that the tools read. The largest classes that compilers make have a few MiB.
pub const MAX_SIZE: u64 = 64 << 20;

pub struct Source {
    pub bytes: Vec<u8>,
    /// What messages call it.
    pub name: String,
    /// What `javap` calls it: an absolute path or a URL.
    pub address: String,
    pub modified: Option<NaiveDate>,
}

impl Source {
    pub fn file(path: &Path) -> Result<Source, String> {
        let name = path.display().to_string();
        let file = File::open(path).map_err(|error| format!("{name}: {error}"))?;
        let bytes = read_all(file).map_err(|reason| format!("{name}: {reason}"))?;
        Ok(Source { bytes, name, address: normalize(path).display().to_string(), modified: date_of(path) })
    }

    pub fn parse(&self) -> Result<ClassFile<'_>, String> {
        ClassFile::parse(&self.bytes).map_err(|error| self.damaged(&error))
    }

    pub fn damaged(&self, error: &classfile::Error) -> String {
        let is_foreign = matches!(error.kind(), ErrorKind::Magic(_)) || self.bytes.len() < 4;
        format!("{}: {} {error}", self.name, if is_foreign { "not a class file:" } else { "damaged" })
    }
}

/// Reads to the end, unless that is more than [`MAX_SIZE`] away.
pub fn read_all(reader: impl Read) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    reader.take(MAX_SIZE + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    check_size(bytes.len() as u64).map(|()| bytes)
}

pub fn check_size(size: u64) -> Result<(), String> {
    if size > MAX_SIZE { Err(format!("larger than the limit of {} MiB", MAX_SIZE >> 20)) } else { Ok(()) }
}

/// The local date on which a file last changed.
pub fn date_of(path: &Path) -> Option<NaiveDate> {
    let since_epoch = path.metadata().ok()?.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?;
    local_date(since_epoch.as_secs().try_into().ok()?)
}

pub fn local_date(unix_seconds: i64) -> Option<NaiveDate> {
    Some(DateTime::from_timestamp(unix_seconds, 0)?.with_timezone(&Local).date_naive())
}

/// An absolute path without `.` and `..`, whose symbolic links are left as they are.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path::absolute(path).unwrap_or_else(|_| path.to_owned()).components() {
        if component == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(component);
        }
    }
    normal
}
