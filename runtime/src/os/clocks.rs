//! The system's clocks.

use std::time::{Duration, SystemTime};

/// Reads a clock, or gives `None` for the CPU clock of a thread that has ended.
#[inline]
pub fn read(clock: libc::clockid_t) -> Option<i64> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a local.
    if unsafe { libc::clock_gettime(clock, &mut time) } != 0 {
        return None;
    }
    Some(time.tv_sec * 1_000_000_000 + time.tv_nsec)
}

#[inline]
pub fn nano_time() -> i64 {
    read(libc::CLOCK_MONOTONIC).expect("every Linux has a monotonic clock")
}

pub fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub fn current_time_millis() -> i64 {
    since_epoch().as_millis() as i64
}

/// The nanoseconds that the thread with this kernel id has run, with or without those in the kernel. Zero is the caller.
pub fn thread_cpu_time(os_id: i32, with_kernel: bool) -> Option<i64> {
    // Linux's ids of the clocks of one thread.
    const USER: i32 = 5;
    const SCHEDULED: i32 = 6;
    read(!os_id << 3 | if with_kernel { SCHEDULED } else { USER })
}
