//! Finding a field or method by name and descriptor (JVMS §5.4.3.2 to §5.4.3.4).

use std::cmp::Reverse;

use classfile::{FieldType, JavaStr, MemberKind, MethodFlags};
use rustc_hash::FxHashSet;

use super::access::Member;
use super::constraints::{self, Reason};
use super::definition::incompatible;
use crate::method_area::{external_signature, signature_hash};
use crate::release::Release;
use crate::{Body, ClassId, FieldId, JavaResult, MethodId, MethodTraits, Thread, known, vm};

/// The field that `class` declares or inherits.
pub fn lookup_field(class: ClassId, name: &[u8], descriptor: &[u8]) -> Option<FieldId> {
    // Depth first, each class before its interfaces and those before its superclass.
    let mut pending = smallvec::SmallVec::<[ClassId; 8]>::from_slice(&[class]);
    let mut visited = FxHashSet::default();
    while let Some(class) = pending.pop() {
        if let Some(field) = class.declared_field(name, descriptor) {
            return Some(field);
        }
        if visited.insert(class) {
            pending.extend(class.superclass.into_iter().chain(class.interfaces().iter().rev().copied()));
        }
    }
    None
}

/// The method that `class` declares or inherits. A signature polymorphic one matches any descriptor.
pub fn lookup_method(class: ClassId, name: &[u8], descriptor: &[u8]) -> Option<MethodId> {
    let hash = signature_hash(name, descriptor);
    let declared = |class: ClassId| class.method_by_hash(hash, name, descriptor);
    let in_classes = if class.is_interface() {
        let of_object =
            || declared(class.superclass?).filter(|it| it.flags.contains(MethodFlags::PUBLIC) && !it.is_static());
        declared(class).or_else(of_object)
    } else {
        let polymorphic = |class: ClassId| {
            if !known::METHOD_HANDLE.is(class) && !known::VAR_HANDLE.is(class) {
                return None;
            }
            class.methods().find(|it| it.traits.contains(MethodTraits::POLYMORPHIC) && it.name().as_bytes() == name)
        };
        class.ancestry().find_map(declared).or_else(|| class.ancestry().find_map(polymorphic))
    };
    in_classes.or_else(|| {
        let candidates = maximally_specific(class, name, descriptor);
        let mut defaults = candidates.iter().filter(|method| method.body() != Body::Abstract);
        match (defaults.next(), defaults.next()) {
            (Some(&only), None) => Some(only),
            _ => candidates.first().copied(),
        }
    })
}

/// The methods of superinterfaces that no subinterface among them declares again (JVMS §5.4.3.3).
pub(super) fn maximally_specific(class: ClassId, name: &[u8], descriptor: &[u8]) -> Vec<MethodId> {
    let hash = signature_hash(name, descriptor);
    let declared = class.all_interfaces().filter_map(|interface| interface.method_by_hash(hash, name, descriptor));
    let mut methods: Vec<MethodId> = declared.filter(|method| method.slot().is_some()).collect();
    if methods.len() > 1 {
        // Lowest first, since an interface that is shadowed itself has nothing to add.
        let mut owners: Vec<ClassId> = methods.iter().map(|method| method.class).collect();
        owners.sort_unstable_by_key(|owner| Reverse(owner.levels));
        let mut shadowed = FxHashSet::default();
        for owner in owners {
            if !shadowed.contains(&owner) {
                shadowed.extend(owner.all_interfaces());
            }
        }
        methods.retain(|method| !shadowed.contains(&method.class));
    }
    methods
}

/// Field resolution. With no `accessor`, there are no access checks and no loading constraints.
pub fn find_field(
    thread: &Thread,
    accessor: Option<ClassId>,
    class: ClassId,
    name: &[u8],
    descriptor: &[u8],
) -> JavaResult<FieldId> {
    let field = lookup_field(class, name, descriptor);
    let missing = || thread.throw(&known::NO_SUCH_FIELD_ERROR, missing_field(class, name, descriptor));
    let field = field.ok_or_else(missing)?;
    let Some(accessor) = accessor else { return Ok(field) };
    let member = Member { owner: field.class, flags: MethodFlags::from(field.flags.bits()), referenced: class };
    if !member.is_accessible_to(thread, accessor)? {
        return Err(member.throw_inaccessible(thread, accessor, &format!("field {field}")));
    }
    constraints::impose(thread, descriptor, Reason::Field(accessor, field))?;
    Ok(field)
}

/// Method resolution, or interface method resolution if `kind` says so. With no `accessor`, there are no access checks
/// and no loading constraints.
pub fn find_method(
    thread: &Thread,
    accessor: Option<ClassId>,
    kind: MemberKind,
    class: ClassId,
    name: &[u8],
    descriptor: &[u8],
) -> JavaResult<MethodId> {
    match (kind == MemberKind::InterfaceMethod, class.is_interface()) {
        (true, false) => {
            return Err(incompatible(thread, format_args!("Found class {class}, but interface was expected")));
        }
        (false, true) => {
            return Err(incompatible(thread, format_args!("Found interface {class}, but class was expected")));
        }
        _ => {}
    }
    let method = lookup_method(class, name, descriptor).ok_or_else(|| {
        let signature = external_signature(format_args!("{class}.{}", JavaStr::new(name)), descriptor);
        thread.throw(&known::NO_SUCH_METHOD_ERROR, format_args!("'{signature}'"))
    })?;
    if method.is_constructor() && method.class != class {
        let signature = external_signature(method.name(), descriptor);
        return Err(thread.throw(&known::NO_SUCH_METHOD_ERROR, format_args!("{class}: method '{signature}' not found")));
    }
    let Some(accessor) = accessor else { return Ok(method) };
    // An array's `clone` is public, though it is `Object`'s protected method that runs.
    let flags = if class.is_array() && name == b"clone" { MethodFlags::PUBLIC } else { method.flags };
    let member = Member { owner: method.class, flags, referenced: class };
    if !member.is_accessible_to(thread, accessor)? {
        return Err(member.throw_inaccessible(thread, accessor, &format!("method '{}'", method.external_name())));
    }
    constraints::impose(thread, method.descriptor().as_bytes(), Reason::Method(accessor, method, kind))?;
    Ok(method)
}

/// The message of a `NoSuchFieldError`, as the release's HotSpot words it.
fn missing_field(class: ClassId, name: &[u8], descriptor: &[u8]) -> String {
    let name = JavaStr::new(name);
    match FieldType::parse(descriptor) {
        Some(field_type) if vm().release >= Release::Jdk21 => {
            format!("Class {class} does not have member field '{field_type} {name}'")
        }
        _ => name.to_string(),
    }
}
