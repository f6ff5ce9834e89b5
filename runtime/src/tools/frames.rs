//! Reading and changing the frames of a thread that is stopped, or is the caller.
//!
//! An interpreted frame's locals are read and written where they are. A compiled frame's are read from where its
//! safepoint says. A write to one waits in the thread's [`Edits`], while the frame is told to leave compiled code, and
//! goes into the frame that is rebuilt. A frame that is popped, or made to return, ends itself at its next hook.
//!
//! An edit names its frame by its *height*, the number of frames below it, which neither calls nor deoptimisation change.

use std::ops::ControlFlow;

use classfile::bytecode::Instruction;

use super::{Notice, is_debugging, notify};
use crate::bytecode::LocalKinds;
use crate::heap::Global;
use crate::threads::{Engine, PcRegister, StoppedWorld};
use crate::{Body, JavaValue, Kind, MethodId, RebuiltFrame, Slot, StackFrame, Thread, vm};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FrameFault {
    NoSuchFrame,
    /// The frame is native, or is stopped where it has no record.
    Opaque,
    /// The local has no value there.
    InvalidSlot,
    TypeMismatch,
    /// It has been asked already.
    Duplicate,
}

/// How a frame is to end before its time.
pub enum Departure<Value = JavaValue> {
    /// Its caller makes the call again.
    Pop,
    Return(Value),
}

/// A value that one thread has left for another.
struct Kept {
    slot: Slot,
    root: Option<Global>,
}

impl Kept {
    fn new(value: &JavaValue) -> Kept {
        Kept { slot: value.slot(), root: value.object().map(Global::new) }
    }

    fn value(&self, kind: Kind) -> JavaValue {
        if kind == Kind::Reference {
            self.root.as_deref().into()
        } else {
            JavaValue::Primitive(Slot::narrowed(kind, self.slot.bits()))
        }
    }
}

#[derive(Default)]
pub(super) struct Edits {
    /// Each with its height and its local.
    writes: Vec<(usize, usize, Kept)>,
    departure: Option<(usize, Departure<Kept>)>,
    /// The frames whose ends are to be reported, each with its height.
    awaited: Vec<(usize, MethodId)>,
    /// The arguments of a frame that has been popped, on their way to a caller in another stretch.
    repeated_call: Option<Vec<Kept>>,
}

impl Edits {
    pub(super) fn has_departure(&self) -> bool {
        self.departure.is_some()
    }

    pub(super) fn awaits_end_of(&self, method: MethodId) -> bool {
        self.awaited.iter().any(|&(_, awaited)| awaited == method.latest())
    }
}

/// Where a frame is.
#[derive(Clone, Copy)]
struct Located<'a> {
    frame: StackFrame,
    height: usize,
    stretch: &'a PcRegister,
    /// How many frames of that stretch are above it.
    depth: usize,
    /// Whether the VM's own code has called it.
    is_called_by_vm: bool,
}

impl Thread {
    /// Innermost first.
    pub fn frames(&self) -> Vec<StackFrame> {
        let mut frames = Vec::new();
        self.walk_stack(|frame| {
            frames.push(frame);
            ControlFlow::Continue(())
        });
        frames
    }

    pub fn frame_count(&self) -> usize {
        let mut count = 0;
        self.walk_unpinned(|_| {
            count += 1;
            ControlFlow::Continue(())
        });
        count
    }

    fn locate(&self, depth: usize) -> Result<Located<'_>, FrameFault> {
        let mut all: Vec<Located> = Vec::new();
        for stretch in self.pc_register.history() {
            if let Some(callee) = all.last_mut().filter(|_| stretch.engine() == Engine::Runtime) {
                callee.is_called_by_vm = true;
            }
            let first = all.len();
            let _ = stretch.walk(&mut |frame| {
                all.push(Located { frame, height: 0, stretch, depth: all.len() - first, is_called_by_vm: false });
                ControlFlow::Continue(())
            });
        }
        let found = *all.get(depth).ok_or(FrameFault::NoSuchFrame)?;
        found.frame.method.class.pin();
        Ok(Located { height: all.len() - 1 - depth, ..found })
    }

    /// A frame with bytecode in which `local` holds a value of the widened `kind`.
    fn locate_local(&self, depth: usize, local: usize, kind: Kind) -> Result<Located<'_>, FrameFault> {
        let located = self.locate(depth)?;
        let StackFrame { method, pc } = located.frame;
        let kinds = LocalKinds::of(method).filter(|_| method.body() == Body::Bytecode && is_debugging());
        match kinds.and_then(|kinds| kinds.before(pc)).ok_or(FrameFault::Opaque)?.get(local) {
            None | Some(Kind::Void) => Err(FrameFault::InvalidSlot),
            Some(&found) if found == kind => Ok(located),
            Some(_) => Err(FrameFault::TypeMismatch),
        }
    }

    /// The receiver of a frame, which may be a native one.
    pub fn receiver(&self, depth: usize) -> Result<JavaValue, FrameFault> {
        let Located { frame, stretch, .. } = self.locate(depth)?;
        match stretch.engine() {
            _ if frame.method.is_static() => Err(FrameFault::InvalidSlot),
            Engine::Native(_) => {
                // SAFETY: the register has the arguments of a native method, which are roots.

                Ok(unsafe { JavaValue::from_slot(Kind::Reference, *(stretch.frame() as *const Slot)) })
            }
            _ => self.local(depth, 0, Kind::Reference),
        }
    }

    pub fn local(&self, depth: usize, local: usize, kind: Kind) -> Result<JavaValue, FrameFault> {
        let Located { height, stretch, depth, .. } = self.locate_local(depth, local, kind)?;
        if let Some((.., written)) =
            self.control.edits.borrow().writes.iter().rfind(|it| (it.0, it.1) == (height, local))
        {
            return Ok(written.value(kind));
        }
        // SAFETY: each engine gets back the position that it recorded. The local holds that kind, and so is a root.
        unsafe {
            let slot = match (stretch.engine(), &vm().compiler) {
                (Engine::Compiled, Some(compiler)) => compiler.local(stretch.frame(), depth, local),
                _ => Some(*vm().interpreter.locals(stretch.frame(), stretch.pc(), depth).add(local)),
            };
            Ok(JavaValue::from_slot(kind, slot.ok_or(FrameFault::Opaque)?))
        }
    }

    /// # Safety
    /// The method's code can use `value`, which is of that `kind`, as it uses the local.
    pub unsafe fn set_local(
        &self,
        world: &StoppedWorld,
        (depth, local): (usize, usize),
        kind: Kind,
        value: &JavaValue,
    ) -> Result<(), FrameFault> {
        // Only where a compiled frame has a record does it also have an exit.
        self.local(depth, local, kind)?;
        let located = self.locate(depth)?;
        let stretch = located.stretch;
        if stretch.engine() == Engine::Compiled {
            self.control.edits.borrow_mut().writes.push((located.height, local, Kept::new(value)));
            self.leave_compiled_code(world);
        } else {
            // SAFETY: the local has just been read there.
            unsafe { *vm().interpreter.locals(stretch.frame(), stretch.pc(), located.depth).add(local) = value.slot() };
        }
        self.note_change();
        Ok(())
    }

    /// Its stack may have a young object now, so the next collection must look at it.
    fn note_change(&self) {
        self.idle_collections.store(0, std::sync::atomic::Ordering::Relaxed);
    }

    /// Puts in `frames`, which are about to go on top of the stack, what has been written to them.
    pub fn apply_writes(&self, frames: &mut [RebuiltFrame]) {
        if self.control.edits.borrow().writes.is_empty() {
            return;
        }
        let lowest = self.frame_count();
        for (height, local, value) in self.control.edits.borrow_mut().writes.extract_if(.., |it| it.0 >= lowest) {
            frames[height - lowest].locals[local] = value.slot;
        }
    }

    /// Has [`Notice::FrameEnding`] sent for a frame.
    pub fn request_pop_notice(&self, world: &StoppedWorld, depth: usize) -> Result<usize, FrameFault> {
        let Located { frame, height, .. } = self.locate(depth)?;
        if frame.method.body() != Body::Bytecode {
            return Err(FrameFault::Opaque);
        }
        let (method, request) = (frame.method.latest(), (height, frame.method.latest()));
        if !self.control.edits.borrow().awaited.contains(&request) {
            self.control.edits.borrow_mut().awaited.push(request);
        }
        if let Some(compiler) = &vm().compiler {
            compiler.deoptimize(world, self, &mut |frame| frame.method.latest() == method);
        }
        self.add_hooks();
        Ok(height)
    }

    pub fn cancel_pop_notices(&self) {
        self.control.edits.borrow_mut().awaited.clear();
    }

    /// The innermost frame, which has hooks, is about to end. It has no `result` if it throws.
    pub fn report_end(&self, method: MethodId, result: Option<&JavaValue>) {
        notify(self, || Notice::MethodLeaving { method, result });
        if self.forget_innermost(method) {
            notify(self, || Notice::FrameEnding { method, is_throwing: result.is_none() });
        }
    }

    /// Drops the request for the end of the innermost frame, and says whether there was one.
    pub fn forget_innermost(&self, method: MethodId) -> bool {
        if !self.control.edits.borrow().awaits_end_of(method) {
            return false;
        }
        let height = self.frame_count() - 1;
        let ended: Vec<_> = self.control.edits.borrow_mut().awaited.extract_if(.., |it| it.0 >= height).collect();
        ended.iter().any(|&(other, _)| other == height)
    }

    /// Tells the innermost frame to end at its next hook.
    ///
    /// # Safety
    /// The frame's method can return the value.
    pub unsafe fn request_departure(&self, world: &StoppedWorld, departure: &Departure) -> Result<(), FrameFault> {
        let top = self.locate(0)?;
        if top.frame.method.body() != Body::Bytecode {
            return Err(FrameFault::Opaque);
        }
        let departure = match departure {
            Departure::Pop if top.is_called_by_vm => return Err(self.locate(1).err().unwrap_or(FrameFault::Opaque)),
            Departure::Pop if calls_by_name(self.locate(1)?.frame, top.frame.method) => Departure::Pop,
            Departure::Pop => return Err(FrameFault::Opaque),
            Departure::Return(value) => Departure::Return(Kept::new(value)),
        };
        if self.control.edits.borrow().has_departure() {
            return Err(FrameFault::Duplicate);
        }
        self.control.edits.borrow_mut().departure = Some((top.height, departure));
        self.update_status();
        self.leave_compiled_code(world);
        Ok(())
    }

    /// How the innermost frame, one of `method`, has been told to end.
    pub fn take_departure(&self, method: MethodId) -> Option<Departure> {
        let wanted = self.control.edits.borrow().departure.as_ref()?.0;
        let height = self.frame_count() - 1;
        if height > wanted {
            return None;
        }
        let (_, departure) = self.control.edits.borrow_mut().departure.take()?;
        self.update_status();
        match departure {
            _ if height < wanted => None,
            Departure::Pop => Some(Departure::Pop),
            Departure::Return(value) => Some(Departure::Return(value.value(method.result))),
        }
    }

    /// The stretch is about to end, and its caller is to make its call again with these first locals.
    pub fn repeat_call(&self, arguments: &[JavaValue]) {
        self.control.edits.borrow_mut().repeated_call = Some(arguments.iter().map(Kept::new).collect());
    }

    #[inline]
    pub fn is_repeating_call(&self) -> bool {
        is_debugging() && self.control.edits.borrow().repeated_call.is_some()
    }

    /// The references in them have no root.
    pub fn take_repeated_call(&self) -> Option<Vec<Slot>> {
        Some(self.control.edits.borrow_mut().repeated_call.take()?.iter().map(|argument| argument.slot).collect())
    }
}

/// Whether the operands of the caller's instruction are the callee's arguments, which they are not through a method handle.
fn calls_by_name(StackFrame { method, pc }: StackFrame, callee: MethodId) -> bool {
    let Some(code) = method.code().filter(|_| method.body() == Body::Bytecode) else { return false };
    let Ok((Instruction::Invoke { index, .. }, _)) = code.bytecode.decode_at(pc) else { return false };
    let named = method.file().pool().member_ref(index);
    named.is_ok_and(|named| named.name == callee.name() && named.descriptor == callee.descriptor())
}
