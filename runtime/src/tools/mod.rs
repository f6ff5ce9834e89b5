//! What the runtime offers to agents and debuggers. Unlike an [observer](crate::events), a tool may run Java code, and
//! change what a run does.
//!
//! The tools are behind one trait, and are told of what happens by [`Notice`]s. They ask for [`Needs`], each of which
//! costs the engines something that no other run pays.
//!
//! A frame that must report its steps *has hooks*: the interpreter runs it in a form that calls in here around each
//! instruction. That is so if its method [is hooked](Method::is_hooked), for a breakpoint, or [its thread is](control), for
//! stepping. All other code stays compiled.

mod control;
mod exceptions;
mod frames;
mod mounting;

use std::any::Any;
use std::cell::Cell;
use std::ffi::{CStr, OsStr, c_void};
use std::ops::Range;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub(crate) use control::Control;
pub use control::{Unchanged, update_following};
pub(crate) use exceptions::leave_native;
pub use exceptions::{report_catch, report_throw};
pub use frames::{Departure, FrameFault};
use parking_lot::{Condvar, Mutex};
use rustc_hash::FxHashSet;

use crate::heap::Survivors;
use crate::linking::Definition;
use crate::threads::ThreadKey;
use crate::{
    ClassId, FieldId, JavaResult, JavaValue, LoaderId, Method, MethodId, Object, StackFrame, Thread, ThreadId, vm,
};

crate::known! {
    MODULES = "jdk/internal/module/Modules" {
        method TRANSFORMED_BY_AGENT = "transformedByAgent" "(Ljava/lang/Module;)V";
    }
}

/// The agents of a VM.
pub trait Tools: Any + Send + Sync {
    /// It may run Java code, unless the notice says otherwise. It leaves the pending exception as it is.
    fn notify(&self, thread: &Thread, notice: &Notice);

    /// What the agents make of a class file that is about to be defined, if they change it.
    fn transform(
        &self,
        thread: &Thread,
        loader: LoaderId,
        definition: &Definition,
        bytes: &[u8],
    ) -> Option<Transformed>;

    /// Whether a tool wants each step, call or return of a thread.
    fn follows(&self, thread: ThreadKey) -> bool;

    /// A new environment for `GetEnv`, if `version` is one of the tool interface.
    fn environment(&self, version: i32) -> Option<*mut c_void>;

    /// Loads an agent into the running VM, and gives what its `Agent_OnAttach` returns. The error is for the user.
    fn attach(&self, thread: &Thread, library: &OsStr, is_path: bool, options: &OsStr) -> Result<i32, String>;

    /// The function of a native method, if an agent's library has it.
    fn find_symbol(&self, name: &CStr) -> Option<usize>;

    /// What agents have put before the names of the native methods that they wrap, in the order in which they did so.
    fn native_prefixes(&self) -> Vec<Vec<u8>>;
}

pub struct Transformed {
    pub bytes: Vec<u8>,
    /// What a retransformation starts from, if that is not `bytes`.
    pub initial_bytes: Option<Vec<u8>>,
}

pub enum Notice<'a> {
    /// The module graph exists.
    Started,
    /// The JDK has booted.
    Initialized,
    /// The shutdown hooks have run.
    Dying,
    /// `SIGQUIT`.
    DumpRequested,
    ThreadStarted,
    ThreadEnding,
    /// Its `java.lang.Thread` has ended. No Java code may run.
    ThreadGone,
    /// The caller has set that thread's flag. No Java code may run.
    Interrupted(ThreadId),
    ClassLoaded(ClassId),
    ClassPrepared(ClassId),
    /// A frame with hooks is about to run an instruction.
    Step(StackFrame),
    /// A field is about to be read or, with a `value`, written.
    FieldUsed {
        at: StackFrame,
        field: FieldId,
        object: Option<&'a Object>,
        value: Option<&'a JavaValue>,
    },
    MethodEntered(MethodId),
    /// It has no `result` if it throws.
    MethodLeaving {
        method: MethodId,
        result: Option<&'a JavaValue>,
    },
    /// A frame ends that a tool has [asked about](Thread::request_pop_notice).
    FrameEnding {
        method: MethodId,
        is_throwing: bool,
    },
    Thrown {
        at: StackFrame,
        exception: &'a Object,
        catcher: Option<StackFrame>,
    },
    Caught {
        at: StackFrame,
        exception: &'a Object,
    },
    Waiting {
        object: &'a Object,
        timeout: Option<Duration>,
    },
    Waited {
        object: &'a Object,
        has_timed_out: bool,
    },
    Contending(&'a Object),
    Contended(&'a Object),
    /// A native method is about to get this function, which a tool may replace.
    Binding {
        method: MethodId,
        function: &'a Cell<usize>,
    },
    /// An `OutOfMemoryError` with this message is about to be thrown.
    Exhausted(&'a str),
    /// These three come with the world stopped, and no Java code may run.
    CollectionStarted,
    Swept(Survivors<'a>),
    CollectionFinished,
    /// These two come from the compiler's thread. The method of code that is freed may be gone.
    Compiled {
        method: MethodId,
        addresses: Range<usize>,
    },
    CodeFreed {
        method_bits: u32,
        address: usize,
    },
}

bitflags::bitflags! {
    /// What tools need of the runtime.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Needs: u8 {
        const NOTICES = 1;
        /// Class files pass through [`Tools::transform`].
        const CLASS_FILES = 1 << 1;
        /// Classes may be redefined, so no method is trusted to let go of an argument.
        const REDEFINITION = 1 << 2;
        /// Any frame can show its locals, and can get hooks. It must be asked for before any Java code runs.
        const DEBUGGING = 1 << 3;
        /// Exceptions are reported, so compiled code leaves each to the interpreter.
        const EXCEPTIONS = 1 << 4;
        /// Frames with hooks, and JNI, report each use of a field.
        const FIELDS = 1 << 5;
        /// The JDK tells when virtual threads start and end, and when it is mounting one.
        const TRANSITIONS = 1 << 6;
    }
}

#[derive(Default)]
pub(crate) struct Tooling {
    needs: AtomicU8,
    /// Suspended threads wait under this lock too.
    virtual_threads: Mutex<mounting::VirtualThreads>,
    resumed: Condvar,
}

#[inline]
pub fn needs(needs: Needs) -> bool {
    vm().tooling.needs.load(Relaxed) & needs.bits() != 0
}

/// Code that is compiled already does not know of a change: see [`recompile_all`].
pub fn set_need(need: Needs, is_needed: bool) {
    match is_needed {
        true => vm().tooling.needs.fetch_or(need.bits(), Relaxed),
        false => vm().tooling.needs.fetch_and(!need.bits(), Relaxed),
    };
}

#[inline]
pub fn is_debugging() -> bool {
    needs(Needs::DEBUGGING)
}

/// Tells the tools, if there are any.
#[inline]
pub fn notify<'a>(thread: &Thread, notice: impl FnOnce() -> Notice<'a>) {
    #[cold]
    #[inline(never)]
    fn deliver<'a>(thread: &Thread, notice: impl FnOnce() -> Notice<'a>) {
        vm().tools.notify(thread, &notice());
    }
    if needs(Needs::NOTICES) {
        deliver(thread, notice);
    }
}

/// No agent sees the file of a hidden class.
pub(crate) fn transform(
    thread: &Thread,
    loader: LoaderId,
    definition: &Definition,
    bytes: &[u8],
) -> Option<Transformed> {
    if definition.hidden.is_some() {
        return None;
    }
    vm().tools.transform(thread, loader, definition, bytes)
}

/// An agent has changed `class`.
pub(crate) fn note_changed_class(thread: &Thread, class: ClassId) {
    let module = class.module();
    if module.name().is_some() && !module.reads_agents.swap(true, Relaxed) {
        thread.control.changed_modules.borrow_mut().extend(module.object());
    }
}

/// Code that an agent has added calls the agent, which is in an unnamed module.
pub(crate) fn let_modules_read_agents(thread: &Thread) -> JavaResult<()> {
    for module in thread.control.changed_modules.take() {
        TRANSFORMED_BY_AGENT.call(thread, &[module.into()])?;
    }
    Ok(())
}

/// Runs `action` while nothing is being compiled. It must run no Java code.
pub(crate) fn without_compiler<R>(thread: &Thread, action: impl FnOnce() -> R) -> R {
    let Some(compiler) = &vm().compiler else { return action() };
    compiler.pause(thread);
    let result = action();
    compiler.resume();
    result
}

/// Gives up all compiled code, running or not.
pub fn recompile_all(thread: &Thread) {
    if let Some(compiler) = &vm().compiler {
        without_compiler(thread, || thread.stop_the_world(|world| compiler.evict(world, &|_| true)));
    }
}

/// Makes `methods` report their steps, in the frames that are running too.
pub fn hook(thread: &Thread, methods: &[MethodId]) {
    without_compiler(thread, || {
        thread.stop_the_world(|world| {
            for method in methods {
                method.hooked.store(true, Relaxed);
                method.countdown.store(0, Relaxed);
            }
            if let Some(compiler) = &vm().compiler {
                let stale: FxHashSet<MethodId> = methods.iter().flat_map(|method| method.with_retired()).collect();
                compiler.evict(world, &|method| stale.contains(&method));
            }
            world.threads().for_each(Thread::add_hooks);
        })
    });
}

/// Their frames drop their hooks at their next step.
pub fn unhook(method: MethodId) {
    method.hooked.store(false, Relaxed);
}

impl Method {
    #[inline]
    pub fn is_hooked(&self) -> bool {
        let latest: &Method = if self.is_retired() { &self.class.method_at(self.index.into()) } else { self };
        latest.hooked.load(Relaxed)
    }

    /// Whether it must be neither compiled, inlined nor replaced by an intrinsic.
    pub fn must_be_interpreted(&self) -> bool {
        self.is_watched() || self.is_hooked()
    }
}
