//! The fields and methods of a class that is being built.

use std::fmt;
use std::marker::PhantomData;

use super::body::{self, Body};
use super::code::Declaration;
use super::output::{AttributeList, Output, Unwritable, Written};
use super::transform::EachInstruction;
use super::{CodeBuilder, PoolBuilder, Transform};
use crate::bytecode::Instruction;
use crate::verify::Shape;
use crate::{FieldFlags, JavaString, Member, MethodDescriptor, MethodFlags, model};

/// A [`FieldBuilder`] or a [`MethodBuilder`].
pub struct MemberBuilder<'b, 'a, Flags> {
    pool: &'b mut PoolBuilder,
    draft: &'b mut Draft<'a>,
    /// The `Class` constant of its class.
    class: u16,
    flags: PhantomData<Flags>,
}

/// A field of a [`ClassBuilder`](super::ClassBuilder).
pub type FieldBuilder<'b, 'a> = MemberBuilder<'b, 'a, FieldFlags>;
/// A method of a [`ClassBuilder`](super::ClassBuilder).
pub type MethodBuilder<'b, 'a> = MemberBuilder<'b, 'a, MethodFlags>;

#[derive(Clone)]
pub(super) struct Draft<'a> {
    pub flags: u16,
    pub name: u16,
    pub descriptor: u16,
    pub attributes: AttributeList<'a>,
    /// It takes the place of any `Code` among the attributes.
    pub new_code: Option<Box<Body<'static>>>,
    pub is_removed: bool,
}

impl<'b, 'a, Flags> MemberBuilder<'b, 'a, Flags> {
    pub(super) fn new(pool: &'b mut PoolBuilder, draft: &'b mut Draft<'a>, class: u16) -> Self {
        Self { pool, draft, class, flags: PhantomData }
    }

    /// The constant pool.
    pub fn pool(&mut self) -> &mut PoolBuilder {
        self.pool
    }

    /// Sets the access flags.
    pub fn set_flags(&mut self, flags: Flags) -> &mut Self
    where
        Flags: Into<u16>,
    {
        self.draft.flags = flags.into();
        self
    }

    /// Sets the name of the declaration. References to it stay as they are; a [`Remapper`](super::Remapper) changes both.
    pub fn set_name(&mut self, name: impl Into<JavaString>) -> &mut Self {
        self.draft.name = self.pool.utf8(name);
        self
    }

    /// Sets the descriptor of the declaration.
    pub fn set_descriptor(&mut self, descriptor: impl Into<JavaString>) -> &mut Self {
        self.draft.descriptor = self.pool.utf8(descriptor);
        self
    }

    /// Adds an attribute, or replaces those of its name.
    pub fn set(&mut self, attribute: &model::Attribute) -> &mut Self {
        self.draft.attributes.set_typed(self.pool, attribute);
        self
    }

    /// Adds an annotation, or replaces the one of its type.
    pub fn annotate(&mut self, retention: model::Retention, annotation: &model::Annotation) -> &mut Self {
        self.draft.attributes.annotate(self.pool, retention, annotation);
        self
    }

    /// Adds an attribute with these contents, or replaces those of that name.
    pub fn set_attribute(&mut self, name: &str, contents: Vec<u8>) -> &mut Self {
        self.draft.new_code.take_if(|_| name == "Code");
        self.draft.attributes.set(self.pool, name, contents);
        self
    }

    /// Removes the attributes with this name, from a method's code too.
    pub fn remove_attribute(&mut self, name: &str) -> &mut Self {
        self.draft.new_code.take_if(|_| name == "Code");
        self.draft.attributes.remove(self.pool, name);
        if let Some(code) = &mut self.draft.new_code {
            code.remove_attribute(self.pool, name);
        } else if let Some(position) = self.draft.attributes.position(self.pool, "Code") {
            let contents = &mut self.draft.attributes.0[position].1;
            match body::without_attribute(contents, self.pool, name) {
                Ok(stripped) => *contents = stripped.into(),
                Err(mistake) => self.fail(mistake),
            }
        }
        self
    }

    /// Removes it from the class.
    pub fn remove(self) {
        self.draft.is_removed = true;
    }

    fn fail(&mut self, Unwritable(cause): Unwritable) {
        let (name, descriptor) = (self.pool.text(self.draft.name), self.pool.text(self.draft.descriptor));
        let mistake = format!("method {name}{descriptor}: {cause}");
        self.pool.fail(mistake);
    }
}

impl MethodBuilder<'_, '_> {
    /// Gives the method the code that `write` emits.
    pub fn set_code(&mut self, write: impl FnOnce(&mut CodeBuilder<'_>)) -> &mut Self {
        let method = self.draft.declaration(self.pool, self.class);
        let mut code = CodeBuilder::new(self.pool, method);
        write(&mut code);
        let body = code.assemble(Vec::new());
        self.keep(body)
    }

    /// Passes the code through `transform`. A method without code is left alone.
    ///
    /// Transforms chain: each sees all that the one before has emitted, and so wraps it. An attribute of the code that
    /// the JVMS does not define is kept only if the code stays the same, since it may hold offsets.
    pub fn transform_code(&mut self, transform: &mut (impl Transform + ?Sized)) -> &mut Self {
        let method = self.draft.declaration(self.pool, self.class);
        let body = match (&self.draft.new_code, self.draft.attributes.get(self.pool, "Code")) {
            (Some(body), _) => CodeBuilder::new(self.pool, method).transform(body, transform),
            (None, Some(contents)) => Body::parse(contents, self.pool)
                .and_then(|body| CodeBuilder::new(self.pool, method).transform(&body, transform)),
            (None, None) => return self,
        };
        self.keep(body)
    }

    /// Replaces each instruction with what `transform` emits for it, as [`Transform::instruction`] does. The
    /// identity is `|code, instruction| { code.emit(instruction); }`.
    ///
    /// A loop may lead back to the first instruction. Code that is to run once belongs in [`Transform::start`].
    pub fn rewrite_code(&mut self, transform: impl FnMut(&mut CodeBuilder<'_>, Instruction<'_>)) -> &mut Self {
        self.transform_code(&mut EachInstruction(transform))
    }

    fn keep(&mut self, body: Written<Body<'static>>) -> &mut Self {
        match body {
            Ok(body) => self.draft.new_code = Some(Box::new(body)),
            Err(mistake) => self.fail(mistake),
        }
        self
    }
}

impl<Flags> fmt::Debug for MemberBuilder<'_, '_, Flags> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemberBuilder").field("name", &self.pool.text(self.draft.name)).finish_non_exhaustive()
    }
}

impl<'a> Draft<'a> {
    pub fn new(flags: u16, name: u16, descriptor: u16) -> Self {
        let attributes = AttributeList::default();
        Self { flags, name, descriptor, attributes, new_code: None, is_removed: false }
    }

    pub fn copy<Flags: Copy + Into<u16>>(member: Member<'a, Flags>) -> Self {
        Self {
            attributes: AttributeList::copy(member.attributes()),
            ..Self::new(member.flags().into(), member.name_index(), member.descriptor_index())
        }
    }

    fn declaration(&self, pool: &PoolBuilder, class: u16) -> Declaration {
        let flags = MethodFlags::from(self.flags);
        let is_static = flags.contains(MethodFlags::STATIC) || pool.text(self.name) == "<clinit>";
        let descriptor = MethodDescriptor::parse(pool.text(self.descriptor).as_bytes());
        let argument_slots = descriptor.map_or(0, |descriptor| descriptor.parameter_slots()) + usize::from(!is_static);
        Declaration { class, flags, name: self.name, descriptor: self.descriptor, argument_slots }
    }

    /// Makes the `Code` attribute of the new code, if there is any.
    pub fn store_code(&mut self, pool: &mut PoolBuilder, class: u16) -> Written {
        let Some(code) = &self.new_code else { return Ok(()) };
        let contents = code.write(pool, self.declaration(pool, class).argument_slots)?;
        match self.attributes.position(pool, "Code") {
            Some(position) => self.attributes.0[position].1 = contents.into(),
            None => self.attributes.set(pool, "Code", contents),
        }
        Ok(())
    }

    /// Completes that attribute.
    pub fn store_shape(&mut self, pool: &mut PoolBuilder, shape: &Shape) -> Written {
        let Some((code, position)) = self.new_code.as_ref().zip(self.attributes.position(pool, "Code")) else {
            return Ok(());
        };
        code.add_shape(self.attributes.0[position].1.to_mut(), pool, shape)
    }

    pub fn write(&self, out: &mut Vec<u8>) -> Written {
        out.shorts([self.flags, self.name, self.descriptor]);
        self.attributes.write(out)
    }
}
