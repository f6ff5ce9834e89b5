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
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, fs, io};

use layout::Executable;
use natives::Jdk;
use runtime::os;

/// The made home that this process was started from, and the name of its tool.
pub fn of_process() -> Option<(PathBuf, OsString)> {
    // SAFETY: Linux gives each process the terminated path that it was started by.
    let started_as = unsafe { CStr::from_ptr(libc::getauxval(libc::AT_EXECFN) as *const _) };
    let (started_as, this) = (Path::new(OsStr::from_bytes(started_as.to_bytes())), env::current_exe().ok()?);
    // For a script, that path is the script's.
    let is_this = |_: &_| started_as.canonicalize().is_ok_and(|file| file == this);
    Jdk::made_home_of(started_as).filter(is_this).or_else(|| Jdk::made_home_of(&this))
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
    match find_or_make_own(&jdk) {
        Some(home) => jdk.with_made_home(home),
        None => jdk,
    }
}

/// It is not in the user's cache, since a program that is running needs it.
fn find_or_make_own(jdk: &Jdk) -> Option<PathBuf> {
    let absolute = |variable| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let state = absolute("XDG_STATE_HOME").or_else(|| Some(absolute("HOME")?.join(".local/state")))?;
    // Under `sudo` the variables may be another user's.
    state.ancestors().find_map(|above| above.metadata().ok()).filter(|found| found.uid() == os::user().0)?;
    let homes = state.join("cortado/homes");
    os::make_own_folder(&homes, 0o755).ok()?;

    let this = env::current_exe().ok()?;
    let mut key = DefaultHasher::new();
    (&this, jdk.home(), jdk.version()).hash(&mut key);
    let home = homes.canonicalize().ok()?.join(format!("jdk{}-{:016x}", jdk.feature(), key.finish()));
    // Programs put `java.home` in commands and properties, which could not hold just any name.
    home.to_str().filter(|name| name.is_ascii() && !name.contains([' ', ':']))?;
    let is_whole = || home.join("lib/modules").is_file() && home.join("bin/java").is_file();
    if !is_whole() {
        remove_unusable(&homes);
        // If this fails, another process may have been quicker.
        let _ = layout::build(&home, jdk, Executable::Linked(&this));
        return is_whole().then_some(home);
    }
    Some(home)
}

/// Those whose JDK is gone, or whose executable is. A process of that may be left, unless the home is from before the boot.
fn remove_unusable(homes: &Path) {
    let booted = SystemTime::now() - Duration::from_nanos(os::clocks::read(libc::CLOCK_BOOTTIME).unwrap_or(0) as u64);
    for home in fs::read_dir(homes).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let made = home.metadata().and_then(|it| it.modified());
        let is_abandoned = !home.join("bin/java").exists() && made.is_ok_and(|made| made < booted);
        if Jdk::base_of(&home).is_some_and(|base| is_abandoned || !base.exists()) {
            let _ = fs::remove_dir_all(home);
        }
    }
}
