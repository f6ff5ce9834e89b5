//! Attributes with names and values in the place of indices, to be read from one class and written to any.
//!
//! A method's code and its tables are written with a [`CodeBuilder`](crate::build::CodeBuilder) instead, and bootstrap
//! methods with the [pool](crate::build::PoolBuilder::bootstrap_method).
//!
//! ```
//! use classfile::build::ClassBuilder;
//! use classfile::model::{Annotation, Attribute, Retention, Value};
//! use classfile::{ClassFile, Version};
//!
//! let since = Annotation::new("Ljava/lang/Deprecated;").with("since", Value::String("9".into()));
//! let mut builder = ClassBuilder::new(Version { major: 61, minor: 0 }, "Old");
//! builder.annotate(Retention::Runtime, &since);
//! let bytes = builder.finish()?;
//!
//! let class = ClassFile::parse(&bytes)?;
//! let attribute = class.attributes().next().unwrap();
//! assert_eq!(Attribute::read(&attribute)?, Some(Attribute::Annotations(Retention::Runtime, vec![since])));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod read;

use crate::attribute::PathStep;
use crate::{ClassFlags, JavaString};

/// An attribute of a class, a member or a record component. Classes are named as in `java/lang/String`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Attribute {
    /// What a static field starts with: an `Int`, which also stands for the narrower types, a `Long`, a `Float`, a
    /// `Double` or a `String`.
    ConstantValue(Value),
    /// The classes of a method's `throws` clause.
    Exceptions(Vec<JavaString>),
    /// A generic [signature](crate::signature).
    Signature(JavaString),
    /// The name of the source file.
    SourceFile(JavaString),
    /// Extra data for debuggers.
    SourceDebugExtension(Vec<u8>),
    /// The nested classes that the class declares or mentions.
    InnerClasses(Vec<InnerClass>),
    /// Where a local or anonymous class was declared.
    EnclosingMethod {
        /// The enclosing class.
        class: JavaString,
        /// The method's name and descriptor, unless it is an initialiser.
        method: Option<(JavaString, JavaString)>,
    },
    /// Marks what is not in the source code.
    Synthetic,
    /// Marks what is deprecated.
    Deprecated,
    /// The name, if it has one, and the flags of each of a method's parameters.
    MethodParameters(Vec<(Option<JavaString>, u16)>),
    /// The host of this class's nest.
    NestHost(JavaString),
    /// The other members of the nest that this class hosts.
    NestMembers(Vec<JavaString>),
    /// A sealed class's direct subclasses.
    PermittedSubclasses(Vec<JavaString>),
    /// The components of a record class.
    Record(Vec<RecordComponent>),
    /// `RuntimeVisibleAnnotations` or `RuntimeInvisibleAnnotations`.
    Annotations(Retention, Vec<Annotation>),
    /// The annotations of each parameter.
    ParameterAnnotations(Retention, Vec<Vec<Annotation>>),
    /// The annotations on the types in a declaration.
    TypeAnnotations(Retention, Vec<TypeAnnotation>),
    /// The default value of an annotation interface's element.
    AnnotationDefault(Value),
    /// A module's declaration.
    Module(Box<Module>),
    /// All of a module's packages.
    ModulePackages(Vec<JavaString>),
    /// A module's main class.
    ModuleMainClass(JavaString),
}

/// Who can see an annotation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Retention {
    /// Reflection too: it is "visible".
    Runtime,
    /// Only what reads the class file.
    Class,
}

/// An annotation.
#[derive(Clone, Debug, PartialEq)]
pub struct Annotation {
    /// Its type's field descriptor: `Ljava/lang/Deprecated;`.
    pub descriptor: JavaString,
    /// The name and value of each element.
    pub elements: Vec<(JavaString, Value)>,
}

/// The value of an annotation's element. Values nest at most 128 deep.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "the primitives are Java's")]
pub enum Value {
    Boolean(bool),
    Byte(i8),
    Char(u16),
    Short(i16),
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    String(JavaString),
    /// A constant of the enum class with this field descriptor.
    Enum {
        descriptor: JavaString,
        name: JavaString,
    },
    /// A class literal, by its descriptor.
    Class(JavaString),
    Annotation(Annotation),
    Array(Vec<Value>),
}

/// An annotation on a use of a type, in a declaration or, with a [`CodeTarget`](crate::build::CodeTarget), in code.
#[derive(Clone, Debug, PartialEq)]
pub struct TypeAnnotation<T = Target> {
    /// The kind of use, from JVMS tables 4.7.20-A to C.
    pub target_type: u8,
    /// Which use of that kind.
    pub target: T,
    /// The way from the whole type to the annotated part.
    pub path: Vec<PathStep>,
    /// The annotation.
    pub annotation: Annotation,
}

/// Which type in a declaration is annotated, by its position (JVMS §4.7.20.1).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// The declaration of a type parameter.
    TypeParameter(u8),
    /// A superinterface, or the superclass for 65535.
    Supertype(u16),
    /// A type parameter, and one of its bounds.
    TypeParameterBound(u8, u8),
    /// The type of a field, a result or a receiver.
    Empty,
    /// The type of a method's parameter.
    FormalParameter(u8),
    /// A type in the `throws` clause.
    Throws(u16),
}

/// A nested class (JVMS §4.7.6).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InnerClass {
    /// Its name.
    pub inner: JavaString,
    /// The class that it is a member of.
    pub outer: Option<JavaString>,
    /// Its name in the source, unless it is anonymous.
    pub name: Option<JavaString>,
    /// Its flags as declared in the source.
    pub flags: ClassFlags,
}

/// A component of a record class.
#[derive(Clone, Debug, PartialEq)]
pub struct RecordComponent {
    /// Its name.
    pub name: JavaString,
    /// Its field descriptor.
    pub descriptor: JavaString,
    /// Its signature and annotations.
    pub attributes: Vec<Attribute>,
}

/// What `module-info.java` declares. The flags are as in [`attribute::Module`](crate::attribute::Module).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Module {
    /// Its own name, flags and version.
    pub this: ModuleRef,
    /// The modules that it depends on.
    pub requires: Vec<ModuleRef>,
    /// The packages that it exports.
    pub exports: Vec<PackageAccess>,
    /// The packages that it opens to reflection.
    pub opens: Vec<PackageAccess>,
    /// The services that it uses.
    pub uses: Vec<JavaString>,
    /// The services that it implements, each with its implementations.
    pub provides: Vec<(JavaString, Vec<JavaString>)>,
}

/// A module as it is declared or required.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ModuleRef {
    /// Its name: `java.base`.
    pub name: JavaString,
    /// Its flags.
    pub flags: u16,
    /// Its version.
    pub version: Option<JavaString>,
}

/// A package that is exported or opened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PackageAccess {
    /// Its name: `java/lang`.
    pub package: JavaString,
    /// Its flags.
    pub flags: u16,
    /// The modules that get access. If there are none, all do.
    pub to: Vec<JavaString>,
}

impl Annotation {
    /// One with no elements.
    pub fn new(descriptor: impl Into<JavaString>) -> Self {
        Self { descriptor: descriptor.into(), elements: Vec::new() }
    }

    /// The same with one more element.
    pub fn with(mut self, name: impl Into<JavaString>, value: Value) -> Self {
        self.elements.push((name.into(), value));
        self
    }
}

impl Attribute {
    /// Its name in a class file.
    pub fn name(&self) -> &'static str {
        match self {
            Self::ConstantValue(_) => "ConstantValue",
            Self::Exceptions(_) => "Exceptions",
            Self::Signature(_) => "Signature",
            Self::SourceFile(_) => "SourceFile",
            Self::SourceDebugExtension(_) => "SourceDebugExtension",
            Self::InnerClasses(_) => "InnerClasses",
            Self::EnclosingMethod { .. } => "EnclosingMethod",
            Self::Synthetic => "Synthetic",
            Self::Deprecated => "Deprecated",
            Self::MethodParameters(_) => "MethodParameters",
            Self::NestHost(_) => "NestHost",
            Self::NestMembers(_) => "NestMembers",
            Self::PermittedSubclasses(_) => "PermittedSubclasses",
            Self::Record(_) => "Record",
            Self::Annotations(Retention::Runtime, _) => "RuntimeVisibleAnnotations",
            Self::Annotations(Retention::Class, _) => "RuntimeInvisibleAnnotations",
            Self::ParameterAnnotations(Retention::Runtime, _) => "RuntimeVisibleParameterAnnotations",
            Self::ParameterAnnotations(Retention::Class, _) => "RuntimeInvisibleParameterAnnotations",
            Self::TypeAnnotations(Retention::Runtime, _) => "RuntimeVisibleTypeAnnotations",
            Self::TypeAnnotations(Retention::Class, _) => "RuntimeInvisibleTypeAnnotations",
            Self::AnnotationDefault(_) => "AnnotationDefault",
            Self::Module(_) => "Module",
            Self::ModulePackages(_) => "ModulePackages",
            Self::ModuleMainClass(_) => "ModuleMainClass",
        }
    }
}
