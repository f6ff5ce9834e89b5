//! Which names and descriptors are legal (JVMS §4.2, §4.3), with each verdict remembered.

use hashbrown::HashMap;

use super::Checker;
use crate::string::first_unit;
use crate::{ConstantPool, Error, FieldType, JavaStr, MethodDescriptor, Result, release};

/// What is known so far of each `Utf8` constant.
pub(super) struct Texts<'a> {
    known: Vec<Text>,
    first_with: HashMap<JavaStr<'a>, u16>,
}

#[derive(Clone, Copy, Default)]
struct Text {
    /// A bit for each [`Role`] that it has proved legal in.
    legal_as: u8,
    /// As a method descriptor, the slots of its parameters.
    slots: u16,
    /// The index that stands for all constants with this text, or 0.
    identity: u16,
}

#[derive(Clone, Copy)]
enum Role {
    ClassName = 1,
    FieldName = 2,
    MethodName = 4,
    FieldDescriptor = 8,
    MethodDescriptor = 16,
}

impl Texts<'_> {
    pub fn new(pool: &ConstantPool<'_>) -> Self {
        Self {
            known: vec![Text::default(); pool.count().into()],
            first_with: HashMap::with_capacity(usize::from(pool.count()) / 4),
        }
    }
}

/// Whether the bytes are modified UTF-8. Before Java 1.4 a character could take more bytes than it needs.
pub(super) fn is_legal_text(mut bytes: &[u8], major: u16) -> bool {
    if bytes.iter().fold(true, |plain, byte| plain & (1..0x80).contains(byte)) {
        return true;
    }
    while let Some((unit, length)) = first_unit(bytes) {
        if major >= release::JAVA_1_4 && matches!((length, unit), (2, 1..0x80) | (3, ..0x800)) {
            return false;
        }
        bytes = &bytes[length..];
    }
    bytes.is_empty()
}

/// Before Java 5, names were Java identifiers. Of the rest of Unicode we take every character for a letter.
fn is_identifier(name: &[u8], qualified: bool) -> bool {
    let is_part = |&byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..);
    name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().all(|byte| is_part(byte) || (qualified && *byte == b'/'))
        && !name.windows(2).any(|pair| pair == b"//")
}

const NEVER: u8 = 1;
const SLASH: u8 = 2;
const ANGLE: u8 = 4;

/// The bytes that some names may not have. Looking them up takes no branch.
const MARKS: [u8; 256] = {
    let mut marks = [0; 256];
    [marks[b'.' as usize], marks[b';' as usize], marks[b'[' as usize]] = [NEVER; 3];
    [marks[b'<' as usize], marks[b'>' as usize], marks[b'/' as usize]] = [ANGLE, ANGLE, SLASH];
    marks
};

fn marks_in(name: &[u8]) -> u8 {
    name.iter().fold(0, |marks, &byte| marks | MARKS[usize::from(byte)])
}

fn is_unqualified(name: &[u8], major: u16) -> bool {
    if major < release::JAVA_5 {
        return is_identifier(name, false);
    }
    !name.is_empty() && marks_in(name) & (NEVER | SLASH) == 0
}

fn is_qualified(name: &[u8], major: u16) -> bool {
    if major < release::JAVA_5 {
        return is_identifier(name, true);
    }
    // With a slash before the first byte and after the last, no two may be neighbours.
    let (mut faults, mut before) = (0, SLASH);
    for &byte in name {
        let mark = MARKS[usize::from(byte)];
        faults |= mark & (NEVER | before & SLASH);
        before = mark;
    }
    faults | before & SLASH == 0
}

fn is_legal_type(parsed: FieldType<'_>, major: u16) -> bool {
    match parsed {
        FieldType::Primitive(_) => true,
        FieldType::Object(name) => is_qualified(name.as_bytes(), major),
        FieldType::Array(descriptor) => {
            let descriptor = descriptor.as_bytes();
            let dimensions = descriptor.iter().take_while(|&&byte| byte == b'[').count();
            match &descriptor[dimensions..] {
                [b'L', name @ .., b';'] => is_qualified(name, major),
                _ => true,
            }
        }
    }
}

impl Checker<'_> {
    /// Whether the text at `index` is legal in a role.
    fn plays(&mut self, index: u16, role: Role) -> Result<bool> {
        let text = self.pool.utf8(index)?.as_bytes();
        let major = self.major;
        let known = &mut self.texts.known[usize::from(index)];
        if known.legal_as & role as u8 != 0 {
            return Ok(true);
        }
        let is_legal = match role {
            Role::ClassName if !text.starts_with(b"[") => is_qualified(text, major),
            Role::ClassName | Role::FieldDescriptor => FieldType::parse(text).is_some_and(|t| is_legal_type(t, major)),
            Role::FieldName => is_unqualified(text, major),
            Role::MethodName => {
                matches!(text, b"<init>" | b"<clinit>") || (is_unqualified(text, major) && marks_in(text) & ANGLE == 0)
            }
            Role::MethodDescriptor => MethodDescriptor::parse(text).is_some_and(|parsed| {
                known.slots = parsed.parameter_slots().try_into().unwrap_or(u16::MAX);
                parsed.parameters().chain(parsed.result()).all(|part| is_legal_type(part, major))
            }),
        };
        if is_legal {
            known.legal_as |= role as u8;
        }
        Ok(is_legal)
    }

    /// A number that two `Utf8` constants share exactly when their texts are equal.
    pub(super) fn identity(&mut self, index: u16) -> Result<u16> {
        let text = self.pool.utf8(index)?;
        let known = &mut self.texts.known[usize::from(index)];
        if known.identity == 0 {
            known.identity = *self.texts.first_with.entry(text).or_insert(index);
        }
        Ok(known.identity)
    }

    pub(super) fn legal_class_name(&mut self, index: u16) -> Result<()> {
        require!(self, self.plays(index, Role::ClassName)?, "Illegal class name \"{}\"", self.pool.utf8(index)?);
        Ok(())
    }

    fn legal_member_name(&mut self, index: u16, role: Role, what: &str) -> Result<()> {
        if self.plays(index, role)? {
            return Ok(());
        }
        let name = self.pool.utf8(index)?;
        let class = self.class_name();
        Err(self.worded(format_args!("Illegal {what} name \"{name}\" in class {class}")))
    }

    pub(super) fn legal_field_name(&mut self, index: u16) -> Result<()> {
        self.legal_member_name(index, Role::FieldName, "field")
    }

    pub(super) fn legal_field(&mut self, name: u16, descriptor: u16) -> Result<()> {
        self.legal_field_name(name)?;
        if self.plays(descriptor, Role::FieldDescriptor)? {
            return Ok(());
        }
        Err(self.illegal_signature("Field", self.pool.utf8(name)?, self.pool.utf8(descriptor)?))
    }

    /// Checks a method's name and descriptor, and gives the slots of its parameters.
    pub(super) fn legal_method(&mut self, name: u16, descriptor: u16) -> Result<u16> {
        self.legal_member_name(name, Role::MethodName, "method")?;
        self.legal_method_descriptor(self.pool.utf8(name)?, descriptor)
    }

    pub(super) fn legal_method_descriptor(&mut self, name: JavaStr<'_>, index: u16) -> Result<u16> {
        let descriptor = self.pool.utf8(index)?;
        let suits_name = match name.as_bytes() {
            b"<clinit>" if self.major >= release::JAVA_7 => descriptor == "()V",
            b"<clinit>" | b"<init>" => descriptor.as_bytes().ends_with(b")V"),
            _ => true,
        };
        if suits_name && self.plays(index, Role::MethodDescriptor)? {
            return Ok(self.texts.known[usize::from(index)].slots);
        }
        Err(self.illegal_signature("Method", name, descriptor))
    }

    pub(super) fn illegal_signature(&self, what: &str, name: JavaStr<'_>, descriptor: JavaStr<'_>) -> Error {
        let class = self.class_name();
        self.worded(format_args!("{what} \"{name}\" in class {class} has illegal signature \"{descriptor}\""))
    }
}
