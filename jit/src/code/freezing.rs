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

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;

use runtime::heap::{self, GlobalRoot};
use runtime::threads::FrameVisitor;
use runtime::threads::continuations::FrozenFrames;
use runtime::{Answer, Callee, JavaResult, Kind, Rooted, Slot, Stop, Thread, known};
use smallvec::SmallVec;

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
    // SAFETY: by this function's contract.
    let mut frames = unsafe { frames(cache, stretch) };
    loop {
        let piece: SmallVec<[CompiledFrame; FrozenFrames::FRAMES_PER_PIECE]> =
            frames.by_ref().take(FrozenFrames::FRAMES_PER_PIECE).collect();
        if piece.is_empty() {
            return Ok(());
        }
        list_objects(thread, &piece, frozen)?;
        copy_words(&piece, stop, &mut frozen.words);
        frozen.end_piece();
        stop = Stop::InCall;
    }
}

fn list_objects(thread: &Thread, piece: &[CompiledFrame], frozen: &mut FrozenFrames) -> JavaResult<()> {
    for (index, frame) in piece.iter().enumerate() {
        frozen.references.extend(frame.roots());
        if index == 0 || !std::ptr::eq(piece[index - 1].code(), frame.code()) {
            let anchor = frame.code().anchor(thread)?;
            anchor.pin();
            frozen.references.push(anchor.unrooted());
        }
        if frame.has_locks() {
            let mut depth = piece[..index].iter().map(|callee| callee.java_frames().count()).sum();
            frame.walk_locks(&mut |_, objects| {
                frozen.locks.extend(objects.iter().map(|&object| (object, depth)));
                depth += 1;
            });
        }
    }
    Ok(())
}

fn copy_words(piece: &[CompiledFrame], stop: Stop, words: &mut Vec<u64>) {
    let (innermost, outermost) = (&piece[0], &piece[piece.len() - 1]);
    // The first register has the method. An even count keeps the stack aligned.
    let arguments = outermost.code().target.method.argument_kinds().len().saturating_sub(INTEGER_ARGUMENTS.len() - 1);
    let start = innermost.callee() - first_link(stop);
    let count = (outermost.pointer() - start) / WORD_BYTES + LINK_WORDS + arguments.next_multiple_of(2);
    words.push(first_link(stop) as u64);
    let first = words.len();
    // SAFETY: all of it is the caller's own stack, since some caller's frame lies above the outermost.
    words.extend_from_slice(unsafe { std::slice::from_raw_parts(start as *const u64, count) });
    let mut set_link = |address: usize, link: [usize; LINK_WORDS]| {
        words[first + (address - start) / WORD_BYTES..][..LINK_WORDS].copy_from_slice(&link.map(|word| word as u64));
    };
    for frame in piece {
        // SAFETY: the call is in progress. Its link is read like this for the sake of a return barrier.
        let return_address = unsafe { FrameLink::at(frame.callee()) }.return_address;
        set_link(frame.callee(), [frame.pointer() - start, return_address]);
    }
    set_link(outermost.pointer(), [0, 0]);
}

/// The offset of each link in the stack's words, with that link, but for the last.
fn links(piece: &[u64]) -> impl Iterator<Item = (usize, FrameLink)> {
    let link_at = |offset: usize| {
        let [caller, return_address] = [1, 2].map(|word| piece[offset / WORD_BYTES + word] as usize);
        (return_address != 0).then_some((offset, FrameLink { caller, return_address }))
    };
    std::iter::successors(link_at(piece[0] as usize), move |(_, link)| link_at(link.caller))
}

/// # Safety
/// As for [`runtime::Compiler::walk_frozen`].
pub unsafe fn walk(cache: &CodeCache, piece: &[u64], visit: FrameVisitor) -> ControlFlow<()> {
    links(piece).try_for_each(|(_, link)| {
        // SAFETY: the piece keeps its code's anchor alive.
        let code = unsafe { cache.caller(link.return_address) }.expect("a frozen frame has code");
        code.java_frames(code.record_at(link.return_address)).try_for_each(&mut *visit)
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
            if has_evicted_code {
                chosen_frames::revise(cache, thread, &mut |frame, was| was || frame.code().is_evicted.load(Relaxed));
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

impl Code {
    /// This is a safepoint. The caller has a frame of the code.
    fn anchor(&self, thread: &Thread) -> JavaResult<Rooted> {
        if let Some(anchor) = self.anchor.get().and_then(GlobalRoot::get) {
            return Ok(anchor);
        }
        // SAFETY: the frame keeps them alive.
        let root = |object: &runtime::Unrooted| Ok(unsafe { object.root() });
        let fresh = heap::collect_array(thread, known::OBJECT.get(thread)?, self.dependencies.iter(), root)?;
        Ok(self.anchor.get_or_init(|| GlobalRoot::weak(&fresh)).refill(&fresh))
    }

    pub(super) fn may_have_frozen_frames(&self) -> bool {
        self.anchor.get().is_some_and(|anchor| anchor.unrooted().is_some())
    }
}
