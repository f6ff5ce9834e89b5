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

mod freezing;
mod pieces;

use std::cell::Cell;
use std::ops::ControlFlow;
use std::sync::OnceLock;

pub(super) use freezing::Frozen;
pub use freezing::{FrozenFrames, Pinning, pinning, yield_to_carrier};
pub(crate) use pieces::visit_fixed_objects;
use pieces::{Maker, Piece};

use super::monitor::{self, Awaited};
use super::{Engine, FrameLock, FrameVisitor, LocksVisitor, PcRegister, Privilege, StackFrame, StoppedWorld, Thread};
use crate::{Answer, Class, JavaResult, Kind, Object, Reference, Rooted, Slot, Stop, arch, execution, known, vm};

known! {
    CONTINUATION = "jdk/internal/vm/Continuation" {
        field CHUNK_OF: Reference = "tail";
        field SCOPE: Reference = "scope";
        method ENTER = "enter" "(Ljdk/internal/vm/Continuation;Z)V";
    }
    CHUNK = "jdk/internal/vm/StackChunk" {
        // The JDK takes a chunk for empty while this is zero.
        field IS_PARKED: i32 = "sp";
        field INNERMOST_PIECE: Reference = "vmPiece";
        field PRIVILEGES: Reference = "vmPrivileges";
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
    is_virtual_thread: bool,
    /// How many calls of `Continuation.pin` have yet to be undone.
    critical_sections: Cell<u32>,
    /// How many of each the carrier had already.
    unstructured_locks: usize,
    privileges: usize,
    exit: arch::RecoveryPoint,
}

/// `Continuation.enterSpecial`: runs `continuation` until it yields or ends.
pub fn run(thread: &Thread, continuation: &Object, has_started: bool, is_virtual_thread: bool) -> JavaResult<()> {
    let enter = ENTER.id(thread)?;
    let entry = Entry {
        continuation,
        is_virtual_thread,
        critical_sections: Cell::new(0),
        unstructured_locks: thread.unstructured_locks.borrow().len(),
        privileges: thread.privileges.borrow().len(),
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

/// Runs the pieces, innermost first, and gives each the result of the one before.
fn thaw_all(thread: &Thread, entry: &Entry) -> JavaResult<Slot> {
    let awaited = mount(thread, entry);
    let stop = awaited.map_or(Stop::InCall, Awaited::stop);
    // A yield gives zero to say that it has succeeded.
    let finish_waiting = &mut || match awaited {
        // SAFETY: the frames have just been thawed where it has stopped them, and nothing here has to be dropped.
        Some(awaited) => unsafe { awaited.finish(thread) }.map(|()| Answer { kind: Kind::Void, value: Slot::ZERO }),
        None => Ok(Answer { kind: Kind::Int, value: Slot::ZERO }),
    };
    let mut answer = thaw_piece(thread, entry, stop, finish_waiting);
    while entry.innermost_piece().is_some() {
        let given = answer.ok();
        let pass_on = &mut || thread.check_exception().map(|()| given.expect("it has thrown or returned"));
        answer = thaw_piece(thread, entry, Stop::InCall, pass_on);
    }
    answer.map(|answer| answer.value)
}

/// Gives the carrier what the frozen frames hold outside themselves.
fn mount(thread: &Thread, entry: &Entry) -> Option<Awaited> {
    let chunk = CHUNK_OF.get(entry.continuation).expect("it has yielded");
    IS_PARKED.set(&chunk, 0);
    let awaited = Awaited::take(&chunk);
    for lock in entry.locks_except(awaited) {
        monitor::take_back(thread, lock);
    }
    if let Some(saved) = PRIVILEGES.get(&chunk) {
        PRIVILEGES.set(&chunk, Reference::None);
        for first in (0..saved.length()).step_by(2) {
            let caller = saved.get_element::<Reference>(first + 1).map(|mirror| Class::of_mirror(&mirror));
            thread.privileges.borrow_mut().push(Privilege { context: saved.get_element(first), caller });
        }
    }
    awaited
}

/// Puts the innermost piece on the stack, and runs it to its end. `callee` ends what it is in the middle of.
fn thaw_piece(
    thread: &Thread,
    entry: &Entry,
    stop: Stop,
    callee: &mut dyn FnMut() -> JavaResult<Answer>,
) -> JavaResult<Answer> {
    let piece = pieces::pop(entry.continuation);
    // SAFETY: each engine gets back the words that it has frozen, with no safepoint since they were kept alive.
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

impl<'a> Entry<'a> {
    fn innermost_piece(&self) -> Option<Piece<'a>> {
        pieces::innermost(self.continuation)
    }

    /// What the frozen frames have locked. One that is waiting for a monitor names it, and does not hold it.
    fn locks_except(&self, awaited: Option<Awaited>) -> impl Iterator<Item = &'a Object> + use<'a> {
        let with_locks = pieces::all(self.continuation).take_while(|piece| piece.has_locks_here_or_below());
        let locks = with_locks.flat_map(Piece::locks).map(|(object, _)| object);
        locks.filter(move |lock| awaited.is_none_or(|awaited| awaited.object != lock.unrooted()))
    }

    /// Visits the frames that have yet to be thawed.
    pub(super) fn walk(&self, visit: FrameVisitor) -> ControlFlow<()> {
        pieces::all(self.continuation).try_for_each(|piece| piece.walk(visit))
    }

    pub(super) fn walk_locks(&self, visit: LocksVisitor) {
        pieces::all(self.continuation).for_each(|piece| piece.walk_locks(visit));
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
        let chunk = CHUNK_OF.get(continuation).filter(|chunk| IS_PARKED.get(chunk) != 0)?;
        let awaited = Awaited::of(&chunk);
        // SAFETY: the chunk refers to it.
        let mut stack = Stack { awaited: awaited.map(|it| unsafe { it.object.root() }), ..Stack::default() };
        stack.frames.extend(awaited.and_then(Awaited::native_frame));
        for piece in pieces::all(continuation) {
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

/// The chunk of `continuation`, which gets one when it first yields.
fn chunk_for(thread: &Thread, continuation: &Object) -> JavaResult<Rooted> {
    CHUNK_OF.get(continuation).map_or_else(|| crate::heap::allocate_instance(thread, CHUNK.get(thread)?), Ok)
}
