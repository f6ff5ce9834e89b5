//! Continuations, on which the JDK builds virtual threads: frames that can leave their thread, and go on later on another.
//!
//! A continuation runs on the stacks of its *carrier*, above an [`Entry`]. To yield, it [freezes](freezing) its frames,
//! which copies them into the heap, and jumps back to the entry. To go on, any carrier *thaws* them, which copies them back.
//!
//! ```text
//! running                          parked                           running again
//! Continuation.doYield
//! VirtualThread.park    ---+       piece: park, handle, ...  --->   VirtualThread.park
//! Server.handle            |         |                              Server.handle
//! ...                      |       piece: ..., run, enter           ...
//! Continuation.enter    ---+                                        the entry, with the second piece still frozen
//! the entry                                                         another carrier's frames
//! the carrier's frames
//! ```
//!
//! Frames are frozen in [pieces](pieces) of a few each, and a piece is thawed only when the one above it returns. So a
//! thread that yields again and again at a great depth copies only its innermost frames.
//!
//! # Why it is correct
//!
//! - **No Rust frame is copied.** Those between two stretches of Java frames only pass a call on, and own nothing. So the
//!   jump may drop them, and [`thaw_all`] takes their place. Any other, as of a class initialiser's caller or under JNI,
//!   begins a stretch of the runtime's or a native method's, and [pins](Pinning) the continuation.
//! - **A frame holds no address of its thread.** Compiled code reads the carrier from a register, which a thaw sets. Its
//!   objects are all in the heap, since an entry [closes](crate::heap::FrameObjects::close) the carrier's region.
//! - **Locks go along.** A lock word names its carrier, so a frozen frame's is [handed over](monitor::send_away).

mod chunk;
mod freezing;
mod pieces;

use std::cell::{Cell, OnceCell};
use std::ops::ControlFlow;
use std::sync::OnceLock;

use chunk::Chunk;
pub(crate) use chunk::visit_fixed_objects;
pub(super) use freezing::Frozen;
pub use freezing::{FrozenFrames, Pinning, pinning, yield_to_carrier};
use pieces::{Maker, Piece};

use super::monitor::{self, Awaited};
use super::{Engine, FrameLock, FrameVisitor, LocksVisitor, PcRegister, Privilege, StackFrame, StoppedWorld, Thread};
use crate::{
    Answer, Callee, Class, JavaResult, Kind, Object, Reference, Rooted, Slot, Stop, arch, execution, known, vm,
};

known! {
    CONTINUATION = "jdk/internal/vm/Continuation" {
        field CHUNK_OF: Reference = "tail";
        field SCOPE: Reference = "scope";
        method ENTER_SPECIAL = "enterSpecial" "(Ljdk/internal/vm/Continuation;ZZ)V";
        method ENTER = "enter" "(Ljdk/internal/vm/Continuation;Z)V";
    }
}

/// Whether virtual threads run on continuations. The first to ask decides.
#[derive(Default)]
pub(crate) struct Support(OnceLock<bool>);

/// A debugger and a trace follow a thread by its record, so under those the JDK gives each virtual thread its own.
pub fn are_supported() -> bool {
    *vm().threads.continuations.0.get_or_init(|| !crate::tools::is_debugging() && !crate::events::has_watcher())
}

/// Whether the JDK has been told that there are continuations.
pub fn are_in_use() -> bool {
    vm().threads.continuations.0.get() == Some(&true)
}

/// Does without continuations, unless they [are in use](are_in_use).
pub fn forgo() {
    let _ = vm().threads.continuations.0.set(false);
}

/// Where a continuation has been entered. It lies on the native stack, and the PC register has its address.
pub(super) struct Entry<'a> {
    continuation: &'a Object,
    chunk: OnceCell<Rooted>,
    is_virtual_thread: bool,
    /// How many calls of `Continuation.pin` have yet to be undone.
    critical_sections: Cell<u32>,
    /// How many of each the carrier had already.
    unstructured_locks: usize,
    privileges: usize,
    /// The piece that was thawed last. The next yield fills it again if it can, and so tends to allocate nothing.
    spare_piece: Cell<Reference>,
    exit: arch::RecoveryPoint,
}

/// `Continuation.enterSpecial`: runs `continuation` until it yields or ends.
#[inline]
pub fn run(thread: &Thread, continuation: &Object, has_started: bool, is_virtual_thread: bool) -> JavaResult<()> {
    let enter = ENTER.id(thread)?;
    let entry = Entry {
        continuation,
        chunk: Chunk::of(continuation).map_or_else(OnceCell::new, |chunk| chunk.object().root().into()),
        is_virtual_thread,
        critical_sections: Cell::new(0),
        unstructured_locks: thread.unstructured_locks.borrow().len(),
        privileges: thread.privileges.borrow().len(),
        spare_piece: Cell::new(None),
        exit: arch::RecoveryPoint::default(),
    };
    let body = || {
        // An exception stays pending.
        let _ = match has_started {
            true => thaw_all(thread, &entry),
            // SAFETY: these are the method's arguments, and its class has been initialised.
            false => unsafe { execution::pass_on(thread, enter, &[continuation.unrooted().into(), false.into()]) },
        };
    };
    let (top, objects) = (thread.jvm_stack.top(), thread.frame_objects.close());
    let address = std::ptr::from_ref(&entry).expose_provenance();
    let outer = thread.entry.replace(address);
    // SAFETY: the stretch is an entry's. Only `Frozen::leave` abandons the body, and all frames above this one end then.
    thread.pc_register.enter(Engine::Continuation, || unsafe {
        thread.pc_register.record(address, 0);
        thread.with_pins(|| arch::run_abandonably(&entry.exit, body));
        thread.jvm_stack.set_top(top);
        thread.frame_objects.reopen(objects);
    });
    thread.entry.set(outer);
    thread.check_exception()
}

/// [`run`] for compiled code, which does not go through the native method.
#[inline]
pub fn run_for_compiled_code(
    thread: &Thread,
    continuation: &Object,
    has_started: bool,
    is_virtual: bool,
) -> JavaResult<()> {
    let native = Engine::Native(ENTER_SPECIAL.id(thread)?);
    thread.pc_register.enter(native, || run(thread, continuation, has_started, is_virtual))
}

/// Runs the pieces, innermost first, and gives each the result of the one before.
fn thaw_all(thread: &Thread, entry: &Entry) -> JavaResult<Slot> {
    let chunk = entry.chunk().expect("it has yielded");
    let awaited = mount(thread, chunk);
    let mut stop = awaited.map_or(Stop::InCall, Awaited::stop);
    let mut earlier: Option<Option<Answer>> = None;
    while let Some(piece) = entry.chunk().and_then(Chunk::pop) {
        entry.spare_piece.set(Some(piece.object().root()));
        let callee = &mut || match (earlier, awaited) {
            (Some(answer), _) => thread.check_exception().map(|()| answer.expect("it has thrown or returned")),
            // SAFETY: the frames have just been thawed where it has stopped them, and nothing here has to be dropped.
            (None, Some(awaited)) => unsafe { awaited.finish(thread) }.map(|()| Answer::zero(Kind::Void)),
            // That is how a yield says that it has succeeded.
            (None, None) => Ok(Answer::zero(Kind::Int)),
        };
        // SAFETY: no safepoint has come since the piece has let go.
        earlier = Some(unsafe { thaw(thread, piece, stop, callee) }.ok());
        stop = Stop::InCall;
    }
    thread.check_exception().map(|()| Slot::ZERO)
}

/// Gives the carrier what the frozen frames hold outside themselves.
fn mount(thread: &Thread, chunk: Chunk) -> Option<Awaited> {
    chunk.set_parked(false);
    let awaited = Awaited::take(chunk.object());
    for_each_lock(chunk, awaited, |lock| monitor::take_back(thread, lock));
    if let Some(pairs) = chunk.privileges() {
        for first in (0..pairs.length()).step_by(2) {
            let caller = pairs.get_element::<Reference>(first + 1).map(|mirror| Class::of_mirror(&mirror));
            thread.privileges.borrow_mut().push(Privilege { context: pairs.get_element(first), caller });
        }
        chunk.set_privileges(None);
    }
    awaited
}

/// Puts a piece on the stack, and runs it to its end. `callee` ends what it is in the middle of.
///
/// # Safety
/// No safepoint has come since the piece has last kept its objects alive.
#[inline(always)]
unsafe fn thaw(thread: &Thread, piece: Piece, stop: Stop, callee: Callee) -> JavaResult<Answer> {
    // SAFETY: each engine gets back the words that it has frozen, and by this function's contract.
    unsafe {
        match (piece.maker(), &vm().compiler) {
            (Maker::Compiler, Some(compiler)) => compiler.thaw(thread, piece.frames(), stop, callee),
            (Maker::Privileged(_), _) => {
                thread.privileges.borrow_mut().pop();
                callee()
            }
            _ => vm().interpreter.thaw(thread, piece.frames(), stop, callee),
        }
    }
}

/// Visits what the frozen frames have locked. One that is waiting for a monitor names it, and does not hold it.
fn for_each_lock(chunk: Chunk, awaited: Option<Awaited>, mut visit: impl FnMut(&Object)) {
    let mut next = chunk.innermost_piece();
    while let Some(piece) = next.filter(|piece| piece.has_locks_here_or_below()) {
        for (lock, _) in piece.locks() {
            if awaited.is_none_or(|awaited| awaited.object != lock.unrooted()) {
                visit(lock);
            }
        }
        next = piece.below();
    }
}

impl Entry<'_> {
    /// `None` until the continuation has yielded.
    #[inline]
    fn chunk(&self) -> Option<Chunk<'_>> {
        self.chunk.get().and_then(|chunk| Chunk::new(chunk))
    }

    /// Visits the frames that have yet to be thawed.
    pub(super) fn walk(&self, visit: FrameVisitor) -> ControlFlow<()> {
        self.chunk().into_iter().flat_map(Chunk::pieces).try_for_each(|piece| piece.walk(visit))
    }

    pub(super) fn walk_locks(&self, visit: LocksVisitor) {
        self.chunk().into_iter().flat_map(Chunk::pieces).for_each(|piece| piece.walk_locks(visit));
    }
}

impl PcRegister {
    pub(super) fn entry(&self) -> Option<&Entry<'_>> {
        // SAFETY: `run` records the entry's address before any safepoint, and the entry outlasts its stretch.
        (self.engine() == Engine::Continuation).then(|| unsafe { &*(self.frame() as *const Entry) })
    }

    /// Whether the frames of a virtual thread end here, and those of its carrier begin.
    pub(super) fn is_start_of_virtual_thread(&self) -> bool {
        self.entry().is_some_and(|entry| entry.is_virtual_thread)
    }
}

impl Thread {
    fn innermost_entry(&self) -> Option<&Entry<'_>> {
        // SAFETY: it is zero, or the address of an entry that is on the stack.
        unsafe { (self.entry.get() as *const Entry).as_ref() }
    }

    /// Whether the innermost frames are those of a virtual thread that has a carrier, and not of a continuation in that.
    pub(super) fn is_carrying(&self) -> bool {
        self.innermost_entry().is_some_and(|entry| entry.is_virtual_thread)
    }

    /// `Continuation.pin`.
    pub fn begin_critical_section(&self) -> JavaResult<()> {
        self.count_critical_section(1, "Pin overflow")
    }

    /// `Continuation.unpin`.
    pub fn end_critical_section(&self) -> JavaResult<()> {
        self.count_critical_section(-1, "Not pinned")
    }

    fn count_critical_section(&self, change: i32, complaint: &str) -> JavaResult<()> {
        let Some(entry) = self.innermost_entry() else { return Ok(()) };
        let Some(count) = entry.critical_sections.get().checked_add_signed(change) else {
            return Err(self.throw(&known::ILLEGAL_STATE_EXCEPTION, complaint));
        };
        entry.critical_sections.set(count);
        Ok(())
    }
}

/// The stack of a continuation.
#[derive(Default)]
pub struct Stack {
    /// Innermost first. Their classes are [pinned](crate::Class::pin).
    pub frames: Vec<StackFrame>,
    pub locks: Vec<FrameLock>,
    /// The object whose monitor it waits to enter, or to be notified of.
    pub awaited: Reference,
}

impl Stack {
    /// `None` unless `continuation` has yielded. The caller keeps it from going on meanwhile.
    pub fn of_parked(continuation: &Object) -> Option<Stack> {
        let chunk = Chunk::of(continuation).filter(|chunk| chunk.is_parked())?;
        let awaited = Awaited::of(chunk.object());
        // SAFETY: the chunk refers to it.
        let mut stack = Stack { awaited: awaited.map(|it| unsafe { it.object.root() }), ..Stack::default() };
        stack.frames.extend(awaited.and_then(Awaited::native_frame));
        for piece in chunk.pieces() {
            let held = piece.locks().filter(|(object, _)| stack.awaited.as_deref() != Some(object));
            let lock = |(object, depth): (&Object, usize)| FrameLock {
                object: object.root(),
                depth: stack.frames.len() + depth,
            };
            stack.locks.extend(held.map(lock));
            let _ = piece.walk(&mut |frame| {
                frame.method.class.pin();
                frame.method.unpinned_version().pin();
                stack.frames.push(frame);
                ControlFlow::Continue(())
            });
        }
        Some(stack)
    }

    /// That of the virtual thread which `carrier` is running, if any.
    pub fn of_mounted(_: &StoppedWorld, carrier: &Thread) -> Option<Stack> {
        let count = carrier.carried_frame_count()?;
        let mut stack = Stack { frames: carrier.frames(), locks: carrier.frame_locks(), awaited: carrier.awaited() };
        stack.frames.truncate(count);
        stack.locks.retain(|lock| lock.depth < count);
        Some(stack)
    }
}
