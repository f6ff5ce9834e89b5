//! `StackWalker`, which takes the frames below its own in batches while its function runs on top of them.
//!
//! `callStackWalk` puts a first batch in the JDK's buffer and calls back into Java, which asks `fetchStackFrames` for
//! more. The frames below cannot change until `callStackWalk` returns. Each release has its own descriptors for the two.

use std::ops::ControlFlow;

use runtime::threads::StackWalk;
use runtime::threads::continuations;
use runtime::{
    ClassId, JavaResult, JavaValue, MethodTraits, Object, Reference, Rooted, StackFrame, Thread, heap, known,
};

use super::frame_info;

/// The bits of a walk's mode.
const CLASSES_ONLY: i64 = 0x2;
const FIND_CALLER: i64 = 0x4;
const SHOW_HIDDEN: i64 = 0x20;
const LIVE_FRAMES: i64 = 0x100;

known! {
    STACK_WALKER = "java/lang/StackWalker" {}
    PINNING_REPORTER = "java/lang/PinnedThreadPrinter" {}
    LIVE_FRAME = "java/lang/LiveStackFrameInfo" {
        field MONITORS: Reference = "monitors";
    }
    CONTINUATION = "jdk/internal/vm/Continuation" {
        field PARENT: Reference = "parent";
        field SCOPE: Reference = "scope";
    }
    TRAVERSER = "java/lang/StackStreamFactory$AbstractStackWalker" {
        method DO_STACK_WALK = "doStackWalk" "(JIIII)Ljava/lang/Object;";
    }
}

natives! {
    "java/lang/StackStreamFactory" {
        // It asks whether the VM has the same bits for the modes.
        "checkStackWalkModes" "()Z" => || true,
    }
    "java/lang/StackStreamFactory$AbstractStackWalker" [17] {
        "callStackWalk" "(JIII[Ljava/lang/Object;)Ljava/lang/Object;" =>
            |thread: &Thread, this, mode, skip, count, start, buffer| {
                begin(thread, this, mode, Subject { skip, scope: None, parked: None }, count, start, buffer)
            },
    }
    "java/lang/StackStreamFactory$AbstractStackWalker" [21] {
        "callStackWalk"
            "(JILjdk/internal/vm/ContinuationScope;Ljdk/internal/vm/Continuation;II[Ljava/lang/Object;)\
             Ljava/lang/Object;" =>
            |thread: &Thread, this, mode, skip, scope, parked, count, start, buffer| {
                begin(thread, this, mode, Subject { skip, scope, parked }, count, start, buffer)
            },
    }
    "java/lang/StackStreamFactory$AbstractStackWalker" [17..=21] {
        "fetchStackFrames" "(JJII[Ljava/lang/Object;)I" =>
            |thread: &Thread, _: &Object, mode, anchor, count, start, buffer| {
                fill(thread, mode, &next_batch(thread, mode, anchor, count)?, start, buffer)
            },
    }
    // A walk has the frames of all its continuations from the start.
    "java/lang/StackStreamFactory$AbstractStackWalker" [21..] {
        "setContinuation" "(J[Ljava/lang/Object;Ljdk/internal/vm/Continuation;)V" => || (),
    }
    // These get the size of the buffer, and give the number of frames.
    "java/lang/StackStreamFactory$AbstractStackWalker" [25..] {
        "callStackWalk"
            "(IILjdk/internal/vm/ContinuationScope;Ljdk/internal/vm/Continuation;II[Ljava/lang/Object;)\
             Ljava/lang/Object;" =>
            |thread: &Thread, this, mode: i32, skip, scope, parked, size: i32, start: i32, buffer| {
                walk(thread, mode.into(), Subject { skip, scope, parked }, size - start, |anchor, frames| {
                    let count = fill_infos(thread, mode.into(), frames, start, buffer)?;
                    consume(thread, this, anchor, [skip, count, start, start + count])
                })
            },
        "fetchStackFrames" "(IJIII[Ljava/lang/Object;)I" =>
            |thread: &Thread, _: &Object, mode: i32, anchor, _: i32, size: i32, start: i32, buffer| {
                let frames = next_batch(thread, mode.into(), anchor, size - start)?;
                fill_infos(thread, mode.into(), &frames, start, buffer)
            },
    }
}

/// Which frames a walk is of.
#[derive(Clone, Copy)]
struct Subject<'a> {
    skip: i32,
    /// A continuation that has yielded, if they are not the caller's. Its parents follow, as far as that of `scope`.
    parked: Option<&'a Object>,
    scope: Option<&'a Object>,
}

fn begin(
    thread: &Thread,
    traverser: &Object,
    mode: i64,
    subject: Subject,
    count: i32,
    start: i32,
    buffer: &Object,
) -> JavaResult<Reference> {
    walk(thread, mode, subject, count, |anchor, frames| {
        consume(thread, traverser, anchor, [subject.skip, count, start, fill(thread, mode, frames, start, buffer)?])
    })
}

/// Runs the walk's function. `batch` is the frames skipped, a count, and where the frames start and end.
fn consume(thread: &Thread, traverser: &Object, anchor: i64, batch: [i32; 4]) -> JavaResult<Reference> {
    let [skip, count, start, end] = batch.map(JavaValue::from);
    DO_STACK_WALK.call(thread, &[traverser.into(), anchor.into(), skip, count, start, end]).map(JavaValue::get)
}

/// Up to JDK 21: puts `frames` in the buffer from `start`, and returns where they end.
fn fill(thread: &Thread, mode: i64, frames: &[StackFrame], start: i32, buffer: &Object) -> JavaResult<i32> {
    if mode & FIND_CALLER != 0
        && let Some(StackFrame { method, .. }) = frames.first()
        && method.traits.contains(MethodTraits::CALLER_SENSITIVE)
    {
        let message = format_args!("StackWalker::getCallerClass called from @CallerSensitive {method} method");
        return Err(thread.throw(&known::UNSUPPORTED_OPERATION_EXCEPTION, message));
    }
    for (index, &frame) in (start as usize..).zip(frames) {
        if mode & CLASSES_ONLY != 0 {
            buffer.set_element(index, Some(frame.method.class.mirror()));
        } else {
            let info = thread.non_null(buffer.get_element::<Reference>(index))?;
            frame_info::set_member(thread, &info, frame)?;
            if mode & LIVE_FRAMES != 0 {
                set_monitors(thread, &info, frame)?;
            }
        }
    }
    Ok(start + frames.len() as i32)
}

/// Whether the walk is for JDK 21's `jdk.tracePinnedThreads`. That reads nothing of a live frame but how many monitors it has.
fn is_reporting_pinning(thread: &Thread) -> bool {
    let outside = |frame: StackFrame| (!is_machinery(frame.method.class)).then_some(frame.method.class);
    thread.find_in_stack(outside).is_some_and(|class| PINNING_REPORTER.is(class))
}

/// Frames that are at the same instruction have entered as many monitors, so the innermost of them stands for all.
fn set_monitors(thread: &Thread, info: &Object, frame: StackFrame) -> JavaResult<()> {
    let depth = thread.java_thread().frames().iter().position(|other| *other == frame);
    let own = Vec::from_iter(thread.java_thread().frame_locks().into_iter().filter(|lock| Some(lock.depth) == depth));
    MONITORS.set(info, Some(heap::collect_array(thread, known::OBJECT.get(thread)?, own, |lock| Ok(lock.object))?));
    Ok(())
}

/// From JDK 25: describes `frames` in the buffer's `ClassFrameInfo`s from `start`, and returns their number.
fn fill_infos(thread: &Thread, mode: i64, frames: &[StackFrame], start: i32, buffer: &Object) -> JavaResult<i32> {
    for (index, &frame) in (start as usize..).zip(frames) {
        let info = thread.non_null(buffer.get_element::<Reference>(index))?;
        if mode & CLASSES_ONLY != 0 {
            frame_info::set_class(&info, frame.method);
        } else {
            frame_info::set_method(thread, &info, frame)?;
        }
    }
    Ok(frames.len() as i32)
}

fn is_machinery(class: ClassId) -> bool {
    STACK_WALKER.is(class) || class.ancestry().take(2).any(|class| TRAVERSER.is(class))
}

fn is_shown(mode: i64, frame: &StackFrame) -> bool {
    let shows_hidden = mode & SHOW_HIDDEN != 0 || runtime::vm().options.shows_hidden_frames;
    (shows_hidden && mode & FIND_CALLER == 0) || !frame.method.traits.contains(MethodTraits::HIDDEN)
}

/// The JDK keeps the continuations from going on meanwhile.
fn parked_frames(mode: i64, innermost: &Object, scope: Option<&Object>) -> Vec<StackFrame> {
    let parent = |child: &Rooted| PARENT.get(child).filter(|_| SCOPE.get(child).as_deref() != scope);
    let frames = std::iter::successors(Some(innermost.root()), parent).flat_map(|it| continuations::frozen_frames(&it));
    frames.filter(|frame| is_shown(mode, frame)).collect()
}

/// Up to `limit` of the frames that a walk shows, if `inner` later walks are in progress.
fn capture(thread: &Thread, mode: i64, inner: usize, limit: usize) -> Vec<StackFrame> {
    let mut frames = Vec::new();
    // The walk's frames lie past its own `callStackWalk`, and past the classes that called that.
    let mut beginnings = 0;
    let mut is_outside = false;
    thread.walk_stack(|frame| {
        let method = frame.method;
        if beginnings <= inner {
            beginnings += usize::from(TRAVERSER.is(method.class) && method.name() == "callStackWalk");
        } else {
            is_outside = is_outside || !is_machinery(method.class);
            if is_outside && is_shown(mode, &frame) {
                frames.push(frame);
            }
        }
        if frames.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    frames
}

/// Begins a walk, and ends it once `consume` returns. That gets up to `count` frames and the walk's anchor, which is its
/// position among those in progress, from one.
fn walk<R>(
    thread: &Thread,
    mode: i64,
    Subject { skip, parked, scope }: Subject,
    count: i32,
    consume: impl FnOnce(i64, &[StackFrame]) -> JavaResult<R>,
) -> JavaResult<R> {
    if mode & LIVE_FRAMES != 0 && !is_reporting_pinning(thread) {
        return Err(thread.throw(&known::UNSUPPORTED_OPERATION_EXCEPTION, "Cortado does not support LiveStackFrame"));
    }
    let limit = (skip + count) as usize;
    let (frames, rest) = match parked {
        None => (capture(thread, mode, 0, limit), None),
        Some(continuation) => {
            let mut frames = parked_frames(mode, continuation, scope);
            let rest = frames.split_off(limit.min(frames.len()));
            (frames, Some(rest.into()))
        }
    };
    thread.stack_walks.borrow_mut().push(StackWalk { used: frames.len(), rest });
    let anchor = thread.stack_walks.borrow().len() as i64;
    let result = consume(anchor, frames.get(skip as usize..).unwrap_or_default());
    thread.stack_walks.borrow_mut().pop();
    result
}

/// Up to `count` more frames of the walk at `anchor`.
fn next_batch(thread: &Thread, mode: i64, anchor: i64, count: i32) -> JavaResult<Vec<StackFrame>> {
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
