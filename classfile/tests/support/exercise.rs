//! Everything that can be done with bytes that may be damaged, and what must hold whatever they are.

use classfile::ClassFile;
use classfile::build::ClassBuilder;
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

/// Panics only if the library has a bug.
pub fn exercise(bytes: &[u8], hierarchy: &mut impl Hierarchy) {
    let _ = super::decode::everything(bytes);
    let Ok(class) = ClassFile::parse(bytes) else { return };
    let written = ClassBuilder::edit(&class).finish();
    assert_eq!(written.ok().as_deref(), class.check_format().ok().map(|()| bytes));
    let _ = reassemble(&class).finish_with(hierarchy);
    if verify::verify(&class, hierarchy).is_ok() {
        let _ = verify::method_types(&class, 0, hierarchy);
    }
}
