//! What the compiler keeps for each thread.

use std::sync::atomic::AtomicU32;

#[derive(Default)]
#[repr(C)]
pub struct CompiledState {
    /// Not zero if the running compiled frame must go on in the interpreter.
    pub must_leave: AtomicU32,
}
