//! A frame on the JVM stack (JVMS §2.6), as 8-byte slots. The stack grows upwards.
//!
//! ```text
//!  locals … | caller's fp | return address, translation | locked object | operand stack …
//!           ^ fp
//! ```
//!
//! A callee's first locals are the arguments on its caller's operand stack, and its result replaces the first of them.
//!
//! Invariant: an [`Fp`] is that of a frame which is on the stack, and is indexed only with slots of that frame. The
//! verifier has proven that each slot is read as the type that was written to it.

use std::ops::Deref;

use classfile::bytecode::Instruction;
use runtime::bytecode::LockedLocals;
use runtime::{ClassId, JavaResult, JavaValue, Kind, MethodId, Object, Place, Slot, Thread, Unrooted, Value, vm};

use crate::Interpreter;
use crate::cell::{Cell, Ip, Next};
use crate::tables::Origin;
use crate::translation::TranslationId;
use crate::unwind::unwind;

const LOCKED: i32 = 2;
/// The slot at the bottom of the operand stack.
pub(crate) const STACK_BASE: i32 = 3;
pub(crate) const SLOT_BYTES: usize = size_of::<Slot>();

#[repr(C)]
struct FrameData {
    /// Zero in the outermost frame of a stretch.
    caller: usize,
    return_address: u32,
    translation: TranslationId,
}

/// A frame pointer.
#[derive(Clone, Copy)]
pub(crate) struct Fp(usize);

impl Fp {
    /// Writes the frame data of a new frame whose first local is at `base`. `caller` is where it returns to.
    ///
    /// # Safety
    /// The JVM stack is free from there to [the frame's end](crate::translation::Translation::frame_end).
    #[inline(always)]
    pub(crate) unsafe fn push(base: usize, translation: TranslationId, caller: Position) -> Fp {
        let fp = Fp(base + translation.locals_bytes());
        let data = FrameData { caller: caller.fp.0, return_address: caller.ip.address() as u32, translation };
        // SAFETY: by this function's contract.
        unsafe { (fp.0 as *mut FrameData).write(data) };
        fp
    }

    #[inline(always)]
    fn data(&self) -> &FrameData {
        // SAFETY: by the module's invariant.
        unsafe { &*(self.0 as *const FrameData) }
    }

    #[inline(always)]
    pub(crate) fn translation(self) -> TranslationId {
        self.data().translation
    }

    /// Moves the frame to another form of its method.
    pub(crate) fn set_translation(self, translation: TranslationId) {
        // SAFETY: by the module's invariant; no reference to the frame data outlives the call that made it.
        unsafe { (*(self.0 as *mut FrameData)).translation = translation };
    }

    /// Has it return to another cell of the same caller.
    pub(crate) fn set_return_address(self, ip: Ip) {
        // SAFETY: as for `set_translation`.
        unsafe { (*(self.0 as *mut FrameData)).return_address = ip.address() as u32 };
    }

    pub(crate) fn set_continuation(self, caller: Position) {
        // SAFETY: as for `set_translation`.
        unsafe { (*(self.0 as *mut FrameData)).caller = caller.fp.0 };
        self.set_return_address(caller.ip);
    }

    pub(crate) fn address(self) -> usize {
        self.0
    }

    /// Where control goes when this frame returns.
    #[inline(always)]
    pub(crate) fn continuation(self) -> Position {
        // SAFETY: `push` stored the address of a cell.
        Position { ip: unsafe { Ip::at(self.data().return_address as usize) }, fp: Fp(self.data().caller) }
    }

    /// The invoke instruction that is in progress in the frame below, if that is of the same stretch.
    pub(crate) fn caller(self) -> Option<Position> {
        let Position { ip, fp } = self.continuation();
        (fp.0 != 0).then(|| Position { ip: ip.skip(-1), fp })
    }

    #[inline(always)]
    pub(crate) fn address_of(self, slot: i32) -> usize {
        self.0.wrapping_add_signed(slot as isize * SLOT_BYTES as isize)
    }

    /// The slot of local 0.
    pub(crate) fn first_local(self) -> i32 {
        -((self.translation().locals_bytes() / SLOT_BYTES) as i32)
    }

    #[inline(always)]
    pub(crate) fn slot(self, slot: i32) -> Slot {
        // SAFETY: by the module's invariant.
        unsafe { (self.address_of(slot) as *const Slot).read() }
    }

    /// `count` slots from `first`, which must not be written while the slice is in use.
    #[inline(always)]
    pub(crate) fn slots(&self, first: i32, count: usize) -> &[Slot] {
        // SAFETY: by the module's invariant.
        unsafe { std::slice::from_raw_parts(self.address_of(first) as *const Slot, count) }
    }

    #[inline(always)]
    pub(crate) fn get<T: Value>(self, slot: i32) -> T {
        self.slot(slot).get()
    }

    #[inline(always)]
    pub(crate) fn object(&self, slot: i32) -> Option<Operand<'_>> {
        // SAFETY: an operand's slot is a root until its instruction is over.
        self.get::<Option<Unrooted>>(slot).map(|object| Operand(unsafe { object.object() }))
    }

    /// What `slot` holds, which is of that `kind`.
    pub(crate) fn value(self, kind: Kind, slot: i32) -> JavaValue {
        // SAFETY: by the module's invariant.
        unsafe { JavaValue::from_slot(kind, self.slot(slot)) }
    }

    /// Zeroes the operand stack, as throwing empties it. A callee may have left anything where its arguments were.
    pub(crate) fn clear_operands(self) {
        for slot in STACK_BASE..(self.translation().bytes_above_fp() / SLOT_BYTES) as i32 {
            self.set(slot, Slot::ZERO);
        }
    }

    #[inline(always)]
    pub(crate) fn set(self, slot: i32, value: impl Into<Slot>) {
        // SAFETY: by the module's invariant.
        unsafe { (self.address_of(slot) as *mut Slot).write(value.into()) };
    }

    pub(crate) fn set_all(self, first: i32, values: &[Slot]) {
        for (slot, &value) in (first..).zip(values) {
            self.set(slot, value);
        }
    }

    /// What a synchronized method holds locked. In any other frame the slot is never written.
    #[inline(always)]
    pub(crate) fn locked(&self) -> Option<Operand<'_>> {
        if self.translation().method().is_synchronized() { self.object(LOCKED) } else { None }
    }

    #[inline(always)]
    pub(crate) fn set_locked(self, object: Option<Unrooted>) {
        self.set(LOCKED, object);
    }
}

/// An object that an instruction takes. The verifier has made the checks that these methods leave out.
#[derive(Clone, Copy)]
pub(crate) struct Operand<'a>(&'a Object);

impl<'a> Operand<'a> {
    #[inline(always)]
    pub(crate) fn get(self) -> &'a Object {
        self.0
    }

    #[inline(always)]
    pub(crate) fn class(self) -> ClassId {
        // SAFETY: a handler uses it during its instruction, and a profile is told when it is freed.
        unsafe { self.0.unpinned_class() }
    }

    /// The field that the instruction has been resolved to.
    #[inline(always)]
    pub(crate) fn field(self, offset: u32) -> Place {
        // SAFETY: by the module's invariant.
        unsafe { self.0.field(offset) }
    }

    #[inline(always)]
    pub(crate) fn length(self) -> usize {
        // SAFETY: by the module's invariant.
        unsafe { self.0.unchecked_length() }
    }

    /// `None` past the end.
    #[inline(always)]
    pub(crate) fn element(self, kind: Kind, index: usize) -> Option<Place> {
        // SAFETY: by the module's invariant. `aastore` checks the class of what it stores.
        unsafe { self.0.element_place(kind, index) }
    }
}

impl Deref for Operand<'_> {
    type Target = Object;

    #[inline(always)]
    fn deref(&self) -> &Object {
        self.0
    }
}

/// An instruction in a frame.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    pub ip: Ip,
    pub fp: Fp,
}

impl Position {
    /// What the outermost frame of a stretch returns to: an instruction that stops the interpreter.
    #[inline]
    pub(crate) fn exit(interpreter: &Interpreter) -> Position {
        let make = || {
            let cell = vm().arena.add(Cell::new(|_, _, _| None, 0, 0, 0));
            // SAFETY: it is a cell in the low arena.
            unsafe { Ip::at(cell.bits() as usize) }
        };
        Position { ip: *interpreter.exit.get_or_init(make), fp: Fp(0) }
    }

    pub(crate) fn is_exit(self) -> bool {
        self.fp.0 == 0
    }

    /// # Safety
    /// The two came from [`Position::record`], and the frame is still on the stack.
    pub(crate) unsafe fn recorded(frame: usize, pc: usize) -> Position {
        // SAFETY: by this function's contract.
        Position { ip: unsafe { Ip::at(pc) }, fp: Fp(frame) }
    }

    /// Writes the PC register, as must be done before anything that can collect, throw or call Java code.
    #[inline(always)]
    pub(crate) fn record(self, thread: &Thread) -> Position {
        // SAFETY: this is the innermost frame.
        unsafe {
            thread.pc_register.record(self.fp.0, self.ip.address());
            thread.jvm_stack.set_top(self.fp.0 + self.fp.translation().bytes_above_fp());
        }
        self
    }

    /// Takes the recorded frame out of sight of stack walks and the collector. Its memory stays in use. What is
    /// recorded instead is the cell of the call that made it.
    pub(crate) fn hide(self, thread: &Thread) {
        let (frame, pc) = self.fp.caller().map_or((0, 0), |caller| (caller.fp.0, caller.ip.skip(-1).address()));
        // SAFETY: the caller is at its call.
        unsafe { thread.pc_register.record(frame, pc) };
    }

    /// Runs the slow part of the instruction here. It goes on `cells` further, unless `action` throws.
    #[inline(always)]
    pub(crate) fn attempt(self, thread: &Thread, cells: isize, action: impl FnOnce() -> JavaResult<()>) -> Next {
        self.record(thread);
        match action() {
            Ok(()) => Some(Position { ip: self.ip.skip(cells), fp: self.fp }),
            Err(_) => unwind(self, thread),
        }
    }

    pub(crate) fn and_callers(self) -> impl Iterator<Item = Position> {
        std::iter::successors(Some(self), |position| position.fp.caller())
    }

    pub(crate) fn method(self) -> MethodId {
        self.fp.translation().method()
    }

    /// What the frame has locked, the latest first. `locals` are its method's.
    pub(crate) fn locks(self, locals: &LockedLocals) -> impl Iterator<Item = Unrooted> {
        let fp = self.fp;
        let of_blocks = locals.at(self.pc()).filter_map(move |local| fp.get(fp.first_local() + local as i32));
        of_blocks.chain(fp.locked().map(|locked| locked.unrooted()))
    }

    /// The version of the class whose constants its instructions name.
    pub(crate) fn version(self) -> runtime::VersionId {
        self.fp.translation().version
    }

    pub(crate) fn origin(self) -> Origin {
        self.fp.translation().origin(self.ip)
    }

    /// The offset of the bytecode that this was translated from.
    pub(crate) fn pc(self) -> u32 {
        self.origin().pc.into()
    }

    pub(crate) fn instruction(&self) -> Instruction<'_> {
        self.fp.data().translation.instruction_at(self.pc())
    }
}
