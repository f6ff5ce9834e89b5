//! Run-time modules and packages (JVMS §5.3.6): who reads whom, and what is exported to whom.

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::{ClassId, Loader, LoaderId, dotted, java_base};
use crate::heap::AtomicObject;
use crate::{HoldsIds, Id, JavaResult, Object, Reference, Thread, UnloadedRecords, known, strings, vm};

pub type ModuleId = Id<Module>;
/// Two classes are in the same run-time package exactly when these are equal.
pub type PackageId = Id<Package>;

pub struct Module {
    id: ModuleId,
    pub loader: LoaderId,
    name: Option<Box<str>>,
    definition: OnceLock<ModuleDefinition>,
    /// The `java.lang.Module`, which the loader keeps alive.
    object: AtomicObject,
    reads: Mutex<FxHashSet<Audience>>,
    /// Whether an agent has changed one of its classes, and so it reads the modules that agents are in.
    pub(crate) reads_agents: AtomicBool,
}

#[derive(Clone, Default)]
pub struct ModuleDefinition {
    pub open: bool,
    pub version: Option<String>,
    pub location: Option<String>,
}

/// Whom a module reads, or a package is exported to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Audience {
    Everyone,
    AllUnnamed,
    Module(ModuleId),
}

pub struct Package {
    id: PackageId,
    name: Box<[u8]>,
    module: ModuleId,
    exports: Mutex<FxHashSet<Audience>>,
    pub(crate) has_classes: AtomicBool,
}

/// Says that the reads of a module, or the exports of a package, have a module that may be unloaded.
struct Grant(Grantor, ModuleId);

#[derive(Clone, Copy)]
enum Grantor {
    Reader(ModuleId),
    Exporter(PackageId),
}

impl Grantor {
    fn audiences(&self) -> &Mutex<FxHashSet<Audience>> {
        match self {
            Grantor::Reader(module) => &module.reads,
            Grantor::Exporter(package) => &package.exports,
        }
    }

    fn grant(self, audience: Audience) {
        if self.audiences().lock().insert(audience)
            && let Audience::Module(module) = audience
            && !module.loader.is_permanent()
        {
            vm().method_area.grants.lock().0.push(Grant(self, module));
        }
    }
}

#[derive(Default)]
pub(super) struct Grants(Vec<Grant>);

// SAFETY: a grant is dropped with either of its two records.
unsafe impl HoldsIds for Grants {
    fn forget(&mut self, unloaded: &UnloadedRecords) {
        self.0.retain(|&Grant(grantor, module)| match grantor {
            Grantor::Reader(reader) if unloaded.has(reader) => false,
            Grantor::Exporter(exporter) if unloaded.has(exporter) => false,
            _ if unloaded.has(module) => {
                grantor.audiences().lock().remove(&Audience::Module(module));
                false
            }
            _ => true,
        });
    }
}

fn includes(audiences: &Mutex<FxHashSet<Audience>>, module: ModuleId) -> bool {
    let audiences = audiences.lock();
    audiences.contains(&Audience::Everyone)
        || audiences.contains(&Audience::Module(module))
        || module.name.is_none() && audiences.contains(&Audience::AllUnnamed)
}

impl Module {
    pub(super) fn new(loader: LoaderId, name: Option<&str>) -> ModuleId {
        let module = loader.arena.add_with_tail(0, |id| {
            let (definition, object, reads, reads_agents) = Default::default();
            Module { id, loader, name: name.map(Box::from), definition, object, reads, reads_agents }
        });
        loader.modules.lock().push(module);
        module
    }

    /// Records the named module `object`, with `packages` in internal form. The caller has made sure that no other
    /// module of the loader has one of them.
    pub fn define(
        thread: &Thread,
        object: &Object,
        definition: ModuleDefinition,
        packages: impl IntoIterator<Item = impl AsRef<[u8]>>,
    ) -> JavaResult<ModuleId> {
        let loader = Loader::of(known::MODULE_LOADER.get(object).as_deref());
        let name = known::MODULE_NAME.get(object).as_deref().map(strings::to_rust);
        let is_base = loader.is_boot() && name.as_deref() == java_base().name();
        let module = if is_base { java_base() } else { Module::new(loader, name.as_deref()) };
        module.definition.get_or_init(|| definition);
        for package in packages {
            loader.package(package.as_ref(), Some(module));
        }
        let mut early_classes = thread.lock(&vm().method_area.early_classes);
        module.bind(thread, object)?;
        if is_base {
            for class in early_classes.drain(..) {
                known::CLASS_MODULE.set(&class.mirror(), Some(object));
            }
        }
        Ok(module)
    }

    /// Ties the record to its `java.lang.Module`. Only the boot loader's unnamed module needs this from outside.
    pub fn bind(&self, thread: &Thread, object: &Object) -> JavaResult<()> {
        self.loader.keep_alive(thread, object)?;
        self.object.set(Some(object.unrooted()));
        known::MODULE_ID.set(object, self.id.bits() as i32);
        Ok(())
    }

    /// The record of a `java.lang.Module`; `None` for a named one that has not been defined.
    pub fn of(object: &Object) -> Option<ModuleId> {
        // It is pinned, and with it the module.
        let loader = Loader::of(known::MODULE_LOADER.get(object).as_deref());
        if known::MODULE_NAME.get(object).is_none() {
            return Some(loader.unnamed_module());
        }
        // SAFETY: only `bind` writes the field, and Java code cannot see it.
        unsafe { Id::from_bits(known::MODULE_ID.get(object) as u32) }
    }

    /// The `java.lang.Module`, which the boot loader's modules lack early in the boot.
    pub fn object(&self) -> Reference {
        match self.object.get() {
            // SAFETY: the loader keeps it alive.
            Some(object) => Some(unsafe { object.root() }),
            None if self.name.is_none() => known::LOADER_UNNAMED_MODULE.get(&*self.loader.object()?),
            None => None,
        }
    }

    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    pub fn definition(&self) -> Option<&ModuleDefinition> {
        self.definition.get()
    }

    pub fn add_reads(&self, audience: Audience) {
        Grantor::Reader(self.id).grant(audience);
    }

    pub fn reads(&self, other: ModuleId) -> bool {
        self.name.is_none() || other == self.id || other == java_base() || includes(&self.reads, other)
    }

    /// As the messages of access errors name it, with an unnamed module's identity hash.
    pub(crate) fn name_and_id(&self) -> String {
        match (&self.name, self.object()) {
            (None, Some(object)) => format!("{self} @{:#x}", object.identity_hash()),
            _ => self.to_string(),
        }
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "module {name}"),
            None => f.write_str("unnamed module"),
        }
    }
}

impl Package {
    pub(super) fn new(name: &[u8], module: ModuleId) -> PackageId {
        let (exports, has_classes) = Default::default();
        module.loader.arena.add_with_tail(0, |id| Package { id, name: name.into(), module, exports, has_classes })
    }

    /// The internal name: `java/lang`.
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    pub fn module(&self) -> ModuleId {
        self.module
    }

    /// Whether a class has been defined in it.
    pub fn has_classes(&self) -> bool {
        self.has_classes.load(Relaxed)
    }

    pub fn add_export(&self, audience: Audience) {
        Grantor::Exporter(self.id).grant(audience);
    }

    pub(crate) fn is_exported_to(&self, module: ModuleId) -> bool {
        module == self.module
            || self.module.name.is_none()
            || self.module.definition().is_some_and(|definition| definition.open)
            || includes(&self.exports, module)
    }
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&dotted(&self.name))
    }
}

/// What a message says of a class, which need not exist yet.
#[derive(Clone)]
pub(crate) struct Label {
    pub name: String,
    pub package: PackageId,
}

impl From<ClassId> for Label {
    fn from(class: ClassId) -> Label {
        Label { name: class.to_string(), package: class.package }
    }
}

/// Where two classes come from, as HotSpot adds it to the messages of failed casts and accesses.
pub(crate) fn describe_places(first: impl Into<Label>, second: impl Into<Label>) -> String {
    let (first, second) = (first.into(), second.into());
    if first.package.module() == second.package.module() {
        format!("{} and {} are in {}", first.name, second.name, place(first.package.module()))
    } else {
        format!("{}; {}", describe_place(first), describe_place(second))
    }
}

pub(crate) fn describe_place(class: impl Into<Label>) -> String {
    let Label { name, package } = class.into();
    format!("{name} is in {}", place(package.module()))
}

fn place(module: ModuleId) -> String {
    let is_jdk = module.definition().and_then(|it| it.location.as_ref()).is_some_and(|at| at.starts_with("jrt:/"));
    let version = match module.definition().and_then(|it| it.version.as_ref()) {
        Some(version) if !is_jdk => format!("@{version}"),
        _ => String::new(),
    };
    format!("{module}{version} of loader {}", module.loader.name_and_id())
}

impl Module {
    /// As in `java.base@17`, unless it is unnamed.
    pub fn name_and_version(&self) -> Option<String> {
        let name = self.name()?;
        Some(match self.definition().and_then(|definition| definition.version.as_deref()) {
            Some(version) => format!("{name}@{version}"),
            None => name.to_string(),
        })
    }
}
