//! `MethodHandleNatives.resolve`: from the class, name and type in a `MemberName` to its field or method.
//!
//! It is the resolution that an instruction of the same kind would get (JVMS §5.4.3.5).

use classfile::bytecode::InvokeKind;
use classfile::{HandleKind, MemberKind};
use runtime::linking::{self, Call};
use runtime::{Body, Class, ClassId, JavaResult, Kind, MethodTraits, Object, Reference, Thread, known, strings};

use super::member_name::{self, CLASS, NAME, TYPE};
use crate::reflection::illegal_argument;

/// The mode of `MethodHandles.publicLookup`, whose class is only a stand-in.
const UNCONDITIONAL: i32 = 0x20;

known! {
    METHOD_TYPE = "java/lang/invoke/MethodType" {
        field RESULT_TYPE: Reference = "rtype";
        field PARAMETER_TYPES: Reference = "ptypes";
    }
}

struct Request<'a> {
    member: &'a Object,
    kind: HandleKind,
    class: ClassId,
    name: Vec<u8>,
    descriptor: Vec<u8>,
    /// Whose access is checked. The JDK checks again, by its own rules.
    caller: Option<ClassId>,
}

/// If it is `speculative`, a failure gives null.
pub(super) fn resolve(
    thread: &Thread,
    member: &Object,
    caller: Option<ClassId>,
    lookup_mode: i32,
    speculative: bool,
) -> JavaResult<Reference> {
    if member_name::method(member).is_some() {
        return Ok(Some(member.root()));
    }
    let caller = if lookup_mode & UNCONDITIONAL == 0 { caller } else { None };
    let request = Request::read(member, caller).ok_or_else(|| illegal_argument(thread, "nothing to resolve"))?;
    request.class.link(thread)?;
    let outcome = match member_name::is_field(member) {
        true => request.resolve_field(thread),
        // The JDK probes for many methods that do not exist, and an exception for each would slow its start.
        false if speculative && linking::lookup_method(request.class, &request.name, &request.descriptor).is_none() => {
            return Ok(None);
        }
        false => request.resolve_method(thread),
    };
    match outcome {
        Err(_) if speculative && thread.catch(&known::LINKAGE_ERROR).is_some() => Ok(None),
        outcome => outcome.map(|()| Some(member.root())),
    }
}

impl Request<'_> {
    fn read(member: &Object, caller: Option<ClassId>) -> Option<Request<'_>> {
        let kind = member_name::handle_kind(member)?;
        let mirror = CLASS.get(member)?;
        let name = NAME.get(member)?;
        let member_type = TYPE.get(member)?;
        Some(Request {
            member,
            kind,
            class: Class::of_mirror(&mirror),
            name: strings::to_java_string(&name).into_bytes(),
            descriptor: descriptor(&member_type)?,
            caller,
        })
    }

    fn resolve_field(&self, thread: &Thread) -> JavaResult<()> {
        let field = linking::find_field(thread, None, self.class, &self.name, &self.descriptor)?;
        member_name::set_field(self.member, field, matches!(self.kind, HandleKind::PutField | HandleKind::PutStatic));
        Ok(())
    }

    fn resolve_method(&self, thread: &Thread) -> JavaResult<()> {
        let (kind, in_interface) = match self.kind {
            HandleKind::InvokeVirtual => (InvokeKind::Virtual, false),
            HandleKind::InvokeInterface => (InvokeKind::Interface, true),
            HandleKind::InvokeStatic => (InvokeKind::Static, self.class.is_interface()),
            _ => (InvokeKind::Special, self.class.is_interface()),
        };
        let sort = if in_interface { MemberKind::InterfaceMethod } else { MemberKind::Method };
        let mut method = linking::find_method(thread, self.caller, sort, self.class, &self.name, &self.descriptor)?;
        let failed = || thread.throw(&known::NO_SUCH_METHOD_ERROR, "method resolution failed");
        if method.traits.contains(MethodTraits::POLYMORPHIC) {
            method = linking::primitive_method(thread, method, &self.descriptor)?.ok_or_else(failed)?;
        } else if self.name == b"<clinit>" {
            return Err(failed());
        }
        // For an instruction, the verifier sees to this.
        if kind == InvokeKind::Special
            && in_interface
            && let Some(caller) = self.caller
            && caller != self.class
            && !caller.interfaces().contains(&self.class)
        {
            let name = method.external_name();
            let message =
                format_args!("Interface method reference: '{name}', is in an indirect superinterface of {caller}");
            return Err(thread.throw(&known::INCOMPATIBLE_CLASS_CHANGE_ERROR, message));
        }
        let is_unimplemented = method.class.is_interface() && !self.class.is_interface();
        let call = match linking::plan_call(thread, self.caller, self.class, method, kind) {
            // For an abstract method that a class inherits from an interface, the handle exists and throws when called.
            Err(_) if is_unimplemented && thread.catch(&known::ABSTRACT_METHOD_ERROR).is_some() => Call::Direct(method),
            call => call?,
        };
        match call {
            // The JDK itself checks the receiver of a handle that an interface has looked up.
            Call::Direct(method) | Call::FromInterface(method) => {
                let class = if method.body() == Body::Abstract { self.class } else { method.class };
                member_name::set_call(self.member, class, method, HandleKind::InvokeSpecial);
            }
            // A class's virtual call stays one even if the method is an interface's.
            Call::Interface { .. } if kind == InvokeKind::Virtual => {
                member_name::set_call(self.member, self.class, method, HandleKind::InvokeVirtual);
            }
            _ => member_name::set_method(self.member, method),
        }
        Ok(())
    }
}

/// The descriptor of a `Class` or a `MethodType`, or the text of a `String`.
fn descriptor(member_type: &Object) -> Option<Vec<u8>> {
    let mut descriptor = Vec::new();
    if known::CLASS.is(member_type.class()) {
        append_type(&mut descriptor, member_type);
    } else if METHOD_TYPE.is(member_type.class()) {
        descriptor.push(b'(');
        for parameter in PARAMETER_TYPES.get(member_type)?.elements::<Reference>() {
            let parameter = parameter?;
            append_type(&mut descriptor, &parameter);
        }
        descriptor.push(b')');
        let result = RESULT_TYPE.get(member_type)?;
        append_type(&mut descriptor, &result);
    } else if known::STRING.is(member_type.class()) {
        descriptor = strings::to_java_string(member_type).into_bytes();
    } else {
        return None;
    }
    Some(descriptor)
}

fn append_type(descriptor: &mut Vec<u8>, mirror: &Object) {
    let class = Class::of_mirror(mirror);
    match class.kind() {
        Kind::Reference if class.is_array() => descriptor.extend(class.name().as_bytes()),
        Kind::Reference => descriptor.extend([b"L", class.name().as_bytes(), b";"].into_iter().flatten()),
        primitive => descriptor.push(primitive.letter()),
    }
}
