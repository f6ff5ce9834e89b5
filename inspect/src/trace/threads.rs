//! The tracer's lines about threads: their starts and ends, and how virtual ones come and go on their carriers.

use runtime::heap::GlobalRoot;
use runtime::threads::ThreadKey;
use runtime::{Object, StackFrame, Thread, known};

use super::{State, ThreadView, values};
use crate::record::Record;

impl State {
    /// Makes `thread` the one whose lines come next, and introduces it if it is new.
    pub(super) fn switch_to(&mut self, thread: &Thread) {
        let known = self.threads.get(&thread.key()).map(|view| view.number);
        if known != Some(self.current) {
            self.snapshots.distrust();
        }
        self.thread_count += u32::from(known.is_none());
        self.current = known.unwrap_or(self.thread_count);
        if known.is_none() {
            self.threads.insert(thread.key(), ThreadView { number: self.current, ..ThreadView::default() });
            let name = name_of(thread.java_object().as_deref());
            let r#virtual = if is_carrying(thread) { Some(true) } else { None };
            self.emit(Record::Thread { action: "started", name, exception: None, r#virtual });
            if is_carrying(thread) {
                self.report_mount(thread, "mounted");
            }
        }
    }

    pub(super) fn report_mount(&mut self, carrier: &Thread, action: &'static str) {
        self.emit(Record::Mount { action, carrier: name_of(carrier.object().as_deref()) });
    }

    pub(super) fn end_thread(&mut self, thread: &Thread, uncaught: Option<&Object>) {
        let exception = uncaught.map(|uncaught| self.names.object(uncaught));
        self.update_snapshots(uncaught.map(Object::root).into_iter());
        self.poll_locks();
        let name = name_of(thread.java_object().as_deref());
        self.emit(Record::Thread { action: "ended", name, exception, r#virtual: None });
        self.threads.remove(&thread.key());
        self.reach.note_unwatched_code();
    }

    pub(super) fn end_virtual_thread(&mut self, thread: &Thread) {
        let uncaught = self.view_of(thread).uncaught.take().and_then(|uncaught| uncaught.get());
        self.end_thread(thread, uncaught.as_deref());
    }

    /// The innermost frame is being ended by `exception`. A virtual thread never leaves one to the VM, since the JDK
    /// catches everything at its base. So one that will get that far is noted here.
    pub(super) fn note_unwinding(&mut self, thread: &Thread, exception: &Object) {
        if !is_carrying(thread) || !self.view_of(thread).frames.is_empty() {
            return;
        }
        let catcher = thread.java_thread().frames().into_iter().skip(1).find(|&frame| catches(frame, exception));
        if catcher.is_some_and(|frame| frame.method.class.name() == "java/lang/VirtualThread") {
            self.view_of(thread).uncaught = Some(GlobalRoot::strong(exception));
        }
    }
}

fn is_carrying(thread: &Thread) -> bool {
    matches!(thread.key(), ThreadKey::Virtual(_))
}

/// It goes by names, as an observer may load no class. A `finally` passes the exception on.
fn catches(StackFrame { method, pc }: StackFrame, exception: &Object) -> bool {
    let Some(code) = method.code() else { return false };
    let covering = code.handlers().filter(|row| (row.start..row.end).contains(&pc));
    let mut names = covering.filter_map(|row| method.file().pool().class_name(row.catch_type).ok());
    names.any(|name| exception.class().ancestry().any(|class| class.name() == name))
}

/// The VM's own threads have no object.
pub(super) fn name_of(thread: Option<&Object>) -> String {
    let name = thread.and_then(|thread| values::string(&*known::THREAD_NAME.get(thread)?));
    name.unwrap_or_else(|| "VM".to_owned())
}
