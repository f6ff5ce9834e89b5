//! The constant pool, and the text that an index into it is shown with.

use super::rows::escape;
use super::{Dump, Walk};
use crate::javap::{decimal, handle_name, kind_name};
use crate::pool::tag;
use crate::{Constant, ErrorKind, JavaStr, parse};

/// How many bytes of a text are repeated wherever its index is.
const EXCERPT: usize = 100;

/// How many constants deep a valid one reaches: a handle, its member, that one's class, and its name.
const MAX_LINKS: u32 = 4;

impl<'a> Dump<'a, '_> {
    pub(super) fn constant_pool(&mut self) -> Walk {
        let count = self.peek(2, "constant_pool_count")? as usize;
        self.read_constants(count);
        if self.constants.len() > count {
            let kind = ErrorKind::Invalid("a constant pool size that covers its constants");
            return Err(self.fault(2, "constant_pool_count", kind));
        }
        self.number(2, "constant_pool_count")?;
        self.indented(|dump| {
            (1..count).try_for_each(|index| match dump.constants.get(index) {
                Some(None) => Ok(()),
                _ => dump.constant(index as u16),
            })
        })
    }

    /// Reads ahead, since a constant may name a later one.
    fn read_constants(&mut self, count: usize) {
        let mut input = &self.rest()[2..];
        self.constants.push(None);
        while self.constants.len() < count
            && let Ok((rest, constant)) = Constant::parse(input)
        {
            self.constants.push(Some(constant));
            if matches!(constant, Constant::Long(_) | Constant::Double(_)) {
                self.constants.push(None);
            }
            input = rest;
        }
    }

    fn constant(&mut self, index: u16) -> Walk {
        let (rest, constant) = match Constant::parse(self.rest()) {
            Ok(parsed) => parsed,
            Err(failure) => {
                let error = parse::locate(self.file, failure);
                self.row(error.offset() - self.at, format_args!("#{index}"))?;
                let length = if matches!(error.kind(), ErrorKind::Truncated(_)) { self.rest().len() } else { 1 };
                return Err(self.fault(length, &format!("#{index}"), error.kind()));
            }
        };
        let length = self.rest().len() - rest.len();
        let kind = kind_name(&constant);
        let links = match constant {
            Constant::Utf8(text) => {
                let header = size_of_val(&tag::UTF8) + size_of::<u16>();
                self.row(header, format_args!("#{index} = {kind}, length {}", length - header))?;
                return self.row(length - header, format_args!("  \"{}\"", escape(&text.to_str())));
            }
            Constant::Integer(_) | Constant::Float(_) | Constant::Long(_) | Constant::Double(_) => String::new(),
            Constant::Class { name: link }
            | Constant::Module { name: link }
            | Constant::Package { name: link }
            | Constant::String { text: link }
            | Constant::MethodType { descriptor: link }
            | Constant::MethodHandle { member: link, .. } => format!(" #{link}"),
            Constant::Dynamic { bootstrap, name_and_type } | Constant::InvokeDynamic { bootstrap, name_and_type } => {
                format!(" bootstrap {bootstrap}, #{name_and_type}")
            }
            Constant::NameAndType { name: class, descriptor: name_and_type }
            | Constant::Fieldref { class, name_and_type }
            | Constant::Methodref { class, name_and_type }
            | Constant::InterfaceMethodref { class, name_and_type } => format!(" #{class}, #{name_and_type}"),
        };
        self.row(length, format_args!("#{index} = {kind}{links} {}", self.value(index, MAX_LINKS)))
    }

    fn get(&self, index: u16) -> Option<Constant<'a>> {
        *self.constants.get(usize::from(index))?
    }

    pub(super) fn utf8(&self, index: u16) -> Option<JavaStr<'a>> {
        if let Constant::Utf8(text) = self.get(index)? { Some(text) } else { None }
    }

    /// An index with its constant, whose kind must be one of the words in `kinds`.
    pub(super) fn reference(&self, index: u16, kinds: &'static str) -> Result<String, ErrorKind> {
        match self.get(index) {
            Some(constant) if kinds.split([' ', ',']).any(|kind| kind == kind_name(&constant)) => {
                Ok(format!("#{index} {}", self.value(index, MAX_LINKS)))
            }
            _ => Err(ErrorKind::ConstantIndex { index, expected: kinds }),
        }
    }

    fn value(&self, index: u16, links: u32) -> String {
        if links == 0 {
            return "?".into();
        }
        let Some(constant) = self.get(index) else { return "?".into() };
        let follow = |index| self.value(index, links - 1);
        match constant {
            Constant::Utf8(text) => match text.as_bytes().split_at_checked(EXCERPT) {
                Some((start, [_, ..])) => escape(&JavaStr::new(start).to_str()) + "...",
                _ => escape(&text.to_str()),
            },
            Constant::Integer(value) => value.to_string(),
            Constant::Long(value) => value.to_string(),
            Constant::Float(value) => decimal::float(value),
            Constant::Double(value) => decimal::double(value),
            Constant::String { text } => format!("\"{}\"", follow(text)),
            Constant::Class { name: link }
            | Constant::Module { name: link }
            | Constant::Package { name: link }
            | Constant::MethodType { descriptor: link }
            | Constant::Dynamic { name_and_type: link, .. }
            | Constant::InvokeDynamic { name_and_type: link, .. } => follow(link),
            Constant::NameAndType { name, descriptor } => format!("{}:{}", follow(name), follow(descriptor)),
            Constant::Fieldref { class, name_and_type }
            | Constant::Methodref { class, name_and_type }
            | Constant::InterfaceMethodref { class, name_and_type } => {
                format!("{}.{}", follow(class), follow(name_and_type))
            }
            Constant::MethodHandle { kind, member } => format!("{} {}", handle_name(kind), follow(member)),
        }
    }
}
