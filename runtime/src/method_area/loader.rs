//! A class loader as the VM knows it: the classes that it has been asked for, its packages and its memory.

use std::marker::PhantomData;
use std::sync::OnceLock;

use indexmap::IndexMap;
use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{ClassId, Module, ModuleId, Package, PackageId};
use crate::{Arena, ArenaId, Id, JavaResult, Object, Reference, Thread, Unrooted, heap, known, strings, vm};

pub type LoaderId = Id<Loader>;

pub struct Loader {
    id: LoaderId,
    /// Every record that can be unloaded leads here, so this keeps all their ids out of [plain tables](crate::IdTable).
    is_neither_send_nor_sync: PhantomData<*const ()>,
    /// The `java.lang.ClassLoader`, which the boot loader lacks. It is alive as long as any of its classes is.
    object: Option<Unrooted>,
    permanent: bool,
    /// Holds this record, its modules and packages, and the classes that live as long as it does.
    pub arena: ArenaId,
    /// The classes of which it is an initiating loader (JVMS §5.3), in the order of loading. No array class is here.
    pub(crate) classes: RwLock<IndexMap<Box<[u8]>, ClassId, FxBuildHasher>>,
    packages: Mutex<FxHashMap<Box<[u8]>, PackageId>>,
    unnamed_module: OnceLock<ModuleId>,
    pub(super) modules: Mutex<Vec<ModuleId>>,
    /// The classes that each protection domain of its own classes has been allowed to name.
    pub(crate) approved: Mutex<FxHashSet<(ClassId, Unrooted)>>,
}

impl Loader {
    pub(crate) fn new(object: Option<Unrooted>, permanent: bool) -> LoaderId {
        let arena = Arena::create(!permanent);
        if !permanent {
            vm().method_area.unloading.lock().add_arena(arena, object);
        }
        arena.add_with_tail(0, |id| {
            let (classes, packages, unnamed_module, modules, approved) = Default::default();
            Loader {
                id,
                is_neither_send_nor_sync: PhantomData,
                object,
                permanent,
                arena,
                classes,
                packages,
                unnamed_module,
                modules,
                approved,
            }
        })
    }

    /// The record of a `java.lang.ClassLoader`, which is [pinned](Object::pin), or of the boot loader for null.
    pub fn of(object: Option<&Object>) -> LoaderId {
        let Some(object) = object else { return vm().boot_loader() };
        if known::LOADER_ID.get(object) == 0 {
            let class = object.class_record();
            let builtin =
                class.loader.is_boot() && class.name().as_bytes().starts_with(b"jdk/internal/loader/ClassLoaders$");
            let loader = Loader::new(Some(object.fix_address()), builtin);
            if !crate::flags::Flag::ClassUnloading.is_on() {
                heap::keep_for_ever(object);
            }
            known::LOADER_ID.compare_and_set(object, 0, loader.bits() as i32);
        }
        // SAFETY: only this function writes the field, and Java code cannot see it.
        let loader: LoaderId = unsafe { Id::from_bits(known::LOADER_ID.get(object) as u32) }.expect("it has been set");
        if !loader.permanent {
            object.pin();
        }
        loader
    }

    pub fn object(&self) -> Reference {
        // SAFETY: whatever keeps this record valid does so by way of the object.
        self.object.map(|object| unsafe { object.root() })
    }

    #[inline]
    pub fn is_boot(&self) -> bool {
        self.object.is_none()
    }

    /// Whether it is the boot or the platform loader, whose classes may use the JDK's internal annotations.
    pub fn is_privileged(&self) -> bool {
        // SAFETY: as in `object`.
        let class = self.object.map(|object| unsafe { object.object() }.class_record());
        class.is_none_or(|class| self.permanent && class.name().as_bytes().ends_with(b"PlatformClassLoader"))
    }

    /// Whether it is the boot, platform or application loader, which never die.
    pub(crate) fn is_permanent(&self) -> bool {
        self.permanent
    }

    /// The class of that name, if this loader has been recorded as its initiating loader.
    pub fn find_loaded(&self, name: &[u8]) -> Option<ClassId> {
        self.classes.read().get(name).copied()
    }

    /// The classes that [`Loader::find_loaded`] finds, oldest first.
    pub fn loaded_classes(&self) -> Vec<ClassId> {
        self.classes.read().values().copied().collect()
    }

    pub fn unnamed_module(&self) -> ModuleId {
        *self.unnamed_module.get_or_init(|| Module::new(self.id, None))
    }

    /// The package of that internal name, if a module lists it or a class has been defined in it.
    pub fn find_package(&self, name: &[u8]) -> Option<PackageId> {
        self.packages.lock().get(name).copied()
    }

    /// Its unnamed module, and each named one that has been defined.
    pub fn modules(&self) -> Vec<ModuleId> {
        let unnamed = self.unnamed_module();
        self.modules
            .lock()
            .iter()
            .copied()
            .filter(|module| *module == unnamed || module.definition().is_some())
            .collect()
    }

    pub fn packages(&self) -> Vec<PackageId> {
        self.packages.lock().values().copied().collect()
    }

    /// The package of that internal name. If it is new, it goes in `module`, or else where classes of no known module go.
    pub(crate) fn package(&self, name: &[u8], module: Option<ModuleId>) -> PackageId {
        self.find_package(name).unwrap_or_else(|| {
            let booting = self.is_boot() && super::java_base().object().is_none();
            let module = module.unwrap_or_else(|| if booting { super::java_base() } else { self.unnamed_module() });
            *self.packages.lock().entry(name.into()).or_insert_with(|| Package::new(name, module))
        })
    }

    /// Makes `object` live as long as this loader.
    pub fn keep_alive(&self, thread: &Thread, object: &Object) -> JavaResult<()> {
        match self.object() {
            Some(loader) if !self.permanent => heap::push_on_chain(thread, &loader, &known::LOADER_KEPT, object),
            _ => {
                heap::keep_for_ever(object);
                Ok(())
            }
        }
    }

    /// As HotSpot's messages name it: `'app'`, or a class and an identity hash.
    pub(crate) fn name_and_id(&self) -> String {
        let Some(object) = &self.object() else { return "'bootstrap'".to_owned() };
        known::LOADER_NAME_AND_ID.get(object).as_deref().map_or_else(|| object.class().to_string(), strings::to_rust)
    }
}
