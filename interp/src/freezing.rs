//! Copying frames out of the JVM stack and back, for a [continuation](runtime::threads::continuations).
//!
//! A piece is two words for its innermost position, and then the frames as they lay on the stack. Only their links to one
//! another depend on where that was, so those count from the start of the piece.

use std::ops::ControlFlow;

use classfile::bytecode::Instruction;
use runtime::events::MonitorAction;
use runtime::threads::FrameVisitor;
use runtime::threads::continuations::FrozenFrames;
use runtime::tools::is_debugging;
use runtime::{Answer, Callee, JavaResult, Slot, StackFrame, Stop, Thread};

use crate::activation::drive;
use crate::frame::{Fp, Position, SLOT_BYTES};
use crate::handlers::calls::CALL_CELLS;
use crate::handlers::hooked;
use crate::handlers::watched::report_monitor;
use crate::unwind::unwind;
use crate::{Interpreter, reference_map};

const POSITION_WORDS: usize = 2;

pub(crate) fn freeze(innermost: Position, mut stop: Stop, frozen: &mut FrozenFrames) {
    let mut first = innermost;
    for length in FrozenFrames::piece_lengths(innermost.and_callers().nth(FrozenFrames::FEW).is_none()) {
        let Some(Position { ip, fp }) = freeze_piece(first, length, stop, frozen).caller() else { return };
        // A caller's position is in the last cell of its call.
        first = Position { ip: ip.skip(1 - CALL_CELLS), fp };
        stop = Stop::InCall;
    }
}

/// Gives the piece's outermost frame.
fn freeze_piece(innermost: Position, length: usize, stop: Stop, frozen: &mut FrozenFrames) -> Fp {
    let positions = || innermost.and_callers().take(length);
    reference_map::scan(positions(), stop == Stop::InCall, &mut |object| frozen.references.push(object));
    let mut outermost = innermost.fp;
    for (depth, position) in positions().enumerate() {
        let method = position.method();
        if method.has_locked_locals() || method.is_synchronized() {
            frozen.locks.extend(position.locks(&method.locked_locals()).map(|object| (object, depth)));
        }
        if method.class.is_collectable() {
            frozen.references.push(method.class.unrooted_mirror());
        }
        frozen.references.extend(position.version().anchor());
        outermost = position.fp;
    }

    let start = outermost.address_of(outermost.first_local());
    // An operand of a caller may lie past the end of a small callee, but only a dead one.
    let end = innermost.fp.address() + innermost.fp.translation().bytes_above_fp();
    let offset_of = |fp: Fp| fp.address() - start + POSITION_WORDS * SLOT_BYTES;
    let first_word = frozen.words.len();
    frozen.words.extend([offset_of(innermost.fp) as u64, innermost.ip.address() as u64]);
    let slots = outermost.slots(outermost.first_local(), (end - start) / SLOT_BYTES);
    frozen.words.extend(slots.iter().map(|slot| slot.bits()));
    for Position { fp, .. } in positions() {
        let link = if fp.address() == outermost.address() { 0 } else { offset_of(fp.continuation().fp) };
        frozen.words[first_word + offset_of(fp) / SLOT_BYTES] = link as u64;
    }
    frozen.end_piece();
    outermost
}

/// The positions in a piece, innermost first, if its first word lies at `start`.
///
/// # Safety
/// The frames of `piece` are there, and each still has its frozen link when it is given.
unsafe fn positions(piece: &[u64], start: usize) -> impl Iterator<Item = Position> {
    // SAFETY: by this function's contract.
    let innermost = unsafe { Position::recorded(start + piece[0] as usize, piece[1] as usize) };
    std::iter::successors(Some(innermost), move |callee| {
        let link = callee.fp.caller()?;
        // SAFETY: likewise.
        Some(unsafe { Position::recorded(start + link.fp.address(), link.ip.address()) })
    })
}

/// # Safety
/// As for [`runtime::Interpreter::walk_frozen`].
pub(crate) unsafe fn walk(piece: &[u64], visit: FrameVisitor) -> ControlFlow<()> {
    // SAFETY: the frames are in the piece itself, and are only read.
    let mut positions = unsafe { positions(piece, piece.as_ptr().expose_provenance()) };
    positions.try_for_each(|at| visit(StackFrame { method: at.method(), pc: at.pc() }))
}

/// # Safety
/// As for [`runtime::Interpreter::frozen_local`].
pub(crate) unsafe fn local(piece: &[u64], depth: usize, local: usize) -> Option<Slot> {
    // SAFETY: the frames are in the piece itself, and are only read.
    let fp = unsafe { positions(piece, piece.as_ptr().expose_provenance()) }.nth(depth)?.fp;
    Some(fp.slot(fp.first_local() + local as i32))
}

/// # Safety
/// As for [`runtime::Interpreter::thaw`].
pub(crate) unsafe fn thaw(
    interpreter: &Interpreter,
    thread: &Thread,
    piece: &[u64],
    stop: Stop,
    callee: Callee,
) -> JavaResult<Answer> {
    let (base, frames) = (thread.jvm_stack.top(), &piece[POSITION_WORDS..]);
    if thread.jvm_stack.exhausts_reserve(base + size_of_val(frames)) {
        runtime::fatal(format_args!("a carrier's stack has no room for its virtual thread; raise -Xss"));
    }
    // SAFETY: the stack is free above its top, and has room. The iterator reads a frame's link before it gives the frame.
    let mut positions = unsafe {
        (base as *mut u64).copy_from_nonoverlapping(frames.as_ptr(), frames.len());
        positions(piece, base - POSITION_WORDS * SLOT_BYTES)
    };
    let innermost = positions.next().expect("a piece has a frame");
    let mut outermost = innermost.fp;
    for caller in positions {
        outermost.set_continuation(Position { ip: caller.ip.next(), fp: caller.fp });
        outermost = caller.fp;
    }
    outermost.set_continuation(Position::exit(interpreter));

    let method = outermost.translation().method();
    let kind = method.result;
    let go_on = || {
        let Position { ip, fp } = innermost.record(thread);
        if is_debugging() {
            // A debugger may have come to want them while the frames were frozen.
            hooked::add_to_callers(innermost, thread);
        }
        match (callee(), stop) {
            (Err(_), _) => unwind(innermost, thread),
            (Ok(_), Stop::AtLock) => {
                let is_in_block = matches!(innermost.instruction(), Instruction::MonitorEnter);
                let locked = if is_in_block { fp.object(ip.b()) } else { fp.locked() };
                report_monitor(fp, thread, MonitorAction::Entered, locked);
                Some(Position { ip: ip.next(), fp })
            }
            (Ok(_), Stop::InCall) if thread.is_repeating_call() => Some(hooked::repeat_call(innermost, thread)),
            (Ok(answer), Stop::InCall) => {
                fp.set(ip.a(), answer.value);
                Some(Position { ip: ip.skip(CALL_CELLS), fp })
            }
        }
    };
    drive(thread, method, outermost, go_on).map(|value| Answer { kind, value })
}
