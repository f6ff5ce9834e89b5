//! The text of constants. A lookup that fails gives `???` and notes the fault, so the listing goes on.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::fmt::Write;

use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

use super::{Printer, decimal};
use crate::parse::offset_in;
use crate::{ClassFile, Constant, ConstantPool, Error, ErrorKind, HandleKind, JavaStr, Result};

pub(super) const UNKNOWN: &str = "???";

#[derive(Clone, Copy)]
pub(super) struct Constants<'a> {
    pub pool: &'a ConstantPool<'a>,
    this_class: u16,
    fault: &'a OnceCell<Error>,
}

impl<'a> Constants<'a> {
    pub fn new(class: &'a ClassFile<'a>, fault: &'a OnceCell<Error>) -> Self {
        Self { pool: class.pool(), this_class: class.this_class(), fault }
    }

    /// The value, or nothing after noting the fault.
    pub fn check<T>(self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.fault.set(error)).ok()
    }

    /// Parses the text of a `Utf8` constant, which should be the `expected` thing.
    pub fn parsed<T>(self, index: u16, expected: &'static str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let text = self.check(self.pool.utf8(index))?;
        let fault = || Error::new(offset_in(self.pool.file, text.as_bytes()), ErrorKind::Invalid(expected));
        self.check(parse(&decode(text)).ok_or_else(fault))
    }

    /// Text as it is.
    pub fn raw(self, text: Result<JavaStr<'a>>) -> Cow<'a, str> {
        self.check(text).map_or(UNKNOWN.into(), decode)
    }

    /// A `Utf8` constant as it is.
    pub fn utf8(self, index: u16) -> Cow<'a, str> {
        self.raw(self.pool.utf8(index))
    }

    /// A name with dots for its slashes.
    pub fn dotted(self, name: Result<JavaStr<'a>>) -> String {
        self.raw(name).replace('/', ".")
    }

    /// A `Class` constant's name with dots for its slashes.
    pub fn class(self, index: u16) -> String {
        self.dotted(self.pool.class_name(index))
    }

    /// A name, in quotes unless it is Java identifiers with slashes between.
    fn quoted(self, name: Result<JavaStr<'a>>) -> Cow<'a, str> {
        let Some(name) = self.check(name).map(decode) else { return UNKNOWN.into() };
        if name.strip_suffix('/').unwrap_or(&name).split('/').all(is_identifier) {
            return name;
        }
        let escaped = name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\t', "\\t");
        format!("\"{escaped}\"").into()
    }

    fn name_and_type(self, index: u16) -> String {
        match self.check(self.pool.name_and_type(index)) {
            Some(member) => [&self.quoted(Ok(member.name)), ":", &decode(member.descriptor)].concat(),
            None => UNKNOWN.into(),
        }
    }

    fn member(self, index: u16) -> String {
        let Some(member) = self.check(self.pool.member_ref(index)) else { return UNKNOWN.into() };
        [&self.quoted(Ok(member.class)), ".", &self.quoted(Ok(member.name)), ":", &decode(member.descriptor)].concat()
    }

    /// The value of a constant of any kind.
    pub fn value(self, index: u16) -> Cow<'a, str> {
        let Some(constant) = self.check(self.pool.get(index)) else { return UNKNOWN.into() };
        match constant {
            Constant::Utf8(text) => escape(decode(text)),
            Constant::String { text } => escape(self.utf8(text)),
            Constant::Integer(value) => value.to_string().into(),
            Constant::Long(value) => format!("{value}l").into(),
            Constant::Float(value) => (decimal::float(value) + "f").into(),
            Constant::Double(value) => (decimal::double(value) + "d").into(),
            Constant::Class { name } | Constant::Module { name } | Constant::Package { name } => {
                self.quoted(self.pool.utf8(name))
            }
            Constant::Fieldref { .. } | Constant::Methodref { .. } | Constant::InterfaceMethodref { .. } => {
                self.member(index).into()
            }
            Constant::NameAndType { .. } => self.name_and_type(index).into(),
            Constant::MethodHandle { kind, member } => format!("{} {}", handle_name(kind), self.member(member)).into(),
            Constant::MethodType { descriptor } => self.utf8(descriptor),
            Constant::Dynamic { bootstrap, name_and_type } | Constant::InvokeDynamic { bootstrap, name_and_type } => {
                format!("#{bootstrap}:{}", self.name_and_type(name_and_type)).into()
            }
        }
    }

    /// The kind and value of a constant, as an instruction's comment has them.
    pub fn operand(self, index: u16) -> String {
        let Some(constant) = self.check(self.pool.get(index)) else { return format!("#{index}") };
        let value = match constant {
            Constant::Fieldref { class, name_and_type }
            | Constant::Methodref { class, name_and_type }
            | Constant::InterfaceMethodref { class, name_and_type }
                if class == self.this_class =>
            {
                self.name_and_type(name_and_type).into()
            }
            _ => self.value(index),
        };
        let kind = match kind_name(&constant) {
            "Integer" => "int",
            "Float" => "float",
            "Long" => "long",
            "Double" => "double",
            "Class" => "class",
            kind => kind.trim_end_matches("ref"),
        };
        [kind, " ", &value].concat()
    }

    /// The constant that a field of this type starts with, as a Java literal.
    pub fn literal(self, index: u16, descriptor: &str) -> Cow<'a, str> {
        match (self.pool.get(index), descriptor) {
            (Ok(Constant::Integer(value)), "C") => ascii_literal([value as u16], '\'').into(),
            (Ok(Constant::Integer(value)), "Z") => (value == 1).to_string().into(),
            _ => match self.pool.string(index) {
                Ok(text) => ascii_literal(text.utf16(), '"').into(),
                Err(_) => self.value(index),
            },
        }
    }
}

impl Printer<'_> {
    pub(super) fn constant_pool(&mut self) {
        let constants = self.constants;
        let width = constants.pool.count().to_string().len() + 1;
        put!(self, "Constant pool:\n");
        self.rows(constants.pool.indices(), |p, index| {
            put!(p, "{:>width$} = ", format!("#{index}"));
            let Some(constant) = constants.check(constants.pool.get(index)) else { return put!(p, "{UNKNOWN}\n") };
            put!(p, "{:<18} ", kind_name(&constant));
            let value = constants.value(index);
            match constant {
                Constant::Class { name }
                | Constant::Module { name }
                | Constant::Package { name }
                | Constant::String { text: name } => put!(p, "#{name}"),
                Constant::Fieldref { class, name_and_type }
                | Constant::Methodref { class, name_and_type }
                | Constant::InterfaceMethodref { class, name_and_type } => put!(p, "#{class}.#{name_and_type}"),
                Constant::NameAndType { name: first, descriptor: second }
                | Constant::Dynamic { bootstrap: first, name_and_type: second }
                | Constant::InvokeDynamic { bootstrap: first, name_and_type: second } => put!(p, "#{first}:#{second}"),
                Constant::MethodHandle { kind, member } => put!(p, "{}:#{member}", kind as u8),
                Constant::MethodType { descriptor } => {
                    put!(p, "#{descriptor}");
                    return comment!(p, " {value}");
                }
                _ => return put!(p, "{value}\n"),
            }
            comment!(p, "{value}");
        });
    }
}

/// The JVMS's name for a kind of constant.
pub(crate) fn kind_name(constant: &Constant<'_>) -> &'static str {
    macro_rules! names {
        ($($kind:ident)*) => { match constant { $(Constant::$kind { .. } => stringify!($kind),)* } };
    }
    names! {
        Utf8 Integer Float Long Double Class String Fieldref Methodref InterfaceMethodref NameAndType
        MethodHandle MethodType Dynamic InvokeDynamic Module Package
    }
}

/// The JVMS's name for a kind of method handle.
pub(crate) fn handle_name(kind: HandleKind) -> &'static str {
    match kind {
        HandleKind::GetField => "REF_getField",
        HandleKind::GetStatic => "REF_getStatic",
        HandleKind::PutField => "REF_putField",
        HandleKind::PutStatic => "REF_putStatic",
        HandleKind::InvokeVirtual => "REF_invokeVirtual",
        HandleKind::InvokeStatic => "REF_invokeStatic",
        HandleKind::InvokeSpecial => "REF_invokeSpecial",
        HandleKind::NewInvokeSpecial => "REF_newInvokeSpecial",
        HandleKind::InvokeInterface => "REF_invokeInterface",
    }
}

/// Text as Java prints it, with `?` for each unpaired surrogate.
fn decode(text: JavaStr<'_>) -> Cow<'_, str> {
    match str::from_utf8(text.as_bytes()) {
        Ok(text) => text.into(),
        Err(_) => char::decode_utf16(text.utf16()).map(|c| c.unwrap_or('?')).collect(),
    }
}

fn push_escape(text: &mut String, unit: u16) {
    match u8::try_from(unit) {
        Ok(0x08) => text.push_str("\\b"),
        Ok(0x0C) => text.push_str("\\f"),
        Ok(byte @ (b'\t' | b'\n' | b'\r' | b'"' | b'\'' | b'\\')) => text.extend(char::from(byte).escape_default()),
        _ => write!(text, "\\u{unit:04x}").expect("a string takes any text"),
    }
}

/// Escapes quotes, backslashes and control characters.
fn escape(text: Cow<'_, str>) -> Cow<'_, str> {
    let is_special = |c: char| c.is_control() || matches!(c, '"' | '\'' | '\\');
    if !text.contains(is_special) {
        return text;
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if is_special(c) { push_escape(&mut escaped, c as u16) } else { escaped.push(c) }
    }
    escaped.into()
}

fn ascii_literal(units: impl IntoIterator<Item = u16>, quote: char) -> String {
    let mut literal = String::from(quote);
    for unit in units {
        match char::from_u32(unit.into()) {
            Some(c @ ' '..='~') if c != quote && c != '\\' => literal.push(c),
            _ => push_escape(&mut literal, unit),
        }
    }
    literal.push(quote);
    literal
}

/// Whether this is spelled as a Java identifier (JLS §3.8).
fn is_identifier(word: &str) -> bool {
    use GeneralCategory::*;
    let can_start = |c: char| match c {
        'a'..='z' | 'A'..='Z' | '_' | '$' => true,
        '\0'..='\x7F' => false,
        _ => matches!(
            c.general_category(),
            UppercaseLetter
                | LowercaseLetter
                | TitlecaseLetter
                | ModifierLetter
                | OtherLetter
                | LetterNumber
                | CurrencySymbol
                | ConnectorPunctuation
        ),
    };
    let can_follow = |c: char| match c {
        '0'..='9' | '\0'..='\x08' | '\x0E'..='\x1B' | '\x7F'..='\u{9F}' => true,
        _ => can_start(c) || matches!(c.general_category(), DecimalNumber | NonspacingMark | SpacingMark | Format),
    };
    let mut chars = word.chars();
    chars.next().is_some_and(can_start) && chars.all(can_follow)
}
