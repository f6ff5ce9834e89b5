//! Tests of the public API: reading, checking, verifying, building and writing.

#[path = "../support/decode.rs"]
mod decode;
#[path = "../support/exercise.rs"]
mod exercise;
#[path = "../support/jdk.rs"]
mod jdk;

mod building;
mod hotspot;
mod jdk_classes;
mod programs;
mod properties;
mod verifying;

use classfile::build::{ClassBuilder, CodeBuilder};
use classfile::verify::{ClassPath, Hierarchy, LoadError};
use classfile::{MethodFlags, Version};

fn class_path() -> impl Hierarchy<Error = LoadError> {
    ClassPath::new(|name| jdk::CLASSES.get(name).cloned())
}

/// A class `Subject` with one static method `m`.
fn subject(major: u16, descriptor: &str, write: impl FnOnce(&mut CodeBuilder<'_>)) -> ClassBuilder<'static> {
    let mut class = ClassBuilder::new(Version { major, minor: 0 }, "Subject");
    class.add_method(MethodFlags::PUBLIC | MethodFlags::STATIC, "m", descriptor).set_code(write);
    class
}
