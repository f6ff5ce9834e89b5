//! The saved boot: a VM that has built the module graph and has linked its first lambdas, which a run maps and goes on from.

mod ahead;
mod background;
mod file;
mod saving;

use std::ffi::CStr;
use std::io::IsTerminal;

pub use ahead::UseLister;
pub use background::SaveLater;
pub use file::{discard, find};
use natives::{Jdk, Launch, Main, TEMPORARY_FOLDER, shapes_the_boot};
use runtime::flags::{Flag, Flags};
pub use saving::Saver;

use crate::key::{Key, KeyBuilder};

/// The saved objects would be a noticeable part of a smaller heap.
const SMALLEST_HEAP: usize = 32 << 20;
/// With these the boot reads files that may have changed.
const OF_MODULE_PATHS: [&str; 2] = ["jdk.module.path", "jdk.module.upgrade.path"];
/// They change how objects are laid out, or what the boot makes.
const FLAGS_OF_THE_BOOT: [Flag; 4] =
    [Flag::EnableContended, Flag::RestrictContended, Flag::ContendedPaddingWidth, Flag::AutoBoxCacheMax];

/// What a run is started with.
pub struct Run<'a> {
    pub jdk: &'a Jdk,
    /// What all of its keys begin with. `None` if the JDK's files cannot be read.
    pub base: Option<KeyBuilder>,
    pub launch: &'a Launch,
    pub flags: &'a Flags,
    pub options: &'a runtime::Options,
    pub compiles: bool,
    pub explains_compiling: bool,
}

impl Run<'_> {
    /// The key of the boot that suits it. The error says why none can.
    pub fn boot_key(&self) -> Result<Key, &'static str> {
        let Run { jdk, launch, flags, options, compiles, .. } = *self;
        let has_property = |wanted: &str| launch.properties.iter().any(|(name, _)| name == wanted);
        if !launch.agents.is_empty() {
            return Err("an agent has to see it");
        }
        if !launch.boot_class_path.is_empty()
            || !launch.patches.is_empty()
            || OF_MODULE_PATHS.into_iter().any(has_property)
        {
            return Err("it reads a module path, a patch or the boot class path");
        }
        if launch.assertions.may_reach_the_jdk() || FLAGS_OF_THE_BOOT.iter().any(|&flag| flags.is_given(flag)) {
            return Err("the options change the JDK's own classes");
        }
        if options.heap.max_bytes < SMALLEST_HEAP {
            return Err("the heap is below 32 MiB");
        }
        let mut key = self.base.clone().ok_or("the JDK's files cannot be read")?;
        key.add((jdk.java_home(), compiles, options.hot_calls, launch.enable_preview));
        for property in launch.properties.iter().filter(|(name, _)| shapes_the_boot(&name.to_string_lossy())) {
            key.add(property);
        }
        key.add((has_property(TEMPORARY_FOLDER), main_module(launch), locale(), terminals(jdk)));
        Ok(key.finish())
    }
}

/// Whether a boot is saved with this property. Any other is left to each run.
pub fn is_given_to_saver(property: &str) -> bool {
    shapes_the_boot(property) || property == TEMPORARY_FOLDER
}

fn main_module(launch: &Launch) -> Option<String> {
    let Main::Module(name) = &launch.main else { return None };
    name.to_string_lossy().split('/').next().map(str::to_owned)
}

/// What libjava takes the language and the encoding from. It sets the same locale itself.
fn locale() -> String {
    // SAFETY: no other thread has started, and both answers are terminated. Only setting a locale can fail.
    unsafe {
        libc::setlocale(libc::LC_ALL, c"".as_ptr());
        let parts = [libc::setlocale(libc::LC_ALL, std::ptr::null()), libc::nl_langinfo(libc::CODESET)];
        parts.map(|part| CStr::from_ptr(part).to_string_lossy()).join(" ")
    }
}

/// Whether standard output and error are terminals, on a JDK that gives those an encoding of their own.
fn terminals(jdk: &Jdk) -> [bool; 2] {
    [std::io::stdout().is_terminal(), std::io::stderr().is_terminal()]
        .map(|is_terminal| is_terminal && jdk.feature() == 17)
}
