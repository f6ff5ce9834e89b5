//! The rows of the attributes that describe a class's nesting, components and bootstrap methods.

use nom::Parser;

use super::{Attributes, Span};
use crate::parse::{Parsed, counted, u1, u2};
use crate::table::{Row, rows};
use crate::{ClassFlags, ConstantPool, Table};

rows! {
    /// A nested class (JVMS §4.7.6).
    InnerClass in "a table of inner classes" {
        /// Its `Class` constant.
        inner: u16,
        /// The `Class` that it is a member of, or 0.
        outer: u16,
        /// The `Utf8` with its simple name, or 0 if it is anonymous.
        name: u16,
        /// Its flags as declared in the source.
        flags: ClassFlags,
    }

    /// Where a local or anonymous class was declared (JVMS §4.7.7).
    EnclosingMethod in "an enclosing class and method" {
        /// The enclosing `Class`.
        class: u16,
        /// The method's `NameAndType`, or 0 in an initialiser.
        method: u16,
    }

    /// A method's parameter (JVMS §4.7.24).
    MethodParameter in "a table of parameters" {
        /// The `Utf8` with its name, or 0.
        name: u16,
        /// 0x0010 for final, 0x1000 for synthetic, 0x8000 for mandated.
        flags: u16,
    }
}

/// How to link a dynamic constant or call site (JVMS §4.7.23).
#[derive(Clone, Debug)]
pub struct BootstrapMethod<'a> {
    /// The `MethodHandle` to call.
    pub method: u16,
    /// The constants to hand it.
    pub arguments: Table<'a, u16>,
}

/// A component of a record class (JVMS §4.7.30).
#[derive(Clone, Debug)]
pub struct RecordComponent<'a> {
    /// The `Utf8` with its name.
    pub name: u16,
    /// The `Utf8` with its field descriptor.
    pub descriptor: u16,
    /// Its signature and annotations.
    pub attributes: Attributes<'a>,
}

impl<'a> Row<'a> for BootstrapMethod<'a> {
    const SIZE: Option<usize> = None;
    const WHAT: &'static str = "a table of bootstrap methods";

    #[inline]
    fn parse(input: &'a [u8]) -> Parsed<'a, Self> {
        (u2("a bootstrap method"), Table::parse).map(|(method, arguments)| Self { method, arguments }).parse(input)
    }
}

pub(super) fn method_parameters(input: &[u8]) -> Parsed<'_, Table<'_, MethodParameter>> {
    let (input, count) = u1("the number of parameters")(input)?;
    Table::parse_rows(input, count.into())
}

pub(super) fn record<'a>(pool: &'a ConstantPool<'a>, input: &'a [u8]) -> Parsed<'a, Vec<RecordComponent<'a>>> {
    let component = (u2("a component's name"), u2("a component's descriptor"), Span::parse)
        .map(|(name, descriptor, span)| RecordComponent { name, descriptor, attributes: span.with(pool) });
    counted("the number of record components", component)(input)
}
