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
mod frozen_stack;
mod pieces;

use std::cell::{Cell, OnceCell};

use chunk::Chunk;
pub(crate) use chunk::{may_exist as chunks_may_exist, visit_fixed_objects};
pub(super) use freezing::Frozen;
pub use freezing::{FrozenFrames, Pinning, pinning, yield_to_carrier};
pub use frozen_stack::{FrozenStack, frozen_frames};
use pieces::{Maker, Piece, Totals};

use super::monitor::{self, Awaited};
use super::{Engine, PcRegister, Privilege, Thread};
use crate::events::{self, Event};
use crate::tools::{self, Needs};
use crate::{Answer, Callee, Class, JavaResult, Kind, Object, Reference, Rooted, Stop, arch, execution, known, vm};

known! {
    CONTINUATION = "jdk/internal/vm/Continuation" {
        field CHUNK_OF: Reference = "tail";
        field SCOPE: Reference = "scope";
        field IS_DONE: bool = "done";
        method ENTER_SPECIAL = "enterSpecial" "(Ljdk/internal/vm/Continuation;ZZ)V";
        method ENTER = "enter" "(Ljdk/internal/vm/Continuation;Z)V";
    }
}

/// Where a continuation has been entered. It lies on the native stack, and the PC register has its address.
pub(super) struct Entry<'a> {
    continuation: &'a Object,
    chunk: OnceCell<Rooted>,
    is_virtual_thread: bool,
    /// How many calls of `Continuation.pin` have yet to be undone.
    critical_sections: Cell<u32>,
    /// How many monitors JNI has entered since, and not left.
    library_locks: Cell<usize>,
    /// How many of each the carrier had already.
    unstructured_locks: usize,
    privileges: usize,
    /// The piece that was thawed last. The next yield fills it again if it can, and so tends to allocate nothing.
    spare_piece: Cell<Reference>,
    /// Of the pieces that are still frozen.
    frozen: Cell<Totals>,
    exit: arch::RecoveryPoint,
}

/// `Continuation.enterSpecial`: runs `continuation` until it yields or ends.
#[inline]
pub fn run(thread: &Thread, continuation: &Object, has_started: bool, is_virtual_thread: bool) -> JavaResult<()> {
    let enter = ENTER.id(thread)?;
    if is_virtual_thread {
        begin_carrying(thread);
    }
    let entry = Entry {
        continuation,
        chunk: Chunk::of(continuation).map_or_else(OnceCell::new, |chunk| chunk.object().root().into()),
        is_virtual_thread,
        critical_sections: Cell::new(0),
        library_locks: Cell::new(0),
        unstructured_locks: thread.unstructured_locks.borrow().len(),
        privileges: thread.privileges.borrow().len(),
        spare_piece: Cell::new(None),
        frozen: Cell::default(),
        exit: arch::RecoveryPoint::default(),
    };
    // An exception stays pending.
    let body = || {
        if has_started {
            thaw_all(thread, &entry);
        } else {
            // SAFETY: these are the method's arguments, and its class has been initialised.
            let _ = unsafe { execution::pass_on(thread, enter, &[continuation.unrooted().into(), false.into()]) };
        }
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
    if is_virtual_thread {
        // A yield has taken its own along.
        monitor::release_unstructured_from(thread, entry.unstructured_locks);
        end_carrying(thread, continuation);
    }
    thread.check_exception()
}

/// The JDK has made a virtual thread the current one. No safepoint comes between the end of this and its entry.
#[inline(always)]
fn begin_carrying(thread: &Thread) {
    if tools::needs(Needs::NOTICES) {
        thread.take_control_of_current();
    }
    thread.carried.set(thread.current.get());
    events::report(thread, || Event::Mounted);
    if tools::needs(Needs::NOTICES) {
        thread.update_status();
    }
}

#[inline(always)]
fn end_carrying(thread: &Thread, continuation: &Object) {
    events::report(thread, || Event::Unmounted { has_ended: IS_DONE.get(continuation) });
    if tools::needs(Needs::NOTICES) {
        thread.give_up_control_of_carried(IS_DONE.get(continuation));
    }
    thread.carried.set(None);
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
fn thaw_all(thread: &Thread, entry: &Entry) {
    let chunk = entry.chunk().expect("it has yielded");
    let mut awaited = mount(thread, chunk);
    // That is how a yield says that it has succeeded.
    let mut answer = Answer::zero(Kind::Int);
    while let Some(piece) = entry.chunk().and_then(Chunk::pop) {
        entry.frozen.set(piece.totals_below());
        entry.spare_piece.set(Some(piece.object().root()));
        let callee = &mut || match awaited {
            // SAFETY: the frames have just been thawed where it has stopped them, and nothing here has to be dropped.
            Some(awaited) => unsafe { awaited.finish(thread) }.map(|()| Answer::zero(Kind::Void)),
            None => thread.check_exception().map(|()| answer),
        };
        let stop = awaited.map_or(Stop::InCall, |awaited| awaited.stop);
        // SAFETY: no safepoint has come since the piece has let go.
        answer = unsafe { thaw(thread, piece, stop, callee) }.unwrap_or(Answer::zero(Kind::Void));
        awaited = None;
    }
}

/// Gives the carrier what the frozen frames hold outside themselves.
fn mount(thread: &Thread, chunk: Chunk) -> Option<Awaited> {
    chunk.set_parked(false);
    let awaited = Awaited::take(chunk.object());
    for_each_lock(chunk, awaited, |lock| monitor::take_back(thread, lock));
    if let Some(locks) = chunk.unstructured_locks() {
        thread.unstructured_locks.borrow_mut().extend(locks.elements::<Reference>().flatten().map(|it| it.unrooted()));
        chunk.set_unstructured_locks(None);
    }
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
    let mut visit_if_held = |lock: &Object| {
        if awaited.is_none_or(|awaited| awaited.object != lock.unrooted()) {
            visit(lock);
        }
    };
    let mut next = chunk.innermost_piece();
    while let Some(piece) = next {
        piece.locks().for_each(|(lock, _)| visit_if_held(lock));
        next = piece.below_with_locks();
    }
    if let Some(locks) = chunk.unstructured_locks() {
        locks.elements::<Reference>().flatten().for_each(|lock| visit_if_held(&lock));
    }
}

impl Entry<'_> {
    /// `None` until the continuation has yielded.
    #[inline]
    fn chunk(&self) -> Option<Chunk<'_>> {
        self.chunk.get().and_then(|chunk| Chunk::new(chunk))
    }
}

impl PcRegister {
    pub(super) fn entry(&self) -> Option<&Entry<'_>> {
        // SAFETY: `run` records the entry's address before any safepoint, and the entry outlasts its stretch.
        (self.engine() == Engine::Continuation).then(|| unsafe { &*(self.frame() as *const Entry) })
    }

    /// The frames that have yet to be thawed, if this is the entry of a continuation that has yielded.
    pub(super) fn frozen_stack(&self) -> Option<FrozenStack<'_>> {
        self.entry()?.chunk().map(FrozenStack)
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

    /// JNI has entered a monitor, or with a `change` of -1 has left one. As on HotSpot, those pin.
    pub(super) fn count_library_lock(&self, change: isize) {
        if let Some(entry) = self.innermost_entry() {
            entry.library_locks.update(|count| count.saturating_add_signed(change));
        }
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
