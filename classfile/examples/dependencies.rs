//! Lists the classes that a jar's code and declarations name, and that it does not hold itself.
//!
//!     cargo run -p classfile --example dependencies -- app.jar

use std::collections::BTreeSet;
use std::error::Error;
use std::fs::File;
use std::io::{self, Read, Write};

use classfile::{ClassFile, Constant, FieldType, JavaStr, MethodDescriptor};

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: dependencies JAR")?;
    let mut jar = zip::ZipArchive::new(File::open(path)?)?;
    let (mut held, mut named) = (BTreeSet::new(), BTreeSet::new());
    for position in 0..jar.len() {
        let mut entry = jar.by_index(position)?;
        if entry.name_raw().ends_with(b".class") {
            let mut bytes = Vec::new();
            entry.read_to_end(&mut bytes)?;
            let class = ClassFile::parse(&bytes)?;
            held.insert(class.name()?.to_string());
            named.extend(classes_named_by(&class)?.iter().map(JavaStr::to_string));
        }
    }
    Ok(named.difference(&held).try_for_each(|name| writeln!(io::stdout(), "{}", name.escape_debug()))?)
}

fn classes_named_by<'a>(class: &'a ClassFile<'a>) -> classfile::Result<Vec<JavaStr<'a>>> {
    let pool = class.pool();
    let (mut names, mut descriptors) = (Vec::new(), Vec::new());
    for index in pool.indices() {
        match pool.get(index)? {
            Constant::Class { name } if !pool.utf8(name)?.as_bytes().starts_with(b"[") => names.push(pool.utf8(name)?),
            Constant::Class { name: descriptor }
            | Constant::NameAndType { descriptor, .. }
            | Constant::MethodType { descriptor } => descriptors.push(descriptor),
            _ => {}
        }
    }
    descriptors.extend(class.fields().map(|field| field.descriptor_index()));
    descriptors.extend(class.methods().map(|method| method.descriptor_index()));
    for index in descriptors {
        let text = pool.utf8(index)?.as_bytes();
        let in_method = MethodDescriptor::parse(text).into_iter().flat_map(|it| it.parameters().chain(it.result()));
        let types = in_method.chain(FieldType::parse(text));
        let elements = types.filter_map(|outer| std::iter::successors(Some(outer), |array| array.component()).last());
        names.extend(elements.filter_map(FieldType::class_name));
    }
    Ok(names)
}
