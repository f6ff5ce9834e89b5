//! Renaming, copying between classes, and compacting the pool.

use std::sync::LazyLock;

use classfile::build::{ClassBuilder, Remapper, Renames};
use classfile::bytecode::{FieldOp, Instruction::*, InvokeKind::*};
use classfile::{ClassFile, Constant, JavaStr, MethodFlags, Version};

use crate::{Classes, compile, jdk, named, run};

static SHOP: LazyLock<Classes> = LazyLock::new(|| compile("old/Shop.java"));

fn contains(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}

#[test]
fn a_renamed_program_runs_and_reflects_its_new_names() {
    let classes: Vec<ClassFile<'_>> = SHOP.values().map(|bytes| ClassFile::parse(bytes).unwrap()).collect();
    let mut renames = Renames::default();
    for class in &classes {
        renames.add_class(class).unwrap();
    }
    renames.rename_package("old", "a.b").rename_class("old/Shop$Cup", "a/b/Shop$Mug").rename_in_strings();
    renames.rename_member("old/Shop$Priced", "price", "()I", "cost").rename_member(
        "old/Shop$Item",
        "stock",
        "I",
        "left",
    );
    renames.rename_member("old/Shop$Label", "text", "()Ljava/lang/String;", "words");
    let renamed: Classes = classes.iter().map(|class| named(renames.remap(class).unwrap())).collect();
    assert!(renamed.values().all(|bytes| !contains(bytes, "old/") && !contains(bytes, "stock")));
    assert_eq!(
        Vec::from_iter(run(&renamed, "a.b.Shop").lines()),
        [
            "0 5 2 price",
            "price SMALL a.b.Shop[]",
            "a.b.Shop<a.b.Shop$Mug>$Shelf<a.b.Shop$Item[]>",
            "java.util.List<a.b.Shop$Item>",
            "a.b.Shop Mug",
            "cost true"
        ]
    );
    assert_eq!(Renames::default().remap(&classes[0]).unwrap(), classes[0].bytes());
}

#[test]
fn a_module_is_renamed_with_its_packages_and_services() {
    let mut renames = Renames::default();
    renames.rename_module("java.base", "my.base").rename_package("java/nio", "my/io");
    let bytes = renames.remap(&ClassFile::parse(&jdk::CLASSES["java.base/module-info"]).unwrap()).unwrap();
    assert!(
        ["my.base", "my/io/file/spi/FileSystemProvider", "my/io/charset"].iter().all(|name| contains(&bytes, name))
    );
    assert!(!contains(&bytes, "java/nio") && !contains(&bytes, "java.base"));
}

#[test]
fn a_shared_text_cannot_be_replaced() {
    let replacing = |name: &str, text: &str| {
        let class = ClassFile::parse(&SHOP[name]).unwrap();
        let mut builder = ClassBuilder::edit(&class);
        let index = builder.pool().utf8(text);
        builder.pool().replace(index, Constant::Utf8(JavaStr::new(b"other")));
        builder.finish().map_err(|error| error.to_string())
    };
    assert!(replacing("old/Shop", "price").unwrap_err().contains("and a string; rename with a Remapper"));
    assert!(contains(&replacing("old/Shop$Item", "stock").unwrap(), "other"));
}

#[test]
fn a_copied_method_brings_its_constants() {
    let from = ClassFile::parse(&SHOP["old/Shop"]).unwrap();
    let mut class = ClassBuilder::new(Version { major: 61, minor: 0 }, "Host");
    // So that no constant of the copy is in reach of an `ldc`.
    (0..300).for_each(|filler| _ = class.pool().add(Constant::Integer(filler)));
    class.copy_method(&from, from.methods().position(|method| method.name().unwrap() == "greet").unwrap());
    class.copy_field(&from, 0).set_name("kept");
    class.add_method(MethodFlags::PUBLIC | MethodFlags::STATIC, "main", "([Ljava/lang/String;)V").set_code(|code| {
        for name in [LoadConstant(code.pool().string("you")), Null] {
            code.field(FieldOp::GetStatic, "java/lang/System", "out", "Ljava/io/PrintStream;").emit(name);
            code.invoke(Static, "Host", "greet", "(Ljava/lang/String;)Ljava/lang/String;");
            code.invoke(Virtual, "java/io/PrintStream", "println", "(Ljava/lang/String;)V");
        }
        code.emit(Return(None));
    });
    let whole = class.clone().finish().unwrap();
    class.compact_pool();
    let compact = class.finish().unwrap();
    assert!(compact.len() + 300 * 5 <= whole.len() && contains(&compact, ".Shelf<"));
    assert_eq!(run(&Classes::from([named(compact)]), "Host"), "hello YOU1000000000000\nnobody\n");
}

#[test]
fn an_unknown_attribute_keeps_the_pool_as_it_is() {
    let mut class = ClassBuilder::new(Version { major: 61, minor: 0 }, "old/Odd");
    class.set_attribute("Odd", vec![0, 1]);
    let bytes = class.clone().finish().unwrap();
    class.compact_pool();
    assert!(class.finish().unwrap_err().to_string().contains("the attribute Odd may refer to it"));

    let renamed = Renames::default().rename_package("old", "new").remap(&ClassFile::parse(&bytes).unwrap()).unwrap();
    let renamed = ClassFile::parse(&renamed).unwrap();
    assert_eq!(
        (renamed.name().unwrap().to_string(), renamed.pool().utf8(1).unwrap().to_string()),
        ("new/Odd".into(), "old/Odd".into())
    );
}
