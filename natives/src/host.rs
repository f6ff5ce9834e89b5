//! The machine that the VM runs on: its processors, and the container that it may be in.

use std::time::{Duration, Instant};

use runtime::flags::Flag;
use runtime::vm;
use runtime::{control_group, os};

use crate::state::{ProcessorQuota, state};

/// It follows the affinity mask and a container's quota, either of which may change during the run.
pub fn processor_count() -> i32 {
    let chosen = vm().flags.number(Flag::ActiveProcessorCount);
    if chosen > 0 {
        return chosen as i32;
    }
    let quota = if Flag::UseContainerSupport.is_on() { processor_quota() } else { None };
    os::allowed_processors().min(quota.unwrap_or(usize::MAX)) as i32
}

/// Some libraries ask for each task that they run, so the files are read again only after a while.
fn processor_quota() -> Option<usize> {
    const SHELF_LIFE: Duration = Duration::from_millis(20);
    let mut latest = state().processor_quota.lock();
    if let Some(quota) = *latest
        && quota.read_at.elapsed() <= SHELF_LIFE
    {
        return quota.limit;
    }
    let quota = ProcessorQuota { read_at: Instant::now(), limit: control_group::processor_limit() };
    *latest = Some(quota);
    quota.limit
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
