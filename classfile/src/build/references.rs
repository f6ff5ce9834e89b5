//! Finding, and changing, each index into the constant pool that a class holds.
//!
//! An index is two bytes wherever it is, so they are changed in place and nothing else moves. The exception is the one
//! byte of an `ldc`.

use super::member::Draft;
use super::output::{AttributeList, Unwritable, Written};
use super::{ClassBuilder, PoolBuilder};
use crate::bytecode::{Bytecode, Opcode};
use crate::{Constant, JavaString};

const MAX_DEPTH: u32 = 128;

/// What an index stands for where it is. The numbers inside are indices too, as they were before any change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Any constant but a `Utf8`.
    Constant,
    /// The operand of an `ldc`, which must stay below 256.
    NarrowConstant,
    /// The `NameAndType` of a method of this `Class`.
    EnclosingMethod {
        class: u16,
    },
    AttributeName,
    /// A name that nothing refers to, such as a local variable's.
    Text,
    /// A string in an annotation.
    Literal,
    Descriptor,
    Signature,
    /// The name of a field or a record component of the class itself.
    FieldName {
        descriptor: u16,
    },
    MethodName {
        descriptor: u16,
    },
    /// The name of an element of the annotation with this descriptor.
    Element {
        annotation: u16,
    },
    /// The name of a constant of the enum with this descriptor.
    EnumConstant {
        descriptor: u16,
    },
    SimpleName {
        class: u16,
    },
}

/// Calls `change` for each index but 0, and stores what that gives.
pub(super) struct Relinker<'r> {
    /// The pool that the indices point into.
    pool: &'r PoolBuilder,
    change: &'r mut dyn FnMut(u16, Role) -> u16,
    /// The name of the first attribute that may hold indices and is not known.
    pub unknown: Option<JavaString>,
}

struct Cursor<'c> {
    bytes: &'c mut [u8],
    at: usize,
}

impl Cursor<'_> {
    fn take(&mut self, count: usize) -> Option<&mut [u8]> {
        self.at = self.at.checked_add(count)?;
        self.bytes.get_mut(self.at - count..self.at)
    }

    fn number(&mut self, width: usize) -> Option<usize> {
        Some(self.take(width)?.iter().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    fn skip(&mut self, count: usize) -> Option<()> {
        self.take(count).map(drop)
    }

    /// The two-byte number so many bytes ahead.
    fn peek(&self, ahead: usize) -> Option<u16> {
        Some(u16::from_be_bytes(*self.bytes.get(self.at + ahead..)?.first_chunk()?))
    }
}

impl<'r> Relinker<'r> {
    pub fn new(pool: &'r PoolBuilder, change: &'r mut dyn FnMut(u16, Role) -> u16) -> Self {
        Self { pool, change, unknown: None }
    }

    /// All of a class but its pool and its bootstrap methods, which its pool holds too.
    pub fn class(&mut self, class: &mut ClassBuilder<'_>) -> Written {
        for index in [&mut class.this_class, &mut class.super_class].into_iter().chain(&mut class.interfaces) {
            *index = self.changed(*index, Role::Constant);
        }
        for field in &mut class.fields {
            self.member(field, Role::FieldName { descriptor: field.descriptor })?;
        }
        for method in &mut class.methods {
            self.member(method, Role::MethodName { descriptor: method.descriptor })?;
        }
        self.list(&mut class.attributes)
    }

    pub fn member(&mut self, member: &mut Draft<'_>, role: Role) -> Written {
        member.name = self.changed(member.name, role);
        member.descriptor = self.changed(member.descriptor, Role::Descriptor);
        self.list(&mut member.attributes)
    }

    fn list(&mut self, attributes: &mut AttributeList<'_>) -> Written {
        for (name, contents) in &mut attributes.0 {
            let malformed = || Unwritable(format!("the attribute {} is malformed", self.pool.text(*name)));
            self.attribute(*name, contents.to_mut(), 0).ok_or_else(malformed)?;
            *name = self.changed(*name, Role::AttributeName);
        }
        Ok(())
    }

    fn changed(&mut self, index: u16, role: Role) -> u16 {
        if index == 0 { 0 } else { (self.change)(index, role) }
    }

    /// Gives the index as it was.
    fn index(&mut self, cursor: &mut Cursor<'_>, role: Role) -> Option<u16> {
        let index = cursor.peek(0)?;
        cursor.take(2)?.copy_from_slice(&self.changed(index, role).to_be_bytes());
        Some(index)
    }

    fn one(&mut self, cursor: &mut Cursor<'_>, role: Role) -> Option<()> {
        self.index(cursor, role).map(drop)
    }

    /// A count of `width` bytes, and that many rows.
    fn rows(
        &mut self,
        cursor: &mut Cursor<'_>,
        width: usize,
        mut row: impl FnMut(&mut Self, &mut Cursor<'_>) -> Option<()>,
    ) -> Option<()> {
        (0..cursor.number(width)?).try_for_each(|_| row(self, cursor))
    }

    fn constants(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        self.rows(cursor, 2, |this, cursor| this.one(cursor, Role::Constant))
    }

    fn attributes(&mut self, cursor: &mut Cursor<'_>, depth: u32) -> Option<()> {
        self.rows(cursor, 2, |this, cursor| {
            let name = this.index(cursor, Role::AttributeName)?;
            let length = cursor.number(4)?;
            this.attribute(name, cursor.take(length)?, depth + 1)
        })
    }

    fn attribute(&mut self, name: u16, bytes: &mut [u8], depth: u32) -> Option<()> {
        let cursor = &mut Cursor { bytes, at: 0 };
        match self.pool.text(name).as_bytes() {
            b"Code" if depth == 0 => self.code(cursor),
            b"StackMapTable" => self.rows(cursor, 2, Self::frame),
            b"LocalVariableTable" => self.variables(cursor, Role::Descriptor),
            b"LocalVariableTypeTable" => self.variables(cursor, Role::Signature),
            b"ConstantValue" | b"NestHost" | b"ModuleMainClass" => self.one(cursor, Role::Constant),
            b"Exceptions" | b"NestMembers" | b"PermittedSubclasses" | b"ModulePackages" => self.constants(cursor),
            b"Signature" => self.one(cursor, Role::Signature),
            // The last three are the JDK's own.
            b"SourceFile" | b"ModuleTarget" | b"SourceID" | b"CompilationID" => self.one(cursor, Role::Text),
            b"InnerClasses" => self.rows(cursor, 2, |this, cursor| {
                let class = this.index(cursor, Role::Constant)?;
                this.one(cursor, Role::Constant)?;
                this.one(cursor, Role::SimpleName { class })?;
                cursor.skip(2)
            }),
            b"EnclosingMethod" => {
                let class = self.index(cursor, Role::Constant)?;
                self.one(cursor, Role::EnclosingMethod { class })
            }
            b"MethodParameters" => {
                self.rows(cursor, 1, |this, cursor| this.one(cursor, Role::Text).and(cursor.skip(2)))
            }
            b"Record" if depth == 0 => self.rows(cursor, 2, |this, cursor| {
                this.one(cursor, Role::FieldName { descriptor: cursor.peek(2)? })?;
                this.one(cursor, Role::Descriptor)?;
                this.attributes(cursor, depth)
            }),
            b"RuntimeVisibleAnnotations" | b"RuntimeInvisibleAnnotations" => self.annotations(cursor),
            b"RuntimeVisibleParameterAnnotations" | b"RuntimeInvisibleParameterAnnotations" => {
                self.rows(cursor, 1, Self::annotations)
            }
            b"RuntimeVisibleTypeAnnotations" | b"RuntimeInvisibleTypeAnnotations" => {
                self.rows(cursor, 2, Self::type_annotation)
            }
            b"AnnotationDefault" => self.value(cursor, 0),
            b"Module" => self.module(cursor),
            b"ModuleHashes" => {
                self.one(cursor, Role::Text)?;
                self.rows(cursor, 2, |this, cursor| {
                    this.one(cursor, Role::Constant)?;
                    let length = cursor.number(2)?;
                    cursor.skip(length)
                })
            }
            b"LineNumberTable" | b"SourceDebugExtension" | b"BootstrapMethods" => Some(()),
            b"ModuleResolution" | b"CharacterRangeTable" => Some(()),
            _ => {
                if !cursor.bytes.is_empty() && self.unknown.is_none() {
                    self.unknown = Some(self.pool.text(name).into());
                }
                Some(())
            }
        }
    }

    fn code(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        cursor.skip(4)?;
        let length = cursor.number(4)?;
        let code = cursor.take(length)?;
        let mut pc = 0;
        while pc < length {
            let (instruction, size) = Bytecode::new(code).decode_at(pc as u32).ok()?;
            match instruction.constant() {
                Some(index) if code[pc] == Opcode::Ldc as u8 => {
                    code[pc + 1] = self.changed(index, Role::NarrowConstant).try_into().ok()?;
                }
                Some(_) => self.one(&mut Cursor { bytes: code, at: pc + 1 }, Role::Constant)?,
                None => {}
            }
            pc += size as usize;
        }
        self.rows(cursor, 2, |this, cursor| cursor.skip(6).and_then(|()| this.one(cursor, Role::Constant)))?;
        self.attributes(cursor, 0)
    }

    fn variables(&mut self, cursor: &mut Cursor<'_>, type_role: Role) -> Option<()> {
        self.rows(cursor, 2, |this, cursor| {
            cursor.skip(4)?;
            this.one(cursor, Role::Text)?;
            this.one(cursor, type_role)?;
            cursor.skip(2)
        })
    }

    /// JVMS §4.7.4.
    fn frame(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        let frame_type = cursor.number(1)?;
        if frame_type >= 247 {
            cursor.skip(2)?;
        }
        match frame_type {
            0..=63 | 248..=251 => Some(()),
            64..=127 | 247 => self.verification_type(cursor),
            252..=254 => (251..frame_type).try_for_each(|_| self.verification_type(cursor)),
            255 => (0..2).try_for_each(|_| self.rows(cursor, 2, Self::verification_type)),
            _ => None,
        }
    }

    fn verification_type(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        match cursor.number(1)? {
            0..=6 => Some(()),
            7 => self.one(cursor, Role::Constant),
            8 => cursor.skip(2),
            _ => None,
        }
    }

    fn annotations(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        self.rows(cursor, 2, |this, cursor| this.annotation(cursor, 0))
    }

    fn annotation(&mut self, cursor: &mut Cursor<'_>, depth: u32) -> Option<()> {
        let annotation = self.index(cursor, Role::Descriptor)?;
        self.rows(cursor, 2, |this, cursor| {
            this.one(cursor, Role::Element { annotation })?;
            this.value(cursor, depth)
        })
    }

    /// JVMS §4.7.16.1.
    fn value(&mut self, cursor: &mut Cursor<'_>, depth: u32) -> Option<()> {
        match cursor.number(1)? as u8 {
            _ if depth > MAX_DEPTH => None,
            b'B' | b'C' | b'D' | b'F' | b'I' | b'J' | b'S' | b'Z' => self.one(cursor, Role::Constant),
            b's' => self.one(cursor, Role::Literal),
            b'c' => self.one(cursor, Role::Descriptor),
            b'e' => {
                let descriptor = self.index(cursor, Role::Descriptor)?;
                self.one(cursor, Role::EnumConstant { descriptor })
            }
            b'@' => self.annotation(cursor, depth + 1),
            b'[' => (0..cursor.number(2)?).try_for_each(|_| self.value(cursor, depth + 1)),
            _ => None,
        }
    }

    /// JVMS §4.7.20.
    fn type_annotation(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        let target_bytes = match cursor.number(1)? {
            0x13..=0x15 => 0,
            0x00 | 0x01 | 0x16 => 1,
            0x10..=0x12 | 0x17 | 0x42..=0x46 => 2,
            0x47..=0x4B => 3,
            0x40 | 0x41 => 6 * cursor.number(2)?,
            _ => return None,
        };
        cursor.skip(target_bytes)?;
        let steps = cursor.number(1)?;
        cursor.skip(2 * steps)?;
        self.annotation(cursor, 0)
    }

    /// JVMS §4.7.25.
    fn module(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        let versioned = |this: &mut Self, cursor: &mut Cursor<'_>| {
            this.one(cursor, Role::Constant)?;
            cursor.skip(2)?;
            this.one(cursor, Role::Text)
        };
        let access = |this: &mut Self, cursor: &mut Cursor<'_>| {
            this.one(cursor, Role::Constant)?;
            cursor.skip(2)?;
            this.constants(cursor)
        };
        versioned(self, cursor)?;
        self.rows(cursor, 2, versioned)?;
        self.rows(cursor, 2, access)?;
        self.rows(cursor, 2, access)?;
        self.constants(cursor)?;
        self.rows(cursor, 2, |this, cursor| this.one(cursor, Role::Constant).and_then(|()| this.constants(cursor)))
    }
}

/// The indices that a constant holds, and its position among the bootstrap methods if it has one.
pub(super) fn parts<'c>(constant: &'c mut Constant<'_>) -> (Vec<&'c mut u16>, Option<&'c mut u16>) {
    use Constant::*;
    match constant {
        Utf8(_) | Integer(_) | Float(_) | Long(_) | Double(_) => (Vec::new(), None),
        Class { name } | Module { name } | Package { name } => (vec![name], None),
        String { text: index } | MethodType { descriptor: index } | MethodHandle { member: index, .. } => {
            (vec![index], None)
        }
        Fieldref { class, name_and_type }
        | Methodref { class, name_and_type }
        | InterfaceMethodref { class, name_and_type } => (vec![class, name_and_type], None),
        NameAndType { name, descriptor } => (vec![name, descriptor], None),
        Dynamic { bootstrap, name_and_type } | InvokeDynamic { bootstrap, name_and_type } => {
            (vec![name_and_type], Some(bootstrap))
        }
    }
}
