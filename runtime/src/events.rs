//! What the runtime tells those who watch it. An observer can look, but cannot change a run's result.
//!
//! Class loads and collections are always reported. The rest is reported only while the VM [is watching](is_watching),
//! and mostly of *watched* classes and methods, which an observer picks as they are defined.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use classfile::bytecode::Instruction;

use crate::heap::{Survivors, TlabUse};
use crate::method_area::ClassState;
use crate::{Class, ClassId, FieldId, JavaValue, Kind, Method, MethodId, Object, Thread, vm};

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
    Interned {
        string: &'a Object,
        found: bool,
    },
    NativeCalled {
        method: MethodId,
        arguments: Vec<JavaValue>,
    },
    ThreadEnded,
    /// The compiler has made `bytes` of code for a method, or for one of its loops. With none, that code has given up.
    Compiled {
        method: MethodId,
        loop_pc: Option<u32>,
        bytes: Option<usize>,
        is_explained: bool,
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

/// None of its methods may allocate in the heap or call Java code.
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

    /// Whether it will ask for the [map of the process](crate::footprint::regions).
    fn reads_footprint(&self) -> bool {
        false
    }

    /// The process is about to end, while other threads may still run. It may be called again.
    fn finish(&self, _status: i32) {}
}

/// Watching starts once the JDK has booted, and never starts again once it has stopped.
pub(crate) const BOOTING: u8 = 0;
const WATCHING: u8 = 1;
const STOPPED: u8 = 2;

pub fn start_watching() {
    let next = if vm().observers.iter().any(|observer| observer.is_watcher()) { WATCHING } else { STOPPED };
    let _ = vm().watch.compare_exchange(BOOTING, next, Relaxed, Relaxed);
}

pub fn is_booting() -> bool {
    vm().watch.load(Relaxed) == BOOTING
}

/// Lets watched methods run like any other from here on.
pub fn stop_watching() {
    vm().watch.store(STOPPED, Relaxed);
}

#[inline]
pub fn is_watching() -> bool {
    vm().watch.load(Relaxed) == WATCHING
}

impl Class {
    #[inline]
    pub fn is_watched(&self) -> bool {
        self.watched.load(Relaxed) && vm().watch.load(Relaxed) != STOPPED
    }
}

impl Method {
    /// A watched method is never compiled, inlined or replaced by an intrinsic.
    #[inline]
    pub fn is_watched(&self) -> bool {
        self.watched.load(Relaxed) && vm().watch.load(Relaxed) != STOPPED
    }
}

/// Asks the observers about a class that no other thread has seen.
pub(crate) fn choose_watched(class: ClassId) {
    for observer in vm().observers.iter().filter(|observer| observer.watches(class, None)) {
        class.watched.store(true, Relaxed);
        for method in class.methods() {
            if method.code().is_some() && observer.watches(class, Some(method)) {
                method.watched.store(true, Relaxed);
            }
        }
    }
}

#[inline]
pub(crate) fn emit(thread: &Thread, event: &Event) {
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
