//! Looking up all that a decoded attribute refers to.

use super::Retention::{Class, Runtime};
use super::{
    Annotation, Attribute, InnerClass, Module, ModuleRef, PackageAccess, RecordComponent, Target, TypeAnnotation, Value,
};
use crate::attribute::{self, Contents, ElementValue};
use crate::{Constant, ConstantPool, Error, ErrorKind, JavaStr, JavaString, Result, Table};

type Lookup<'a> = fn(&ConstantPool<'a>, u16) -> Result<JavaStr<'a>>;

struct Reader<'a> {
    pool: &'a ConstantPool<'a>,
    offset: usize,
}

fn each<T, U>(rows: impl IntoIterator<Item = T>, read: impl FnMut(T) -> Result<U>) -> Result<Vec<U>> {
    rows.into_iter().map(read).collect()
}

impl Attribute {
    /// Decodes an attribute, unless it is one that has no variant here.
    pub fn read(attribute: &attribute::Attribute<'_>) -> Result<Option<Self>> {
        let reader = Reader { pool: attribute.pool(), offset: attribute.offset() };
        let classes = |rows| reader.names(rows, ConstantPool::class_name);
        let annotations = |list: Vec<_>| each(&list, |it| reader.annotation(it));
        let type_annotations = |list: Vec<_>| each(list, |it| reader.type_annotation(it));
        Ok(Some(match attribute.decode()? {
            Contents::ConstantValue(index) => Self::ConstantValue(reader.constant(index)?),
            Contents::Exceptions(rows) => Self::Exceptions(classes(rows)?),
            Contents::Signature(index) => Self::Signature(reader.text(index)?),
            Contents::SourceFile(index) => Self::SourceFile(reader.text(index)?),
            Contents::SourceDebugExtension(bytes) => Self::SourceDebugExtension(bytes.to_vec()),
            Contents::InnerClasses(rows) => Self::InnerClasses(each(rows, |row| reader.inner_class(row))?),
            Contents::EnclosingMethod(row) => {
                let method = (row.method != 0).then(|| reader.pool.name_and_type(row.method)).transpose()?;
                let method = method.map(|method| (method.name.into(), method.descriptor.into()));
                Self::EnclosingMethod { class: reader.class(row.class)?, method }
            }
            Contents::Synthetic(()) => Self::Synthetic,
            Contents::Deprecated(()) => Self::Deprecated,
            Contents::MethodParameters(rows) => Self::MethodParameters(each(rows, |row| {
                Ok((reader.optional(row.name, ConstantPool::utf8)?, row.flags))
            })?),
            Contents::NestHost(index) => Self::NestHost(reader.class(index)?),
            Contents::NestMembers(rows) => Self::NestMembers(classes(rows)?),
            Contents::PermittedSubclasses(rows) => Self::PermittedSubclasses(classes(rows)?),
            Contents::Record(components) => Self::Record(each(components, |it| reader.component(it))?),
            Contents::RuntimeVisibleAnnotations(list) => Self::Annotations(Runtime, annotations(list)?),
            Contents::RuntimeInvisibleAnnotations(list) => Self::Annotations(Class, annotations(list)?),
            Contents::RuntimeVisibleParameterAnnotations(lists) => {
                Self::ParameterAnnotations(Runtime, each(lists, annotations)?)
            }
            Contents::RuntimeInvisibleParameterAnnotations(lists) => {
                Self::ParameterAnnotations(Class, each(lists, annotations)?)
            }
            Contents::RuntimeVisibleTypeAnnotations(list) => Self::TypeAnnotations(Runtime, type_annotations(list)?),
            Contents::RuntimeInvisibleTypeAnnotations(list) => Self::TypeAnnotations(Class, type_annotations(list)?),
            Contents::AnnotationDefault(value) => Self::AnnotationDefault(reader.value(&value)?),
            Contents::Module(module) => Self::Module(Box::new(reader.module(*module)?)),
            Contents::ModulePackages(rows) => Self::ModulePackages(reader.names(rows, ConstantPool::package_name)?),
            Contents::ModuleMainClass(index) => Self::ModuleMainClass(reader.class(index)?),
            _ => return Ok(None),
        }))
    }
}

impl<'a> Reader<'a> {
    fn invalid<T>(&self, expected: &'static str) -> Result<T> {
        Err(Error::new(self.offset, ErrorKind::Invalid(expected)))
    }

    fn text(&self, index: u16) -> Result<JavaString> {
        self.pool.utf8(index).map(Into::into)
    }

    fn class(&self, index: u16) -> Result<JavaString> {
        self.pool.class_name(index).map(Into::into)
    }

    fn optional(&self, index: u16, lookup: Lookup<'a>) -> Result<Option<JavaString>> {
        if index == 0 { Ok(None) } else { Ok(Some(lookup(self.pool, index)?.into())) }
    }

    fn names(&self, rows: Table<'_, u16>, lookup: Lookup<'a>) -> Result<Vec<JavaString>> {
        each(rows, |index| lookup(self.pool, index).map(Into::into))
    }

    fn constant(&self, index: u16) -> Result<Value> {
        match self.pool.get(index)? {
            Constant::Integer(value) => Ok(Value::Int(value)),
            Constant::Long(value) => Ok(Value::Long(value)),
            Constant::Float(value) => Ok(Value::Float(value)),
            Constant::Double(value) => Ok(Value::Double(value)),
            Constant::String { text } => self.text(text).map(Value::String),
            _ => self.invalid("a number or a string"),
        }
    }

    fn inner_class(&self, row: attribute::InnerClass) -> Result<InnerClass> {
        let (outer, name) =
            (self.optional(row.outer, ConstantPool::class_name)?, self.optional(row.name, ConstantPool::utf8)?);
        Ok(InnerClass { inner: self.class(row.inner)?, outer, name, flags: row.flags })
    }

    fn component(&self, component: attribute::RecordComponent<'_>) -> Result<RecordComponent> {
        let attributes = each(component.attributes, |attribute| {
            let read = if attribute.name()? == "Record" { None } else { Attribute::read(&attribute)? };
            read.map_or_else(|| self.invalid("only standard attributes on a record component"), Ok)
        })?;
        Ok(RecordComponent {
            name: self.text(component.name)?,
            descriptor: self.text(component.descriptor)?,
            attributes,
        })
    }

    fn annotation(&self, annotation: &attribute::Annotation) -> Result<Annotation> {
        let elements = each(&annotation.elements, |(name, value)| Ok((self.text(*name)?, self.value(value)?)))?;
        Ok(Annotation { descriptor: self.text(annotation.descriptor)?, elements })
    }

    fn value(&self, value: &ElementValue) -> Result<Value> {
        Ok(match *value {
            ElementValue::Constant { tag: b's', index } => Value::String(self.text(index)?),
            ElementValue::Constant { tag, index } => match (tag, self.constant(index)?) {
                (b'Z', Value::Int(value)) => Value::Boolean(value != 0),
                (b'B', Value::Int(value)) => Value::Byte(value as i8),
                (b'C', Value::Int(value)) => Value::Char(value as u16),
                (b'S', Value::Int(value)) => Value::Short(value as i16),
                (b'I', value @ Value::Int(_))
                | (b'J', value @ Value::Long(_))
                | (b'F', value @ Value::Float(_))
                | (b'D', value @ Value::Double(_)) => value,
                _ => return self.invalid("a constant of the element's type"),
            },
            ElementValue::Enum { descriptor, name } => {
                Value::Enum { descriptor: self.text(descriptor)?, name: self.text(name)? }
            }
            ElementValue::Class(descriptor) => Value::Class(self.text(descriptor)?),
            ElementValue::Annotation(ref nested) => Value::Annotation(self.annotation(nested)?),
            ElementValue::Array(ref values) => Value::Array(each(values, |value| self.value(value))?),
        })
    }

    fn type_annotation(&self, read: attribute::TypeAnnotation<'_>) -> Result<TypeAnnotation> {
        let target = match read.target {
            attribute::Target::TypeParameter(position) => Target::TypeParameter(position),
            attribute::Target::Supertype(position) => Target::Supertype(position),
            attribute::Target::TypeParameterBound { parameter, bound } => Target::TypeParameterBound(parameter, bound),
            attribute::Target::Empty => Target::Empty,
            attribute::Target::FormalParameter(position) => Target::FormalParameter(position),
            attribute::Target::Throws(position) => Target::Throws(position),
            _ => return self.invalid("a type annotation whose target is in a declaration"),
        };
        let annotation = self.annotation(&read.annotation)?;
        Ok(TypeAnnotation { target_type: read.target_type, target, path: read.path.collect(), annotation })
    }

    fn module(&self, module: attribute::Module<'_>) -> Result<Module> {
        let module_ref = |name, flags, version| {
            Ok(ModuleRef {
                name: self.pool.module_name(name)?.into(),
                flags,
                version: self.optional(version, ConstantPool::utf8)?,
            })
        };
        let access = |row: attribute::PackageAccess<'_>| {
            let (package, to) =
                (self.pool.package_name(row.package)?.into(), self.names(row.to, ConstantPool::module_name)?);
            Ok(PackageAccess { package, flags: row.flags, to })
        };
        Ok(Module {
            this: module_ref(module.name, module.flags, module.version)?,
            requires: each(module.requires, |row| module_ref(row.module, row.flags, row.version))?,
            exports: each(module.exports, access)?,
            opens: each(module.opens, access)?,
            uses: self.names(module.uses, ConstantPool::class_name)?,
            provides: each(module.provides, |row| {
                Ok((self.class(row.service)?, self.names(row.with, ConstantPool::class_name)?))
            })?,
        })
    }
}
