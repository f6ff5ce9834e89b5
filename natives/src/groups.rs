//! The thread groups that the VM's own threads, and attached ones, join.

use runtime::Object;

use crate::state;

/// The two thread groups that the VM makes.
pub(crate) struct Groups {
    pub(crate) system: &'static Object,
    pub(crate) main: &'static Object,
}

impl Groups {
    pub(crate) fn publish(self) {
        state().groups.get_or_init(|| self);
    }
}

pub(crate) fn groups() -> &'static Groups {
    state().groups.get().expect("no other thread runs before the groups are made")
}

pub(crate) fn has_main_thread() -> bool {
    runtime::has_vm() && state().groups.get().is_some()
}
