//! The roots that the runtime reports. They are only gathered here: nothing is marked until all are known.

use crate::reference::Ref;
use crate::space::Space;
use crate::tables::Tables;

/// Receives the roots of a collection. A root's object is not moved.
pub struct Marker<'a> {
    space: &'a Space,
    tables: &'a Tables,
    wants_all: bool,
    /// Whether old objects are of no interest, even among the roots that are reported.
    drops_old: bool,
    verify: bool,
    roots: Vec<Ref>,
}

/// Which roots a collection needs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Needed {
    Young,
    /// Those too that concurrent marking may not have seen.
    Changed,
    All,
}

impl<'a> Marker<'a> {
    pub(crate) fn gather(
        space: &'a Space,
        tables: &'a Tables,
        needed: Needed,
        verify: bool,
        report: impl FnOnce(&mut Marker<'_>),
    ) -> Vec<Ref> {
        let (wants_all, drops_old) = (needed == Needed::All, needed == Needed::Young);
        let mut marker = Marker { space, tables, wants_all, drops_old, verify, roots: Vec::new() };
        report(&mut marker);
        marker.roots
    }

    /// Whether every root must be reported. If not, one may be left out that has not changed since a collection to which
    /// it was reported, and after which its object was old. That is so after two collections at the latest.
    pub fn wants_all(&self) -> bool {
        self.wants_all
    }

    /// Keeps `object`, which must be one.
    #[inline]
    pub fn keep(&mut self, object: Ref) {
        assert!(
            !self.verify || self.space.holds(object, self.tables),
            "heap verification failed: the root {object:?} is not an object"
        );
        if !(self.drops_old && self.tables.marks().is_marked(object.address())) {
            self.roots.push(object);
        }
    }
}
