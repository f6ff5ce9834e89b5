//! `-Xshare`: whether a run goes on from a [saved boot](cache::boot), saves one, or has nothing to do with the cache.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;

use cache::boot::{self, Run, SaveLater};
use cache::{Folder, Key};
use runtime::events::Observer;
use runtime::saved::SavedVm;

/// Set for a process that has started itself again, and removed before any program could see it.
const IS_SECOND_START: &str = "CORTADO_BOOT_AFRESH";

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Sharing {
    #[default]
    Auto,
    Off,
    Dump,
}

/// The boot that this process has resumed.
static RESUMED: OnceLock<(Folder, Key)> = OnceLock::new();

/// The saved boot that suits `run`. If there could be one and is none, it adds an observer that has one saved.
pub fn find_boot(run: &Run, observers: &mut Vec<Box<dyn Observer>>) -> Option<SavedVm> {
    if env::var_os(IS_SECOND_START).is_some() {
        // SAFETY: no other thread has started.
        unsafe { env::remove_var(IS_SECOND_START) };
        return None;
    }
    let (folder, key) = (Folder::find().ok()?, run.boot_key().ok()?);
    let saved = boot::find(&folder, &key);
    match saved {
        Some(_) => _ = RESUMED.set((folder, key)),
        None => observers.push(Box::new(SaveLater::new(folder, key, run))),
    }
    saved
}

/// Runs the same command again in this process, which has taken in a saved boot that it cannot use. No program has begun.
pub fn boot_afresh() -> ! {
    if let Some((folder, key)) = RESUMED.get() {
        boot::discard(folder, key);
    }
    let arguments: Vec<OsString> = env::args_os().collect();
    let mut command = Command::new(crate::home::path_of_process());
    let error = command.arg0(&arguments[0]).args(&arguments[1..]).env(IS_SECOND_START, "").exec();
    runtime::fatal(format_args!("cannot start again without the cache: {error}; try -Xshare:off"))
}
