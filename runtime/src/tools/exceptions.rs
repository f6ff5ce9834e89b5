//! Telling tools of an exception: where it is first seen, where it will be caught, and when it is.

use super::{Needs, Notice, needs, notify};
use crate::{JavaResult, JavaValue, MethodId, Object, Slot, StackFrame, Thread, linking};

/// Reports the pending exception in the innermost frame, unless it has been reported.
pub fn report_throw(thread: &Thread) {
    let Some(exception) = thread.pending_exception().filter(|_| needs(Needs::EXCEPTIONS)) else { return };
    if thread.control.reported.get() == Some(exception.unrooted()) {
        return;
    }
    let frames = thread.java_thread().frames();
    let Some(&at) = frames.first() else { return };
    thread.take_exception();
    let catcher = frames.into_iter().find_map(|frame| handler_in(thread, frame, &exception));
    notify(thread, || Notice::Thrown { at, exception: &exception, catcher });
    thread.throw_object(&exception);
    thread.control.reported.set(Some(exception.unrooted()));
}

fn handler_in(thread: &Thread, StackFrame { method, pc }: StackFrame, exception: &Object) -> Option<StackFrame> {
    let version = method.version();
    let catches = |index: u16| {
        let class = thread.as_one_step(|| linking::resolve_class(thread, version, index));
        class.map_err(|_| thread.take_exception()).is_ok_and(|class| exception.is_instance_of(class))
    };
    let mut covering = method.code()?.handlers().filter(|row| (row.start..row.end).contains(&pc));
    let row = covering.find(|row| row.catch_type == 0 || catches(row.catch_type))?;
    Some(StackFrame { method, pc: row.handler })
}

/// The innermost frame is `at` the handler.
pub fn report_catch(thread: &Thread, at: StackFrame, exception: &Object) {
    thread.control.reported.set(None);
    if needs(Needs::EXCEPTIONS) {
        notify(thread, || Notice::Caught { at, exception });
    }
}

/// Reports how a native method ends, and keeps a suspended thread in it.
///
/// # Safety
/// The method has just given `result`.
#[cold]
pub(crate) unsafe fn leave_native(thread: &Thread, method: MethodId, result: JavaResult<Slot>) -> JavaResult<Slot> {
    // SAFETY: by this function's contract.
    let value = result.as_ref().ok().map(|&slot| unsafe { JavaValue::from_slot(method.result, slot) });
    // Native code may have cleared one exception, or passed it on, and so it is news again.
    thread.control.reported.set(None);
    report_throw(thread);
    if thread.is_hooked() {
        notify(thread, || Notice::MethodLeaving { method, result: value.as_ref() });
    }
    thread.wait_while_suspended();
    result
}
