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
use std::sync::OnceLock;
use std::time::Duration;

use format::Counter;
use parking_lot::{Mutex, MutexGuard};
use runtime::flags::Flag;
use runtime::{os, threads};

use crate::VmMonitoring;

const FOLDER_PREFIX: &str = "hsperfdata_";
const INTERVAL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(crate) struct Counters(OnceLock<Mutex<Option<Published>>>);

struct Published {
    path: PathBuf,
    /// It is locked for as long as the process lives.
    file: File,
    /// They follow those that change, so that adding one moves no other.
    constants: Vec<Counter>,
}

impl Counters {
    fn are_wanted() -> bool {
        Flag::UsePerfData.is_on() && !Flag::PerfDisableSharedMem.is_on()
    }

    /// The first to ask makes the file. As on HotSpot, a process that cannot have it goes without.
    fn published(&self) -> MutexGuard<'_, Option<Published>> {
        self.0.get_or_init(|| Mutex::new(Counters::are_wanted().then(Published::create).and_then(Result::ok))).lock()
    }

    /// The JDK has booted. The program does not wait for the file.
    pub(crate) fn start(&self) {
        if Counters::are_wanted()
            && threads::spawn_os_thread("Counters", 0, || VmMonitoring::get().counters.serve()).is_err()
        {
            self.finish();
        }
    }

    fn serve(&self) {
        let Some(folder) = self.published().as_ref().map(|published| published.path.with_file_name("")) else { return };
        std::thread::sleep(INTERVAL);
        remove_stale_files(&folder);
        while self.published().as_ref().map(Published::write).is_some() {
            std::thread::sleep(INTERVAL);
        }
    }

    /// For a constant of the JDK's, such as the address of its JMX agent.
    fn add(&self, counter: Counter) {
        if let Some(published) = &mut *self.published() {
            published.constants.push(counter);
            let _ = published.write();
        }
    }

    pub(crate) fn finish(&self) {
        if let Some(published) = self.0.get_or_init(Mutex::default).lock().take() {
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
