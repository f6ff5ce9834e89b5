//! What a running program, or its operator, can learn of the VM. Internal to Cortado.
//!
//! It only looks, unless a tool asks for more. It is built on `natives`, which knows it only as a [`Monitoring`].
//!
//! | subject | file |
//! | --- | --- |
//! | the runtime, class-loading and compilation beans, and `JVM_GetManagement`; the bean of flags | `management.rs`; `flags.rs` |
//! | the memory, pool and collector beans; their thresholds and listeners | `memory/beans.rs`; `notifications.rs` |
//! | the thread bean; thread dumps; `ThreadSnapshot` | `threads/bean.rs`; `dump.rs`; `java_snapshot.rs` |
//! | how a tool reaches the process | `attach/` |
//! | the commands of `jcmd`; their bean | `commands/`; `commands/bean.rs` |
//! | the counters that `jps` and `jstat` read; `Perf` | `counters/`; `counters/perf.rs` |
//! | `-Xlog` | `log/` |
//! | Flight Recorder's API, while nothing records | `flight_recorder.rs` |

mod attach;
mod commands;
mod counters;
mod flags;
mod flight_recorder;
mod log;
mod management;
mod memory;
mod threads;

use std::any::Any;

pub use log::Reporter;
use natives::Monitoring;
use natives::table::Table;
use runtime::flags::Flag;
use runtime::tools::{self, Notice};
use runtime::{JavaResult, Thread};

/// Every `natives!` table of this crate.
static TABLES: &[Table] = &[
    commands::bean::NATIVES,
    counters::perf::NATIVES,
    flags::NATIVES,
    flight_recorder::NATIVES,
    management::NATIVES,
    memory::beans::NATIVES,
    memory::notifications::NATIVES,
    threads::bean::NATIVES,
    threads::java_snapshot::NATIVES,
];

/// All that this crate keeps.
#[derive(Default)]
pub struct VmMonitoring {
    listener: attach::Listener,
    counters: counters::Counters,
    baseline: commands::native_memory::Baseline,
    log: log::Log,
    pools: memory::pools::State,
    memory_beans: memory::beans::State,
    notifications: memory::notifications::State,
    thread_bean: threads::bean::State,
    flight_recorder: flight_recorder::State,
}

impl VmMonitoring {
    /// `logs` are what follows each `-Xlog`. The error is for the user.
    pub fn new(logs: &[String]) -> Result<VmMonitoring, String> {
        let monitoring = VmMonitoring::default();
        for option in logs {
            let warning = monitoring.log.apply_option(option).map_err(|problem| format!("-Xlog{option}: {problem}"))?;
            if let Some(warning) = warning {
                runtime::report(format_args!("cortado: -Xlog: {}", inspect::printable(&warning)));
            }
        }
        Ok(monitoring)
    }

    /// The one that the VM was made with.
    fn get() -> &'static VmMonitoring {
        let monitoring: &dyn Any = natives::state::monitoring();
        monitoring.downcast_ref().expect("the VM was made with `VmMonitoring`")
    }

    /// The process is about to end.
    fn finish(&self) {
        self.listener.finish();
        self.counters.finish();
    }
}

impl Monitoring for VmMonitoring {
    fn tables(&self) -> &'static [Table] {
        TABLES
    }

    fn start(&self, thread: &Thread) -> JavaResult<()> {
        log::describe_vm();
        self.listener.prepare();
        self.counters.start();
        if Flag::ManagementServer.is_on() {
            commands::agents::call_management_agent(thread, "startAgent", "()V", None)?;
        }
        Ok(())
    }

    fn answer_quit(&self, thread: &Thread) {
        if attach::is_requested() {
            return self.listener.start();
        }
        let mut text = threads::dump::text(thread, Flag::PrintConcurrentLocks.is_on());
        text += &format!("Heap\n{}", commands::heap::summary());
        if Flag::PrintClassHistogram.is_on() {
            text += &format!("\n{}", commands::heap::histogram(thread, true));
        }
        thread.blocking(|| runtime::say(format_args!("{text}")));
        tools::notify(thread, || Notice::DumpRequested);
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
