//! Deoptimisation: putting rebuilt frames on the JVM stack and going on from them.

use runtime::{JavaResult, RebuiltFrame, Resumption, Slot, Thread};

use crate::activation::drive;
use crate::frame::{Fp, Position, STACK_BASE};
use crate::handlers::calls::CALL_CELLS;
use crate::translation::Translation;
use crate::unwind::unwind;

pub(crate) fn resume(thread: &Thread, frames: Vec<RebuiltFrame>, how: Resumption) -> JavaResult<Slot> {
    let mut base = thread.jvm_stack.top.get();
    let mut continuation = Position::exit();
    let mut pushed: Option<(Fp, Position)> = None;
    for frame in &frames {
        let translation = Translation::of(thread, frame.method)?.plain();
        if thread.jvm_stack.exhausts_reserve(translation.frame_end(base)) {
            runtime::fatal(format_args!("the stack has no room to deoptimise {}; raise -Xss", frame.method));
        }
        // SAFETY: the stack is free from `base` on, and has room.
        let fp = unsafe { Fp::push(base, translation, continuation) };
        (fp.first_local()..0).for_each(|slot| fp.set(slot, Slot::ZERO));
        fp.set_all(fp.first_local(), &frame.locals[..frame.locals.len().min(fp.first_local().unsigned_abs() as usize)]);
        fp.set_all(STACK_BASE, &frame.stack);
        fp.set_locked(frame.locked);
        let ip = translation.cell(translation.entry(frame.pc).expect("compiled code was at an instruction").cell);
        base = fp.address_of(STACK_BASE + frame.stack.len() as i32);
        continuation = Position { ip: ip.skip(CALL_CELLS), fp };
        pushed = Some((pushed.map_or(fp, |(outermost, _)| outermost), Position { ip, fp }));
    }
    let (outermost, innermost) = pushed.expect("there is a frame to resume");
    let (method, depth) = (frames[0].method, frames[frames.len() - 1].stack.len() as i32);
    drop(frames);
    drive(thread, method, outermost, || match how {
        Resumption::Execute => Some(innermost),
        Resumption::Thrown => unwind(innermost, thread),
        Resumption::Returned(result) => {
            innermost.fp.set(STACK_BASE + depth, result);
            Some(continuation)
        }
    })
}
