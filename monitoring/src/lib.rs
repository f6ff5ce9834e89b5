//! What a running program, or its operator, can learn of the VM: the management beans, counters, thread dumps, and
//! the protocol by which tools [attach].
//!
//! It only looks, unless a tool asks it to load an agent. It is built on `natives`, which knows it only as a [`Monitoring`].
//!
//! | native methods | file |
//! | --- | --- |
//! | the runtime and class-loading beans, VM flags, and `JVM_GetManagement` | `management.rs` |
//! | the memory, pool and collector beans, and `dumpHeap` | `memory/beans.rs` |
//! | their thresholds and listeners | `memory/notifications.rs` |
//! | the thread bean | `threads/bean.rs` |
//! | `ThreadSnapshot`, for `dumpThreads`; beside it is the dump on `SIGQUIT` | `threads/dump.rs` |
//! | `Perf` | `counters.rs` |

mod attach;
mod counters;
mod management;
mod memory;
mod threads;

use std::any::Any;

use natives::Monitoring;
use natives::table::Table;
use runtime::Thread;
use runtime::tools::{self, Notice};

/// Every `natives!` table of this crate.
static TABLES: &[Table] = &[
    counters::NATIVES,
    management::NATIVES,
    memory::beans::NATIVES,
    memory::notifications::NATIVES,
    threads::bean::NATIVES,
    threads::dump::NATIVES,
];

/// All that the beans keep.
#[derive(Default)]
pub struct VmMonitoring {
    listener: attach::Listener,
    pools: memory::pools::State,
    memory_beans: memory::beans::State,
    notifications: memory::notifications::State,
    thread_bean: threads::bean::State,
}

impl VmMonitoring {
    /// The one that the VM was made with.
    fn get() -> &'static VmMonitoring {
        let monitoring: &dyn Any = natives::state::monitoring();
        monitoring.downcast_ref().expect("the VM was made with `VmMonitoring`")
    }
}

impl Monitoring for VmMonitoring {
    fn tables(&self) -> &'static [Table] {
        TABLES
    }

    fn start(&self) {
        self.listener.prepare();
    }

    fn answer_quit(&self, thread: &Thread) {
        if attach::is_requested() {
            return self.listener.start();
        }
        let dump = threads::dump::text(thread);
        thread.blocking(|| runtime::say(format_args!("{dump}")));
        tools::notify(thread, || Notice::DumpRequested);
    }

    fn finish(&self) {
        self.listener.finish();
    }
}

#[cfg(test)]
mod tests {
    /// With the tables of `natives`, so that no method is in both.
    #[test]
    fn each_entry_fits_one_native_method_of_the_jdk() {
        natives::table::assert_tables_fit_the_jdk(&[natives::TABLES, super::TABLES].concat());
    }

    #[test]
    fn every_import_of_the_management_libraries_is_exported() {
        natives::exports::assert_imports_are_exported(&["java", "management", "management_ext"]);
    }
}
