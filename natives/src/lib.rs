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
mod boot_path;
mod checksums;
mod foreign;
mod groups;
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
pub use jni::invocation::{JavaVm, hand_over};
pub use launch::{Launch, Main, Report};
pub use launcher::{run, start};
use library::Library;
use runtime::release::Release;
use runtime::{BootClass, JavaResult, MethodId, NativeFn, Natives, Thread};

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
    boot_path: boot_path::BootPath,
    started: Instant,
}

static INSTALLATION: OnceLock<Installation> = OnceLock::new();

fn installation() -> &'static Installation {
    INSTALLATION.get().expect("the VM was made with `JdkNatives`")
}

/// Whether the process has begun to make its one VM.
pub fn is_installed() -> bool {
    INSTALLATION.get().is_some()
}

impl JdkNatives {
    /// Opens the JDK's image and its core library. A process has one VM, so only the first `launch` counts.
    pub fn new(jdk: Jdk, launch: &Launch) -> Result<JdkNatives, JdkError> {
        let started = Instant::now();
        let image = Image::open(&jdk)?;
        let file = jdk.lib("libjava.so");
        let libjava = Library::open(&file).map_err(|reason| JdkError::Damaged { file, reason })?;
        let boot_path = boot_path::BootPath::open(launch);
        INSTALLATION.get_or_init(|| Installation { jdk, libjava, launch: launch.clone(), boot_path, started });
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

    fn read_boot_class(&self, name: &[u8], module: Option<&str>) -> Option<BootClass> {
        installation().boot_path.read(&self.image, name, module)
    }

    fn link(&self, _: &Thread, method: MethodId) -> JavaResult<NativeFn> {
        let Some(function) = self.linker.find(method) else { return Ok(jni::call_library_method) };
        if let Some(pure) = lang::math::pure_function(method) {
            method.library_function.store(pure, std::sync::atomic::Ordering::Release);
        }
        Ok(function)
    }

    fn jni_functions(&self) -> *const c_void {
        jni::functions()
    }
}
