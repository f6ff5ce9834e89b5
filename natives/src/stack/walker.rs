//! `StackWalker`, which takes the frames below its own in batches while its function runs on top of them.

use std::ops::ControlFlow;

use runtime::threads::StackWalk;
use runtime::{ClassId, JavaResult, MethodTraits, StackFrame, Thread, known};

/// The bits of a walk's mode.
pub(crate) const CLASSES_ONLY: i64 = 0x2;
pub(crate) const FIND_CALLER: i64 = 0x4;
const SHOW_HIDDEN: i64 = 0x20;
const LIVE_FRAMES: i64 = 0x100;

known! {
    STACK_WALKER = "java/lang/StackWalker" {}
    TRAVERSER = "java/lang/StackStreamFactory$AbstractStackWalker" {}
}

natives! {
    "java/lang/StackStreamFactory" {
        // It asks whether the VM has the same bits for the modes.
        "checkStackWalkModes" "()Z" => || true,
    }
}

fn is_machinery(class: ClassId) -> bool {
    STACK_WALKER.is(class) || class.ancestry().take(2).any(|class| TRAVERSER.is(class))
}

/// Up to `limit` of the frames that a walk shows, if `inner` later walks are in progress.
fn capture(thread: &Thread, mode: i64, inner: usize, limit: usize) -> Vec<StackFrame> {
    let shows_hidden = mode & (SHOW_HIDDEN | FIND_CALLER) == SHOW_HIDDEN;
    let (mut frames, mut beginnings, mut is_outside) = (Vec::new(), 0, false);
    thread.walk_stack(|frame| {
        let method = frame.method;
        if beginnings <= inner {
            beginnings += usize::from(TRAVERSER.is(method.class) && method.name() == "callStackWalk");
        } else {
            is_outside = is_outside || !is_machinery(method.class);
            if is_outside && (shows_hidden || !method.traits.contains(MethodTraits::HIDDEN)) {
                frames.push(frame);
            }
        }
        if frames.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    frames
}

/// Begins a walk, and ends it once `consume` returns. That gets up to `count` frames and the walk's anchor, which is its
/// position among those in progress, from one.
pub(crate) fn walk<R>(
    thread: &Thread,
    mode: i64,
    skip: i32,
    count: i32,
    consume: impl FnOnce(i64, &[StackFrame]) -> JavaResult<R>,
) -> JavaResult<R> {
    if mode & LIVE_FRAMES != 0 {
        return Err(thread.throw(&known::UNSUPPORTED_OPERATION_EXCEPTION, "Cortado does not support LiveStackFrame"));
    }
    let frames = capture(thread, mode, 0, (skip + count) as usize);
    thread.stack_walks.borrow_mut().push(StackWalk { used: frames.len(), rest: None });
    let anchor = thread.stack_walks.borrow().len() as i64;
    let result = consume(anchor, frames.get(skip as usize..).unwrap_or_default());
    thread.stack_walks.borrow_mut().pop();
    result
}

/// Up to `count` more frames of the walk at `anchor`.
pub(crate) fn next_batch(thread: &Thread, mode: i64, anchor: i64, count: i32) -> JavaResult<Vec<StackFrame>> {
    let take_batch = || {
        let mut walks = thread.stack_walks.borrow_mut();
        let inner = walks.len().checked_sub(anchor as usize)?;
        let StackWalk { used, rest } = walks.get_mut((anchor - 1) as usize)?;
        let rest =
            rest.get_or_insert_with(|| capture(thread, mode, inner, usize::MAX).into_iter().skip(*used).collect());
        Some(rest.drain(..rest.len().min(count as usize)).collect::<Vec<_>>())
    };
    take_batch().ok_or_else(|| thread.throw(&known::INTERNAL_ERROR, "the stack walk is not in progress"))
}
