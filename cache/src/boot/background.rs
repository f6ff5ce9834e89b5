//! Having a boot saved by another process, which starts as the run that has missed it ends. So no run waits for that, and
//! no program has a child that it did not start.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Once;
use std::time::Duration;

use natives::shapes_the_boot;
use runtime::Thread;
use runtime::events::{Event, Observer};

use super::saving::{BUSY, REFUSED};
use super::{Run, is_given_to_saver, main_module, terminals};
use crate::{Folder, Key};

/// After a failure, as on a full disk, no run tries again for so long.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(600);
/// The mark of a boot that a run has missed.
const MISSED: &str = "missed";
/// Beside properties, the options that a boot's key depends on begin like this.
const OPTIONS_OF_THE_BOOT: [&str; 11] = [
    "--add-",
    "--enable-",
    "--illegal-native-access",
    "--limit-modules",
    "--sun-misc-",
    "-Xint",
    "-Xmixed",
    "-XX:CompileThreshold=",
    "-XX:+StressJit",
    "-XX:-StressJit",
    "-XX:Flags=",
];

pub struct SaveLater {
    folder: Folder,
    key: Key,
    java_home: PathBuf,
    arguments: Vec<OsString>,
    terminals: [bool; 2],
    once: Once,
}

impl SaveLater {
    pub fn new(folder: Folder, key: Key, run: &Run) -> SaveLater {
        let mut arguments = vec!["-Xshare:dump".into()];
        for argument in &run.launch.vm_arguments {
            let text = argument.to_string_lossy();
            let property = text.strip_prefix("-D").and_then(|property| property.split('=').next());
            if property.is_some_and(is_given_to_saver)
                || OPTIONS_OF_THE_BOOT.iter().any(|start| text.starts_with(start))
            {
                arguments.push(argument.clone());
            }
        }
        arguments.extend(main_module(run.launch).map(|module| format!("--module={module}").into()));
        let java_home = run.jdk.java_home().to_owned();
        SaveLater { folder, key, java_home, arguments, terminals: terminals(run.jdk), once: Once::new() }
    }

    fn is_wanted(&self) -> bool {
        let refusal = self.folder.open(&self.key.file_name(REFUSED)).and_then(|(_, metadata)| metadata.modified().ok());
        let is_refused = refusal.is_some_and(|time| time.elapsed().is_ok_and(|age| age < PAUSE_AFTER_FAILURE));
        !is_refused && self.may_recur() && self.folder.touch(BUSY).is_ok_and(|lock| lock.try_lock().is_ok())
    }

    /// A path in a property is often that of a temporary file, so such a boot is saved once a second run has missed it.
    fn may_recur(&self) -> bool {
        let has_path = |argument: &OsString| {
            let text = argument.to_string_lossy();
            let property = text.strip_prefix("-D").and_then(|property| property.split_once('='));
            property.is_some_and(|(name, value)| shapes_the_boot(name) && value.contains('/'))
        };
        let mark = self.key.file_name(MISSED);
        if !self.arguments.iter().any(has_path) || self.folder.open(&mark).is_some() {
            return true;
        }
        let _ = self.folder.touch(&mark);
        self.folder.trim();
        false
    }

    fn start(&self) -> io::Result<()> {
        keep_files_to_ourselves()?;
        let stream = |is_terminal| match is_terminal {
            // Each opening of it is a new terminal, which nobody reads.
            true => File::options().read(true).write(true).open("/dev/ptmx").map(Stdio::from),
            false => Ok(Stdio::null()),
        };
        let mut command = own_command(&self.java_home)?;
        command.args(&self.arguments).stdout(stream(self.terminals[0])?).stderr(stream(self.terminals[1])?);
        let saver = command.process_group(0).spawn()?;
        // SAFETY: it has no precondition.
        unsafe { libc::setpriority(libc::PRIO_PROCESS, saver.id(), 19) };
        // In a container that runs short of memory, it is the first to go.
        fs::write(format!("/proc/{}/oom_score_adj", saver.id()), "1000")
    }
}

impl Observer for SaveLater {
    fn observe(&self, _: &Thread, _: &Event) {}

    fn finish(&self, _: i32) {
        self.once.call_once(|| _ = self.is_wanted() && self.start().is_ok());
    }
}

/// This executable, with no options from the environment, no streams, and no hold on the working folder.
pub(super) fn own_command(java_home: &Path) -> io::Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    for variable in ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "CLASSPATH", "LD_PRELOAD"] {
        command.env_remove(variable);
    }
    command
        .env("JAVA_HOME", java_home)
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    Ok(command)
}

/// The JDK leaves its files and sockets open for children. One that outlives the run must not keep a port or a pipe.
fn keep_files_to_ourselves() -> io::Result<()> {
    for entry in fs::read_dir("/proc/self/fd")? {
        if let Some(number @ 3..) = entry?.file_name().to_str().and_then(|name| name.parse().ok()) {
            // SAFETY: the flag matters only to a child.
            unsafe { libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
    Ok(())
}
