//! What Java code may learn from a thread's stack: traces, callers, `StackWalker`, and why a reference was null.

pub(crate) mod callers;
mod null_message;
mod operand_sources;
pub(crate) mod traces;
pub(crate) mod walker;
