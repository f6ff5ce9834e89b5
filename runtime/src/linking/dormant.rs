//! Classes of the JDK that a [saved VM](crate::saved) has made ahead, and that are not loaded until they are asked for.
//!
//! A dormant class has its records and perhaps its translations, but no mirror, and is in no loader's table. So neither a
//! program nor an agent can tell it from a class that is still in the JDK's image.
//!
//! The platform and the application loader are Java code, which makes an object for each package and chooses protection domains.
//! So it reads the first class of a package itself, and that wakes as it is defined. The others wake when it looks for them.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use super::admission::Admitted;
use super::definition::{self, Definition, Stored};
use super::loading::{self, load_class};
use super::{injection, package_access};
use crate::method_area::PackageId;
use crate::tools::{self, Needs};
use crate::{BootClass, ClassId, HoldsIds, JavaResult, LoaderId, Thread, UnloadedRecords, known, vm};

#[derive(Default)]
pub(crate) struct Dormant {
    /// By name, each with whether a thread has taken it.
    classes: FxHashMap<&'static [u8], (ClassId, AtomicBool)>,
    /// In each package, the first that has woken as it was defined.
    pioneers: FxHashMap<PackageId, ClassId>,
}

// SAFETY: all belong to loaders that never die.
unsafe impl HoldsIds for Dormant {
    fn forget(&mut self, _: &UnloadedRecords) {}
}

/// The class of that name in a module of one of `loaders`, which is made dormant unless it is loaded. `None` unless the JDK's
/// image has it.
pub fn make_ahead(thread: &Thread, loaders: &[LoaderId], name: &[u8]) -> JavaResult<Option<ClassId>> {
    let packages = loaders.iter().filter(|loader| loader.is_permanent());
    let mut packages = packages.filter_map(|loader| loader.find_package(loading::package_name(name)));
    let Some(package) = packages.find(|package| package.module().name().is_some()) else { return Ok(None) };
    let (module, loader) = (package.module(), package.module().loader);
    if let Some(class) = loader.find_loaded(name).or_else(|| find(loader, name)) {
        return Ok(Some(class));
    }
    let Some(BootClass { bytes, location: None }) = vm().natives.read_boot_class(name, module.name()) else {
        return Ok(None);
    };
    let stored = Stored::of_jdk(thread, loader, name, &bytes)?;
    let mut parents = Vec::new();
    for index in stored.file.super_class().into_iter().chain(stored.file.interfaces()) {
        let parent = stored.file.pool().class_name(index).expect("the JDK's classes are well formed");
        let Some(parent) = make_ahead(thread, loaders, parent.as_bytes())? else { return Ok(None) };
        parents.push(parent);
    }
    if injection::with_event_fields(&stored.file, parents.first().copied()).is_some() {
        return Ok(None);
    }
    let levels = parents.iter().map(|parent| parent.levels + 1).max().expect("`Object` is loaded");
    let admitted = Admitted { package, superclass: Some(parents.remove(0)), interfaces: parents, levels };
    let class = definition::create(thread, loader, stored, admitted, &Definition::default())?;
    vm().linker.dormant.lock().classes.insert(class.name.for_arena(), (class, AtomicBool::new(false)));
    Ok(Some(class))
}

fn find(loader: LoaderId, name: &[u8]) -> Option<ClassId> {
    if !loader.is_permanent() {
        return None;
    }
    vm().linker.dormant.lock().classes.get(name).map(|entry| entry.0).filter(|class| class.loader == loader)
}

/// Such a class is from the JDK's image, and so needs no checks.
pub(super) fn was_made_ahead(class: ClassId) -> bool {
    find(class.loader, class.name().as_bytes()) == Some(class)
}

/// Loads the boot loader's dormant class of that name, if there is one that will do.
pub(super) fn wake_boot_class(thread: &Thread, name: &[u8]) -> JavaResult<Option<ClassId>> {
    let Some(class) = find(vm().boot_loader(), name) else { return Ok(None) };
    let source = loading::source_in_image(name);
    wake(thread, class, Definition { source: Some(&source), may_race: true, ..Definition::default() })
}

/// Loads the dormant class whose file a loader is defining, if there is one that will do.
pub(super) fn wake_as_defined(
    thread: &Thread,
    loader: LoaderId,
    bytes: &[u8],
    definition: Definition,
) -> JavaResult<Option<ClassId>> {
    let found = definition
        .name
        .filter(|_| !loader.is_boot() && definition.hidden.is_none())
        .and_then(|name| find(loader, name));
    let Some(class) = found.filter(|class| class.original().file().bytes() == bytes) else { return Ok(None) };
    let woken = wake(thread, class, definition)?;
    if woken.is_some() {
        vm().linker.dormant.lock().pioneers.entry(class.package).or_insert(class);
    }
    Ok(woken)
}

/// Loads the dormant class of that name, if the loader has defined another of its package. `is_loading` says whether the loader's
/// own code is asking, which holds the lock of the name and would define the class next.
pub fn wake_as_sought(
    thread: &Thread,
    loader: LoaderId,
    name: &[u8],
    is_loading: impl FnOnce() -> bool,
) -> JavaResult<Option<ClassId>> {
    let Some(class) = find(loader, name) else { return Ok(None) };
    let pioneer = vm().linker.dormant.lock().pioneers.get(&class.package).copied();
    let Some(pioneer) = pioneer.filter(|_| is_loading()) else { return Ok(None) };
    let (domain, module) = (known::CLASS_PROTECTION_DOMAIN.get(&pioneer.mirror()), class.module());
    let source = module.definition().and_then(|module| module.location.as_deref());
    wake(thread, class, Definition { source, protection_domain: domain.as_deref(), ..Definition::default() })
}

fn wake(thread: &Thread, class: ClassId, definition: Definition) -> JavaResult<Option<ClassId>> {
    // An agent must get to see the file.
    if tools::needs(Needs::CLASS_FILES) {
        return Ok(None);
    }
    thread.check_native_stack()?;
    for &parent in class.interfaces().iter().chain(&class.superclass) {
        if load_class(thread, class.loader, parent.name().as_bytes())? != parent {
            return Ok(None);
        }
        package_access::check(thread, class.loader, definition.protection_domain, parent)?;
    }
    // A second thread defines its own, as in any race for a class.
    if vm().linker.dormant.lock().classes[class.name().as_bytes()].1.swap(true, Relaxed) {
        return Ok(None);
    }
    definition::publish(thread, class, definition, &mut None).map(Some)
}
