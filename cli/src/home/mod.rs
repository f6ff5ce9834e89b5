//! A *made home*: a folder that serves as `JAVA_HOME`, and in which every tool runs on Cortado.
//!
//! ```text
//! cortado-jdk      a link to the installed JDK, by which a made home is known
//! bin/java         this executable, which tells from where it was started what it is to be
//! bin/javac, …     links to `java`
//! lib, conf, …     links into the JDK, which is never changed
//! ```
//!
//! `cortado --make-home` makes one for the user. Plain `cortado` keeps a small one of its own, to show as `java.home`.

mod layout;
pub mod tools;

use std::ffi::{CStr, OsStr, OsString};
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use layout::Executable;
use natives::Jdk;
use runtime::os;

/// The made home that this process was started from, and the name of its tool.
pub fn of_process() -> Option<(PathBuf, OsString)> {
    Jdk::made_home_of(&path_of_process()).or_else(|| Jdk::made_home_of(&env::current_exe().ok()?))
}

/// The path by which this executable was started.
pub fn path_of_process() -> PathBuf {
    // SAFETY: Linux gives each process the terminated path that it was started by.
    let started_as = unsafe { CStr::from_ptr(libc::getauxval(libc::AT_EXECFN) as *const _) };
    let started_as = Path::new(OsStr::from_bytes(started_as.to_bytes()));
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    // For a script, that path is the script's.
    let this = Path::new("/proc/self/exe");
    if identity(started_as) == identity(this) { started_as.to_owned() } else { this.to_owned() }
}

/// `cortado --make-home`. It gives what to tell the user, and so does the error.
pub fn make(folder: &Path) -> Result<String, String> {
    let jdk = Jdk::find().map_err(|error| error.to_string())?;
    let problem = |error: io::Error| format!("cannot make a home in {}: {}", folder.display(), os::describe(&error));
    let folder = folder.canonicalize().or_else(|_| std::path::absolute(folder)).map_err(problem)?;
    let existing = folder.ancestors().find_map(|above| above.canonicalize().ok());
    if existing.is_some_and(|above| above.starts_with(jdk.home())) {
        return Err(format!(
            "{} is inside the JDK, which is not to be changed; choose another folder",
            folder.display()
        ));
    }
    if let Some(stranger) = layout::find_stranger(&folder).map_err(problem)? {
        return Err(format!(
            "{} is no part of a home that Cortado has made; choose a new or empty folder",
            stranger.display()
        ));
    }
    let this = env::current_exe().map_err(problem)?;
    let library = ["../lib/libjvm.so", "../lib/server/libjvm.so", "libjvm.so"].map(|path| this.with_file_name(path));
    // Under a JDK's `lib/server` it is HotSpot.
    let is_in_jdk = this.with_file_name("../lib/modules").is_file() && Jdk::made_home_of(&this).is_none();
    let is_ours = |path: &&PathBuf| path.is_file() && !is_in_jdk;
    let library = library.iter().find(is_ours).map(PathBuf::as_path);
    layout::build(&folder, &jdk, Executable::Copied { this: &this, library }).map_err(problem)?;
    let mut text = format!(
        "Made a home on the JDK in {}. To use it, set JAVA_HOME to\n{}\n",
        jdk.home().display(),
        folder.display()
    );
    if library.is_none() {
        text += "It has no lib/server/libjvm.so, which only programs that embed a VM need; the archive has that.\n";
    }
    Ok(text)
}

/// `jdk` with this executable's own made home, if there is a place for that.
pub fn with_own_home(jdk: Jdk) -> Jdk {
    if jdk.has_made_home() {
        return jdk;
    }
    // It is not in the user's cache, since a program that is running needs it.
    let state = os::user_folder("XDG_STATE_HOME", ".local/state").filter(|state| os::is_in_own_folder(state));
    let places =
        [state.map(|state| state.join("cortado/homes")), Some(format!("/var/tmp/cortado-{}", os::user().0).into())];
    match places.into_iter().flatten().find_map(|homes| find_or_make_own(&homes, &jdk)) {
        Some(home) => jdk.with_made_home(home),
        None => jdk,
    }
}

fn find_or_make_own(homes: &Path, jdk: &Jdk) -> Option<PathBuf> {
    // Programs put `java.home` in commands without quotes, and under some locales the JDK can name only ASCII.
    homes.to_str().filter(|name| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/.-_".contains(&byte)))?;
    os::make_own_folder(homes, 0o755).ok()?;
    let this = env::current_exe().ok()?;
    let mut key = DefaultHasher::new();
    (&this, jdk.home(), jdk.version()).hash(&mut key);
    let home = homes.join(format!("jdk{}-{:016x}", jdk.feature(), key.finish()));
    if !is_whole(&home) {
        remove_unusable(homes);
        // If this fails, another process may have been quicker.
        let _ = layout::build(&home, jdk, Executable::Linked(&this));
    }
    // While it is locked, neither another process nor the system clears it away.
    let folder = File::open(&home).ok().filter(|folder| folder.lock_shared().is_ok() && is_whole(&home))?;
    std::mem::forget(folder);
    Some(home)
}

fn is_whole(home: &Path) -> bool {
    home.join("lib/modules").is_file() && home.join("bin/java").is_file()
}

/// Those whose JDK or executable is gone, and that no process has. One that is being built has a suffix.
fn remove_unusable(homes: &Path) {
    for home in fs::read_dir(homes).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if home.extension().is_none()
            && !is_whole(&home)
            && let Ok(folder) = File::open(&home)
            && folder.try_lock().is_ok()
        {
            let _ = fs::remove_dir_all(home);
        }
    }
}
