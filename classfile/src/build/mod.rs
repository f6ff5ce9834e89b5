//! Making new classes and editing existing ones.
//!
//! A [`ClassBuilder`] keeps whatever is not edited exactly as it was, so an untouched class comes
//! back byte for byte, and every index into an edited class's constant pool stays valid. No call
//! but [`finish`](ClassBuilder::finish) fails: the first mistake is remembered, and reported there.
//!
//! | to | use |
//! | --- | --- |
//! | instrument methods | a [`Transform`], with [`ClassBuilder::transform_code`] |
//! | rename classes, packages and members | [`Renames`], or a [`Remapper`] of your own |
//! | write an attribute or an annotation | [`ClassBuilder::set`] and [`ClassBuilder::annotate`], or the same on a member |
//! | take a member from another class | [`ClassBuilder::copy_method`], [`ClassBuilder::copy_field`] |
//! | make a class smaller | [`ClassBuilder::strip_debug`], [`ClassBuilder::compact_pool`] |

mod assemble;
mod attributes;
mod body;
mod calls;
mod code;
mod compact;
mod construction;
mod copy;
mod encode;
mod member;
mod output;
mod pool;
mod references;
mod remap;
mod renames;
mod shared_texts;
mod stack_map;
mod transform;

use std::fmt;

pub use body::CodeTarget;
pub use code::{CodeBuilder, Label};
pub use member::{FieldBuilder, MemberBuilder, MethodBuilder};
pub use pool::PoolBuilder;
pub use remap::Remapper;
pub use renames::Renames;
pub use transform::{Exit, Transform};

use crate::class::MAGIC;
use crate::verify::{self, ClassPath, Hierarchy, LoadError, Unshaped, VerifyError};
use crate::{ClassFile, ClassFlags, FieldFlags, JavaString, MethodFlags, Version, model};
use member::Draft;
use output::{AttributeList, Output, Written};

/// A class that is being made or edited.
#[derive(Clone)]
pub struct ClassBuilder<'a> {
    /// The length of the class that is being edited.
    expected_bytes: usize,
    version: Version,
    pool: PoolBuilder,
    flags: ClassFlags,
    this_class: u16,
    super_class: u16,
    interfaces: Vec<u16>,
    fields: Vec<Draft<'a>>,
    methods: Vec<Draft<'a>>,
    attributes: AttributeList<'a>,
    compacts_pool: bool,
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
            expected_bytes: 0,
            version,
            flags: ClassFlags::PUBLIC | ClassFlags::SUPER,
            this_class: pool.class(name),
            super_class: pool.class("java/lang/Object"),
            pool,
            interfaces: Vec::new(),
            fields: Vec::new(),
            methods: Vec::new(),
            attributes: AttributeList::default(),
            compacts_pool: false,
        }
    }

    /// Starts from an existing class.
    pub fn edit(class: &'a ClassFile<'a>) -> Self {
        Self {
            expected_bytes: class.bytes().len(),
            version: class.version(),
            pool: PoolBuilder::copy(class),
            flags: class.flags(),
            this_class: class.this_class(),
            super_class: class.super_class().unwrap_or(0),
            interfaces: class.interfaces().collect(),
            fields: class.fields().map(Draft::copy).collect(),
            methods: class.methods().map(Draft::copy).collect(),
            attributes: AttributeList::copy(class.attributes()),
            compacts_pool: false,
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

    /// Adds an attribute of the class, or replaces those of its name.
    pub fn set(&mut self, attribute: &model::Attribute) -> &mut Self {
        self.attributes.set_typed(&mut self.pool, attribute);
        self
    }

    /// Adds an annotation of the class, or replaces the one of its type.
    pub fn annotate(&mut self, retention: model::Retention, annotation: &model::Annotation) -> &mut Self {
        self.attributes.annotate(&mut self.pool, retention, annotation);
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
        MemberBuilder::new(&mut self.pool, self.fields.push_mut(draft), self.this_class)
    }

    /// Adds a method, which needs [code](MemberBuilder::set_code) unless it is abstract or native.
    pub fn add_method(
        &mut self,
        flags: MethodFlags,
        name: impl Into<JavaString>,
        descriptor: impl Into<JavaString>,
    ) -> MethodBuilder<'_, 'a> {
        let draft = Draft::new(flags.bits(), self.pool.utf8(name), self.pool.utf8(descriptor));
        MemberBuilder::new(&mut self.pool, self.methods.push_mut(draft), self.this_class)
    }

    /// The field at a position in [`ClassFile::fields`]. Added ones follow, and removing one moves no other.
    pub fn field(&mut self, position: usize) -> Option<FieldBuilder<'_, 'a>> {
        let draft = self.fields.get_mut(position).filter(|draft| !draft.is_removed)?;
        Some(MemberBuilder::new(&mut self.pool, draft, self.this_class))
    }

    /// The method at a position in [`ClassFile::methods`]. Added ones follow, and removing one moves no other.
    pub fn method(&mut self, position: usize) -> Option<MethodBuilder<'_, 'a>> {
        let draft = self.methods.get_mut(position).filter(|draft| !draft.is_removed)?;
        Some(MemberBuilder::new(&mut self.pool, draft, self.this_class))
    }

    /// Passes the code of each method through `transform`, as [`MemberBuilder::transform_code`] does.
    pub fn transform_code(&mut self, transform: &mut (impl Transform + ?Sized)) -> &mut Self {
        for position in 0..self.methods.len() {
            if let Some(mut method) = self.method(position) {
                method.transform_code(transform);
            }
        }
        self
    }

    /// Removes the name of the source file, line numbers and the names of local variables. `MethodParameters` stays,
    /// since reflection shows it.
    pub fn strip_debug(&mut self) -> &mut Self {
        for position in 0..self.methods.len() {
            if let Some(mut method) = self.method(position) {
                method
                    .remove_attribute(body::LINES)
                    .remove_attribute(body::VARIABLES[0])
                    .remove_attribute(body::VARIABLES[1]);
            }
        }
        self.remove_attribute("SourceFile").remove_attribute("SourceDebugExtension")
    }

    /// Makes `finish` leave out the constants and bootstrap methods that nothing refers to. It then refuses a class
    /// with an attribute that it does not know, whose references it could not follow.
    pub fn compact_pool(&mut self) -> &mut Self {
        self.compacts_pool = true;
        self
    }

    /// Writes the class, which then passes the format checks.
    ///
    /// Where instances of two classes meet in one slot, the `StackMapTable` must name a supertype of both. Transformed
    /// code keeps the one that it had. If new code brings two together and then uses that slot, it needs
    /// [`finish_with`](Self::finish_with).
    pub fn finish(self) -> Result<Vec<u8>, BuildError> {
        self.finish_with(&mut ClassPath::new(|_| None))
    }

    /// Writes the class, and asks `hierarchy` for common superclasses. A class that it lacks is an error only where
    /// [`finish`](Self::finish) would fail too.
    ///
    /// New code is refused if it misuses the stack or a local. Whether each class fits where it is
    /// used is left to [`verify`](verify::verify).
    pub fn finish_with<H: Hierarchy>(mut self, hierarchy: &mut H) -> Result<Vec<u8>, BuildError<H::Error>> {
        self.fields.retain(|draft| !draft.is_removed);
        self.methods.retain(|draft| !draft.is_removed);
        self.settle_calls(hierarchy)?;
        self.store_bootstraps()?;
        for method in &mut self.methods {
            method.store_code(&mut self.pool, self.this_class)?;
        }
        self.check_replaced_texts()?;
        let bytes = self.write()?;
        let class = ClassFile::parse(&bytes).map_err(VerifyError::Format)?;
        class.check_format().map_err(VerifyError::Format)?;

        // The verifier reads the class as written so far, to find what its new code still lacks.
        let unshaped = self.methods.iter().enumerate().filter_map(|(position, method)| {
            let code = method.new_code.as_ref().filter(|code| code.limits.is_none())?;
            Some(Unshaped {
                position,
                has_subroutines: code.has_subroutines,
                frames: &code.former_frames,
                moves: &code.moves,
            })
        });
        let unshaped: Vec<Unshaped<'_>> = unshaped.collect();
        if unshaped.is_empty() && !self.compacts_pool {
            return Ok(bytes);
        }
        for (position, shape) in verify::shapes(&class, &unshaped, hierarchy, |name| self.pool.class(name))? {
            self.methods[position].store_shape(&mut self.pool, &shape)?;
        }
        if self.compacts_pool {
            self.compact()?;
        }
        Ok(self.write()?)
    }

    fn store_bootstraps(&mut self) -> Written {
        if let Some(table) = self.pool.new_bootstrap_table()? {
            self.set_attribute("BootstrapMethods", table);
        }
        Ok(())
    }

    fn write(&self) -> Written<Vec<u8>> {
        let mut out = Vec::with_capacity(self.expected_bytes + self.expected_bytes / 8);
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
