//! Plain mutexes for C code. They have no object, and a thread stays in native code while it waits for one.

use parking_lot::RawMutex;
use parking_lot::lock_api::RawMutex as _;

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
