//! Every class of the installed JDK's `java.base`, or of the modules that `JDK_MODULES` matches.

use classfile::build::ClassBuilder;
use classfile::verify::verify;
use classfile::{ClassFile, Version};

use crate::exercise::reassemble;
use crate::{class_path, decode, jdk};

fn classes() -> impl Iterator<Item = (&'static str, ClassFile<'static>)> {
    jdk::CLASSES.iter().map(|(name, bytes)| (name.as_str(), ClassFile::parse(bytes).expect(name)))
}

#[test]
fn each_decodes_and_is_written_back_identical() {
    for (name, class) in classes() {
        decode::everything(class.bytes()).expect(name);
        assert!(ClassBuilder::edit(&class).finish().expect(name) == class.bytes(), "{name} has changed");
    }
}

#[test]
fn each_verifies() {
    let mut class_path = class_path();
    for (name, class) in classes() {
        verify(&class, &mut class_path).expect(name);
    }
}

#[test]
fn each_verifies_with_its_frames_computed_anew() {
    let mut class_path = class_path();
    for (name, class) in classes() {
        let bytes = reassemble(&class).finish_with(&mut class_path).expect(name);
        let rebuilt = ClassFile::parse(&bytes).expect(name);
        verify(&rebuilt, &mut class_path).expect(name);
        for (old, new) in class.methods().zip(rebuilt.methods()) {
            let Some((old, new)) = old.code().unwrap().zip(new.code().unwrap()) else { continue };
            assert!(new.max_stack <= old.max_stack && new.max_locals <= old.max_locals, "{name} has grown");
        }
    }
}

#[test]
fn each_that_java_5_could_hold_verifies_by_inference() {
    let (mut class_path, mut count) = (class_path(), 0);
    for (name, class) in classes() {
        let mut builder = ClassBuilder::edit(&class);
        builder.set_version(Version { major: 49, minor: 0 });
        let Ok(bytes) = builder.finish() else { continue };
        match verify(&ClassFile::parse(&bytes).unwrap(), &mut class_path) {
            Ok(()) => count += 1,
            // Interfaces had no static or default methods to call.
            Err(error) => assert!(error.to_string().contains("Illegal type at constant pool"), "{name}: {error}"),
        }
    }
    assert!(count > 3000, "only {count} classes were tried");
}
