//! Reading and changing the frames of a thread that is stopped, or is the caller.
//!
//! An interpreted frame's locals are read and written where they are. A compiled frame's are read from where its
//! safepoint says. A write to one waits in the thread's [`Edits`], while the frame is told to leave compiled code, and
//! goes into the frame that is rebuilt. A frame that is popped, or made to return, ends itself at its next hook.
//! A frozen frame can only be read.
//!
//! An edit names its frame by its *height*, the number of frames below it, which neither calls nor deoptimisation change.

use std::cell::RefCell;
use std::ops::ControlFlow;

use classfile::bytecode::Instruction;

use super::{Notice, is_debugging, notify};
use crate::bytecode::LocalKinds;
use crate::heap::Global;
use crate::threads::{Engine, JavaThread, Segment, StoppedWorld};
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
    /// The frames whose ends are to be reported, each with its height and the bits of its method.
    awaited: Vec<(usize, u32)>,
    /// The arguments of a frame that has been popped, on their way to a caller in another stretch.
    repeated_call: Option<Vec<Kept>>,
}

impl Edits {
    pub(super) fn has_departure(&self) -> bool {
        self.departure.is_some()
    }

    pub(super) fn awaits_end_of(&self, method: MethodId) -> bool {
        self.awaited.iter().any(|&(_, awaited)| awaited == method.latest().bits())
    }

    pub(super) fn has_writes(&self) -> bool {
        !self.writes.is_empty()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.writes.is_empty() && self.departure.is_none() && self.awaited.is_empty() && self.repeated_call.is_none()
    }
}

/// Where a frame is.
#[derive(Clone, Copy)]
struct Located<'a> {
    frame: StackFrame,
    height: usize,
    segment: Segment<'a>,
    /// How many frames of that segment are above it.
    depth: usize,
    /// Whether the VM's own code has called it.
    is_called_by_vm: bool,
}

impl<'a> JavaThread<'a> {
    fn with_edits<R>(self, action: impl FnOnce(&mut Edits) -> R) -> R {
        let JavaThread::Unmounted { number, .. } = self else {
            return action(&mut self.wishes().expect("it has a record").edits.borrow_mut());
        };
        let all = &mut vm().tooling.virtual_threads.lock().edits;
        let mut edits = all.remove(&number).unwrap_or_default();
        let result = action(&mut edits);
        if !edits.is_empty() {
            all.insert(number, edits);
        }
        result
    }

    fn locate(self, depth: usize) -> Result<Located<'a>, FrameFault> {
        let mut all: Vec<Located> = Vec::new();
        for segment in self.segments() {
            if let (Some(callee), Segment::Stretch(stretch)) = (all.last_mut(), segment)
                && stretch.engine() == Engine::Runtime
            {
                callee.is_called_by_vm = true;
            }
            let first = all.len();
            let _ = segment.walk(&mut |frame| {
                all.push(Located { frame, height: 0, segment, depth: all.len() - first, is_called_by_vm: false });
                ControlFlow::Continue(())
            });
        }
        let found = *all.get(depth).ok_or(FrameFault::NoSuchFrame)?;
        found.frame.method.class.pin();
        Ok(Located { height: all.len() - 1 - depth, ..found })
    }

    /// A frame with bytecode in which `local` holds a value of the widened `kind`.
    fn locate_local(self, depth: usize, local: usize, kind: Kind) -> Result<Located<'a>, FrameFault> {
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
    pub fn receiver(self, depth: usize) -> Result<JavaValue, FrameFault> {
        let located = self.locate(depth)?;
        match located.frame.method {
            method if method.is_static() => Err(FrameFault::InvalidSlot),
            // SAFETY: the first argument of such a method is its receiver.
            method if method.body() == Body::Native => unsafe { located.read(0, Kind::Reference) },
            _ => self.local(depth, 0, Kind::Reference),
        }
    }

    pub fn local(self, depth: usize, local: usize, kind: Kind) -> Result<JavaValue, FrameFault> {
        let located = self.locate_local(depth, local, kind)?;
        let written = self.with_edits(|edits| {
            let (.., kept) = edits.writes.iter().rfind(|it| (it.0, it.1) == (located.height, local))?;
            Some(kept.value(kind))
        });
        // SAFETY: the local holds that kind.
        written.map_or_else(|| unsafe { located.read(local, kind) }, Ok)
    }

    /// # Safety
    /// The method's code can use `value`, which is of that `kind`, as it uses the local.
    pub unsafe fn set_local(
        self,
        world: &StoppedWorld,
        (depth, local): (usize, usize),
        kind: Kind,
        value: &JavaValue,
    ) -> Result<(), FrameFault> {
        // Only where a compiled frame has a record does it also have an exit.
        self.local(depth, local, kind)?;
        let located = self.locate(depth)?;
        let (Segment::Stretch(stretch), Some(record)) = (located.segment, self.record()) else {
            return Err(FrameFault::Opaque);
        };
        if stretch.engine() == Engine::Compiled {
            self.with_edits(|edits| edits.writes.push((located.height, local, Kept::new(value))));
            record.leave_compiled_code(world);
        } else {
            // SAFETY: the local has just been read there.
            unsafe { *vm().interpreter.locals(stretch.frame(), stretch.pc(), located.depth).add(local) = value.slot() };
        }
        record.note_change();
        Ok(())
    }

    /// Has [`Notice::FrameEnding`] sent for a frame, and gives its height.
    pub fn request_pop_notice(self, world: &StoppedWorld, depth: usize) -> Result<usize, FrameFault> {
        let Located { frame, height, .. } = self.locate(depth)?;
        if frame.method.body() != Body::Bytecode {
            return Err(FrameFault::Opaque);
        }
        let method = frame.method.latest();
        self.with_edits(|edits| {
            if !edits.awaited.contains(&(height, method.bits())) {
                edits.awaited.push((height, method.bits()));
            }
        });
        // A frozen frame gets its hooks when it is thawed.
        if let Some(record) = self.record() {
            if let Some(compiler) = &vm().compiler {
                compiler.deoptimize(world, record, &mut |frame| frame.method.latest() == method);
            }
            record.add_hooks();
        }
        Ok(height)
    }

    pub fn cancel_pop_notices(self) {
        self.with_edits(|edits| edits.awaited.clear());
    }

    /// Tells the innermost frame to end at its next hook.
    ///
    /// # Safety
    /// The frame's method can return the value.
    pub unsafe fn request_departure(self, world: &StoppedWorld, departure: &Departure) -> Result<(), FrameFault> {
        let top = self.locate(0)?;
        let runner = self.runner().filter(|_| top.frame.method.body() == Body::Bytecode).ok_or(FrameFault::Opaque)?;
        let departure = match departure {
            Departure::Pop if top.is_called_by_vm => return Err(self.locate(1).err().unwrap_or(FrameFault::Opaque)),
            Departure::Pop if calls_by_name(self.locate(1)?.frame, top.frame.method) => Departure::Pop,
            Departure::Pop => return Err(FrameFault::Opaque),
            Departure::Return(value) => Departure::Return(Kept::new(value)),
        };
        if runner.edits().borrow().has_departure() {
            return Err(FrameFault::Duplicate);
        }
        runner.edits().borrow_mut().departure = Some((top.height, departure));
        runner.update_status();
        runner.leave_compiled_code(world);
        Ok(())
    }
}

impl Located<'_> {
    /// # Safety
    /// The local holds that kind, and so is a root.
    unsafe fn read(self, local: usize, kind: Kind) -> Result<JavaValue, FrameFault> {
        // SAFETY: each engine gets back the position that it recorded. A native method's has its arguments, or is zero.
        unsafe {
            let slot = match self.segment {
                Segment::Frozen(stack) => stack.local(self.depth, local),
                Segment::Stretch(stretch) => match (stretch.engine(), &vm().compiler) {
                    (Engine::Native(_), _) => (stretch.frame() as *const Slot).as_ref().copied(),
                    (Engine::Compiled, Some(compiler)) => compiler.local(stretch.frame(), self.depth, local),
                    _ => Some(*vm().interpreter.locals(stretch.frame(), stretch.pc(), self.depth).add(local)),
                },
            };
            Ok(JavaValue::from_slot(kind, slot.ok_or(FrameFault::Opaque)?))
        }
    }
}

impl Thread {
    /// Those of the thread whose frames are innermost.
    fn edits(&self) -> &RefCell<Edits> {
        &self.wishes().edits
    }

    /// Its stack may have a young object now, so the next collection must look at it.
    fn note_change(&self) {
        self.idle_collections.store(0, std::sync::atomic::Ordering::Relaxed);
    }

    /// Puts in `frames`, which are about to go on top of the stack, what has been written to them.
    pub fn apply_writes(&self, frames: &mut [RebuiltFrame]) {
        if self.edits().borrow().writes.is_empty() {
            return;
        }
        let lowest = self.java_thread().frame_count();
        for (height, local, value) in self.edits().borrow_mut().writes.extract_if(.., |it| it.0 >= lowest) {
            frames[height - lowest].locals[local] = value.slot;
        }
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
        if !self.edits().borrow().awaits_end_of(method) {
            return false;
        }
        let height = self.java_thread().frame_count() - 1;
        let ended: Vec<_> = self.edits().borrow_mut().awaited.extract_if(.., |it| it.0 >= height).collect();
        ended.iter().any(|&(other, _)| other == height)
    }

    /// How the innermost frame, one of `method`, has been told to end.
    pub fn take_departure(&self, method: MethodId) -> Option<Departure> {
        let wanted = self.edits().borrow().departure.as_ref()?.0;
        let height = self.java_thread().frame_count() - 1;
        if height > wanted {
            return None;
        }
        let (_, departure) = self.edits().borrow_mut().departure.take()?;
        self.update_status();
        match departure {
            _ if height < wanted => None,
            Departure::Pop => Some(Departure::Pop),
            Departure::Return(value) => Some(Departure::Return(value.value(method.result))),
        }
    }

    /// The stretch is about to end, and its caller is to make its call again with these first locals.
    pub fn repeat_call(&self, arguments: &[JavaValue]) {
        self.edits().borrow_mut().repeated_call = Some(arguments.iter().map(Kept::new).collect());
    }

    #[inline]
    pub fn is_repeating_call(&self) -> bool {
        is_debugging() && self.edits().borrow().repeated_call.is_some()
    }

    /// The references in them have no root.
    pub fn take_repeated_call(&self) -> Option<Vec<Slot>> {
        Some(self.edits().borrow_mut().repeated_call.take()?.iter().map(|argument| argument.slot).collect())
    }
}

/// Whether the operands of the caller's instruction are the callee's arguments, which they are not through a method handle.
fn calls_by_name(StackFrame { method, pc }: StackFrame, callee: MethodId) -> bool {
    let Some(code) = method.code().filter(|_| method.body() == Body::Bytecode) else { return false };
    let Ok((Instruction::Invoke { index, .. }, _)) = code.bytecode.decode_at(pc) else { return false };
    let named = method.file().pool().member_ref(index);
    named.is_ok_and(|named| named.name == callee.name() && named.descriptor == callee.descriptor())
}
