//! Checking tables against the installed JDK's class files, for the tests of each crate that has some.
//!
//! The call of a table's function trusts its Rust types, so this check is what makes that call sound.

use std::collections::HashSet;

use classfile::{ClassFile, MethodDescriptor, MethodFlags};
use runtime::{Kind, known};

use super::{NativeMethod, Signature, Table};
use crate::installation::{Image, Jdk};

/// Panics unless each entry for the JDK's release is listed once, and fits a native method that the JDK declares.
pub fn assert_tables_fit_the_jdk(tables: &[Table]) {
    let jdk = Jdk::find().unwrap();
    let image = Image::open(&jdk).unwrap();
    let mut seen = HashSet::new();
    for natives in tables.iter().copied().flatten() {
        if !(natives.is_in_release)(jdk.feature()) {
            continue;
        }
        let bytes = image.read_class(natives.class.as_bytes()).expect(natives.class);
        let class = ClassFile::parse(&bytes).unwrap();
        for native in natives.methods {
            let label = format!("{}.{}{}", natives.class, native.name, native.descriptor);
            assert!(seen.insert(label.clone()), "{label} is listed twice");
            let declared = class
                .methods()
                .find(|m| m.name().unwrap() == native.name && m.descriptor().unwrap() == native.descriptor);
            let flags = declared.unwrap_or_else(|| panic!("{label} is not declared")).flags();
            let is_replaced = known::REPLACED_METHODS.contains(&(natives.class, native.name));
            // It is written in Java from 17.0.9 on.
            let was_native = label == "java/lang/Thread.isAlive()Z";
            assert!(flags.contains(MethodFlags::NATIVE) || is_replaced || was_native, "{label} is not native");
            assert_signature_fits(native, flags, &label);
        }
    }
}

fn assert_signature_fits(native: &NativeMethod, flags: MethodFlags, label: &str) {
    let descriptor = MethodDescriptor::parse(native.descriptor.as_bytes()).unwrap();
    let mut declared_parameters: Vec<Kind> = descriptor.parameters().map(Kind::from).collect();
    if !flags.contains(MethodFlags::STATIC) {
        declared_parameters.insert(0, Kind::Reference);
    }
    let declared_result = descriptor.result().map_or(Kind::Void, Kind::from);
    let Signature { parameters, result } = native.signature;
    assert!(declared_parameters.starts_with(parameters), "{label} takes {parameters:?}");
    assert!(result.is_none_or(|result| result == declared_result), "{label} returns {result:?}");
}
