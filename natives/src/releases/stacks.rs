//! Stack traces and stack walks in each release. JDK 25 has its own kind of buffer for a walk's frames.

use runtime::threads::ThreadStatus;
use runtime::{
    JavaResult, JavaValue, MethodId, MethodTraits, Object, Reference, StackFrame, Thread, backtrace, heap, known,
};

use crate::invoke::member_name;
use crate::stack::traces;
use crate::stack::walker::{self, CLASSES_ONLY, FIND_CALLER};

known! {
    TRAVERSER = "java/lang/StackStreamFactory$AbstractStackWalker" {
        method DO_STACK_WALK = "doStackWalk" "(JIIII)Ljava/lang/Object;";
    }
    FRAME_INFO = "java/lang/StackFrameInfo" {
        field FRAME_PC: i32 = "bci";
        // Up to JDK 21.
        field FRAME_MEMBER: Reference = "memberName";
        // From JDK 25, as is all that follows.
        field FRAME_NAME: Reference = "name";
        field FRAME_TYPE: Reference = "type";
    }
    CLASS_FRAME_INFO = "java/lang/ClassFrameInfo" {
        field FRAME_SUBJECT: Reference = "classOrMemberName";
        field FRAME_FLAGS: i32 = "flags";
    }
    RESOLVED_METHOD = "java/lang/invoke/ResolvedMethodName" {
        field RESOLVED_CLASS: Reference = "vmholder";
        field RESOLVED_TARGET: i32 = "vmTarget";
    }
    SNAPSHOT = "jdk/internal/vm/ThreadSnapshot" {
        field SNAPSHOT_NAME: Reference = "name";
        field SNAPSHOT_STATUS: i32 = "threadStatus";
        field SNAPSHOT_TRACE: Reference = "stackTrace";
        field SNAPSHOT_LOCKS: Reference = "locks";
        field SNAPSHOT_BLOCKER: Reference = "blockerObject";
        field SNAPSHOT_BLOCKER_TYPE: i32 = "blockerTypeOrdinal";
    }
    LOCK = "jdk/internal/vm/ThreadSnapshot$ThreadLock" {
        field LOCK_DEPTH: i32 = "depth";
        field LOCK_OBJECT: Reference = "obj";
    }
}

natives! {
    "java/lang/StackTraceElement" [17] {
        "initStackTraceElements" "([Ljava/lang/StackTraceElement;Ljava/lang/Throwable;)V" =>
            |thread: &Thread, elements, throwable| traces::describe_all(thread, elements, backtrace::frames(throwable).into_iter()),
    }
    "java/lang/StackTraceElement" [21, 25] {
        "initStackTraceElements" "([Ljava/lang/StackTraceElement;Ljava/lang/Object;I)V" =>
            |thread: &Thread, elements, storage, depth| {
                // SAFETY: the JDK passes the fields of a throwable that it holds locked.
                traces::describe_all(thread, elements, unsafe { backtrace::stored_frames(storage, depth) })
            },
    }
    "java/lang/StackTraceElement" [17, 21, 25] {
        "initStackTraceElement" "(Ljava/lang/StackTraceElement;Ljava/lang/StackFrameInfo;)V" =>
            |thread: &Thread, element, info| {
                let frame = StackFrame { method: method_of(thread, info)?, pc: FRAME_PC.get(info) as u32 };
                traces::describe(thread, element, frame)
            },
    }
    "java/lang/Thread" [21, 25] {
        "getStackTrace0" "()Ljava/lang/Object;" => traces::trace_of,
    }
    "jdk/internal/vm/ThreadSnapshot" [25] {
        "create" "(Ljava/lang/Thread;)Ljdk/internal/vm/ThreadSnapshot;" => snapshot,
    }

    "java/lang/StackStreamFactory$AbstractStackWalker" [17] {
        "callStackWalk" "(JIII[Ljava/lang/Object;)Ljava/lang/Object;" => begin,
    }
    "java/lang/StackStreamFactory$AbstractStackWalker" [21] {
        "callStackWalk"
            "(JILjdk/internal/vm/ContinuationScope;Ljdk/internal/vm/Continuation;II[Ljava/lang/Object;)\
             Ljava/lang/Object;" =>
            |thread: &Thread, this, mode, skip, _: Option<&Object>, _: Option<&Object>, count, start, buffer| {
                begin(thread, this, mode, skip, count, start, buffer)
            },
    }
    "java/lang/StackStreamFactory$AbstractStackWalker" [17, 21] {
        "fetchStackFrames" "(JJII[Ljava/lang/Object;)I" =>
            |thread: &Thread, _: &Object, mode, anchor, count, start, buffer| {
                fill(thread, mode, &walker::next_batch(thread, mode, anchor, count)?, start, buffer)
            },
    }
    // These get the size of the buffer, and give the number of frames.
    "java/lang/StackStreamFactory$AbstractStackWalker" [25] {
        "callStackWalk"
            "(IILjdk/internal/vm/ContinuationScope;Ljdk/internal/vm/Continuation;II[Ljava/lang/Object;)\
             Ljava/lang/Object;" =>
            |thread: &Thread, this, mode: i32, skip, _: Option<&Object>, _: Option<&Object>, size: i32, start: i32, buffer| {
                walker::walk(thread, mode.into(), skip, size - start, |anchor, frames| {
                    let count = fill_infos(thread, mode.into(), frames, start, buffer)?;
                    consume(thread, this, anchor, [skip, count, start, start + count])
                })
            },
        "fetchStackFrames" "(IJIII[Ljava/lang/Object;)I" =>
            |thread: &Thread, _: &Object, mode: i32, anchor, _: i32, size: i32, start: i32, buffer| {
                let frames = walker::next_batch(thread, mode.into(), anchor, size - start)?;
                fill_infos(thread, mode.into(), &frames, start, buffer)
            },
    }
    "java/lang/StackFrameInfo" [25] {
        "expandStackFrameInfo" "()V" => |thread: &Thread, info| {
            member_name::spell_out(thread, method_of(thread, info)?, info, [&FRAME_NAME, &FRAME_TYPE])
        },
    }
}

fn begin(
    thread: &Thread,
    traverser: &Object,
    mode: i64,
    skip: i32,
    count: i32,
    start: i32,
    buffer: &Object,
) -> JavaResult<Reference> {
    walker::walk(thread, mode, skip, count, |anchor, frames| {
        consume(thread, traverser, anchor, [skip, count, start, fill(thread, mode, frames, start, buffer)?])
    })
}

/// Runs the walk's function. `batch` is the frames skipped, a count, and where the frames start and end.
fn consume(thread: &Thread, traverser: &Object, anchor: i64, batch: [i32; 4]) -> JavaResult<Reference> {
    let [skip, count, start, end] = batch.map(JavaValue::from);
    DO_STACK_WALK.call(thread, &[traverser.into(), anchor.into(), skip, count, start, end]).map(JavaValue::get)
}

/// Up to JDK 21: puts `frames` in the buffer from `start`, and returns where they end.
fn fill(thread: &Thread, mode: i64, frames: &[StackFrame], start: i32, buffer: &Object) -> JavaResult<i32> {
    let is_sensitive = |frame: &&StackFrame| frame.method.traits.contains(MethodTraits::CALLER_SENSITIVE);
    if let Some(frame) = frames.first().filter(is_sensitive).filter(|_| mode & FIND_CALLER != 0) {
        let message = format_args!("StackWalker::getCallerClass called from @CallerSensitive {} method", frame.method);
        return Err(thread.throw(&known::UNSUPPORTED_OPERATION_EXCEPTION, message));
    }
    for (index, frame) in (start as usize..).zip(frames) {
        if mode & CLASSES_ONLY != 0 {
            buffer.set_element(index, Some(frame.method.class.mirror()));
        } else {
            let info = &thread.non_null(buffer.get_element::<Reference>(index))?;
            member_name::set_method(&*thread.non_null(FRAME_MEMBER.get(info))?, frame.method);
            FRAME_PC.set(info, frame.pc as i32);
        }
    }
    Ok(start + frames.len() as i32)
}

/// From JDK 25: describes `frames` in the buffer's `ClassFrameInfo`s from `start`, and returns their number.
fn fill_infos(thread: &Thread, mode: i64, frames: &[StackFrame], start: i32, buffer: &Object) -> JavaResult<i32> {
    const HIDDEN: i32 = 0x40_0000;
    for (index, &StackFrame { method, pc }) in (start as usize..).zip(frames) {
        let info = &thread.non_null(buffer.get_element::<Reference>(index))?;
        let hidden = if method.traits.contains(MethodTraits::HIDDEN) { HIDDEN } else { 0 };
        FRAME_FLAGS.set(info, FRAME_FLAGS.get(info) | member_name::method_flags(method) | hidden);
        let mut subject = method.class.mirror();
        if mode & CLASSES_ONLY == 0 {
            subject = heap::new_instance(thread, RESOLVED_METHOD.get(thread)?)?;
            RESOLVED_CLASS.set(&subject, Some(method.class.mirror()));
            RESOLVED_TARGET.set(&subject, method.bits() as i32);
            FRAME_PC.set(info, pc as i32);
        }
        FRAME_SUBJECT.set(info, Some(subject));
    }
    Ok(frames.len() as i32)
}

/// The method of a `StackFrameInfo`.
fn method_of(thread: &Thread, info: &Object) -> JavaResult<MethodId> {
    let method = if CLASS_FRAME_INFO.has_instance(info) {
        let resolved = FRAME_SUBJECT.get(info).filter(|subject| RESOLVED_METHOD.is(subject.class()));
        // SAFETY: only `fill_infos` writes the field.
        resolved.and_then(|resolved| unsafe { MethodId::from_bits(RESOLVED_TARGET.get(&resolved) as u32) })
    } else {
        FRAME_MEMBER.get(info).as_deref().and_then(member_name::method)
    };
    method
        .inspect(|method| _ = method.class.pin())
        .ok_or_else(|| thread.throw(&known::INTERNAL_ERROR, "the stack frame has not been filled in"))
}

/// One thread's part of `HotSpotDiagnosticMXBean.dumpThreads`, or null if it has ended.
fn snapshot(thread: &Thread, target: &Object) -> JavaResult<Reference> {
    let Some(seen) = crate::management::threads::snapshot_of(thread, target) else { return Ok(None) };
    let snapshot = heap::new_instance(thread, SNAPSHOT.get(thread)?)?;
    SNAPSHOT_NAME.set(&snapshot, known::THREAD_NAME.get(target));
    SNAPSHOT_STATUS.set(&snapshot, seen.status);
    SNAPSHOT_BLOCKER.set(&snapshot, &seen.lock);
    // The ordinals of `PARK_BLOCKER`, `WAITING_TO_LOCK` and `WAITING_ON`.
    let monitor_type = if seen.status == ThreadStatus::Blocked as i32 { 1 } else { 2 };
    SNAPSHOT_BLOCKER_TYPE.set(&snapshot, if seen.is_parked() { 0 } else { monitor_type });
    let is_shown = |frame: &&StackFrame| !frame.method.traits.contains(runtime::MethodTraits::HIDDEN);
    let locks = heap::collect_array(thread, LOCK.get(thread)?, &seen.held.in_frames, |held| {
        let lock = heap::new_instance(thread, LOCK.get(thread)?)?;
        LOCK_DEPTH.set(&lock, seen.frames[..held.depth].iter().filter(is_shown).count() as i32);
        LOCK_OBJECT.set(&lock, &held.object);
        Ok(lock)
    });
    SNAPSHOT_LOCKS.set(&snapshot, Some(locks?));
    SNAPSHOT_TRACE.set(&snapshot, Some(traces::visible_elements(thread, seen.frames)?));
    Ok(Some(snapshot))
}
