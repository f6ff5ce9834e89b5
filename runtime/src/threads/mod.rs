//! Java's platform threads, which carry the [virtual ones](continuations).
//!
//! Each is an OS thread with a [`PcRegister`], a [`JvmStack`] and a [`NativeMethodStack`] (JVMS §2.5).
//!
//! There is no global lock. A thread is either *running*, when it may touch the heap and must poll for safepoints,
//! or inside [`Thread::blocking`], when it counts as stopped.

mod compiled_state;
pub mod continuations;
mod critical_arrays;
mod fields;
mod hashes;
mod java_thread;
mod jvm_stack;
mod lifecycle;
mod local_references;
pub mod monitor;
mod native_method_stack;
mod parking;
mod pc_register;
mod pins;
pub(crate) mod protocols;
mod roots;
mod safepoint;
mod stack_walk;
mod stopping;
mod virtual_threads;

use std::cell::{Cell, RefCell, RefMut, UnsafeCell};
use std::collections::VecDeque;
use std::ffi::c_void;
use std::mem::offset_of;
use std::sync::atomic::{AtomicI32, AtomicU8, AtomicU32, Ordering};
use std::time::{Duration, Instant};

pub use compiled_state::*;
pub use fields::{DAEMON, GROUP, NUMBER, PRIORITY, SCOPED_VALUE_CACHE, STATUS, ThreadField};
pub(crate) use java_thread::Segment;
pub use java_thread::{JavaThread, ThreadKey, status_of};
pub use jvm_stack::JvmStack;
pub(crate) use lifecycle::Threads;
pub use lifecycle::{
    Census, ThreadStatus, all, attach_current, census, is_dormant, make_daemon, native_stack_size, numbered,
    reset_peak, spawn_os_thread, start, start_with, wait_for_non_daemons,
};
pub use local_references::LocalReferences;
pub use native_method_stack::NativeMethodStack;
pub use pc_register::{Engine, PcRegister};
pub use pins::PinMark;
pub(crate) use protocols::handshake::Handshake;
pub use safepoint::{BULK_BYTES, StoppedWorld, is_stopped_for_ever, stop_for_ever};
pub use stack_walk::{FrameLock, FrameVisitor, LocksVisitor, StackFrame};
pub use virtual_threads::{carrier_of, is_virtual};

use crate::arena::Id;
use crate::heap::{AtomicObject, FrameObjects, RootTable};
use crate::tools::Control;
use crate::{ClassId, LoaderId, Object, RebuiltFrame, Reference, Resumption, Unrooted, arch};

/// Names a thread to the others, which may use its [`Thread`] only while it is [stopped](StoppedWorld).
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct ThreadId(pub(crate) Id<Thread>);

// SAFETY: through an id, this crate touches only the atomics and the parker of a thread that may be running. A record
// passes to another OS thread only once its last owner has detached.
unsafe impl Send for ThreadId {}
// SAFETY: as above.
unsafe impl Sync for ThreadId {}

impl ThreadId {
    #[inline(always)]
    pub fn bits(self) -> u32 {
        self.0.bits()
    }

    /// # Safety
    /// `bits` is zero, or came from [`ThreadId::bits`].
    pub(crate) unsafe fn from_bits(bits: u32) -> Option<ThreadId> {
        // SAFETY: by this function's contract.
        unsafe { Id::from_bits(bits) }.map(ThreadId)
    }

    /// The kernel's id of the thread, or zero until it has attached.
    pub fn os_id(self) -> i32 {
        self.0.os_id.load(Ordering::Relaxed)
    }

    /// The nanoseconds that it has run, with or without those in the kernel, unless it has ended.
    pub fn cpu_time(self, with_kernel: bool) -> Option<i64> {
        match self.os_id() {
            0 => Some(0),
            os_id => crate::os::clocks::thread_cpu_time(os_id, with_kernel),
        }
    }

    /// See [`Thread::object`].
    pub fn object(self) -> Reference {
        self.0.object()
    }
}

/// The calling thread's own record. Neither this nor a `&Thread` can be sent to another.
pub struct CurrentThread(Id<Thread>);

impl std::ops::Deref for CurrentThread {
    type Target = Thread;

    #[inline(always)]
    fn deref(&self) -> &Thread {
        &self.0
    }
}

/// One thread's state. Its address is its `JNIEnv*`, its mark in a thin lock, and `r15` in compiled code.
///
/// Records are reused and never freed, so waking a thread that has just ended is harmless.
///
/// ```compile_fail,E0277
/// fn lend(thread: &runtime::Thread) {
///     std::thread::scope(|scope| _ = scope.spawn(|| thread.poll()));
/// }
/// ```
#[repr(C, align(256))]
pub struct Thread {
    /// The JNI function table.
    jni_functions: Cell<*const c_void>,
    pub(crate) status: protocols::handshake::Status,
    /// How many collections there have been since it last ran, up to a few.
    pub(crate) idle_collections: AtomicU8,
    /// Set when an access of compiled code has [faulted](crate::faults).
    pub(crate) has_faulted: AtomicU32,
    pub(crate) object: AtomicObject,
    pub(crate) exception: AtomicObject,
    pub compiled: CompiledState,
    pub pc_register: PcRegister,
    pub native_stack: NativeMethodStack,
    pub jvm_stack: JvmStack,
    /// Where compiled code leaves a helper's second argument, which is never a reference.
    scratch: Cell<u64>,
    /// What `Thread.currentThread` gives: `object`, or the virtual thread that it carries.
    current: AtomicObject,
    /// The virtual thread whose frames are on its stacks.
    pub(crate) carried: AtomicObject,
    pub frame_objects: FrameObjects,
    pub(crate) tlab: UnsafeCell<gc::Tlab>,
    /// What watched code allocates from.
    pub(crate) shown_tlab: RefCell<Option<Box<gc::Tlab>>>,
    id: ThreadId,
    passive: Cell<bool>,
    /// The asynchronous exception (JVMS §2.10) that `Thread.stop` has told this thread to throw.
    pub(crate) async_exception: AtomicObject,
    /// The kernel's id of the thread, or zero until it has attached.
    os_id: AtomicI32,
    activity: Cell<Activity>,
    awaited: AtomicObject,
    parker: parking::Parker,
    /// Its [`Rooted`](crate::Rooted) handles.
    pub(crate) roots: RootTable,
    pins: pins::Pins,
    critical_arrays: critical_arrays::CriticalArrays,
    hashes: hashes::HashGenerator,
    local_references: RefCell<LocalReferences>,
    /// An entry for each [`monitor::enter_unstructured`] that has not been matched.
    pub(crate) unstructured_locks: RefCell<Vec<Unrooted>>,
    /// The `StackWalker`s that are in progress, outermost first.
    pub stack_walks: RefCell<Vec<StackWalk>>,
    /// The `doPrivileged` calls that are in progress, outermost first.
    pub privileges: RefCell<Vec<Privilege>>,
    loop_frames: Cell<Option<(Vec<RebuiltFrame>, Resumption)>>,
    pub(crate) control: Control,
    pub(crate) recovery_point: arch::RecoveryPoint,
    /// The address of the innermost continuation's entry, or zero.
    entry: Cell<usize>,
    frozen_frames: Cell<Option<Box<continuations::FrozenFrames>>>,
    bulk_operations: Cell<u64>,
    /// Whether it is asking the `SecurityManager` about [a package](crate::linking::package_access).
    pub(crate) is_asking_manager: Cell<bool>,
    /// The classes whose supertypes this thread is loading, to detect a circular hierarchy.
    pub(crate) defining: RefCell<Vec<(LoaderId, Box<[u8]>)>>,
}

/// How far a `StackWalker` has got. Most end within their first batch, so the other frames are read only if wanted.
pub struct StackWalk {
    /// How many frames the first batch has used up.
    pub used: usize,
    pub rest: Option<VecDeque<StackFrame>>,
}

/// The arguments of a `doPrivileged`.
#[derive(Clone)]
pub struct Privilege {
    pub context: Reference,
    pub caller: Option<ClassId>,
}

/// What `java.lang.management` tells of a thread.
#[derive(Clone, Copy, Default)]
pub struct Activity {
    pub attached: Option<Instant>,
    /// Sleeping to enter a monitor.
    pub blocked: Sleeps,
    /// Sleeping in `wait`, `sleep` or `park`.
    pub waited: Sleeps,
}

/// How often and how long a thread has slept for one kind of reason.
#[derive(Clone, Copy, Default)]
pub struct Sleeps {
    pub count: u64,
    ended: Duration,
    /// The start of the one in progress.
    since: Option<Instant>,
}

impl Sleeps {
    pub fn time(&self) -> Duration {
        self.ended + self.since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    fn reset_time(&mut self) {
        self.ended = Duration::ZERO;
        if self.since.is_some() {
            self.since = Some(Instant::now());
        }
    }
}

// It has no destructor, and no other state of a thread is thread-local. So a library may call Java from a destructor of
// its own, whenever that runs.
thread_local! {
    static CURRENT: Cell<Option<ThreadId>> = const { Cell::new(None) };
}

/// Where machine code finds a thread's state.
impl Thread {
    /// A byte that is non-zero when the thread must call [`Thread::poll`].
    pub const POLL_OFFSET: usize = offset_of!(Thread, status);
    /// The pending exception, a 32-bit reference.
    pub const EXCEPTION_OFFSET: usize = offset_of!(Thread, exception);
    /// The [`CompiledState`], which starts directly after the exception, so that one load can cover both.
    pub const COMPILED_OFFSET: usize = offset_of!(Thread, compiled);
    /// 32 bits that are non-zero when an access of compiled code has [faulted](crate::faults).
    pub const FAULT_OFFSET: usize = offset_of!(Thread, has_faulted);
    /// The `java.lang.Thread`, a 32-bit reference.
    pub const OBJECT_OFFSET: usize = offset_of!(Thread, object);
    /// The same for [`Thread::current_object`].
    pub const CURRENT_OFFSET: usize = offset_of!(Thread, current);
    /// Where a call out of compiled code stores the address of a (saved frame pointer, return address) pair.
    pub const TOP_FRAME_OFFSET: usize = offset_of!(Thread, pc_register) + PcRegister::FRAME_OFFSET;
    /// A stack pointer below this word must call [`Thread::check_native_stack`]. That is also the poll on entry.
    pub const STACK_LIMIT_OFFSET: usize = offset_of!(Thread, native_stack) + NativeMethodStack::TRIP_OFFSET;
    pub const SCRATCH_OFFSET: usize = offset_of!(Thread, scratch);
    pub(crate) const FRAME_OBJECTS_OFFSET: usize = offset_of!(Thread, frame_objects);
    pub const TLAB_OFFSET: usize = offset_of!(Thread, tlab);
}

const _: () = assert!(Thread::COMPILED_OFFSET == Thread::EXCEPTION_OFFSET + size_of::<u32>());

impl Thread {
    fn new(id: Id<Thread>) -> Thread {
        Thread {
            jni_functions: Cell::new(std::ptr::null()),
            status: protocols::handshake::Status::default(),
            exception: AtomicObject::default(),
            compiled: CompiledState::default(),
            has_faulted: AtomicU32::new(0),
            object: AtomicObject::default(),
            current: AtomicObject::default(),
            carried: AtomicObject::default(),
            pc_register: PcRegister::default(),
            native_stack: NativeMethodStack::default(),
            jvm_stack: JvmStack::default(),
            scratch: Default::default(),
            frame_objects: FrameObjects::default(),
            tlab: UnsafeCell::default(),
            shown_tlab: RefCell::default(),
            id: ThreadId(id),
            passive: Cell::new(false),
            async_exception: AtomicObject::default(),
            awaited: AtomicObject::default(),
            os_id: AtomicI32::new(0),
            activity: Cell::default(),
            parker: parking::Parker::default(),
            roots: RootTable::default(),
            pins: pins::Pins::default(),
            critical_arrays: critical_arrays::CriticalArrays::default(),
            hashes: hashes::HashGenerator::new(&crate::vm().threads.hash_seeds),
            idle_collections: AtomicU8::new(0),
            privileges: RefCell::default(),
            local_references: RefCell::default(),
            unstructured_locks: RefCell::default(),
            stack_walks: RefCell::default(),
            loop_frames: Cell::default(),
            control: Control::default(),
            recovery_point: arch::RecoveryPoint::default(),
            entry: Cell::new(0),
            frozen_frames: Cell::default(),
            bulk_operations: Cell::default(),
            is_asking_manager: Cell::default(),
            defining: RefCell::default(),
        }
    }

    /// The calling thread, if it is attached.
    #[inline]
    pub fn current() -> Option<CurrentThread> {
        CURRENT.get().map(|id| CurrentThread(id.0))
    }

    #[inline]
    pub fn is_current(&self) -> bool {
        CURRENT.get() == Some(self.id)
    }

    /// Runs `action` with the calling thread. Panics unless that is running, since a collection may be going on.
    #[inline(always)]
    pub(crate) fn with_running<R>(action: impl FnOnce(&Thread) -> R) -> R {
        match CURRENT.get() {
            Some(ThreadId(thread)) if !thread.status.is_blocked() => action(&thread),
            _ => panic!("only a running thread may take or store a reference"),
        }
    }

    #[inline]
    /// Whether it may touch the heap, and does not count as stopped.
    pub fn is_running(&self) -> bool {
        !self.status.is_blocked()
    }

    pub(crate) fn assert_running() {
        Thread::with_running(|_| ());
    }

    #[inline]
    pub fn id(&self) -> ThreadId {
        self.id
    }

    /// The `java.lang.Thread`. Only the VM's own threads, and the main thread early in the boot, have none.
    #[inline]
    pub fn object(&self) -> Reference {
        // SAFETY: a thread keeps its object alive.
        self.object.get().map(|object| unsafe { object.root() })
    }

    /// The virtual thread that it carries, or else [its own](Thread::object).
    pub fn current_object(&self) -> Reference {
        // SAFETY: a thread keeps it alive.
        self.current.get().map(|object| unsafe { object.root() })
    }

    /// `Thread.setCurrentThread`.
    #[inline]
    pub fn set_current_object(&self, object: &Object) {
        assert!(self.is_running() && crate::known::THREAD.has_instance(object));
        self.current.set(Some(object.unrooted()));
    }

    /// The references that native code holds for this thread. Panics unless it is running.
    #[inline]
    pub fn local_references(&self) -> RefMut<'_, LocalReferences> {
        assert!(!self.status.is_blocked(), "a collection may be reading them");
        self.local_references.borrow_mut()
    }

    pub fn activity(&self) -> Activity {
        self.activity.get()
    }

    /// Forgets how long the thread has slept.
    pub fn reset_sleep_times(&self) {
        let mut activity = self.activity.get();
        activity.blocked.reset_time();
        activity.waited.reset_time();
        self.activity.set(activity);
    }

    /// The object on whose monitor it sleeps, to enter it or in `wait`.
    pub fn awaited(&self) -> Reference {
        // SAFETY: the sleeper has borrowed it from a root.
        self.awaited.get().map(|object| unsafe { object.root() })
    }

    /// How many long runs of [`Thread::in_bulk`] have ended.
    pub fn bulk_operations(&self) -> u64 {
        self.bulk_operations.get()
    }

    /// Leaves the frames that are to replace an interpreted one, if the code from
    /// [`Compiler::loop_is_hot`](crate::Compiler::loop_is_hot) gives up instead of finishing. Resuming them from within
    /// that code would deepen the native stack each time.
    ///
    /// # Safety
    /// As for [`Interpreter::resume`](crate::Interpreter::resume). The code returns with no further safepoint.
    pub unsafe fn set_loop_frames(&self, frames: Vec<RebuiltFrame>, how: Resumption) {
        self.loop_frames.set(Some((frames, how)));
    }

    pub fn take_loop_frames(&self) -> Option<(Vec<RebuiltFrame>, Resumption)> {
        self.loop_frames.take()
    }

    /// Makes this a thread that only looks, as the compiler's does. Where another thread would load or initialise a
    /// class, run Java code, intern a literal or throw, it gets `Err` with no exception, and nothing is recorded.
    pub fn set_passive(&self, is_passive: bool) {
        self.passive.set(is_passive);
    }

    #[inline]
    pub(crate) fn is_passive(&self) -> bool {
        self.passive.get()
    }
}
