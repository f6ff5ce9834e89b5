//! The PC register (JVMS §2.5.1): where a thread is, and where it was in each engine that it has called out of.
//!
//! An engine keeps its position in machine registers while it runs, and writes it here before it calls the runtime.

use std::cell::Cell;
use std::mem::offset_of;
use std::ptr::NonNull;

use crate::{MethodId, arch};

/// What runs a stretch of consecutive frames.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Engine {
    /// The VM's own code, with no Java frame.
    #[default]
    Runtime,
    Interpreter,
    Compiled,
    Native(MethodId),
}

#[derive(Clone, Default)]
#[repr(C)]
pub struct PcRegister {
    /// The innermost frame, as the engine understands it; zero before it has one.
    pub frame: Cell<usize>,
    /// The interpreter's current instruction. Compiled code leaves the stack pointer of its latest call out here.
    pub pc: Cell<usize>,
    /// While Rust code that this stretch has called is calling Java, that code's stack pointer; else zero.
    rust_caller: Cell<usize>,
    engine: Cell<Engine>,
    /// The register as it was when this engine was entered. The copy lives on the native stack.
    caller: Cell<Option<NonNull<PcRegister>>>,
}

impl PcRegister {
    pub(super) const FRAME_OFFSET: usize = offset_of!(PcRegister, frame);
    pub(super) const PC_OFFSET: usize = offset_of!(PcRegister, pc);

    /// Runs `action` as a new stretch of frames on top of the stack.
    #[inline(always)]
    pub fn enter<R>(&self, engine: Engine, action: impl FnOnce() -> R) -> R {
        let saved = PcRegister {
            frame: Cell::new(load_alone(&self.frame)),
            pc: Cell::new(load_alone(&self.pc)),
            rust_caller: Cell::new(self.rust_caller.take()),
            engine: self.engine.clone(),
            caller: self.caller.clone(),
        };
        self.frame.set(0);
        self.engine.set(engine);
        self.caller.set(Some(NonNull::from(&saved)));
        let result = action();
        self.frame.set(load_alone(&saved.frame));
        self.pc.set(load_alone(&saved.pc));
        self.rust_caller.set(saved.rust_caller.get());
        self.engine.set(saved.engine.get());
        self.caller.set(saved.caller.get());
        result
    }

    /// Runs `call`, by which Rust code calls Java, so that the collector sees the caller's frames and registers.
    #[inline]
    pub(crate) fn call_from_rust<R>(&self, call: impl FnOnce() -> R) -> R {
        arch::with_registers_on_stack(|stack_pointer| {
            let outer = self.rust_caller.replace(stack_pointer);
            let result = call();
            self.rust_caller.set(outer);
            result
        })
    }

    /// The lowest address of the Rust frames that this stretch has called, if those have gone on to call Java.
    pub(super) fn rust_frames_start(&self) -> Option<usize> {
        Some(self.rust_caller.get()).filter(|&address| address != 0)
    }

    /// An address above the Rust frames that this stretch has called. A native method has none: it is such a frame.
    pub(super) fn rust_frames_end(&self) -> Option<usize> {
        match self.engine() {
            Engine::Runtime => Some(usize::MAX),
            // The copy is in the frame of the loop that calls the interpreter's handlers.
            Engine::Interpreter => self.caller.get().map(|saved| saved.addr().get()),
            Engine::Compiled => Some(self.pc.get()),
            Engine::Native(_) => None,
        }
    }

    pub(crate) fn engine(&self) -> Engine {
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
