//! The PC register (JVMS §2.5.1): where a thread is, and where it was in each engine that it has called out of.
//!
//! An engine keeps its position in machine registers while it runs, and writes it here before it calls the runtime.

use std::cell::Cell;
use std::mem::offset_of;
use std::ptr::NonNull;

use crate::MethodId;

/// What runs a stretch of consecutive frames.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Engine {
    /// The VM's own code, with no Java frame.
    #[default]
    Runtime,
    Interpreter,
    Compiled,
    Native(MethodId),
    /// The [entry](super::continuations) of a continuation, which stands for the frames that have yet to be thawed.
    Continuation,
}

#[derive(Default)]
#[repr(C)]
pub struct PcRegister {
    /// The innermost frame, as the engine understands it; zero before it has one. A native method's is its arguments.
    frame: Cell<usize>,
    /// The interpreter's current instruction.
    pc: Cell<usize>,
    engine: Cell<Engine>,
    /// The register as it was when this engine was entered. The copy lives on the native stack.
    caller: Cell<Option<NonNull<PcRegister>>>,
}

impl PcRegister {
    pub(super) const FRAME_OFFSET: usize = offset_of!(PcRegister, frame);

    /// Runs `action` as a new stretch of frames on top of the stack.
    #[inline(always)]
    pub fn enter<R>(&self, engine: Engine, action: impl FnOnce() -> R) -> R {
        let saved = PcRegister {
            frame: Cell::new(load_alone(&self.frame)),
            pc: Cell::new(load_alone(&self.pc)),
            engine: self.engine.clone(),
            caller: self.caller.clone(),
        };
        self.frame.set(0);
        self.engine.set(engine);
        self.caller.set(Some(NonNull::from(&saved)));
        let result = action();
        self.frame.set(load_alone(&saved.frame));
        self.pc.set(load_alone(&saved.pc));
        self.engine.set(saved.engine.get());
        self.caller.set(saved.caller.get());
        result
    }

    /// Sets the position in the innermost stretch.
    ///
    /// # Safety
    /// The stretch is the caller's. Its engine can walk and scan it from there, or `frame` is zero.
    #[inline(always)]
    pub unsafe fn record(&self, frame: usize, pc: usize) {
        self.frame.set(frame);
        self.pc.set(pc);
    }

    #[inline(always)]
    pub fn frame(&self) -> usize {
        self.frame.get()
    }

    pub(crate) fn pc(&self) -> usize {
        self.pc.get()
    }

    pub fn engine(&self) -> Engine {
        self.engine.get()
    }

    /// This register and each saved copy, innermost first.
    pub(crate) fn history(&self) -> impl Iterator<Item = &PcRegister> {
        // SAFETY: `enter` unlinks a copy before it goes out of scope, and the thread is the caller or is stopped.
        std::iter::successors(Some(self), |register| register.caller.get().map(|saved| unsafe { saved.as_ref() }))
    }
}

/// Reads a word that has just been written. A load that took in its neighbour too would wait for both stores.
#[inline(always)]
fn load_alone(word: &Cell<usize>) -> usize {
    // SAFETY: only one thread uses a cell.
    unsafe { word.as_ptr().read_volatile() }
}
