//! The roots that belong to no thread, and the chains by which one object keeps others alive.

use std::ops::Deref;

use super::{AtomicObject, Fate, Object, Reference, Rooted, Survivors, Unrooted};
use crate::{Id, JavaResult, KnownField, Thread, known, vm};

#[derive(Default)]
pub(super) struct Roots {
    pub(super) permanent: Vec<Unrooted>,
    /// How many of those are known to be old.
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
pub fn keep_for_ever(object: &Object) -> &'static Object {
    Thread::assert_running();
    vm().heap.roots.lock().permanent.push(object.unrooted());
    // SAFETY: it has just been given a root that never ends.
    unsafe { object.unrooted().object() }
}

/// A root that any thread may use and drop. It is strong, or else it is cleared when a phantom reference would be.
pub struct GlobalRoot(Id<RootCell>);

impl GlobalRoot {
    pub fn strong(object: &Object) -> GlobalRoot {
        GlobalRoot::new(object, false)
    }

    pub fn weak(object: &Object) -> GlobalRoot {
        GlobalRoot::new(object, true)
    }

    fn new(object: &Object, weak: bool) -> GlobalRoot {
        Thread::assert_running();
        let mut roots = vm().heap.roots.lock();
        let cell = roots.spare[usize::from(weak)].pop().unwrap_or_else(|| {
            let cell = vm().arena.add(RootCell { object: AtomicObject::default(), weak });
            roots.cells[usize::from(weak)].push(cell);
            cell
        });
        cell.object.set(Some(object.unrooted()));
        GlobalRoot(cell)
    }

    /// `None` once a weak one has been cleared.
    #[inline]
    pub fn get(&self) -> Reference {
        // SAFETY: a collection clears the cell before the object is gone.
        self.unrooted().map(|object| unsafe { object.root() })
    }

    #[inline]
    pub fn unrooted(&self) -> Option<Unrooted> {
        self.0.object.get()
    }

    /// Gives a weak one that has been cleared a new object, unless another thread was first. It returns the one that stands.
    pub fn refill(&self, object: &Object) -> Rooted {
        let _alone = vm().heap.roots.lock();
        self.get().unwrap_or_else(|| {
            self.0.object.set(Some(object.unrooted()));
            object.root()
        })
    }

    pub fn is_weak(&self) -> bool {
        self.0.weak
    }

    /// Gives the root to C code, as a multiple of four below 2 GiB, which is never the address of an object.
    pub fn into_bits(self) -> u32 {
        std::mem::ManuallyDrop::new(self).0.bits()
    }

    /// # Safety
    /// `bits` is zero, or came from [`GlobalRoot::into_bits`]. The root is dropped only once, after its last use.
    pub unsafe fn from_bits(bits: u32) -> Option<GlobalRoot> {
        // SAFETY: by this function's contract.
        unsafe { Id::from_bits(bits) }.map(GlobalRoot)
    }
}

impl Drop for GlobalRoot {
    fn drop(&mut self) {
        let mut roots = vm().heap.roots.lock();
        self.0.object.set(None);
        roots.spare[usize::from(self.0.weak)].push(self.0);
    }
}

/// A strong [`GlobalRoot`], which therefore can lend its object out.
pub struct Global(GlobalRoot);

impl Global {
    pub fn new(object: &Object) -> Global {
        Global(GlobalRoot::strong(object))
    }
}

impl Deref for Global {
    type Target = Object;

    fn deref(&self) -> &Object {
        // SAFETY: this is its root.
        unsafe { self.0.unrooted().expect("a strong root is never cleared").object() }
    }
}

impl Roots {
    pub(super) fn report(&self, marker: &mut gc::Marker) {
        let first = if marker.wants_all() { 0 } else { self.settled };
        for object in self.permanent[first..].iter().copied().chain(self.strong()) {
            marker.keep(object.0);
        }
    }

    pub(super) fn strong(&self) -> impl Iterator<Item = Unrooted> {
        self.cells[0].iter().filter_map(|cell| cell.object.get())
    }

    pub(super) fn sweep(&mut self, survivors: &Survivors) {
        for cell in &self.cells[1] {
            cell.object.set(cell.object.get().and_then(|object| survivors.find(object)));
        }
        let is_old = |object: &&Unrooted| survivors.fate(**object) == Fate::Old;
        self.settled += self.permanent[self.settled..].iter().take_while(is_old).count();
    }
}

/// Adds `object` to the list of `Object[]` pairs that starts in the field `head` of `holder`, and fixes its address.
pub(crate) fn push_on_chain(
    thread: &Thread,
    holder: &Object,
    head: &KnownField<Reference>,
    object: &Object,
) -> JavaResult<()> {
    let link = super::new_array_of(thread, known::OBJECT.get(thread)?, 2)?;
    object.fix_address();
    link.set_element(0, object);
    loop {
        let rest = head.get(holder);
        link.set_element(1, &rest);
        if head.compare_and_set(holder, rest, &link) {
            return Ok(());
        }
    }
}

/// How many [`GlobalRoot`]s there are: strong ones, and weak ones.
pub fn global_root_counts() -> [usize; 2] {
    let roots = vm().heap.roots.lock();
    [0, 1].map(|weak| roots.cells[weak].len() - roots.spare[weak].len())
}
