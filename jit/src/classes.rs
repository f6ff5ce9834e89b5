//! Questions about classes whose answers never change, so that code may rely on them with no guard.

use classfile::{ClassFlags, FieldType};
use runtime::{ClassId, FieldId, Id, known};

/// The class with an id that the graph has got from a [`ClassId`], or has compared with one.
pub fn class_with_id(bits: u32) -> Option<ClassId> {
    // SAFETY: the nodes that give classes give nothing else, and those last as long as the compilation.
    unsafe { Id::from_bits(bits) }
}

pub fn class_class() -> ClassId {
    known::CLASS.if_loaded().expect("the VM has booted")
}

pub fn is_object_class(class: ClassId) -> bool {
    known::OBJECT.is(class)
}

/// Whether every instance of `class` is of just that class, whatever is loaded later.
pub fn has_no_subtypes(class: ClassId) -> bool {
    let element = class.element_class();
    element.is_primitive() || element.flags.contains(ClassFlags::FINAL)
}

/// Whether no object can be an instance of both.
pub fn are_disjoint(first: ClassId, second: ClassId) -> bool {
    let is_open = |class: ClassId| class.element_class().is_interface();
    let are_related = first.is_subtype_of(second) || second.is_subtype_of(first);
    !are_related && (has_no_subtypes(first) || has_no_subtypes(second) || !is_open(first) && !is_open(second))
}

/// The class that a descriptor in `user` names, if it is loaded and the verifier enforces it, as it does no interface.
pub fn declared_class(user: ClassId, declared: FieldType) -> Option<ClassId> {
    let class = match declared {
        FieldType::Primitive(primitive) => runtime::method_area::primitive_class(primitive.into()),
        FieldType::Object(name) => user.loader.find_loaded(name.as_bytes())?,
        FieldType::Array(_) => declared_class(user, declared.component()?)?.existing_array_class()?,
    };
    if class.is_interface() { None } else { Some(class) }
}

/// The fields of an instance, in the order in which a virtual object lists them.
pub fn instance_fields(class: ClassId) -> impl Iterator<Item = FieldId> {
    class.ancestry().flat_map(|class| class.all_fields()).filter(|field| !field.is_static())
}
