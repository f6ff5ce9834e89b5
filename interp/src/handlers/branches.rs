//! Jumps: conditional ones on `a` and `b`, and the back edges at which loops poll and go over to compiled code.

use std::sync::atomic::Ordering::Relaxed;

use classfile::bytecode::{Comparison, Condition};
use runtime::{Slot, Thread, Value, execution, known, vm};

use super::arithmetic::operand;
use crate::cell::{Handler, Ip, Next, dispatch};
use crate::frame::{Fp, Position};
use crate::profile::bump;
use crate::tables::Entry;
use crate::unwind::{raise, unwind};
use crate::{reference_map, resume};

pub(crate) fn goto(ip: Ip, fp: Fp, thread: &Thread) -> Next {
    dispatch(ip.target(), fp, thread)
}

/// The outcomes of a comparison, as bits of the set on which a branch is taken.
const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;

fn conditional<
    T: Value + PartialOrd,
    const TAKEN: u8,
    const NAN_IS_GREATER: bool,
    const CONSTANT: bool,
    const PROFILE: bool,
>(
    ip: Ip,
    fp: Fp,
    thread: &Thread,
) -> Next {
    let left = fp.get::<T>(ip.a());
    let right = operand::<T, CONSTANT>(fp, ip.b());
    // Rust's comparisons fail on NaN, so test the side of the condition that NaN is not on.
    let nan_is_taken = TAKEN & if NAN_IS_GREATER { GREATER } else { LESS } != 0;
    let holds = match if nan_is_taken { !TAKEN & (LESS | EQUAL | GREATER) } else { TAKEN } {
        LESS => left < right,
        EQUAL => left == right,
        GREATER => left > right,
        outcomes if outcomes == LESS | EQUAL => left <= right,
        _ => left >= right,
    };
    if holds != nan_is_taken {
        if PROFILE {
            bump(ip.next().word(1));
        }
        // Without this the two paths become a conditional move, and the processor cannot run ahead.
        std::hint::cold_path();
        return dispatch(ip.target(), fp, thread);
    }
    if PROFILE {
        bump(ip.next().word(0));
    }
    dispatch(ip.skip(1 + isize::from(PROFILE)), fp, thread)
}

/// The operands are `int`s or references if there is no `comparison`.
pub(crate) fn conditional_for(
    comparison: Option<Comparison>,
    condition: Condition,
    is_constant: bool,
    profile: bool,
) -> Handler {
    macro_rules! by_condition {
        ($type:ty, [$($fixed:tt)*] $($flags:expr),*) => {
            match condition {
                Condition::Eq => specialize!(conditional [$type, EQUAL, $($fixed)*] $($flags),*),
                Condition::Ne => specialize!(conditional [$type, { LESS | GREATER }, $($fixed)*] $($flags),*),
                Condition::Lt => specialize!(conditional [$type, LESS, $($fixed)*] $($flags),*),
                Condition::Ge => specialize!(conditional [$type, { GREATER | EQUAL }, $($fixed)*] $($flags),*),
                Condition::Gt => specialize!(conditional [$type, GREATER, $($fixed)*] $($flags),*),
                Condition::Le => specialize!(conditional [$type, { LESS | EQUAL }, $($fixed)*] $($flags),*),
            }
        };
    }
    match comparison {
        None => by_condition!(i32, [false,] is_constant, profile),
        Some(Comparison::Long) => by_condition!(i64, [false,] is_constant, profile),
        Some(Comparison::FloatLess) => by_condition!(f32, [false, false,] profile),
        Some(Comparison::FloatGreater) => by_condition!(f32, [true, false,] profile),
        Some(Comparison::DoubleLess) => by_condition!(f64, [false, false,] profile),
        Some(Comparison::DoubleGreater) => by_condition!(f64, [true, false,] profile),
    }
}

/// It may first add `b` to local `a`. If it is `COUNTED`, a data cell holds the turns that are left until the loop is hot.
fn back_edge<const INCREMENT: bool, const COUNTED: bool>(ip: Ip, fp: Fp, thread: &Thread) -> Next {
    if INCREMENT {
        fp.set(ip.a(), fp.get::<i32>(ip.a()).wrapping_add(ip.b()));
    }
    if COUNTED {
        let left = ip.next().word(0).load(Relaxed);
        if left <= 1 {
            return hot_loop(ip, fp, thread);
        }
        ip.next().word(0).store(left - 1, Relaxed);
    }
    if thread.must_poll() { poll(ip, fp, thread) } else { dispatch(ip.target(), fp, thread) }
}

pub(crate) fn back_edge_for(increments: bool, counted: bool) -> Handler {
    specialize!(back_edge [] increments, counted)
}

#[cold]
#[inline(never)]
fn poll(ip: Ip, fp: Fp, thread: &Thread) -> Next {
    let position = Position { ip, fp }.record(thread);
    if thread.poll_or_throw().is_ok() { Some(Position { ip: ip.target(), fp }) } else { unwind(position, thread) }
}

/// On-stack replacement: compiled code finishes the method, if there is any for this loop.
#[cold]
#[inline(never)]
fn hot_loop(ip: Ip, fp: Fp, thread: &Thread) -> Next {
    let position = Position { ip, fp }.record(thread);
    ip.next().word(0).store(vm().options.hot_loops, Relaxed);
    if thread.poll_or_throw().is_err() {
        return unwind(position, thread);
    }
    let method = position.method();
    let compiler = vm().compiler.as_ref().filter(|_| !method.is_watched() && !thread.needs_hooks(method));
    let Some(code) = compiler.and_then(|compiler| compiler.loop_is_hot(thread, method, position.pc())) else {
        return Some(Position { ip: ip.target(), fp });
    };
    // Waiting for the code is a safepoint, in which the method may have been redefined or a debugger may have come.
    if position.method() != method || thread.needs_hooks(method) {
        return Some(Position { ip: ip.target(), fp });
    }
    // The next activation need not wait for the code.
    ip.next().word(0).store(1, Relaxed);
    position.hide(thread);
    let locals = fp.address_of(fp.first_local()) as *const Slot;
    // SAFETY: the frame is the method's, and is at the loop's header.
    let result =
        unsafe { execution::enter_loop(thread, method, code, locals, fp.locked().map(|locked| locked.unrooted())) };
    if let Some((frames, how)) = thread.take_loop_frames() {
        return match resume::push_frames(thread, frames, locals.addr(), fp.continuation()) {
            Ok(pushed) => resume::go_on(pushed.innermost, how, thread),
            Err(_) => unwind(fp.caller()?, thread),
        };
    }
    match result {
        Ok(result) => {
            let continuation = fp.continuation();
            fp.set(fp.first_local(), result);
            Some(continuation)
        }
        Err(_) => unwind(fp.caller()?, thread),
    }
}

/// Local `c` holds the offset to go to, and `b` is the depth of the operand stack.
#[inline(never)]
pub(crate) fn ret(ip: Ip, fp: Fp, thread: &Thread) -> Next {
    let position = Position { ip, fp }.record(thread);
    let translation = fp.translation();
    thread.poll();
    let is_alike = |entry: &Entry| {
        i32::from(entry.depth) == ip.b()
            && (entry.depth == 0 || reference_map::are_alike(translation, position.pc(), entry.pc.into()))
    };
    match translation.entry(fp.get::<i32>(ip.c()) as u32).filter(is_alike) {
        Some(entry) => Some(Position { ip: translation.cell(entry.cell), fp }),
        None => raise(position, thread, || {
            thread.throw(&known::INTERNAL_ERROR, "Cortado does not support a subroutine that changes the stack's shape")
        }),
    }
}
