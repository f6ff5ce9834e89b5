//! All that the collector knows about objects: how to list their references.

use crate::reference::Ref;

/// The layout of objects. Several threads may scan at once, and an old object may be scanned while the program
/// writes to it.
///
/// # Safety
/// [`scan`](ObjectModel::scan) reports only 4-aligned slots that lie inside the object, each at most once, and
/// each holding null or a reference to an object of the same heap.
pub unsafe trait ObjectModel: Sync {
    /// Reports every reference of `object` to `visitor`. This is the collector's inner loop: mark it `#[inline]`.
    ///
    /// It is also called for the dirty part of an old object. The visitor then skips what is out of range.
    fn scan(&self, object: Ref, visitor: &mut impl Visitor);

    /// Whether the soft `reference` should keep its referent alive, given that memory is not out.
    fn keeps_soft_referent(&self, reference: Ref) -> bool;

    /// Whether [`ObjectModel::visit_fixed_targets`] may have anything to say.
    fn has_fixed_targets(&self) -> bool {
        false
    }

    /// Reports the objects that must not move while `object` lives, since it has their bits where no slot is. They are
    /// reachable from it. This is asked of each live object before any is moved.
    fn visit_fixed_targets(&self, _object: Ref, _visit: &mut impl FnMut(Ref)) {}
}

/// Receives the references of one object. A slot is the address of 32 bits that hold an `Option<Ref>`.
pub trait Visitor {
    /// A strong slot.
    fn slot(&mut self, slot: usize);

    /// `count` adjacent strong slots. Report an array so, and it is scanned in pieces, or only where it is dirty.
    fn slots(&mut self, first: usize, count: usize);

    /// The slot of a reference object that holds its referent.
    ///
    /// A [`Strength::Final`] referent is never cleared, so once its reference has been
    /// [pending](crate::Collection::pending), report the slot as strong.
    fn referent(&mut self, slot: usize, strength: Strength);

    /// A strong reference that no slot holds, such as the one to the object's class. No barrier covers it, so
    /// it must not change once the object has met a collection, unless `target` is kept alive some other way.
    /// Nor can it be updated, so `target` must be [pinned](crate::Heap::pin).
    fn implicit(&mut self, target: Ref);
}

/// How a reference object holds its referent, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Strength {
    /// Strong while [`ObjectModel::keeps_soft_referent`] says so and memory lasts; otherwise weak.
    Soft,
    /// Cleared when nothing stronger reaches the referent.
    Weak,
    /// Not cleared: a referent that nothing stronger reaches is brought back to life, to be finalized.
    Final,
    /// Cleared when nothing reaches the referent, not even an object that awaits finalization.
    Phantom,
}
