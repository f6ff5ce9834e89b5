//! A method's body (JVMS §4.7.3) and the tables that describe ranges of it.

use super::{Attributes, Span, plain};
use crate::bytecode::Bytecode;
use crate::parse::{Parsed, bytes, u2, u4};
use crate::table::{Row, rows};
use crate::{ConstantPool, Result, Table};

/// A method's body.
#[derive(Clone, Debug)]
pub struct Code<'a> {
    /// The most slots that the operand stack ever holds.
    pub max_stack: u16,
    /// The number of slots for local variables, parameters included.
    pub max_locals: u16,
    /// The instructions.
    pub bytecode: Bytecode<'a>,
    handlers: Table<'a, ExceptionHandler>,
    attributes: Attributes<'a>,
}

rows! {
    /// A row of a method's exception table.
    ExceptionHandler in "an exception table" {
        /// The first offset that it covers.
        start: u32,
        /// The offset after the last that it covers.
        end: u32,
        /// The offset of the handler's code.
        handler: u32,
        /// The `Class` that it catches, or 0 for all.
        catch_type: u16,
    }

    /// Where the code of a source line starts (JVMS §4.7.12).
    LineNumber in "a table of line numbers" {
        /// The offset in the code.
        start: u32,
        /// The line in the source file.
        line: u16,
    }

    /// A local variable, and the range of code in which it has a value (JVMS §4.7.13).
    LocalVariable in "a table of local variables" {
        /// The offset at which the range starts.
        start: u32,
        /// The length of the range in bytes.
        length: u32,
        /// The `Utf8` with its name.
        name: u16,
        /// The `Utf8` with its field descriptor.
        descriptor: u16,
        /// Its slot among the locals.
        slot: u16,
    }
}

impl<'a> Code<'a> {
    #[inline]
    pub(super) fn parse(pool: &'a ConstantPool<'a>, input: &'a [u8]) -> Parsed<'a, Self> {
        let (input, max_stack) = u2("max_stack")(input)?;
        let (input, max_locals) = u2("max_locals")(input)?;
        let (input, length) = u4("the length of the code")(input)?;
        let (input, code) = bytes(length as usize, "the code")(input)?;
        let (input, handlers) = Table::parse(input)?;
        let (input, span) = Span::parse(input)?;
        Ok((
            input,
            Self { max_stack, max_locals, bytecode: Bytecode::new(code), handlers, attributes: span.with(pool) },
        ))
    }

    /// The exception table, in the order in which it is searched.
    #[inline]
    pub fn handlers(&self) -> Table<'a, ExceptionHandler> {
        self.handlers.clone()
    }

    /// The attributes of the body.
    #[inline]
    pub fn attributes(&self) -> Attributes<'a> {
        self.attributes.clone()
    }

    /// The rows of every `LineNumberTable`, for there may be several.
    pub fn line_numbers(&self) -> Result<Vec<LineNumber>> {
        self.all_rows("LineNumberTable")
    }

    /// The rows of every `LocalVariableTable`, for there may be several.
    pub fn local_variables(&self) -> Result<Vec<LocalVariable>> {
        self.all_rows("LocalVariableTable")
    }

    fn all_rows<T: Row<'a>>(&self, name: &str) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        for attribute in self.attributes() {
            if attribute.name()? == name {
                rows.extend(attribute.read(plain(Table::<T>::parse))?);
            }
        }
        Ok(rows)
    }
}
