//! Listing classes, and what an agent can ask about one.

pub(crate) mod members;
pub(crate) mod modules;
pub(crate) mod redefinition;

use classfile::attribute::Attributes;
use classfile::{ClassFile, ClassFlags};
use natives::jni::Handle;
use runtime::method_area::{self, ClassState};
use runtime::{ClassId, Kind, Loader, Reference, Thread, linking};
use runtime::{FieldId, known};

use crate::entry::{Out, Text, give, give_list, give_objects, give_text, handle, offer_text};
use crate::environment::agents;
use crate::error::{Error, Result, require};

/// The bits of a class's status.
const VERIFIED_AND_PREPARED: i32 = 1 | 2;
const INITIALIZED: i32 = 4;
const ERROR: i32 = 8;
const ARRAY: i32 = 16;
const PRIMITIVE: i32 = 32;

/// The magic number, the version and the count come before the constants.
const POOL_START: usize = 10;

fn status(class: ClassId) -> i32 {
    match class.state() {
        _ if class.is_array() => ARRAY,
        _ if class.is_primitive() => PRIMITIVE,
        ClassState::Loaded => 0,
        ClassState::Linked | ClassState::Initializing => VERIFIED_AND_PREPARED,
        ClassState::Erroneous => VERIFIED_AND_PREPARED | ERROR,
        ClassState::Initialized => VERIFIED_AND_PREPARED | INITIALIZED,
    }
}

/// Its descriptor. A hidden class has a dot before its suffix.
fn signature(class: ClassId) -> Vec<u8> {
    let mut signature = match class.kind() {
        Kind::Reference if class.is_array() => class.name().as_bytes().to_vec(),
        Kind::Reference => [b"L", class.name().as_bytes(), b";"].concat(),
        kind => vec![kind.letter()],
    };
    if let Some(plus) = signature.iter().rposition(|&byte| byte == b'+').filter(|_| class.element_class().is_hidden()) {
        signature[plus] = b'.';
    }
    signature
}

fn generic_signature<'a>(file: &'a ClassFile, attributes: Attributes) -> Option<&'a [u8]> {
    Some(file.pool().utf8(attributes.signature().ok()??).ok()?.as_bytes())
}

fn prepared(class: ClassId) -> Result<ClassId> {
    require(class.state() != ClassState::Loaded, Error::ClassNotPrepared).map(|()| class)
}

/// The VM makes them on first use, but to a tool they are always there.
fn primitive_arrays(thread: &Thread) -> Result<Vec<ClassId>> {
    let elements = Kind::PRIMITIVES.into_iter().filter(|&kind| kind != Kind::Void).map(method_area::primitive_class);
    elements.map(|element| Ok(element.array_class(thread)?)).collect()
}

fn give_classes(thread: &Thread, count: Out<i32>, list: Out<*mut Handle>, classes: &[ClassId]) -> Result {
    give_objects(thread, count, list, classes.iter().map(|class| class.mirror()))
}

in_vm! {
    fn get_loaded_classes(_, thread, count: Out<i32>, list: Out<*mut Handle>) {
        primitive_arrays(thread)?;
        give_classes(thread, count, list, &method_area::all_classes())
    }

    fn get_class_loader_classes(_, thread, loader: Reference, count: Out<i32>, list: Out<*mut Handle>) {
        let elements = [primitive_arrays(thread)?, Loader::of(loader.as_deref()).loaded_classes()].concat();
        let with_arrays = |class| std::iter::successors(Some(class), |class: &ClassId| class.existing_array_class());
        give_classes(thread, count, list, &Vec::from_iter(elements.into_iter().flat_map(with_arrays)))
    }

    fn get_class_signature(_, _, class: ClassId, plain: Option<Out<Text>>, generic: Option<Out<Text>>) {
        offer_text(plain, Some(&signature(class)))?;
        offer_text(generic, class.reflected().and_then(|file| generic_signature(file, file.attributes())))
    }

    fn get_class_status(_, _, class: ClassId, result: Out<i32>) {
        result.set(status(class))
    }

    [SOURCE_FILE_NAME] fn get_source_file_name(_, _, class: ClassId, result: Out<Text>) {
        let version = class.latest().ok_or(Error::AbsentInformation)?;
        result.set(give_text(version.source_file().ok_or(Error::AbsentInformation)?.as_bytes())?)
    }

    [SOURCE_DEBUG_EXTENSION] fn get_source_debug_extension(_, _, class: ClassId, result: Out<Text>) {
        let version = class.latest().ok_or(Error::AbsentInformation)?;
        let extension = version.file().attributes().source_debug_extension().ok().flatten();
        result.set(give_text(extension.ok_or(Error::AbsentInformation)?)?)
    }

    fn get_class_modifiers(_, _, class: ClassId, result: Out<i32>) {
        result.set((class.modifiers() | (class.flags & ClassFlags::SUPER).bits()).into())
    }

    fn get_class_methods(_, _, class: ClassId, count: Out<i32>, list: Out<*mut usize>) {
        give_list(count, list, prepared(class)?.methods().map(|method| agents().id_of(method)))
    }

    fn get_class_fields(_, _, class: ClassId, count: Out<i32>, list: Out<*mut usize>) {
        // It holds the VM's own ids, which a debugger must not change.
        let is_backtrace = |field: &FieldId| known::THROWABLE.is(class) && field.name() == "backtrace";
        let shown = prepared(class)?.fields().filter(|field| !is_backtrace(field));
        give_list(count, list, shown.map(|field| field.bits() as usize))
    }

    fn get_implemented_interfaces(_, thread, class: ClassId, count: Out<i32>, list: Out<*mut Handle>) {
        give_classes(thread, count, list, if prepared(class)?.is_array() { &[] } else { class.interfaces() })
    }

    fn get_class_version_numbers(_, _, class: ClassId, minor: Out<i32>, major: Out<i32>) {
        let version = class.latest().ok_or(Error::AbsentInformation)?.file().version();
        minor.set(version.minor.into()).and(major.set(version.major.into()))
    }

    [CONSTANT_POOL] fn get_constant_pool(_, _, class: ClassId, count: Out<i32>, size: Out<i32>, bytes: Out<*mut u8>) {
        let version = class.latest().ok_or(Error::AbsentInformation)?;
        let file = version.file();
        let stored = &file.bytes()[POOL_START..file.flags_offset()];
        bytes.set(give(stored)?)?;
        count.set(file.pool().count().into()).and(size.set(stored.len() as i32))
    }

    fn is_interface(_, _, class: ClassId, result: Out<bool>) {
        result.set(class.is_interface())
    }

    fn is_array_class(_, _, class: ClassId, result: Out<bool>) {
        result.set(class.is_array())
    }

    fn is_modifiable_class(_, _, class: ClassId, result: Out<bool>) {
        result.set(linking::is_modifiable(class))
    }

    fn get_class_loader(_, thread, class: ClassId, result: Out<Handle>) {
        result.set(handle(thread, class.loader.object()))
    }
}
