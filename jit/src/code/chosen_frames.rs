//! Deoptimisation from outside: making chosen frames of a stopped thread leave compiled code.
//!
//! Compiled code tests the thread's `must_leave` after each call and at each poll, and leaves if it is set. So it must
//! be set only once control is back in the chosen frame, or all that runs above that frame would leave too. A *return
//! barrier* does that. The link from the chosen frame's callee is moved to the thread, and replaced by one to a stub:
//!
//! ```text
//! before:   callee ------------------------------------------> chosen frame
//! after:    callee --> the stub, which sets `must_leave` ----> chosen frame
//! ```
//!
//! To a walk the stub is one more frame, which [`FrameLink::at`] skips. A thread has one barrier, for the innermost of
//! its chosen frames, and each frame that leaves moves it on to the next.
//!
//! A slow allocation, a lock or a stack check has no exit. A frame that was stopped in one runs on with `must_leave`
//! set, and another frame may be the first to see that. That one leaves for nothing, and puts the barrier back.
//!
//! Invariant: while a thread has chosen frames, either `must_leave` is set or the barrier is in place, and never both.

use std::sync::atomic::Ordering::Relaxed;

use runtime::Thread;
use runtime::threads::{CompiledState, StoppedWorld};

use super::frames::frames_of;
use super::{CodeCache, CompiledFrame, FrameLink, x86_64};

/// Adds to the chosen frames of `thread` each of which `is_chosen` holds.
pub fn choose(cache: &CodeCache, _: &StoppedWorld, thread: &Thread, is_chosen: &mut dyn FnMut(&CompiledFrame) -> bool) {
    // SAFETY: the world is stopped.
    unsafe { revise(cache, thread, &mut |frame, was_chosen| was_chosen || is_chosen(frame)) }
}

/// Chooses afresh. `is_chosen` is told of each frame whether it was chosen before.
///
/// # Safety
/// The thread is stopped, or is the caller's own.
pub unsafe fn revise(cache: &CodeCache, thread: &Thread, is_chosen: &mut dyn FnMut(&CompiledFrame, bool) -> bool) {
    let state = &thread.compiled;
    let earlier = state.chosen_frames.take();
    if state.must_leave.swap(0, Relaxed) == 0 && !earlier.is_empty() {
        // SAFETY: by the invariant the barrier is in place, so the diverted frame has yet to return.
        unsafe { (state.diverted_frame.get() as *mut [usize; 2]).write(state.diverted_link.get()) };
    }
    let mut chosen = Vec::new();
    // SAFETY: by this function's contract.
    for frame in unsafe { frames_of(cache, thread) } {
        let was_chosen = earlier.binary_search_by(|pointer| frame.pointer().cmp(pointer)).is_ok();
        if is_chosen(&frame, was_chosen) {
            chosen.push(frame);
        }
    }
    if let Some(innermost) = chosen.first() {
        divert_return_to(innermost, state);
    }
    state.chosen_frames.replace(chosen.iter().rev().map(CompiledFrame::pointer).collect());
}

/// Forgets the chosen frames below `address`.
///
/// # Safety
/// As for [`runtime::Compiler::abandon_frames`].
pub unsafe fn abandon(cache: &CodeCache, thread: &Thread, address: usize) {
    if !thread.compiled.chosen_frames.borrow().is_empty() {
        // SAFETY: by this function's contract.
        unsafe { revise(cache, thread, &mut |frame, was_chosen| was_chosen && frame.pointer() > address) };
    }
}

/// Says whether the frame that is leaving was told to, and if so moves the barrier on.
///
/// # Safety
/// `thread` is the caller's own, and walks of its stack start above the frame that is leaving.
pub unsafe fn acknowledge(cache: &CodeCache, thread: &Thread) -> bool {
    let state = &thread.compiled;
    if state.must_leave.swap(0, Relaxed) == 0 {
        return false;
    }
    let mut chosen = state.chosen_frames.borrow_mut();
    // SAFETY: by this function's contract.
    for frame in unsafe { frames_of(cache, thread) } {
        // The stack grows downwards, so those that lie below this frame have ended.
        while chosen.pop_if(|pointer| *pointer < frame.pointer()).is_some() {}
        match chosen.last() {
            Some(&pointer) if pointer == frame.pointer() => {
                divert_return_to(&frame, state);
                return true;
            }
            Some(_) => {}
            None => break,
        }
    }
    chosen.clear();
    true
}

/// The thread has no barrier in place.
fn divert_return_to(frame: &CompiledFrame, state: &CompiledState) {
    let to_barrier = FrameLink {
        caller: state.diverted_link.as_ptr().expose_provenance(),
        return_address: x86_64::return_barrier(),
    };
    // SAFETY: a frame is stopped in its call for as long as it can be named, and the callee reads its link only to
    // return.
    let real = unsafe { (frame.callee() as *mut FrameLink).replace(to_barrier) };
    state.diverted_link.set([real.caller, real.return_address]);
    state.diverted_frame.set(frame.callee());
}
