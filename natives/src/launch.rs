//! What to run and how, as the command line gives it.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::Assertions;

/// Text is in the platform's encoding, as the shell passed it.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub main: Main,
    /// The arguments of `main`.
    pub arguments: Vec<OsString>,
    /// `java.class.path`. A [`Main::Jar`] replaces it.
    pub class_path: OsString,
    /// The `-D` options. The last of a name wins, also over the VM's own properties.
    pub properties: Vec<(OsString, OsString)>,
    pub assertions: Assertions,
    /// `--enable-preview`.
    pub enable_preview: bool,
    /// `-XX:MaxDirectMemorySize`; by default, the size of the heap.
    pub max_direct_memory: Option<usize>,
    /// The options that `RuntimeMXBean.getInputArguments` reports.
    pub vm_arguments: Vec<OsString>,
}

/// Where the main method is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Main {
    /// A binary name.
    Class(OsString),
    /// A jar whose manifest names the class.
    Jar(PathBuf),
    /// `module` or `module/class`.
    Module(OsString),
}

impl Default for Main {
    fn default() -> Main {
        Main::Class(OsString::new())
    }
}

impl Main {
    /// What the user typed.
    pub(crate) fn text(&self) -> &std::ffi::OsStr {
        match self {
            Main::Class(name) | Main::Module(name) => name,
            Main::Jar(path) => path.as_os_str(),
        }
    }
}
