//! The VM's own clocks, counts and flags in `java.lang.management`, and the refusal of what the beans cannot do.
//!
//! The tables replace libmanagement's native methods, which would only forward to a table of HotSpot's design.

use natives::jni::{Env, FunctionTable, platform_text};
use natives::lang::unsupported;
use natives::natives;
use natives::state::installation;
use runtime::os::clocks;
use runtime::{JavaResult, Rooted, Thread, heap, known, method_area, strings};

/// The version of the management interface in JDK 17.
const VERSION: i32 = 0x2003_0000;
/// More than any JDK has.
const SLOTS: usize = 64;
const GET_VERSION_SLOT: usize = 2;

known! {
    VM_MANAGEMENT = "sun/management/VMManagementImpl" {
        field CURRENT_CPU_TIME: bool = "currentThreadCpuTimeSupport";
        field OTHER_CPU_TIME: bool = "otherThreadCpuTimeSupport";
        field CONTENTION: bool = "threadContentionMonitoringSupport";
        field MONITOR_USAGE: bool = "objectMonitorUsageSupport";
        field SYNCHRONIZER_USAGE: bool = "synchronizerUsageSupport";
    }
}

natives! {
    "sun/management/VMManagementImpl" {
        "getVersion0" "()Ljava/lang/String;" => |thread: &Thread| strings::new(thread, "3.0"),
        "initOptionalSupportFields" "()V" => declare_optional_features,
        "isThreadAllocatedMemoryEnabled" "()Z" => || false,
        "isThreadCpuTimeEnabled" "()Z" => || true,
        "getTotalClassCount" "()J" => || method_area::usage().loaded as i64,
        "getUnloadedClassCount" "()J" => || method_area::usage().unloaded as i64,
        "getVerboseClass" "()Z" => || has_option("-verbose:class") || has_option("-verbose"),
        "getVerboseGC" "()Z" => || has_option("-verbose:gc"),
        "getProcessId" "()I" => || std::process::id() as i32,
        "getVmArguments0" "()[Ljava/lang/String;" => platform_text::vm_arguments,
        "getStartupTime" "()J" => || clocks::since_epoch().saturating_sub(installation().started.elapsed()).as_millis() as i64,
        "getUptime0" "()J" => || installation().started.elapsed().as_millis() as i64,
    }
    // HotSpot's flags do not exist here, so asking for one by name fails as for any unknown flag.
    "com/sun/management/internal/Flag" {
        "getInternalFlagCount" "()I" => || 0,
        "getFlags" "([Ljava/lang/String;[Lcom/sun/management/internal/Flag;I)I" => || 0,
        "getAllFlagNames" "()[Ljava/lang/String;" => |thread: &Thread| -> JavaResult<Rooted> {
            heap::new_array_of(thread, known::STRING.get(thread)?, 0)
        },
    }
}

fn declare_optional_features() {
    for feature in [&CURRENT_CPU_TIME, &OTHER_CPU_TIME, &CONTENTION, &MONITOR_USAGE, &SYNCHRONIZER_USAGE] {
        feature.set_static(true);
    }
}

fn has_option(option: &str) -> bool {
    installation().launch.vm_arguments.iter().any(|argument| argument == option)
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
