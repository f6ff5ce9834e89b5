//! The events that an agent can ask for.

pub(crate) mod enabling;
pub(crate) mod posting;

use crate::capabilities::Can;

const FIRST: usize = Event::VmInit as usize;
const COUNT: usize = Event::VirtualThreadEnd as usize + 1 - FIRST;

macro_rules! events {
    ($($event:ident = $number:literal $($capability:ident)?,)*) => {
        /// With the numbers of `jvmtiEvent`.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Event {
            $($event = $number,)*
        }

        impl Event {
            fn numbered(number: i32) -> Option<Event> {
                match number {
                    $($number => Some(Event::$event),)*
                    _ => None,
                }
            }

            fn capability(self) -> Can {
                match self {
                    $(Event::$event => Can::empty() $(| Can::$capability)?,)*
                }
            }
        }
    };
}

events! {
    VmInit = 50,
    VmDeath = 51,
    ThreadStart = 52,
    ThreadEnd = 53,
    ClassFileLoadHook = 54,
    ClassLoad = 55,
    ClassPrepare = 56,
    VmStart = 57,
    Exception = 58 EXCEPTION_EVENTS,
    ExceptionCatch = 59 EXCEPTION_EVENTS,
    SingleStep = 60 SINGLE_STEP_EVENTS,
    FramePop = 61 FRAME_POP_EVENTS,
    Breakpoint = 62 BREAKPOINT_EVENTS,
    FieldAccess = 63 FIELD_ACCESS_EVENTS,
    FieldModification = 64 FIELD_MODIFICATION_EVENTS,
    MethodEntry = 65 METHOD_ENTRY_EVENTS,
    MethodExit = 66 METHOD_EXIT_EVENTS,
    NativeMethodBind = 67 NATIVE_METHOD_BIND_EVENTS,
    CompiledMethodLoad = 68 COMPILED_METHOD_LOAD_EVENTS,
    CompiledMethodUnload = 69 COMPILED_METHOD_LOAD_EVENTS,
    DynamicCodeGenerated = 70,
    DataDumpRequest = 71,
    MonitorWait = 73 MONITOR_EVENTS,
    MonitorWaited = 74 MONITOR_EVENTS,
    MonitorContendedEnter = 75 MONITOR_EVENTS,
    MonitorContendedEntered = 76 MONITOR_EVENTS,
    ResourceExhausted = 80,
    GarbageCollectionStart = 81 GARBAGE_COLLECTION_EVENTS,
    GarbageCollectionFinish = 82 GARBAGE_COLLECTION_EVENTS,
    ObjectFree = 83 OBJECT_FREE_EVENTS,
    VmObjectAlloc = 84 VM_OBJECT_ALLOC_EVENTS,
    SampledObjectAlloc = 86 SAMPLED_OBJECT_ALLOC_EVENTS,
    VirtualThreadStart = 87 SUPPORT_VIRTUAL_THREADS,
    VirtualThreadEnd = 88 SUPPORT_VIRTUAL_THREADS,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct EventSet(u64);

impl EventSet {
    pub(crate) fn has(self, event: Event) -> bool {
        self.0 & 1 << (event as usize - FIRST) != 0
    }

    fn has_any(self, events: &[Event]) -> bool {
        events.iter().any(|&event| self.has(event))
    }

    fn set(&mut self, event: Event, is_member: bool) {
        let bit = 1 << (event as usize - FIRST);
        self.0 = if is_member { self.0 | bit } else { self.0 & !bit };
    }
}

impl std::ops::BitOr for EventSet {
    type Output = EventSet;

    fn bitor(self, other: EventSet) -> EventSet {
        EventSet(self.0 | other.0)
    }
}

/// A `jvmtiEventCallbacks`: the address of each event's function, or zero.
pub(crate) struct Callbacks([usize; COUNT]);

impl Default for Callbacks {
    fn default() -> Callbacks {
        Callbacks([0; COUNT])
    }
}

impl Callbacks {
    fn of(&self, event: Event) -> Option<usize> {
        Some(self.0[event as usize - FIRST]).filter(|&address| address != 0)
    }
}
