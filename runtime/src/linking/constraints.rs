//! Loading constraints (JVMS §5.3.4): two loaders whose classes share a field or method agree on the classes in its type.

use classfile::{FieldType, MethodDescriptor};
use rustc_hash::FxHashMap;

use crate::method_area::dotted;
use crate::{ClassId, JavaResult, LoaderId, Thread, Thrown, known, vm};

/// For each name, the sets of loaders to which it must mean one class.
#[derive(Default)]
pub(super) struct Constraints(FxHashMap<Box<[u8]>, Vec<Vec<LoaderId>>>);

fn meaning(loaders: &[LoaderId], name: &[u8]) -> Option<ClassId> {
    loaders.iter().find_map(|loader| loader.find_loaded(name))
}

impl Constraints {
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
    let set = constraints.0.get(name).and_then(|sets| sets.iter().find(|set| set.contains(&loader)));
    let Some(other) = set.and_then(|set| meaning(set, name)).filter(|&other| other != class) else {
        loader.classes.write().insert(name.into(), class);
        return Ok(class);
    };
    drop(constraints);
    let (this, that) = (loader.name_and_id(), other.loader.name_and_id());
    Err(thread.throw(
        &known::LINKAGE_ERROR,
        format_args!(
            "loader constraint violation: loader {this} wants to load class {class}. A different class with the same \
             name was previously loaded by {that}."
        ),
    ))
}

pub(super) fn duplicate(thread: &Thread, loader: LoaderId, class: ClassId) -> Thrown {
    let (name, module) = (loader.name_and_id(), class.module());
    let sort = if class.is_interface() { "interface" } else { "class" };
    thread.throw(
        &known::LINKAGE_ERROR,
        format_args!(
            "loader {name} attempted duplicate {sort} definition for {class}. ({class} is in {module} of loader {name})"
        ),
    )
}

/// Makes the loaders of two classes agree on each class in a field or method descriptor. `activity` completes "when…".
pub(super) fn impose(
    thread: &Thread,
    descriptor: &[u8],
    [user, owner]: [ClassId; 2],
    activity: impl FnOnce() -> String,
) -> JavaResult<()> {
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
    let (activity, name) = (activity(), dotted(name));
    let (first, second) = (user.loader.name_and_id(), owner.loader.name_and_id());
    Err(thread.throw(
        &known::LINKAGE_ERROR,
        format_args!(
            "loader constraint violation: when {activity} the class loader {first} of the current class, {user}, and the \
             class loader {second} for the defining class, {owner}, have different Class objects for the type {name} \
             used in the signature"
        ),
    ))
}

fn element_name<'a>(field_type: FieldType<'a>) -> Option<&'a [u8]> {
    match field_type.component() {
        Some(component) => element_name(component),
        None => field_type.class_name().map(|name| name.as_bytes()),
    }
}
