//! Linking `invokedynamic` and signature polymorphic calls, and the primitives that method handles rest on.
//!
//! The JDK does the work: it answers with a static method to call and an *appendix* to pass last. The methods that it
//! generates end in the [`Adapter`]s, which the VM provides for any descriptor.

use classfile::{HandleKind, MethodDescriptor, MethodFlags};

use super::constants::{bootstrap_arguments, method_type};
use super::resolution::{catch_linkage_error, read, report_resolved, throw_again};
use super::{Call, select};
use crate::events::Target;
use crate::method_area::{Linkage, Site};
use crate::{
    Body, Id, JavaResult, JavaValue, Kind, KnownField, Method, MethodId, MethodTraits, Object, Reference, Slot,
    Unrooted, VersionId,
};
use crate::{Thread, Thrown, heap, known, strings, vm};

/// A method of `MethodHandle` that passes its arguments on, unchecked, and has no frame of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Adapter {
    /// To the method of the receiver's lambda form, receiver and all.
    InvokeBasic,
    /// These take a `MemberName` last, and call it with the rest.
    LinkToStatic,
    LinkToSpecial,
    LinkToVirtual,
    LinkToInterface,
}

impl Adapter {
    fn named(name: &[u8]) -> Option<Adapter> {
        Some(match name {
            b"invokeBasic" => Adapter::InvokeBasic,
            b"linkToStatic" => Adapter::LinkToStatic,
            b"linkToSpecial" => Adapter::LinkToSpecial,
            b"linkToVirtual" => Adapter::LinkToVirtual,
            b"linkToInterface" => Adapter::LinkToInterface,
            _ => return None,
        })
    }

    /// The method that gets the call. It takes as many of `arguments` as it needs, from the first.
    ///
    /// # Safety
    /// The arguments are those of a call of this adapter, and are alive. The answer lasts as long as they do.
    #[inline]
    pub unsafe fn target(self, thread: &Thread, arguments: &[Slot]) -> JavaResult<MethodId> {
        // SAFETY: by this function's contract. Only throwing is a safepoint, and no object is used after that.
        let object = |slot: Slot| slot.get::<Option<Unrooted>>().map(|object| unsafe { object.object() });
        let read = |field: &KnownField<Reference>, holder: &Object| {
            // SAFETY: the place is only read.
            object(unsafe { field.place(holder) }.load(Kind::Reference, std::sync::atomic::Ordering::Relaxed))
        };
        let member = match self {
            Adapter::InvokeBasic => {
                let form = read(&known::METHOD_HANDLE_FORM, thread.non_null(object(arguments[0]))?);
                form.and_then(|form| read(&known::LAMBDA_FORM_ENTRY, form))
            }
            _ => object(arguments[arguments.len() - 1]),
        };
        let method = require_target(thread, member)?;
        match self {
            Adapter::InvokeBasic | Adapter::LinkToStatic => Ok(method),
            Adapter::LinkToSpecial => thread.non_null(object(arguments[0])).map(|_| method),
            _ => select(thread, thread.non_null(object(arguments[0]))?.class_record().id(), method),
        }
    }
}

/// The method that a `MemberName` of a method or constructor has been resolved to. Its class is
/// [pinned](crate::Class::pin).
pub fn member_name_target(member: &Object) -> Option<MethodId> {
    unpinned_target(member).inspect(|method| _ = method.class.pin())
}

#[inline]
fn unpinned_target(member: &Object) -> Option<MethodId> {
    // SAFETY: Java code cannot see the field, and for a method it only ever gets a method's id.
    unsafe { Id::from_bits(known::MEMBER_NAME_TARGET.get(member) as u32) }
}

#[inline]
fn require_target(thread: &Thread, member: Option<&Object>) -> JavaResult<MethodId> {
    member.and_then(unpinned_target).ok_or_else(|| thread.throw(&known::INTERNAL_ERROR, "a MemberName is not resolved"))
}

/// What the signature polymorphic `declared` is for calls with `descriptor`, if the VM provides it: an [`Adapter`], or
/// the native `linkToNative`. Descriptors that erase alike share one method.
pub fn primitive_method(thread: &Thread, declared: MethodId, descriptor: &[u8]) -> JavaResult<Option<MethodId>> {
    let body = match Adapter::named(declared.name().as_bytes()) {
        Some(adapter) => Body::Adapter(adapter),
        None if declared.is_static() => Body::Native,
        None => return Ok(None),
    };
    let malformed = || thread.throw(&known::CLASS_FORMAT_ERROR, "a method descriptor is malformed");
    let parsed = MethodDescriptor::parse(descriptor).ok_or_else(malformed)?;
    let erase = |kind: Kind| match kind {
        Kind::Reference => b"Ljava/lang/Object;".to_vec(),
        _ => vec![kind.widened().letter()],
    };
    let parameters: Vec<u8> = parsed.parameters().flat_map(|parameter| erase(parameter.into())).collect();
    let erased = [b"(", &parameters[..], b")", &erase(parsed.result().map_or(Kind::Void, Kind::from))].concat();
    let mut primitives = vm().linker.primitives.lock();
    Ok(Some(*primitives.0.entry((declared, erased)).or_insert_with_key(|(_, erased)| {
        let flags = declared.flags & MethodFlags::STATIC | MethodFlags::NATIVE | MethodFlags::FINAL;
        let arena = &vm().arena;
        let [name, descriptor] = [declared.name().as_bytes(), erased].map(|text| arena.add_bytes(text));
        let method = Method::new(arena, declared.class, flags | MethodFlags::SYNTHETIC, name, descriptor);
        let mut method = method.expect("an erased descriptor is valid");
        method.body.set(body);
        method.index = declared.index;
        method.version.set(declared.class.original());
        method.traits = MethodTraits::HIDDEN | MethodTraits::LAMBDA_FORM;
        arena.add(method)
    })))
}

/// The call for the constant at `index` of `version`, which has resolved to the signature polymorphic `method`.
pub(super) fn link_polymorphic(
    thread: &Thread,
    version: VersionId,
    index: u16,
    method: MethodId,
    descriptor: &[u8],
) -> JavaResult<Call> {
    if let Some(method) = primitive_method(thread, method, descriptor)? {
        return Ok(if method.is_static() { Call::Static(method) } else { Call::Direct(method) });
    }
    link(
        thread,
        version,
        Site::Polymorphic(index),
        |thread, arguments| known::LINK_METHOD.call(thread, arguments),
        || {
            let class = version.class;
            let call_type = method_type(thread, class, descriptor)?;
            let name = strings::intern_java_str(thread, method.name())?;
            let kind = HandleKind::InvokeVirtual as i32;
            Ok([class.mirror().into(), kind.into(), method.class.mirror().into(), name.into(), call_type.into()])
        },
    )
}

/// The call that the `invokedynamic` instruction at `pc` of `method` makes. Its constant is at `index`.
pub fn resolve_call_site(thread: &Thread, method: MethodId, pc: u32, index: u16) -> JavaResult<Call> {
    let (version, site) = (method.version(), Site::Instruction { method: method.index, pc });
    let is_first = method.class.is_watched() && version.pool.linkage(site).is_none();
    let call = link(thread, version, site, super::linkers::link_call_site, || {
        bootstrap_arguments(
            thread,
            version,
            index,
            read(thread, &version, |pool| pool.invoke_dynamic(index))?,
            method_type,
        )
    })?;
    if is_first {
        report_resolved(thread, version, index, || Target::CallSite);
    }
    Ok(call)
}

/// Links `site`, if this is the first time, by calling `linker` with `arguments` and a place for the appendix.
fn link<const N: usize>(
    thread: &Thread,
    version: VersionId,
    site: Site,
    linker: fn(&Thread, &[JavaValue]) -> JavaResult<JavaValue>,
    arguments: impl FnOnce() -> JavaResult<[JavaValue; N]>,
) -> JavaResult<Call> {
    let ask = || {
        let arguments = arguments()?;
        let kept = heap::new_array_of(thread, known::OBJECT.get(thread)?, 1)?;
        let arguments: smallvec::SmallVec<[JavaValue; 8]> = arguments.into_iter().chain([(&kept).into()]).collect();
        let member: Reference = linker(thread, &arguments)?.get();
        if let Some(member) = &member {
            version.keep_alive(thread, member)?;
        }
        version.keep_alive(thread, &kept)?;
        let target = require_target(thread, member.as_deref())?;
        target.class.initialize(thread)?;
        Ok(Linkage::Call { target, appendix: kept.element(0).object().map(Object::fix_address) })
    };
    let linkage = match version.pool.linkage(site) {
        // SAFETY: the class keeps its errors alive.
        Some(Linkage::Failed(error)) => return Err(throw_again(thread, unsafe { error.object() })),
        Some(linked) => linked,
        None if thread.is_passive() => return Err(Thrown::silent()),
        None => {
            let outcome = ask().or_else(|thrown| catch_linkage_error(thread, version, thrown).map(Linkage::Failed))?;
            version.pool.settle_linkage(site, outcome)
        }
    };
    match linkage {
        Linkage::Call { target, appendix } => Ok(Call::Linked { target, appendix }),
        // SAFETY: likewise.
        Linkage::Failed(error) => Err(thread.throw_object(unsafe { error.object() })),
    }
}
