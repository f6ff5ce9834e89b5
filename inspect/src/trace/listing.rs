//! Class files spelt out for people: constants, instructions, and a whole class for the replay.

use std::path::PathBuf;

use classfile::bytecode::{Format, Instruction, Opcode};
use classfile::{Constant, ConstantPool, FieldType, JavaStr, MemberKind};
use runtime::method_area::dotted;
use runtime::{Body, ClassId, MethodId};

use super::values::{floating, shortened};
use crate::record::{self, Record};

const MAX_SOURCE_BYTES: u64 = 1 << 20;

fn class_name(name: JavaStr) -> String {
    match FieldType::parse(name.as_bytes()) {
        Some(array) if name.as_bytes().starts_with(b"[") => array.to_string(),
        _ => dotted(name.as_bytes()),
    }
}

/// The constant's kind, its text, and whether it is one that gets resolved.
fn spell(pool: &ConstantPool, index: u16) -> classfile::Result<(&'static str, String, bool)> {
    let member = |index| {
        let member = pool.member_ref(index)?;
        let separator = if member.kind == MemberKind::Field { ":" } else { "" };
        Ok(format!("{}.{}{separator}{}", class_name(member.class), member.name, member.descriptor))
    };
    let pair = |index| pool.name_and_type(index).map(|pair| format!("{}:{}", pair.name, pair.descriptor));
    Ok(match pool.get(index)? {
        Constant::Utf8(text) => ("Utf8", shortened(text.utf16()), false),
        Constant::Integer(value) => ("Integer", value.to_string(), false),
        Constant::Float(value) => ("Float", floating(value) + "f", false),
        Constant::Long(value) => ("Long", format!("{value}L"), false),
        Constant::Double(value) => ("Double", floating(value), false),
        Constant::NameAndType { .. } => ("NameAndType", pair(index)?, false),
        Constant::Module { name } => ("Module", pool.utf8(name)?.to_string(), false),
        Constant::Package { name } => ("Package", pool.utf8(name)?.to_string(), false),
        Constant::Class { name } => ("Class", class_name(pool.utf8(name)?), true),
        Constant::String { text } => ("String", format!("\"{}\"", shortened(pool.utf8(text)?.utf16())), true),
        Constant::Fieldref { .. } => ("Fieldref", member(index)?, true),
        Constant::Methodref { .. } => ("Methodref", member(index)?, true),
        Constant::InterfaceMethodref { .. } => ("InterfaceMethodref", member(index)?, true),
        Constant::MethodHandle { kind, member: target } => {
            ("MethodHandle", format!("{kind:?} {}", member(target)?), true)
        }
        Constant::MethodType { descriptor } => ("MethodType", pool.utf8(descriptor)?.to_string(), true),
        Constant::Dynamic { name_and_type, .. } => ("Dynamic", pair(name_and_type)?, true),
        Constant::InvokeDynamic { name_and_type, .. } => {
            ("InvokeDynamic", pair(name_and_type)?.replacen(":(", "(", 1), true)
        }
    })
}

pub(super) fn constant(pool: &ConstantPool, index: u16) -> String {
    spell(pool, index).map_or_else(|_| format!("#{index}"), |(_, text, _)| text)
}

fn operand(pool: &ConstantPool, opcode: Opcode, instruction: Instruction) -> Option<String> {
    Some(match instruction {
        _ if opcode.format() == Format::None => return None,
        Instruction::IntConstant(value) => value.to_string(),
        Instruction::Load { slot, .. } | Instruction::Store { slot, .. } | Instruction::Ret(slot) => slot.to_string(),
        Instruction::Increment { slot, amount } => format!("{slot} {amount}"),
        Instruction::If { target, .. } | Instruction::Goto(target) | Instruction::Jsr(target) => target.to_string(),
        Instruction::NewArray(element) => element.name().to_owned(),
        Instruction::NewMultiArray { index, dimensions } => format!("{} {dimensions}", constant(pool, index)),
        Instruction::Switch(switch) => {
            let cases: String = switch.cases().map(|(key, target)| format!("{key}: {target}, ")).collect();
            format!("{cases}default: {}", switch.default_target())
        }
        _ => constant(pool, instruction.constant()?),
    })
}

/// The method's instructions, in order. A widened one goes by the name of what it widens.
pub(super) fn instructions(method: MethodId) -> Vec<record::Instruction> {
    let Some((code, file)) = method.code().zip(method.class.file()) else { return Vec::new() };
    let mut lines = code.line_numbers().unwrap_or_default();
    lines.sort_by_key(|entry| entry.start);
    let listed = code.bytecode.instructions().map_while(Result::ok).filter_map(|(pc, instruction)| {
        let opcode =
            code.bytecode.opcode_at(pc).filter(|&opcode| opcode != Opcode::Wide).or(code.bytecode.opcode_at(pc + 1))?;
        Some(record::Instruction {
            pc,
            op: opcode.mnemonic(),
            operand: operand(file.pool(), opcode, instruction).map(Into::into),
            line: lines[..lines.partition_point(|entry| entry.start <= pc)].last().map(|entry| entry.line),
            constant: instruction.constant(),
        })
    });
    listed.collect()
}

pub(super) fn method_name(method: MethodId) -> String {
    format!("{}{}", method.name(), method.descriptor())
}

/// `location` is where the class's loader says that it came from.
pub(super) fn definition(class: ClassId, location: Option<&str>) -> Option<Record> {
    let pool = class.file()?.pool();
    let constants = pool.indices().filter_map(|index| {
        spell(pool, index).ok().map(|(kind, text, lazy)| record::Constant { index, kind, text, lazy })
    });
    let methods = class.methods().map(|method| {
        let handlers = method.code().into_iter().flat_map(|code| code.handlers()).map(|row| record::Handler {
            start: row.start,
            end: row.end,
            handler: row.handler,
            class: (row.catch_type != 0).then(|| constant(pool, row.catch_type)),
        });
        record::Method {
            method: method_name(method),
            r#static: method.is_static(),
            native: method.body() == Body::Native,
            max_stack: method.code().map_or(0, |code| code.max_stack),
            code: instructions(method),
            handlers: handlers.collect(),
        }
    });
    let file = class.source_file().map(|name| name.to_string());
    Some(Record::Definition {
        class: class.to_string().into(),
        constants: constants.collect(),
        methods: methods.collect(),
        superclass: class.superclass.map(|superclass| superclass.to_string().into()),
        source: file.as_deref().and_then(|file| find_source(class, file, location)),
        file,
    })
}

/// Looks beside the class file, and then where projects keep their sources.
fn find_source(class: ClassId, file: &str, location: Option<&str>) -> Option<String> {
    // The name is the class file's claim, and must not put just any file in a page that is passed around.
    let is_source = [".java", ".kt", ".scala", ".groovy", ".clj"].iter().any(|ending| file.ends_with(ending));
    let package = JavaStr::new(class.package.name()).to_str();
    if !is_source || file.contains('/') || package.starts_with('/') || class.loader.is_privileged() {
        return None;
    }
    let own = location.and_then(|url| url.strip_prefix("file:"));
    let own = own.map(|path| PathBuf::from(&*percent_encoding::percent_decode_str(path).decode_utf8_lossy()));
    let roots = own.into_iter().chain([".", "src", "src/main/java", "src/test/java"].map(PathBuf::from));
    let mut paths = roots.flat_map(|root| [root.join(&*package).join(file), root.join(file)]);
    let path =
        paths.find(|path| path.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_SOURCE_BYTES))?;
    let text = String::from_utf8_lossy(&std::fs::read(path).ok()?).into_owned();
    Some(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}
