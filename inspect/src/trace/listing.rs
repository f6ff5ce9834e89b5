//! Class files spelt out for people: constants, instructions, and a whole class for the replay.

use classfile::bytecode::{Format, Instruction, Opcode};
use classfile::{Constant, ConstantPool, FieldType, JavaStr, MemberKind};
use runtime::method_area::dotted;
use runtime::{Body, ClassId, FieldId, MethodId};

use super::contents::object_field;
use super::values::{floating, shortened, string};
use crate::record::{self, Record};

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
    let (Some(code), file) = (method.code(), method.file()) else { return Vec::new() };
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

/// Its source may be `unreadable` for some reason.
pub(super) fn definition(class: ClassId, source: Option<String>, unreadable: Option<&'static str>) -> Option<Record> {
    let pool = class.file()?.pool();
    let constants = pool.indices().filter_map(|index| {
        spell(pool, index).ok().map(|(kind, text, lazy)| record::Constant {
            index,
            kind,
            text,
            lazy,
            resolved: lazy && class.original().pool.is_resolved(index),
        })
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
    let file = class.original().source_file().map(|name| name.to_string());
    Some(Record::Definition {
        class: class.to_string().into(),
        constants: constants.collect(),
        methods: methods.collect(),
        superclass: class.superclass.map(|superclass| superclass.to_string().into()),
        state: super::linking::state_name(class.state()),
        loader: loader_name(class),
        source,
        unreadable,
        file,
    })
}

/// By the name that it was given, or else by its class.
fn loader_name(class: ClassId) -> String {
    let Some(loader) = class.loader.object() else { return "bootstrap".to_owned() };
    let name = object_field(&loader, "java/lang/ClassLoader", "name").and_then(|name| string(&name));
    name.unwrap_or_else(|| loader.class().to_string())
}

/// Whether the program itself names the constant, as a literal or as a field's value. Others are for bootstrap methods.
pub(super) fn is_literal(class: ClassId, index: u16) -> bool {
    let is_loaded_by = |method: MethodId| {
        let Some(code) = method.code() else { return false };
        code.bytecode.instructions().map_while(Result::ok).any(|(_, instruction)| instruction.constant() == Some(index))
    };
    let is_value_of = |field: FieldId| {
        field
            .declaration()
            .is_some_and(|declared| matches!(declared.attributes().constant_value(), Ok(Some(it)) if it == index))
    };
    class.fields().any(is_value_of) || class.methods().any(is_loaded_by)
}
