//! Copying compiled frames out of the native stack and back, for a [continuation](runtime::threads::continuations).
//!
//! A piece is the stack as it was, from the link that the innermost frame's callee has pushed to the arguments of the
//! outermost frame. Compiled code preserves no register across a call, and only its links depend on where it lies.
//!
//! ```text
//! the saved registers        only at a lock, which is no call to the register allocator
//! link                       the offset of the next link, and the address in the innermost frame's code
//! that frame's slots
//! link ...
//! link                       two zeros
//! arguments
//! ```
//!
//! No walk of the stacks finds a frozen frame, so its code has an *anchor* in the heap, which the piece refers to. The
//! anchor holds the code's dependencies, and the cache frees no code whose anchor is alive.

use std::sync::atomic::Ordering::Relaxed;

use runtime::heap::{self, GlobalRoot};
use runtime::threads::continuations::FrozenFrames;
use runtime::tools::is_debugging;
use runtime::{Answer, Callee, JavaResult, Kind, Slot, Stop, Thread, Unrooted, known};

use super::x86_64::{self, Resumed};
use super::{Code, CodeCache, CompiledFrame, FrameLink, chosen_frames, frames};
use crate::machine::{SavedRegisters, WORD_BYTES};
use crate::x86_64::INTEGER_ARGUMENTS;

const LINK_WORDS: usize = size_of::<FrameLink>() / WORD_BYTES;

/// Where the first link lies in a piece. That is also the piece's first word, which is not part of the stack.
fn first_link(stop: Stop) -> usize {
    if stop == Stop::AtLock { SavedRegisters::DEPTH } else { 0 }
}

/// # Safety
/// As for [`runtime::Compiler::freeze`].
pub unsafe fn freeze(
    cache: &CodeCache,
    thread: &Thread,
    stretch: usize,
    mut stop: Stop,
    frozen: &mut FrozenFrames,
) -> JavaResult<()> {
    // SAFETY: by this function's contract, each is the frame of a call in progress.
    let caller = |&callee: &usize| unsafe {
        let link = FrameLink::at(callee);
        cache.contains(link.return_address).then_some(link.caller)
    };
    let mut innermost_callee = stretch;
    let has_few_frames = std::iter::successors(caller(&stretch), caller).nth(FrozenFrames::FEW).is_none();
    for length in FrozenFrames::piece_lengths(has_few_frames) {
        // SAFETY: by this function's contract.
        let frames = unsafe { frames(cache, innermost_callee) }.take(length);
        let Some(outermost) = list_objects(thread, frames, frozen)? else { break };
        copy_words(innermost_callee, &outermost, stop, &mut frozen.words);
        frozen.end_piece();
        (innermost_callee, stop) = (outermost.pointer(), Stop::InCall);
    }
    Ok(())
}

/// Gives the last of the frames.
fn list_objects<'a>(
    thread: &Thread,
    frames: impl Iterator<Item = CompiledFrame<'a>>,
    frozen: &mut FrozenFrames,
) -> JavaResult<Option<CompiledFrame<'a>>> {
    let mut callee: Option<CompiledFrame> = None;
    let mut depth = 0;
    for frame in frames {
        frame.roots().for_each(|root| frozen.references.push(root));
        if callee.is_none_or(|callee| !std::ptr::eq(callee.code(), frame.code())) {
            frozen.references.push(frame.code().anchor().map_or_else(|| frame.code().make_anchor(thread), Ok)?);
        }
        if frame.has_locks() {
            let mut own_depth = depth;
            frame.walk_locks(&mut |_, objects| {
                frozen.locks.extend(objects.iter().map(|&object| (object, own_depth)));
                own_depth += 1;
            });
        }
        depth += frame.java_frame_count();
        callee = Some(frame);
    }
    Ok(callee)
}

fn copy_words(mut callee: usize, outermost: &CompiledFrame, stop: Stop, words: &mut Vec<u64>) {
    // The first register has the method. An even count keeps the stack aligned.
    let arguments =
        usize::from(outermost.code().target.method.argument_slots).saturating_sub(INTEGER_ARGUMENTS.len() - 1);
    let start = callee - first_link(stop);
    let count = (outermost.pointer() - start) / WORD_BYTES + LINK_WORDS + arguments.next_multiple_of(2);
    words.push(first_link(stop) as u64);
    let first = words.len();
    // SAFETY: all of it is the caller's own stack, since a carrier's frames lie above the outermost.
    words.extend_from_slice(unsafe { std::slice::from_raw_parts(start as *const u64, count) });
    let mut set_link = |address: usize, link: [usize; LINK_WORDS]| {
        words[first + (address - start) / WORD_BYTES..][..LINK_WORDS].copy_from_slice(&link.map(|word| word as u64));
    };
    while callee != outermost.pointer() {
        // SAFETY: the call is in progress. Its link is read like this for the sake of a return barrier.
        let link = unsafe { FrameLink::at(callee) };
        set_link(callee, [link.caller - start, link.return_address]);
        callee = link.caller;
    }
    set_link(callee, [0, 0]);
}

/// The offset of each link in the stack's words, with that link, but for the last.
fn links(piece: &[u64]) -> impl Iterator<Item = (usize, FrameLink)> {
    let link_at = |offset: usize| {
        let [caller, return_address] = [1, 2].map(|word| piece[offset / WORD_BYTES + word] as usize);
        (return_address != 0).then_some((offset, FrameLink { caller, return_address }))
    };
    std::iter::successors(link_at(piece[0] as usize), move |(_, link)| link_at(link.caller))
}

/// The frames as they lie in a piece, innermost first.
///
/// # Safety
/// As for [`runtime::Compiler::walk_frozen`].
pub unsafe fn frames_in<'a>(cache: &'a CodeCache, piece: &'a [u64]) -> impl Iterator<Item = CompiledFrame<'a>> {
    let start = piece[1..].as_ptr().expose_provenance();
    links(piece).map(move |(offset, link)| {
        let link = FrameLink { caller: start + link.caller, ..link };
        // SAFETY: the piece has the frame, and keeps its code's anchor alive.
        unsafe { CompiledFrame::new(cache, start + offset, link) }.expect("a frozen frame has code")
    })
}

/// # Safety
/// As for [`runtime::Compiler::thaw`].
pub unsafe fn thaw(
    cache: &CodeCache,
    thread: &Thread,
    piece: &[u64],
    stop: Stop,
    callee: Callee,
) -> JavaResult<Answer> {
    let mut kind = Kind::Void;
    let mut fill = |start: usize, exit: FrameLink| {
        let mut has_evicted_code = false;
        let mut last = 0;
        let innermost = start + first_link(stop);
        // SAFETY: the room is as long as the piece, which keeps its code's anchors alive. Its links lead within it.
        unsafe {
            (start as *mut u64).copy_from_nonoverlapping(piece[1..].as_ptr(), piece.len() - 1);
            for (offset, link) in links(piece) {
                let code = cache.caller(link.return_address).expect("a frozen frame has code");
                has_evicted_code |= code.is_evicted.load(Relaxed);
                kind = code.target.method.result;
                last = start + link.caller;
                ((start + offset) as *mut usize).write(last);
            }
            (last as *mut FrameLink).write(exit);
            thread.pc_register.record(innermost, 0);
            if has_evicted_code || is_debugging() {
                let is_thawed = |frame: &CompiledFrame| frame.pointer() <= last;
                chosen_frames::revise(cache, thread, &mut |frame, was| {
                    was || is_thawed(frame) && must_leave(thread, frame)
                });
            }
        }
        Resumed { result: callee().map_or(0, |answer| answer.value.bits_for_register(answer.kind)), link: innermost }
    };
    // SAFETY: `fill` puts frames there that are stopped like that, and returns to the innermost.
    let run = || unsafe { x86_64::run_thawed(thread, (piece.len() - 1) * WORD_BYTES, stop, &mut fill) };
    let returned = thread.pc_register.enter(runtime::threads::Engine::Compiled, run);
    let value: JavaResult<Slot> = match thread.take_loop_frames() {
        // SAFETY: code that was entered at a loop has just left them, and the frame that it replaced is gone.
        Some((frames, how)) => unsafe { runtime::vm().interpreter.resume(thread, frames, how) },
        None => thread.check_exception().map(|()| returned.slot(kind)),
    };
    value.map(|value| Answer { kind, value })
}

/// Whether its code has been given up while it was frozen, or a debugger has come to want something of it.
fn must_leave(thread: &Thread, frame: &CompiledFrame) -> bool {
    frame.code().is_evicted.load(Relaxed) || frame.java_frames().any(|it| thread.needs_interpreter(it.method))
}

impl Code {
    /// A frame of the code on a stack keeps it alive too.
    #[inline]
    pub fn anchor(&self) -> Option<Unrooted> {
        self.anchor.get()?.unrooted()
    }

    /// This is a safepoint. The caller has a frame of the code.
    #[cold]
    fn make_anchor(&self, thread: &Thread) -> JavaResult<Unrooted> {
        // SAFETY: the frame keeps them alive.
        let root = |object: &Unrooted| Ok(unsafe { object.root() });
        let fresh = heap::collect_array(thread, known::OBJECT.get(thread)?, self.dependencies.iter(), root)?;
        Ok(self.anchor.get_or_init(|| GlobalRoot::weak(&fresh)).refill(&fresh).unrooted())
    }
}
