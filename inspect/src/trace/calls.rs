//! The tracer's lines about frames: steps, calls and returns.
//!
//! The interpreter says when a watched frame calls unwatched code, but not when that returns. That shows at the frame's
//! next step.

use std::ops::ControlFlow;
use std::sync::Arc;

use runtime::events::FrameView;
use runtime::heap::GlobalRoot;
use runtime::threads::StoppedWorld;
use runtime::{Body, JavaValue, Kind, MethodId, MethodTraits, Object, Rooted, Slot, StackFrame, Thread};

use super::accesses::Access;
use super::frames::MethodView;
use super::{State, ThreadView, listing, selection};
use crate::record::Record;
use crate::sinks::Cut;

/// How many frames from the top keep their objects up to date in the replay.
const FRAMES_ON_SHOW: usize = 16;

/// A watched frame, or a call that one has made of unwatched code.
pub(super) struct Frame {
    method: MethodId,
    view: Option<Arc<MethodView>>,
    /// The objects in its slots at its latest step, held weakly, each with its number.
    objects: Vec<(GlobalRoot, u64)>,
    /// What a synchronized method locks.
    locked: Option<GlobalRoot>,
    /// What that step reads or writes.
    access: Option<Access>,
}

impl Frame {
    fn objects(&self) -> impl Iterator<Item = Rooted> {
        self.objects.iter().filter_map(|(object, _)| object.get())
    }
}

impl State {
    pub(super) fn view_of(&mut self, thread: &Thread) -> &mut ThreadView {
        self.threads.get_mut(&thread.key()).expect("the thread has been introduced")
    }

    fn top(&mut self, thread: &Thread) -> Option<&mut Frame> {
        self.view_of(thread).frames.last_mut()
    }

    /// A caller from before the watching began has a `pc`.
    fn push(&mut self, thread: &Thread, method: MethodId, view: Option<Arc<MethodView>>, pc: Option<u32>) {
        let unwatched = if method.body() == Body::Native { "native" } else { "unwatched" };
        let kind = if view.is_some() { "watched" } else { unwatched };
        self.view_of(thread).frames.push(Frame { method, view, objects: Vec::new(), locked: None, access: None });
        let dispatch = self.view_of(thread).dispatch.take();
        let class = self.names.class(method.class);
        let line = pc.and_then(|pc| method.line_number(pc));
        self.emit(Record::Push { class, method: listing::method_name(method).into(), kind, pc, line, dispatch });
    }

    /// Shows the frames that are there when watching begins, at this `call` of a method.
    pub(super) fn begin(&mut self, thread: &Thread, call: Option<u64>) {
        let mut callers = Vec::new();
        thread.walk_stack(|frame| {
            callers.push(frame);
            ControlFlow::Continue(())
        });
        callers.retain(|frame| !frame.method.traits.contains(MethodTraits::HIDDEN));
        for &StackFrame { method, pc } in callers.iter().rev() {
            if selection::is_users(method.class) {
                self.define(method.class);
                self.snapshots.use_class(method.class);
            }
            self.push(thread, method, None, method.code().map(|_| pc));
        }
        self.view_of(thread).callers = Some(callers.len());
        self.emit(Record::Begin { call, skipped: None });
    }

    pub(super) fn push_watched(&mut self, thread: &Thread, method: MethodId, locked: Option<&Object>) {
        if self.top(thread).is_none_or(|caller| caller.view.is_none()) {
            self.note_unwatched_code();
        }
        let view = match self.methods.get(&method) {
            Some(view) => view.clone(),
            None => {
                self.define(method.class);
                let view = Arc::new(MethodView::new(method, self.names.class(method.class)));
                self.methods.entry(method).or_insert(view).clone()
            }
        };
        self.snapshots.use_class(method.class);
        self.push(thread, method, Some(view), None);
        if let Some(locked) = locked {
            // Only the monitors of objects that have a number are shown.
            self.names.id(locked);
            self.top(thread).expect("it has just been pushed").locked = Some(GlobalRoot::weak(locked));
            self.hold(thread, Vec::new());
        }
    }

    pub(super) fn push_unwatched(&mut self, thread: &Thread, method: MethodId) {
        self.push(thread, method, None, None);
    }

    pub(super) fn note_unwatched_code(&mut self) {
        self.snapshots.distrust();
        self.reach.note_unwatched_code();
    }

    /// Ends the top frame, with its result or its exception.
    pub(super) fn pop(&mut self, thread: &Thread, outcome: Result<&JavaValue, &Object>) {
        let Some(Frame { method, view, objects, .. }) = self.view_of(thread).frames.pop() else { return };
        if view.is_none() {
            self.note_unwatched_code();
        }
        let value = match outcome {
            Err(_) => None,
            Ok(_) if method.result == Kind::Void => None,
            Ok(JavaValue::Primitive(slot)) => {
                let narrowed = JavaValue::Primitive(Slot::narrowed(method.result, slot.bits()));
                Some(self.names.value(method.result, &narrowed))
            }
            Ok(reference) => Some(self.names.value(method.result, reference)),
        };
        let exception = outcome.err().map(|exception| self.names.object(exception));
        let class = self.names.class(method.class);
        self.emit(Record::Pop { class, method: listing::method_name(method).into(), value, exception });
        for record in self.reach.change_slots(objects.iter().map(|&(_, id)| id), [].into_iter()) {
            self.announce(record);
        }
        let view = self.view_of(thread);
        if view.callers == Some(view.frames.len()) {
            self.cut(Cut::Returned);
        }
    }

    /// The unwatched call on top, if there is one.
    fn unwatched_call(&mut self, thread: &Thread) -> Option<MethodId> {
        self.top(thread).filter(|frame| frame.view.is_none()).map(|frame| frame.method)
    }

    pub(super) fn search(&mut self, thread: &Thread, pc: u32, exception: &Object, handler: Option<u32>) {
        self.view_of(thread).dispatch = None;
        if self.unwatched_call(thread).is_some() {
            self.pop(thread, Err(exception));
        }
        let Some(frame @ Frame { view: Some(_), .. }) = self.top(thread) else { return };
        frame.access = None;
        let (method, mut objects) = (frame.method, Vec::from_iter(frame.objects()));
        let value = self.names.object(exception);
        objects.insert(0, exception.root());
        self.hold(thread, objects);
        let class = self.names.class(method.class);
        self.emit(Record::Search { class, method: listing::method_name(method).into(), pc, exception: value, handler });
    }

    /// Reports what the thread's latest step has written.
    pub(super) fn settle_step(&mut self, thread: &Thread) {
        let top = self.threads.get_mut(&thread.key()).and_then(|view| view.frames.last_mut());
        if let Some((method, access)) = top.and_then(|frame| Some((frame.method, frame.access.take()?))) {
            self.switch_to(thread);
            self.settle(method, &access);
        }
    }

    /// Reports all that comes before the step, and gives that, with whether it reads or writes a variable.
    pub(super) fn prepare_step(&mut self, thread: &Thread, frame: &FrameView) -> Option<(Record, bool)> {
        self.switch_to(thread);
        if let Some(callee) = self.unwatched_call(thread) {
            let result =
                frame.stack.len().checked_sub(callee.result.slots().into()).and_then(|index| frame.stack.get(index));
            self.pop(thread, Ok(result.unwrap_or(&JavaValue::NULL)));
        }
        let top = self.top(thread)?;
        let view = top.view.clone()?;
        top.access = Access::of(frame);
        let is_access = top.access.is_some();
        let mut objects = Vec::new();
        let step = view.step(frame, &mut self.names, &mut objects);
        self.hold(thread, objects);
        Some((step, is_access))
    }

    /// Makes these the objects of the top frame, and brings the replay's picture up to date.
    fn hold(&mut self, thread: &Thread, mut objects: Vec<Rooted>) {
        if !self.is_recording() {
            return;
        }
        let Some(top) = self.top(thread) else { return };
        objects.extend(top.locked.as_ref().and_then(GlobalRoot::get));
        let before = std::mem::take(&mut top.objects);
        let now: Vec<_> = objects.iter().map(|object| (GlobalRoot::weak(object), self.names.id(object))).collect();
        for (object, (_, id)) in objects.iter().zip(&now) {
            if before.iter().all(|(_, earlier)| earlier != id) {
                self.locks.consider(object);
            }
        }
        let changes = self.reach.change_slots(before.iter().map(|&(_, id)| id), now.iter().map(|&(_, id)| id));
        self.top(thread).expect("it is still there").objects = now;
        let frames = self.threads[&thread.key()].frames.iter().rev().take(FRAMES_ON_SHOW);
        let roots: Vec<Rooted> = frames.flat_map(Frame::objects).collect();
        self.update_snapshots(roots.into_iter());
        for record in changes {
            self.announce(record);
        }
        self.poll_locks();
    }

    pub(super) fn update_snapshots(&mut self, roots: impl Iterator<Item = Rooted>) {
        if self.is_recording() {
            for record in self.snapshots.update(roots, &mut self.names) {
                self.announce(record);
            }
        }
    }

    pub(super) fn search_heap(&mut self, world: &StoppedWorld) {
        let frames = self.threads.values().flat_map(|view| view.frames.iter().rev());
        let mirrors = self.snapshots.classes().map(|class| class.mirror());
        let starts: Vec<Rooted> = frames.flat_map(Frame::objects).chain(mirrors).collect();
        if let Some(record) = self.reach.search(world, &starts, &self.names) {
            self.announce(record);
        }
    }
}
