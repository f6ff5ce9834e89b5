//! The invocation interface: the `JavaVM`, through which a library's own threads join and leave the VM, and a
//! program that embeds the VM ends it.
//!
//! To the VM, a C thread that has attached is one that is always in a native method:
//!
//! ```text
//! AttachCurrentThread    gets a record and a `java.lang.Thread`, and enters native code: it counts as stopped
//! any JNI function       is running until that returns, after waiting out a collection that is under way
//! DetachCurrentThread    is running again, ends its `java.lang.Thread`, and gives the record up
//! ```
//!
//! So a thread that stays in C for ever holds up no collection, and one that touches the heap is always waited for. A
//! thread with Java frames may not detach, since they would be returned to. Once the VM has stopped for good, attaching
//! fails and detaching does nothing, since either would wait for ever.
//!
//! [`attaching`](crate::threads::attaching) makes the `java.lang.Thread`.

use std::ffi::{c_char, c_void};
use std::sync::atomic::Ordering;

use classfile::JavaStr;
use runtime::arch::JavaFloatMode;
use runtime::{JavaResult, Thread, threads};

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
    let exists = exists();
    if let Some(first) = first
        && capacity > 0
        && exists
    {
        *first = JavaVm(&JAVA_VM);
    }
    if let Some(count) = count {
        *count = exists.into();
    }
    OK.0
}

impl JavaVm {
    /// The one that there is.
    pub fn get() -> JavaVm {
        JavaVm(&JAVA_VM)
    }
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
    *env = Env::NULL;
    if let Some(tools) = runtime::vm().tools.environment(version) {
        *env = Env::of_tools(tools);
        return OK.0;
    }
    let Some(thread) = Thread::current() else { return DETACHED };
    if !versions::is_supported(version) {
        return BAD_VERSION;
    }
    *env = Env::of(&thread);
    OK.0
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
    let mut name = None;
    let mut group = None;
    if let Some(arguments) = arguments
        && versions::is_supported(arguments.version)
    {
        // SAFETY: by this function's contract.
        unsafe {
            name = Option::<Text>::from_c(thread, arguments.name)?.map(|name| JavaStr::new(name).to_str());
            group = arguments.group.object();
        }
    }
    join_group(thread, group.unwrap_or(groups().main), name.as_deref(), daemon)
}

/// `AttachCurrentThreadAsDaemon`. After a failure the thread is still not attached.
pub(crate) fn attach_as_daemon() {
    // SAFETY: there are no arguments to be valid.
    unsafe { attach::<true>(JavaVm(&JAVA_VM), &mut { Env::NULL }, None) };
}

pub(crate) extern "C" fn detach() -> i32 {
    let Some(thread) = Thread::current() else { return OK.0 };
    // A library's destructor may be waiting for this thread to end.
    if !exists() {
        return OK.0;
    }
    let _mode = JavaFloatMode::enter();
    let has_java_frames = thread.running(|| thread.find_in_stack(Some).is_some());
    if has_java_frames {
        return ERROR;
    }
    thread.leave_native_code();
    thread.end();
    // SAFETY: JNI forbids using the `JNIEnv` again.
    unsafe { thread.detach() };
    OK.0
}
