//! The method area (JVMS §2.5.4): every class with its fields, methods and runtime constant pool, and the loaders and
//! modules that own them.
//!
//! Invariant: what a class holds in the heap is reached from its mirror, so the collector frees that with the class's
//! loader, and [`unloading`] then frees the records. Nothing here loads or checks: see [`linking`](crate::linking).

mod class;
mod constant_pool;
mod field;
mod loader;
mod method;
mod modifiers;
mod module;
mod subtyping;
mod unloading;
mod version;

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

pub use class::{Class, ClassId, ClassState};
pub(crate) use class::{Layout, STATICS_OFFSET, Shape};
pub use constant_pool::RuntimeConstantPool;
pub(crate) use constant_pool::{Linkage, Site};
pub use field::{Field, FieldId};
pub use loader::{Loader, LoaderId};
pub(crate) use method::signature_hash;
pub use method::{Body, Method, MethodId, MethodTraits, external_signature};
pub use module::{Audience, Module, ModuleDefinition, ModuleId, Package, PackageId};
pub(crate) use module::{Label, describe_place, describe_places};
use parking_lot::Mutex;
pub(crate) use subtyping::Role;
pub use subtyping::{Secondary, Supertypes};
pub(crate) use version::Later;
pub use version::{Version, VersionId};

use crate::{Arena, AtomicId, HoldsIds, IdTable, Kind, Outlasting, UnloadedRecords, vm};

pub(crate) struct MethodArea {
    java_base: Outlasting<ModuleId>,
    pub(crate) primitives: Outlasting<[AtomicId<Class>; Kind::PRIMITIVES.len()]>,
    /// The classes that were made before `java.base` had its `Module` object, which their mirrors are waiting for.
    pub(crate) early_classes: Outlasting<Mutex<Vec<ClassId>>>,
    pub(crate) unloading: Outlasting<Mutex<unloading::Unloading>>,
    /// The JDK's class files, most of whose bytes a run that resumes a [saved VM](crate::saved) never reads.
    pub(crate) files_of_jdk: Arena,
    grants: IdTable<module::Grants>,
    /// Every class that has been defined, and every array class, oldest first.
    pub(crate) classes: IdTable<AllClasses>,
    pub(crate) former_versions: IdTable<version::FormerVersions>,
    pub(crate) epoch: AtomicU32,
    pub(crate) loaded: AtomicUsize,
    unloaded: AtomicUsize,
    freed_bytes: AtomicUsize,
    pub(crate) metaspace_bytes: AtomicUsize,
    pub(crate) defining_nanos: AtomicU64,
    /// `java.lang.Class`, once mirrors can be made.
    pub(crate) class_class: Outlasting<OnceLock<ClassId>>,
}

impl MethodArea {
    pub(crate) fn new(boot_loader: LoaderId) -> MethodArea {
        let java_base = Module::new(boot_loader, Some("java.base"));
        // SAFETY: `unloading` gives an id up before it frees the record. All others are the boot loader's.
        unsafe {
            MethodArea {
                java_base: Outlasting::new(java_base),
                primitives: Outlasting::new([const { AtomicId::none() }; _]),
                early_classes: Outlasting::new(Mutex::default()),
                unloading: Outlasting::new(Mutex::default()),
                files_of_jdk: Arena::with_large_chunks(),
                grants: IdTable::default(),
                classes: IdTable::default(),
                former_versions: IdTable::default(),
                epoch: AtomicU32::new(0),
                loaded: AtomicUsize::new(0),
                unloaded: AtomicUsize::new(0),
                freed_bytes: AtomicUsize::new(0),
                metaspace_bytes: AtomicUsize::new(0),
                defining_nanos: AtomicU64::new(0),
                class_class: Outlasting::new(OnceLock::new()),
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct AllClasses(pub(crate) Vec<ClassId>);

// SAFETY: it holds only these ids.
unsafe impl HoldsIds for AllClasses {
    fn forget(&mut self, unloaded: &UnloadedRecords) {
        self.0.retain(|&class| !unloaded.has(class));
    }
}

/// The classes and array classes that are loaded, oldest first, and [pinned](Class::pin).
pub fn all_classes() -> Vec<ClassId> {
    vm().method_area.classes.lock().0.iter().copied().filter(|class| class.pin()).collect()
}

/// How many redefinitions there have been.
#[inline]
pub fn epoch() -> u32 {
    vm().method_area.epoch.load(Relaxed)
}

/// How many classes have come and gone, arrays apart, and the bytes that the VM's records take.
#[derive(Clone, Copy)]
pub struct Usage {
    pub loaded: usize,
    pub unloaded: usize,
    pub bytes: usize,
    /// The part of those that [counts as metaspace](Class::metaspace_bytes).
    pub of_programs: usize,
    pub freed_bytes: usize,
    /// How long it has taken to define the classes.
    pub defining: std::time::Duration,
}

pub fn usage() -> Usage {
    let area = &vm().method_area;

    let bytes = crate::arena::bytes_taken();
    Usage {
        loaded: area.loaded.load(Relaxed),
        unloaded: area.unloaded.load(Relaxed),
        bytes,
        of_programs: area.metaspace_bytes.load(Relaxed).min(bytes),
        freed_bytes: area.freed_bytes.load(Relaxed),
        defining: std::time::Duration::from_nanos(area.defining_nanos.load(Relaxed)),
    }
}

/// `int.class` and its like. `kind` is not `Reference`.
#[inline]
pub fn primitive_class(kind: Kind) -> ClassId {
    vm().method_area.primitives[kind as usize].get().expect("the VM has been bootstrapped")
}

pub fn java_base() -> ModuleId {
    *vm().method_area.java_base
}

/// A binary name as Java source spells it: `java.lang.String`.
pub fn dotted(name: &[u8]) -> String {
    classfile::JavaStr::new(name).to_str().replace('/', ".")
}
