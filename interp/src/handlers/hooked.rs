//! The hooks of a debugger: the handlers that the [hooked form](crate::translate::Form::Hooked) has around its
//! instructions, and moving frames into that form and out of it.
//!
//! A frame changes form only at an *entry*, where it is just as the JVMS describes it, in every form. A thread is told that
//! it needs hooks at a safepoint, which is in a slow handler, and so its innermost frame comes to the loop that drives the
//! stretch next. That loop moves it. A frame with hooks returns to that loop too, which so moves its caller.

use classfile::bytecode::Instruction;
use runtime::bytecode::{self, LocalKinds};
use runtime::linking::{self, Call};
use runtime::threads::monitor;
use runtime::tools::{self, Departure, Needs, Notice};
use runtime::{JavaResult, JavaValue, Kind, Object, Slot, StackFrame, Thread};

use super::branches;
use super::calls::{self, CALL_CELLS};
use crate::cell::{Handler, Ip, Next};
use crate::frame::{Fp, Position, STACK_BASE};
use crate::translation::TranslationId;
use crate::unwind::unwind;

fn lacks_hooks(fp: Fp, thread: &Thread) -> bool {
    !fp.translation().has_hooks && thread.needs_hooks(fp.translation().method())
}

fn move_to(form: TranslationId, fp: Fp, pc: u32) -> Position {
    fp.set_translation(form);
    Position { ip: form.cell(form.entry(pc).expect("the form has an entry for each instruction").cell), fp }
}

/// The same place in the hooked form, if the frame needs that and is at an entry.
pub(crate) fn follow(position: Position, thread: &Thread) -> Position {
    let Position { ip, fp } = position;
    if position.is_exit() || !lacks_hooks(fp, thread) {
        return position;
    }
    let is_jump = std::ptr::fn_addr_eq(ip.handler(), branches::goto as Handler);
    let translation = fp.translation();
    match translation.entry_of(ip).or_else(|| if is_jump { translation.entry_of(ip.target()) } else { None }) {
        Some(entry) => move_to(translation.hooked(), fp, entry.pc.into()),
        None => position,
    }
}

/// The instruction of the call at `position`, in the hooked form if the frame needs that.
pub(crate) fn at_call(position: Position, thread: &Thread) -> Ip {
    if !lacks_hooks(position.fp, thread) {
        return position.ip;
    }
    let (pc, hooked) = (position.pc(), position.fp.translation().hooked());
    position.fp.set_translation(hooked);
    hooked.call_at(pc)
}

/// The frames below the innermost are at their calls, and a frame without hooks returns straight to those.
pub(crate) fn add_to_callers(innermost: Position, thread: &Thread) {
    let mut callee = innermost.fp;
    while let Some(caller) = callee.caller() {
        if lacks_hooks(caller.fp, thread) {
            callee.set_return_address(at_call(caller, thread).skip(CALL_CELLS));
        }
        callee = caller.fp;
    }
}

/// The method's first instruction, but for taking its lock.
pub(crate) fn begin(ip: Ip, fp: Fp, thread: &Thread) -> Next {
    let method = Position { ip, fp }.record(thread).method();
    tools::notify(thread, || Notice::MethodEntered(method));
    Some(Position { ip: ip.next(), fp })
}

/// It comes before each bytecode, where `b` operands are on the stack.
pub(crate) fn step(ip: Ip, fp: Fp, thread: &Thread) -> Next {
    let position = Position { ip, fp }.record(thread);
    if !thread.needs_hooks(position.method()) {
        return Some(move_to(fp.translation().plain(), fp, position.pc()));
    }
    if let Some(departed) = depart_if_told(position, thread) {
        return Some(departed);
    }
    tools::notify(thread, || Notice::Step(frame_at(position)));
    thread.wait_while_suspended();
    if let Some(departed) = depart_if_told(position, thread) {
        return Some(departed);
    }
    if thread.poll_or_throw().and_then(|()| prepare_instruction(position, thread)).is_err() {
        return unwind(position, thread);
    }
    depart_if_told(position, thread).or(Some(Position { ip: ip.next(), fp }))
}

fn frame_at(position: Position) -> StackFrame {
    StackFrame { method: position.method(), pc: position.pc() }
}

/// Resolves what the instruction names, so that a stepping user is not led through that, and reports the use of a field.
fn prepare_instruction(position: Position, thread: &Thread) -> JavaResult<()> {
    match position.instruction() {
        Instruction::Invoke { .. } | Instruction::InvokeDynamic(_) if thread.is_hooked() => {
            thread.as_one_step(|| match calls::resolve_instruction(position, thread)?.call {
                Call::Static(method) => method.class.initialize(thread),
                _ => Ok(()),
            })
        }
        Instruction::Field { op, index } => {
            let field = thread.as_one_step(|| {
                let field = linking::resolve_field(thread, position.method(), index, op)?;
                if op.is_static() { field.class.initialize(thread).map(|()| field) } else { Ok(field) }
            })?;
            if tools::needs(Needs::FIELDS) {
                let Position { ip, fp } = position;
                let value_slot = STACK_BASE + ip.b() - if op.is_put() { i32::from(field.kind.slots()) } else { 0 };
                let value = op.is_put().then(|| fp.value(field.kind, value_slot));
                let object = if op.is_static() { None } else { fp.object(value_slot - 1).map(|it| it.root()) };
                if op.is_static() || object.is_some() {
                    let (at, object, value) = (frame_at(position), object.as_deref(), value.as_ref());
                    tools::notify(thread, || Notice::FieldUsed { at, field, object, value });
                }
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

/// A return, whose result is in slot `b`.
pub(crate) fn leave(ip: Ip, fp: Fp, thread: &Thread) -> Next {
    let position = Position { ip, fp }.record(thread);
    let kind = position.method().result;
    let mut result = match kind {
        Kind::Reference => fp.value(kind, ip.b()),
        Kind::Boolean => (fp.slot(ip.b()).bits() & 1 != 0).into(),
        _ => JavaValue::Primitive(Slot::narrowed(kind, fp.slot(ip.b()).bits())),
    };
    thread.report_end(position.method(), Some(&result));
    match thread.take_departure(position.method()) {
        Some(Departure::Pop) => return Some(pop(position, thread)),
        Some(Departure::Return(forced)) => result = forced,
        None => {}
    }
    if let Some(locked) = fp.locked().map(|locked| locked.root()) {
        fp.set_locked(None);
        if monitor::exit(thread, &locked).is_err() {
            return unwind(position, thread);
        }
    }
    Some(give_back(fp, &result))
}

fn give_back(fp: Fp, result: &JavaValue) -> Position {
    // With no locals, the result takes the place of the frame data.
    let continuation = fp.continuation();
    fp.set(fp.first_local(), result.slot());
    continuation
}

/// Where control goes, if a debugger has told the frame to end. Any pending exception is dropped then.
fn depart_if_told(position: Position, thread: &Thread) -> Option<Position> {
    let departure = thread.take_departure(position.method())?;
    thread.take_exception();
    let Departure::Return(result) = departure else { return Some(pop(position, thread)) };
    thread.report_end(position.method(), Some(&result));
    release_monitors(position, thread);
    Some(give_back(position.fp, &result))
}

fn release_monitors(position: Position, thread: &Thread) {
    for locked in position.locks(&position.method().locked_locals()) {
        // SAFETY: the frame keeps it.
        monitor::release(thread, unsafe { locked.object() });
    }
}

/// Ends the frame, and takes its caller back to before the call. The arguments are what the first locals hold now.
fn pop(position: Position, thread: &Thread) -> Position {
    let (fp, method) = (position.fp, position.method());
    thread.forget_innermost(method);
    release_monitors(position, thread);
    let held = LocalKinds::of(method).and_then(|kinds| kinds.before(position.pc())).unwrap_or_default();
    let mut arguments = Vec::new();
    for &kind in method.argument_kinds() {
        // A compiler may have used the local for something else since.
        let is_intact = held.get(arguments.len()) == Some(&kind.widened());
        let zero = JavaValue::Primitive(Slot::ZERO);
        arguments.push(if is_intact {
            fp.value(kind, fp.first_local() + arguments.len() as i32)
        } else {
            zero.clone()
        });
        arguments.extend((kind.slots() == 2).then_some(zero));
    }
    thread.repeat_call(&arguments);
    match fp.caller() {
        Some(caller) => repeat_call(caller, thread),
        None => give_back(fp, &JavaValue::Primitive(Slot::ZERO)),
    }
}

/// Takes a frame back to before its call, whose callee has been popped.
pub(crate) fn repeat_call(position: Position, thread: &Thread) -> Position {
    let (fp, pc, hooked) = (position.fp, position.pc(), position.fp.translation().hooked());
    let popped =
        bytecode::effect(position.version().file().pool(), position.instruction()).expect("it is a call").popped;
    let depth = hooked.entry(pc).expect("the form has an entry for each instruction").depth;
    fp.set_all(STACK_BASE + i32::from(depth - popped), &thread.take_repeated_call().unwrap_or_default());
    move_to(hooked, fp, pc)
}

/// Reports the pending exception, if it is news. Gives where control goes if the debugger then ends the frame.
pub(crate) fn report_throw(position: Position, thread: &Thread) -> Option<Position> {
    position.fp.clear_operands();
    position.record(thread);
    tools::report_throw(thread);
    depart_if_told(position, thread)
}

/// The frame is at its handler, with the exception on its stack.
pub(crate) fn report_catch(position: Position, thread: &Thread, exception: &Object) {
    // The handler's first cell may be that of a later bytecode, for which more operands are expected.
    let entry = position.fp.translation().entry_of(position.ip).expect("each handler is an entry");
    let form = position.fp.translation();
    if tools::needs(Needs::EXCEPTIONS) {
        move_to(form.hooked(), position.fp, entry.pc.into()).record(thread);
    }
    tools::report_catch(thread, StackFrame { method: form.method(), pc: entry.pc.into() }, exception);
    position.fp.set_translation(form);
}

/// The frame has no handler for the pending exception. Gives where control goes if the debugger then ends it otherwise.
pub(crate) fn report_unwinding(position: Position, thread: &Thread) -> Option<Position> {
    if !thread.needs_hooks(position.method()) {
        return None;
    }
    position.fp.clear_operands();
    position.record(thread);
    thread.report_end(position.method(), None);
    depart_if_told(position, thread)
}
