//! Every class of the installed JDK's `java.base`, or of the modules that `JDK_MODULES` matches.

use classfile::attribute::Attributes;
use classfile::build::{ClassBuilder, Remapper, Renames};
use classfile::verify::verify;
use classfile::{ClassFile, Version};

use crate::exercise::reassemble;
use crate::transforming::{Brackets, Diamonds};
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

/// The names of all its attributes, each with its owner's position.
fn attribute_names(class: &ClassFile<'_>) -> Vec<(usize, String)> {
    let bodies = class.methods().filter_map(|method| method.code().unwrap()).map(|code| code.attributes());
    let lists = class.fields().map(|field| field.attributes()).chain(class.methods().map(|method| method.attributes()));
    let named =
        |(owner, list): (usize, Attributes<'_>)| Vec::from_iter(list.map(|it| (owner, it.name().unwrap().to_string())));
    let mut names: Vec<_> = lists.chain(bodies).chain([class.attributes()]).enumerate().flat_map(named).collect();
    names.sort();
    names
}

#[test]
fn each_is_rewritten_with_no_hierarchy_and_loses_no_attribute() {
    let mut class_path = class_path();
    for (name, class) in classes() {
        let bytes = reassemble(&class).finish().expect(name);
        let rebuilt = ClassFile::parse(&bytes).expect(name);
        verify(&rebuilt, &mut class_path).expect(name);
        assert_eq!(attribute_names(&rebuilt), attribute_names(&class), "{name}");
    }
}

#[test]
fn each_verifies_when_instrumented_with_no_hierarchy() {
    let mut class_path = class_path();
    for (name, class) in classes() {
        let mut builder = ClassBuilder::edit(&class);
        for (position, method) in class.methods().enumerate() {
            let length = method.code().unwrap().map_or(0, |code| code.bytecode.as_bytes().len());
            if length < 300 {
                builder.method(position).unwrap().transform_code(&mut Diamonds);
            }
            if length < 50_000 {
                builder.method(position).unwrap().transform_code(&mut Brackets(["(", ")"], 0));
            }
        }
        builder.compact_pool();
        verify(&ClassFile::parse(&builder.finish().expect(name)).expect(name), &mut class_path).expect(name);
    }
}

#[test]
fn each_verifies_when_a_package_is_moved() {
    let mut renames = Renames::default();
    renames.rename_package("java/util", "moved");
    let moved: crate::Classes =
        classes().map(|(name, class)| crate::named(renames.remap(&class).expect(name))).collect();
    let mut class_path = classfile::verify::ClassPath::new(|name| moved.get(name).cloned());
    for (name, bytes) in &moved {
        verify(&ClassFile::parse(bytes).expect(name), &mut class_path).expect(name);
    }
}
