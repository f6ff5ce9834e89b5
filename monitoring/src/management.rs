//! The VM's own clocks and counts in `java.lang.management`, and the refusal of what the beans cannot do.
//!
//! The tables replace libmanagement's native methods, which would only forward to a table of HotSpot's design.

use natives::jni::{Env, FunctionTable, platform_text};
use natives::lang::unsupported;
use natives::natives;
use natives::state::installation;
use runtime::os::clocks;
use runtime::{JavaResult, Object, Thread, known, method_area, strings, vm};

use crate::log::{Topic, log};

/// The version of the management interface in JDK 17.
const VERSION: i32 = 0x2003_0000;
/// More than any JDK has.
const SLOTS: usize = 64;
const GET_VERSION_SLOT: usize = 2;

known! {
    VM_MANAGEMENT = "sun/management/VMManagementImpl" {
        field CURRENT_CPU_TIME: bool = "currentThreadCpuTimeSupport";
        field OTHER_CPU_TIME: bool = "otherThreadCpuTimeSupport";
        field COMPILATION_TIME: bool = "compTimeMonitoringSupport";
        field ALLOCATED_BYTES: bool = "threadAllocatedMemorySupport";
        field COMMANDS: bool = "remoteDiagnosticCommandsSupport";
        field CONTENTION: bool = "threadContentionMonitoringSupport";
        field MONITOR_USAGE: bool = "objectMonitorUsageSupport";
        field SYNCHRONIZER_USAGE: bool = "synchronizerUsageSupport";
    }
}

natives! {
    "sun/management/VMManagementImpl" {
        "getVersion0" "()Ljava/lang/String;" => |thread: &Thread| strings::new(thread, "3.0"),
        "initOptionalSupportFields" "()V" => declare_optional_features,
        "getTotalClassCount" "()J" => || method_area::usage().loaded as i64,
        "getUnloadedClassCount" "()J" => || method_area::usage().unloaded as i64,
        "getVerboseClass" "()Z" => || log().is_verbose(Topic::Loading),
        "getVerboseGC" "()Z" => || log().is_verbose(Topic::Collections),
        "getProcessId" "()I" => || std::process::id() as i32,
        "getVmArguments0" "()[Ljava/lang/String;" => platform_text::vm_arguments,
        "getStartupTime" "()J" => start_millis,
        "getTotalCompileTime" "()J" => || vm().compiler.as_ref().map_or(0, |it| it.totals().time.as_millis() as i64),
        "getUptime0" "()J" => || installation().started.elapsed().as_millis() as i64,
    }
    "sun/management/ClassLoadingImpl" {
        "setVerboseClass" "(Z)V" => |is_verbose: bool| log().set_verbose("class+load*,class+unload", is_verbose),
    }
    "sun/management/MemoryImpl" {
        "setVerboseGC" "(Z)V" => |_: &Object, is_verbose: bool| log().set_verbose("gc", is_verbose),
    }
}

/// When the VM started, since the epoch.
pub(crate) fn start_millis() -> i64 {
    clocks::since_epoch().saturating_sub(installation().started.elapsed()).as_millis() as i64
}

fn declare_optional_features() {
    for feature in [
        &CURRENT_CPU_TIME,
        &OTHER_CPU_TIME,
        &CONTENTION,
        &MONITOR_USAGE,
        &SYNCHRONIZER_USAGE,
        &ALLOCATED_BYTES,
        &COMMANDS,
    ] {
        feature.set_static(true);
    }
    COMPILATION_TIME.set_static(vm().compiler.is_some());
}

/// Any other native method of the management libraries ends here.
unsafe extern "C" fn refuse(env: Env) -> i64 {
    let throw = |thread: &Thread| -> JavaResult<i64> {
        let method = thread.find_in_stack(|frame| Some(format!("{}.{}", frame.method.class, frame.method.name())));
        Err(unsupported(thread, method.unwrap_or_default()))
    };
    // SAFETY: the libraries pass their own thread's `JNIEnv` first, from native code.
    unsafe { env.enter(throw) }
}

extern "C" fn get_version() -> i32 {
    VERSION
}

#[unsafe(no_mangle)]
extern "C" fn JVM_GetManagement(_version: i32) -> &'static FunctionTable<SLOTS> {
    static FUNCTIONS: FunctionTable<SLOTS> = {
        let mut functions = [refuse as *const (); SLOTS];
        functions[GET_VERSION_SLOT] = get_version as _;
        FunctionTable(functions)
    };
    &FUNCTIONS
}
