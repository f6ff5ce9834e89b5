//! Loading constraints (JVMS §5.3.4): two loaders whose classes share a field or method agree on the classes in its type.

use classfile::{ClassFlags, FieldType, MemberKind, MethodDescriptor};
use rustc_hash::FxHashMap;

use crate::method_area::{describe_place, dotted};
use crate::{
    ClassId, FieldId, HoldsIds, JavaResult, LoaderId, MethodId, Thread, Thrown, UnloadedRecords, known, strings, vm,
};

/// For each name, the sets of loaders to which it must mean one class.
#[derive(Default)]
pub(super) struct Constraints(FxHashMap<Box<[u8]>, Vec<Vec<LoaderId>>>);

fn meaning(loaders: &[LoaderId], name: &[u8]) -> Option<ClassId> {
    loaders.iter().find_map(|loader| loader.find_loaded(name))
}

// SAFETY: it holds only names and loaders.
unsafe impl HoldsIds for Constraints {
    fn forget(&mut self, unloaded: &UnloadedRecords) {
        self.0.retain(|_, sets| {
            for set in sets.iter_mut() {
                set.retain(|&loader| !unloaded.has(loader));
            }
            sets.retain(|set| set.len() > 1);
            !sets.is_empty()
        });
    }
}

impl Constraints {
    /// The class that the constraints on `loader` require `name` to mean, if they have come to require one.
    fn required(&self, loader: LoaderId, name: &[u8]) -> Option<ClassId> {
        meaning(self.0.get(name)?.iter().find(|set| set.contains(&loader))?, name)
    }

    fn add(&mut self, name: &[u8], pair: [LoaderId; 2]) -> bool {
        let sets = self.0.entry(name.into()).or_default();
        let [first, second] = pair.map(|loader| {
            sets.iter().position(|set| set.contains(&loader)).unwrap_or_else(|| {
                sets.push(vec![loader]);
                sets.len() - 1
            })
        });
        if first == second {
            return true;
        }
        let agree =
            meaning(&sets[first], name).zip(meaning(&sets[second], name)).is_none_or(|(one, other)| one == other);
        if agree {
            let merged = sets.swap_remove(first.max(second));
            sets[first.min(second)].extend(merged);
        }
        agree
    }
}

/// Records `loader` as an initiating loader of `class`, unless the name already means a class to it. Returns what the
/// name now means.
pub(super) fn record(thread: &Thread, loader: LoaderId, class: ClassId) -> JavaResult<ClassId> {
    let name = class.name().as_bytes();
    let constraints = vm().linker.constraints.lock();
    if let Some(earlier) = loader.find_loaded(name) {
        return Ok(earlier);
    }
    let Some(other) = constraints.required(loader, name).filter(|&other| other != class) else {
        loader.classes.write().insert(name.into(), class);
        return Ok(class);
    };
    drop(constraints);
    Err(violation(thread, loader, class.flags, other))
}

/// Throws what [`record`] would for `class`.
pub(super) fn check_constraints(thread: &Thread, loader: LoaderId, class: ClassId) -> JavaResult<()> {
    let required = vm().linker.constraints.lock().required(loader, class.name().as_bytes());
    match required {
        Some(other) if other != class => Err(violation(thread, loader, class.flags, other)),
        _ => Ok(()),
    }
}

/// Throws if `name` means a class to `loader`, or is bound to, so that no new class with these `flags` can have it.
pub(super) fn check_name_is_free(thread: &Thread, loader: LoaderId, name: &[u8], flags: ClassFlags) -> JavaResult<()> {
    let constraints = vm().linker.constraints.lock();
    let earlier = loader.find_loaded(name);
    let required = constraints.required(loader, name);
    drop(constraints);
    match (earlier, required) {
        (Some(earlier), _) => Err(duplicate(thread, loader, earlier)),
        (None, Some(other)) => Err(violation(thread, loader, flags, other)),
        (None, None) => Ok(()),
    }
}

/// `loader` wants a class with these `flags` for the name of `other`.
fn violation(thread: &Thread, loader: LoaderId, flags: ClassFlags, other: ClassId) -> Thrown {
    let this = loader.name_and_id();
    let that = other.loader.name_and_id();
    let origin = origin(other);
    let other_sort = sort(other.flags);
    let sort = sort(flags);
    thread.throw(
        &known::LINKAGE_ERROR,
        format_args!(
            "loader constraint violation: loader {this} wants to load {sort} {other}. A different {other_sort} with \
             the same name was previously loaded by {that}. ({origin})"
        ),
    )
}

pub(super) fn duplicate(thread: &Thread, loader: LoaderId, class: ClassId) -> Thrown {
    let name = loader.name_and_id();
    let sort = sort(class.flags);
    let origin = origin(class);
    let message = format_args!("loader {name} attempted duplicate {sort} definition for {class}. ({origin})");
    thread.throw(&known::LINKAGE_ERROR, message)
}

/// What HotSpot's messages call a class.
pub(super) fn sort(flags: ClassFlags) -> &'static str {
    match (flags.contains(ClassFlags::INTERFACE), flags.contains(ClassFlags::ABSTRACT)) {
        (true, _) => "interface",
        (false, true) => "abstract class",
        (false, false) => "class",
    }
}

/// Where a class comes from, with the parent of its loader if the program made that loader.
fn origin(class: ClassId) -> String {
    let mut text = describe_place(class);
    if !class.loader.is_permanent()
        && let Some(loader) = class.loader.object()
    {
        let name = known::LOADER_PARENT.get(&loader).and_then(|parent| known::LOADER_NAME_AND_ID.get(&parent));
        text += ", parent loader ";
        text += &name.as_deref().map_or("'bootstrap'".to_owned(), strings::to_rust);
    }
    text
}

/// Why the loaders of two classes must agree.
#[derive(Clone, Copy)]
pub(super) enum Reason {
    /// A class uses a field.
    Field(ClassId, FieldId),
    /// A class uses a method, through a reference of this kind.
    Method(ClassId, MethodId, MemberKind),
    /// In a class, one method overrides or implements another.
    Override { class: ClassId, new: MethodId, old: MethodId },
}

impl Reason {
    fn classes(self) -> [ClassId; 2] {
        match self {
            Self::Field(user, field) => [user, field.class],
            Self::Method(user, method, _) => [user, method.class],
            Self::Override { new, old, .. } if old.class.is_interface() => [old.class, new.class],
            Self::Override { new, old, .. } => [new.class, old.class],
        }
    }

    /// HotSpot's message for a disagreement on the class `name`.
    fn violation(self, name: &str) -> String {
        let [first, second] = self.classes();
        let [one, other] = [first, second].map(|class| format!("the class loader {}", class.loader.name_and_id()));
        let sort = sort(second.flags);
        let places = format_args!("({}; {})", origin(first), origin(second));
        let ending = format_args!("have different Class objects for the type {name} used in the signature {places}");
        match self {
            Self::Field(_, field) => format!(
                ": when resolving field \"{}\" of type {name}, {one} of the current class, {first}, and {other} for the \
                 field's defining {sort}, {second}, have different Class objects for type {name} {places}",
                field.name()
            ),
            Self::Method(_, method, kind) => format!(
                ": when resolving {}method '{}' {one} of the current class, {first}, and {other} for the method's \
                 defining class, {second}, {ending}",
                if kind == MemberKind::InterfaceMethod { "interface " } else { "" },
                method.external_name()
            ),
            Self::Override { class, old, .. } if old.class.is_interface() => format!(
                " in interface itable initialization for class {class}: when selecting method '{}' {one} for super \
                 interface {first}, and {other} of the selected method's {sort}, {second} {ending}",
                old.external_name()
            ),
            Self::Override { class, new, .. } => format!(
                " for class {class}: when selecting overriding method '{}' {one} of the selected method's type {first}, \
                 and {other} for its super type {second} {ending}",
                new.external_name()
            ),
        }
    }
}

/// Makes the loaders of two classes agree on each class in a field or method descriptor.
pub(super) fn impose(thread: &Thread, descriptor: &[u8], reason: Reason) -> JavaResult<()> {
    let [user, owner] = reason.classes();
    if user.loader == owner.loader {
        return Ok(());
    }
    let method = MethodDescriptor::parse(descriptor);
    let types = method.iter().flat_map(|method| method.parameters().chain(method.result()));
    let broken = (types.chain(FieldType::parse(descriptor)).filter_map(element_name))
        // Only the JDK's own loaders may define a class in `java.`, so such a name means one class to all.
        .filter(|name| !name.starts_with(b"java/"))
        .find(|name| !vm().linker.constraints.lock().add(name, [user.loader, owner.loader]));
    let Some(name) = broken else { return Ok(()) };
    let message = format_args!("loader constraint violation{}", reason.violation(&dotted(name)));
    Err(thread.throw(&known::LINKAGE_ERROR, message))
}

fn element_name<'a>(field_type: FieldType<'a>) -> Option<&'a [u8]> {
    match field_type.component() {
        Some(component) => element_name(component),
        None => field_type.class_name().map(|name| name.as_bytes()),
    }
}
