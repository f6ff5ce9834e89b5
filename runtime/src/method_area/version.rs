//! The versions of a class: the class file that it was defined from, and each that an agent has put in its place.
//!
//! A redefinition changes code and constants, but hardly ever a member. So a [`MethodId`] stays the same, and leads to the latest
//! version. The frames that were running go on in theirs, as frames of a *retired* copy of the method:
//!
//! ```text
//! vtables, pools, handles ──► Shop.total ───────────► version 7: class file, constants, translations
//! a frame from before ──────► Shop.total, retired ──► version 3
//! ```
//!
//! A later version has an arena of its own, and an *anchor* in the heap, from which hang the objects of its constants. The
//! mirror holds the latest anchor, and a frame holds that of its version. So the collector finds when a version is unused,
//! and it is [freed](super::unloading) as a class is. The original lasts as long as the class.

use std::sync::OnceLock;

use classfile::{ClassFile, JavaStr};
use parking_lot::Mutex;

use super::{Class, ClassId, Method, MethodId, RuntimeConstantPool};
use crate::arena::IdSlice;
use crate::heap::{AtomicObject, Survivors};
use crate::{ArenaId, HoldsIds, Id, JavaResult, Object, Reference, Thread, UnloadedRecords, Unrooted, heap, known, vm};

pub type VersionId = Id<Version>;

pub struct Version {
    pub class: ClassId,
    pub pool: RuntimeConstantPool,
    /// Holds this record, and what the engines make of its methods.
    pub arena: ArenaId,
    /// The [epoch](super::epoch) that began with it; zero for an original.
    pub epoch: u32,
    /// It borrows from the arena.
    file: ClassFile<'static>,
    /// What a retransformation starts from, if that is not the file.
    initial_bytes: Option<IdSlice<u8>>,
    pub(super) reassigns_finals: OnceLock<bool>,
    /// A copy of each of the class's methods, once this version has been replaced.
    pub(crate) retired: OnceLock<IdSlice<Method>>,
    later: Option<Id<Later>>,
}

/// What an original does not need.
pub(crate) struct Later {
    /// An `Object[]` of the mirror, and of a chain of constants. It is cleared when it dies.
    anchor: AtomicObject,
    chaining: Mutex<()>,
    /// Where each of the class's methods is in the file, unless it has been deleted.
    positions: IdSlice<Option<u16>>,
    /// Those that this version or an earlier one has added. They last as long as the class.
    added: IdSlice<MethodId>,
    reflected: ClassFile<'static>,
}

const CONSTANTS: usize = 1;

impl Later {
    pub(crate) fn new(
        anchor: &Object,
        positions: IdSlice<Option<u16>>,
        added: IdSlice<MethodId>,
        reflected: ClassFile<'static>,
    ) -> Later {
        let later = Later { anchor: AtomicObject::default(), chaining: Mutex::default(), positions, added, reflected };
        later.anchor.set(Some(anchor.fix_address()));
        later
    }
}

impl Version {
    pub(crate) fn new(class: ClassId, arena: ArenaId, file: ClassFile<'static>, initial: Option<&[u8]>) -> Version {
        let pool = RuntimeConstantPool::new(&arena, file.pool().count().into());
        // A hidden class is in no loader's table, so this is the only way in which it can name itself.
        let _ = pool.settle(file.this_class(), Ok(class.bits()));
        let initial_bytes = initial.map(|bytes| arena.add_bytes(bytes));
        let (reassigns_finals, retired) = Default::default();
        Version { class, pool, arena, epoch: 0, file, initial_bytes, reassigns_finals, retired, later: None }
    }

    pub(crate) fn into_later(self, epoch: u32, later: Later) -> Version {
        Version { epoch, later: Some(self.arena.add(later)), ..self }
    }

    pub fn file(&self) -> &ClassFile<'_> {
        &self.file
    }

    pub fn initial_bytes(&self) -> &[u8] {
        self.initial_bytes.as_deref().unwrap_or(self.file.bytes())
    }

    /// A file with the original's members and this version's annotations, signatures and the like. Its pool starts with that of each earlier one,
    /// since a `java.lang.reflect.Method` reads the constants of its annotations long after it was made.
    pub fn reflected(&self) -> &ClassFile<'_> {
        self.later.as_ref().map_or(&self.file, |later| &later.reflected)
    }

    pub fn source_file(&self) -> Option<JavaStr<'_>> {
        self.file.pool().utf8(self.file.attributes().source_file().ok()??).ok()
    }

    /// The declaration of the method whose [index](Method::index) this is.
    pub(crate) fn method(&self, index: u16) -> Option<classfile::Method<'_>> {
        let position = self.later.map_or(Some(index), |later| later.positions[usize::from(index)])?;
        self.file.method(position.into())
    }

    pub(crate) fn added_methods(&self) -> IdSlice<MethodId> {
        self.later.map(|later| later.added).unwrap_or_default()
    }

    pub fn is_original(&self) -> bool {
        self.later.is_none()
    }

    /// What keeps a later version from being freed.
    pub fn anchor(&self) -> Option<Unrooted> {
        self.later?.anchor.get()
    }

    pub(crate) fn rooted_anchor(&self) -> Reference {
        // SAFETY: the collection that finds it dead clears the field.
        self.anchor().map(|anchor| unsafe { anchor.root() })
    }

    /// [Pins](Object::pin) the version, unless the caller counts as stopped. Says false if it is no longer in use.
    #[inline]
    pub fn pin(&self) -> bool {
        self.is_original() || self.pin_anchor()
    }

    fn pin_anchor(&self) -> bool {
        let Some(anchor) = self.anchor() else { return false };
        if Thread::current().is_some_and(|thread| thread.is_running()) {
            // SAFETY: the collection that finds it dead clears the field.
            unsafe { anchor.object() }.pin();
        }
        true
    }

    /// Makes `object` live as long as this version, and fixes its address.
    pub(crate) fn keep_alive(&self, thread: &Thread, object: &Object) -> JavaResult<()> {
        let Some((later, anchor)) = self.later.zip(self.rooted_anchor()) else {
            return self.class.keep_alive(thread, object);
        };
        let link = heap::new_array_of(thread, known::OBJECT.get(thread)?, 2)?;
        object.fix_address();
        link.set_element(0, object);
        let _alone = later.chaining.lock();
        link.set_element(1, anchor.element(CONSTANTS));
        anchor.set_element(CONSTANTS, link);
        Ok(())
    }

    fn retired_method(&self, index: u16) -> Option<MethodId> {
        self.retired.get()?.ids().nth(index.into())
    }
}

impl Class {
    /// The version that it was defined from. Panics for an array class or a primitive type.
    pub fn original(&self) -> VersionId {
        self.original.expect("the class has a file")
    }

    /// The [file that reflection shows](Version::reflected).
    pub fn reflected(&self) -> Option<&ClassFile<'_>> {
        // SAFETY: it is pinned.
        self.latest().map(|version| unsafe { &*std::ptr::from_ref(version.reflected()).cast() })
    }

    /// The version that calls run, [pinned](Version::pin). An array class or a primitive type has none.
    pub fn latest(&self) -> Option<VersionId> {
        self.latest.get().inspect(|version| _ = version.pin())
    }
}

impl MethodId {
    /// The method that calls run, if this is a retired copy of it.
    pub fn latest(self) -> MethodId {
        if self.is_retired() { self.class.method_at(self.index.into()) } else { self }
    }

    /// The form that the method had in `epoch`, unless that has been freed.
    #[inline]
    pub fn as_of(self, epoch: u32) -> Option<MethodId> {
        if super::epoch() == epoch || self.is_retired() || self.unpinned_version().epoch <= epoch {
            return Some(self);
        }
        let former = vm().method_area.former_versions.lock();
        let of_class = former.0.iter().filter(|it| it.version.class == self.class);
        let found = of_class.into_iter().find(|it| (it.version.epoch..it.replaced_in).contains(&epoch))?;
        found.version.retired_method(self.index)
    }

    /// It, and those of its retired copies that may still be running.
    pub fn with_retired(self) -> Vec<MethodId> {
        let former = vm().method_area.former_versions.lock();
        let of_class = former.0.iter().filter(|it| it.version.class == self.class);
        of_class.filter_map(|it| it.version.retired_method(self.index)).chain([self]).collect()
    }

    /// The retired copy of the version whose epoch `is_wanted`, [pinned](Version::pin).
    pub(crate) fn retired_where(self, is_wanted: impl Fn(u32) -> bool) -> Option<MethodId> {
        let mut copies = self.with_retired().into_iter();
        copies.rfind(|copy| is_wanted(copy.unpinned_version().epoch)).inspect(|copy| _ = copy.version())
    }
}

/// The versions that have been replaced, and that no collection has yet found unused.
#[derive(Default)]
pub(crate) struct FormerVersions(Vec<Former>);

struct Former {
    version: VersionId,
    replaced_in: u32,
}

impl FormerVersions {
    pub(crate) fn add(&mut self, version: VersionId, replaced_in: u32) {
        self.0.push(Former { version, replaced_in });
    }

    pub(super) fn sweep(&mut self, survivors: &Survivors) {
        self.0.retain(|Former { version, .. }| {
            let Some(later) = version.later else { return true };
            later.anchor.set(later.anchor.get().and_then(|anchor| survivors.find(anchor)));
            version.anchor().is_some()
        });
    }
}

// SAFETY: it holds only these ids.
unsafe impl HoldsIds for FormerVersions {
    fn forget(&mut self, unloaded: &UnloadedRecords) {
        self.0.retain(|former| !unloaded.has(former.version));
    }
}
