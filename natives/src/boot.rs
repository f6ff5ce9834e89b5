//! Starting and stopping the JDK's class library, in the order that it expects of its VM.

use runtime::threads::CurrentThread;
use runtime::{JavaResult, KnownClass, Thread, heap, known, strings, threads};

use crate::groups::{Groups, groups};
use crate::lang::thread::{join_group, make_current};
use crate::{host, signals};

known! {
    SYSTEM = "java/lang/System" {
        method PHASE_1 = "initPhase1" "()V";
        method PHASE_2 = "initPhase2" "(ZZ)I";
        method PHASE_3 = "initPhase3" "()V";
    }
    THREAD_GROUP = "java/lang/ThreadGroup" {}
    UNSAFE_CONSTANTS = "jdk/internal/misc/UnsafeConstants" {
        field ADDRESS_SIZE: i32 = "ADDRESS_SIZE0";
        field PAGE_SIZE: i32 = "PAGE_SIZE";
        field BIG_ENDIAN: bool = "BIG_ENDIAN";
        field UNALIGNED_ACCESS: bool = "UNALIGNED_ACCESS";
    }
    METHOD = "java/lang/reflect/Method" {}
    SHUTDOWN = "java/lang/Shutdown" {
        method RUN_SHUTDOWN = "shutdown" "()V";
    }
}

/// Takes the JDK from nothing to a system class loader, and makes the caller its main thread.
///
/// `false` means that the module system has refused its options, and has said why.
pub(crate) fn start(thread: &Thread) -> JavaResult<bool> {
    let initialize = |classes: &[&KnownClass]| classes.iter().try_for_each(|class| class.initialized(thread).map(drop));
    initialize(&[&known::STRING, &SYSTEM, &known::CLASS])?;
    make_main_thread(thread)?;

    // The initialiser zeroes these, so they are written after it.
    initialize(&[&known::MODULE, &UNSAFE_CONSTANTS])?;
    ADDRESS_SIZE.set_static(size_of::<usize>() as i32);
    PAGE_SIZE.set_static(host::page_size());
    BIG_ENDIAN.set_static(cfg!(target_endian = "big"));
    UNALIGNED_ACCESS.set_static(true);
    runtime::enable_exceptions(thread)?;

    // `Method` sets up reflection's shared secrets, and on JDK 17 `Finalizer` starts the threads that handle references.
    initialize(&[&METHOD, &known::FINALIZER])?;
    signals::start();
    PHASE_1.call(thread, &[])?;
    // These are thrown where there may be no stack left on which to initialise them.
    initialize(&[&known::NULL_POINTER_EXCEPTION, &known::ILLEGAL_MONITOR_STATE_EXCEPTION])?;
    // They depend on one another, so two threads that began at different ends would deadlock.
    initialize(&[&known::METHOD_HANDLE, &known::MEMBER_NAME, &known::METHOD_HANDLE_NATIVES])?;
    // A module path is read with libnio, whose native methods are found through this class.
    initialize(&[&known::CLASS_LOADER])?;
    let (to_stderr, with_stack_trace) = (false, false);
    if PHASE_2.call(thread, &[to_stderr.into(), with_stack_trace.into()])?.get::<i32>() != 0 {
        return Ok(false);
    }
    PHASE_3.call(thread, &[])?;
    runtime::events::start_watching();
    Ok(true)
}

fn make_main_thread(thread: &Thread) -> JavaResult<()> {
    let system = heap::keep_for_ever(&*THREAD_GROUP.construct(thread, "()V", &[])?);
    let name = &*strings::new(thread, "main")?;
    let descriptor = "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V";
    let main = THREAD_GROUP.construct(thread, descriptor, &[system.into(), name.into()])?;
    let main = heap::keep_for_ever(&main);
    Groups { system, main }.publish();
    make_current(thread, main, Some(name)).map(drop)
}

/// Ends the main thread, which reports its pending exception; waits for the other threads; runs the shutdown hooks.
/// The thread is detached by then.
pub(crate) fn finish(current: CurrentThread, status: i32) {
    let thread = &*current;
    thread.end();
    // A heap that is too full for this may have room once the other threads are done.
    let become_destroyer =
        || thread.object().is_some() || join_group(thread, groups().main, Some("DestroyJavaVM"), false).is_ok();
    become_destroyer();
    thread.take_exception();
    threads::wait_for_non_daemons(thread);
    if become_destroyer() {
        // A hook's failure changes nothing, as the process ends next.
        let _ = RUN_SHUTDOWN.call(thread, &[]);
    }
    // A library's thread-local destructors may call JNI as this thread exits, and must find it detached.
    thread.take_exception();
    thread.end();
    runtime::events::finish(status);
    // SAFETY: the record is not used again.
    unsafe { thread.detach() };
}
