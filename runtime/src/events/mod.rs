//! What the runtime tells those who watch it. An observer can look, but cannot change a run's result.
//!
//! Class loads, collections and compilations are always reported. The rest is reported only while the VM [is watching](is_watching),
//! and mostly of *watched* classes and methods, which an observer picks as they are defined.

mod code;
mod watching;

use std::time::Duration;

use classfile::bytecode::Instruction;
pub use code::{CodeLine, CodeListing, Decision, Deoptimization, RebuiltView};
pub(crate) use watching::{BOOTING, choose_watched};
pub use watching::{
    forget_watched, has_watcher, is_booting, is_waiting, is_watching, note_awaited_call, start_watching, stop_watching,
};

use crate::heap::{Survivors, TlabUse};
use crate::method_area::ClassState;
use crate::{Class, ClassId, FieldId, JavaValue, Kind, MethodId, Object, Thread, vm};

pub enum Event<'a> {
    /// A class was defined. `source` is where its loader says that it came from.
    ClassLoaded {
        class: ClassId,
        source: Option<&'a str>,
    },
    /// A collection has ended, and the world is still stopped.
    Collected {
        cause: CollectionCause,
        collection: &'a gc::Collection<'a>,
        pause: Duration,
        survivors: Survivors<'a>,
    },

    /// A watched class has reached `state`.
    ClassChanged {
        class: ClassId,
        state: ClassState,
    },
    /// A watched class has passed verification.
    Verified {
        class: ClassId,
    },
    /// Watching has begun late, at the call that the thread is about to make. The world is stopped.
    Began,
    /// A constant of a watched class has been resolved.
    Resolved {
        class: ClassId,
        index: u16,
        target: Target,
    },
    /// A watched method begins. A synchronized one is about to lock `locked`.
    FramePushed {
        method: MethodId,
        locked: Option<&'a Object>,
    },
    /// The events from here to `Allocated` are those of the innermost watched frame.
    Step(FrameView<'a>),
    /// The class of its receiver has selected the method that it is about to call.
    Selected {
        resolved: MethodId,
        receiver: ClassId,
    },
    /// It calls a method that is not watched.
    Calling {
        method: MethodId,
    },
    Returning {
        result: JavaValue,
    },
    /// Its exception table has been searched.
    Searched {
        pc: u32,
        exception: &'a Object,
        handler: Option<u32>,
    },
    /// It ends, having no handler.
    Unwinding {
        exception: &'a Object,
    },
    Allocated {
        object: &'a Object,
        tlab: Option<TlabUse>,
    },

    /// These come from any code, save that only watched code reports entering and releasing a monitor.
    Monitor {
        action: MonitorAction,
        object: &'a Object,
    },
    /// By `String.intern`, or else for the `constant` with this index.
    Interned {
        string: &'a Object,
        found: bool,
        constant: Option<(ClassId, u16)>,
    },
    NativeCalled {
        method: MethodId,
        arguments: Vec<JavaValue>,
    },
    /// A native method has returned an `int`.
    NativeReturned {
        method: MethodId,
        arguments: Vec<JavaValue>,
        result: i32,
    },
    ThreadEnded {
        uncaught: Option<&'a Object>,
    },
    /// The thread has begun to carry a virtual one.
    Mounted,
    /// The frames of that one have left its stacks.
    Unmounted {
        has_ended: bool,
    },
    /// The compiler has made `bytes` of code for a method, or for one of its loops. It is listed if an observer
    /// [shows it](Observer::shows_code).
    Compiled {
        method: MethodId,
        loop_pc: Option<u32>,
        bytes: usize,
        is_explained: bool,
        listing: Option<&'a CodeListing>,
    },
    /// A guard in that code has failed. Only its first failure has details, and only if it is shown.
    Deoptimized {
        method: MethodId,
        loop_pc: Option<u32>,
        is_explained: bool,
        details: Option<&'a Deoptimization>,
    },
}

/// A watched frame, before the instruction at `pc` runs.
pub struct FrameView<'a> {
    pub method: MethodId,
    pub pc: u32,
    pub instruction: Instruction<'a>,
    pub locals: Vec<JavaValue>,
    pub stack: Vec<JavaValue>,
}

/// What a symbolic reference has become.
pub enum Target {
    Class(ClassId),
    Field(FieldId),
    Method(MethodId),
    CallSite,
    Value(Kind, JavaValue),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MonitorAction {
    Blocked,
    Entered,
    Released,
    Waiting,
    Woke,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CollectionCause {
    AllocationFailure,
    /// `System.gc()`.
    Requested,
    HeapDump,
    /// The records of classes have grown, and some may be dead.
    Metadata,
    /// So has the memory of direct buffers.
    NativeMemory,
    /// Concurrent marking has nothing left to do.
    MarkingDone,
    /// The program has gone idle.
    Idle,
}

impl CollectionCause {
    /// In HotSpot's words, which log parsers and monitoring libraries look for.
    pub fn name(self) -> &'static str {
        match self {
            CollectionCause::AllocationFailure => "Allocation Failure",
            CollectionCause::Requested => "System.gc()",
            CollectionCause::Metadata => "Metadata GC Threshold",
            CollectionCause::NativeMemory => "Native Memory Threshold",
            CollectionCause::MarkingDone => "Concurrent Mark End",
            CollectionCause::Idle => "Periodic Collection",
            CollectionCause::HeapDump => "Heap Dump Initiated GC",
        }
    }
}

/// None of its methods may allocate in the heap or call Java code. Only at a [`Event::Step`] may it pass a safepoint.
pub trait Observer: Send + Sync {
    fn observe(&self, thread: &Thread, event: &Event);

    /// Whether it watches anything.
    fn is_watcher(&self) -> bool {
        false
    }

    /// Whether it watches `method` or, for `None`, any part of the new `class`.
    fn watches(&self, _class: ClassId, _method: Option<MethodId>) -> bool {
        false
    }

    /// Whether watching is to wait for a call of one of the methods that it [awaits](Observer::awaits).
    fn begins_late(&self) -> bool {
        false
    }

    fn awaits(&self, _method: MethodId) -> bool {
        false
    }

    /// It is told of each call of such a method, and says whether watching begins with this one.
    fn begins_now(&self) -> bool {
        false
    }

    /// Whether it wants to see what the compiler makes of `method`.
    fn shows_code(&self, _method: MethodId) -> bool {
        false
    }

    /// Whether it will ask for the [map of the process](crate::footprint::regions).
    fn reads_footprint(&self) -> bool {
        false
    }

    /// A pause has just ended. The threads had been `asked` to stop, and all had after `arrival`.
    fn note_pause(&self, _asked: std::time::Instant, _arrival: Duration) {}

    /// A collection has found the class dead, and the world is still stopped.
    fn note_unloading(&self, _class: &Class) {}

    /// The process is about to end, while other threads may still run. It may be called again.
    fn finish(&self, _status: i32) {}
}

pub fn is_code_shown(method: MethodId) -> bool {
    vm().observers.iter().any(|observer| observer.shows_code(method))
}

#[inline]
pub fn emit(thread: &Thread, event: &Event) {
    for observer in &vm().observers {
        observer.observe(thread, event);
    }
}

/// Reports the event if the VM is watching.
#[inline(always)]
pub fn report<'a>(thread: &Thread, event: impl FnOnce() -> Event<'a>) {
    #[cold]
    #[inline(never)]
    fn deliver<'a>(thread: &Thread, event: impl FnOnce() -> Event<'a>) {
        emit(thread, &event());
    }
    if is_watching() {
        deliver(thread, event);
    }
}

/// Reports an event of `class`, if that is watched.
#[inline]
pub(crate) fn report_of<'a>(thread: &Thread, class: &Class, event: impl FnOnce() -> Event<'a>) {
    if class.is_watched() {
        report(thread, event);
    }
}

/// Lets the observers finish their work, and ends the process.
pub fn exit(status: i32) -> ! {
    finish(status);
    crate::os::exit(status)
}

/// Lets the observers finish their work.
pub fn finish(status: i32) {
    let Some(vm) = crate::vm::try_vm() else { return };
    for observer in &vm.observers {
        observer.finish(status);
    }
}
