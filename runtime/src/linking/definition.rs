//! Deriving a class from a class file (JVMS §5.3.5): the checks, the supertypes, and its entry in its loader.

use std::sync::atomic::Ordering::Relaxed;

use classfile::{ClassFile, ClassFlags, JavaStr};

use super::creation::{self, Blueprint};
use super::{access, constraints, load_class, loading, verification};
use crate::events::{self, Event};
use crate::method_area::{describe_place, dotted};
use crate::{Arena, ArenaId, ClassId, JavaResult, LoaderId, Object, Thread, Thrown, known, release, vm};

/// What a loader says about the class that it defines.
#[derive(Clone, Copy, Default)]
pub struct Definition<'a> {
    /// The internal name that the class must have. A hidden class takes this name, whatever its file says.
    pub name: Option<&'a [u8]>,
    pub source: Option<&'a str>,
    pub protection_domain: Option<Object>,
    /// What `MethodHandles.classData` gives.
    pub class_data: Option<Object>,
    pub hidden: Option<Hidden>,
    /// Whether the VM itself has read it, for the boot loader. Threads may race to do so, and one wins.
    pub from_image: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Hidden {
    /// The host of the nest that it joins.
    pub nest_host: Option<ClassId>,
    /// Whether it lives as long as its loader.
    pub strong: bool,
    /// Whether it may use the JDK's internal annotations.
    pub privileged: bool,
}

/// `ClassLoader.defineClass`. If the class is hidden, the caller must hold its mirror before the next safepoint.
pub fn define_class(thread: &Thread, loader: LoaderId, bytes: &[u8], definition: Definition) -> JavaResult<ClassId> {
    // Each supertype is a level of recursion.
    thread.check_native_stack()?;
    if !definition.from_image {
        verification::check_format(thread, bytes, definition.name, !loader.is_boot())?;
        vm().method_area.make_room(thread, bytes.len())?;
    }
    if definition.hidden.is_none_or(|hidden| hidden.strong) {
        return derive(thread, loader, loader.arena, bytes, definition, &mut None);
    }
    let (arena, mut mirror) = (Arena::create(true), None);
    arena.needs(loader.arena);
    let defined = derive(thread, loader, arena, bytes, definition, &mut mirror);
    vm().method_area.unloading.lock().add_arena(arena, mirror);
    defined
}

/// `made` gets the class's mirror, which may exist although a later step fails.
fn derive(
    thread: &Thread,
    loader: LoaderId,
    arena: ArenaId,
    bytes: &[u8],
    definition: Definition,
    made: &mut Option<Object>,
) -> JavaResult<ClassId> {
    let bytes = arena.add_bytes(bytes);
    let malformed = |error: classfile::Error| thread.throw(&known::CLASS_FORMAT_ERROR, error);
    let file = ClassFile::parse(bytes.for_arena()).map_err(malformed)?;
    let own_name = file.name().map_err(malformed)?.as_bytes();
    let name = definition.name.unwrap_or(own_name);
    check_name(thread, loader, name, if definition.hidden.is_some() { name } else { own_name })?;
    if file.flags().contains(ClassFlags::MODULE) && file.version().major >= 53 {
        let message = format_args!("{} is not a class because access_flag ACC_MODULE is set", JavaStr::new(name));
        return Err(thread.throw(&known::NO_CLASS_DEF_FOUND_ERROR, message));
    }

    let (superclass, interfaces) = load_supertypes(thread, loader, &file, name)?;
    let package = loader.package(loading::package_name(name), None);
    let blueprint =
        Blueprint { loader, arena, package, name, bytes, file, superclass, interfaces, hidden: definition.hidden };
    let class = creation::from_class_file(thread, blueprint)?;
    check_supertypes(thread, class)?;
    events::choose_watched(class);

    let mirror = creation::make_mirror(thread, class)?;
    *made = mirror;
    if let Some(mirror) = mirror {
        known::CLASS_PROTECTION_DOMAIN.set(mirror, definition.protection_domain);
        known::CLASS_DATA.set(mirror, definition.class_data);
        if class.is_collectable() && definition.hidden.is_none_or(|hidden| hidden.strong) {
            loader.keep_alive(thread, mirror)?;
        }
        if let Some(host) = definition.hidden.and_then(|hidden| hidden.nest_host).filter(|host| host.is_collectable()) {
            class.keep_alive(thread, host.mirror())?;
        }
    }
    if definition.hidden.is_none() {
        match constraints::record(thread, loader, class)? {
            recorded if recorded == class => {}
            winner if definition.from_image => return Ok(winner),
            earlier => return Err(constraints::duplicate(thread, loader, earlier)),
        }
    }
    package.has_classes.store(true, Relaxed);
    vm().method_area.loaded.fetch_add(1, Relaxed);
    events::emit(thread, &Event::ClassLoaded { class, source: definition.source });
    std::hint::black_box(mirror);
    Ok(class)
}

fn check_name(thread: &Thread, loader: LoaderId, expected: &[u8], actual: &[u8]) -> JavaResult<()> {
    if expected != actual {
        let message = format_args!("{} (wrong name: {})", JavaStr::new(expected), JavaStr::new(actual));
        return Err(thread.throw(&known::NO_CLASS_DEF_FOUND_ERROR, message));
    }
    if actual.starts_with(b"java/") && !loader.is_privileged() {
        let message = format_args!("Prohibited package name: {}", dotted(loading::package_name(actual)));
        return Err(thread.throw(&known::SECURITY_EXCEPTION, message));
    }
    Ok(())
}

fn load_supertypes(
    thread: &Thread,
    loader: LoaderId,
    file: &ClassFile,
    name: &[u8],
) -> JavaResult<(Option<ClassId>, Vec<ClassId>)> {
    if thread.defining.borrow().iter().any(|(other, other_name)| *other == loader && **other_name == *name) {
        return Err(thread.throw(&known::CLASS_CIRCULARITY_ERROR, JavaStr::new(name)));
    }
    let load = |index: u16| {
        let name = file.pool().class_name(index).map_err(|error| thread.throw(&known::CLASS_FORMAT_ERROR, error))?;
        load_class(thread, loader, name.as_bytes())
    };
    let load_all = || {
        let interfaces = file.interfaces().map(load).collect::<JavaResult<Vec<ClassId>>>()?;
        Ok((file.super_class().map(load).transpose()?, interfaces))
    };
    thread.defining.borrow_mut().push((loader, name.into()));
    let loaded: JavaResult<(Option<ClassId>, Vec<ClassId>)> = load_all();
    thread.defining.borrow_mut().pop();
    let (superclass, interfaces) = loaded?;

    let name = || dotted(name);
    if let Some(other) = interfaces.iter().find(|other| !other.is_interface()) {
        let place = describe_place(*other);
        return Err(incompatible(
            thread,
            format!("class {} can not implement {other}, because it is not an interface ({place})", name()),
        ));
    }
    match superclass {
        Some(other) if other.is_interface() => {
            Err(incompatible(thread, format!("class {} has interface {other} as super class", name())))
        }
        Some(other) if other.flags.contains(ClassFlags::FINAL) => {
            Err(incompatible(thread, format!("class {} cannot inherit from final class {other}", name())))
        }
        _ => Ok((superclass, interfaces)),
    }
}

fn check_supertypes(thread: &Thread, class: ClassId) -> JavaResult<()> {
    for &parent in class.superclass.iter().chain(class.interfaces()) {
        check_permitted(thread, class, parent)?;
        access::check_supertype_access(thread, class, parent)?;
    }
    Ok(())
}

/// A sealed `parent` must list `class`, and be able to name it.
fn check_permitted(thread: &Thread, class: ClassId, parent: ClassId) -> JavaResult<()> {
    let Some(file) = parent.file().filter(|file| file.version().major >= 61) else { return Ok(()) };
    let Ok(Some(mut permitted)) = file.attributes().permitted_subclasses() else { return Ok(()) };
    let is_listed = permitted.any(|index| file.pool().class_name(index).is_ok_and(|name| name == class.name()));
    let is_visible = class.flags.contains(ClassFlags::PUBLIC) || parent.package == class.package;
    if is_listed && is_visible && parent.module() == class.module() {
        return Ok(());
    }
    Err(incompatible(thread, release::not_permitted(class, parent, is_listed)))
}

pub(super) fn incompatible(thread: &Thread, message: impl std::fmt::Display) -> Thrown {
    thread.throw(&known::INCOMPATIBLE_CLASS_CHANGE_ERROR, message)
}
