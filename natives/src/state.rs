//! What the native methods keep. A native method gets no context but its thread, so it finds this through the VM.

use std::any::Any;
use std::ffi::OsString;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::time::Instant;

use gc::Mapping;
use parking_lot::Mutex;
use runtime::{Object, Thread, vm};

use crate::installation::Installation;
use crate::table::{Index, Table};

/// The main thread's id is fixed: 1 on JDK 21, and 3 on JDK 25.
const FIRST_FREE_THREAD_ID: i64 = 4;

/// The [`Natives`](runtime::Natives) of an installed JDK.
pub struct JdkNatives {
    pub(crate) installation: Installation,
    pub(crate) index: Index,
    pub(crate) monitoring: Box<dyn Monitoring>,
    pub(crate) state: State,
}

/// What watches the VM for the management beans. It is built on this crate, which knows it only by this trait.
pub trait Monitoring: Any + Send + Sync {
    /// Its native methods.
    fn tables(&self) -> &'static [Table];

    /// The JDK has booted.
    fn start(&self, thread: &Thread) -> runtime::JavaResult<()>;

    /// The answer to `SIGQUIT`. The caller has no `java.lang.Thread`, and the heap may be full.
    fn answer_quit(&self, thread: &Thread);
}

/// What changes as the class library runs.
#[derive(Default)]
pub(crate) struct State {
    pub(crate) groups: OnceLock<Groups>,
    /// Whether a C program has created the VM and has yet to destroy it.
    pub(crate) is_embedded: AtomicBool,
    /// While a boot is being saved, the threads that it would have started.
    pub(crate) held_threads: Mutex<Option<Vec<&'static Object>>>,
    /// Java code counts in it. After a saved boot, it goes on in that VM's.
    pub(crate) next_thread_id: AtomicI64,
    /// Makes the search for a clash and the definition one step.
    pub(crate) defining_module: Mutex<()>,
    pub(crate) processor_quota: Mutex<Option<ProcessorQuota>>,
    pub(crate) stubs: Mutex<Stubs>,
    /// The system properties that agents have set before the boot.
    pub(crate) agent_properties: Mutex<Vec<(OsString, OsString)>>,
}

/// The two thread groups that the VM makes.
#[derive(Clone, Copy)]
pub struct Groups {
    pub system: &'static Object,
    pub main: &'static Object,
}

/// A container's limit on processors, as it was last read.
#[derive(Clone, Copy)]
pub(crate) struct ProcessorQuota {
    pub(crate) limit: Option<usize>,
    pub(crate) read_at: Instant,
}

/// The function pointers of upcalls.
#[derive(Default)]
pub(crate) struct Stubs {
    pub(crate) pages: Vec<Mapping>,
    /// The addresses of those that are not in use.
    pub(crate) spare: Vec<usize>,
}

impl State {
    pub(crate) fn new() -> State {
        State { next_thread_id: FIRST_FREE_THREAD_ID.into(), ..State::default() }
    }
}

fn natives() -> &'static JdkNatives {
    let natives: &dyn Any = vm().natives.as_ref();
    natives.downcast_ref().expect("the VM was made with `JdkNatives`")
}

pub fn installation() -> &'static Installation {
    &natives().installation
}

pub fn monitoring() -> &'static dyn Monitoring {
    natives().monitoring.as_ref()
}

pub(crate) fn state() -> &'static State {
    &natives().state
}
