//! `StackFrameInfo`, in which a stack walk hands over one frame: filling it in, and reading its method back.
//!
//! Up to JDK 21 it names the method by a `MemberName`. From JDK 25 it is a `ClassFrameInfo`, whose subject is either
//! the class alone or a `ResolvedMethodName`.

use runtime::{JavaResult, MethodId, MethodTraits, Object, Reference, StackFrame, Thread, heap, known};

use super::traces;
use crate::invoke::member_name;

/// A flag of a `ClassFrameInfo`, beside those of a `MemberName`.
const HIDDEN: i32 = 0x40_0000;

known! {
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
}

natives! {
    "java/lang/StackTraceElement" {
        "initStackTraceElement" "(Ljava/lang/StackTraceElement;Ljava/lang/StackFrameInfo;)V" =>
            |thread: &Thread, element, info| {
                let frame = StackFrame { method: method_of(thread, info)?, pc: FRAME_PC.get(info) as u32 };
                traces::describe(thread, element, frame)
            },
    }

    "java/lang/StackFrameInfo" [25..] {
        "expandStackFrameInfo" "()V" => |thread: &Thread, info| {
            member_name::spell_out(thread, method_of(thread, info)?, info, [&FRAME_NAME, &FRAME_TYPE])
        },
    }
}

/// Up to JDK 21.
pub(super) fn set_member(thread: &Thread, info: &Object, frame: StackFrame) -> JavaResult<()> {
    let frame = lasting(frame);
    let member = thread.non_null(FRAME_MEMBER.get(info))?;
    member_name::set_method(&member, frame.method);
    FRAME_PC.set(info, frame.pc as i32);
    Ok(())
}

/// From JDK 25, for a walk that wants only classes.
pub(super) fn set_class(info: &Object, method: MethodId) {
    add_flags(info, method);
    FRAME_SUBJECT.set(info, Some(method.class.mirror()));
}

/// From JDK 25, for any other walk.
pub(super) fn set_method(thread: &Thread, info: &Object, frame: StackFrame) -> JavaResult<()> {
    let StackFrame { method, pc } = lasting(frame);
    add_flags(info, method);
    let resolved = heap::new_instance(thread, RESOLVED_METHOD.get(thread)?)?;
    RESOLVED_CLASS.set(&resolved, Some(method.class.mirror()));
    RESOLVED_TARGET.set(&resolved, method.bits() as i32);
    FRAME_PC.set(info, pc as i32);
    FRAME_SUBJECT.set(info, Some(resolved));
    Ok(())
}

/// A retired method may be freed before the frame's description is.
fn lasting(StackFrame { method, pc }: StackFrame) -> StackFrame {
    StackFrame { method: method.latest(), pc: if method.is_obsolete() { StackFrame::UNKNOWN_PC } else { pc } }
}

fn add_flags(info: &Object, method: MethodId) {
    let hidden = if method.traits.contains(MethodTraits::HIDDEN) { HIDDEN } else { 0 };
    FRAME_FLAGS.set(info, FRAME_FLAGS.get(info) | member_name::method_flags(method) | hidden);
}

/// The method of a `StackFrameInfo`.
fn method_of(thread: &Thread, info: &Object) -> JavaResult<MethodId> {
    let method = if CLASS_FRAME_INFO.has_instance(info) {
        let resolved = FRAME_SUBJECT.get(info).filter(|subject| RESOLVED_METHOD.is(subject.class()));
        // SAFETY: only `set_method` writes the field.
        resolved.and_then(|resolved| unsafe { MethodId::from_bits(RESOLVED_TARGET.get(&resolved) as u32) })
    } else {
        FRAME_MEMBER.get(info).as_deref().and_then(member_name::method)
    };
    method
        .inspect(|method| _ = method.class.pin())
        .ok_or_else(|| thread.throw(&known::INTERNAL_ERROR, "the stack frame has not been filled in"))
}
