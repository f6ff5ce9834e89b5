//! Core reflection: what `java.lang.Class`, `ClassLoader`, `Module` and `java.lang.reflect` ask of the VM.
//!
//! The answers are read from the class file on each request; the JDK caches them.

pub(crate) mod arrays;
pub(crate) mod assertions;
pub(crate) mod calls;
pub(crate) mod class;
pub(crate) mod constant_pool;
pub(crate) mod loading;
pub(crate) mod members;
pub(crate) mod modules;
pub(crate) mod nesting;
mod values;

use classfile::attribute::Attributes;
use runtime::linking;
use runtime::{ClassId, JavaResult, Reference, Rooted, Thread, Thrown, heap, known, strings};

const ANNOTATIONS: &str = "RuntimeVisibleAnnotations";
const TYPE_ANNOTATIONS: &str = "RuntimeVisibleTypeAnnotations";

/// A `Class[]`. Something else keeps the classes alive meanwhile.
pub(crate) fn class_array(thread: &Thread, classes: &[ClassId]) -> JavaResult<Rooted> {
    heap::collect_array(thread, known::CLASS.get(thread)?, classes, |class| Ok(class.mirror()))
}

/// The contents of an attribute as a `byte[]`, which the JDK parses itself.
fn raw_attribute(thread: &Thread, attributes: Option<Attributes>, name: &str) -> JavaResult<Reference> {
    let attribute = attributes.and_then(|attributes| attributes.get(name));
    attribute.map(|attribute| heap::new_byte_array(thread, attribute.bytes())).transpose()
}

/// The interned text of the `Utf8` constant at `index` of `class`, if there is one.
fn text_at(thread: &Thread, class: ClassId, index: u16) -> JavaResult<Reference> {
    let text = class.reflected().and_then(|file| file.pool().utf8(index).ok());
    text.map(|text| strings::intern_java_str(thread, text)).transpose()
}

/// The generic signature among the `attributes` of `class` or one of its members.
fn generic_signature(thread: &Thread, class: ClassId, attributes: Option<Attributes>) -> JavaResult<Reference> {
    attributes.and_then(|attributes| attributes.signature().ok()?).map_or(Ok(None), |at| text_at(thread, class, at))
}

/// The class's own attributes, unless its file is older than the `release` of Java that gave them a meaning.
fn attributes_since(class: &ClassId, release: u16) -> Option<Attributes<'_>> {
    class.reflected().filter(|file| file.version().major >= release + 44).map(|file| file.attributes())
}

fn attributes(class: &ClassId) -> Option<Attributes<'_>> {
    attributes_since(class, 1)
}

pub(crate) fn illegal_argument(thread: &Thread, message: impl std::fmt::Display) -> Thrown {
    thread.throw(&known::ILLEGAL_ARGUMENT_EXCEPTION, message)
}

/// The class that a `Class` constant of the [reflected file](runtime::Class::reflected) names.
fn reflected_class(thread: &Thread, class: ClassId, index: u16) -> JavaResult<ClassId> {
    let original = class.original();
    match class
        .reflected()
        .filter(|_| index >= original.file().pool().count())
        .map(|file| file.pool().class_name(index))
    {
        Some(Ok(name)) => linking::load_class_for(thread, class, name.as_bytes()),
        _ => linking::resolve_class(thread, original, index),
    }
}
