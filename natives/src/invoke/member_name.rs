//! Filling in a `MemberName`, the JDK's direct reference to a field or method.
//!
//! Invariant: the injected `vmTarget` is zero, or the id of a field if the flags say "field" and of a method otherwise.

use classfile::{HandleKind, MethodFlags};
use runtime::linking::member_name_target;
use runtime::{
    ClassId, FieldId, JavaResult, Kind, KnownField, MethodId, MethodTraits, Object, Reference, Rooted, Thread,
};
use runtime::{boxing, heap, known, strings};

use crate::reflection::members;

known! {
    pub(super) MEMBER_NAME = "java/lang/invoke/MemberName" {
        field CLASS: Reference = "clazz";
        field NAME: Reference = "name";
        field TYPE: Reference = "type";
        field FLAGS: i32 = "flags";
    }
}

/// The flags beside the member's modifiers.
const IS_METHOD: i32 = 0x1_0000;
const IS_CONSTRUCTOR: i32 = 0x2_0000;
const IS_FIELD: i32 = 0x4_0000;
const CALLER_SENSITIVE: i32 = 0x10_0000;
const TRUSTED_FINAL: i32 = 0x20_0000;
const KIND_SHIFT: u32 = 24;

pub(super) fn handle_kind(member: &Object) -> Option<HandleKind> {
    HandleKind::from_code((FLAGS.get(member) >> KIND_SHIFT & 0xf) as u8)
}

pub(super) fn is_field(member: &Object) -> bool {
    FLAGS.get(member) & IS_FIELD != 0
}

/// The method or constructor that `member` has been resolved to.
pub(crate) fn method(member: &Object) -> Option<MethodId> {
    if is_field(member) { None } else { member_name_target(member) }
}

pub(super) fn field(thread: &Thread, member: &Object) -> JavaResult<FieldId> {
    let bits = if is_field(member) { known::MEMBER_NAME_TARGET.get(member) as u32 } else { 0 };
    // SAFETY: by the module's invariant.
    let field = unsafe { FieldId::from_bits(bits) }.inspect(|field| _ = field.class.pin());
    field.ok_or_else(|| thread.throw(&known::INTERNAL_ERROR, "a field is not resolved"))
}

fn set(member: &Object, class: ClassId, kind: HandleKind, flags: i32, target: u32) {
    CLASS.set(member, Some(class.mirror()));
    FLAGS.set(member, flags | (kind as i32) << KIND_SHIFT);
    known::MEMBER_NAME_TARGET.set(member, target as i32);
}

pub(super) fn set_field(member: &Object, field: FieldId, is_setter: bool) {
    let kind = match (field.is_static(), is_setter) {
        (false, false) => HandleKind::GetField,
        (false, true) => HandleKind::PutField,
        (true, false) => HandleKind::GetStatic,
        (true, true) => HandleKind::PutStatic,
    };
    let trust = if field.is_trusted_final() { TRUSTED_FINAL } else { 0 };
    set(member, field.class, kind, members::field_modifiers(field) | IS_FIELD | trust, field.bits());
}

/// `kind` is how the method is called, whatever was asked for, and `class` is what its receiver must be.
pub(super) fn set_call(member: &Object, class: ClassId, method: MethodId, kind: HandleKind) {
    set(member, class, kind, method_flags(method), method.bits());
}

pub(crate) fn method_flags(method: MethodId) -> i32 {
    let sort = if method.is_constructor() { IS_CONSTRUCTOR } else { IS_METHOD };
    let sensitive = if method.traits.contains(MethodTraits::CALLER_SENSITIVE) { CALLER_SENSITIVE } else { 0 };
    members::method_modifiers(method) | sort | sensitive
}

/// Makes `member` call `method` as Java source would.
pub(crate) fn set_method(member: &Object, method: MethodId) {
    let method = restated_from_object(method).unwrap_or(method);
    let kind = match method {
        _ if method.is_static() => HandleKind::InvokeStatic,
        _ if method.is_statically_bound() => HandleKind::InvokeSpecial,
        _ if method.class.is_interface() => HandleKind::InvokeInterface,
        _ => HandleKind::InvokeVirtual,
    };
    set_call(member, method.class, method, kind);
}

/// An interface that declares `toString` again only restates `Object`'s method.
fn restated_from_object(method: MethodId) -> Option<MethodId> {
    if !method.class.is_interface() || method.slot().is_none() {
        return None;
    }
    let object = method.class.superclass?;
    object.namesake(&method).filter(|original| original.flags.contains(MethodFlags::PUBLIC))
}

/// From a `Field`, `Method` or `Constructor`. A signature polymorphic method is left to the JDK.
pub(super) fn from_reflection(member: &Object, reflected: &Object) {
    if members::FIELD.is_class_of(reflected) {
        return set_field(member, members::field_of(reflected), false);
    }
    let method = members::method_of(reflected);
    if !method.traits.contains(MethodTraits::POLYMORPHIC) {
        set_method(member, method);
    }
}

/// Adds the name and the descriptor, which the member of a stack frame lacks until somebody asks.
pub(super) fn expand(thread: &Thread, member: &Object) -> JavaResult<()> {
    let method = method(member).ok_or_else(|| thread.throw(&known::INTERNAL_ERROR, "nothing to expand"))?;
    spell_out(thread, method, member, [&NAME, &TYPE])
}

/// Puts the name and the descriptor of `method` in those of the two `fields` of `member` that are null.
pub(crate) fn spell_out(
    thread: &Thread,
    method: MethodId,
    member: &Object,
    fields: [&KnownField<Reference>; 2],
) -> JavaResult<()> {
    for (field, text) in fields.into_iter().zip([method.name(), method.descriptor()]) {
        if field.get(member).is_none() {
            field.set(member, Some(strings::intern_java_str(thread, text)?));
        }
    }
    Ok(())
}

/// A field's offset and class; or a method's slot, which is negative if the call is direct, and `member` itself.
pub(super) fn index_and_target(thread: &Thread, member: &Object) -> JavaResult<Rooted> {
    let dispatches = matches!(handle_kind(member), Some(HandleKind::InvokeVirtual | HandleKind::InvokeInterface));
    let (index, target) = match method(member) {
        Some(method) if dispatches => (method.slot().map_or(-1, i64::from), member.root()),
        Some(_) => (-1, member.root()),
        None => field(thread, member).map(|field| (field.offset.into(), field.class.mirror()))?,
    };
    let parts = [boxing::wrap(thread, Kind::Long, index.into())?, Some(target)];
    heap::collect_array(thread, known::OBJECT.get(thread)?, parts, Ok)
}
