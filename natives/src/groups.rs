//! The thread groups that the VM's own threads, and attached ones, join.

use std::sync::OnceLock;

use runtime::Object;

/// The two thread groups that the VM makes.
pub(crate) struct Groups {
    pub(crate) system: Object,
    pub(crate) main: Object,
}

static GROUPS: OnceLock<Groups> = OnceLock::new();

impl Groups {
    pub(crate) fn publish(self) {
        GROUPS.get_or_init(|| self);
    }
}

pub(crate) fn groups() -> &'static Groups {
    GROUPS.get().expect("no other thread runs before the groups are made")
}

pub(crate) fn has_main_thread() -> bool {
    GROUPS.get().is_some()
}
