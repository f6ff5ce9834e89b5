//! The invocation interface: the `JavaVM`, through which a library's own threads join and leave the VM, and a
//! program that embeds the VM ends it.

use std::ffi::{c_char, c_void};
use std::sync::atomic::Ordering;

use classfile::JavaStr;
use runtime::arch::JavaFloatMode;
use runtime::{JavaResult, Object, Thread, threads};

use super::entry::{Env, FromC, Status, Text};
use super::{FunctionTable, Handle, OK, versions};
use crate::state::state;
use crate::threads::attaching::{groups, has_main_thread, join_group};
use crate::threads::shutdown;

const ERROR: i32 = -1;
const DETACHED: i32 = -2;
const BAD_VERSION: i32 = -3;
const NO_MEMORY: i32 = -4;

/// A `JavaVM*`.
#[repr(transparent)]
pub struct JavaVm(&'static &'static FunctionTable<8>);

static FUNCTIONS: FunctionTable<8> = FunctionTable([
    std::ptr::null(),
    std::ptr::null(),
    std::ptr::null(),
    destroy as _,
    attach::<false> as _,
    detach as _,
    get_env as _,
    attach::<true> as _,
]);
static JAVA_VM: &FunctionTable<8> = &FUNCTIONS;

/// A `JavaVMAttachArgs`.
#[repr(C)]
struct AttachArguments {
    version: i32,
    name: *const c_char,
    group: Handle,
}

#[unsafe(no_mangle)]
extern "C" fn JNI_GetCreatedJavaVMs(first: Option<&mut JavaVm>, capacity: i32, count: Option<&mut i32>) -> i32 {
    first.into_iter().filter(|_| capacity > 0 && exists()).for_each(|first| *first = JavaVm(&JAVA_VM));
    count.into_iter().for_each(|count| *count = exists().into());
    OK.0
}

fn exists() -> bool {
    has_main_thread() && !threads::is_stopped_for_ever()
}

/// Gives the thread that has started the JDK back to the C program that embeds the VM, with the
/// `JavaVM*` and the `JNIEnv*` for it.
pub fn hand_over(thread: &Thread) -> (JavaVm, *const c_void) {
    state().is_embedded.store(true, Ordering::Release);
    thread.enter_native_code();
    (JavaVm(&JAVA_VM), std::ptr::from_ref(thread).cast())
}

/// Waits for the other threads, runs the shutdown hooks, and stops the daemons. Only an embedding program may call it.
extern "C" fn destroy() -> i32 {
    if detach() != OK.0 || !state().is_embedded.swap(false, Ordering::AcqRel) {
        return ERROR;
    }
    let _mode = JavaFloatMode::enter();
    let Ok(thread) = threads::attach_current() else { return NO_MEMORY };
    shutdown::finish(thread, 0);
    // The caller goes on to run C destructors, which must not race with Java code.
    threads::stop_for_ever();
    OK.0
}

pub(super) extern "C" fn get_java_vm(_: Env, vm: &mut JavaVm) -> Status {
    *vm = JavaVm(&JAVA_VM);
    OK
}

extern "C" fn get_env(_: JavaVm, env: &mut Env, version: i32) -> i32 {
    let status;
    (*env, status) = match Thread::current() {
        None => (Env::NULL, DETACHED),
        Some(thread) if versions::is_supported(version) => (Env::of(&thread), OK.0),
        Some(_) => (Env::NULL, BAD_VERSION),
    };
    status
}

unsafe extern "C" fn attach<const DAEMON: bool>(_: JavaVm, env: &mut Env, arguments: Option<&AttachArguments>) -> i32 {
    if !exists() {
        return ERROR;
    }
    if Thread::current().is_none() {
        let _mode = JavaFloatMode::enter();
        let Ok(thread) = threads::attach_current() else { return NO_MEMORY };
        // SAFETY: JNI requires a terminated name and a global reference, or nulls.
        if unsafe { make_java_thread(&thread, arguments, DAEMON) }.is_err() {
            // SAFETY: the record is not used again.
            unsafe { thread.detach() };
            return ERROR;
        }
        thread.enter_native_code();
    }
    *env = Thread::current().map_or(Env::NULL, |thread| Env::of(&thread));
    OK.0
}

/// # Safety
/// The name and the group are valid.
unsafe fn make_java_thread(thread: &Thread, arguments: Option<&AttachArguments>, daemon: bool) -> JavaResult<()> {
    let (name, group): (Option<Text>, Option<&Object>) = match arguments.filter(|a| versions::is_supported(a.version)) {
        // SAFETY: by this function's contract.
        Some(arguments) => unsafe { (FromC::from_c(thread, arguments.name)?, arguments.group.object()) },
        None => (None, None),
    };
    let name = name.map(|name| JavaStr::new(name).to_str());
    join_group(thread, group.unwrap_or(groups().main), name.as_deref(), daemon)
}

/// `AttachCurrentThreadAsDaemon`. After a failure the thread is still not attached.
pub(crate) fn attach_as_daemon() {
    // SAFETY: there are no arguments to be valid.
    unsafe { attach::<true>(JavaVm(&JAVA_VM), &mut { Env::NULL }, None) };
}

pub(crate) extern "C" fn detach() -> i32 {
    // A library's destructor may be waiting for this thread to end.
    let Some(thread) = Thread::current().filter(|_| exists()) else { return OK.0 };
    let _mode = JavaFloatMode::enter();
    if thread.running(|| thread.find_in_stack(Some).is_some()) {
        return ERROR;
    }
    thread.leave_native_code();
    thread.end();
    // SAFETY: JNI forbids using the `JNIEnv` again.
    unsafe { thread.detach() };
    OK.0
}
