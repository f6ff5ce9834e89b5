//! What to run and how, as the command line gives it.

use std::ffi::OsString;
use std::path::PathBuf;

use super::Assertions;

/// Text is in the platform's encoding, as the shell passed it.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub main: Main,
    /// The arguments of `main`.
    pub arguments: Vec<OsString>,
    /// What to print once the JDK has booted.
    pub reports: Vec<Report>,
    /// Whether to stop once the main class is loaded.
    pub dry_run: bool,
    /// `java.class.path`. A [`Main::Jar`] replaces it.
    pub class_path: OsString,
    /// The paths of `-Xbootclasspath/a`.
    pub boot_class_path: Vec<OsString>,
    /// Each `--patch-module`: the module, and its path.
    pub patches: Vec<(String, OsString)>,
    /// The `-D` options. The last of a name wins, but not over what the VM says of itself.
    pub properties: Vec<(OsString, OsString)>,
    pub assertions: Assertions,
    /// `--enable-preview`.
    pub enable_preview: bool,
    /// What a program that embeds the VM wants called in place of `exit`.
    pub exit_hook: Option<extern "C" fn(i32)>,
    /// What starts the process again, if a saved boot turns out not to suit it.
    pub boot_afresh: Option<fn() -> !>,
    /// The options that `RuntimeMXBean.getInputArguments` reports.
    pub vm_arguments: Vec<OsString>,
    /// In the order in which they start.
    pub agents: Vec<Agent>,
    /// The words of the file that `-XX:Flags` names.
    pub file_flags: Vec<OsString>,
}

/// A library that uses the tool interface.
#[derive(Clone, Debug, Default)]
pub struct Agent {
    /// A path, or a name such as `jdwp`.
    pub library: OsString,
    pub is_path: bool,
    pub options: Option<OsString>,
}

/// Where the main method is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Main {
    /// There is none, or the program that embeds the VM calls it.
    #[default]
    None,
    /// A binary name.
    Class(OsString),
    /// A jar whose manifest names the class.
    Jar(PathBuf),
    /// `module` or `module/class`.
    Module(OsString),
    /// A source file, which the JDK's compiler runs.
    Source(PathBuf),
}

/// Something that the JDK's launcher classes can print.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Report {
    /// The whole `-XshowSettings` option.
    Settings(OsString),
    ResolvedModules,
    ObservableModules,
    Module(OsString),
    /// The boot itself looks for these.
    ModuleFaults,
    /// In the JDK's own words.
    Version {
        to_stderr: bool,
    },
}

impl Report {
    /// Whether it is printed in place of running a program.
    pub fn ends_the_run(&self) -> bool {
        !matches!(self, Report::Settings(_) | Report::ResolvedModules | Report::Version { .. })
    }
}
