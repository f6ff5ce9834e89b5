//! Classes of the JDK that a [saved VM](crate::saved) has made ahead, and that are not loaded until they are asked for.
//!
//! A dormant class has its records and perhaps its translations, but no mirror, and is in no loader's table. So neither a
//! program nor an agent can tell it from a class that is still in the JDK's image.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use super::admission::Admitted;
use super::definition::{self, Definition, Stored};
use super::loading::{self, load_class};
use crate::tools::{self, Needs};
use crate::{ClassId, HoldsIds, JavaResult, Thread, UnloadedRecords, vm};

/// By name, each with whether a thread has taken it.
#[derive(Default)]
pub(crate) struct Dormant(FxHashMap<&'static [u8], (ClassId, AtomicBool)>);

// SAFETY: all are the boot loader's.
unsafe impl HoldsIds for Dormant {
    fn forget(&mut self, _: &UnloadedRecords) {}
}

/// The boot loader's class of that name, which is made dormant unless it is loaded. `None` unless the JDK's image has it.
pub fn make_ahead(thread: &Thread, name: &[u8]) -> JavaResult<Option<ClassId>> {
    let (loader, dormant) = (vm().boot_loader(), &vm().linker.dormant);
    if let Some(class) = loader.find_loaded(name).or_else(|| Some(dormant.lock().0.get(name)?.0)) {
        return Ok(Some(class));
    }
    let Some((bytes, None)) = loading::read_boot_class(name).map(|class| (class.bytes, class.location)) else {
        return Ok(None);
    };
    let stored = Stored::of_jdk(thread, loader, name, &bytes)?;
    let mut parents = Vec::new();
    for index in stored.file.super_class().into_iter().chain(stored.file.interfaces()) {
        let parent = stored.file.pool().class_name(index).expect("the JDK's classes are well formed");
        let Some(parent) = make_ahead(thread, parent.as_bytes())? else { return Ok(None) };
        parents.push(parent);
    }
    let levels = parents.iter().map(|parent| parent.levels + 1).max().expect("`Object` is loaded");
    let package = loader.package(loading::package_name(name), None);
    let admitted = Admitted { package, superclass: Some(parents.remove(0)), interfaces: parents, levels };
    let class = definition::create(thread, loader, stored, admitted, &Definition::default())?;
    dormant.lock().0.insert(class.name.for_arena(), (class, AtomicBool::new(false)));
    Ok(Some(class))
}

/// Loads the dormant class of that name, if there is one that will do.
pub(super) fn wake(thread: &Thread, name: &[u8]) -> JavaResult<Option<ClassId>> {
    let (loader, dormant) = (vm().boot_loader(), &vm().linker.dormant);
    // An agent must get to see the file.
    let Some(class) = dormant.lock().0.get(name).map(|entry| entry.0).filter(|_| !tools::needs(Needs::CLASS_FILES))
    else {
        return Ok(None);
    };
    thread.check_native_stack()?;
    for &parent in class.interfaces().iter().chain(&class.superclass) {
        if load_class(thread, loader, parent.name().as_bytes())? != parent {
            return Ok(None);
        }
    }
    // A second thread defines its own, as in any race for a class.
    if dormant.lock().0[name].1.swap(true, Relaxed) {
        return Ok(None);
    }
    let source = loading::source_in_image(name);
    let definition = Definition { source: Some(&source), may_race: true, ..Definition::default() };
    definition::publish(thread, class, definition, &mut None).map(Some)
}
