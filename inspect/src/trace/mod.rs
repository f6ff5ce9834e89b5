//! The tracer: it turns the runtime's events into the [lines](crate::record) of a trace, one thread at a time.
//!
//! Invariant: it keeps nothing alive that would otherwise die, and nothing that it does under its lock is a safepoint. So a collection, which
//! takes that lock to say what died, never waits for a stopped thread.

mod calls;
mod contents;
mod frames;
mod linking;
mod listing;
mod output;
mod selection;
mod snapshots;
mod values;

use std::sync::Arc;

use parking_lot::Mutex;
use runtime::events::{self, CollectionCause, Event, MonitorAction, Observer};
use runtime::heap::Survivors;
use runtime::{ClassId, MethodId, Outlasting, Thread, ThreadId, known};
use rustc_hash::{FxHashMap, FxHashSet};
pub(crate) use selection::Selection;
use values::Fates;

use crate::printable;
use crate::record::{FORMAT_VERSION, Line, Record, Tlab};
use crate::sinks::Sink;

pub(crate) struct Tracer {
    selection: Selection,
    state: Outlasting<Mutex<State>>,
}

#[derive(Default)]
struct State {
    sinks: Vec<Box<dyn Sink>>,
    names: values::Names,
    snapshots: snapshots::Snapshots,
    methods: FxHashMap<MethodId, Arc<frames::MethodView>>,
    /// The classes whose definitions the replay has.
    defined: FxHashSet<ClassId>,
    threads: FxHashMap<ThreadId, ThreadView>,
    thread_count: u32,
    /// The number of the thread whose event is being handled.
    current: u32,
    unfinished_output: [Vec<u8>; 2],
}

struct ThreadView {
    number: u32,
    frames: Vec<calls::Frame>,
}

impl Tracer {
    #[expect(unsafe_code, reason = "its tables are keyed by ids")]
    pub(crate) fn new(selection: Selection, sinks: Vec<Box<dyn Sink>>) -> Tracer {
        let mut state = State { sinks, ..State::default() };
        state.send(&Line { record: Record::Trace { version: FORMAT_VERSION }, thread: None });
        // SAFETY: no record is freed while the VM is watched.
        Tracer { selection, state: unsafe { Outlasting::new(Mutex::new(state)) } }
    }
}

impl Observer for Tracer {
    fn is_watcher(&self) -> bool {
        true
    }

    fn reads_footprint(&self) -> bool {
        self.state.lock().is_recording()
    }

    fn watches(&self, class: ClassId, method: Option<MethodId>) -> bool {
        self.selection.includes(class, method)
    }

    fn observe(&self, thread: &Thread, event: &Event) {
        // Most of these are unwatched code's, and must cost it no lock.
        let printed = match *event {
            _ if !events::is_watching() => return,
            Event::ClassLoaded { class, .. } if !class.is_watched() => return,
            // The JDK's methods are compiled at times that vary, which would make every trace differ from the last.
            Event::Compiled { method, is_explained, .. } if !is_explained && !selection::is_users(method.class) => {
                return;
            }
            Event::Interned { .. } if !is_called_by_watched(thread) => return,
            Event::NativeCalled { method, ref arguments } => match output::written(method, arguments) {
                None => return,
                printed => printed,
            },
            _ => None,
        };
        let mut state = self.state.lock();
        match printed {
            Some((stream, bytes)) => state.print(thread, stream, bytes),
            None => state.handle(thread, event),
        }
        if state.sinks.is_empty() {
            events::stop_watching();
            state.threads.clear();
        }
    }

    fn finish(&self, status: i32) {
        let mut state = self.state.lock();
        events::stop_watching();
        for mut sink in state.sinks.drain(..) {
            sink.finish(status).unwrap_or_else(|error| report_failure(&*sink, &error));
        }
    }
}

fn report_failure(sink: &dyn Sink, error: &std::io::Error) {
    // A reader that has gone away, as `head` does, has seen enough.
    if error.kind() != std::io::ErrorKind::BrokenPipe {
        runtime::report(format_args!("cortado: cannot write {}: {error}", printable(&sink.name())));
    }
}

/// Whether the innermost method with bytecode is watched.
fn is_called_by_watched(thread: &Thread) -> bool {
    let caller = thread.find_in_stack(|frame| (frame.method.body() == runtime::Body::Bytecode).then_some(frame.method));
    caller.is_some_and(|method| method.is_watched())
}

fn thread_name(thread: &Thread) -> String {
    thread
        .object()
        .and_then(|object| values::string(&*known::THREAD_NAME.get(&object)?))
        .unwrap_or_else(|| "VM".to_owned())
}

impl State {
    fn send(&mut self, line: &Line) {
        self.sinks.retain_mut(|sink| {
            (if sink.is_replay() { line.record.is_of_the_compiler() } else { line.record.is_for_replay() })
                || sink.write(line).inspect_err(|error| report_failure(&**sink, error)).unwrap_or(false)
        });
    }

    fn emit(&mut self, record: Record) {
        self.send(&Line { record, thread: Some(self.current) });
    }

    fn is_recording(&self) -> bool {
        self.sinks.iter().any(|sink| sink.is_replay())
    }

    /// Makes `thread` the one whose lines come next, and introduces it if it is new.
    fn switch_to(&mut self, thread: &Thread) {
        let known = self.threads.get(&thread.id()).map(|view| view.number);
        if known != Some(self.current) {
            self.snapshots.distrust();
        }
        self.thread_count += u32::from(known.is_none());
        self.current = known.unwrap_or(self.thread_count);
        if known.is_none() {
            self.threads.insert(thread.id(), ThreadView { number: self.current, frames: Vec::new() });
            self.emit(Record::Thread { action: "started", name: thread_name(thread) });
        }
    }

    fn handle(&mut self, thread: &Thread, event: &Event) {
        let is_known = self.threads.contains_key(&thread.id());
        match *event {
            Event::Compiled { method, loop_pc, bytes, .. } => return self.compile(method, loop_pc, bytes),
            Event::ThreadEnded if !is_known => return,
            Event::Monitor { object, .. } if !is_known || !self.names.is_known(object) => return,
            // Collections before the program starts depend on the machine, and free nothing that has been shown.
            Event::Collected { .. } if self.thread_count == 0 => return,
            // The collector's own thread is none of the program's.
            Event::Collected { cause: CollectionCause::MarkingDone, .. } => {}
            _ => self.switch_to(thread),
        }
        match *event {
            Event::Step(ref frame) => self.step(thread, frame),
            Event::FramePushed { method, locked } => self.push_watched(thread, method, locked),
            Event::Calling { method } => self.push_unwatched(thread, method),
            Event::Returning { ref result } => self.pop(thread, Ok(result)),
            Event::Searched { pc, exception, handler } => self.search(thread, pc, exception, handler),
            Event::Unwinding { exception } => self.pop(thread, Err(exception)),
            Event::ClassLoaded { class, source } => self.change_class(class, "loaded", source),
            Event::ClassChanged { class, state } => self.change_class(class, linking::state_name(state), None),
            Event::Resolved { class, index, ref target } => self.resolve(class, index, target),
            Event::Interned { string, found } => {
                let value = self.names.object(string);
                self.emit(Record::Intern { value, found });
            }
            Event::Allocated { object, tlab } => {
                let value = self.names.object(object);
                let value = if object.class().is_array() { value } else { value.uninitialized() };
                let tlab = tlab.map(|it| Tlab {
                    cell: it.cell_bytes,
                    used: it.used,
                    capacity: it.capacity,
                    refilled: it.refilled,
                });
                self.emit(Record::Allocate { value, size: object.size(), tlab });
            }
            Event::Collected { cause, survivors, .. } => self.collect(cause == CollectionCause::Requested, &survivors),
            Event::Monitor { action, object } => {
                let object = self.names.object(object);
                self.emit(Record::Monitor { action: action_name(action), object });
            }
            Event::ThreadEnded => {
                self.emit(Record::Thread { action: "ended", name: thread_name(thread) });
                self.threads.remove(&thread.id());
            }
            Event::NativeCalled { .. } | Event::Compiled { .. } => {}
        }
    }

    /// Code belongs to no thread, and a replay shows none.
    fn compile(&mut self, compiled: MethodId, r#loop: Option<u32>, bytes: Option<usize>) {
        let class = compiled.class.to_string().into();
        let method = format!("{}{}", compiled.name(), compiled.descriptor()).into();
        let record = match bytes {
            Some(size) => Record::Compile { class, method, size, r#loop },
            None => Record::Deoptimize { class, method, r#loop },
        };
        self.send(&Line { record, thread: None });
    }

    fn collect(&mut self, requested: bool, survivors: &Survivors) {
        self.snapshots.follow(survivors);
        let Fates { freed, aged, promoted, moved } = self.names.follow(survivors);
        let [aged, promoted, moved] = [aged, promoted, moved].map(|ids| if ids.is_empty() { None } else { Some(ids) });
        let kind = if survivors.includes_old() { "full" } else { "young" };
        self.emit(Record::Collect { kind, requested, freed, aged, promoted, moved });
    }

    fn print(&mut self, thread: &Thread, stream: usize, bytes: Vec<u8>) {
        self.switch_to(thread);
        self.unfinished_output[stream].extend(bytes);
        let text = output::take_text(&mut self.unfinished_output[stream]);
        if !text.is_empty() {
            self.emit(Record::Output { stream: ["out", "err"][stream], text });
        }
    }
}

fn action_name(action: MonitorAction) -> &'static str {
    match action {
        MonitorAction::Blocked => "blocked",
        MonitorAction::Entered => "entered",
        MonitorAction::Released => "released",
        MonitorAction::Waiting => "waiting",
        MonitorAction::Woke => "woke",
    }
}
