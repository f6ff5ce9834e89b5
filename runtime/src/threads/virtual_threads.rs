//! What the VM reads and writes of a `java.lang.VirtualThread`, which the JDK schedules by itself.

use super::ThreadStatus;
use crate::{Object, Reference, known};

known! {
    pub(super) VIRTUAL_THREAD = "java/lang/VirtualThread" {
        field STATE: i32 = "state";
        field CONTINUATION: Reference = "cont";
        field CARRIER: Reference = "carrierThread";
    }
}

/// The values of `VirtualThread.state` that matter here. One that ends in `ING` is that of a thread on its way out.
pub(super) mod state {
    pub const NEW: i32 = 0;
    pub const RUNNING: i32 = 2;
    pub const PARKED: i32 = 4;
    pub const PINNED: i32 = 5;
    pub const TIMED_PARKED: i32 = 7;
    pub const TIMED_PINNED: i32 = 8;
    pub const BLOCKING: i32 = 12;
    pub const BLOCKED: i32 = 13;
    pub const WAITING: i32 = 15;
    pub const WAIT: i32 = 16;
    pub const TIMED_WAITING: i32 = 17;
    pub const TIMED_WAIT: i32 = 18;
    pub const TERMINATED: i32 = 99;
    /// A bit that the JDK adds while it keeps the thread from being scheduled.
    pub const HELD_BACK: i32 = 1 << 8;
}

/// Whether an object is a virtual thread.
pub fn is_virtual(thread: &Object) -> bool {
    VIRTUAL_THREAD.is_class_of(thread)
}

/// The platform thread on which a virtual thread is mounted.
pub fn carrier_of(thread: &Object) -> Reference {
    CARRIER.get(thread)
}

/// `None` until it has been started.
pub(super) fn status_of(thread: &Object) -> Option<ThreadStatus> {
    Some(match STATE.get(thread) & !state::HELD_BACK {
        state::NEW => return None,
        state::PARKED | state::PINNED => ThreadStatus::Parked,
        state::TIMED_PARKED | state::TIMED_PINNED => ThreadStatus::ParkedTimed,
        state::BLOCKING | state::BLOCKED => ThreadStatus::Blocked,
        state::WAIT => ThreadStatus::Waiting,
        state::TIMED_WAIT => ThreadStatus::WaitingTimed,
        state::TERMINATED => ThreadStatus::Terminated,
        _ => ThreadStatus::Runnable,
    })
}
