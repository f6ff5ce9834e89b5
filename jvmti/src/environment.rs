//! What the VM keeps of all its agents, and of each one's connection to it.

use std::any::Any;
use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};

use natives::Library;
use natives::jni::FunctionTable;
use parking_lot::{Mutex, RwLock};
use runtime::threads::ThreadKey;
use runtime::tools::{self, Needs};
use runtime::{HoldsIds, IdTable, MethodId, UnloadedRecords, vm};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::breakpoints::Watches;
use crate::capabilities::Can;
use crate::entry::Out;
use crate::error::{Error, Result, require};
use crate::events::{Callbacks, EventSet};
use crate::heap::tags::{Obituaries, Tags};
use crate::threads::raw_monitors::Sleepers;

pub(crate) const FUNCTION_COUNT: usize = 156;

/// The agents of the VM.
#[derive(Default)]
pub struct Agents {
    /// An index into [`Phase::ALL`].
    phase: AtomicU8,
    /// Those that have not been disposed of, oldest first.
    environments: RwLock<Vec<&'static Environment>>,
    pub(crate) libraries: Mutex<Vec<Library>>,
    /// The events that any environment wants of any thread.
    pub(crate) wanted: AtomicU64,
    /// Held while the runtime is told what the environments want. It lasts through safepoints.
    pub(crate) updating: Mutex<()>,
    pub(crate) sleepers: Sleepers,
    pub(crate) obituaries: OnceLock<Obituaries>,
    method_ids: OnceLock<IdTable<MethodIds>>,
}

pub(crate) fn agents() -> &'static Agents {
    (&*vm().tools as &dyn Any).downcast_ref().expect("the VM was made with `Agents`")
}

/// With the values of `jvmtiPhase`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    OnLoad = 1,
    Primordial = 2,
    Start = 6,
    Live = 4,
    Dead = 8,
}

impl Phase {
    const ALL: [Phase; 5] = [Phase::OnLoad, Phase::Primordial, Phase::Start, Phase::Live, Phase::Dead];
}

impl Agents {
    pub(crate) fn phase(&self) -> Phase {
        Phase::ALL[usize::from(self.phase.load(SeqCst))]
    }

    /// Moves on to `phase`, and says whether the VM was in an earlier one.
    pub(crate) fn enter(&self, phase: Phase) -> bool {
        let index = Phase::ALL.iter().position(|&other| other == phase).expect("all are listed") as u8;
        self.phase.fetch_max(index, SeqCst) < index
    }

    /// No notice comes until there is an environment, so the first may find that the JDK has booted.
    pub(crate) fn catch_up(&self) {
        if !runtime::events::is_booting() {
            self.enter(Phase::Live);
        }
    }

    pub(crate) fn environments(&self) -> Vec<&'static Environment> {
        self.environments.read().clone()
    }

    /// Those that cannot retransform see a class file first.
    pub(crate) fn in_order_of_transforming(&self) -> Vec<&'static Environment> {
        let mut all = self.environments();
        all.sort_by_key(|env| env.can(Can::RETRANSFORM_CLASSES));
        all
    }

    /// The `jmethodID` of `method`. Frames in a retired copy count as the method's own until its code changes.
    pub(crate) fn id_of(&self, method: MethodId) -> usize {
        let method = if method.is_obsolete() { method } else { method.latest() };
        if method.is_retired() || method.class.is_collectable() {
            let mut ids = self.method_ids.get_or_init(IdTable::default).lock();
            ids.freed.remove(&method.bits());
            ids.mortal.insert(method);
        }
        method.bits() as usize
    }

    /// Whether an id that has been given out names nothing any more. A profiler asks long after it has taken a sample.
    pub(crate) fn is_freed(&self, id: u32) -> bool {
        self.method_ids.get().is_some_and(|ids| ids.lock().freed.contains(&id))
    }
}

#[derive(Default)]
struct MethodIds {
    mortal: FxHashSet<MethodId>,
    freed: FxHashSet<u32>,
}

// SAFETY: it keeps only the bits of what is freed.
unsafe impl HoldsIds for MethodIds {
    fn forget(&mut self, unloaded: &UnloadedRecords) {
        self.freed.extend(self.mortal.extract_if(|&method| unloaded.has(method)).map(MethodId::bits));
    }
}

/// What a `jvmtiEnv*` points to. It is never freed, since an agent's other threads may still use it.
#[repr(C)]
pub(crate) struct Environment {
    functions: &'static FunctionTable<FUNCTION_COUNT>,
    is_disposed: AtomicBool,
    pub(crate) capabilities: AtomicU64,
    /// No safepoint comes while one of these is held.
    pub(crate) state: Mutex<State>,
    pub(crate) watches: IdTable<Watches>,
    pub(crate) tags: Mutex<Tags>,
}

#[derive(Default)]
pub(crate) struct State {
    storage: usize,
    pub(crate) callbacks: Callbacks,
    /// The events that it wants of all threads.
    pub(crate) enabled: EventSet,
    pub(crate) threads: FxHashMap<ThreadKey, OfThread>,
    pub(crate) prefixes: Vec<Vec<u8>>,
}

#[derive(Default)]
pub(crate) struct OfThread {
    pub(crate) storage: usize,
    pub(crate) enabled: EventSet,
    /// The heights of the frames whose ends it has asked for.
    pub(crate) awaited_frames: Vec<usize>,
}

impl State {
    pub(crate) fn enabled_for(&self, thread: ThreadKey) -> EventSet {
        self.enabled | self.threads.get(&thread).map_or_else(EventSet::default, |own| own.enabled)
    }
}

impl Environment {
    pub(crate) fn create(functions: &'static FunctionTable<FUNCTION_COUNT>) -> &'static Environment {
        let (is_disposed, capabilities, state, watches, tags) = Default::default();
        let environment =
            Box::leak(Box::new(Environment { functions, is_disposed, capabilities, state, watches, tags }));
        agents().environments.write().push(environment);
        tools::set_need(Needs::NOTICES, true);
        environment
    }

    pub(crate) fn check(&self) -> Result {
        require(!self.is_disposed.load(Relaxed), Error::InvalidEnvironment)
    }

    pub(crate) fn capabilities(&self) -> Can {
        Can::from_bits_retain(self.capabilities.load(Relaxed))
    }

    pub(crate) fn can(&self, capabilities: Can) -> bool {
        self.capabilities().contains(capabilities)
    }

    pub(crate) fn needs(&self, capabilities: Can) -> Result {
        require(self.can(capabilities), Error::MustPossessCapability)
    }
}

anywhere! {
    fn dispose_environment(env) {
        env.is_disposed.store(true, Relaxed);
        agents().environments.write().retain(|other| !std::ptr::eq(*other, env));
        *env.state.lock() = State::default();
        *env.tags.lock() = Tags::default();
        let watches = std::mem::take(&mut *env.watches.lock());
        crate::entry::with_thread_if_live(|thread| {
            crate::events::enabling::apply(thread);
            if let Some(thread) = thread.filter(|_| !watches.is_empty()) {
                crate::breakpoints::update_all_hooks(thread);
            }
            Ok(())
        })
    }

    fn get_environment_local_storage(env, result: Out<usize>) {
        result.set(env.state.lock().storage)
    }

    fn set_environment_local_storage(env, data: *const c_void) {
        env.state.lock().storage = data.expose_provenance();
        Ok(())
    }

    fn get_phase(_, result: Out<i32>) {
        result.set(agents().phase() as i32)
    }
}
