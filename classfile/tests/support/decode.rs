//! Decoding everything in a class, as the benchmark, the tests and the fuzzer all do.

use std::hint::black_box;

use classfile::attribute::{Attributes, Contents, FrameChange};
use classfile::bytecode::Instruction;
use classfile::{ClassFile, Constant, Result};

/// Decodes each constant, attribute, row and instruction, and gives the number of instructions.
pub fn everything(bytes: &[u8]) -> Result<usize> {
    let class = ClassFile::parse(bytes)?;
    for index in class.pool().indices() {
        match class.pool().get(index)? {
            Constant::Utf8(text) => keep(text.to_str()),
            constant => keep(constant),
        }
    }
    class.interfaces().for_each(keep);
    let mut instructions = attributes(class.attributes())?;
    for field in class.fields() {
        keep((field.flags(), field.name()?, field.descriptor()?));
        instructions += attributes(field.attributes())?;
    }
    for method in class.methods() {
        keep((method.flags(), method.name()?, method.descriptor()?));
        instructions += attributes(method.attributes())?;
    }
    Ok(instructions)
}

/// Stops the compiler from leaving out the work that made a value.
#[inline(always)]
pub fn keep<T>(value: T) {
    black_box(&value);
}

fn attributes(list: Attributes<'_>) -> Result<usize> {
    let mut instructions = 0;
    for attribute in list {
        match attribute.decode()? {
            Contents::Code(code) => {
                for next in code.bytecode.instructions() {
                    match next? {
                        (_, Instruction::Switch(switch)) => switch.cases().for_each(keep),
                        other => keep(other),
                    }
                    instructions += 1;
                }
                code.handlers().for_each(keep);
                code.attributes().try_for_each(|attribute| leaf(attribute.decode()?))?;
            }
            Contents::Record(components) => {
                let mut nested = components.into_iter().flat_map(|component| component.attributes);
                nested.try_for_each(|attribute| leaf(attribute.decode()?))?;
            }
            contents => leaf(contents)?,
        }
    }
    Ok(instructions)
}

#[inline(always)]
fn leaf(contents: Contents<'_>) -> Result<()> {
    match contents {
        Contents::LineNumberTable(rows) => rows.for_each(keep),
        Contents::LocalVariableTable(rows) | Contents::LocalVariableTypeTable(rows) => rows.for_each(keep),
        Contents::StackMapTable(frames) => {
            for frame in frames {
                match frame?.change {
                    FrameChange::Append(locals) => locals.for_each(keep),
                    FrameChange::Full { locals, stack } => locals.chain(stack).for_each(keep),
                    change => keep(change),
                }
            }
        }
        Contents::Exceptions(rows) | Contents::NestMembers(rows) | Contents::PermittedSubclasses(rows) => {
            rows.for_each(keep);
        }
        Contents::InnerClasses(rows) => rows.for_each(keep),
        Contents::BootstrapMethods(rows) => rows.for_each(|row| row.arguments.for_each(keep)),
        Contents::MethodParameters(rows) => rows.for_each(keep),
        contents => keep(contents),
    }
    Ok(())
}
