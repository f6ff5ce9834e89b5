//! Deoptimisation: putting rebuilt frames on the JVM stack and going on from them.

use runtime::{JavaResult, RebuiltFrame, Resumption, Slot, Thread};

use crate::Interpreter;
use crate::activation::drive;
use crate::cell::Next;
use crate::frame::{Fp, Position, STACK_BASE};
use crate::handlers::calls::CALL_CELLS;
use crate::translation::Translation;
use crate::unwind::unwind;

pub(crate) fn resume(
    interpreter: &Interpreter,
    thread: &Thread,
    frames: Vec<RebuiltFrame>,
    how: Resumption,
) -> JavaResult<Slot> {
    let method = frames[0].method;
    let Pushed { outermost, innermost } =
        push_frames(thread, frames, thread.jvm_stack.top(), Position::exit(interpreter))?;
    drive(thread, method, outermost, || go_on(innermost, how, thread))
}

pub(crate) fn go_on(innermost: Position, how: Resumption, thread: &Thread) -> Next {
    match how {
        Resumption::Execute => Some(innermost),
        Resumption::Thrown => unwind(innermost, thread),
    }
}

/// The two ends of the frames that [`push_frames`] has made.
pub(crate) struct Pushed {
    pub outermost: Fp,
    pub innermost: Position,
}

/// Puts `frames` on the stack from `base`, which is free.
pub(crate) fn push_frames(
    thread: &Thread,
    mut frames: Vec<RebuiltFrame>,
    mut base: usize,
    mut continuation: Position,
) -> JavaResult<Pushed> {
    thread.apply_writes(&mut frames);
    if let Some((caller, arguments)) = frames.last_mut().zip(thread.take_repeated_call()) {
        caller.stack.extend(arguments);
    }
    let mut pushed: Option<Pushed> = None;
    for frame in &frames {
        let first = Translation::of(thread, frame.method)?;
        let translation = if thread.needs_hooks(frame.method) { first.hooked() } else { first.plain() };
        if thread.jvm_stack.exhausts_reserve(translation.frame_end(base)) {
            runtime::fatal(format_args!("the stack has no room to deoptimise {}; raise -Xss", frame.method));
        }
        // SAFETY: the stack is free from `base` on, and has room.
        let fp = unsafe { Fp::push(base, translation, continuation) };
        for slot in fp.first_local()..0 {
            fp.set(slot, Slot::ZERO);
        }
        fp.set_all(fp.first_local(), &frame.locals[..frame.locals.len().min(fp.first_local().unsigned_abs() as usize)]);
        fp.set_all(STACK_BASE, &frame.stack);
        fp.set_locked(frame.locked);
        let ip = translation.cell(translation.entry(frame.pc).expect("compiled code was at an instruction").cell);
        base = fp.address_of(STACK_BASE + frame.stack.len() as i32);
        continuation = Position { ip: ip.skip(CALL_CELLS + isize::from(translation.has_hooks)), fp };
        let outermost = pushed.map_or(fp, |earlier| earlier.outermost);
        pushed = Some(Pushed { outermost, innermost: Position { ip, fp } });
    }
    Ok(pushed.expect("there is a frame to resume"))
}
