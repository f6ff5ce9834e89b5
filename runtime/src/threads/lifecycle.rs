//! Attaching, starting and ending threads, and tying each to its `java.lang.Thread`.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Instant;

use parking_lot::{Condvar, Mutex};
use rustc_hash::FxHashMap;

use super::fields::{self, DAEMON, STACK_SIZE, STATUS};
use super::{Activity, CURRENT, CurrentThread, PinMark, Sleeps, Thread, ThreadId, monitor, native_method_stack};
use crate::Reference;
use crate::events::{self, Event};
use crate::footprint;
use crate::tools::{self, Notice};
use crate::{JavaResult, Object, Rooted, faults, known, os, vm};

/// Smaller stacks are rounded up to this, which still lets a thread load a class or print a stack trace.
const SMALLEST_STACK: usize = 128 << 10;

/// The values of `Thread.threadStatus`, which are JVMTI's thread states.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ThreadStatus {
    Terminated = 0x2,
    Runnable = 0x5,
    Sleeping = 0xe1,
    Waiting = 0x191,
    WaitingTimed = 0x1a1,
    Parked = 0x291,
    ParkedTimed = 0x2a1,
    Blocked = 0x401,
}

#[derive(Default)]
pub(crate) struct Threads {
    /// The threads that a safepoint waits for.
    pub(super) attached: Mutex<Vec<ThreadId>>,
    /// The threads whose `java.lang.Thread` is alive, even if their OS thread has yet to attach.
    pub(crate) alive: Mutex<Vec<ThreadId>>,
    by_number: Mutex<FxHashMap<i64, ThreadId>>,
    census: Mutex<Census>,
    ended: Condvar,
    spare: Mutex<Vec<ThreadId>>,
    pub(super) are_stopped_for_ever: AtomicBool,
    pub(super) hash_seeds: AtomicU64,
    pub(super) unblocked: monitor::Unblocked,
}

/// How many platform threads have been alive: in all, at most at one time, and now.
#[derive(Clone, Copy, Default)]
pub struct Census {
    pub started: u64,
    pub peak: usize,
    pub live: usize,
    pub daemons: usize,
    /// What the threads that have ended have allocated.
    pub former_bytes: u64,
}

pub fn census() -> Census {
    *vm().threads.census.lock()
}

pub fn reset_peak() {
    let mut census = vm().threads.census.lock();
    census.peak = census.live;
}

/// The live platform thread for which `Thread.getId` gives `number`.
pub fn numbered(number: i64) -> Reference {
    vm().threads.by_number.lock().get(&number)?.object()
}

/// The live platform threads, in the order in which they started.
pub fn all() -> Vec<Rooted> {
    vm().threads.alive.lock().iter().filter_map(|alive| alive.object()).collect()
}

/// Whether the thread of `object` will stay as it is until another thread does something, or time has passed.
pub fn is_dormant(object: &Object) -> bool {
    let Some(awaited) = Thread::of(object).map(|thread| thread.0.awaited()) else { return true };
    match (STATUS.get(object), awaited) {
        (status, _) if status == ThreadStatus::Runnable as i32 => false,
        (status, awaited) if status == ThreadStatus::Blocked as i32 => {
            awaited.is_some_and(|lock| monitor::owner(&lock).is_some_and(|owner| Some(owner) != Thread::of(object)))
        }
        // A thread that has ended is about to wake those that join it.
        (_, Some(joined)) if known::THREAD.has_instance(&joined) => {
            STATUS.get(&joined) != ThreadStatus::Terminated as i32
        }
        _ => true,
    }
}

/// Starts an OS thread with room for `stack_size` bytes of Java frames. `body` has yet to attach it.
pub fn spawn_os_thread<R: Send + 'static>(
    name: &str,
    stack_size: usize,
    body: impl FnOnce() -> R + Send + 'static,
) -> io::Result<std::thread::JoinHandle<R>> {
    std::thread::Builder::new().name(name.replace('\0', "")).stack_size(native_stack_size(stack_size)).spawn(body)
}

/// How large an OS thread's own stack should be, to have room for `stack_size` bytes of Java frames.
pub fn native_stack_size(stack_size: usize) -> usize {
    // A call that changes engine takes more native stack than its interpreter frame would take of the JVM stack.
    stack_size.max(SMALLEST_STACK).saturating_mul(2).saturating_add(native_method_stack::RESERVE)
}

/// Makes the calling OS thread a running thread of the VM, with no `java.lang.Thread` yet.
pub fn attach_current() -> io::Result<CurrentThread> {
    let thread = CurrentThread(new_record(vm().options.stack_size)?.0);
    thread.attach()?;
    Ok(thread)
}

fn new_record(stack_size: usize) -> io::Result<ThreadId> {
    let spare = vm().threads.spare.lock().pop();
    let thread = spare.map_or_else(|| vm().arena.add_with_tail(0, Thread::new), |spare| spare.0);
    thread.jni_functions.set(vm().natives.jni_functions());
    thread.jvm_stack.map(stack_size.max(SMALLEST_STACK)).inspect_err(|_| thread.recycle())?;
    Ok(thread.id)
}

/// `Thread.start`.
pub fn start(thread: &Thread, object: &Object) -> JavaResult<()> {
    start_with(thread, object, |thread| {
        // An exception stays pending for `end`.
        let _ = known::THREAD_RUN.call(thread, &[thread.object().into()]);
    })
}

/// Starts the thread of `object` with `body` in the place of its `run` method.
pub fn start_with(thread: &Thread, object: &Object, body: impl FnOnce(&Thread) + Send + 'static) -> JavaResult<()> {
    let requested = usize::try_from(STACK_SIZE.get(object)).ok().filter(|&size| size > 0);
    let stack_size = requested.unwrap_or(vm().options.stack_size);
    let name = known::THREAD_NAME.get(object).as_deref().map(crate::strings::to_rust).unwrap_or_default();
    let has_room = vm().threads.alive.lock().len() < os::thread_limit();
    let record = if has_room { new_record(stack_size) } else { Err(io::ErrorKind::OutOfMemory.into()) };
    let started = record.and_then(|new| {
        new.0.bind(object);
        spawn_os_thread(&name, stack_size, move || new.run(body)).inspect_err(|_| {
            new.0.unbind(object);
            STATUS.set(object, 0);
            new.0.recycle();
        })
    });
    let message = "unable to create native thread: possibly out of memory or process/resource limits reached";
    started.map(drop).map_err(|_| thread.throw(&known::OUT_OF_MEMORY_ERROR, message))
}

/// Turns a live thread into a daemon, which Java code cannot do.
pub fn make_daemon(object: &Object) {
    let _alive = vm().threads.alive.lock();
    vm().threads.census.lock().daemons += usize::from(!DAEMON.get(object));
    DAEMON.set(object, true);
    vm().threads.ended.notify_all();
}

/// Blocks until no thread but the caller and daemons is alive.
pub fn wait_for_non_daemons(thread: &Thread) {
    let threads = &vm().threads;
    let holds_up = |other: &ThreadId| other.object().is_some_and(|object| !DAEMON.get(&object));
    loop {
        let mut alive = threads.alive.lock();
        if !alive.iter().filter(|&&other| other != thread.id).any(holds_up) {
            return;
        }
        // The lock is given up before the thread runs again, since a collection takes it.
        thread.blocking(move || threads.ended.wait(&mut alive));
    }
}

impl ThreadId {
    /// What the OS thread of a `java.lang.Thread` does.
    fn run(self, body: impl FnOnce(&Thread)) {
        let thread = CurrentThread(self.0);
        if let Err(error) = thread.attach() {
            crate::fatal(format_args!("cannot find the stack of a new thread: {error}"));
        }
        // Attaching has rearmed its stack, and it may have been suspended already.
        thread.trip();
        tools::notify(&thread, || Notice::ThreadStarted);
        body(&thread);
        thread.end();
        // SAFETY: the record is not used again.
        unsafe { thread.detach() };
    }
}

impl Thread {
    /// The thread that runs `object`, if it is alive.
    pub fn of(object: &Object) -> Option<ThreadId> {
        // SAFETY: only `bind` and `unbind` write the field.
        unsafe { ThreadId::from_bits(known::THREAD_EETOP.get(object) as u32) }
    }

    fn attach(&self) -> io::Result<()> {
        let stack = os::current_stack()?;
        self.native_stack.adopt(stack);
        footprint::claim_stacks(self);
        self.os_id.store(os::thread_id(), Relaxed);
        self.activity.set(Activity { attached: Some(Instant::now()), ..Activity::default() });
        // SAFETY: `detach` leaves before the stack is unmapped.
        unsafe { faults::enter_thread(self.jvm_stack.room_for_signals()) };
        CURRENT.set(Some(self.id));
        vm().threads.attached.lock().push(self.id);
        Ok(())
    }

    /// Leaves the VM. The thread has no Java frames, and [has ended](Thread::end) if it had a `java.lang.Thread`.
    ///
    /// # Safety
    /// The thread is the caller, who uses neither its record again nor an id that it has pinned.
    pub unsafe fn detach(&self) {
        monitor::release_remaining(self);
        let mut attached = self.lock(&vm().threads.attached);
        self.retire_tlab();
        vm().threads.census.lock().former_bytes += self.take_allocated_bytes();
        // SAFETY: by this function's contract, and the lock keeps collections out.
        unsafe {
            assert!(self.roots.release(), "a thread that detaches holds no root");
            self.unpin(PinMark::NONE);
        }
        attached.retain(|&other| other != self.id);
        drop(attached);
        CURRENT.set(None);
        faults::leave_thread(self.jvm_stack.room_for_signals());
        self.recycle();
    }

    fn recycle(&self) {
        footprint::release_stacks(self.id);
        self.jvm_stack.unmap();
        self.os_id.store(0, Relaxed);
        self.exception.set(None);
        self.passive.set(false);
        self.idle_collections.store(0, Relaxed);
        self.critical_arrays.clear();
        self.local_references.take();
        self.frozen_frames.take();
        self.frame_objects.give_up();
        self.parker.signal(|signals| *signals = Default::default());
        vm().threads.spare.lock().push(self.id);
    }

    /// Makes `object` this thread's `java.lang.Thread`, alive and runnable.
    pub fn bind(&self, object: &Object) {
        self.object.set(Some(object.unrooted()));
        self.current.set(Some(object.unrooted()));
        known::THREAD_EETOP.set(object, i64::from(self.id.bits()));
        self.set_status(ThreadStatus::Runnable);
        vm().threads.alive.lock().push(self.id);
        let mut census = vm().threads.census.lock();
        census.started += 1;
        census.live += 1;
        census.daemons += usize::from(DAEMON.get(object));
        census.peak = census.peak.max(census.live);
        drop(census);
        self.publish_number(object);
    }

    /// Lets [`numbered`] find it. An object that is bound before it is constructed has no number yet.
    pub fn publish_number(&self, object: &Object) {
        let number = fields::NUMBER.get(object);
        if number != 0 {
            vm().threads.by_number.lock().insert(number, self.id);
        }
    }

    fn unbind(&self, object: &Object) {
        known::THREAD_EETOP.set(object, 0_i64);
        vm().threads.by_number.lock().remove(&fields::NUMBER.get(object));
        let mut census = vm().threads.census.lock();
        census.live -= 1;
        census.daemons = census.daemons.saturating_sub(DAEMON.get(object).into());
        drop(census);
        let mut alive = vm().threads.alive.lock();
        alive.retain(|&other| other != self.id);
        self.object.set(None);
        self.current.set(None);
        self.take_async_exception();
        self.release_control();
        vm().threads.ended.notify_all();
    }

    /// Ends the `java.lang.Thread`: reports the pending exception, if any, and wakes the threads that join it.
    pub fn end(&self) {
        let Some(object) = &self.object() else { return };
        let uncaught = self.take_exception();
        if let Some(uncaught) = &uncaught
            && known::THREAD_DISPATCH_UNCAUGHT.call(self, &[object.into(), uncaught.into()]).is_err()
            && let Some(second) = self.take_exception()
        {
            let name = known::THREAD_NAME.get(object).as_deref().map(crate::strings::to_rust).unwrap_or_default();
            let class = second.class();
            crate::report(format_args!(
                "\nException: {class} thrown from the UncaughtExceptionHandler in thread \"{name}\""
            ));
        }
        // Nobody is left to hear of a failure from here on.
        let _ = known::THREAD_EXIT.call(self, &[object.into()]);
        self.take_exception();
        monitor::release_remaining(self);
        tools::notify(self, || Notice::ThreadEnding);
        events::report(self, || Event::ThreadEnded { uncaught: uncaught.as_deref() });
        monitor::enter(self, object);
        self.set_status(ThreadStatus::Terminated);
        self.unbind(object);
        tools::notify(self, || Notice::ThreadGone);
        let _ = monitor::notify(self, object, usize::MAX);
        monitor::release(self, object);
    }

    /// Whether a thread that is stopped, and is not the caller, is computing or waiting in a native method.
    pub fn is_in_native_method(&self) -> bool {
        let is_runnable = self.object().is_some_and(|object| STATUS.get(&object) == ThreadStatus::Runnable as i32);
        is_runnable && matches!(self.pc_register.engine(), super::Engine::Native(_))
    }

    pub fn set_status(&self, status: ThreadStatus) {
        if let Some(object) = self.object() {
            STATUS.set(&object, status as i32);
        }
    }

    /// Runs `action`, in which the thread sleeps on the monitor of `object`.
    pub(super) fn awaiting(&self, object: &Object, action: impl FnOnce()) {
        self.awaited.set(Some(object.unrooted()));
        action();
        self.awaited.set(None);
    }

    /// [`Thread::blocking`], with `Thread.getState` telling why.
    pub(super) fn blocking_as(&self, status: ThreadStatus, action: impl FnOnce()) {
        let record = |change: fn(Sleeps) -> Sleeps| {
            self.activity.update(|activity| match status {
                ThreadStatus::Blocked => Activity { blocked: change(activity.blocked), ..activity },
                _ => Activity { waited: change(activity.waited), ..activity },
            })
        };
        record(|sleeps| Sleeps { count: sleeps.count + 1, since: Some(Instant::now()), ..sleeps });
        self.set_status(status);
        self.blocking(action);
        // One that has got a monitor must first give that back.
        if status != ThreadStatus::Blocked {
            self.wait_while_suspended();
        }
        record(|sleeps| Sleeps { ended: sleeps.time(), since: None, ..sleeps });
        self.set_status(ThreadStatus::Runnable);
    }
}
