//! Frozen frames as they lie in the heap. A *piece* is a few consecutive frames of one engine.
//!
//! ```text
//! Continuation -> StackChunk -> Object[] [ below | words | locks ... | references ... ]
//!                                            |       `-> long[] [ header | depths of the locks ... | frames ... ]
//!                                            `-> the piece with their callers
//! ```
//!
//! These are ordinary arrays. So a parked thread is no root, a young collection passes over it once it is old, and one that
//! nothing reaches is garbage. The frames hold the bits of their references, in places that only an engine knows, so
//! the collector is [told](super::visit_fixed_objects) not to move what a piece lists.

use std::ops::ControlFlow;

use crate::threads::{FrameVisitor, LocksVisitor, StackFrame};
use crate::{JavaResult, Kind, MethodId, Object, Reference, Rooted, Slot, Thread, Unrooted, heap, known, vm};

const BELOW: usize = 0;
const WORDS: usize = 1;
const FIRST_LOCK: usize = 2;

/// What has frozen a piece.
#[derive(Clone, Copy)]
pub(super) enum Maker {
    Interpreter,
    Compiler,
    /// The piece is one frame of this native method, which runs the action of a `doPrivileged`.
    Privileged(MethodId),
}

#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct Header {
    maker: Maker,
    lock_count: u32,
    frame_words: u32,
    below: Totals,
}

/// Of some pieces together. A piece has those of the ones below, which so need not come into the cache.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    words: u32,
    has_locks: bool,
}

impl Totals {
    pub(super) fn bytes(self) -> usize {
        self.words as usize * size_of::<u64>()
    }
}

const HEADER_WORDS: usize = size_of::<Header>() / size_of::<u64>();

/// What a piece is made from.
pub(super) struct Contents<'a> {
    pub maker: Maker,
    pub frames: &'a [u64],
    pub references: &'a [Unrooted],
    /// Each with the depth of its frame in the piece.
    pub locks: &'a [(Unrooted, usize)],
}

#[derive(Clone, Copy)]
pub(super) struct Piece<'a>(&'a Object);

/// Makes a piece on top of `below`, which has these `totals`, out of one that has [let go](Piece::let_go) if that has room.
///
/// # Safety
/// What the contents refer to has roots. `below` and `spare` are pieces.
pub(super) unsafe fn make(
    thread: &Thread,
    contents: &Contents,
    (below, totals): (Option<&Object>, Totals),
    spare: Reference,
) -> JavaResult<Rooted> {
    let Contents { maker, frames, references, locks } = *contents;
    let header = Header { maker, lock_count: locks.len() as u32, frame_words: frames.len() as u32, below: totals };
    let (word_count, length) = (HEADER_WORDS + locks.len() + frames.len(), FIRST_LOCK + locks.len() + references.len());
    let has_room = |spare: &Rooted| Piece(spare).length() >= length && Piece(spare).words().len() >= word_count;
    let piece = spare.filter(has_room).map_or_else(|| allocate(thread, word_count, length), Ok)?;
    let held = locks.iter().map(|&(object, _)| object).chain(references.iter().copied());
    // SAFETY: both arrays are the caller's alone, and have room. An `Object[]` takes any object.
    unsafe {
        let (words, elements) = (Piece(&piece).word_address(), Piece(&piece).elements());
        words.cast::<Header>().write(header);
        for (index, &(_, depth)) in locks.iter().enumerate() {
            words.add(HEADER_WORDS + index).write(depth as u64);
        }
        words.add(HEADER_WORDS + locks.len()).copy_from_nonoverlapping(frames.as_ptr(), frames.len());
        elements.add(BELOW).write_volatile(below.map(Object::unrooted));
        for (index, object) in (FIRST_LOCK..).zip(held) {
            elements.add(index).write_volatile(Some(object));
        }
        gc::write_barrier_range(elements.addr(), length * size_of::<Unrooted>());
    }
    Ok(piece)
}

fn allocate(thread: &Thread, word_count: usize, length: usize) -> JavaResult<Rooted> {
    let words = heap::new_primitive_array(thread, Kind::Long, word_count as i32)?;
    let piece = heap::new_array_of(thread, known::OBJECT.get(thread)?, length as i32)?;
    piece.set_element(WORDS, &words);
    Ok(piece)
}

impl<'a> Piece<'a> {
    /// # Safety
    /// [`make`] has given `object`.
    pub(super) unsafe fn new(object: &'a Object) -> Piece<'a> {
        Piece(object)
    }

    /// `index` is within the array.
    fn element(self, index: usize) -> Option<&'a Object> {
        // SAFETY: a piece is an `Object[]`, and what a live object refers to is alive.
        unsafe { self.elements().add(index).read().map(|object| object.object()) }
    }

    pub(super) fn below(self) -> Option<Piece<'a>> {
        self.element(BELOW).map(Piece)
    }

    fn length(self) -> usize {
        // SAFETY: it is an array.
        unsafe { self.0.unchecked_length() }
    }

    /// All that its frames refer to.
    pub(super) fn objects(self) -> impl Iterator<Item = &'a Object> {
        (FIRST_LOCK..self.length()).filter_map(move |index| self.element(index))
    }

    /// Makes it refer to nothing but its words.
    pub(super) fn let_go(self) {
        // SAFETY: these are its elements. A null needs no barrier.
        let clear = |index| unsafe { self.elements().add(index).write_volatile(None) };
        // After a long wait none of them is in the cache, and the frames would fetch them one after another.
        self.objects().for_each(|object| gc::prefetch(object.address()));
        clear(BELOW);
        (FIRST_LOCK..self.length()).for_each(clear);
    }

    fn elements(self) -> *mut Option<Unrooted> {
        (self.0.address() + Object::ELEMENTS_OFFSET as usize) as _
    }

    fn word_array(self) -> &'a Object {
        self.element(WORDS).expect("a piece has words")
    }

    fn word_address(self) -> *mut u64 {
        (self.word_array().address() + Object::ELEMENTS_OFFSET as usize) as _
    }

    fn words(self) -> &'a [u64] {
        // SAFETY: it is a `long[]`, which changes only when the piece is made again.
        unsafe { std::slice::from_raw_parts(self.word_address(), self.word_array().unchecked_length()) }
    }

    fn header(self) -> Header {
        // SAFETY: `make` has written one there.
        unsafe { self.word_address().cast::<Header>().read() }
    }

    pub(super) fn object(self) -> &'a Object {
        self.0
    }

    pub(super) fn maker(self) -> Maker {
        self.header().maker
    }

    /// The words that its engine has frozen.
    pub(super) fn frames(self) -> &'a [u64] {
        let header = self.header();
        &self.words()[HEADER_WORDS + header.lock_count as usize..][..header.frame_words as usize]
    }

    pub(super) fn totals_below(self) -> Totals {
        self.header().below
    }

    /// Of itself and those below.
    pub(super) fn totals(self) -> Totals {
        let Header { frame_words, lock_count, below, .. } = self.header();
        Totals { words: below.words + frame_words, has_locks: below.has_locks || lock_count > 0 }
    }

    /// The next piece, if it or one below it has a lock.
    pub(super) fn below_with_locks(self) -> Option<Piece<'a>> {
        if self.totals_below().has_locks { self.below() } else { None }
    }

    /// Each with the depth of its frame in the piece.
    pub(super) fn locks(self) -> impl Iterator<Item = (&'a Object, usize)> {
        let depths = self.words()[HEADER_WORDS..][..self.header().lock_count as usize].iter().enumerate();
        depths.filter_map(move |(index, &depth)| Some((self.element(FIRST_LOCK + index)?, depth as usize)))
    }

    pub(super) fn walk(self, visit: FrameVisitor) -> ControlFlow<()> {
        // SAFETY: each engine gets back the words that it has frozen, and the piece keeps alive what they name.
        unsafe {
            match (self.maker(), &vm().compiler) {
                (Maker::Compiler, Some(compiler)) => compiler.walk_frozen(self.frames(), visit),
                (Maker::Privileged(method), _) => visit(StackFrame { method, pc: 0 }),
                _ => vm().interpreter.walk_frozen(self.frames(), visit),
            }
        }
    }

    /// A local of the frame that is `depth` below its innermost, unless there is no record of it.
    pub(super) fn local(self, depth: usize, local: usize) -> Option<Slot> {
        // SAFETY: as in `walk`.
        unsafe {
            match (self.maker(), &vm().compiler) {
                (Maker::Compiler, Some(compiler)) => compiler.frozen_local(self.frames(), depth, local),
                (Maker::Privileged(_), _) => None,
                _ => vm().interpreter.frozen_local(self.frames(), depth, local),
            }
        }
    }

    pub(super) fn walk_locks(self, visit: LocksVisitor) {
        let mut depth = 0;
        let _ = self.walk(&mut |frame| {
            let own = self.locks().filter(|&(_, at)| at == depth).map(|(object, _)| object.unrooted());
            visit(frame, &own.collect::<Vec<_>>());
            depth += 1;
            ControlFlow::Continue(())
        });
    }
}
