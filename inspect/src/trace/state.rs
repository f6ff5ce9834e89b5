//! What the tracer keeps under its lock, and the lines about collections and the program's streams.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use runtime::events::{self, CollectionCause, Event, MonitorAction};
use runtime::heap::{self, GlobalRoot, Survivors, TlabUse};
use runtime::threads::ThreadKey;
use runtime::{ClassId, MethodId, Object, Thread};
use rustc_hash::{FxHashMap, FxHashSet};

use super::values::{Fates, Names};
use super::{Sources, accesses, calls, frames, linking, locks, output, reach, snapshots};
use crate::printable;
use crate::record::{Dispatch, FORMAT_VERSION, Line, Record, Tlab};
use crate::sinks::{Cut, Sink};

/// The heap's use is read at each allocation and after so many steps, and reported if it has changed by this much.
const STEPS_PER_SAMPLE: u64 = 64;
const SAMPLED_BYTES: usize = 16 << 10;

#[derive(Default)]
pub(super) struct State {
    sinks: Vec<Box<dyn Sink>>,
    /// A recording that has all its steps.
    closed_page: Option<Box<dyn Sink>>,
    has_finished: bool,
    /// For the end of the run, when the user will see them.
    pub complaints: BTreeSet<String>,
    started: Option<Instant>,
    pub names: Names,
    pub snapshots: snapshots::Snapshots,
    pub reach: reach::Reach,
    pub locks: locks::Locks,
    pub readers: accesses::Readers,
    pub methods: FxHashMap<MethodId, Arc<frames::MethodView>>,
    pub sources: Sources,
    /// By the name of a class: where it came from, and whether the replay has its definition.
    pub locations: FxHashMap<String, String>,
    pub defined: FxHashSet<String>,
    /// The classes whose vtables the replay has.
    pub vtables: FxHashSet<ClassId>,
    pub threads: FxHashMap<ThreadKey, ThreadView>,
    pub thread_count: u32,
    /// The number of the thread whose event is being handled.
    pub current: u32,
    steps: u64,
    sampled_bytes: usize,
    unfinished_text: [Vec<u8>; 3],
}

#[derive(Default)]
pub(super) struct ThreadView {
    pub number: u32,
    pub frames: Vec<calls::Frame>,
    /// How many of those were there when watching began with this thread.
    pub callers: Option<usize>,
    /// Of the call that it is about to make.
    pub dispatch: Option<Dispatch>,
    /// The number of the object whose `wait` it is in.
    pub waits_on: Option<u64>,
    /// What is about to end a virtual thread.
    pub uncaught: Option<GlobalRoot>,
}

#[derive(Clone, Copy)]
pub(super) enum Stream {
    In,
    Out,
    Error,
}

fn report_failure(sink: &dyn Sink, error: &std::io::Error) {
    // A reader that has gone away, as `head` does, has seen enough.
    if error.kind() != std::io::ErrorKind::BrokenPipe {
        runtime::report(format_args!("cortado: cannot write {}: {error}", printable(&sink.name())));
    }
}

impl State {
    pub(super) fn new(sinks: Vec<Box<dyn Sink>>, sources: Sources) -> State {
        let mut state = State { sinks, sources, started: Some(Instant::now()), ..State::default() };
        state.announce(Record::Trace { version: FORMAT_VERSION });
        state
    }

    /// Runs `action` on each sink that still takes steps. It says whether that is to go on.
    fn tell_sinks(&mut self, mut action: impl FnMut(&mut dyn Sink) -> std::io::Result<bool>) {
        let mut index = 0;
        while let Some(sink) = self.sinks.get_mut(index) {
            match action(&mut **sink) {
                Ok(true) => index += 1,
                Ok(false) if sink.is_replay() => self.closed_page = Some(self.sinks.remove(index)),
                Ok(false) => drop(self.sinks.remove(index)),
                Err(error) => report_failure(&*self.sinks.remove(index), &error),
            }
        }
    }

    fn send(&mut self, line: &Line) {
        if let Some(page) = self.closed_page.as_mut().filter(|_| line.record.outlasts_steps()) {
            // It only fills memory.
            let _ = page.write(line);
        }
        self.tell_sinks(
            |sink| if sink.is_replay() || !line.record.is_for_replay() { sink.write(line) } else { Ok(true) },
        );
    }

    /// A line of the current thread.
    pub(super) fn emit(&mut self, record: Record) {
        self.send(&Line { record, thread: Some(self.current) });
    }

    /// A line that belongs to no thread.
    pub(super) fn announce(&mut self, record: Record) {
        self.send(&Line { record, thread: None });
    }

    pub(super) fn cut(&mut self, why: Cut) {
        self.tell_sinks(|sink| sink.cut(why).map(|()| false));
    }

    pub(super) fn stop_if_unwanted(&mut self) {
        if self.sinks.is_empty() {
            events::stop_watching();
            self.threads.clear();
        }
    }

    pub(super) fn finish(&mut self, status: i32, complaints: Vec<String>) {
        events::stop_watching();
        if std::mem::replace(&mut self.has_finished, true) {
            return;
        }
        for mut sink in self.sinks.drain(..).chain(self.closed_page.take()) {
            sink.finish(status).unwrap_or_else(|error| report_failure(&*sink, &error));
        }
        for complaint in self.complaints.iter().chain(&complaints) {
            runtime::report(format_args!("cortado: {}", printable(complaint)));
        }
    }

    /// Whether steps go into a page.
    pub(super) fn is_recording(&self) -> bool {
        self.sinks.iter().any(|sink| sink.is_replay())
    }

    pub(super) fn has_page(&self) -> bool {
        self.is_recording() || self.closed_page.is_some()
    }

    /// Since the VM was made.
    pub(super) fn millis(&self) -> u64 {
        self.started.map_or(0, |started| started.elapsed().as_millis() as u64)
    }

    pub(super) fn handle(&mut self, thread: &Thread, event: &Event) {
        let is_known = self.threads.contains_key(&thread.key());
        match *event {
            Event::ThreadEnded { .. } | Event::Mounted | Event::Unmounted { .. } if !is_known => return,
            Event::Monitor { object, .. } if !is_known || !self.names.is_known(object) => return,
            // Collections before the program starts depend on the machine, and free nothing that has been shown.
            Event::Collected { .. } if self.thread_count == 0 => return,
            // The collector's own thread is none of the program's.
            Event::Collected { cause: CollectionCause::MarkingDone, .. } => {}
            _ => self.switch_to(thread),
        }
        match *event {
            Event::FramePushed { method, locked } => self.push_watched(thread, method, locked),
            Event::Selected { resolved, receiver } => self.view_of(thread).dispatch = self.dispatch(resolved, receiver),
            Event::Calling { method } => self.push_unwatched(thread, method),
            Event::Returning { ref result } => self.pop(thread, Ok(result)),
            Event::Searched { pc, exception, handler } => self.search(thread, pc, exception, handler),
            Event::Unwinding { exception } => {
                self.pop(thread, Err(exception));
                self.note_unwinding(thread, exception);
            }
            Event::ClassLoaded { class, .. } => {
                self.change_class(class, "loaded");
                // Defining a class lays out its fields and tables, and makes its static fields.
                self.link(class, "prepared");
            }
            Event::Verified { class } => self.link(class, "verified"),
            Event::ClassChanged { class, state } => self.change_class(class, linking::state_name(state)),
            Event::Resolved { class, index, ref target } => self.resolve(class, index, target),
            Event::Interned { string, found, .. } => {
                let value = self.names.object(string);
                self.emit(Record::Intern { value, found });
            }
            Event::Allocated { object, tlab } => self.allocate(object, tlab),
            Event::Collected { cause, survivors, .. } => self.collect(cause == CollectionCause::Requested, &survivors),
            Event::Monitor { action, object } => self.use_monitor(thread, action, object),
            Event::ThreadEnded { uncaught } => self.end_thread(thread, uncaught),
            Event::Mounted => self.report_mount(thread, "mounted"),
            Event::Unmounted { has_ended: false } => self.report_mount(thread, "unmounted"),
            Event::Unmounted { has_ended: true } => self.end_virtual_thread(thread),
            _ => {}
        }
    }

    pub(super) fn report_step(&mut self, thread: &Thread, step: Record) {
        self.switch_to(thread);
        if self.steps.is_multiple_of(STEPS_PER_SAMPLE) {
            self.sample_heap();
        }
        self.steps += 1;
        self.emit(step);
    }

    fn allocate(&mut self, object: &Object, tlab: Option<TlabUse>) {
        let value = self.names.object(object);
        let value = if object.class().is_array() { value } else { value.uninitialized() };
        let tlab =
            tlab.map(|it| Tlab { cell: it.cell_bytes, used: it.used, capacity: it.capacity, refilled: it.refilled });
        self.emit(Record::Allocate { value, size: object.size(), tlab });
        if self.is_recording() {
            self.reach.note_allocation(self.names.id(object));
            self.sample_heap();
        }
    }

    fn sample_heap(&mut self) {
        let used = if self.is_recording() { heap::usage().used } else { return };
        if used.abs_diff(self.sampled_bytes) >= SAMPLED_BYTES {
            self.report_heap(used, false);
        }
    }

    pub(super) fn sample_collection(&mut self, collection: &gc::Collection) {
        self.report_heap(collection.used_before, false);
        self.report_heap(collection.used_after, true);
    }

    fn report_heap(&mut self, used: usize, collected: bool) {
        self.sampled_bytes = used;
        self.announce(Record::Heap { millis: self.millis(), used, collected });
    }

    fn use_monitor(&mut self, thread: &Thread, action: MonitorAction, object: &Object) {
        let id = self.names.id(object);
        self.view_of(thread).waits_on = if action == MonitorAction::Waiting { Some(id) } else { None };
        let value = self.names.object(object);
        self.emit(Record::Monitor { action: action_name(action), object: value });
        if self.is_recording() {
            self.locks.consider(object);
            self.poll_locks();
        }
    }

    fn collect(&mut self, requested: bool, survivors: &Survivors) {
        self.snapshots.follow(survivors);
        let Fates { freed, aged, promoted, moved } = self.names.follow(survivors);
        self.reach.forget(&freed);
        self.readers.forget(&freed);
        let [aged, promoted, moved] = [aged, promoted, moved].map(|ids| if ids.is_empty() { None } else { Some(ids) });
        let kind = if survivors.includes_old() { "full" } else { "young" };
        self.emit(Record::Collect { kind, requested, freed, aged, promoted, moved });
    }

    pub(super) fn print(&mut self, thread: &Thread, stream: Stream, bytes: Vec<u8>) {
        self.switch_to(thread);
        let unfinished = &mut self.unfinished_text[stream as usize];
        unfinished.extend(bytes);
        let text = output::take_text(unfinished);
        match stream {
            _ if text.is_empty() => {}
            Stream::In => self.emit(Record::Input { text }),
            Stream::Out => self.emit(Record::Output { stream: "out", text }),
            Stream::Error => self.emit(Record::Output { stream: "err", text }),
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
