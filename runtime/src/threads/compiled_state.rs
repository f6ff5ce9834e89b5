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
    /// Compiled code counts its calls down here, and samples the one that goes below zero.
    pub calls_before_sample: Cell<u32>,
    /// The frame pointers of the frames that have been [chosen](crate::Compiler::deoptimize), outermost first.
    pub chosen_frames: RefCell<Vec<usize>>,
    /// The frame whose return was last diverted, so as to set `must_leave` for its caller.
    pub diverted_frame: Cell<usize>,
    /// Where that frame would have returned to: a frame pointer and an address.
    pub diverted_link: Cell<[usize; 2]>,
    /// The state of the generator that spaces the samples, and makes guards fail under stress.
    dice: Cell<u64>,
}

impl CompiledState {
    pub const MUST_LEAVE_OFFSET: usize = Thread::COMPILED_OFFSET + offset_of!(CompiledState, must_leave);
    pub const CALLS_BEFORE_SAMPLE_OFFSET: usize =
        Thread::COMPILED_OFFSET + offset_of!(CompiledState, calls_before_sample);
    /// It has all bits set, so that machine code can use it as a mask.
    pub const LEAVE: u32 = u32::MAX;

    /// 32 random bits, which are the same on each run of a thread.
    pub fn roll_dice(&self) -> u32 {
        self.dice.update(|seed| seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407));
        (self.dice.get() >> 32) as u32
    }
}

const _: () = assert!(CompiledState::MUST_LEAVE_OFFSET == Thread::COMPILED_OFFSET);
