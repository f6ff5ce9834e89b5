//! What an agent can ask about a field or a method.

use std::ffi::{CStr, c_char};

use classfile::attribute::{Attributes, Code, LocalVariable};
use classfile::{FieldFlags, MethodFlags};
use natives::jni::Handle;
use runtime::{ClassId, FieldId, MethodId};

use super::generic_signature;
use crate::capabilities::Can;
use crate::entry::{FromC, Out, Text, array, give_list, give_text, handle, offer_text};
use crate::error::{Error, Result, require};

/// A `jvmtiLineNumberEntry`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Line {
    start: i64,
    line: i32,
}

/// A `jvmtiLocalVariableEntry`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Variable {
    start: i64,
    length: i32,
    name: Text,
    signature: Text,
    generic_signature: Text,
    slot: i32,
}

/// An abstract method has none.
fn code_of(method: &MethodId) -> Result<Option<Code<'_>>> {
    require(!method.flags.contains(MethodFlags::NATIVE), Error::NativeMethod)?;
    Ok(method.code())
}

/// Old compilers wrote an attribute in the place of the flag.
fn is_marked_synthetic(attributes: Option<Attributes>) -> bool {
    attributes.is_some_and(|attributes| attributes.get("Synthetic").is_some())
}

fn variables(method: MethodId, code: &Code) -> Result<Vec<Variable>> {
    // A compiler leaves the table out of a method with no variables, so it is the class that has the information or not.
    let has_table = |code: &Code| code.attributes().get("LocalVariableTable").is_some();
    let mut of_class = method.class.methods();
    require(
        has_table(code) || of_class.any(|it| it.code().is_some_and(|it| has_table(&it))),
        Error::AbsentInformation,
    )?;
    let text = |index| give_text(method.file().pool().utf8(index).or(Err(Error::Internal))?.as_bytes());
    let generic: Vec<LocalVariable> =
        code.attributes().local_variable_type_table().into_iter().flatten().flatten().collect();
    let describe = |row: LocalVariable| {
        let generic = generic.iter().find(|it| (it.start, it.length, it.slot) == (row.start, row.length, row.slot));
        Ok(Variable {
            start: row.start.into(),
            length: row.length as i32,
            name: text(row.name)?,
            signature: text(row.descriptor)?,
            generic_signature: generic.map(|generic| text(generic.descriptor)).transpose()?.unwrap_or_default(),
            slot: row.slot.into(),
        })
    };
    code.local_variables().or(Err(Error::AbsentInformation))?.into_iter().map(describe).collect()
}

in_vm! {
    fn get_field_name(
        _,
        _,
        _class: ClassId,
        field: FieldId,
        name: Option<Out<Text>>,
        descriptor: Option<Out<Text>>,
        generic: Option<Out<Text>>,
    ) {
        offer_text(name, Some(field.name().as_bytes()))?;
        offer_text(descriptor, Some(field.descriptor().as_bytes()))?;
        let file = field.class.reflected();
        offer_text(generic, file.and_then(|file| generic_signature(file, file.field(field.index.into())?.attributes())))
    }

    fn get_field_declaring_class(_, thread, _class: ClassId, field: FieldId, result: Out<Handle>) {
        result.set(handle(thread, Some(field.class.mirror())))
    }

    fn get_field_modifiers(_, _, _class: ClassId, field: FieldId, result: Out<i32>) {
        result.set(field.flags.bits().into())
    }

    [SYNTHETIC_ATTRIBUTE] fn is_field_synthetic(_, _, _class: ClassId, field: FieldId, result: Out<bool>) {
        let attributes = field.declaration().map(|declared| declared.attributes());
        result.set(field.flags.contains(FieldFlags::SYNTHETIC) || is_marked_synthetic(attributes))
    }

    fn get_method_name(
        _,
        _,
        method: MethodId,
        name: Option<Out<Text>>,
        descriptor: Option<Out<Text>>,
        generic: Option<Out<Text>>,
    ) {
        offer_text(name, Some(method.name().as_bytes()))?;
        offer_text(descriptor, Some(method.descriptor().as_bytes()))?;
        offer_text(generic, method.declaration().and_then(|declared| generic_signature(method.file(), declared.attributes())))
    }

    fn get_method_declaring_class(_, thread, method: MethodId, result: Out<Handle>) {
        result.set(handle(thread, Some(method.class.mirror())))
    }

    fn get_method_modifiers(_, _, method: MethodId, result: Out<i32>) {
        result.set(method.flags.bits().into())
    }

    fn get_max_locals(_, _, method: MethodId, result: Out<i32>) {
        result.set(code_of(&method)?.map_or(0, |code| code.max_locals.into()))
    }

    fn get_arguments_size(_, _, method: MethodId, result: Out<i32>) {
        code_of(&method)?;
        result.set(method.argument_slots.into())
    }

    [LINE_NUMBERS] fn get_line_number_table(_, _, method: MethodId, count: Out<i32>, list: Out<*mut Line>) {
        let rows = code_of(&method)?.and_then(|code| code.line_numbers().ok()).filter(|rows| !rows.is_empty());
        let rows = rows.ok_or(Error::AbsentInformation)?.into_iter();
        give_list(count, list, rows.map(|row| Line { start: row.start.into(), line: row.line.into() }))
    }

    fn get_method_location(_, _, method: MethodId, start: Out<i64>, end: Out<i64>) {
        let last = code_of(&method)?.map_or(-1, |code| code.bytecode.as_bytes().len() as i64 - 1);
        start.set(last.min(0)).and(end.set(last))
    }

    [ACCESS_LOCAL_VARIABLES] fn get_local_variable_table(_, _, method: MethodId, count: Out<i32>, list: Out<*mut Variable>) {
        give_list(count, list, variables(method, &code_of(&method)?.ok_or(Error::AbsentInformation)?)?)
    }

    [BYTECODES] fn get_bytecodes(_, _, method: MethodId, count: Out<i32>, list: Out<*mut u8>) {
        give_list(count, list, code_of(&method)?.iter().flat_map(|code| code.bytecode.as_bytes()).copied())
    }

    fn is_method_native(_, _, method: MethodId, result: Out<bool>) {
        result.set(method.flags.contains(MethodFlags::NATIVE))
    }

    [SYNTHETIC_ATTRIBUTE] fn is_method_synthetic(_, _, method: MethodId, result: Out<bool>) {
        let attributes = method.declaration().map(|declared| declared.attributes());
        result.set(method.flags.contains(MethodFlags::SYNTHETIC) || is_marked_synthetic(attributes))
    }

    fn is_method_obsolete(_, _, method: MethodId, result: Out<bool>) {
        result.set(method.is_obsolete())
    }
}

anywhere! {
    fn set_native_method_prefix(env, prefix: Option<&CStr>) {
        env.needs(Can::SET_NATIVE_METHOD_PREFIX)?;
        env.state.lock().prefixes = prefix.iter().map(|prefix| prefix.to_bytes().to_vec()).collect();
        Ok(())
    }

    fn set_native_method_prefixes(env, count: i32, list: *const *const c_char) {
        env.needs(Can::SET_NATIVE_METHOD_PREFIX)?;
        // SAFETY: the list has that many.
        let list = if count == 0 { &[] } else { unsafe { array(list, count) }? };
        // SAFETY: each is terminated.
        let copy = |&prefix| Ok(unsafe { <&CStr>::from_c(prefix) }?.to_bytes().to_vec());
        env.state.lock().prefixes = list.iter().map(copy).collect::<Result<_>>()?;
        Ok(())
    }
}
