//! Virtual method tables: which slot each method has, and which slots it takes over (JVMS §5.4.5).
//!
//! Only methods of classes have slots. A call that resolves to a method of an interface goes through that interface's
//! table, whatever its instruction.

use classfile::{ClassFlags, MethodFlags};

use super::creation::Blueprint;
use crate::method_area::PackageId;
use crate::{ClassId, Method, MethodId};

pub(super) struct Plan {
    pub length: usize,
    /// A slot, and the position of the declared method that goes in it.
    entries: Vec<(u32, usize)>,
}

pub(super) fn is_virtual(method: &Method) -> bool {
    !method.is_static() && !method.is_private() && !method.is_constructor()
}

fn is_inherited_everywhere(method: &Method) -> bool {
    method.flags.intersects(MethodFlags::PUBLIC | MethodFlags::PROTECTED)
}

pub(super) fn can_override(package: PackageId, overridden: MethodId) -> bool {
    is_inherited_everywhere(&overridden) || overridden.class.package == package
}

/// Gives a slot to each of `methods` that needs one.
pub(super) fn plan(blueprint: &Blueprint, methods: &mut [Method]) -> Plan {
    let ancestors = || blueprint.superclass.into_iter().flat_map(|superclass| superclass.ancestry());
    let flags = blueprint.file.flags();
    let mut plan =
        Plan { length: ancestors().next().map_or(0, |superclass| superclass.vtable.len()), entries: Vec::new() };
    for (position, method) in methods.iter_mut().enumerate().filter(|(_, method)| is_virtual(method)) {
        if flags.contains(ClassFlags::INTERFACE) {
            method.slot = position as u32;
            *method.overridden.get_mut() = true;
            continue;
        }
        let mut own_slot = None;
        let mut last_slot = None;
        for other in ancestors().filter_map(|ancestor| ancestor.namesake(method)).filter(|other| is_virtual(other)) {
            // Overriding is transitive: it is enough to override any method that has held the slot.
            let Some(slot) = other.slot().filter(|&slot| last_slot.replace(slot) != Some(slot)) else { continue };
            let holders = || ancestors().map_while(|ancestor| ancestor.virtual_method(slot));
            if !holders().any(|holder| can_override(blueprint.package, holder)) {
                continue;
            }
            plan.entries.push((slot, position));
            // A method with less access than the slot's other holders is not overridden by all that overrides them.
            if is_inherited_everywhere(method) || !holders().any(|holder| is_inherited_everywhere(&holder)) {
                own_slot.get_or_insert(slot);
            }
        }
        if own_slot.is_none() && !flags.contains(ClassFlags::FINAL) && !method.flags.contains(MethodFlags::FINAL) {
            own_slot = Some(plan.length as u32);
            plan.entries.push((plan.length as u32, position));
            plan.length += 1;
        }
        method.slot = own_slot.unwrap_or(method.slot);
    }
    plan
}

impl Plan {
    pub(super) fn fill(&self, class: ClassId) {
        inherit(class);
        for &(slot, position) in &self.entries {
            class.vtable[slot as usize].set(class.methods.id(position));
        }
    }
}

/// Copies the superclass's table into the start of the class's own.
pub(super) fn inherit(class: ClassId) {
    let Some(superclass) = class.superclass else { return };
    for (entry, method) in class.vtable.iter().zip(superclass.vtable.iter().filter_map(|entry| entry.get())) {
        entry.set(method);
    }
}

/// Each method that the class has put in one of its superclass's slots, with the method that was there.
pub(super) fn overrides(class: &ClassId) -> impl Iterator<Item = (MethodId, MethodId)> {
    (0..)
        .map_while(|slot| class.virtual_method(slot).zip(class.superclass?.virtual_method(slot)))
        .filter(|(new, old)| new != old)
}
