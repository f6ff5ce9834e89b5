//! Typed attributes and generic signatures.

use classfile::attribute::{Attributes, PathStep};
use classfile::build::ClassBuilder;
use classfile::model::{Annotation, Attribute, Retention, Target, TypeAnnotation, Value};
use classfile::signature::{ClassSignature, MethodSignature, TypeSignature};
use classfile::{ClassFile, Version};

use crate::{compile, jdk};

fn typed(attributes: Attributes<'_>) -> Vec<Attribute> {
    attributes.filter_map(|attribute| Attribute::read(&attribute).unwrap()).collect()
}

fn blank() -> ClassBuilder<'static> {
    ClassBuilder::new(Version { major: 61, minor: 0 }, "Subject")
}

#[test]
fn each_that_is_read_is_written_back_the_same() {
    let shop = compile("old/Shop.java");
    for (name, bytes) in jdk::CLASSES.iter().chain(&shop) {
        let class = ClassFile::parse(bytes).unwrap();
        let mut builder = ClassBuilder::edit(&class);
        typed(class.attributes()).iter().for_each(|attribute| _ = builder.set(attribute));
        for (position, field) in class.fields().enumerate() {
            typed(field.attributes()).iter().for_each(|attribute| _ = builder.field(position).unwrap().set(attribute));
        }
        for (position, method) in class.methods().enumerate() {
            typed(method.attributes())
                .iter()
                .for_each(|attribute| _ = builder.method(position).unwrap().set(attribute));
        }
        assert!(builder.finish().expect(name) == *bytes, "{name} has changed");
    }
}

#[test]
fn annotations_are_added_and_replaced() {
    let values = [
        Value::Boolean(true),
        Value::Byte(-1),
        Value::Char(65),
        Value::Short(2),
        Value::Long(3),
        Value::Float(0.5),
        Value::Double(1.5),
    ];
    let nested = Annotation::new("LA;")
        .with("all", Value::Array(values.to_vec()))
        .with("inner", Value::Annotation(Annotation::new("LB;")));
    let path = vec![PathStep::TypeArgument(1), PathStep::Array];
    let on_type = TypeAnnotation { target_type: 0x10, target: Target::Supertype(0), path, annotation: nested.clone() };
    let on_type = Attribute::TypeAnnotations(Retention::Runtime, vec![on_type]);
    let mut class = blank();
    for annotation in [&Annotation::new("LA;"), &Annotation::new("LB;"), &nested] {
        class.annotate(Retention::Class, annotation);
    }
    class.set(&on_type);
    let bytes = class.finish().unwrap();
    let expected = [Attribute::Annotations(Retention::Class, vec![Annotation::new("LB;"), nested]), on_type];
    assert_eq!(typed(ClassFile::parse(&bytes).unwrap().attributes()), expected);

    let mut class = blank();
    class.annotate(Retention::Runtime, &Annotation::new("java/lang/Deprecated"));
    assert!(class.finish().unwrap_err().to_string().contains("is not a descriptor"));
}

#[test]
fn each_signature_prints_as_it_was_read() {
    fn check<T: std::str::FromStr<Err = classfile::Error> + ToString>(attributes: Attributes<'_>) -> usize {
        let signatures = typed(attributes)
            .into_iter()
            .filter_map(|it| if let Attribute::Signature(text) = it { Some(text) } else { None });
        signatures.map(|text| assert_eq!(text.to_string().parse::<T>().unwrap().to_string(), text.to_string())).count()
    }
    let mut count = 0;
    for class in jdk::CLASSES.values().map(|bytes| ClassFile::parse(bytes).unwrap()) {
        count += check::<ClassSignature>(class.attributes());
        count += class.fields().map(|field| check::<TypeSignature>(field.attributes())).sum::<usize>();
        count += class.methods().map(|method| check::<MethodSignature>(method.attributes())).sum::<usize>();
    }
    assert!(count > 10_000, "{count}");
    let class: ClassSignature = "<K:LA;:LB;>La/C<*+[TK;>.D;LE;".parse().unwrap();
    assert_eq!(format!("{class:#}"), "<K extends A & B> extends a.C<?, ? extends K[]>.D implements E");
}

#[test]
fn a_malformed_signature_says_where() {
    assert_eq!("La<I".parse::<TypeSignature>().unwrap_err().to_string(), "at offset 4: expected a type");
    for text in ["", "L;", "La<>;", "II", "é", &"La<".repeat(20_000), &"[".repeat(60_000)] {
        assert!(text.parse::<TypeSignature>().is_err());
    }
}
