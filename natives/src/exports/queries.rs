//! What C code asks about the run: the time, the processors, the last collection, a boot class.

use runtime::flags::Flag;
use runtime::os::clocks::{current_time_millis, nano_time};
use runtime::{ClassId, heap, linking, vm};

use crate::host::processor_count;
use crate::jni::entry::Text;
use crate::state::installation;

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
    let [_, latest_full] = heap::totals().latest;
    let since = latest_full.map_or(installation().started, |full| full.started + full.pause);
    since.elapsed().as_millis() as i64
}

/// From JDK 21, the JDK's library for Java agents asks this.
#[unsafe(no_mangle)]
extern "C" fn JVM_PrintWarningAtDynamicAgentLoad() -> bool {
    !vm().flags.is_given(Flag::EnableDynamicAgentLoading)
}

entries! {
    /// The JDK's launcher finds its helper classes with this. A class that is missing is no error.
    #[unsafe(no_mangle)]
    fn JVM_FindClassFromBootLoader(thread, name: Text) -> Option<ClassId> {
        linking::find_class(thread, vm().boot_loader(), name)
    }
}
