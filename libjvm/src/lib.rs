//! `libjvm.so`: the functions through which the JDK's launchers, and C programs, create the VM.
//!
//! All else that the library exports is defined in `natives` and `monitoring`, and the VM is wired together by `cli`.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use natives::Launch;
use natives::jni::{self, JavaVm, versions};
use runtime::release::Release;

const OK: i32 = 0;
const ERROR: i32 = -1;
const BAD_VERSION: i32 = -3;
const EXISTS: i32 = -5;

const VERSION_1_1: i32 = 0x1_0001;
const VERSION_1_2: i32 = 0x1_0002;

/// A `JavaVMInitArgs`.
#[repr(C)]
struct InitArguments {
    version: i32,
    count: i32,
    options: *const VmOption,
    ignore_unrecognized: u8,
}

/// A `JavaVMOption`. Only the hooks have extra information; the one that is called has this type.
#[repr(C)]
struct VmOption {
    text: *const c_char,
    hook: Option<extern "C" fn(i32)>,
}

/// The start of a `JDK1_1InitArgs`.
#[repr(C)]
struct OldInitArguments {
    version: i32,
    properties: *const c_void,
    check_source: i32,
    native_stack_size: i32,
    java_stack_size: i32,
}

/// Which JDK it will be is not known until the options are read, so a version that any release has will do.
fn is_supported(version: i32) -> bool {
    version >= VERSION_1_2 && Release::ALL.into_iter().any(|release| version <= versions::newest_in(release))
}

/// # Safety
/// `arguments` points to the structure of the version that it starts with.
#[unsafe(no_mangle)]
unsafe extern "C" fn JNI_GetDefaultJavaVMInitArgs(arguments: *mut i32) -> i32 {
    // SAFETY: by this function's contract.
    let version = unsafe { *arguments };
    if version == VERSION_1_1 {
        // This is how the JDK's launcher asks how large a stack to give the main thread.
        // SAFETY: by this function's contract.
        let old = unsafe { &mut *arguments.cast::<OldInitArguments>() };
        old.version = VERSION_1_2;
        old.java_stack_size = runtime::threads::native_stack_size(cli::DEFAULT_STACK_SIZE) as i32;
    }
    if is_supported(version) { OK } else { ERROR }
}

/// # Safety
/// The first two pointers can be written, and `arguments` holds `count` options, each with a terminated text.
#[unsafe(no_mangle)]
unsafe extern "C" fn JNI_CreateJavaVM(vm: *mut JavaVm, env: *mut *const c_void, arguments: &InitArguments) -> i32 {
    static TAKEN: AtomicBool = AtomicBool::new(false);
    if !is_supported(arguments.version) {
        return BAD_VERSION;
    }
    if TAKEN.swap(true, Ordering::AcqRel) {
        return EXISTS;
    }
    let mut launch = Launch { class_path: std::env::var_os("CLASSPATH").unwrap_or_default(), ..Launch::default() };
    let mut options = Vec::new();
    for index in 0..arguments.count.max(0) as usize {
        // SAFETY: by this function's contract.
        let option = unsafe { &*arguments.options.add(index) };
        // SAFETY: as above.
        match unsafe { CStr::from_ptr(option.text) }.to_bytes() {
            b"exit" => launch.exit_hook = option.hook,
            b"abort" | b"vfprintf" => {}
            text => options.push(OsStr::from_bytes(text).to_owned()),
        }
    }
    let Some(thread) = cli::embed(launch, options, arguments.ignore_unrecognized != 0, launcher_home().as_deref())
    else {
        // A caller whose options were refused may try others.
        TAKEN.store(runtime::has_vm(), Ordering::Release);
        return ERROR;
    };
    // SAFETY: by this function's contract.
    unsafe { (*vm, *env) = jni::hand_over(&thread) };
    OK
}

/// The JDK whose launcher this process is. A launcher does not say; but its `libjli.so` lies in the JDK's `lib`.
fn launcher_home() -> Option<PathBuf> {
    // SAFETY: the name is terminated; all zeroes is a valid `Dl_info`, whose name is terminated once it is filled in.
    let library = unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        let launch = libc::dlsym(libc::RTLD_DEFAULT, c"JLI_Launch".as_ptr());
        (libc::dladdr(launch, &mut found) != 0).then(|| CStr::from_ptr(found.dli_fname))?
    };
    Some(std::fs::canonicalize(OsStr::from_bytes(library.to_bytes())).ok()?.ancestors().nth(2)?.to_owned())
}
