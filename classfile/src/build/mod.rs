//! Making new classes and editing existing ones.
//!
//! A [`ClassBuilder`] keeps whatever is not edited exactly as it was, so an untouched class comes
//! back byte for byte, and every index into an edited class's constant pool stays valid. No call
//! but [`finish`](ClassBuilder::finish) fails: the first mistake is remembered, and reported there.

mod assemble;
mod code;
mod encode;
mod member;
mod output;
mod pool;
mod rewrite;
mod stack_map;

use std::fmt;

pub use code::{CodeBuilder, Label};
pub use member::{FieldBuilder, MemberBuilder, MethodBuilder};
pub use pool::PoolBuilder;

use crate::class::MAGIC;
use crate::verify::{self, ClassPath, Hierarchy, LoadError, VerifyError};
use crate::{ClassFile, ClassFlags, FieldFlags, JavaString, MethodFlags, Version};
use member::Draft;
use output::{AttributeList, Output, Written};

/// A class that is being made or edited.
#[derive(Clone)]
pub struct ClassBuilder<'a> {
    source: Option<&'a ClassFile<'a>>,
    version: Version,
    pool: PoolBuilder,
    flags: ClassFlags,
    this_class: u16,
    super_class: u16,
    interfaces: Vec<u16>,
    fields: Vec<Draft<'a>>,
    methods: Vec<Draft<'a>>,
    attributes: AttributeList<'a>,
}

/// Why a class could not be built. `E` is the error of the [`Hierarchy`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BuildError<E = LoadError> {
    /// It is past a limit of the format, or the builder was misused, as the text explains.
    Unwritable(String),
    /// It fails the format checks, or the frames of its code cannot be computed.
    Unsound(VerifyError<E>),
}

impl<'a> ClassBuilder<'a> {
    /// Starts a public class with no members that extends `java/lang/Object`.
    pub fn new(version: Version, name: impl Into<JavaString>) -> Self {
        let mut pool = PoolBuilder::new();
        Self {
            source: None,
            version,
            flags: ClassFlags::PUBLIC | ClassFlags::SUPER,
            this_class: pool.class(name),
            super_class: pool.class("java/lang/Object"),
            pool,
            interfaces: Vec::new(),
            fields: Vec::new(),
            methods: Vec::new(),
            attributes: AttributeList::default(),
        }
    }

    /// Starts from an existing class.
    pub fn edit(class: &'a ClassFile<'a>) -> Self {
        Self {
            source: Some(class),
            version: class.version(),
            pool: PoolBuilder::copy(class),
            flags: class.flags(),
            this_class: class.this_class(),
            super_class: class.super_class().unwrap_or(0),
            interfaces: class.interfaces().collect(),
            fields: class.fields().map(Draft::copy).collect(),
            methods: class.methods().map(Draft::copy).collect(),
            attributes: AttributeList::copy(class.attributes()),
        }
    }

    /// The constant pool.
    pub fn pool(&mut self) -> &mut PoolBuilder {
        &mut self.pool
    }

    /// Sets the version. Only code that is set or rewritten gets the `StackMapTable` that it may call for.
    pub fn set_version(&mut self, version: Version) -> &mut Self {
        self.version = version;
        self
    }

    /// Sets the access flags.
    pub fn set_flags(&mut self, flags: ClassFlags) -> &mut Self {
        self.flags = flags;
        self
    }

    /// Sets the superclass.
    pub fn set_superclass(&mut self, name: impl Into<JavaString>) -> &mut Self {
        self.super_class = self.pool.class(name);
        self
    }

    /// Adds a direct superinterface.
    pub fn add_interface(&mut self, name: impl Into<JavaString>) -> &mut Self {
        self.interfaces.push(self.pool.class(name));
        self
    }

    /// Adds an attribute of the class with these contents, or replaces those of that name.
    pub fn set_attribute(&mut self, name: &str, contents: Vec<u8>) -> &mut Self {
        self.attributes.set(&mut self.pool, name, contents);
        self
    }

    /// Removes the attributes of the class that have this name.
    pub fn remove_attribute(&mut self, name: &str) -> &mut Self {
        self.attributes.remove(&self.pool, name);
        self
    }

    /// Adds a field.
    pub fn add_field(
        &mut self,
        flags: FieldFlags,
        name: impl Into<JavaString>,
        descriptor: impl Into<JavaString>,
    ) -> FieldBuilder<'_, 'a> {
        let draft = Draft::new(flags.bits(), self.pool.utf8(name), self.pool.utf8(descriptor));
        MemberBuilder::new(&mut self.pool, self.fields.push_mut(draft), None)
    }

    /// Adds a method, which needs [code](MemberBuilder::set_code) unless it is abstract or native.
    pub fn add_method(
        &mut self,
        flags: MethodFlags,
        name: impl Into<JavaString>,
        descriptor: impl Into<JavaString>,
    ) -> MethodBuilder<'_, 'a> {
        let draft = Draft::new(flags.bits(), self.pool.utf8(name), self.pool.utf8(descriptor));
        MemberBuilder::new(&mut self.pool, self.methods.push_mut(draft), None)
    }

    /// The field at a position in [`ClassFile::fields`]. Added ones follow, and removing one moves no other.
    pub fn field(&mut self, position: usize) -> Option<FieldBuilder<'_, 'a>> {
        let draft = self.fields.get_mut(position).filter(|draft| !draft.is_removed)?;
        Some(MemberBuilder::new(&mut self.pool, draft, None))
    }

    /// The method at a position in [`ClassFile::methods`]. Added ones follow, and removing one moves no other.
    pub fn method(&mut self, position: usize) -> Option<MethodBuilder<'_, 'a>> {
        let draft = self.methods.get_mut(position).filter(|draft| !draft.is_removed)?;
        Some(MemberBuilder::new(&mut self.pool, draft, self.source.and_then(|class| class.method(position))))
    }

    /// Writes the class, which then passes the format checks.
    ///
    /// It fails if new code brings instances of two different classes together in one slot, since
    /// the `StackMapTable` must name a superclass of both. Use [`finish_with`](Self::finish_with) then.
    pub fn finish(self) -> Result<Vec<u8>, BuildError> {
        self.finish_with(&mut ClassPath::new(|_| None))
    }

    /// Writes the class, and asks `hierarchy` for the common superclasses that its new code needs.
    ///
    /// New code is refused if it misuses the stack or a local. Whether each class fits where it is
    /// used is left to [`verify`](verify::verify).
    pub fn finish_with<H: Hierarchy>(mut self, hierarchy: &mut H) -> Result<Vec<u8>, BuildError<H::Error>> {
        self.fields.retain(|draft| !draft.is_removed);
        self.methods.retain(|draft| !draft.is_removed);
        if let Some(table) = self.pool.new_bootstrap_table()? {
            self.set_attribute("BootstrapMethods", table);
        }
        for method in &mut self.methods {
            method.store_code(&mut self.pool, None)?;
        }
        let bytes = self.write()?;
        let class = ClassFile::parse(&bytes).map_err(VerifyError::Format)?;
        class.check_format().map_err(VerifyError::Format)?;

        // The verifier reads the class as written so far, to find what its new code still lacks.
        let unshaped: Vec<usize> = (0..self.methods.len()).filter(|&at| self.methods[at].needs_shape()).collect();
        if unshaped.is_empty() {
            return Ok(bytes);
        }
        let shapes = verify::shapes(&class, &unshaped, hierarchy, |name| self.pool.class(name))?;
        for (position, shape) in unshaped.into_iter().zip(shapes) {
            self.methods[position].store_code(&mut self.pool, Some(shape))?;
        }
        Ok(self.write()?)
    }

    fn write(&self) -> Written<Vec<u8>> {
        let mut out = Vec::with_capacity(self.source.map_or(0, |class| class.bytes().len()));
        out.extend(MAGIC.to_be_bytes());
        out.shorts([self.version.minor, self.version.major]);
        self.pool.write(&mut out)?;
        out.shorts([self.flags.bits(), self.this_class, self.super_class]);
        out.count(self.interfaces.len(), "interfaces")?;
        out.shorts(self.interfaces.iter().copied());
        for (members, what) in [(&self.fields, "fields"), (&self.methods, "methods")] {
            out.count(members.len(), what)?;
            for member in members {
                member.write(&mut out)?;
            }
        }
        self.attributes.write(&mut out)?;
        Ok(out)
    }
}

impl fmt::Debug for ClassBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClassBuilder").field("version", &self.version).finish_non_exhaustive()
    }
}

impl<E> From<output::Unwritable> for BuildError<E> {
    fn from(cause: output::Unwritable) -> Self {
        Self::Unwritable(cause.0)
    }
}

impl<E> From<VerifyError<E>> for BuildError<E> {
    fn from(error: VerifyError<E>) -> Self {
        Self::Unsound(error)
    }
}

impl<E: fmt::Display> fmt::Display for BuildError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unwritable(cause) => f.write_str(cause),
            Self::Unsound(error) => error.fmt(f),
        }
    }
}

impl<E: fmt::Debug + fmt::Display> std::error::Error for BuildError<E> {}
