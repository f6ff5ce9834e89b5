//! Generic signatures (JVMS §4.7.9.1), as trees. Each kind parses from text, and displays as a class file spells it. With
//! `{:#}` it displays as Java does.
//!
//! ```
//! use classfile::signature::MethodSignature;
//!
//! let text = "<T::Ljava/lang/Comparable<-TT;>;>(Ljava/util/List<TT;>;[I)TT;";
//! let signature: MethodSignature = text.parse()?;
//! assert_eq!(signature.to_string(), text);
//! assert_eq!(format!("{signature:#}"), "<T extends java.lang.Comparable<? super T>> T (java.util.List<T>, int[])");
//! # Ok::<(), classfile::Error>(())
//! ```

mod parse;
mod print;

use crate::Primitive;

/// The type of a field, a variable, a parameter or a result. Arrays and type arguments nest at most 256 deep.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeSignature {
    /// A primitive type.
    Primitive(Primitive),
    /// A class or an interface.
    Class(ClassType),
    /// A type variable, by its name.
    Variable(String),
    /// An array of this type.
    Array(Box<TypeSignature>),
}

/// A class or an interface, such as `Map<K, V>.Entry<K, V>`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ClassType {
    /// The outermost part, whose name has its package: `java/util/Map`.
    pub outer: ClassPart,
    /// The inner classes that follow it, each with its simple name.
    pub inner: Vec<ClassPart>,
}

/// A class's name with its type arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ClassPart {
    /// The name.
    pub name: String,
    /// What is between `<` and `>`.
    pub arguments: Vec<TypeArgument>,
}

/// What stands for a type parameter.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeArgument {
    /// `?`
    Any,
    /// `T`
    Exactly(TypeSignature),
    /// `? extends T`
    Extends(TypeSignature),
    /// `? super T`
    Super(TypeSignature),
}

/// The declaration of a type variable.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TypeParameter {
    /// Its name.
    pub name: String,
    /// Its first bound, unless that is an interface.
    pub class_bound: Option<TypeSignature>,
    /// Its bounds that are interfaces.
    pub interface_bounds: Vec<TypeSignature>,
}

/// The signature of a class.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ClassSignature {
    /// The type variables that it declares.
    pub type_parameters: Vec<TypeParameter>,
    /// What it extends.
    pub superclass: ClassType,
    /// What it implements.
    pub interfaces: Vec<ClassType>,
}

/// The signature of a method.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MethodSignature {
    /// The type variables that it declares.
    pub type_parameters: Vec<TypeParameter>,
    /// The types of its parameters.
    pub parameters: Vec<TypeSignature>,
    /// The type of its result, or `None` for `void`.
    pub result: Option<TypeSignature>,
    /// Its `throws` clause.
    pub throws: Vec<TypeSignature>,
}

/// Gives a class's new name, if it has one.
type Rename<'r> = &'r dyn Fn(&str) -> Option<String>;

impl TypeSignature {
    pub(crate) fn rename_classes(&mut self, rename: Rename<'_>) {
        match self {
            Self::Class(class) => class.rename_classes(rename),
            Self::Array(component) => component.rename_classes(rename),
            Self::Primitive(_) | Self::Variable(_) => {}
        }
    }
}

impl ClassType {
    fn rename_classes(&mut self, rename: Rename<'_>) {
        let mut old = self.outer.name.clone();
        let mut new = rename(&old).unwrap_or_else(|| old.clone());
        self.outer.name.clone_from(&new);
        for part in &mut self.inner {
            let prefix = new + "$";
            old.extend(["$", &part.name]);
            new = rename(&old).unwrap_or_else(|| old.clone());
            if new != old {
                part.name = new.strip_prefix(&prefix).or(new.rsplit(['$', '/']).next()).unwrap_or_default().to_owned();
            }
        }
        for argument in self.inner.iter_mut().chain([&mut self.outer]).flat_map(|part| &mut part.arguments) {
            if let TypeArgument::Exactly(bound) | TypeArgument::Extends(bound) | TypeArgument::Super(bound) = argument {
                bound.rename_classes(rename);
            }
        }
    }
}

fn bounds(parameters: &mut [TypeParameter]) -> impl Iterator<Item = &mut TypeSignature> {
    parameters.iter_mut().flat_map(|parameter| parameter.class_bound.iter_mut().chain(&mut parameter.interface_bounds))
}

impl ClassSignature {
    pub(crate) fn rename_classes(&mut self, rename: Rename<'_>) {
        bounds(&mut self.type_parameters).for_each(|bound| bound.rename_classes(rename));
        self.interfaces.iter_mut().chain([&mut self.superclass]).for_each(|class| class.rename_classes(rename));
    }
}

impl MethodSignature {
    pub(crate) fn rename_classes(&mut self, rename: Rename<'_>) {
        let types = self.parameters.iter_mut().chain(&mut self.result).chain(&mut self.throws);
        bounds(&mut self.type_parameters).chain(types).for_each(|each| each.rename_classes(rename));
    }
}
