//! Attributes (JVMS §4.7): found by name as bytes, and decoded on demand.
//!
//! [`Attributes`] has one accessor for each standard attribute, and [`Attribute::decode`] takes
//! them as they come. A `u16` in a decoded attribute is an index into the constant pool unless its
//! description says otherwise, and 0 stands for "none" wherever the JVMS allows that.

mod annotation;
mod class;
mod code;
mod module;
mod stack_map;

use std::fmt;

pub use annotation::{Annotation, ElementValue, LocalRange, PathStep, Target, TypeAnnotation};
pub use class::{BootstrapMethod, EnclosingMethod, InnerClass, MethodParameter, RecordComponent};
pub use code::{Code, ExceptionHandler, LineNumber, LocalVariable};
pub use module::{Module, PackageAccess, Provides, Requires};
pub use stack_map::{FrameChange, StackMapFrame, StackMapFrames, VerificationType};

use crate::parse::{self, Parsed, bytes, counted, offset_in, u2, u4};
use crate::table::Row;
use crate::{ConstantPool, JavaStr, Result, Table};

/// A list of attributes whose lengths have been checked.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span<'a>(pub(crate) &'a [u8]);

/// An iterator over the attributes of a class, member, method body or record component.
#[derive(Clone)]
pub struct Attributes<'a> {
    pool: &'a ConstantPool<'a>,
    rest: &'a [u8],
}

/// One attribute, not yet decoded.
#[derive(Clone, Copy)]
pub struct Attribute<'a> {
    pool: &'a ConstantPool<'a>,
    name: u16,
    bytes: &'a [u8],
}

#[inline(always)]
pub(crate) fn name_and_bytes(input: &[u8]) -> Parsed<'_, (u16, &[u8])> {
    let (input, name) = u2("an attribute's name")(input)?;
    let (input, length) = u4("an attribute's length")(input)?;
    let (input, bytes) = bytes(length as usize, "an attribute's contents")(input)?;
    Ok((input, (name, bytes)))
}

impl<'a> Span<'a> {
    #[inline]
    pub(crate) fn parse(input: &'a [u8]) -> Parsed<'a, Self> {
        let (start, count) = u2("the number of attributes")(input)?;
        let mut rest = start;
        for _ in 0..count {
            rest = name_and_bytes(rest)?.0;
        }
        Ok((rest, Self(&start[..start.len() - rest.len()])))
    }

    #[inline]
    pub(crate) fn with(self, pool: &'a ConstantPool<'a>) -> Attributes<'a> {
        Attributes { pool, rest: self.0 }
    }
}

impl<'a> Iterator for Attributes<'a> {
    type Item = Attribute<'a>;

    #[inline]
    fn next(&mut self) -> Option<Attribute<'a>> {
        if self.rest.is_empty() {
            return None;
        }
        let (rest, (name, bytes)) = name_and_bytes(self.rest).ok()?;
        self.rest = rest;
        Some(Attribute { pool: self.pool, name, bytes })
    }
}

impl<'a> Attributes<'a> {
    /// The first attribute with this name.
    #[inline]
    pub fn get(&self, name: &str) -> Option<Attribute<'a>> {
        self.clone().find(|attribute| attribute.name().is_ok_and(|found| found == name))
    }

    /// The descriptors of the run-time visible annotations' types: `Ljava/lang/Deprecated;`.
    pub fn visible_annotation_types(&self) -> Result<Vec<JavaStr<'a>>> {
        let annotations = self.runtime_visible_annotations()?.unwrap_or_default();
        annotations.iter().map(|annotation| self.pool.utf8(annotation.descriptor)).collect()
    }
}

impl<'a> Attribute<'a> {
    /// The name.
    #[inline]
    pub fn name(&self) -> Result<JavaStr<'a>> {
        self.pool.utf8(self.name)
    }

    /// The index of the name's `Utf8` constant.
    #[inline]
    pub fn name_index(&self) -> u16 {
        self.name
    }

    /// The contents, without the name and length.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    pub(crate) fn pool(&self) -> &'a ConstantPool<'a> {
        self.pool
    }

    /// Where the contents start in the class file.
    pub fn offset(&self) -> usize {
        offset_in(self.pool.file, self.bytes)
    }

    #[inline]
    fn read<T>(&self, parser: impl FnOnce(&'a ConstantPool<'a>, &'a [u8]) -> Parsed<'a, T>) -> Result<T> {
        parse::finish(self.pool.file, parser(self.pool, self.bytes))
    }
}

impl fmt::Debug for Attribute<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Attribute").field("name", &self.name()).field("length", &self.bytes.len()).finish()
    }
}

impl fmt::Debug for Attributes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}

/// Adapts a parser that has no use for the constant pool.
#[inline]
fn plain<'a, T>(
    parser: impl FnOnce(&'a [u8]) -> Parsed<'a, T>,
) -> impl FnOnce(&'a ConstantPool<'a>, &'a [u8]) -> Parsed<'a, T> {
    |_, input| parser(input)
}

fn nothing(input: &[u8]) -> Parsed<'_, ()> {
    Ok((input, ()))
}

fn everything(input: &[u8]) -> Parsed<'_, &[u8]> {
    Ok((&[], input))
}

macro_rules! attributes {
    ($($(#[$doc:meta])* $name:ident $accessor:ident: $type:ty = $parser:expr;)*) => {
        /// The contents of an [`Attribute`], by its name.
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        pub enum Contents<'a> {
            $($(#[$doc])* $name($type),)*
            /// An attribute that the JVMS does not define.
            Unknown(&'a [u8]),
        }

        impl<'a> Attribute<'a> {
            /// Decodes the contents, which must fill the attribute exactly.
            #[inline]
            pub fn decode(&self) -> Result<Contents<'a>> {
                let name = self.name()?.as_bytes();
                $(if name == stringify!($name).as_bytes() {
                    return self.read($parser).map(Contents::$name);
                })*
                Ok(Contents::Unknown(self.bytes))
            }
        }

        impl<'a> Attributes<'a> {$(
            $(#[$doc])*
            #[inline]
            pub fn $accessor(&self) -> Result<Option<$type>> {
                self.get(stringify!($name)).map(|attribute| attribute.read($parser)).transpose()
            }
        )*}
    };
}

attributes! {
    /// A method's body.
    Code code: Code<'a> = Code::parse;
    /// Which source line each range of a method's code came from.
    LineNumberTable line_number_table: Table<'a, LineNumber> = plain(Table::parse);
    /// The names and descriptors of a method's local variables.
    LocalVariableTable local_variable_table: Table<'a, LocalVariable> = plain(Table::parse);
    /// The generic signatures of a method's local variables, in the place of their descriptors.
    LocalVariableTypeTable local_variable_type_table: Table<'a, LocalVariable> = plain(Table::parse);
    /// The types of the locals and the operand stack where a method's control flow joins.
    StackMapTable stack_map_table: StackMapFrames<'a> = StackMapFrames::parse;
    /// The constant that a static field starts with.
    ConstantValue constant_value: u16 = plain(u16::parse);
    /// The `Class` constants of a method's `throws` clause.
    Exceptions exceptions: Table<'a, u16> = plain(Table::parse);
    /// The `Utf8` constant with the generic signature.
    Signature signature: u16 = plain(u16::parse);
    /// The `Utf8` constant with the name of the source file.
    SourceFile source_file: u16 = plain(u16::parse);
    /// Extra data for debuggers.
    SourceDebugExtension source_debug_extension: &'a [u8] = plain(everything);
    /// The nested classes that the class declares or mentions.
    InnerClasses inner_classes: Table<'a, InnerClass> = plain(Table::parse);
    /// Where a local or anonymous class was declared.
    EnclosingMethod enclosing_method: EnclosingMethod = plain(EnclosingMethod::parse);
    /// Marks what is not in the source code.
    Synthetic synthetic: () = plain(nothing);
    /// Marks what is deprecated.
    Deprecated deprecated: () = plain(nothing);
    /// The methods that link dynamic constants and call sites.
    BootstrapMethods bootstrap_methods: Table<'a, BootstrapMethod<'a>> = plain(Table::parse);
    /// The names and flags of a method's parameters.
    MethodParameters method_parameters: Table<'a, MethodParameter> = plain(class::method_parameters);
    /// The `Class` constant of the host of this class's nest.
    NestHost nest_host: u16 = plain(u16::parse);
    /// The `Class` constants of the other members of the nest that this class hosts.
    NestMembers nest_members: Table<'a, u16> = plain(Table::parse);
    /// The `Class` constants of a sealed class's direct subclasses.
    PermittedSubclasses permitted_subclasses: Table<'a, u16> = plain(Table::parse);
    /// The components of a record class.
    Record record: Vec<RecordComponent<'a>> = class::record;
    /// Annotations that reflection shows.
    RuntimeVisibleAnnotations runtime_visible_annotations: Vec<Annotation> = plain(annotation::list);
    /// Annotations that reflection does not show.
    RuntimeInvisibleAnnotations runtime_invisible_annotations: Vec<Annotation> = plain(annotation::list);
    /// For each parameter, the annotations that reflection shows.
    RuntimeVisibleParameterAnnotations runtime_visible_parameter_annotations: Vec<Vec<Annotation>> =
        plain(annotation::list_by_parameter);
    /// For each parameter, the annotations that reflection does not show.
    RuntimeInvisibleParameterAnnotations runtime_invisible_parameter_annotations: Vec<Vec<Annotation>> =
        plain(annotation::list_by_parameter);
    /// Annotations on uses of types that reflection shows.
    RuntimeVisibleTypeAnnotations runtime_visible_type_annotations: Vec<TypeAnnotation<'a>> =
        plain(counted("the number of annotations", TypeAnnotation::parse));
    /// Annotations on uses of types that reflection does not show.
    RuntimeInvisibleTypeAnnotations runtime_invisible_type_annotations: Vec<TypeAnnotation<'a>> =
        plain(counted("the number of annotations", TypeAnnotation::parse));
    /// The default value of an annotation interface's element.
    AnnotationDefault annotation_default: ElementValue = plain(|input| ElementValue::parse(input, 0));
    /// A module's declaration.
    Module module: Box<Module<'a>> = plain(Module::parse);
    /// The `Package` constants of all of a module's packages.
    ModulePackages module_packages: Table<'a, u16> = plain(Table::parse);
    /// The `Class` constant of a module's main class.
    ModuleMainClass module_main_class: u16 = plain(u16::parse);
}
