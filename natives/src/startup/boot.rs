//! Starting the JDK's class library, in the order that it expects of its VM.

use runtime::tools::{self, Notice};
use runtime::{JavaResult, KnownClass, Thread, events, known, saved};

use super::resuming;
use crate::state::{installation, monitoring};
use crate::threads::attaching::make_main_thread;
use crate::{host, signals};

known! {
    SYSTEM = "java/lang/System" {
        method PHASE_1 = "initPhase1" "()V";
        method PHASE_2 = "initPhase2" "(ZZ)I";
        method PHASE_3 = "initPhase3" "()V";
    }
    UNSAFE_CONSTANTS = "jdk/internal/misc/UnsafeConstants" {
        field ADDRESS_SIZE: i32 = "ADDRESS_SIZE0";
        field PAGE_SIZE: i32 = "PAGE_SIZE";
        field BIG_ENDIAN: bool = "BIG_ENDIAN";
        field UNALIGNED_ACCESS: bool = "UNALIGNED_ACCESS";
    }
    METHOD = "java/lang/reflect/Method" {}
}

/// Takes the JDK from nothing, or from a saved boot, to a system class loader, and makes the caller its main thread.
///
/// `false` means that the module system has refused its options, and has said why.
pub(super) fn start(thread: &Thread) -> JavaResult<bool> {
    if let Some(luggage) = saved::take_luggage() {
        if !resuming::resume(thread, luggage.downcast_ref().expect("this crate has saved it"))? {
            (installation().launch.boot_afresh.expect("whoever resumes a boot can do without"))();
        }
    } else if !build_module_graph(thread)? {
        return Ok(false);
    }
    thread.restart_hashes();
    tools::notify(thread, || Notice::Started);
    PHASE_3.call(thread, &[])?;
    events::start_watching();

    tools::notify(thread, || Notice::Initialized);
    tools::notify(thread, || Notice::ThreadStarted);
    monitoring().start(thread)?;
    Ok(true)
}

/// The part of that which can be saved.
pub(super) fn build_module_graph(thread: &Thread) -> JavaResult<bool> {
    initialize(thread, &[&known::STRING, &SYSTEM, &known::CLASS])?;
    make_main_thread(thread)?;

    // The initialiser zeroes these, so they are written after it.
    initialize(thread, &[&known::MODULE, &UNSAFE_CONSTANTS])?;
    ADDRESS_SIZE.set_static(size_of::<usize>() as i32);
    PAGE_SIZE.set_static(host::page_size());
    BIG_ENDIAN.set_static(cfg!(target_endian = "big"));
    UNALIGNED_ACCESS.set_static(true);
    runtime::enable_exceptions(thread)?;

    // `Method` sets up reflection's shared secrets, and on JDK 17 `Finalizer` starts the threads that handle references.
    initialize(thread, &[&METHOD, &known::FINALIZER])?;
    signals::start();
    PHASE_1.call(thread, &[])?;
    // These are thrown where there may be no stack left on which to initialise them.
    initialize(thread, &[&known::NULL_POINTER_EXCEPTION, &known::ILLEGAL_MONITOR_STATE_EXCEPTION])?;
    // A debugger's user expects to find these, as on HotSpot.
    if tools::is_debugging() {
        initialize(thread, &[&known::ILLEGAL_ARGUMENT_EXCEPTION, &known::ARITHMETIC_EXCEPTION])?;
        initialize(thread, &[&known::CLASS_CAST_EXCEPTION, &known::ARRAY_STORE_EXCEPTION])?;
    }
    // They depend on one another, so two threads that began at different ends would deadlock.
    initialize(thread, &[&known::METHOD_HANDLE, &known::MEMBER_NAME, &known::METHOD_HANDLE_NATIVES])?;
    // A module path is read with libnio, whose native methods are found through this class.
    initialize(thread, &[&known::CLASS_LOADER])?;
    let to_stderr = false;
    let with_stack_trace = false;
    Ok(PHASE_2.call(thread, &[to_stderr.into(), with_stack_trace.into()])?.get::<i32>() == 0)
}

fn initialize(thread: &Thread, classes: &[&KnownClass]) -> JavaResult<()> {
    for class in classes {
        class.initialized(thread)?;
    }
    Ok(())
}
