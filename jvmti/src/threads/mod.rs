//! Threads: their states, suspending them, and an agent's own.

pub(crate) mod groups;
pub(crate) mod monitors;
pub(crate) mod raw_monitors;

use std::ffi::c_void;

use natives::jni::{Handle, with_local_frame};
use runtime::threads::{self, DAEMON, GROUP, JavaThread, PRIORITY, STATUS, ThreadKey, ThreadStatus, is_virtual};
use runtime::tools::Unchanged;
use runtime::{Object, Reference, Rooted, Thread, execution, known, os, strings};

use crate::capabilities::Can;
use crate::entry::{FromC, Out, Target, Text, array, give_objects, give_text, handle};
use crate::environment::Environment;
use crate::error::{Error, Result, code_of, require};

/// The bits of a state that a [`ThreadStatus`] lacks.
const SUSPENDED: i32 = 0x10_0000;
const INTERRUPTED: i32 = 0x20_0000;
const IN_NATIVE: i32 = 0x40_0000;
/// The state of a carrier, which waits for its virtual thread without a timeout.
const CARRYING: i32 = 0x91;
/// That of every virtual thread.
const NORMAL_PRIORITY: i32 = 5;

runtime::known! {
    THREAD = "java/lang/Thread" {
        field CONTEXT_LOADER: Reference = "contextClassLoader";
        method INTERRUPT = "interrupt" "()V";
        method GET_GROUP = "getThreadGroup" "()Ljava/lang/ThreadGroup;";
    }
}

/// A `jvmtiThreadInfo`.
#[repr(C)]
pub(crate) struct ThreadInfo {
    name: Text,
    priority: i32,
    is_daemon: bool,
    group: Handle,
    context_loader: Handle,
}

/// `thread` is that of `object`, if it is alive.
pub(crate) fn state_of(object: &Object, thread: Option<JavaThread>) -> i32 {
    let Some(thread) = thread else { return threads::status_of(object) };
    let is_carrying = thread.record().is_some() && thread.runner().is_none();
    let mut state = if is_carrying { CARRYING } else { threads::status_of(object) };
    if thread.is_suspended() {
        state |= SUSPENDED;
    }
    if known::THREAD_INTERRUPTED.get(object) {
        state |= INTERRUPTED;
    }
    if thread.runner().is_some_and(Thread::is_in_native_method) {
        state |= IN_NATIVE;
    }
    state
}

fn set_suspended(thread: &Thread, targets: &[&Object], is_suspended: bool) -> Vec<Result> {
    let outcomes = if is_suspended { thread.suspend(targets) } else { thread.resume(targets) };
    let error = |unchanged| match unchanged {
        Unchanged::NotAlive => Error::ThreadNotAlive,
        Unchanged::Already if is_suspended => Error::ThreadSuspended,
        Unchanged::Already => Error::ThreadNotSuspended,
    };
    outcomes.into_iter().map(|outcome| outcome.map_err(error)).collect()
}

/// In a list, null is no thread.
///
/// # Safety
/// The list has `count` valid handles, and the calling thread is running.
pub(crate) unsafe fn targets_in(list: *const Handle, count: i32) -> Result<Vec<Result<Target>>> {
    let target = |&it: &Handle| {
        require(it != Handle::NULL, Error::InvalidThread)?;
        // SAFETY: by this function's contract.
        unsafe { Target::from_c(it) }
    };
    // SAFETY: likewise.
    Ok(unsafe { array(list, count) }?.iter().map(target).collect())
}

/// # Safety
/// As for [`targets_in`], and there is room for as many `results`.
unsafe fn set_all_suspended(
    thread: &Thread,
    count: i32,
    list: *const Handle,
    results: Out<i32>,
    is_on: bool,
) -> Result {
    // SAFETY: by this function's contract.
    let targets = unsafe { targets_in(list, count) }?;
    let valid: Vec<&Object> = targets.iter().flatten().map(|target| &*target.0).collect();
    let mut outcomes = set_suspended(thread, &valid, is_on).into_iter();
    let outcome = |target: &Result<Target>| match target {
        Ok(_) => outcomes.next().expect("each valid one has an outcome"),
        Err(error) => Err(*error),
    };
    // SAFETY: by this function's contract.
    unsafe { results.fill(targets.iter().map(outcome).map(code_of)) };
    Ok(())
}

/// # Safety
/// As for [`targets_in`], but an empty list may be null.
unsafe fn set_virtual_suspended(thread: &Thread, count: i32, spared: *const Handle, is_on: bool) -> Result {
    // SAFETY: by this function's contract.
    let spared = if count == 0 { Vec::new() } else { unsafe { targets_in(spared, count) }? };
    let spared: Vec<Target> = spared.into_iter().collect::<Result<_>>()?;
    require(spared.iter().all(|target| is_virtual(&target.0)), Error::InvalidThread)?;
    let spared: Vec<&Object> = spared.iter().map(|target| &*target.0).collect();
    if is_on {
        thread.suspend_virtual_threads(&spared);
    } else {
        thread.resume_virtual_threads(&spared);
    }
    Ok(())
}

in_vm! {
    fn get_all_threads(_, thread, count: Out<i32>, list: Out<*mut Handle>) {
        give_objects(thread, count, list, threads::all())
    }

    fn get_current_thread(_, thread, result: Out<Handle>) {
        result.set(handle(thread, thread.java_object()))
    }

    fn get_thread_state(_, thread, target: Target, result: Out<i32>) {
        let of_live = target.examine(thread, |live| Ok(state_of(&target.0, Some(live))));
        result.set(of_live.unwrap_or_else(|_| state_of(&target.0, None)))
    }

    fn get_thread_info(_, thread, target: Target, result: Out<ThreadInfo>) {
        let object = &target.0;
        let name = known::THREAD_NAME.get(object).map(|name| strings::to_java_string(&name)).unwrap_or_default();
        let (priority, is_daemon, group) = match threads::status_of(object) {
            _ if is_virtual(object) => (NORMAL_PRIORITY, true, GET_GROUP.call(thread, &[object.into()])?.get()),
            status if status == ThreadStatus::Terminated as i32 => (PRIORITY.get(object), DAEMON.get(object), None),
            _ => (PRIORITY.get(object), DAEMON.get(object), GROUP.get(object)),
        };
        result.set(ThreadInfo {
            name: give_text(name.as_bytes())?,
            priority,
            is_daemon,
            group: handle(thread, group),
            context_loader: handle(thread, CONTEXT_LOADER.get(object)),
        })
    }

    [SUSPEND] fn suspend_thread(_, thread, target: Target) {
        set_suspended(thread, &[&target.0], true)[0]
    }

    [SUSPEND] fn resume_thread(_, thread, target: Target) {
        set_suspended(thread, &[&target.0], false)[0]
    }

    [SUSPEND] fn suspend_thread_list(_, thread, count: i32, list: *const Handle, results: Out<i32>) {
        // SAFETY: the specification requires that of the arguments.
        unsafe { set_all_suspended(thread, count, list, results, true) }
    }

    [SUSPEND] fn resume_thread_list(_, thread, count: i32, list: *const Handle, results: Out<i32>) {
        // SAFETY: the specification requires that of the arguments.
        unsafe { set_all_suspended(thread, count, list, results, false) }
    }

    [SUSPEND, SUPPORT_VIRTUAL_THREADS] fn suspend_all_virtual_threads(_, thread, count: i32, spared: *const Handle) {
        // SAFETY: the specification requires that of the arguments.
        unsafe { set_virtual_suspended(thread, count, spared, true) }
    }

    [SUSPEND, SUPPORT_VIRTUAL_THREADS] fn resume_all_virtual_threads(_, thread, count: i32, spared: *const Handle) {
        // SAFETY: the specification requires that of the arguments.
        unsafe { set_virtual_suspended(thread, count, spared, false) }
    }

    [SIGNAL_THREAD] fn stop_thread(_, thread, target: Target, exception: Rooted) {
        require(known::THROWABLE.has_instance(&exception), Error::InvalidObject)?;
        target.change(thread, |world, victim| {
            let may_be_stopped = !is_virtual(&target.0) || victim.is_suspended() || victim.key() == thread.key();
            require(may_be_stopped, Error::ThreadNotSuspended)?;
            victim.runner().ok_or(Error::OpaqueFrame)?.leave_exception(world, &exception);
            Ok(())
        })
    }

    [SIGNAL_THREAD] fn interrupt_thread(_, thread, target: Target) {
        let interrupt = INTERRUPT.id(thread)?;
        let outcome = match target.key()? {
            // `Thread`'s own, since a subclass may override it to do anything.
            ThreadKey::Platform(_) => execution::call(thread, interrupt, &[target.0.into()]),
            ThreadKey::Virtual(_) => execution::call_virtual(thread, interrupt, &[target.0.into()]),
        };
        outcome.or(Err(Error::AccessDenied)).map(drop)
    }

    fn run_agent_thread(env, thread, target: Target, start: *const c_void, argument: *const c_void, priority: i32) {
        require(!start.is_null(), Error::NullPointer)?;
        require((1..=10).contains(&priority), Error::InvalidPriority)?;
        require(!is_virtual(&target.0), Error::UnsupportedOperation)?;
        require(STATUS.get(&target.0) == 0, Error::InvalidThread)?;
        PRIORITY.set(&target.0, priority);
        DAEMON.set(&target.0, true);
        let (start, argument) = (start.expose_provenance(), argument.expose_provenance());
        Ok(threads::start_with(thread, &target.0, move |own| {
            type Start = unsafe extern "C" fn(&Environment, &Thread, usize);
            // SAFETY: the agent has passed a `jvmtiStartFunction`.
            let run = || unsafe { std::mem::transmute::<usize, Start>(start)(env, own, argument) };
            with_local_frame(own, || own.in_native_code(run));
        })?)
    }

    fn get_thread_local_storage(env, _, target: Target, result: Out<usize>) {
        let key = target.key()?;
        result.set(env.state.lock().threads.get(&key).map_or(0, |own| own.storage))
    }

    fn set_thread_local_storage(env, _, target: Target, data: *const c_void) {
        // With the lock held, a thread that is ending has yet to be forgotten.
        let mut state = env.state.lock();
        let key = target.key()?;
        state.threads.entry(key).or_default().storage = data.expose_provenance();
        Ok(())
    }

    [THREAD_CPU_TIME] fn get_thread_cpu_time(_, _, target: Target, result: Out<i64>) {
        require(!is_virtual(&target.0), Error::UnsupportedOperation)?;
        result.set(Thread::of(&target.0).and_then(|id| id.cpu_time(true)).ok_or(Error::ThreadNotAlive)?)
    }
}

anywhere! {
    fn get_current_thread_cpu_time(env, result: Out<i64>) {
        env.needs(Can::CURRENT_THREAD_CPU_TIME)?;
        result.set(os::clocks::thread_cpu_time(0, true).ok_or(Error::Internal)?)
    }
}
