//! Printing a signature as a class file spells it or, with `{:#}`, as Java does.

use std::fmt::{Display, Formatter, Result};

use super::{ClassPart, ClassSignature, ClassType, MethodSignature, TypeArgument, TypeParameter, TypeSignature};

/// Writes one of two spellings: the class file's, or Java's.
fn mark(f: &mut Formatter<'_>, stored: &str, java: &str) -> Result {
    f.write_str(if f.alternate() { java } else { stored })
}

/// Each of the first two marks is a pair of spellings: one comes before the first item, and one before each other.
fn list<T: Display>(
    f: &mut Formatter<'_>,
    items: impl IntoIterator<Item = T>,
    first: [&str; 2],
    other: [&str; 2],
) -> Result {
    for (position, item) in items.into_iter().enumerate() {
        let [stored, java] = if position == 0 { first } else { other };
        mark(f, stored, java)?;
        item.fmt(f)?;
    }
    Ok(())
}

fn bracketed<T: Display>(f: &mut Formatter<'_>, items: &[T]) -> Result {
    list(f, items, ["<", "<"], ["", ", "])?;
    f.write_str(if items.is_empty() { "" } else { ">" })
}

impl Display for TypeSignature {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Primitive(primitive) => mark(f, &char::from(primitive.letter()).to_string(), primitive.name()),
            Self::Class(class) => class.fmt(f),
            Self::Variable(name) => mark(f, &format!("T{name};"), name),
            Self::Array(component) => {
                mark(f, "[", "")?;
                component.fmt(f)?;
                mark(f, "", "[]")
            }
        }
    }
}

impl Display for ClassType {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        list(f, [&self.outer].into_iter().chain(&self.inner), ["L", ""], [".", "."])?;
        mark(f, ";", "")
    }
}

impl Display for ClassPart {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        mark(f, &self.name, &self.name.replace('/', "."))?;
        bracketed(f, &self.arguments)
    }
}

impl Display for TypeArgument {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Any => mark(f, "*", "?"),
            Self::Exactly(exact) => exact.fmt(f),
            Self::Extends(bound) => mark(f, "+", "? extends ").and_then(|()| bound.fmt(f)),
            Self::Super(bound) => mark(f, "-", "? super ").and_then(|()| bound.fmt(f)),
        }
    }
}

impl Display for TypeParameter {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(&self.name)?;
        mark(f, if self.class_bound.is_some() { "" } else { ":" }, "")?;
        list(f, self.class_bound.iter().chain(&self.interface_bounds), [":", " extends "], [":", " & "])
    }
}

impl Display for ClassSignature {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        bracketed(f, &self.type_parameters)?;
        mark(f, "", if self.type_parameters.is_empty() { "extends " } else { " extends " })?;
        self.superclass.fmt(f)?;
        list(f, &self.interfaces, ["", " implements "], ["", ", "])
    }
}

impl Display for MethodSignature {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let result = |f: &mut Formatter<'_>| match &self.result {
            Some(result) => result.fmt(f),
            None => mark(f, "V", "void"),
        };
        bracketed(f, &self.type_parameters)?;
        if f.alternate() {
            f.write_str(if self.type_parameters.is_empty() { "" } else { " " })?;
            result(f)?;
        }
        mark(f, "(", " (")?;
        list(f, &self.parameters, ["", ""], ["", ", "])?;
        f.write_str(")")?;
        if !f.alternate() {
            result(f)?;
        }
        list(f, &self.throws, ["^", " throws "], ["^", ", "])
    }
}
