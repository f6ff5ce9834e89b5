//! Annotations. Each is shown twice: on one line by its indices, then under that with its text.

use super::{Printer, signature};
use crate::Constant;
use crate::attribute::{Annotation, ElementValue, PathStep, Target, TypeAnnotation};

impl<'a> Printer<'a> {
    pub(super) fn annotations(&mut self, heading: &str, list: &[Annotation]) {
        self.section(heading, list.iter().enumerate(), |p, (position, annotation)| {
            put!(p, "{position}: ");
            p.annotation_indices(annotation);
            p.underneath(|p| p.annotation_text(annotation));
        });
    }

    pub(super) fn type_annotation(&mut self, (position, item): (usize, TypeAnnotation<'a>)) {
        put!(self, "{position}: ");
        self.annotation_indices(&item.annotation);
        put!(self, ": {}", target_name(item.target_type));
        self.target(item.target);
        if !item.path.is_empty() {
            put!(self, ", location=[");
            self.joined(item.path, ", ", |p, step| match step {
                PathStep::Array => put!(p, "ARRAY"),
                PathStep::Nested => put!(p, "INNER_TYPE"),
                PathStep::WildcardBound => put!(p, "WILDCARD"),
                PathStep::TypeArgument(position) => put!(p, "TYPE_ARGUMENT({position})"),
            });
            put!(self, "]");
        }
        self.underneath(|p| p.annotation_text(&item.annotation));
    }

    pub(super) fn default_value(&mut self, value: &ElementValue) {
        put!(self, "default_value: ");
        self.value_indices(value);
        self.underneath(|p| p.value_text(value));
    }

    fn underneath(&mut self, print: impl FnOnce(&mut Self)) {
        put!(self, "\n");
        self.indented(print);
        put!(self, "\n");
    }

    fn target(&mut self, target: Target<'a>) {
        match target {
            Target::Empty => {}
            Target::TypeParameter(position) | Target::FormalParameter(position) => {
                put!(self, ", param_index={position}");
            }
            Target::Supertype(position) | Target::Throws(position) => put!(self, ", type_index={position}"),
            Target::TypeParameterBound { parameter, bound } => {
                put!(self, ", param_index={parameter}, bound_index={bound}");
            }
            Target::LocalVariable(ranges) => {
                put!(self, ", {{");
                self.joined(ranges, "; ", |p, range| {
                    put!(p, "start_pc={}, length={}, index={}", range.start, range.length, range.slot);
                });
                put!(self, "}}");
            }
            Target::Catch(row) => put!(self, ", exception_index={row}"),
            Target::Offset(offset) => put!(self, ", offset={offset}"),
            Target::TypeArgument { offset, argument } => put!(self, ", offset={offset}, type_index={argument}"),
        }
    }

    fn annotation_indices(&mut self, annotation: &Annotation) {
        put!(self, "#{}(", annotation.descriptor);
        self.joined(&annotation.elements, ",", |p, (name, value)| {
            put!(p, "#{name}=");
            p.value_indices(value);
        });
        put!(self, ")");
    }

    fn value_indices(&mut self, value: &ElementValue) {
        match value {
            ElementValue::Constant { tag, index } => put!(self, "{}#{index}", char::from(*tag)),
            ElementValue::Enum { descriptor, name } => put!(self, "e#{descriptor}.#{name}"),
            ElementValue::Class(index) => put!(self, "c#{index}"),
            ElementValue::Annotation(nested) => {
                put!(self, "@");
                self.annotation_indices(nested);
            }
            ElementValue::Array(values) => self.array(values, Self::value_indices),
        }
    }

    fn annotation_text(&mut self, annotation: &Annotation) {
        match self.constants.parsed(annotation.descriptor, "a field descriptor", signature::field) {
            Some(name) => put!(self, "{}", name.replace('/', ".")),
            None => put!(self, "#{}", annotation.descriptor),
        }
        if !annotation.elements.is_empty() {
            put!(self, "(\n");
            self.rows(&annotation.elements, |p, (name, value)| {
                put!(p, "{}=", p.constants.value(*name));
                p.value_text(value);
                put!(p, "\n");
            });
            put!(self, ")");
        }
    }

    fn value_text(&mut self, value: &ElementValue) {
        let constants = self.constants;
        match *value {
            ElementValue::Constant { tag, index } => match (tag, constants.check(constants.pool.get(index))) {
                (b'B', _) => put!(self, "(byte) {}", constants.value(index)),
                (b'S', _) => put!(self, "(short) {}", constants.value(index)),
                (b's', _) => put!(self, "\"{}\"", constants.value(index)),
                (b'C', Some(Constant::Integer(unit))) => {
                    put!(self, "'{}'", char::from_u32((unit as u16).into()).unwrap_or('?'));
                }
                (b'C', _) => put!(self, "'#{index}'"),
                (b'Z', Some(Constant::Integer(bit @ 0..=1))) => put!(self, "{}", bit == 1),
                (b'Z', _) => put!(self, "#{index}"),
                _ => put!(self, "{}", constants.value(index)),
            },
            ElementValue::Enum { descriptor, name } => {
                put!(self, "{}.{}", constants.value(descriptor), constants.value(name));
            }
            ElementValue::Class(index) => put!(self, "class {}", constants.value(index)),
            ElementValue::Annotation(ref nested) => {
                put!(self, "@");
                self.annotation_text(nested);
            }
            ElementValue::Array(ref values) => self.array(values, Self::value_text),
        }
    }

    fn array(&mut self, values: &[ElementValue], print: fn(&mut Self, &ElementValue)) {
        put!(self, "[");
        self.joined(values, ",", print);
        put!(self, "]");
    }
}

/// The name of a type annotation's `target_type`.
pub(crate) fn target_name(target_type: u8) -> &'static str {
    match target_type {
        0x00 => "CLASS_TYPE_PARAMETER",
        0x01 => "METHOD_TYPE_PARAMETER",
        0x10 => "CLASS_EXTENDS",
        0x11 => "CLASS_TYPE_PARAMETER_BOUND",
        0x12 => "METHOD_TYPE_PARAMETER_BOUND",
        0x13 => "FIELD",
        0x14 => "METHOD_RETURN",
        0x15 => "METHOD_RECEIVER",
        0x16 => "METHOD_FORMAL_PARAMETER",
        0x17 => "THROWS",
        0x40 => "LOCAL_VARIABLE",
        0x41 => "RESOURCE_VARIABLE",
        0x42 => "EXCEPTION_PARAMETER",
        0x43 => "INSTANCEOF",
        0x44 => "NEW",
        0x45 => "CONSTRUCTOR_REFERENCE",
        0x46 => "METHOD_REFERENCE",
        0x47 => "CAST",
        0x48 => "CONSTRUCTOR_INVOCATION_TYPE_ARGUMENT",
        0x49 => "METHOD_INVOCATION_TYPE_ARGUMENT",
        0x4A => "CONSTRUCTOR_REFERENCE_TYPE_ARGUMENT",
        0x4B => "METHOD_REFERENCE_TYPE_ARGUMENT",
        _ => "UNKNOWN",
    }
}
