//! What a collection tells the VM's weak tables: which objects are left, where, and how old.

use super::Unrooted;

/// The outcome of the collection that has just ended.
#[derive(Clone, Copy)]
pub struct Survivors<'a>(pub(super) &'a gc::Collection<'a>);

/// In the order of how long an object has lasted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Dead,
    /// The next young collection may find it dead.
    Young,
    Old,
}

impl Survivors<'_> {
    /// Whether old objects may have died or moved.
    pub fn includes_old(&self) -> bool {
        self.0.kind.frees_old()
    }

    /// Where `object` is now, unless it has died.
    #[inline]
    pub fn find(&self, object: Unrooted) -> Option<Unrooted> {
        self.0.survivor(object.0).map(Unrooted)
    }

    #[inline]
    pub fn fate(&self, object: Unrooted) -> Fate {
        match self.0.survivor(object.0) {
            None => Fate::Dead,
            Some(survivor) if self.0.is_old(survivor) => Fate::Old,
            Some(_) => Fate::Young,
        }
    }
}

/// Things that each last as long as some objects, which the list does not keep alive. Their addresses are fixed.
pub struct WeakList<T> {
    all: Vec<T>,
    /// How many of the first depend only on old objects, so that a young collection need not look at them.
    settled: usize,
}

impl<T> Default for WeakList<T> {
    fn default() -> Self {
        WeakList { all: Vec::new(), settled: 0 }
    }
}

impl<T> WeakList<T> {
    pub fn push(&mut self, thing: T) {
        self.all.push(thing);
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Removes the things whose `fate` is death, and returns them.
    pub fn take_dead(&mut self, survivors: &Survivors, fate: impl Fn(&T) -> Fate) -> Vec<T> {
        if survivors.includes_old() {
            self.settled = 0;
        }
        let first = self.settled;
        let mut are_old_so_far = true;
        let is_dead = |thing: &mut T| {
            let fate = fate(thing);
            are_old_so_far &= fate != Fate::Young;
            self.settled += usize::from(are_old_so_far && fate == Fate::Old);
            fate == Fate::Dead
        };
        self.all.extract_if(first.., is_dead).collect()
    }
}
