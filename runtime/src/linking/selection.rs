//! Selecting the method that a call runs, from the resolved method and the receiver's class (JVMS §5.4.6).

use classfile::MethodFlags;

use super::constraints;
use super::definition::incompatible;
use super::lookup::maximally_specific;
use crate::method_area::external_signature;
use crate::{Body, ClassId, JavaResult, MethodId, Thread, Thrown, known};

/// The method that a virtual or interface call of `resolved` runs on an instance of `class`. It is never abstract.
#[inline]
pub fn select(thread: &Thread, class: ClassId, resolved: MethodId) -> JavaResult<MethodId> {
    let tabled = match resolved.slot() {
        None => Some(resolved),
        Some(_) if resolved.class.is_interface() => class.interface_method(resolved),
        Some(slot) => class.virtual_method(slot),
    };
    tabled.filter(|method| method.body() != Body::Abstract).map_or_else(|| select_slowly(thread, class, resolved), Ok)
}

/// The check that `invokeinterface` makes, since the verifier does not.
#[inline]
pub fn check_receiver(thread: &Thread, class: ClassId, interface: ClassId) -> JavaResult<()> {
    if class.is_subtype_of(interface) {
        return Ok(());
    }
    Err(incompatible(thread, format_args!("Class {class} does not implement the requested interface {interface}")))
}

/// The check that an `invokespecial` in `interface` makes, since the verifier lets any class pass for an interface.
#[inline]
pub fn check_special_receiver(thread: &Thread, class: ClassId, interface: ClassId) -> JavaResult<()> {
    if class.is_subtype_of(interface) {
        return Ok(());
    }
    let message =
        format_args!("Receiver class {class} must be the current class or a subtype of interface {interface}");
    Err(thread.throw(&known::ILLEGAL_ACCESS_ERROR, message))
}

#[cold]
fn select_slowly(thread: &Thread, class: ClassId, resolved: MethodId) -> JavaResult<MethodId> {
    check_receiver(thread, class, resolved.class)?;
    if !resolved.class.is_interface() {
        return Err(throw_abstract(
            thread,
            class,
            resolved,
            resolved.slot().and_then(|slot| class.virtual_method(slot)),
        ));
    }
    let method =
        implementation(class, resolved).map_err(|defaults| throw_unselected(thread, class, resolved, &defaults))?;
    if !method.flags.contains(MethodFlags::PUBLIC) {
        return Err(thread.throw(&known::ILLEGAL_ACCESS_ERROR, format_args!("'{}'", method.external_name())));
    }
    if method.body() == Body::Abstract {
        return Err(throw_abstract(thread, class, resolved, Some(method)));
    }
    if let Some(entry) = class.itable_entry(resolved) {
        entry.set(method);
    }
    Ok(method)
}

/// What implements an interface's method in `class`. The error holds the default methods: none, or several.
pub(super) fn implementation(class: ClassId, resolved: MethodId) -> Result<MethodId, Vec<MethodId>> {
    let mut declared = class.ancestry().filter_map(|ancestor| ancestor.namesake(&resolved));
    declared
        .find(|method| !method.is_static() && !method.is_private())
        .map_or_else(|| default_method(class, resolved), Ok)
}

pub(super) fn default_method(class: ClassId, resolved: MethodId) -> Result<MethodId, Vec<MethodId>> {
    let mut defaults = maximally_specific(class, resolved.name().as_bytes(), resolved.descriptor().as_bytes());
    defaults.retain(|method| method.body() != Body::Abstract);
    if let [method] = defaults[..] { Ok(method) } else { Err(defaults) }
}

pub(super) fn throw_unselected(thread: &Thread, class: ClassId, resolved: MethodId, defaults: &[MethodId]) -> Thrown {
    if defaults.is_empty() {
        return throw_abstract(thread, class, resolved, None);
    }
    let names: Vec<String> =
        defaults.iter().map(|method| format!("{}.{}", method.class.name(), method.name())).collect();
    incompatible(thread, format_args!("Conflicting default methods: {}", names.join(" ")))
}

fn throw_abstract(thread: &Thread, class: ClassId, resolved: MethodId, selected: Option<MethodId>) -> Thrown {
    let owner = resolved.class;
    let sort = constraints::sort(owner.flags);
    let modifier = |method: MethodId| if method.body() == Body::Abstract { "abstract " } else { "" };
    let selected = selected.filter(|&selected| selected != resolved);
    let selected = selected.map(|it| format!(" Selected method is '{}{}'.", modifier(it), it.external_name()));
    let modifier = modifier(resolved);
    let selected = selected.unwrap_or_default();
    let signature = external_signature(resolved.name(), resolved.descriptor().as_bytes());
    thread.throw(
        &known::ABSTRACT_METHOD_ERROR,
        format_args!(
            "Receiver class {class} does not define or inherit an implementation of the resolved method \
             '{modifier}{signature}' of {sort} {owner}.{selected}"
        ),
    )
}
