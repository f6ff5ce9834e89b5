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

use std::any::Any;
use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::time::Instant;

pub use assertions::Assertions;
pub use image::Image;
pub use jdk::{Jdk, JdkError};
pub use jni::invocation::{JavaVm, hand_over};
pub use launch::{Launch, Main, Report};
pub use launcher::{run, start};
use library::Library;
use parking_lot::Mutex;
use runtime::release::Release;
use runtime::{BootClass, JavaResult, MethodId, NativeFn, Natives, Thread};

/// The [`Natives`] of an installed JDK.
pub struct JdkNatives {
    image: Image,
    linker: linker::Linker,
    installation: Installation,
    state: State,
}

/// The JDK, and how the VM was launched on it.
struct Installation {
    jdk: Jdk,
    libjava: Library,
    launch: Launch,
    boot_path: boot_path::BootPath,
    started: Instant,
}

/// What the native methods keep for the class library as it runs.
#[derive(Default)]
struct State {
    groups: OnceLock<groups::Groups>,
    /// Whether a C program has created the VM and has yet to destroy it.
    is_embedded: AtomicBool,
    /// Java code counts in it.
    next_thread_id: AtomicI64,
    /// Makes the search for a clash and the definition one step.
    defining_module: Mutex<()>,
    /// The container's limit, and when it was read.
    processor_quota: Mutex<Option<(Instant, Option<usize>)>>,
    spare_stubs: Mutex<Vec<usize>>,
    memory_beans: management::memory::State,
    notifications: management::notifications::State,
    /// Whether the thread bean tells how long threads have slept. That is always measured.
    tells_contention: AtomicBool,
}

/// The main thread's id is fixed: 1 on JDK 21, and 3 on JDK 25.
const FIRST_FREE_THREAD_ID: i64 = 4;

/// A native method gets no context but its thread, so it finds the rest through the VM.
fn natives() -> &'static JdkNatives {
    (&*runtime::vm().natives as &dyn Any).downcast_ref().expect("the VM was made with `JdkNatives`")
}

fn installation() -> &'static Installation {
    &natives().installation
}

fn state() -> &'static State {
    &natives().state
}

impl JdkNatives {
    /// Opens the JDK's image and its core library.
    pub fn new(jdk: Jdk, launch: &Launch) -> Result<JdkNatives, JdkError> {
        let started = Instant::now();
        let image = Image::open(&jdk)?;
        let file = jdk.lib("libjava.so");
        let libjava = Library::open(&file).map_err(|reason| JdkError::Damaged { file, reason })?;
        let boot_path = boot_path::BootPath::open(launch);
        let installation = Installation { jdk, libjava, launch: launch.clone(), boot_path, started };
        let state = State { next_thread_id: FIRST_FREE_THREAD_ID.into(), ..State::default() };
        Ok(JdkNatives { image, linker: linker::Linker::new(), installation, state })
    }
}

impl Natives for JdkNatives {
    fn release(&self) -> Release {
        self.installation.jdk.release()
    }

    fn previews_are_enabled(&self) -> bool {
        self.installation.launch.enable_preview
    }

    fn read_boot_class(&self, name: &[u8], module: Option<&str>) -> Option<BootClass> {
        self.installation.boot_path.read(&self.image, name, module)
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
