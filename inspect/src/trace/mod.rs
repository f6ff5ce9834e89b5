//! The tracer: it turns the runtime's events into the [lines](crate::record) of a trace, one thread at a time.
//!
//! Invariant: it keeps nothing alive that would otherwise die, and nothing that it does under its lock is a safepoint. So a collection, which
//! takes that lock to say what died, never waits for a stopped thread.

mod accesses;
mod calls;
mod compiler;
mod contents;
mod frames;
mod linking;
mod listing;
mod locks;
mod output;
mod reach;
mod selection;
mod snapshots;
mod sources;
mod state;
mod threads;
mod turns;
mod values;

use parking_lot::Mutex;
use runtime::events::{self, Event, FrameView, Observer};
use runtime::{ClassId, MethodId, Outlasting, Thread};
pub(crate) use selection::Selection;
pub(crate) use sources::Sources;
use state::{State, Stream, ThreadView};
use turns::Turns;

use crate::sinks::Sink;

pub(crate) struct Tracer {
    selection: Selection,
    has_page: bool,
    turns: Turns,
    state: Outlasting<Mutex<State>>,
}

impl Tracer {
    /// With a `seed`, it chooses how watched threads interleave.
    #[expect(unsafe_code, reason = "its tables are keyed by ids")]
    pub(crate) fn new(selection: Selection, sources: Sources, seed: Option<u64>, sinks: Vec<Box<dyn Sink>>) -> Tracer {
        let state = State::new(sinks, sources);
        let has_page = state.has_page();
        // SAFETY: no record is freed while the VM is watching, and the tables are used only then.
        Tracer { selection, has_page, turns: Turns::new(seed), state: unsafe { Outlasting::new(Mutex::new(state)) } }
    }

    fn with_state<R>(&self, action: impl FnOnce(&mut State) -> R) -> R {
        let mut state = self.state.lock();
        let result = action(&mut state);
        state.stop_if_unwanted();
        result
    }

    /// The same for what uses the tables, and so only while the VM is watching. Another thread may have ended that.
    fn while_watching<R>(&self, action: impl FnOnce(&mut State) -> R) -> Option<R> {
        self.with_state(|state| events::is_watching().then(|| action(state)))
    }

    fn step(&self, thread: &Thread, frame: &FrameView) {
        self.while_watching(|state| state.settle_step(thread));
        self.turns.take(thread);
        let prepared = self.while_watching(|state| {
            let (step, is_access) = state.prepare_step(thread, frame)?;
            Some((step, is_access, state.is_recording() && state.reach.wants_search()))
        });
        let Some((step, is_access, wants_search)) = prepared.flatten() else { return self.turns.give_up(thread) };
        if wants_search {
            thread.stop_the_world(|world| self.while_watching(|state| state.search_heap(world)));
        }
        self.while_watching(|state| state.report_step(thread, step));
        if !is_access {
            self.turns.give_up(thread);
        }
    }
}

impl Observer for Tracer {
    fn is_watcher(&self) -> bool {
        true
    }

    fn reads_footprint(&self) -> bool {
        self.has_page
    }

    fn watches(&self, class: ClassId, method: Option<MethodId>) -> bool {
        self.selection.includes(class, method)
    }

    fn begins_late(&self) -> bool {
        self.selection.begins_late()
    }

    fn awaits(&self, method: MethodId) -> bool {
        self.selection.awaits(method)
    }

    fn begins_now(&self) -> bool {
        self.selection.count_call()
    }

    fn shows_code(&self, method: MethodId) -> bool {
        self.has_page && selection::is_users(method.class)
    }

    fn observe(&self, thread: &Thread, event: &Event) {
        // The JDK's methods are compiled at times that vary, which would make every trace differ from the last.
        let is_told_of = |method: MethodId, is_explained| is_explained || selection::is_users(method.class);
        // Most events are unwatched code's, and must cost it no lock.
        match *event {
            _ if events::is_booting() => {}
            Event::Compiled { method, loop_pc, bytes, is_explained, listing } => {
                if is_told_of(method, is_explained) {
                    self.with_state(|state| state.compile(method, loop_pc, bytes, listing));
                }
            }
            Event::Deoptimized { method, loop_pc, is_explained, details } => {
                if is_told_of(method, is_explained) {
                    self.with_state(|state| state.deoptimize(method, loop_pc, details));
                }
            }
            Event::ClassLoaded { class, source } if class.is_watched() || selection::is_users(class) => {
                self.with_state(|state| state.locate(class, source));
                if class.is_watched() {
                    self.while_watching(|state| state.handle(thread, event));
                }
            }
            Event::Collected { collection, .. } => {
                self.with_state(|state| state.sample_collection(collection));
                self.while_watching(|state| state.handle(thread, event));
            }
            Event::ClassLoaded { .. } => {}
            Event::Interned { constant: Some((class, index)), .. } if !listing::is_literal(class, index) => {}
            Event::Interned { constant: None, .. } if !is_called_by_watched(thread) => {}
            Event::NativeCalled { method, ref arguments } => {
                if let Some((stream, bytes)) = output::written(method, arguments) {
                    self.while_watching(|state| state.print(thread, [Stream::Out, Stream::Error][stream], bytes));
                }
            }
            Event::NativeReturned { method, ref arguments, result } => {
                if let Some(bytes) = output::read(method, arguments, result) {
                    self.while_watching(|state| state.print(thread, Stream::In, bytes));
                }
            }
            Event::Began => self.with_state(|state| {
                state.switch_to(thread);
                state.begin(thread, self.selection.first_call());
            }),
            Event::Step(ref frame) => self.step(thread, frame),
            _ => {
                self.while_watching(|state| state.handle(thread, event));
                if matches!(event, Event::Searched { .. }) {
                    self.turns.give_up(thread);
                }
            }
        }
    }

    fn finish(&self, status: i32) {
        self.state.lock().finish(status, self.selection.complaints());
    }
}

/// Whether the innermost method with bytecode is watched.
fn is_called_by_watched(thread: &Thread) -> bool {
    let caller = thread.find_in_stack(|frame| (frame.method.body() == runtime::Body::Bytecode).then_some(frame.method));
    caller.is_some_and(|method| method.is_watched())
}
