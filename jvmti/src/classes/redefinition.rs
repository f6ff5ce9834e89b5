//! Passing class files through the agents: as a class is defined, redefined or retransformed.
//!
//! Agents that cannot retransform come first, and see a class file only once. What they leave is kept as the class's
//! *initial bytes*, from which each retransformation starts again:
//!
//! ```text
//! the loader's, or a redefinition's bytes ──► other agents ──► initial bytes ──► retransforming agents ──► the class
//! ```

use std::borrow::Cow;
use std::cell::Cell;

use natives::jni::Handle;
use runtime::linking::{self, Definition, Redefinition};
use runtime::tools::Transformed;
use runtime::{ClassId, LoaderId, Object, Thread, known};

use crate::breakpoints;
use crate::capabilities::Can;
use crate::entry::{FromC, array};
use crate::environment::agents;
use crate::error::{Error, Result, require};
use crate::events::Event;
use crate::events::posting::Argument;

/// A `jvmtiClassDefinition`.
#[repr(C)]
pub(crate) struct ClassDefinition {
    class: Handle,
    length: i32,
    bytes: *const u8,
}

/// What agents are told of a class, beside its bytes.
struct Subject<'a> {
    redefined: Option<&'a Object>,
    loader: LoaderId,
    name: Option<&'a [u8]>,
    protection_domain: Option<&'a Object>,
}

/// Passes `bytes` through the agents that can retransform, or through the others.
fn pass_through<'a>(
    thread: &Thread,
    subject: &Subject,
    mut bytes: Cow<'a, [u8]>,
    can_retransform: bool,
) -> Cow<'a, [u8]> {
    let name = subject.name.map(|name| [name, b"\0"].concat());
    let loader = subject.loader.object();
    for env in agents().environments().into_iter().filter(|env| env.can(Can::RETRANSFORM_CLASSES) == can_retransform) {
        let (new_length, new_bytes) = (Cell::new(0_i32), Cell::new(std::ptr::null_mut::<u8>()));
        let arguments = [
            Argument::Jni,
            Argument::Object(subject.redefined),
            Argument::Object(loader.as_deref()),
            Argument::pointer(name.as_ref().map_or(std::ptr::null(), Vec::as_ptr)),
            Argument::Object(subject.protection_domain),
            Argument::Word(bytes.len() as u64),
            Argument::pointer(bytes.as_ptr()),
            Argument::pointer(new_length.as_ptr()),
            Argument::pointer(new_bytes.as_ptr()),
        ];
        env.post(thread, Event::ClassFileLoadHook, &arguments);
        // SAFETY: an agent that changes the class gives that many bytes from `Allocate`, which are then the VM's to free.
        unsafe {
            if let Ok(changed) = array(new_bytes.get(), new_length.get()) {
                bytes = Cow::Owned(changed.to_vec());
                libc::free(new_bytes.get().cast());
            }
        }
    }
    bytes
}

/// `None` if no agent changes it. A retransformation `skips_others`.
fn transform(thread: &Thread, subject: &Subject, bytes: &[u8], skips_others: bool) -> Option<Transformed> {
    let initial = if skips_others { Cow::Borrowed(bytes) } else { pass_through(thread, subject, bytes.into(), false) };
    if let Cow::Owned(bytes) = pass_through(thread, subject, Cow::Borrowed(&initial), true) {
        return Some(Transformed { bytes, initial_bytes: Some(initial.into_owned()) });
    }
    match initial {
        Cow::Owned(bytes) => Some(Transformed { bytes, initial_bytes: None }),
        Cow::Borrowed(_) => None,
    }
}

pub(crate) fn transform_new_class(
    thread: &Thread,
    loader: LoaderId,
    it: &Definition,
    bytes: &[u8],
) -> Option<Transformed> {
    let subject = Subject { redefined: None, loader, name: it.name, protection_domain: it.protection_domain };
    transform(thread, &subject, bytes, false)
}

fn redefine(thread: &Thread, requests: &[(ClassId, &[u8])], is_retransformation: bool) -> Result {
    let mut results = Vec::new();
    for &(class, bytes) in requests {
        let mirror = class.mirror();
        let domain = known::CLASS_PROTECTION_DOMAIN.get(&mirror);
        let name = Some(class.name().as_bytes());
        let subject =
            Subject { redefined: Some(&mirror), loader: class.loader, name, protection_domain: domain.as_deref() };
        results.push(transform(thread, &subject, bytes, is_retransformation));
    }
    let redefinitions = requests.iter().zip(&results).map(|(&(class, bytes), result)| match result {
        Some(Transformed { bytes, initial_bytes }) => {
            Redefinition { class, bytes, initial_bytes: initial_bytes.as_deref() }
        }
        None => Redefinition { class, bytes, initial_bytes: None },
    });
    linking::redefine(thread, &Vec::from_iter(redefinitions))?;
    requests.iter().for_each(|&(class, _)| breakpoints::clear_in(thread, class));
    Ok(())
}

/// # Safety
/// The handle is valid, and the calling thread is running.
unsafe fn modifiable(class: Handle) -> Result<ClassId> {
    // SAFETY: by this function's contract.
    let class = unsafe { ClassId::from_c(class) }?;
    require(linking::is_modifiable(class), Error::UnmodifiableClass).map(|()| class)
}

in_vm! {
    [REDEFINE_CLASSES] fn redefine_classes(_, thread, count: i32, definitions: *const ClassDefinition) {
        // SAFETY: each definition has a valid handle, and that many bytes.
        let read = |it: &ClassDefinition| unsafe { Ok((modifiable(it.class)?, array(it.bytes, it.length)?)) };
        // SAFETY: the list has that many.
        let requests: Vec<_> = unsafe { array(definitions, count) }?.iter().map(read).collect::<Result<_>>()?;
        redefine(thread, &requests, false)
    }

    [RETRANSFORM_CLASSES] fn retransform_classes(_, thread, count: i32, classes: *const Handle) {
        // SAFETY: each handle is valid.
        let latest = |&class: &Handle| unsafe { modifiable(class) }?.latest().ok_or(Error::UnmodifiableClass);
        // SAFETY: the list has that many.
        let versions: Vec<_> = unsafe { array(classes, count) }?.iter().map(latest).collect::<Result<_>>()?;
        redefine(thread, &Vec::from_iter(versions.iter().map(|version| (version.class, version.initial_bytes()))), true)
    }
}
