//! What Java code may learn from a thread's stack: traces, callers, `StackWalker`, and why a reference was null.

pub(crate) mod access_control;
pub(crate) mod callers;
pub(crate) mod frame_info;
mod null_message;
mod operand_sources;
pub mod traces;
pub(crate) mod walker;
