//! The roots that belong to no thread, and the chains by which one object keeps others alive.

use super::{AtomicObject, Object, Place};
use crate::{Id, JavaResult, Kind, Slot, Thread, known, vm};

#[derive(Default)]
pub(super) struct Roots {
    pub(super) permanent: Vec<Object>,
    /// How many of those have been through a collection, and so are old.
    settled: usize,
    /// Every cell that was ever handed out, the strong ones and then the weak. Spare ones hold null.
    cells: [Vec<Id<RootCell>>; 2],
    spare: [Vec<Id<RootCell>>; 2],
}

struct RootCell {
    object: AtomicObject,
    weak: bool,
}

/// Makes `object` live until the VM ends.
pub fn keep_for_ever(object: Object) {
    vm().heap.roots.lock().permanent.push(object);
}

/// A root that lasts until it is released, as JNI's global references do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct GlobalRoot(Id<RootCell>);

impl GlobalRoot {
    pub fn strong(object: Object) -> GlobalRoot {
        GlobalRoot::new(object, false)
    }

    /// It keeps nothing alive, and is cleared when a phantom reference would be.
    pub fn weak(object: Object) -> GlobalRoot {
        GlobalRoot::new(object, true)
    }

    fn new(object: Object, weak: bool) -> GlobalRoot {
        let mut roots = vm().heap.roots.lock();
        let cell = roots.spare[usize::from(weak)].pop().unwrap_or_else(|| {
            let cell = vm().arena.add(RootCell { object: AtomicObject::default(), weak });
            roots.cells[usize::from(weak)].push(cell);
            cell
        });
        cell.object.set(Some(object));
        GlobalRoot(cell)
    }

    #[inline]
    pub fn get(self) -> Option<Object> {
        self.0.object.get()
    }

    pub fn is_weak(self) -> bool {
        self.0.weak
    }

    /// Ends the root. Do this once, and use no copy of it afterwards.
    pub fn release(self) {
        self.0.object.set(None);
        vm().heap.roots.lock().spare[usize::from(self.0.weak)].push(self.0);
    }

    /// A multiple of four below 2 GiB, so never the address of an object.
    pub fn bits(self) -> u32 {
        self.0.bits()
    }

    /// # Safety
    /// `bits` is zero, or came from [`GlobalRoot::bits`].
    pub unsafe fn from_bits(bits: u32) -> Option<GlobalRoot> {
        // SAFETY: by this function's contract.
        unsafe { Id::from_bits(bits) }.map(GlobalRoot)
    }
}

impl Roots {
    pub(super) fn report(&mut self, kind: gc::CollectionKind, marker: &mut gc::Marker) {
        let first = if kind == gc::CollectionKind::Young { self.settled } else { 0 };
        self.settled = self.permanent.len();
        self.permanent[first..].iter().copied().chain(self.strong()).for_each(|object| marker.exact(object.0));
    }

    pub(super) fn strong(&self) -> impl Iterator<Item = Object> {
        self.cells[0].iter().filter_map(|cell| cell.object.get())
    }

    pub(super) fn clear_dead(&self, is_live: impl Fn(Object) -> bool) {
        self.cells[1].iter().for_each(|cell| cell.object.set(cell.object.get().filter(|&object| is_live(object))));
    }
}

/// Adds `object` to the list of `Object[]` pairs whose head is the field at `head`.
pub(crate) fn push_on_chain(thread: &Thread, head: Place, object: Object) -> JavaResult<()> {
    let link = super::new_array_of(thread, known::OBJECT.get(thread)?, 2)?;
    link.set_element(0, Some(object));
    loop {
        let rest: Option<Object> = head.get();
        link.set_element(1, rest);
        if head.compare_exchange(Kind::Reference, rest.into(), link.into()) == Slot::from(rest) {
            return Ok(());
        }
    }
}
