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

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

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

use crate::{AtomicId, IdTable, Kind, Outlasting, vm};

pub(crate) struct MethodArea {
    java_base: Outlasting<ModuleId>,
    pub(crate) primitives: Outlasting<[AtomicId<Class>; Kind::PRIMITIVES.len()]>,
    /// The classes that were made before `java.base` had its `Module` object, which their mirrors are waiting for.
    pub(crate) early_classes: Outlasting<Mutex<Vec<ClassId>>>,
    pub(crate) unloading: Outlasting<Mutex<unloading::Unloading>>,
    grants: IdTable<module::Grants>,
    pub(crate) loaded: AtomicUsize,
    unloaded: AtomicUsize,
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
                grants: IdTable::default(),
                loaded: AtomicUsize::new(0),
                unloaded: AtomicUsize::new(0),
                class_class: Outlasting::new(OnceLock::new()),
            }
        }
    }
}

/// How many classes have come and gone, arrays apart, and the bytes that the VM's records take.
#[derive(Clone, Copy)]
pub struct Usage {
    pub loaded: usize,
    pub unloaded: usize,
    pub bytes: usize,
}

pub fn usage() -> Usage {
    let area = &vm().method_area;
    Usage {
        loaded: area.loaded.load(Relaxed),
        unloaded: area.unloaded.load(Relaxed),
        bytes: crate::arena::bytes_taken(),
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
