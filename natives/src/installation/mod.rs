//! The installed JDK, and what the command line asks of it. All of this is settled before the VM exists.

pub(crate) mod assertions;
mod boot_path;
mod image;
mod jdk;
mod launch;
mod library;

use std::sync::OnceLock;
use std::time::Instant;

pub use assertions::Assertions;
use boot_path::BootPath;
pub use boot_path::is_jar;
pub use image::Image;
pub use jdk::{Jdk, JdkError};
pub use launch::{Agent, Launch, Main, Report};
pub use library::Library;

/// The JDK, and how the VM was launched on it.
pub struct Installation {
    pub launch: Launch,
    pub started: Instant,
    pub jdk: Jdk,
    image: OnceLock<Image>,
    pub(crate) libjava: Library,
    pub(crate) boot_path: BootPath,
}

impl Installation {
    /// Has the boot loader search a folder or a jar after all others.
    pub fn append_to_boot_path(&self, path: &std::path::Path) {
        self.boot_path.append(path);
    }

    /// A run that resumes a saved boot may never need it.
    pub(crate) fn image(&self) -> &Image {
        self.image
            .get_or_init(|| Image::open(&self.jdk).unwrap_or_else(|error| runtime::fatal(format_args!("{error}"))))
    }

    /// Opens the JDK's core library.
    pub(crate) fn open(jdk: Jdk, launch: &Launch) -> Result<Installation, JdkError> {
        let started = Instant::now();
        let image = if launch.boot_afresh.is_some() { OnceLock::new() } else { Image::open(&jdk)?.into() };
        let file = jdk.lib("libjava.so");
        let libjava = Library::open(&file).map_err(|reason| JdkError::Damaged { file, reason })?;
        Ok(Installation { launch: launch.clone(), started, jdk, image, libjava, boot_path: BootPath::open(launch) })
    }
}
