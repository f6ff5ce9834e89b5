//! Finding and reading the source of a class, for the replay.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use classfile::JavaStr;
use encoding_rs::{Encoding, UTF_8};
use runtime::ClassId;

const MAX_BYTES: u64 = 1 << 20;
const USUAL_FOLDERS: [&str; 4] = [".", "src", "src/main/java", "src/test/java"];

#[derive(Clone, Default)]
pub(crate) struct Sources {
    folders: Vec<PathBuf>,
    encoding: Option<&'static Encoding>,
}

/// Why a source that was found is not shown.
pub(super) enum Unreadable {
    TooLarge,
    Encoding(PathBuf, &'static str),
}

impl Sources {
    /// They are joined as in a class path.
    pub(crate) fn add_folders(&mut self, folders: &OsStr) -> Result<(), String> {
        for folder in std::env::split_paths(folders).filter(|folder| !folder.as_os_str().is_empty()) {
            if !folder.is_dir() {
                return Err(format!("--source-path names {}, which is no folder", folder.display()));
            }
            self.folders.push(folder);
        }
        Ok(())
    }

    pub(crate) fn set_encoding(&mut self, name: &OsStr) -> Result<(), String> {
        let unknown =
            || format!("--source-encoding={} names no encoding; try GBK, Shift_JIS or windows-1252", name.display());
        self.encoding = Some(Encoding::for_label_no_replacement(name.as_encoded_bytes()).ok_or_else(unknown)?);
        Ok(())
    }

    pub(crate) fn is_set(&self) -> bool {
        !self.folders.is_empty() || self.encoding.is_some()
    }

    /// One of those that has set it.
    pub(crate) fn option(&self) -> &'static str {
        if self.encoding.is_some() { "--source-encoding" } else { "--source-path" }
    }

    /// A program that is run from its source is looked for there first.
    pub(crate) fn with_program(&self, file: Option<&Path>) -> Sources {
        let folder = file.and_then(Path::parent).map(Path::to_owned);
        Sources { folders: folder.into_iter().chain(self.folders.clone()).collect(), encoding: self.encoding }
    }

    /// `location` is where the class's loader says that it came from.
    pub(super) fn read(
        &self,
        class: ClassId,
        file: &str,
        location: Option<&str>,
    ) -> Result<Option<String>, Unreadable> {
        let Some(path) = self.find(class, file, location) else { return Ok(None) };
        if path.metadata().is_ok_and(|found| found.len() > MAX_BYTES) {
            return Err(Unreadable::TooLarge);
        }
        let Ok(bytes) = std::fs::read(&path) else { return Ok(None) };
        let (text, encoding, has_errors) = self.encoding.unwrap_or(UTF_8).decode(&bytes);
        if has_errors {
            return Err(Unreadable::Encoding(path, encoding.name()));
        }
        Ok(Some(text.replace("\r\n", "\n").replace('\r', "\n")))
    }

    fn find(&self, class: ClassId, file: &str, location: Option<&str>) -> Option<PathBuf> {
        // The name is the class file's claim, and must not put just any file in a page that is passed around.
        let is_source = [".java", ".kt", ".scala", ".groovy", ".clj"].iter().any(|ending| file.ends_with(ending));
        let package = JavaStr::new(class.package.name()).to_str();
        if !is_source || file.contains('/') || package.starts_with('/') {
            return None;
        }
        let mut roots = self.folders.clone();
        // A file of the same name that just lies about is not the JDK's.
        if !class.loader.is_privileged() {
            let own = location.and_then(|url| url.strip_prefix("file:"));
            roots.extend(
                own.map(|path| PathBuf::from(&*percent_encoding::percent_decode_str(path).decode_utf8_lossy())),
            );
            roots.extend(USUAL_FOLDERS.map(PathBuf::from));
        }
        roots.iter().flat_map(|root| [root.join(&*package).join(file), root.join(file)]).find(|path| path.is_file())
    }
}
