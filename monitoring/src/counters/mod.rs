//! The file `/tmp/hsperfdata_USER/PID`, in which `jps` finds a process and `jstat` reads its counters.
//!
//! Tools map it. The VM does not, so a slow or full disk holds up nothing but one thread of its own, which writes the
//! whole file again ten times a second.

mod format;
pub(crate) mod perf;
mod values;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use format::Counter;
use parking_lot::Mutex;
use runtime::flags::Flag;
use runtime::{os, threads};

use crate::VmMonitoring;

const FOLDER_PREFIX: &str = "hsperfdata_";
const INTERVAL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(crate) struct Counters(Mutex<Option<Published>>);

struct Published {
    path: PathBuf,
    /// It is locked for as long as the process lives.
    file: File,
    /// They follow those that change, so that adding one moves no other.
    constants: Vec<Counter>,
}

impl Counters {
    /// The JDK has booted. As on HotSpot, a process that cannot have the file goes without.
    pub(crate) fn start(&self) {
        if !Flag::UsePerfData.is_on() || Flag::PerfDisableSharedMem.is_on() {
            return;
        }
        let Ok(published) = Published::create() else { return };
        let folder = published.path.with_file_name("");
        *self.0.lock() = Some(published);
        if threads::spawn_os_thread("Counters", 0, move || VmMonitoring::get().counters.serve(&folder)).is_err() {
            self.finish();
        }
    }

    fn serve(&self, folder: &Path) {
        std::thread::sleep(INTERVAL);
        remove_stale_files(folder);
        while self.0.lock().as_ref().map(Published::write).is_some() {
            std::thread::sleep(INTERVAL);
        }
    }

    /// For a constant of the JDK's, such as the address of its JMX agent.
    fn add(&self, counter: Counter) {
        if let Some(published) = &mut *self.0.lock() {
            published.constants.push(counter);
            let _ = published.write();
        }
    }

    pub(crate) fn finish(&self) {
        if let Some(published) = self.0.lock().take() {
            let _ = fs::remove_file(published.path);
        }
    }
}

impl Published {
    fn create() -> io::Result<Published> {
        let user = os::user_name().ok_or(io::ErrorKind::NotFound)?;
        let folder = Path::new("/tmp").join(OsString::from_iter([FOLDER_PREFIX.into(), user]));
        os::make_own_folder(&folder, 0o755)?;
        let path = folder.join(std::process::id().to_string());
        let file = File::options().write(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW).open(&path)?;
        // A process in another container may have the same id, and share the folder.
        file.try_lock()?;
        if file.metadata()?.len() > 0 {
            file.set_len(0)?;
        }
        file.set_len(format::FILE_BYTES as u64)?;
        let published = Published { path, file, constants: values::constants() };
        published.write().inspect_err(|_| _ = fs::remove_file(&published.path))?;
        Ok(published)
    }

    fn write(&self) -> io::Result<()> {
        let bytes = format::encode(values::variables().iter().chain(&self.constants));
        // The prologue counts the entries, so those come first.
        let (prologue, entries) = bytes.split_at(format::PROLOGUE_BYTES);
        self.file.write_all_at(entries, format::PROLOGUE_BYTES as u64)?;
        self.file.write_all_at(prologue, 0)
    }
}

/// Those of processes that were killed.
fn remove_stale_files(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_numbered = entry.file_name().to_str().is_some_and(|name| name.parse::<u32>().is_ok());
        let is_gone = is_numbered && !Path::new("/proc").join(entry.file_name()).exists();
        let is_file = entry.file_type().is_ok_and(|sort| sort.is_file());
        if is_gone && is_file && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok()) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
