//! Renames the methods of one name in a class file, and the class's own references to them.
//!
//!     cargo run -p classfile --example rename_method -- In.class oldName newName Out.class

use std::error::Error;
use std::fs;

use classfile::ClassFile;
use classfile::build::{Remapper, Renames};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [input, old, new, output] = &arguments[..] else { return Err("usage: rename_method IN OLD NEW OUT".into()) };
    let (bytes, old) = (fs::read(input)?, old.as_str());
    let class = ClassFile::parse(&bytes)?;

    let overloads: Vec<_> = class.methods().filter(|method| method.name().is_ok_and(|name| name == old)).collect();
    if overloads.is_empty() {
        return Err(format!("{input} declares no method {old}").into());
    }
    let mut renames = Renames::default();
    for method in overloads {
        renames.rename_member(&class.name()?.to_str(), old, &method.descriptor()?.to_str(), new);
    }
    Ok(fs::write(output, renames.remap(&class)?)?)
}
