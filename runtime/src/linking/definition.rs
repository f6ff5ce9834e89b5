//! Deriving a class from a class file (JVMS §5.3.5): from the bytes to its entry in its loader.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use classfile::ClassFile;

use super::admission::{Admitted, admit};
use super::creation::{self, Blueprint};
use super::{constraints, injection, package_access, verification};
use crate::arena::IdSlice;
use crate::events::{self, Event};
use crate::tools::Needs;
use crate::tools::{self, Notice, Transformed};
use crate::{Arena, ArenaId, ClassId, JavaResult, LoaderId, Object, Thread, Thrown, Unrooted, known, vm};

/// What a loader says about the class that it defines.
#[derive(Clone, Copy, Default)]
pub struct Definition<'a> {
    /// The internal name that the class must have. A hidden class takes this name, whatever its file says.
    pub name: Option<&'a [u8]>,
    pub source: Option<&'a str>,
    pub protection_domain: Option<&'a Object>,
    /// What `MethodHandles.classData` gives.
    pub class_data: Option<&'a Object>,
    pub hidden: Option<Hidden>,
    /// Whether the VM itself has read it, for the boot loader. Threads may race to do so, and one wins.
    pub may_race: bool,
    /// Whether it is from the JDK's image, and so needs no checks.
    pub is_of_jdk: bool,
    /// What a retransformation starts from, if agents have made the bytes of something else.
    pub initial_bytes: Option<&'a [u8]>,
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

/// `ClassLoader.defineClass`. The class is [pinned](crate::Class::pin).
pub fn define_class(thread: &Thread, loader: LoaderId, bytes: &[u8], definition: Definition) -> JavaResult<ClassId> {
    // Each supertype is a level of recursion.
    thread.check_native_stack()?;
    if !tools::needs(Needs::CLASS_FILES) {
        return define_as_given(thread, loader, bytes, definition);
    }
    let class = match tools::transform(thread, loader, &definition, bytes) {
        None => define_as_given(thread, loader, bytes, definition)?,
        Some(Transformed { bytes, initial_bytes }) => {
            let definition = Definition { is_of_jdk: false, initial_bytes: initial_bytes.as_deref(), ..definition };
            let class = define_as_given(thread, loader, &bytes, definition)?;
            tools::note_changed_class(thread, class);
            class
        }
    };
    // That is Java code, which may need a class whose supertype this is.
    if thread.defining.borrow().is_empty() {
        tools::let_modules_read_agents(thread)?;
    }
    Ok(class)
}

fn define_as_given(thread: &Thread, loader: LoaderId, bytes: &[u8], definition: Definition) -> JavaResult<ClassId> {
    let started = thread.defining.borrow().is_empty().then(Instant::now);
    let defined = store_and_derive(thread, loader, bytes, definition);
    if let Some(started) = started {
        vm().method_area.defining_nanos.fetch_add(started.elapsed().as_nanos() as u64, Relaxed);
    }
    defined
}

fn store_and_derive(thread: &Thread, loader: LoaderId, bytes: &[u8], definition: Definition) -> JavaResult<ClassId> {
    if definition.is_of_jdk {
        let stored = Stored::of_jdk(thread, loader, definition.name.unwrap_or_default(), bytes)?;
        let admitted = admit(thread, loader, &stored.file, &definition)?;
        return derive(thread, loader, stored, admitted, definition, &mut None);
    }
    let opened = injection::with_open_setter(definition.name.filter(|_| loader.is_boot()), bytes);
    let bytes = opened.as_deref().unwrap_or(bytes);
    let is_trusted = loader.is_boot() && !definition.may_race;
    let (file, known) = verification::check_format(thread, bytes, definition.name, !is_trusted)?;
    let admitted = admit(thread, loader, &file, &definition)?;
    let amended = injection::with_event_fields(&file, admitted.superclass);
    let bytes = amended.as_deref().unwrap_or(bytes);
    vm().method_area.make_room(thread, bytes.len())?;
    let class = if definition.hidden.is_none_or(|hidden| hidden.strong) {
        derive(thread, loader, Stored::new(thread, loader.arena, bytes)?, admitted, definition, &mut None)?
    } else {
        derive_in_own_arena(thread, loader, bytes, admitted, definition)?
    };
    // The winner of a race has a file of its own.
    if let Some(known) = known.filter(|_| amended.is_none() && !definition.may_race) {
        class.known_file.get_or_init(|| known);
    }
    Ok(class)
}

fn derive_in_own_arena(
    thread: &Thread,
    loader: LoaderId,
    bytes: &[u8],
    admitted: Admitted,
    definition: Definition,
) -> JavaResult<ClassId> {
    let arena = Arena::create(true);
    let mut mirror = None;
    let stored = Stored::new(thread, arena, bytes);
    let defined = stored.and_then(|stored| derive(thread, loader, stored, admitted, definition, &mut mirror));
    vm().method_area.unloading.lock().add_arena(arena, mirror);
    defined
}

/// A class file in the arena of its class.
pub(super) struct Stored {
    arena: ArenaId,
    bytes: IdSlice<u8>,
    pub(super) file: ClassFile<'static>,
}

impl Stored {
    pub(super) fn of_jdk(thread: &Thread, loader: LoaderId, name: &[u8], bytes: &[u8]) -> JavaResult<Stored> {
        let opened = injection::with_open_setter(Some(name), bytes);
        Stored::parse(thread, loader.arena, vm().method_area.files_of_jdk.add_bytes(opened.as_deref().unwrap_or(bytes)))
    }

    fn new(thread: &Thread, arena: ArenaId, bytes: &[u8]) -> JavaResult<Stored> {
        Stored::parse(thread, arena, arena.add_bytes(bytes))
    }

    fn parse(thread: &Thread, arena: ArenaId, bytes: IdSlice<u8>) -> JavaResult<Stored> {
        let file = ClassFile::parse(bytes.for_arena()).map_err(|error| malformed(thread, error))?;
        Ok(Stored { arena, bytes, file })
    }
}

fn malformed(thread: &Thread, error: classfile::Error) -> Thrown {
    thread.throw(&known::CLASS_FORMAT_ERROR, error)
}

/// `made` gets the class's mirror, which may exist although a later step fails.
fn derive(
    thread: &Thread,
    loader: LoaderId,
    stored: Stored,
    admitted: Admitted,
    definition: Definition,
    made: &mut Option<Unrooted>,
) -> JavaResult<ClassId> {
    publish(thread, create(thread, loader, stored, admitted, &definition)?, definition, made)
}

/// Makes the class's records, of which nothing knows yet.
pub(super) fn create(
    thread: &Thread,
    loader: LoaderId,
    Stored { arena, bytes, file }: Stored,
    Admitted { package, superclass, interfaces, levels }: Admitted,
    definition: &Definition,
) -> JavaResult<ClassId> {
    let name = definition.name.unwrap_or(file.name().map_err(|error| malformed(thread, error))?.as_bytes());
    let Definition { hidden, initial_bytes, .. } = *definition;
    let blueprint =
        Blueprint { loader, arena, package, name, bytes, file, superclass, interfaces, levels, hidden, initial_bytes };
    creation::from_class_file(thread, blueprint)
}

/// Gives the class its mirror, which `made` gets too, and enters it in its loader's table.
pub(super) fn publish(
    thread: &Thread,
    class: ClassId,
    definition: Definition,
    made: &mut Option<Unrooted>,
) -> JavaResult<ClassId> {
    let loader = class.loader;
    events::choose_watched(class);

    let mirror = creation::make_mirror(thread, class)?;
    if let Some(mirror) = &mirror {
        class.pin();
        *made = Some(mirror.unrooted());
        known::CLASS_PROTECTION_DOMAIN.set(mirror, definition.protection_domain);
        known::CLASS_DATA.set(mirror, definition.class_data);
        if class.is_collectable() && definition.hidden.is_none_or(|hidden| hidden.strong) {
            loader.keep_alive(thread, mirror)?;
        }
        if let Some(host) = definition.hidden.and_then(|hidden| hidden.nest_host).filter(|host| host.is_collectable()) {
            class.keep_alive(thread, &host.mirror())?;
        }
    }
    if definition.hidden.is_none() {
        match constraints::record(thread, loader, class)? {
            recorded if recorded == class => {}
            winner if definition.may_race => return Ok(winner),
            earlier => return Err(constraints::duplicate(thread, loader, earlier)),
        }
    }
    for &parent in class.superclass.iter().chain(class.interfaces()) {
        package_access::approve(class, parent);
    }
    class.package.has_classes.store(true, Relaxed);
    vm().method_area.loaded.fetch_add(1, Relaxed);
    vm().method_area.classes.lock().0.push(class);
    events::emit(thread, &Event::ClassLoaded { class, source: definition.source });
    tools::notify(thread, || Notice::ClassLoaded(class));
    Ok(class)
}

pub(super) fn incompatible(thread: &Thread, message: impl std::fmt::Display) -> Thrown {
    thread.throw(&known::INCOMPATIBLE_CLASS_CHANGE_ERROR, message)
}
