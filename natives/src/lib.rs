//! The VM's side of the installed JDK: finding it, booting it, JNI, and the native methods that it leaves to the VM.
//!
//! A native method is found in a `natives!` table if the VM implements it, and otherwise in a library, which is called
//! through JNI. What differs between JDKs is in `releases`. Nothing here knows which engine runs a method.

#[macro_use]
mod arch;
#[macro_use]
mod entry;
#[macro_use]
mod table;

mod absent;
mod assertions;
mod boot;
mod foreign;
mod host;
mod image;
mod invoke;
mod jdk;
mod jni;
mod lang;
mod launch;
mod launcher;
mod library;
mod linker;
mod management;
mod modules;
mod properties;
mod reflection;
mod releases;
mod signals;
mod stack;
mod thread_dump;
mod unsafe_access;

use std::ffi::c_void;
use std::sync::OnceLock;
use std::time::Instant;

pub use assertions::Assertions;
pub use image::Image;
pub use jdk::{Jdk, JdkError};
pub use launch::{Launch, Main};
pub use launcher::run;
use library::Library;
use runtime::release::Release;
use runtime::{JavaResult, MethodId, NativeFn, Natives, Thread};

/// The [`Natives`] of an installed JDK.
pub struct JdkNatives {
    image: Image,
    linker: linker::Linker,
}

/// What native methods need to know, since they get no context but the thread.
struct Installation {
    jdk: Jdk,
    libjava: Library,
    launch: Launch,
    started: Instant,
}

static INSTALLATION: OnceLock<Installation> = OnceLock::new();

fn installation() -> &'static Installation {
    INSTALLATION.get().expect("the VM was made with `JdkNatives`")
}

impl JdkNatives {
    /// Opens the JDK's image and its core library. A process has one VM, so only the first `launch` counts.
    pub fn new(jdk: Jdk, launch: &Launch) -> Result<JdkNatives, JdkError> {
        let started = Instant::now();
        let image = Image::open(&jdk)?;
        let file = jdk.lib("libjava.so");
        let libjava = Library::open(&file).map_err(|reason| JdkError::Damaged { file, reason })?;
        INSTALLATION.get_or_init(|| Installation { jdk, libjava, launch: launch.clone(), started });
        Ok(JdkNatives { image, linker: linker::Linker::new() })
    }
}

impl Natives for JdkNatives {
    fn release(&self) -> Release {
        installation().jdk.release()
    }

    fn previews_are_enabled(&self) -> bool {
        installation().launch.enable_preview
    }

    fn read_boot_class(&self, name: &[u8], module: Option<&str>) -> Option<Vec<u8>> {
        self.image.read(module.unwrap_or("java.base"), &[name, b".class"].concat())
    }

    fn link(&self, _: &Thread, method: MethodId) -> JavaResult<NativeFn> {
        Ok(self.linker.find(method).unwrap_or(jni::call_library_method))
    }

    fn jni_functions(&self) -> *const c_void {
        jni::functions()
    }
}
