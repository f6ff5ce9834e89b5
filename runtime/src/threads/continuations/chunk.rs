//! The `StackChunk` of a continuation that has yielded: its [pieces](super::pieces), and what else it needs to go on.
//!
//! Nothing here makes a root, so a collection may read a chunk too.

use super::CHUNK_OF;
use super::pieces::Piece;
use crate::{JavaType, KnownField, Object, Place, Reference, Unrooted, known};

known! {
    pub(super) CHUNK = "jdk/internal/vm/StackChunk" {
        // The JDK takes a chunk for empty while this is zero.
        field IS_PARKED: i32 = "sp";
        field INNERMOST_PIECE: Reference = "vmPiece";
        field PRIVILEGES: Reference = "vmPrivileges";
        field UNSTRUCTURED_LOCKS: Reference = "vmLocks";
    }
}

/// Unless its object has a root, neither it nor what it gives may be kept across a safepoint.
#[derive(Clone, Copy)]
pub(super) struct Chunk<'a>(&'a Object);

impl<'a> Chunk<'a> {
    /// `None` unless `object` is a chunk.
    pub(super) fn new(object: &'a Object) -> Option<Chunk<'a>> {
        CHUNK.is_class_of(object).then_some(Chunk(object))
    }

    pub(super) fn of(continuation: &'a Object) -> Option<Chunk<'a>> {
        // SAFETY: the field is only read, and what a live object refers to is alive.
        unsafe { CHUNK_OF.place(continuation).get::<Option<Unrooted>>().map(|chunk| Chunk(chunk.object())) }
    }

    pub(super) fn object(self) -> &'a Object {
        self.0
    }

    #[inline(always)]
    fn place<T: JavaType>(self, field: &KnownField<T>) -> Place {
        // SAFETY: a chunk has the fields above, and each that holds a reference takes any object.
        unsafe { self.0.field(field.id().offset) }
    }

    #[inline(always)]
    fn follow(self, field: &KnownField<Reference>) -> Option<&'a Object> {
        // SAFETY: what a live object refers to is alive.
        self.place(field).get::<Option<Unrooted>>().map(|object| unsafe { object.object() })
    }

    pub(super) fn set_parked(self, is_parked: bool) {
        self.place(&IS_PARKED).set(i32::from(is_parked));
    }

    #[inline]
    pub(super) fn innermost_piece(self) -> Option<Piece<'a>> {
        // SAFETY: the field only ever gets a piece.
        self.follow(&INNERMOST_PIECE).map(|piece| unsafe { Piece::new(piece) })
    }

    pub(super) fn set_innermost_piece(self, piece: Option<Piece>) {
        self.place(&INNERMOST_PIECE).set(piece.map(|piece| piece.object().unrooted()));
    }

    /// Innermost first.
    pub(super) fn pieces(self) -> impl Iterator<Item = Piece<'a>> {
        std::iter::successors(self.innermost_piece(), |piece| piece.below())
    }

    /// Takes the innermost piece off, and leaves it only its words. They must be on the stack before the next safepoint.
    pub(super) fn pop(self) -> Option<Piece<'a>> {
        let piece = self.innermost_piece()?;
        self.set_innermost_piece(piece.below());
        piece.let_go();
        Some(piece)
    }

    /// The context and the caller of each `doPrivileged` that is in progress, outermost first, if any is.
    pub(super) fn privileges(self) -> Option<&'a Object> {
        self.follow(&PRIVILEGES)
    }

    pub(super) fn set_privileges(self, pairs: Option<&Object>) {
        self.place(&PRIVILEGES).set(pairs.map(Object::unrooted));
    }

    /// An array of the objects that it has [locked outside any frame's record](crate::threads::monitor::enter_unstructured).
    pub(super) fn unstructured_locks(self) -> Option<&'a Object> {
        self.follow(&UNSTRUCTURED_LOCKS)
    }

    pub(super) fn set_unstructured_locks(self, locks: Option<&Object>) {
        self.place(&UNSTRUCTURED_LOCKS).set(locks.map(Object::unrooted));
    }
}

/// Whether any continuation may have yielded.
pub(crate) fn may_exist() -> bool {
    CHUNK.if_loaded().is_some()
}

/// If `object` is a chunk, visits what its frames refer to.
pub(crate) fn visit_fixed_objects(object: &Object, visit: &mut impl FnMut(Unrooted)) {
    for piece in Chunk::new(object).into_iter().flat_map(Chunk::pieces) {
        piece.objects().for_each(|object| visit(object.unrooted()));
    }
}
