//! Resolving the symbolic references that instructions use (JVMS §5.4.3), with the checks that each instruction adds.
//!
//! No function here initialises a class: the instruction does that, each time, until it has happened.

use classfile::bytecode::{FieldOp, InvokeKind};
use classfile::{ConstantPool, MemberKind, MemberRef};

use super::access::check_class_access;
use super::constraints::{self, Reason};
use super::definition::incompatible;
use super::{find_field, find_method, load_class_for, method_handles, selection};
use crate::events::{self, Event, Target};
use crate::method_area::{Linkage, Site, external_signature};
use crate::{
    Body, ClassId, FieldId, Id, JavaResult, MethodId, MethodTraits, Object, Thread, Thrown, Unrooted, VersionId,
    execution, known,
};

/// How to make a call. All but `Static` and an `invokedynamic` first check the receiver for null.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    /// Initialise the method's class, and run the method.
    Static(MethodId),
    /// Run exactly this method.
    Direct(MethodId),
    /// An `invokespecial` in an interface. [Check](super::check_special_receiver) that the receiver implements that
    /// interface, and run exactly this method.
    FromInterface(MethodId),
    /// Run what the receiver's class has in the method's [slot](crate::Method::slot) of its virtual method table.
    Virtual(MethodId),
    /// [Check](super::check_receiver) that the receiver implements `required`, and run what [`select`](super::select)
    /// says. `method` may be private, or `Object`'s.
    Interface { method: MethodId, required: ClassId },
    /// Run the static method `target`, whose class is initialised, with `appendix` as an extra last argument if there
    /// is one. The calling class keeps both alive.
    Linked { target: MethodId, appendix: Option<Unrooted> },
}

/// Reads a constant of `version`. Only a class that has escaped verification can fail here.
pub(super) fn read<'a, T>(
    thread: &Thread,
    version: &'a VersionId,
    read: impl FnOnce(&'a ConstantPool<'a>) -> classfile::Result<T>,
) -> JavaResult<T> {
    read(version.file().pool()).map_err(|error| {
        thread.throw(&known::CLASS_FORMAT_ERROR, format_args!("{error} in class file {}", version.class.name()))
    })
}

/// The entry at `index`, from `resolve` if this is the first time. A linkage error is thrown again ever after.
#[inline]
pub(super) fn once(
    thread: &Thread,
    version: VersionId,
    index: u16,
    resolve: impl FnOnce() -> JavaResult<u32>,
) -> JavaResult<u32> {
    if let Some(bits) = version.pool.entry(index) {
        return Ok(bits);
    }
    let outcome = match version.pool.linkage(Site::Constant(index)) {
        // SAFETY: the class keeps its errors alive.
        Some(Linkage::Failed(error)) => return Err(throw_again(thread, unsafe { error.object() })),
        _ => resolve().map(Ok).or_else(|thrown| catch_linkage_error(thread, version, thrown).map(Err))?,
    };
    // SAFETY: likewise.
    version.pool.settle(index, outcome).map_err(|error| thread.throw_object(unsafe { error.object() }))
}

/// Catches the pending exception if it is of the kind that makes a resolution fail for good, and has `version` keep it.
pub(super) fn catch_linkage_error(thread: &Thread, version: VersionId, thrown: Thrown) -> JavaResult<Unrooted> {
    let error = thread.catch(&known::LINKAGE_ERROR).ok_or(thrown)?;
    version.keep_alive(thread, &error).map(|()| error.unrooted())
}

/// Throws a new error with the class, message and cause of `error`.
pub(super) fn throw_again(thread: &Thread, error: &Object) -> Thrown {
    thread.throw_made(|| {
        let Some(constructor) = error.class().declared_method(b"<init>", b"(Ljava/lang/String;)V") else {
            return Ok(error.root());
        };
        let again = execution::construct(thread, constructor, &[known::THROWABLE_MESSAGE.get(error).into()])?;
        if let Some(cause) = known::THROWABLE_CAUSE.get(error).filter(|cause| **cause != *error) {
            known::THROWABLE_CAUSE.set(&again, Some(cause));
        }
        Ok(again)
    })
}

/// # Safety
/// `resolve` is the only kind of function that ever fills the entry at `index`.
#[inline]
unsafe fn once_id<T>(
    thread: &Thread,
    version: VersionId,
    index: u16,
    target: fn(Id<T>) -> Target,
    resolve: impl FnOnce() -> JavaResult<Id<T>>,
) -> JavaResult<Id<T>> {
    let report = |&id: &Id<T>| report_resolved(thread, version, index, || target(id));
    let bits = once(thread, version, index, || resolve().inspect(report).map(Id::bits))?;
    // SAFETY: by this function's contract.
    Ok(unsafe { Id::from_bits(bits) }.expect("a resolved entry is not zero"))
}

/// A watcher has been shown only the original's constants.
pub(super) fn report_resolved(thread: &Thread, version: VersionId, index: u16, target: impl FnOnce() -> Target) {
    if version.is_original() {
        let class = version.class;
        events::report_of(thread, &class, || Event::Resolved { class, index, target: target() });
    }
}

/// The `Class` constant at `index` of `version`.
pub fn resolve_class(thread: &Thread, version: VersionId, index: u16) -> JavaResult<ClassId> {
    let class = version.class;
    let name = read(thread, &version, |pool| pool.class_name(index))?;
    let resolve = || {
        let resolved = load_class_for(thread, class, name.as_bytes())?;
        check_class_access(thread, class, resolved).map(|()| resolved)
    };
    // SAFETY: the constant has just been read as a class.
    unsafe { once_id(thread, version, index, Target::Class, resolve) }
}

fn member<'a>(thread: &Thread, version: &'a VersionId, index: u16, is_field: bool) -> JavaResult<MemberRef<'a>> {
    let member = read(thread, version, |pool| pool.member_ref(index))?;
    if (member.kind == MemberKind::Field) != is_field {
        return Err(thread.throw(
            &known::VERIFY_ERROR,
            format_args!("Illegal type at constant pool entry {index} in class {}", version.class),
        ));
    }
    Ok(member)
}

/// The field of a field instruction in `user`.
pub fn resolve_field(thread: &Thread, user: MethodId, index: u16, op: FieldOp) -> JavaResult<FieldId> {
    let (class, version) = (user.class, user.version());
    let MemberRef { class_index, name, descriptor, .. } = member(thread, &version, index, true)?;
    let resolve = || {
        find_field(
            thread,
            Some(class),
            resolve_class(thread, version, class_index)?,
            name.as_bytes(),
            descriptor.as_bytes(),
        )
    };
    // SAFETY: the constant has just been read as a field reference.
    let field = unsafe { once_id(thread, version, index, Target::Field, resolve) }?;

    let sort = if op.is_static() { "static" } else { "non-static" };
    if field.is_static() != op.is_static() {
        let referenced = resolve_class(thread, version, class_index)?;
        return Err(incompatible(thread, format_args!("Expected {sort} field {referenced}.{name}")));
    }
    if !op.is_put() || !field.is_final() {
        return Ok(field);
    }
    let initializer = if op.is_static() { "<clinit>" } else { "<init>" };
    let origin = if field.class != class {
        format!("class ({class}) than the field's declaring class")
    } else if user.name() != initializer && version.file().version().major >= 53 {
        format!("method ({}) than the initializer method {initializer} ", user.name())
    } else {
        return Ok(field);
    };
    let message = format_args!("Update to {sort} final field {field} attempted from a different {origin}");
    Err(thread.throw(&known::ILLEGAL_ACCESS_ERROR, message))
}

impl crate::Version {
    /// The field that the constant at `index` has been resolved to.
    pub fn resolved_field(&self, index: u16) -> Option<FieldId> {
        self.file().pool().member_ref(index).ok().filter(|member| member.kind == MemberKind::Field)?;
        // SAFETY: the constant has just been read as a field reference.
        unsafe { Id::from_bits(self.pool.entry(index)?) }
    }
}

/// The `Methodref` or `InterfaceMethodref` at `index` of `version`.
pub fn resolve_method(thread: &Thread, version: VersionId, index: u16) -> JavaResult<MethodId> {
    let MemberRef { kind, class_index, name, descriptor, .. } = member(thread, &version, index, false)?;
    let resolve = || {
        let referenced = resolve_class(thread, version, class_index)?;
        find_method(thread, Some(version.class), kind, referenced, name.as_bytes(), descriptor.as_bytes())
    };
    // SAFETY: the constant has just been read as a method reference.
    unsafe { once_id(thread, version, index, Target::Method, resolve) }
}

/// The call that an invoke instruction in `version` makes.
pub fn resolve_call(thread: &Thread, version: VersionId, index: u16, kind: InvokeKind) -> JavaResult<Call> {
    let member = member(thread, &version, index, false)?;
    let referenced = resolve_class(thread, version, member.class_index)?;
    // These two instructions take either kind of constant, so it is the constant that is at fault.
    if matches!(kind, InvokeKind::Static | InvokeKind::Special)
        && (member.kind == MemberKind::InterfaceMethod) != referenced.is_interface()
    {
        let signature = external_signature(format_args!("{referenced}.{}", member.name), member.descriptor.as_bytes());
        let constant = if referenced.is_interface() { "InterfaceMethodref" } else { "Methodref" };
        return Err(incompatible(thread, format_args!("Method '{signature}' must be {constant} constant")));
    }
    let method = resolve_method(thread, version, index)?;
    let call = plan_call(thread, Some(version.class), referenced, method, kind)?;
    match method.traits.contains(MethodTraits::POLYMORPHIC) {
        true => method_handles::link_polymorphic(thread, version, index, method, member.descriptor.as_bytes()),
        false => Ok(call),
    }
}

/// How `caller` calls `method`, which was found by a search from `referenced`.
pub fn plan_call(
    thread: &Thread,
    caller: Option<ClassId>,
    referenced: ClassId,
    method: MethodId,
    kind: InvokeKind,
) -> JavaResult<Call> {
    if method.is_static() != (kind == InvokeKind::Static) {
        let expectation = match kind {
            InvokeKind::Static => "Expected static",
            InvokeKind::Virtual => "Expecting non-static",
            InvokeKind::Special | InvokeKind::Interface => "Expected instance not static",
        };
        return Err(incompatible(thread, format_args!("{expectation} method '{}'", method.external_name())));
    }
    Ok(match kind {
        InvokeKind::Static => Call::Static(method),
        InvokeKind::Special if method.is_constructor() => Call::Direct(method),
        InvokeKind::Special => {
            let selected = select_special(thread, caller, referenced, method)?;
            let is_in_interface = caller.is_some_and(|caller| caller.is_interface());
            if is_in_interface { Call::FromInterface(selected) } else { Call::Direct(selected) }
        }
        InvokeKind::Interface => Call::Interface { method, required: referenced },
        InvokeKind::Virtual if method.class.is_interface() => Call::Interface { method, required: method.class },
        InvokeKind::Virtual if method.is_statically_bound() => Call::Direct(method),
        InvokeKind::Virtual => Call::Virtual(method),
    })
}

/// JVMS §6.5 `invokespecial`.
fn select_special(
    thread: &Thread,
    caller: Option<ClassId>,
    referenced: ClassId,
    method: MethodId,
) -> JavaResult<MethodId> {
    let is_super_call =
        |caller: &ClassId| !referenced.is_interface() && *caller != referenced && caller.is_subtype_of(referenced);
    let start = caller.filter(is_super_call).and_then(|caller| caller.superclass).unwrap_or(referenced);
    let inherited = start.ancestry().filter_map(|class| class.namesake(&method)).find(|found| !found.is_static());
    let selected = match inherited.filter(|found| !start.is_interface() || found.class == method.class) {
        Some(found) => found,
        None => match selection::default_method(start, method) {
            Ok(default) => default,
            Err(defaults) if defaults.is_empty() && method.body() == Body::Abstract => method,
            // An interface on the way to `start` has declared it abstract again.
            Err(defaults) if defaults.is_empty() => {
                let message =
                    format_args!("Method {}.{}{} is abstract", start.name(), method.name(), method.descriptor());
                return Err(thread.throw(&known::ABSTRACT_METHOD_ERROR, message));
            }
            Err(defaults) => return Err(selection::throw_unselected(thread, start, method, &defaults)),
        },
    };
    if selected.body() == Body::Abstract {
        return Err(thread.throw(&known::ABSTRACT_METHOD_ERROR, format_args!("'{}'", selected.external_name())));
    }
    // Resolution has bound the caller's loader to that of `method`. A private method overrides nothing, so no
    // constraint leads on from there to the one that was selected.
    if selected != method
        && let Some(caller) = caller
    {
        let reason = Reason::Method(caller, selected, MemberKind::Method);
        constraints::impose(thread, selected.descriptor().as_bytes(), reason)?;
    }
    Ok(selected)
}
