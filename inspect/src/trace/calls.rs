//! The tracer's lines about frames: steps, calls and returns, and the writes that steps make.
//!
//! The interpreter says when a watched frame calls unwatched code, but not when that returns, nor when a write succeeds.
//! Both show at the frame's next step.

use std::sync::Arc;

use classfile::bytecode::Instruction;
use runtime::events::FrameView;
use runtime::heap::{Global, GlobalRoot};
use runtime::{Body, FieldId, JavaValue, Kind, MethodId, Object, Reference, Slot, Thread};

use super::frames::MethodView;
use super::{State, listing};
use crate::record::Record;

/// How many frames from the top keep their objects up to date in the replay.
const FRAMES_ON_SHOW: usize = 16;

/// A watched frame, or a call that one has made of unwatched code.
pub(super) struct Frame {
    method: MethodId,
    view: Option<Arc<MethodView>>,
    /// The objects in its slots at its latest step, held weakly.
    objects: Vec<GlobalRoot>,
    /// What that step writes, unless it throws.
    write: Option<Write>,
}

/// Its objects are the operands of the step, and so are alive until that is over.
enum Write {
    Field { holder: Option<Global>, index: u16, value: Written },
    Element { array: Global, index: i32, value: Written },
}

enum Written {
    Object(Global),
    /// A primitive, or null.
    Bits(Slot),
}

impl Written {
    fn new(value: &JavaValue) -> Written {
        value.object().map_or(Written::Bits(value.slot()), |object| Written::Object(Global::new(object)))
    }

    /// What a variable of `kind` makes of it.
    fn stored_as(&self, kind: Kind) -> JavaValue {
        match self {
            Written::Object(object) => object.root().into(),
            Written::Bits(slot) => JavaValue::Primitive(Slot::narrowed(
                kind,
                if kind == Kind::Boolean { slot.bits() & 1 } else { slot.bits() },
            )),
        }
    }
}

impl Write {
    fn of(frame: &FrameView) -> Option<Write> {
        let below = |slots: u16| &frame.stack[frame.stack.len() - usize::from(slots)];
        match frame.instruction {
            Instruction::ArrayStore(element) => {
                let width = element.kind().slots();
                let array = Global::new(below(width + 2).object()?);
                Some(Write::Element { array, index: below(width + 1).slot().get(), value: Written::new(below(width)) })
            }
            Instruction::Field { op, index } if op.is_put() => {
                let descriptor = frame.method.class.file()?.pool().member_ref(index).ok()?.descriptor;
                let width = Kind::of_descriptor(descriptor.as_bytes()).slots();
                let holder = if op.is_static() { None } else { Some(Global::new(below(width + 1).object()?)) };
                Some(Write::Field { holder, index, value: Written::new(below(width)) })
            }
            _ => None,
        }
    }
}

impl State {
    fn frames(&mut self, thread: &Thread) -> &mut Vec<Frame> {
        &mut self.threads.get_mut(&thread.id()).expect("the thread has been introduced").frames
    }

    fn push(&mut self, thread: &Thread, method: MethodId, view: Option<Arc<MethodView>>) {
        let unwatched = if method.body() == Body::Native { "native" } else { "unwatched" };
        let kind = if view.is_some() { "watched" } else { unwatched };
        self.frames(thread).push(Frame { method, view, objects: Vec::new(), write: None });
        let class = self.names.class(method.class);
        self.emit(Record::Push { class, method: listing::method_name(method).into(), kind });
    }

    pub(super) fn push_watched(&mut self, thread: &Thread, method: MethodId, locked: Option<&Object>) {
        self.define(method.class, None);
        self.snapshots.use_class(method.class);
        if self.frames(thread).last().is_none_or(|caller| caller.view.is_none()) {
            self.snapshots.distrust();
        }
        // Only the monitors of objects that have a number are shown.
        locked.map(|locked| self.names.id(locked));
        let class = self.names.class(method.class);
        let view = self.methods.entry(method).or_insert_with(|| Arc::new(MethodView::new(method, class))).clone();
        self.push(thread, method, Some(view));
    }

    pub(super) fn push_unwatched(&mut self, thread: &Thread, method: MethodId) {
        self.push(thread, method, None);
    }

    /// Ends the top frame, with its result or its exception.
    pub(super) fn pop(&mut self, thread: &Thread, outcome: Result<&JavaValue, &Object>) {
        let Some(Frame { method, view, .. }) = self.frames(thread).pop() else { return };
        if view.is_none() {
            self.snapshots.distrust();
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
    }

    /// The unwatched call on top, if there is one.
    fn unwatched_call(&mut self, thread: &Thread) -> Option<MethodId> {
        self.frames(thread).last().filter(|frame| frame.view.is_none()).map(|frame| frame.method)
    }

    pub(super) fn search(&mut self, thread: &Thread, pc: u32, exception: &Object, handler: Option<u32>) {
        if self.unwatched_call(thread).is_some() {
            self.pop(thread, Err(exception));
        }
        let Some(Frame { view: Some(view), write, .. }) = self.frames(thread).last_mut() else { return };
        *write = None;
        let class = view.class.clone();
        let method = view.name.clone();
        let exception = self.names.object(exception);
        self.emit(Record::Search { class, method, pc, exception, handler });
    }

    pub(super) fn step(&mut self, thread: &Thread, frame: &FrameView) {
        if let Some(callee) = self.unwatched_call(thread) {
            let result =
                frame.stack.len().checked_sub(callee.result.slots().into()).and_then(|index| frame.stack.get(index));
            self.pop(thread, Ok(result.unwrap_or(&JavaValue::NULL)));
        }
        let Some(Frame { view: Some(view), write, .. }) = self.frames(thread).last_mut() else { return };
        let view = view.clone();
        let done = std::mem::replace(write, Write::of(frame));
        let written = done.and_then(|write| self.report_write(frame.method, &write));
        let mut objects = Vec::new();
        let step = view.step(frame, &mut self.names, &mut objects);
        if self.is_recording() {
            if let Some(top) = self.frames(thread).last_mut() {
                top.objects = objects.iter().map(|object| GlobalRoot::weak(object)).collect();
            }
            let frames = self.threads[&thread.id()].frames.iter().rev().take(FRAMES_ON_SHOW);
            let roots =
                written.into_iter().chain(frames.flat_map(|frame| frame.objects.iter().filter_map(GlobalRoot::get)));
            for record in self.snapshots.update(roots, &mut self.names) {
                self.emit(record);
            }
        }
        self.emit(step);
    }

    /// Returns the object that was written to.
    fn report_write(&mut self, method: MethodId, write: &Write) -> Reference {
        let (holder, field, index, kind, value): (_, Option<FieldId>, _, _, _) = match write {
            Write::Element { array, index, value } => {
                (Some(&**array), None, Some(*index), array.class().element_kind(), value)
            }
            Write::Field { holder, index, value } => {
                let field = method.class.resolved_field(*index)?;
                (holder.as_deref(), Some(field), None, field.kind, value)
            }
        };
        let owner = field.filter(|field| field.is_static()).map(|field| field.class);
        if let Some(owner) = owner.filter(|owner| owner.is_watched()) {
            self.snapshots.use_class(owner);
            self.snapshots.distrust();
        }
        if let Some(holder) = holder {
            self.snapshots.distrust_object(holder);
        }
        let record = Record::Write {
            object: holder.map(|holder| self.names.object(holder)),
            value: self.names.value(kind, &value.stored_as(kind)),
            class: owner.map(|owner| self.names.class(owner)),
            field: field.map(|field| field.name().to_string()),
            index,
        };
        self.emit(record);
        holder.map(Object::root)
    }
}
