//! What the verification of all of one class's methods shares: names, constants' types, and a budget.

use std::fmt;
use std::rc::Rc;

use super::error::{Checked, Stop};
use super::hierarchy::{Erased, Loader};
use super::types::{Name, Names, Type};
use super::{Hierarchy, Mismatch, VerifyError};
use crate::{ClassFile, Constant, ConstantPool, Error, ErrorKind, FieldType, JavaStr, MethodDescriptor};

const STEPS_FOR_ANY_CLASS: usize = 1 << 28;
const STEPS_PER_BYTE: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// Verify against the `StackMapTable`.
    Check,
    /// Verify by inferring the frames.
    Infer,
    /// Infer the frames, and trust that one class fits where another is needed.
    Compute,
    /// As `Compute`, but only the depth of the stack matters, so no class is ever loaded.
    Measure,
}

pub(super) struct Context<'a> {
    pub class: &'a ClassFile<'a>,
    pub pool: &'a ConstantPool<'a>,
    pub major: u16,
    pub mode: Mode,
    pub loader: &'a mut dyn Loader,
    pub names: Names<'a>,
    pub this: Name,
    pub parent: Option<Name>,
    /// The names of all its superclasses, once they are needed.
    pub superclasses: Vec<Name>,
    /// Set once a `StackMapTable` has proved unreadable, for which even version 50 gets no second chance.
    pub has_unreadable_table: bool,
    /// The class that has last failed to load.
    pub missing: Name,
    /// The supertypes that the [former frames](super::former) of the method at hand have shown for each class.
    pub evident_supertypes: Vec<(Type, Type)>,
    steps_left: usize,
    /// What each `Utf8` constant means as a class's name, as a field's descriptor and as a method's.
    meanings: Vec<Meanings>,
}

#[derive(Clone, Default)]
struct Meanings {
    class: Option<Type>,
    field: Option<Type>,
    method: Option<Rc<Signature>>,
}

/// A method descriptor.
pub(super) struct Signature {
    pub parameters: Vec<Type>,
    pub slots: usize,
    pub result: Option<Type>,
}

impl<'a> Context<'a> {
    /// Runs a job on a class that has passed the format checks.
    pub fn run<'c, H: Hierarchy, T>(
        class: &'c ClassFile<'c>,
        hierarchy: &mut H,
        job: impl for<'b> FnOnce(&mut Context<'b>) -> Checked<T>,
    ) -> Result<T, VerifyError<H::Error>> {
        let mut names = Names::new();
        let name = class.name()?.as_bytes();
        let this = if hierarchy.is_verifying_hidden_class() { names.unique(name) } else { names.intern(name) };
        let mut loader = Erased::new(hierarchy);
        let outcome = job(&mut Context {
            class,
            pool: class.pool(),
            major: class.version().major,
            mode: Mode::Check,
            loader: &mut loader,
            this,
            parent: class.super_name()?.map(|name| names.intern(name.as_bytes())),
            names,
            superclasses: Vec::new(),
            has_unreadable_table: false,
            missing: Name::OBJECT,
            evident_supertypes: Vec::new(),
            steps_left: class.bytes().len().saturating_mul(STEPS_PER_BYTE).saturating_add(STEPS_FOR_ANY_CLASS),
            meanings: vec![Meanings::default(); class.pool().count().into()],
        });
        outcome.map_err(|stop| loader.restore(stop))
    }

    /// Whether the code is being verified, rather than only described.
    pub fn is_strict(&self) -> bool {
        matches!(self.mode, Mode::Check | Mode::Infer)
    }

    #[inline]
    pub fn spend(&mut self, steps: usize) -> Checked {
        require!(steps <= self.steps_left, "Class is too complex to verify: it takes too many steps");
        self.steps_left -= steps;
        Ok(())
    }

    pub fn this_type(&self) -> Type {
        Type::Reference(0, self.this)
    }

    /// The type that a `Class` constant names.
    pub fn class_type(&mut self, index: u16) -> Checked<Type> {
        if index == self.class.this_class() {
            return Ok(self.this_type());
        }
        let Ok(Constant::Class { name }) = self.pool.get(index) else { return Err(self.wrong_constant(index)) };
        let text = self.pool.utf8(name)?;
        Ok(*self.meanings[usize::from(name)].class.get_or_insert_with(|| self.names.class_type(text)))
    }

    /// The name, and the index of the descriptor, in a `NameAndType` constant.
    pub fn name_and_descriptor(&self, index: u16) -> Checked<(JavaStr<'a>, u16)> {
        match self.pool.get(index)? {
            Constant::NameAndType { name, descriptor } => Ok((self.pool.utf8(name)?, descriptor)),
            _ => Err(self.wrong_constant(index)),
        }
    }

    pub fn field_type(&mut self, descriptor: u16) -> Checked<Type> {
        let text = self.pool.utf8(descriptor)?;
        if let Some(known) = self.meanings[usize::from(descriptor)].field {
            return Ok(known);
        }
        let parsed = FieldType::parse(text.as_bytes()).ok_or_else(|| self.bad_descriptor(descriptor))?;
        Ok(*self.meanings[usize::from(descriptor)].field.insert(self.names.type_of(parsed)))
    }

    pub fn signature(&mut self, descriptor: u16) -> Checked<Rc<Signature>> {
        let text = self.pool.utf8(descriptor)?;
        if let Some(known) = &self.meanings[usize::from(descriptor)].method {
            return Ok(known.clone());
        }
        let parsed = MethodDescriptor::parse(text.as_bytes()).ok_or_else(|| self.bad_descriptor(descriptor))?;
        let signature = Signature {
            parameters: parsed.parameters().map(|parameter| self.names.type_of(parameter)).collect(),
            slots: parsed.parameter_slots(),
            result: parsed.result().map(|result| self.names.type_of(result)),
        };
        Ok(self.meanings[usize::from(descriptor)].method.insert(Rc::new(signature)).clone())
    }

    fn bad_descriptor(&self, index: u16) -> Error {
        Error::new(self.pool.offset_of(index), ErrorKind::Invalid("a descriptor"))
    }

    #[cold]
    pub fn wrong_constant(&self, index: u16) -> Stop {
        let class = self.names.text(self.this);
        if (1..self.pool.count()).contains(&index) {
            Stop::refused(format_args!("Illegal type at constant pool entry {index} in class {class}"))
        } else {
            Stop::refused(format_args!("Illegal constant pool index {index} in class {class}"))
        }
    }

    #[cold]
    pub fn unexpected(&self, reason: impl fmt::Display, expected: impl fmt::Display, found: Type) -> Stop {
        let mismatch = Mismatch { expected: expected.to_string(), found: self.names.spell(found).to_string() };
        Stop::code(reason.to_string(), Some(mismatch))
    }

    #[cold]
    pub fn mismatch(&self, reason: impl fmt::Display, expected: Type, found: Type) -> Stop {
        self.unexpected(reason, self.names.spell(expected), found)
    }
}
