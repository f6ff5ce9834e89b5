//! Redefining classes that are loaded, and may be running: checking the new class files, and making each the latest
//! [version](crate::Version).
//!
//! All that can fail comes first, so a refusal changes nothing. Then the compiler is kept idle and the world is stopped:
//!
//! 1. Compiled code that has read one of the methods is withdrawn, and its frames are told to leave.
//! 2. Each method hands its translations, and so its interpreted frames, to a retired copy.
//! 3. It gets the new version, from which its next call is translated.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use classfile::MethodFlags;
use classfile::attribute::Attributes;
use classfile::build::{ClassBuilder, MemberBuilder};
use classfile::{ClassFile, model};
use rustc_hash::FxHashSet;

use super::compatibility::{Matches, Pair, Refusal, compare_classes, match_methods};
use super::injection;
use super::verification;
use crate::arena::IdSlice;
use crate::method_area::{self, Later};
use crate::threads::StoppedWorld;
use crate::{Arena, ClassId, JavaResult, MethodId, Rooted, Thread, Version, VersionId, heap, known, tools, vm};
use crate::{Body, Method};

/// How often, a millisecond apart, it looks whether a call that has been lent an object has ended.
const MAX_ATTEMPTS: usize = 5000;

/// The attributes that reflection shows, and that a new version may change.
const REFLECTED: [&str; 8] = [
    "Signature",
    "Exceptions",
    "MethodParameters",
    "Record",
    "RuntimeVisibleAnnotations",
    "RuntimeVisibleParameterAnnotations",
    "RuntimeVisibleTypeAnnotations",
    "AnnotationDefault",
];

crate::known! {
    CLASS = "java/lang/Class" {
        field REDEFINED_COUNT: i32 = "classRedefinedCount";
    }
}

#[derive(Clone, Copy)]
pub struct Redefinition<'a> {
    pub class: ClassId,
    pub bytes: &'a [u8],
    /// What the next retransformation starts from, if that is not `bytes`.
    pub initial_bytes: Option<&'a [u8]>,
}

/// One that has passed the checks.
struct Accepted<'a> {
    request: Redefinition<'a>,
    file: ClassFile<'a>,
}

pub fn is_modifiable(class: ClassId) -> bool {
    class.file().is_some() && !class.is_hidden()
}

/// Redefines all of the classes, or none. It leaves no exception pending.
pub fn redefine(thread: &Thread, requests: &[Redefinition]) -> Result<(), Refusal> {
    let amend =
        |it: &Redefinition| injection::with_event_fields(&ClassFile::parse(it.bytes).ok()?, it.class.superclass);
    let amended: Vec<Option<Vec<u8>>> = requests.iter().map(amend).collect();
    let requests = requests
        .iter()
        .zip(&amended)
        .map(|(&it, bytes)| Redefinition { bytes: bytes.as_deref().unwrap_or(it.bytes), ..it });
    let outcome = check_and_install(thread, &Vec::from_iter(requests));
    let is_out_of_memory = thread.take_exception().is_some_and(|it| known::OUT_OF_MEMORY_ERROR.has_instance(&it));
    outcome.map_err(|refusal| if is_out_of_memory { Refusal::OutOfMemory } else { refusal })
}

/// Runs `action`, which must run no Java code, while no method changes.
pub fn without_redefinition<R>(thread: &Thread, action: impl FnOnce() -> R) -> R {
    let _alone = thread.lock(&vm().linker.redefining);
    action()
}

fn check_and_install(thread: &Thread, requests: &[Redefinition]) -> Result<(), Refusal> {
    let accepted: Vec<Accepted> = requests.iter().map(|&request| check(thread, request)).collect::<Result<_, _>>()?;
    for Redefinition { class, bytes, .. } in requests {
        vm().method_area.make_room(thread, 3 * bytes.len()).or(Err(Refusal::OutOfMemory))?;
        tools::note_changed_class(thread, *class);
        tools::let_modules_read_agents(thread).or(Err(Refusal::Unlinked))?;
    }

    // No Java code runs from here on.
    let _alone = thread.lock(&vm().linker.redefining);
    let mut versions: Vec<(VersionId, Rooted)> = Vec::new();
    for (number, accepted) in (1..).zip(&accepted) {
        // A class may be listed twice.
        let class = accepted.request.class;
        let earlier = versions.iter().map(|(version, _)| *version).rfind(|version| version.class == class);
        let replaced = earlier.or(class.latest()).ok_or(Refusal::Unmodifiable)?;
        versions.push(make_version(thread, accepted, replaced, method_area::epoch() + number)?);
    }
    tools::without_compiler(thread, || {
        for _ in 0..MAX_ATTEMPTS {
            if thread.stop_the_world(|world| try_to_install(world, &versions)) {
                return Ok(());
            }
            thread.blocking(|| std::thread::sleep(Duration::from_millis(1)));
        }
        Err(Refusal::Busy)
    })
}

fn check<'a>(thread: &Thread, request: Redefinition<'a>) -> Result<Accepted<'a>, Refusal> {
    let Redefinition { class, bytes, .. } = request;
    if !is_modifiable(class) {
        return Err(Refusal::Unmodifiable);
    }
    let (file, known) =
        verification::check_format(thread, bytes, Some(class.name().as_bytes()), true).map_err(|_| {
            let is_version = thread.catch(&known::UNSUPPORTED_CLASS_VERSION_ERROR).is_some();
            if is_version { Refusal::Version } else { Refusal::Format }
        })?;
    compare_classes(class.original().file(), &file)?;
    methods_after(class.latest().ok_or(Refusal::Unmodifiable)?, &file)?;
    class.link(thread).or(Err(Refusal::Unlinked))?;
    verification::verify(thread, class, &file, known).or(Err(Refusal::Verification))?;
    Ok(Accepted { request, file })
}

fn methods_after(replaced: VersionId, file: &ClassFile) -> Result<Matches, Refusal> {
    let is_present = |method: MethodId| replaced.method(method.index).is_some();
    match_methods(replaced.class.methods_with(replaced.added_methods()), is_present, file)
}

/// The methods that `replaced` has added, and those at `positions` in `file`.
fn add_methods(replaced: VersionId, file: &ClassFile, positions: &[u16]) -> Option<IdSlice<MethodId>> {
    let (class, earlier) = (replaced.class, replaced.added_methods());
    if positions.is_empty() {
        return Some(earlier);
    }
    let mut added = earlier.to_vec();
    for &position in positions {
        let declared = file.method(position.into())?;
        let [name, descriptor] =
            [declared.name().ok()?, declared.descriptor().ok()?].map(|text| class.arena.add_bytes(text.as_bytes()));
        let mut method = Method::new(&class.arena, class, declared.flags(), name, descriptor)?;
        method.index = (class.methods.len() + added.len()) as u16;
        added.push(class.arena.add(method));
    }
    Some(class.arena.add_all(added.into_iter()))
}

/// Gives the version with its anchor. If that is dropped, the version is freed.
fn make_version(
    thread: &Thread,
    Accepted { request, file }: &Accepted,
    replaced: VersionId,
    epoch: u32,
) -> Result<(VersionId, Rooted), Refusal> {
    let Matches { mut positions, additions } = methods_after(replaced, file)?;
    let added = add_methods(replaced, file, &additions).ok_or(Refusal::Format)?;
    positions.extend(additions.into_iter().map(Some));
    let reflected = reflected_file(replaced.reflected(), file, &positions).ok_or(Refusal::Format)?;
    let anchor = new_anchor(thread, request.class).or(Err(Refusal::OutOfMemory))?;
    let arena = Arena::create(true);
    let store = |bytes| ClassFile::parse(arena.add_bytes(bytes).for_arena()).expect("it has been parsed before");
    let later = Later::new(&anchor, arena.add_all(positions.into_iter()), added, store(&reflected));
    let version = Version::new(request.class, arena, store(request.bytes), request.initial_bytes);
    vm().method_area.unloading.lock().add_arena(arena, Some(anchor.unrooted()));
    Ok((arena.add(version.into_later(epoch, later)), anchor))
}

fn new_anchor(thread: &Thread, class: ClassId) -> JavaResult<Rooted> {
    heap::collect_array(thread, known::OBJECT.get(thread)?, [Some(class.mirror()), None], Ok)
}

/// The next [reflected file](Version::reflected): `earlier`, with what `new` says of the class and its members.
fn reflected_file(earlier: &ClassFile, new: &ClassFile, positions: &[Option<u16>]) -> Option<Vec<u8>> {
    fn describe<Flags>(mut member: MemberBuilder<Flags>, attributes: Attributes) {
        for name in REFLECTED {
            match typed(&attributes, name) {
                Some(attribute) => member.set(&attribute),
                None => member.remove_attribute(name),
            };
        }
    }
    let mut builder = ClassBuilder::edit(earlier);
    for name in REFLECTED {
        match typed(&new.attributes(), name) {
            Some(attribute) => builder.set(&attribute),
            None => builder.remove_attribute(name),
        };
    }
    for (index, field) in new.fields().enumerate() {
        describe(builder.field(index)?, field.attributes());
    }
    for (index, &position) in positions.iter().enumerate() {
        let Some(method) = position.and_then(|position| new.method(position.into())) else { continue };
        if index >= earlier.methods().len() {
            // Only its attributes are read. A deleted one may have its name, so it gets another.
            builder.add_method(MethodFlags::NATIVE, format!("added${index}").as_str(), "()V");
        }
        describe(builder.method(index)?, method.attributes());
    }
    builder.finish().ok()
}

fn typed(attributes: &Attributes, name: &str) -> Option<model::Attribute> {
    model::Attribute::read(&attributes.get(name)?).ok()?
}

/// Says false if a compiled frame has lent an object to code that is about to change, and may then keep it.
fn try_to_install(world: &StoppedWorld, versions: &[(VersionId, Rooted)]) -> bool {
    if let Some(compiler) = &vm().compiler {
        let methods: FxHashSet<MethodId> = versions.iter().flat_map(|(version, _)| version.class.methods()).collect();
        // Any code may have folded a final field.
        let affects_all = versions.iter().any(|(version, _)| version.reassigns_finals());
        let is_stale = |method| affects_all || methods.contains(&method);
        compiler.evict(world, &is_stale);
        if compiler.has_lent_objects(world, &is_stale) {
            return false;
        }
    }
    for (version, anchor) in versions {
        install(world, *version);
        known::CLASS_VERSION.set(&version.class.mirror(), anchor);
        vm().method_area.epoch.store(version.epoch, Relaxed);
    }
    // Reflection keeps what it has read of a class, its inherited members too, while this count stays the same.
    for &class in &vm().method_area.classes.lock().0 {
        if !class.is_unloaded() && versions.iter().any(|(version, _)| class.is_subtype_of(version.class)) {
            let mirror = class.mirror();
            REDEFINED_COUNT.set(&mirror, REDEFINED_COUNT.get(&mirror).wrapping_add(1));
        }
    }
    true
}

fn install(world: &StoppedWorld, new: VersionId) {
    let class = new.class;
    let old = class.latest().expect("it has been checked");
    let earlier: Vec<MethodId> = class.methods_with(old.added_methods()).collect();
    let copies = *old.retired.get_or_init(|| old.arena.add_all(earlier.iter().map(|method| method.retired_copy())));
    for method in class.methods_with(new.added_methods()) {
        method.version.set(new);
    }
    for (method, retired) in earlier.into_iter().zip(copies.ids()) {
        vm().interpreter.retire(world, method, retired);
        method.structured_locks.store(0, Relaxed);
        method.countdown.store(0, Relaxed);
        let is_deleted = method.declaration().is_none();
        let is_changed = if is_deleted != retired.is_deleted() {
            method.body.set(if is_deleted { Body::Abstract } else { Body::declared_by(method.flags) });
            true
        } else {
            let codes = retired.code().zip(method.code());
            codes.is_some_and(|(before, after)| !Pair(old.file(), new.file()).is_same_code(&before, &after))
        };
        if is_changed {
            method.changed_in.store(new.epoch, Relaxed);
        }
    }
    class.latest.set(new);
    vm().method_area.former_versions.lock().add(old, new.epoch);
}
