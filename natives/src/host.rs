//! What the JDK's libraries ask of the VM that has nothing to do with Java: formatted output, clocks, plain mutexes
//! and the dynamic linker. None of these gets a `JNIEnv` that it uses, so the thread stays in native code.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::NonNull;
use std::time::{Duration, Instant, SystemTime};

use libc::FILE;
use parking_lot::RawMutex;
use parking_lot::lock_api::RawMutex as _;
use runtime::known;

use crate::arch::VaList;
use crate::entry::from_native_code;
use crate::library::Library;

unsafe extern "C" {
    fn vsnprintf(buffer: *mut c_char, size: usize, format: *const c_char, arguments: *mut VaList) -> c_int;
    fn vfprintf(file: *mut FILE, format: *const c_char, arguments: *mut VaList) -> c_int;
}

/// Unlike `vsnprintf`, it gives -1 when the text is cut short.
#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vsnprintf(
    buffer: *mut c_char,
    size: isize,
    format: *const c_char,
    list: *mut VaList,
) -> c_int {
    if size <= 0 {
        return -1;
    }
    // SAFETY: the caller's contract is `vsnprintf`'s.
    let length = unsafe { vsnprintf(buffer, size as usize, format, list) };
    if length as isize >= size { -1 } else { length }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vfprintf(file: *mut FILE, format: *const c_char, list: *mut VaList) -> c_int {
    // SAFETY: the caller's contract is `vfprintf`'s.
    unsafe { vfprintf(file, format, list) }
}

#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn jio_snprintf() {
    forward_variadic!(3, jio_vsnprintf)
}

#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn jio_fprintf() {
    forward_variadic!(2, jio_vfprintf)
}

/// Reads a clock, or gives `None` for the CPU clock of a thread that has ended.
pub(crate) fn read_clock(clock: libc::clockid_t) -> Option<i64> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a local.
    (unsafe { libc::clock_gettime(clock, &mut time) } == 0).then(|| time.tv_sec * 1_000_000_000 + time.tv_nsec)
}

pub(crate) fn nano_time() -> i64 {
    read_clock(libc::CLOCK_MONOTONIC).expect("every Linux has a monotonic clock")
}

pub(crate) fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub(crate) fn current_time_millis() -> i64 {
    since_epoch().as_millis() as i64
}

/// It follows the affinity mask and a container's quota, either of which may change during the run.
pub(crate) fn processor_count() -> i32 {
    let launch = &crate::installation().launch;
    launch.processors.unwrap_or_else(|| {
        let quota = if launch.ignore_container { None } else { processor_quota() };
        runtime::os::allowed_processors().min(quota.unwrap_or(usize::MAX)) as i32
    })
}

/// Some libraries ask for each task that they run, so the files are read again only after a while.
fn processor_quota() -> Option<usize> {
    const SHELF_LIFE: Duration = Duration::from_millis(20);
    let mut latest = crate::state().processor_quota.lock();
    if latest.is_none_or(|(time, _)| time.elapsed() > SHELF_LIFE) {
        *latest = Some((Instant::now(), runtime::control_group::processor_limit()));
    }
    latest.and_then(|(_, quota)| quota)
}

/// Container runtimes mount the control groups read-only, which a host never does.
pub(crate) fn is_in_container() -> bool {
    let mounts = std::fs::read_to_string("/proc/self/mounts").unwrap_or_default();
    mounts.lines().any(|mount| mount.contains(" cgroup ro,") || mount.contains(" cgroup2 ro,"))
}

pub(crate) fn page_size() -> i32 {
    // SAFETY: `sysconf` has no precondition.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as i32 }
}

/// Names the calling thread for `top` and debuggers. Linux keeps the first 15 bytes.
pub(crate) fn name_current_thread(name: &str) {
    let terminated = [name.as_bytes(), b"\0"].concat();
    // SAFETY: the name is terminated.
    unsafe { libc::prctl(libc::PR_SET_NAME, terminated.as_ptr()) };
}

#[unsafe(no_mangle)]
extern "C" fn JVM_NanoTime() -> i64 {
    nano_time()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_CurrentTimeMillis() -> i64 {
    current_time_millis()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_ActiveProcessorCount() -> i32 {
    processor_count()
}

/// The milliseconds since the last full collection. RMI asks for one when this grows too long, since only then does it
/// learn which remote references have been dropped.
#[unsafe(no_mangle)]
extern "C" fn JVM_MaxObjectInspectionAge() -> i64 {
    let [_, latest_full] = runtime::heap::totals().latest;
    let since = latest_full.map_or(crate::installation().started, |full| full.started + full.pause);
    since.elapsed().as_millis() as i64
}

/// Only Windows has paths to convert.
#[unsafe(no_mangle)]
extern "C" fn JVM_NativePath(path: *mut c_char) -> *mut c_char {
    path
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorCreate() -> Box<RawMutex> {
    Box::new(RawMutex::INIT)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorDestroy(_: Option<Box<RawMutex>>) {}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorEnter(mutex: &RawMutex) -> i32 {
    mutex.lock();
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_RawMonitorExit(mutex: &RawMutex) {
    // SAFETY: the caller has entered it.
    unsafe { mutex.unlock() };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_LoadLibrary(path: *const c_char, throw: u8) -> Option<Library> {
    // SAFETY: libjava passes a terminated path.
    let path = Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes()));
    let library = Library::open(path);
    if let Err(reason) = &library
        && throw != 0
    {
        let message = format!("{}: {reason}", path.display());
        // SAFETY: the caller is a native method of libjava.
        unsafe { from_native_code(|thread| thread.throw(&known::UNSATISFIED_LINK_ERROR, message)) };
    }
    library.ok()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_UnloadLibrary(library: Library) {
    // SAFETY: the JDK unloads a library once, after its class loader has died.
    unsafe { library.close() };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_FindLibraryEntry(library: *mut c_void, name: *const c_char) -> Option<NonNull<c_void>> {
    // SAFETY: the JDK passes a handle from `dlopen` or `RTLD_DEFAULT`, and a terminated name.
    NonNull::new(unsafe { libc::dlsym(library, name) })
}
