//! The cache's folder, which only its user can read or write.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use runtime::os;

/// The files that have gone unused for longest make room beyond this.
const MOST_BYTES: u64 = 512 << 20;
const MOST_FILES: usize = 1000;
/// It begins the name of what is still being written.
const DRAFT: &str = "draft-";
/// A draft of this age is that of a process which was killed.
const LONGEST_WRITING: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Folder(PathBuf);

impl Folder {
    /// `cortado` in the user's cache folder. It need not exist. The error is for the user.
    pub fn find() -> Result<Folder, String> {
        let caches = os::user_folder("XDG_CACHE_HOME", ".cache");
        let folder = caches.ok_or("neither XDG_CACHE_HOME nor HOME names a folder")?.join("cortado");
        let is_usable = match folder.symlink_metadata() {
            Ok(found) => found.is_dir() && is_private(&found),
            Err(_) => os::is_in_own_folder(&folder),
        };
        if is_usable { Ok(Folder(folder)) } else { Err(format!("{} is not this user's alone", folder.display())) }
    }

    /// A message for the user.
    pub(crate) fn cannot_write(&self, error: io::Error) -> String {
        format!("cannot write to {}: {}", self.0.display(), os::describe(&error))
    }

    pub(crate) fn make(&self) -> io::Result<()> {
        os::make_own_folder(&self.0, 0o700)
    }

    /// `None` unless it is a plain file that no other user can have written.
    pub(crate) fn open(&self, name: &str) -> Option<(File, Metadata)> {
        let file = File::options()
            .read(true)
            .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
            .open(self.0.join(name))
            .ok()?;
        let metadata = file.metadata().ok().filter(|metadata| metadata.is_file() && is_private(metadata))?;
        Some((file, metadata))
    }

    /// An empty file, which is made if need be, for a lock or a mark.
    pub(crate) fn touch(&self, name: &str) -> io::Result<File> {
        self.make()?;
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        File::options().append(true).create(true).mode(0o600).custom_flags(flags).open(self.0.join(name))
    }

    /// Others see the whole file or the one before it, whatever happens meanwhile.
    pub(crate) fn write(&self, name: &str, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
        self.make()?;
        let mut draft = tempfile::Builder::new().prefix(DRAFT).tempfile_in(&self.0)?;
        fill(draft.as_file_mut())?;
        draft.persist(self.0.join(name))?;
        Ok(())
    }

    pub(crate) fn make_scratch_folder(&self) -> io::Result<tempfile::TempDir> {
        self.make()?;
        tempfile::Builder::new().prefix(DRAFT).tempdir_in(&self.0)
    }

    pub(crate) fn remove(&self, name: &str) {
        let _ = fs::remove_file(self.0.join(name));
    }

    /// Keeps the folder within its bounds. A run that has a file mapped does not notice its removal.
    pub(crate) fn trim(&self) {
        self.trim_to(MOST_BYTES, MOST_FILES);
    }

    fn trim_to(&self, most_bytes: u64, most_files: usize) {
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.0).into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            let used = [metadata.accessed(), metadata.modified()]
                .into_iter()
                .flatten()
                .max()
                .unwrap_or(SystemTime::UNIX_EPOCH);
            if !entry.file_name().to_string_lossy().starts_with(DRAFT) {
                files.push((used, metadata.len(), entry.path()));
            } else if metadata.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > LONGEST_WRITING)) {
                let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
            }
        }
        files.sort_unstable();
        let mut total = 0;
        for (count, (_, bytes, path)) in files.iter().rev().enumerate() {
            total += bytes;
            if total > most_bytes || count >= most_files {
                let _ = fs::remove_file(path);
            }
        }
    }
}

fn is_private(metadata: &Metadata) -> bool {
    metadata.uid() == os::user().0 && metadata.mode() & 0o022 == 0
}

#[cfg(test)]
mod tests {
    use std::fs::FileTimes;
    use std::io::Write;

    use super::*;

    fn names(folder: &Folder) -> Vec<String> {
        let mut names =
            Vec::from_iter(fs::read_dir(&folder.0).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()));
        names.sort();
        names
    }

    fn add(folder: &Folder, name: &str, bytes: usize, minutes_ago: u64) {
        let time = SystemTime::now() - Duration::from_secs(60 * minutes_ago);
        let fill = |file: &mut File| {
            file.write_all(&vec![0; bytes])?;
            file.set_times(FileTimes::new().set_accessed(time).set_modified(time))
        };
        folder.write(name, fill).unwrap();
    }

    #[test]
    fn what_has_gone_unused_for_longest_makes_room() {
        let parent = tempfile::tempdir().unwrap();
        let folder = Folder(parent.path().join("cortado"));
        for (name, minutes_ago) in [("a", 30), ("b", 10), ("c", 20), ("draft-killed", 60), ("draft-busy", 1)] {
            add(&folder, name, 100, minutes_ago);
        }
        folder.trim_to(250, 10);
        assert_eq!(names(&folder), ["b", "c", "draft-busy"]);
        folder.trim_to(250, 1);
        assert_eq!(names(&folder), ["b", "draft-busy"]);
    }

    #[test]
    fn a_write_that_fails_leaves_the_file_as_it_was() {
        let parent = tempfile::tempdir().unwrap();
        let folder = Folder(parent.path().join("cortado"));
        add(&folder, "a", 100, 0);
        let fill_the_disk = |file: &mut File| file.write_all(b"half").and(Err(io::ErrorKind::StorageFull.into()));
        assert!(folder.write("a", fill_the_disk).is_err());
        assert_eq!((names(&folder), folder.open("a").unwrap().1.len()), (vec!["a".to_owned()], 100));
    }
}
