//! The constants that `ldc` pushes and bootstrap methods receive (JVMS §5.4.3.5, §5.4.3.6).

use classfile::bytecode::InvokeKind;
use classfile::{Constant, DynamicRef, FieldType, HandleKind, MemberKind, MethodDescriptor};

use super::access::check_class_access;
use super::resolution::{once, read, report_resolved};
use super::{find_field, find_method, load_type, plan_call, resolve_class};
use crate::events::Target;
use crate::{
    ClassId, JavaResult, JavaValue, Kind, MethodTraits, Reference, Rooted, Thread, Thrown, Unrooted, VersionId, boxing,
    heap, known, strings,
};

/// The value of the loadable constant at `index` of `version`, and its kind on the operand stack. The class keeps it alive.
pub fn resolve_constant(thread: &Thread, version: VersionId, index: u16) -> JavaResult<(Kind, JavaValue)> {
    let was_resolved = version.pool.is_resolved(index);
    let (kind, value) = constant_value(thread, version, index)?;
    // A class reports itself, and a number needs no resolving.
    if !was_resolved
        && version.pool.is_resolved(index)
        && read(thread, &version, |pool| Ok(pool.class_name(index).is_err()))?
    {
        report_resolved(thread, version, index, || Target::Value(kind, value.clone()));
    }
    Ok((kind, value))
}

fn constant_value(thread: &Thread, version: VersionId, index: u16) -> JavaResult<(Kind, JavaValue)> {
    let class = version.class;
    let object = |make: &dyn Fn() -> JavaResult<Rooted>| {
        let bits = once(thread, version, index, || {
            if thread.is_passive() {
                return Err(Thrown::silent());
            }
            let object = make()?;
            version.keep_alive(thread, &object).map(|()| object.unrooted().bits())
        })?;
        // SAFETY: the constant is one whose entry is an object, which the class keeps alive.
        Ok(unsafe { Unrooted::from_bits(bits).expect("a resolved entry is not zero").root() })
    };
    let reference = match read(thread, &version, |pool| pool.get(index))? {
        Constant::Integer(value) => return Ok((Kind::Int, value.into())),
        Constant::Long(value) => return Ok((Kind::Long, value.into())),
        Constant::Float(value) => return Ok((Kind::Float, value.into())),
        Constant::Double(value) => return Ok((Kind::Double, value.into())),
        Constant::Class { .. } => resolve_class(thread, version, index)?.mirror(),
        Constant::String { .. } => object(&|| {
            strings::intern_constant(thread, class, index, read(thread, &version, |pool| pool.string(index))?)
        })?,
        Constant::MethodType { .. } => {
            object(&|| method_type(thread, class, read(thread, &version, |pool| pool.method_type(index))?.as_bytes()))?
        }
        Constant::MethodHandle { .. } => object(&|| method_handle(thread, version, index))?,
        _ => {
            let dynamic = read(thread, &version, |pool| pool.dynamic(index))?;
            let value: Reference = object(&|| dynamic_constant(thread, version, index, dynamic))?.get_element(0);
            let kind = Kind::of_descriptor(dynamic.descriptor.as_bytes());
            if kind != Kind::Reference
                && let Some((_, primitive)) = value.as_deref().and_then(boxing::unwrap)
            {
                return Ok((kind.widened(), JavaValue::Primitive(primitive)));
            }
            return Ok((kind.widened(), value.into()));
        }
    };
    Ok((Kind::Reference, reference.into()))
}

fn accessible_type(thread: &Thread, accessor: ClassId, field_type: Option<FieldType>) -> JavaResult<Rooted> {
    let class = load_type(thread, accessor, field_type)?;
    check_class_access(thread, accessor, class).map(|()| class.mirror())
}

fn field_type(thread: &Thread, accessor: ClassId, descriptor: &[u8]) -> JavaResult<Rooted> {
    accessible_type(thread, accessor, FieldType::parse(descriptor))
}

/// The `MethodType` that `descriptor` means to `accessor`.
pub fn method_type(thread: &Thread, accessor: ClassId, descriptor: &[u8]) -> JavaResult<Rooted> {
    let malformed = || thread.throw(&known::CLASS_FORMAT_ERROR, "a method descriptor is malformed");
    let descriptor = MethodDescriptor::parse(descriptor).ok_or_else(malformed)?;
    let parameters: Vec<FieldType> = descriptor.parameters().collect();
    let load = |parameter| accessible_type(thread, accessor, Some(parameter));
    let parameters = heap::collect_array(thread, known::CLASS.get(thread)?, parameters, load)?;
    let result = accessible_type(thread, accessor, descriptor.result())?;
    thread.non_null(known::FIND_METHOD_TYPE.call(thread, &[result.into(), parameters.into()])?.get())
}

fn method_handle(thread: &Thread, version: VersionId, index: u16) -> JavaResult<Rooted> {
    let class = version.class;
    let handle = read(thread, &version, |pool| pool.method_handle(index))?;
    let member = handle.member;
    let owner = resolve_class(thread, version, member.class_index)?;
    // The JDK would turn an error of these steps into an `IllegalAccessError`, so they are taken here first. The member
    // comes before its type (JVMS §5.4.3.5).
    owner.link(thread)?;
    let (name, descriptor) = (member.name.as_bytes(), member.descriptor.as_bytes());
    let member_type = match member.kind {
        MemberKind::Field => {
            find_field(thread, None, owner, name, descriptor)?;
            field_type(thread, class, descriptor)?
        }
        kind => {
            let method = find_method(thread, Some(class), kind, owner, name, descriptor)?;
            if !method.traits.contains(MethodTraits::POLYMORPHIC) {
                let is_static = handle.kind == HandleKind::InvokeStatic;
                plan_call(
                    thread,
                    None,
                    owner,
                    method,
                    if is_static { InvokeKind::Static } else { InvokeKind::Virtual },
                )?;
            }
            method_type(thread, class, descriptor)?
        }
    };
    let name = strings::intern_java_str(thread, member.name)?;
    let arguments =
        [class.mirror().into(), (handle.kind as i32).into(), owner.mirror().into(), name.into(), member_type.into()];
    thread.non_null(known::LINK_METHOD_HANDLE.call(thread, &arguments)?.get())
}

/// The value, which may be null, is the one element of the array that this returns.
fn dynamic_constant(thread: &Thread, version: VersionId, index: u16, dynamic: DynamicRef) -> JavaResult<Rooted> {
    let arguments = bootstrap_arguments(thread, version, index, dynamic, field_type)?;
    let value: Reference = super::linkers::link_dynamic_constant(thread, &arguments)?.get();
    heap::collect_array(thread, known::OBJECT.get(thread)?, [value], Ok)
}

/// What `MethodHandleNatives` wants to know of a dynamic constant or call site: the caller, the constant's index, the
/// bootstrap method, the name, the type and the static arguments.
pub(super) fn bootstrap_arguments(
    thread: &Thread,
    version: VersionId,
    index: u16,
    dynamic: DynamicRef,
    resolve_type: fn(&Thread, ClassId, &[u8]) -> JavaResult<Rooted>,
) -> JavaResult<[JavaValue; 6]> {
    // A constant may be among its own arguments.
    thread.check_native_stack()?;
    let class = version.class;
    let methods = version.file().attributes().bootstrap_methods().ok().flatten();
    let bootstrap = methods.and_then(|mut methods| methods.nth(dynamic.bootstrap.into()));
    let bootstrap =
        bootstrap.ok_or_else(|| thread.throw(&known::CLASS_FORMAT_ERROR, "a bootstrap method is missing"))?;
    let (_, method) = resolve_constant(thread, version, bootstrap.method)?;
    let name = strings::intern_java_str(thread, dynamic.name)?;
    let resolved_type = resolve_type(thread, class, dynamic.descriptor.as_bytes())?;
    let statics = heap::collect_array(thread, known::OBJECT.get(thread)?, bootstrap.arguments, |argument| {
        let (kind, value) = resolve_constant(thread, version, argument)?;
        let declared = read(thread, &version, |pool| Ok(pool.dynamic(argument).ok()))?;
        boxing::wrap(thread, declared.map_or(kind, |dynamic| Kind::of_descriptor(dynamic.descriptor.as_bytes())), value)
    })?;
    Ok([class.mirror().into(), i32::from(index).into(), method, name.into(), resolved_type.into(), statics.into()])
}
