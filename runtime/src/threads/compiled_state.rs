//! What the compiler keeps for each thread. Another thread touches it only while the world is stopped.

use std::cell::{Cell, RefCell};
use std::mem::offset_of;
use std::sync::atomic::AtomicU32;

use super::Thread;

#[derive(Default)]
#[repr(C)]
pub struct CompiledState {
    /// [`CompiledState::LEAVE`] if the running compiled frame must go on in the interpreter, and else zero.
    pub must_leave: AtomicU32,
    /// The frame pointers of the frames that have been [chosen](crate::Compiler::deoptimize), outermost first.
    pub chosen_frames: RefCell<Vec<usize>>,
    /// The frame whose return was last diverted, so as to set `must_leave` for its caller.
    pub diverted_frame: Cell<usize>,
    /// Where that frame would have returned to: a frame pointer and an address.
    pub diverted_link: Cell<[usize; 2]>,
    /// The state of the generator that makes guards fail under stress.
    pub dice: Cell<u64>,
}

impl CompiledState {
    pub const MUST_LEAVE_OFFSET: usize = Thread::COMPILED_OFFSET + offset_of!(CompiledState, must_leave);
    /// It has all bits set, so that machine code can use it as a mask.
    pub const LEAVE: u32 = u32::MAX;
}

const _: () = assert!(CompiledState::MUST_LEAVE_OFFSET == Thread::COMPILED_OFFSET);
