//! `StackWalker`, which takes the frames below its own in batches while its function runs on top of them.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::ControlFlow;

use runtime::{ClassId, JavaResult, MethodTraits, Object, StackFrame, Thread, known};

use super::traces;
use crate::invoke::member_name;

/// The bits of a walk's mode.
const CLASSES_ONLY: i64 = 0x2;
const FIND_CALLER: i64 = 0x4;
const SHOW_HIDDEN: i64 = 0x20;
const LIVE_FRAMES: i64 = 0x100;

known! {
    STACK_WALKER = "java/lang/StackWalker" {}
    TRAVERSER = "java/lang/StackStreamFactory$AbstractStackWalker" {
        method DO_STACK_WALK = "doStackWalk" "(JIIII)Ljava/lang/Object;";
    }
    FRAME_INFO = "java/lang/StackFrameInfo" {
        field FRAME_MEMBER: Option<Object> = "memberName";
        field FRAME_PC: i32 = "bci";
    }
}

natives! {
    "java/lang/StackStreamFactory" {
        // It asks whether the VM has the same bits for the modes.
        "checkStackWalkModes" "()Z" => || true,
    }
    "java/lang/StackStreamFactory$AbstractStackWalker" {
        "callStackWalk" "(JIII[Ljava/lang/Object;)Ljava/lang/Object;" => begin,
        "fetchStackFrames" "(JJII[Ljava/lang/Object;)I" => fetch,
    }
    "java/lang/StackTraceElement" {
        "initStackTraceElement" "(Ljava/lang/StackTraceElement;Ljava/lang/StackFrameInfo;)V" => describe,
    }
}

/// Most walks end within their first batch, so the other frames are read only when they are wanted.
struct Walk {
    /// How many frames the first batch has used up.
    used: usize,
    rest: Option<VecDeque<StackFrame>>,
}

thread_local! {
    /// The walks in progress, outermost first. A walk's anchor is its position, from one.
    static WALKS: RefCell<Vec<Walk>> = const { RefCell::new(Vec::new()) };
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

fn begin(
    thread: &Thread,
    traverser: Object,
    mode: i64,
    skip: i32,
    count: i32,
    start: i32,
    buffer: Object,
) -> JavaResult<Option<Object>> {
    if mode & LIVE_FRAMES != 0 {
        return Err(thread.throw(&known::UNSUPPORTED_OPERATION_EXCEPTION, "Cortado does not support LiveStackFrame"));
    }
    let frames = capture(thread, mode, 0, (skip + count) as usize);
    let end = fill(thread, mode, frames.get(skip as usize..).unwrap_or_default(), start, buffer)?;
    let anchor = WALKS.with_borrow_mut(|walks| {
        walks.push(Walk { used: frames.len(), rest: None });
        walks.len() as i64
    });
    let arguments = [traverser.into(), anchor.into(), skip.into(), count.into(), start.into(), end.into()];
    let result = DO_STACK_WALK.call(thread, &arguments);
    WALKS.with_borrow_mut(Vec::pop);
    result.map(|result| result.get())
}

fn fetch(
    thread: &Thread,
    _: Object,
    mode: i64,
    anchor: i64,
    count: i32,
    start: i32,
    buffer: Object,
) -> JavaResult<i32> {
    let batch = WALKS.with_borrow_mut(|walks| {
        let inner = walks.len().checked_sub(anchor as usize)?;
        let Walk { used, rest } = walks.get_mut((anchor - 1) as usize)?;
        let rest =
            rest.get_or_insert_with(|| capture(thread, mode, inner, usize::MAX).into_iter().skip(*used).collect());
        Some(rest.drain(..rest.len().min(count as usize)).collect::<Vec<_>>())
    });
    let batch = batch.ok_or_else(|| thread.throw(&known::INTERNAL_ERROR, "the stack walk is not in progress"))?;
    fill(thread, mode, &batch, start, buffer)
}

/// Puts `frames` in the buffer from `start`, and returns where they end.
fn fill(thread: &Thread, mode: i64, frames: &[StackFrame], start: i32, buffer: Object) -> JavaResult<i32> {
    let is_sensitive = |frame: &&StackFrame| frame.method.traits.contains(MethodTraits::CALLER_SENSITIVE);
    if let Some(frame) = frames.first().filter(is_sensitive).filter(|_| mode & FIND_CALLER != 0) {
        let message = format_args!("StackWalker::getCallerClass called from @CallerSensitive {} method", frame.method);
        return Err(thread.throw(&known::UNSUPPORTED_OPERATION_EXCEPTION, message));
    }
    for (index, frame) in (start as usize..).zip(frames) {
        if mode & CLASSES_ONLY != 0 {
            buffer.set_element(index, Some(frame.method.class.mirror()));
        } else {
            let info = thread.non_null(buffer.get_element(index))?;
            member_name::set_method(thread.non_null(FRAME_MEMBER.get(info))?, frame.method);
            FRAME_PC.set(info, frame.pc as i32);
        }
    }
    Ok(start + frames.len() as i32)
}

fn describe(thread: &Thread, element: Object, info: Object) -> JavaResult<()> {
    let method = FRAME_MEMBER.get(info).and_then(member_name::method);
    let method =
        method.ok_or_else(|| thread.throw(&known::INTERNAL_ERROR, "the stack frame has not been filled in"))?;
    traces::describe(thread, element, StackFrame { method, pc: FRAME_PC.get(info) as u32 })
}
