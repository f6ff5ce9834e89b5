//! A thread's stack, as an agent sees it.

pub(crate) mod frames;
pub(crate) mod traces;

use classfile::MethodFlags;
use runtime::StackFrame;

/// The `jlocation` of a frame. A native method has none.
pub(crate) fn location_of(frame: StackFrame) -> i64 {
    if frame.method.flags.contains(MethodFlags::NATIVE) { -1 } else { frame.pc.into() }
}
