//! Everything that can be done with bytes that may be damaged, and what must hold whatever they are.

use classfile::ClassFile;
use classfile::build::{ClassBuilder, CodeBuilder, Exit, Remapper, Renames, Transform};
use classfile::bytecode::Instruction;
use classfile::verify::{self, Hierarchy};

/// Writes a class anew from its instructions, with its frames and limits dropped and computed again.
pub fn reassemble<'a>(class: &'a ClassFile<'a>) -> ClassBuilder<'a> {
    let mut builder = ClassBuilder::edit(class);
    for position in 0..class.methods().len() {
        builder.method(position).unwrap().rewrite_code(|code, instruction| {
            code.emit(instruction);
        });
    }
    builder
}

struct AtExits;

impl Transform for AtExits {
    fn exit(&mut self, code: &mut CodeBuilder<'_>, _: Exit) {
        code.emit(Instruction::Nop);
    }
}

/// Panics only if the library has a bug.
pub fn exercise(bytes: &[u8], hierarchy: &mut impl Hierarchy) {
    let _ = super::decode::everything(bytes);
    let Ok(class) = ClassFile::parse(bytes) else { return };
    let written = ClassBuilder::edit(&class).finish();
    assert_eq!(written.ok().as_deref(), class.check_format().ok().map(|()| bytes));
    let _ = reassemble(&class).finish_with(hierarchy);
    let _ = Renames::default().rename_package("java", "moved").remap(&class);
    let mut host = ClassBuilder::new(class.version(), "Host");
    host.copy_method(&class, 0).transform_code(&mut AtExits);
    let _ = host.finish();
    class.attributes().for_each(|attribute| drop(classfile::model::Attribute::read(&attribute)));
    if verify::verify(&class, hierarchy).is_ok() {
        let _ = verify::method_types(&class, 0, hierarchy);
    }
}
