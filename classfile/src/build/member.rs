//! The fields and methods of a class that is being built.

use std::fmt;
use std::marker::PhantomData;

use super::assemble::Assembled;
use super::output::{AttributeList, Output, Unwritable, Written};
use super::{CodeBuilder, PoolBuilder};
use crate::bytecode::Instruction;
use crate::verify::Shape;
use crate::{FieldFlags, JavaString, Member, Method, MethodDescriptor, MethodFlags};

/// A [`FieldBuilder`] or a [`MethodBuilder`].
pub struct MemberBuilder<'b, 'a, Flags> {
    pool: &'b mut PoolBuilder,
    draft: &'b mut Draft<'a>,
    source: Option<Method<'a>>,
    flags: PhantomData<Flags>,
}

/// A field of a [`ClassBuilder`](super::ClassBuilder).
pub type FieldBuilder<'b, 'a> = MemberBuilder<'b, 'a, FieldFlags>;
/// A method of a [`ClassBuilder`](super::ClassBuilder).
pub type MethodBuilder<'b, 'a> = MemberBuilder<'b, 'a, MethodFlags>;

#[derive(Clone)]
pub(super) struct Draft<'a> {
    flags: u16,
    name: u16,
    descriptor: u16,
    attributes: AttributeList<'a>,
    new_code: Option<Box<Assembled>>,
    has_original_code: bool,
    pub is_removed: bool,
}

impl<'b, 'a, Flags> MemberBuilder<'b, 'a, Flags> {
    pub(super) fn new(pool: &'b mut PoolBuilder, draft: &'b mut Draft<'a>, source: Option<Method<'a>>) -> Self {
        Self { pool, draft, source, flags: PhantomData }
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

    /// Sets the name of the declaration. References to it are constants, and stay as they are.
    pub fn set_name(&mut self, name: impl Into<JavaString>) -> &mut Self {
        self.draft.name = self.pool.utf8(name);
        self
    }

    /// Sets the descriptor of the declaration.
    pub fn set_descriptor(&mut self, descriptor: impl Into<JavaString>) -> &mut Self {
        self.draft.descriptor = self.pool.utf8(descriptor);
        self
    }

    /// Adds an attribute with these contents, or replaces those of that name.
    pub fn set_attribute(&mut self, name: &str, contents: Vec<u8>) -> &mut Self {
        self.draft.forget_code_if(name == "Code");
        self.draft.attributes.set(self.pool, name, contents);
        self
    }

    /// Removes the attributes with this name.
    pub fn remove_attribute(&mut self, name: &str) -> &mut Self {
        self.draft.forget_code_if(name == "Code");
        self.draft.attributes.remove(self.pool, name);
        self
    }

    /// Removes it from the class.
    pub fn remove(self) {
        self.draft.is_removed = true;
    }
}

impl MethodBuilder<'_, '_> {
    /// Gives the method the code that `write` emits.
    pub fn set_code(&mut self, write: impl FnOnce(&mut CodeBuilder<'_>)) -> &mut Self {
        let mut code = CodeBuilder::new(self.pool);
        write(&mut code);
        let assembled = code.assemble();
        self.draft.forget_code_if(true);
        match assembled {
            Ok(assembled) => self.draft.new_code = Some(Box::new(assembled)),
            Err(Unwritable(cause)) => self.fail(cause),
        }
        self
    }

    /// Replaces each instruction of the original code with what `transform` emits for it. The
    /// identity is `|code, instruction| { code.emit(instruction); }`.
    ///
    /// Jumps, handlers, line numbers and local variables follow their instructions. Other
    /// attributes of the code, type annotations among them, are dropped. A method without code is
    /// left alone, and a method can be rewritten only once.
    pub fn rewrite_code(&mut self, transform: impl FnMut(&mut CodeBuilder<'_>, Instruction<'_>)) -> &mut Self {
        if !self.draft.has_original_code {
            self.fail("only the code that it was read with can be rewritten");
            return self;
        }
        let outcome = self.source.map_or(Ok(None), |method| method.code()).and_then(|original| {
            let mut outcome = Ok(());
            if let Some(original) = original {
                self.set_code(|code| outcome = code.rewrite(&original, transform));
            }
            outcome
        });
        if let Err(error) = outcome {
            self.fail(error);
        }
        self
    }

    fn fail(&mut self, cause: impl fmt::Display) {
        let (name, descriptor) = (self.pool.text(self.draft.name), self.pool.text(self.draft.descriptor));
        let mistake = format!("method {name}{descriptor}: {cause}");
        self.pool.fail(mistake);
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
        Self { flags, name, descriptor, attributes, new_code: None, has_original_code: false, is_removed: false }
    }

    pub fn copy<Flags: Copy + Into<u16>>(member: Member<'a, Flags>) -> Self {
        Self {
            attributes: AttributeList::copy(member.attributes()),
            has_original_code: true,
            ..Self::new(member.flags().into(), member.name_index(), member.descriptor_index())
        }
    }

    fn forget_code_if(&mut self, is_replaced: bool) {
        if is_replaced {
            self.new_code = None;
            self.has_original_code = false;
        }
    }

    pub fn needs_shape(&self) -> bool {
        self.new_code.as_ref().is_some_and(|code| code.limits.is_none())
    }

    /// Makes the `Code` attribute of the new code, if there is any. Until its shape is known, its stack has no limit.
    pub fn store_code(&mut self, pool: &mut PoolBuilder, shape: Option<Shape>) -> Written {
        let Some(code) = &self.new_code else { return Ok(()) };
        let is_static =
            MethodFlags::from(self.flags).contains(MethodFlags::STATIC) || pool.text(self.name) == "<clinit>";
        let descriptor = MethodDescriptor::parse(pool.text(self.descriptor).as_bytes());
        let arguments = descriptor.map_or(0, |descriptor| descriptor.parameter_slots()) + usize::from(!is_static);
        let contents = code.write(pool, arguments, shape)?;
        self.attributes.set(pool, "Code", contents);
        Ok(())
    }

    pub fn write(&self, out: &mut Vec<u8>) -> Written {
        out.shorts([self.flags, self.name, self.descriptor]);
        self.attributes.write(out)
    }
}
