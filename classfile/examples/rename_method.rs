//! Renames the methods of one name in a class file, and the class's own references to them.
//!
//!     cargo run -p classfile --example rename_method -- In.class oldName newName Out.class

use std::error::Error;
use std::fs;

use classfile::build::ClassBuilder;
use classfile::{ClassFile, Constant, MemberKind};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [input, old, new, output] = &arguments[..] else { return Err("usage: rename_method IN OLD NEW OUT".into()) };
    let (bytes, old, new) = (fs::read(input)?, old.as_str(), new.as_str());
    let class = ClassFile::parse(&bytes)?;
    let mut builder = ClassBuilder::edit(&class);

    let mut descriptors = Vec::new();
    for (position, method) in class.methods().enumerate() {
        if method.name()? == old {
            builder.method(position).ok_or("the method is missing")?.set_name(new);
            descriptors.push(method.descriptor()?);
        }
    }
    if descriptors.is_empty() {
        return Err(format!("{input} declares no method {old}").into());
    }

    // Calls and method handles go through these constants, so no code has to change.
    for index in class.pool().indices() {
        let Ok(member) = class.pool().member_ref(index) else { continue };
        if member.class == class.name()? && member.name == old && descriptors.contains(&member.descriptor) {
            let (class, name_and_type) = (member.class_index, builder.pool().name_and_type(new, member.descriptor));
            let renamed = match member.kind {
                MemberKind::InterfaceMethod => Constant::InterfaceMethodref { class, name_and_type },
                _ => Constant::Methodref { class, name_and_type },
            };
            builder.pool().replace(index, renamed);
        }
    }
    Ok(fs::write(output, builder.finish()?)?)
}
