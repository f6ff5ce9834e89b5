//! Class files in a jar. No entry is inflated past the size that the jar declares for it.

use std::fs::File;
use std::io::{BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use chrono::NaiveDate;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use zip::{ExtraField, ZipArchive};

use super::source::{self, Source};

/// How many times its own size the classes of a jar may have, beyond the size of the largest class.
const MAX_INFLATION: u64 = 100;

/// What Java escapes in the path of a `file:` URL.
const NOT_IN_URLS: &AsciiSet = &{
    let mut set = CONTROLS.add(b' ');
    let mut bytes = b"\"#%<>?[\\]^`{|}".as_slice();
    while let [byte, rest @ ..] = bytes {
        set = set.add(*byte);
        bytes = rest;
    }
    set
};

pub struct Jar {
    path: PathBuf,
    url: String,
    size: u64,
    archive: ZipArchive<BufReader<File>>,
}

impl Jar {
    /// Whether a file is named as an archive of classes is.
    pub fn is_name_of_one(path: &Path) -> bool {
        let extension = path.extension().unwrap_or_default();
        ["jar", "zip", "war", "jmod"].iter().any(|known| extension.eq_ignore_ascii_case(known))
    }

    pub fn open(path: &Path) -> Result<Jar, String> {
        let opened = File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
        let (size, file) = opened.map_err(|error| format!("{}: {error}", path.display()))?;
        let archive = ZipArchive::new(BufReader::new(file));
        let archive = archive.map_err(|error| format!("{}: not a jar: {error}", path.display()))?;
        // Java leaves out a URL's empty authority when it has to simplify the path.
        let has_dots = path.as_os_str().as_bytes().split(|&byte| byte == b'/').any(|part| matches!(part, b"." | b".."));
        let normal = source::normalize(path);
        let encoded = percent_encode(normal.as_os_str().as_bytes(), NOT_IN_URLS);
        let url = format!("jar:file:{}{encoded}", if has_dots { "" } else { "//" });
        Ok(Jar { path: path.to_owned(), url, size, archive })
    }

    /// Every class file, in the jar's order.
    pub fn classes(mut self) -> Result<impl ExactSizeIterator<Item = Result<Source, String>>, String> {
        let entries = (0..self.archive.len()).filter_map(|index| {
            let entry = self.archive.by_index_data(index).ok()?;
            entry.name_raw().ends_with(b".class").then(|| (index, entry.size()))
        });
        let entries: Vec<_> = entries.collect();
        let total = entries.iter().fold(0, |total: u64, &(_, size)| total.saturating_add(size));
        if total > self.size.saturating_mul(MAX_INFLATION).saturating_add(source::MAX_SIZE) {
            let jar = self.path.display();
            return Err(format!("{jar}: its classes inflate to {total} bytes, over {MAX_INFLATION} times its size"));
        }
        Ok(entries.into_iter().map(move |(index, _)| self.entry(index)))
    }

    pub fn find(&mut self, name: &str) -> Option<Result<Source, String>> {
        self.archive.index_for_name_raw(name.as_bytes()).map(|index| self.entry(index))
    }

    /// The jars and folders that the manifest's `Class-Path` adds.
    pub fn class_path(&mut self) -> Vec<PathBuf> {
        let Some(Ok(manifest)) = self.find("META-INF/MANIFEST.MF") else { return Vec::new() };
        let unfolded = String::from_utf8_lossy(&manifest.bytes).replace("\r\n", "\n").replace("\n ", "");
        let mut main_section = unfolded.lines().map_while(|line| line.split_once(": "));
        let urls = main_section.find(|(key, _)| key.eq_ignore_ascii_case("Class-Path")).unwrap_or_default().1;
        urls.split_whitespace().map(|url| self.path.with_file_name("").join(path_of_url(url))).collect()
    }

    fn entry(&mut self, index: usize) -> Result<Source, String> {
        let raw_name = self.archive.by_index_data(index).map(|entry| entry.name_raw().to_vec()).unwrap_or_default();
        let inner = String::from_utf8_lossy(&raw_name);
        let name = format!("{}!/{inner}", self.path.display());
        let mut entry = self.archive.by_index(index).map_err(|error| format!("{name}: {error}"))?;

        let exact_time = entry.extra_data_fields().find_map(|field| match field {
            ExtraField::ExtendedTimestamp(times) => times.mod_time(),
            _ => None,
        });
        let modified = exact_time.and_then(|seconds| source::local_date(seconds.into())).or_else(|| {
            let time = entry.last_modified()?;
            NaiveDate::from_ymd_opt(time.year().into(), time.month().into(), time.day().into())
        });

        let size = entry.size();
        let read = source::check_size(size).and_then(|()| source::read_all(entry.by_ref().take(size + 1)));
        match read.map_err(|reason| format!("{name}: {reason}"))? {
            bytes if bytes.len() as u64 != size => Err(format!("{name}: not of the size that the jar declares")),
            bytes => Ok(Source { bytes, name, address: format!("{}!/{inner}", self.url), modified }),
        }
    }
}

/// The path in a `file:` URL, or in a relative one.
pub fn path_of_url(url: &str) -> PathBuf {
    let path = url.strip_prefix("file://").or_else(|| url.strip_prefix("file:")).unwrap_or(url);
    std::ffi::OsStr::from_bytes(&percent_decode_str(path).collect::<Vec<u8>>()).into()
}
