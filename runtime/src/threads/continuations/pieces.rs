//! Frozen frames as they lie in the heap. A *piece* is a few consecutive frames of one engine, and never changes.
//!
//! ```text
//! Continuation -> StackChunk -> Object[] [ below | words | locks ... | references ... ]
//!                                            |       `-> long[] [ header | depths of the locks ... | frames ... ]
//!                                            `-> the piece with their callers
//! ```
//!
//! These are ordinary arrays. So a parked thread is no root, a young collection passes over it once it is old, and one that
//! nothing reaches is garbage. The frames hold the bits of their references, in places that only an engine knows, so
//! the collector is [told](visit_fixed_objects) not to move what a piece lists.

use std::ops::ControlFlow;

use super::{CHUNK, CHUNK_OF, INNERMOST_PIECE};
use crate::threads::{FrameVisitor, LocksVisitor, StackFrame};
use crate::{
    JavaResult, Kind, KnownField, MethodId, Object, Place, Reference, Rooted, Thread, Unrooted, heap, known, vm,
};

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
    /// These two count the pieces below too.
    has_any_lock: bool,
    total_words: u64,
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

/// Reads a reference and makes no root, so that a collection may call it.
///
/// # Safety
/// `place` is a field or element that holds a reference, and goes on doing so for `'a` or until the next safepoint.
unsafe fn follow<'a>(place: Place) -> Option<&'a Object> {
    // SAFETY: by this function's contract.
    place.get::<Option<Unrooted>>().map(|object| unsafe { object.object() })
}

fn field<'a>(object: &'a Object, field: &KnownField<Reference>) -> Option<&'a Object> {
    // SAFETY: no piece is kept across a safepoint.
    unsafe { follow(field.place(object)) }
}

pub(super) fn innermost(continuation: &Object) -> Option<Piece<'_>> {
    field(field(continuation, &CHUNK_OF)?, &INNERMOST_PIECE).map(Piece)
}

/// Innermost first. None may be kept across a safepoint.
pub(super) fn all(continuation: &Object) -> impl Iterator<Item = Piece<'_>> {
    std::iter::successors(innermost(continuation), |piece| piece.below())
}

/// Takes the innermost piece off. Nothing keeps it alive past the next safepoint.
pub(super) fn pop(continuation: &Object) -> Piece<'_> {
    let chunk = field(continuation, &CHUNK_OF).expect("it has yielded");
    let piece = Piece(field(chunk, &INNERMOST_PIECE).expect("it has a frozen frame"));
    // SAFETY: the field takes any object.
    unsafe { INNERMOST_PIECE.place(chunk) }.set(piece.element(BELOW).map(Object::unrooted));
    piece
}

/// Makes a piece on top of `below`.
///
/// # Safety
/// What the contents refer to has roots.
pub(super) unsafe fn make(thread: &Thread, contents: &Contents, below: Option<&Object>) -> JavaResult<Rooted> {
    let Contents { maker, frames, references, locks } = *contents;
    let lower = below.map(|below| Piece(below).header());
    let header = Header {
        maker,
        lock_count: locks.len() as u32,
        has_any_lock: !locks.is_empty() || lower.is_some_and(|lower| lower.has_any_lock),
        total_words: frames.len() as u64 + lower.map_or(0, |lower| lower.total_words),
    };
    let words = heap::new_primitive_array(thread, Kind::Long, (HEADER_WORDS + locks.len() + frames.len()) as i32)?;
    let length = FIRST_LOCK + locks.len() + references.len();
    let piece = heap::new_array_of(thread, known::OBJECT.get(thread)?, length as i32)?;
    let links = [below.map(Object::unrooted), Some(words.unrooted())];
    let held = locks.iter().map(|&(object, _)| object).chain(references.iter().copied());
    // SAFETY: both arrays are new, and have just these lengths. An `Object[]` takes any object.
    unsafe {
        let start = (words.address() + Object::ELEMENTS_OFFSET as usize) as *mut u64;
        start.cast::<Header>().write(header);
        for (index, &(_, depth)) in locks.iter().enumerate() {
            start.add(HEADER_WORDS + index).write(depth as u64);
        }
        start.add(HEADER_WORDS + locks.len()).copy_from_nonoverlapping(frames.as_ptr(), frames.len());
        for (index, object) in links.into_iter().chain(held.map(Some)).enumerate() {
            piece.element_place(Kind::Reference, index).expect("it has that length").set(object);
        }
    }
    Ok(piece)
}

/// If `object` is the chunk of a continuation, visits what its frames refer to.
pub(crate) fn visit_fixed_objects(object: &Object, visit: &mut impl FnMut(Unrooted)) {
    if !CHUNK.is_class_of(object) {
        return;
    }
    for piece in std::iter::successors(field(object, &INNERMOST_PIECE).map(Piece), |piece| piece.below()) {
        (FIRST_LOCK..piece.0.length()).filter_map(|index| piece.element(index)).for_each(|it| visit(it.unrooted()));
    }
}

impl<'a> Piece<'a> {
    fn element(self, index: usize) -> Option<&'a Object> {
        // SAFETY: a piece is an `Object[]` that never changes.
        unsafe { follow(self.0.element_place(Kind::Reference, index)?) }
    }

    fn below(self) -> Option<Piece<'a>> {
        self.element(BELOW).map(Piece)
    }

    fn words(self) -> &'a [u64] {
        let array = self.element(WORDS).expect("a piece has words");
        // SAFETY: it is a `long[]` that never changes.
        unsafe { std::slice::from_raw_parts((array.address() + Object::ELEMENTS_OFFSET as usize) as _, array.length()) }
    }

    fn header(self) -> Header {
        // SAFETY: `make` has written one there.
        unsafe { self.words().as_ptr().cast::<Header>().read() }
    }

    pub(super) fn object(self) -> &'a Object {
        self.0
    }

    pub(super) fn maker(self) -> Maker {
        self.header().maker
    }

    /// The words that its engine has frozen.
    pub(super) fn frames(self) -> &'a [u64] {
        &self.words()[HEADER_WORDS + self.header().lock_count as usize..]
    }

    pub(super) fn bytes_here_and_below(self) -> usize {
        self.header().total_words as usize * size_of::<u64>()
    }

    pub(super) fn has_locks_here_or_below(self) -> bool {
        self.header().has_any_lock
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
