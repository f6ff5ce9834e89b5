//! What a watched method has in place of, or beside, the usual instructions: handlers that report to the observers.

use classfile::bytecode::Instruction;
use runtime::events::{self, Event, FrameView, MonitorAction};
use runtime::linking::{self, Call};
use runtime::{Body, ClassId, JavaResult, MethodId, Rooted, Thread, heap};

use super::{arrays, calls};
use crate::cell::{Ip, Next};
use crate::frame::{Fp, Operand, Position};
use crate::reference_map;
use crate::unwind::unwind;

/// It comes before each bytecode, where `b` operands are on the stack.
#[inline(never)]
pub(crate) fn step(ip: Ip, fp: Fp, thread: &Thread) -> Next {
    let position = Position { ip, fp }.record(thread);
    if !events::is_watching() {
        // The frame is just as the plain form would have it here, and in that form its loops can be compiled.
        let plain = fp.translation().plain();
        let entry = plain.entry(position.pc()).expect("both forms have the same entries");
        fp.set_translation(plain);
        return Some(Position { ip: plain.cell(entry.cell), fp });
    }
    let (locals, stack) = reference_map::values(position, ip.b() as usize);
    let (method, pc, instruction) = (position.method(), position.pc(), position.instruction());
    events::report(thread, || Event::Step(FrameView { method, pc, instruction, locals, stack }));
    Some(Position { ip: ip.next(), fp })
}

/// The method's first instruction.
#[inline(never)]
pub(crate) fn begin(ip: Ip, fp: Fp, thread: &Thread) -> Next {
    let method = Position { ip, fp }.record(thread).method();
    fp.set_locked(method.object_to_lock(fp.slots(fp.first_local(), 1)));
    events::report(thread, || Event::FramePushed { method, locked: fp.locked().map(Operand::get) });
    Some(Position { ip: ip.next(), fp })
}

/// It comes before each return, whose result is in slot `b`.
#[inline(never)]
pub(crate) fn end(ip: Ip, fp: Fp, thread: &Thread) -> Next {
    let method = Position { ip, fp }.record(thread).method();
    events::report(thread, || Event::Returning { result: fp.value(method.result, ip.b()) });
    Some(Position { ip: ip.next(), fp })
}

/// Reports the event if the frame is a watched one.
#[inline(always)]
pub(crate) fn report<'a>(fp: Fp, thread: &Thread, event: impl FnOnce() -> Event<'a>) {
    if fp.translation().is_watched {
        events::report(thread, event);
    }
}

#[inline(always)]
pub(crate) fn report_monitor(fp: Fp, thread: &Thread, action: MonitorAction, object: Option<Operand>) {
    if let Some(object) = object {
        report(fp, thread, || Event::Monitor { action, object: object.get() });
    }
}

/// `new`, `newarray` or `anewarray`.
#[inline(never)]
pub(crate) fn allocate(ip: Ip, fp: Fp, thread: &Thread) -> Next {
    let position = Position { ip, fp };
    position.attempt(thread, 1, || {
        let (class, length) = match position.instruction() {
            Instruction::New(index) => (linking::resolve_class(thread, position.version(), index)?, None),
            _ => (arrays::class_to_make(position, thread)?, Some(fp.get(ip.b()))),
        };
        fp.set(ip.a(), allocate_on_show(thread, class, length)?.unrooted());
        Ok(())
    })
}

/// An array has a `length`.
pub(super) fn allocate_on_show(thread: &Thread, class: ClassId, length: Option<i32>) -> JavaResult<Rooted> {
    let (object, tlab) = heap::new_on_show(thread, class, length)?;
    events::report(thread, || Event::Allocated { object: &object, tlab });
    Ok(object)
}

/// Any invoke instruction.
#[inline(never)]
pub(crate) fn invoke(ip: Ip, fp: Fp, thread: &Thread) -> Next {
    let position = Position { ip, fp }.record(thread);
    call(position, thread).map_or_else(|_| unwind(position, thread), Some)
}

fn call(position: Position, thread: &Thread) -> JavaResult<Position> {
    let Position { ip, fp } = position;
    let receiver_class = || thread.non_null(fp.object(ip.a())).map(|receiver| receiver.class());
    let calls::Resolved { call: resolved, is_dynamic, .. } = calls::resolve_instruction(position, thread)?;
    let mut method = match resolved {
        Call::Static(method) => method.class.initialize(thread).map(|()| method)?,
        Call::Direct(method) => receiver_class().map(|_| method)?,
        Call::FromInterface(method) => {
            linking::check_special_receiver(thread, receiver_class()?, position.method().class)?;
            method
        }
        Call::Virtual(method) => select(thread, receiver_class()?, method)?,
        Call::Interface { method, required } => {
            linking::check_receiver(thread, receiver_class()?, required)?;
            select(thread, receiver_class()?, method)?
        }
        Call::Linked { target, appendix } => {
            if !is_dynamic {
                receiver_class()?;
            }
            if let Some(appendix) = appendix {
                fp.set(ip.a() + i32::from(target.argument_slots) - 1, appendix);
            }
            target
        }
    };
    while let Body::Adapter(adapter) = method.body() {
        // SAFETY: the frame has the arguments.
        method = unsafe { adapter.target(thread, fp.slots(ip.a(), method.argument_slots.into())) }?;
    }
    if !method.is_watched() {
        events::report(thread, || Event::Calling { method });
    }
    calls::call(position, thread, method)
}

fn select(thread: &Thread, receiver: ClassId, resolved: MethodId) -> JavaResult<MethodId> {
    let selected = linking::select(thread, receiver, resolved)?;
    events::report(thread, || Event::Selected { resolved, receiver });
    Ok(selected)
}
