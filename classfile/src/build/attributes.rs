//! Writing the attributes of the [`model`](crate::model).

use std::ops::RangeInclusive;

use nom::Parser;

use super::PoolBuilder;
use super::output::{AttributeList, Output, Unwritable, Written};
use crate::attribute::{self, PathStep};
use crate::model::{Annotation, Attribute, Module, ModuleRef, PackageAccess, Retention, Target, TypeAnnotation, Value};
use crate::{Constant, JavaString, parse};

const MAX_DEPTH: u32 = 128;

impl AttributeList<'_> {
    pub fn set_typed(&mut self, pool: &mut PoolBuilder, attribute: &Attribute) {
        let mut writer = Writer { pool, out: Vec::new() };
        match writer.attribute(attribute) {
            Ok(()) => self.set(writer.pool, attribute.name(), writer.out),
            Err(mistake) => pool.fail(format_args!("{}: {}", attribute.name(), mistake.0)),
        }
    }

    pub fn annotate(&mut self, pool: &mut PoolBuilder, retention: Retention, annotation: &Annotation) {
        let name = Attribute::Annotations(retention, Vec::new()).name();
        let present = self.get(pool, name).map_or(&[0, 0][..], |contents| contents);
        let mut writer = Writer { pool, out: Vec::new() };
        match writer.with_annotation(present, annotation) {
            Ok(()) => self.set(writer.pool, name, writer.out),
            Err(mistake) => pool.fail(format_args!("{name}: {}", mistake.0)),
        }
    }
}

/// The type path and the annotation, if the kind of use is one of those that `fit` its target.
pub(super) fn after_target<T>(
    annotation: &TypeAnnotation<T>,
    fit: RangeInclusive<u8>,
    pool: &mut PoolBuilder,
) -> Written<Vec<u8>> {
    if !fit.contains(&annotation.target_type) {
        return Err(Unwritable(format!("the target type {:#04X} does not go with its target", annotation.target_type)));
    }
    let mut writer = Writer { pool, out: Vec::new() };
    writer.byte_count(annotation.path.len(), "steps of a type path")?;
    for step in &annotation.path {
        writer.out.extend(match *step {
            PathStep::Array => [0, 0],
            PathStep::Nested => [1, 0],
            PathStep::WildcardBound => [2, 0],
            PathStep::TypeArgument(position) => [3, position],
        });
    }
    writer.annotation(&annotation.annotation, 0)?;
    Ok(writer.out)
}

struct Writer<'w> {
    pool: &'w mut PoolBuilder,
    out: Vec<u8>,
}

/// Adds the constant for a name.
type Intern = fn(&mut PoolBuilder, &JavaString) -> u16;

const TEXT: Intern = |pool, text| pool.utf8(text);
const CLASS: Intern = |pool, name| pool.class(name);
const MODULE: Intern = |pool, name| {
    let name = pool.utf8(name);
    pool.add(Constant::Module { name })
};
const PACKAGE: Intern = |pool, name| {
    let name = pool.utf8(name);
    pool.add(Constant::Package { name })
};

impl Writer<'_> {
    fn name<'n>(&mut self, name: impl Into<Option<&'n JavaString>>, intern: Intern) {
        self.out.shorts([name.into().map_or(0, |name| intern(self.pool, name))]);
    }

    fn list<T>(&mut self, rows: &[T], mut write: impl FnMut(&mut Self, &T) -> Written) -> Written {
        self.out.count(rows.len(), "rows")?;
        rows.iter().try_for_each(|row| write(self, row))
    }

    fn names(&mut self, names: &[JavaString], intern: Intern) -> Written {
        self.out.count(names.len(), "names")?;
        names.iter().for_each(|name| self.name(name, intern));
        Ok(())
    }

    fn byte_count(&mut self, count: usize, what: &str) -> Written {
        self.out.push(count.try_into().map_err(|_| Unwritable(format!("{count} {what} are more than 255")))?);
        Ok(())
    }

    fn attribute(&mut self, attribute: &Attribute) -> Written {
        match attribute {
            Attribute::ConstantValue(Value::String(text)) => self.name(text, |pool, text| pool.string(text)),
            Attribute::ConstantValue(value) => {
                let (_, constant) = number(value).ok_or_else(|| Unwritable("it takes a number or a string".into()))?;
                self.out.shorts([self.pool.add(constant)]);
            }
            Attribute::Exceptions(classes)
            | Attribute::NestMembers(classes)
            | Attribute::PermittedSubclasses(classes) => {
                self.names(classes, CLASS)?;
            }
            Attribute::Signature(text) | Attribute::SourceFile(text) => self.name(text, TEXT),
            Attribute::NestHost(class) | Attribute::ModuleMainClass(class) => self.name(class, CLASS),
            Attribute::SourceDebugExtension(bytes) => self.out.extend(bytes),
            Attribute::InnerClasses(rows) => self.list(rows, |this, row| {
                this.name(&row.inner, CLASS);
                this.name(&row.outer, CLASS);
                this.name(&row.name, TEXT);
                this.out.shorts([row.flags.bits()]);
                Ok(())
            })?,
            Attribute::EnclosingMethod { class, method } => {
                self.name(class, CLASS);
                self.out.shorts([method
                    .as_ref()
                    .map_or(0, |(name, descriptor)| self.pool.name_and_type(name, descriptor))]);
            }
            Attribute::Synthetic | Attribute::Deprecated => {}
            Attribute::MethodParameters(rows) => {
                self.byte_count(rows.len(), "parameters")?;
                for (name, flags) in rows {
                    self.name(name, TEXT);
                    self.out.shorts([*flags]);
                }
            }
            Attribute::Record(components) => self.list(components, |this, component| {
                this.name(&component.name, TEXT);
                this.name(&component.descriptor, TEXT);
                let mut attributes = AttributeList::default();
                component.attributes.iter().for_each(|attribute| attributes.set_typed(this.pool, attribute));
                attributes.write(&mut this.out)
            })?,
            Attribute::Annotations(_, annotations) => self.annotations(annotations)?,
            Attribute::ParameterAnnotations(_, lists) => {
                self.byte_count(lists.len(), "parameters")?;
                lists.iter().try_for_each(|annotations| self.annotations(annotations))?;
            }
            Attribute::TypeAnnotations(_, annotations) => self.list(annotations, Self::type_annotation)?,
            Attribute::AnnotationDefault(value) => self.value(value, 0)?,
            Attribute::Module(module) => self.module(module)?,
            Attribute::ModulePackages(packages) => self.names(packages, PACKAGE)?,
        }
        Ok(())
    }

    /// The annotations that are stored in `present`, but for one of the same type as `new`, and then that.
    fn with_annotation(&mut self, present: &[u8], new: &Annotation) -> Written {
        let stored = nom::combinator::consumed(|input| attribute::Annotation::parse(input, 0));
        let mut kept = parse::finish(present, parse::counted("the number of annotations", stored).parse(present))?;
        kept.retain(|(_, annotation)| self.pool.text(annotation.descriptor) != new.descriptor.as_java_str());
        self.out.count(kept.len() + 1, "annotations")?;
        self.out.extend(kept.iter().flat_map(|(bytes, _)| *bytes));
        self.annotation(new, 0)
    }

    fn annotations(&mut self, annotations: &[Annotation]) -> Written {
        self.list(annotations, |this, annotation| this.annotation(annotation, 0))
    }

    fn annotation(&mut self, annotation: &Annotation, depth: u32) -> Written {
        if !matches!(crate::FieldType::parse(annotation.descriptor.as_bytes()), Some(crate::FieldType::Object(_))) {
            return Err(Unwritable(format!(
                "{} is not a descriptor such as Ljava/lang/Deprecated;",
                annotation.descriptor
            )));
        }
        self.name(&annotation.descriptor, TEXT);
        self.list(&annotation.elements, |this, (name, value)| {
            this.name(name, TEXT);
            this.value(value, depth)
        })
    }

    fn value(&mut self, value: &Value, depth: u32) -> Written {
        if depth > MAX_DEPTH {
            return Err(Unwritable(format!("values nest more than {MAX_DEPTH} deep")));
        }
        match value {
            Value::String(text) => self.tagged(b's').name(text, TEXT),
            Value::Class(descriptor) => self.tagged(b'c').name(descriptor, TEXT),
            Value::Enum { descriptor, name } => {
                self.tagged(b'e').name(descriptor, TEXT);
                self.name(name, TEXT);
            }
            Value::Annotation(nested) => self.tagged(b'@').annotation(nested, depth + 1)?,
            Value::Array(values) => self.tagged(b'[').list(values, |this, value| this.value(value, depth + 1))?,
            _ => {
                if let Some((tag, constant)) = number(value) {
                    self.out.push(tag);
                    self.out.shorts([self.pool.add(constant)]);
                }
            }
        }
        Ok(())
    }

    fn tagged(&mut self, tag: u8) -> &mut Self {
        self.out.push(tag);
        self
    }

    fn type_annotation(&mut self, annotation: &TypeAnnotation) -> Written {
        let (fit, target) = match annotation.target {
            Target::TypeParameter(position) => (0x00..=0x01, vec![position]),
            Target::Supertype(position) => (0x10..=0x10, position.to_be_bytes().to_vec()),
            Target::TypeParameterBound(parameter, bound) => (0x11..=0x12, vec![parameter, bound]),
            Target::Empty => (0x13..=0x15, Vec::new()),
            Target::FormalParameter(position) => (0x16..=0x16, vec![position]),
            Target::Throws(position) => (0x17..=0x17, position.to_be_bytes().to_vec()),
        };
        self.out.push(annotation.target_type);
        self.out.extend(target);
        self.out.extend(after_target(annotation, fit, self.pool)?);
        Ok(())
    }

    fn module(&mut self, module: &Module) -> Written {
        let module_ref = |this: &mut Self, row: &ModuleRef| {
            this.name(&row.name, MODULE);
            this.out.shorts([row.flags]);
            this.name(&row.version, TEXT);
            Ok(())
        };
        let access = |this: &mut Self, row: &PackageAccess| {
            this.name(&row.package, PACKAGE);
            this.out.shorts([row.flags]);
            this.names(&row.to, MODULE)
        };
        module_ref(self, &module.this)?;
        self.list(&module.requires, module_ref)?;
        self.list(&module.exports, access)?;
        self.list(&module.opens, access)?;
        self.names(&module.uses, CLASS)?;
        self.list(&module.provides, |this, (service, implementations)| {
            this.name(service, CLASS);
            this.names(implementations, CLASS)
        })
    }
}

/// A primitive's letter, and its constant.
fn number(value: &Value) -> Option<(u8, Constant<'static>)> {
    Some(match *value {
        Value::Boolean(value) => (b'Z', Constant::Integer(value.into())),
        Value::Byte(value) => (b'B', Constant::Integer(value.into())),
        Value::Char(value) => (b'C', Constant::Integer(value.into())),
        Value::Short(value) => (b'S', Constant::Integer(value.into())),
        Value::Int(value) => (b'I', Constant::Integer(value)),
        Value::Long(value) => (b'J', Constant::Long(value)),
        Value::Float(value) => (b'F', Constant::Float(value)),
        Value::Double(value) => (b'D', Constant::Double(value)),
        _ => return None,
    })
}
