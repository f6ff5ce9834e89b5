//! Attributes as a verbose listing shows them. Those with much to them have files of their own.

use super::output::padding;
use super::{Printer, flags};
use crate::attribute::{Attribute, BootstrapMethod, Contents, EnclosingMethod, InnerClass, LocalVariable};
use crate::attribute::{MethodParameter, RecordComponent};
use crate::{Error, ErrorKind, Method, Result, Table};

/// How deep attributes may lie in one another. Those of the JVMS never come near it.
const MAX_DEPTH: usize = 16;

const PARAMETER_MODIFIERS: flags::Words = &[(0x0010, "final"), (0x8000, "mandated"), (0x1000, "synthetic")];

impl<'a> Printer<'a> {
    /// Prints attributes, which are those of `method` if there is one.
    pub(super) fn attributes(&mut self, all: impl IntoIterator<Item = Attribute<'a>>, method: Option<Method<'a>>) {
        for attribute in all {
            if let Err(error) = self.attribute(attribute, method) {
                self.opaque(attribute, &error.kind().to_string());
                self.constants.check::<()>(Err(error));
            }
        }
    }

    fn attribute(&mut self, attribute: Attribute<'a>, method: Option<Method<'a>>) -> Result<()> {
        if self.out.depth > MAX_DEPTH {
            return Err(Error::new(attribute.offset(), ErrorKind::Invalid("attributes that are not nested so deep")));
        }
        let constants = self.constants;
        let name = constants.raw(attribute.name());
        match attribute.decode()? {
            Contents::Code(code) => self.code(&code, method),
            Contents::StackMapTable(frames) => self.stack_map(frames.collect::<Result<_>>()?),
            Contents::LineNumberTable(rows) => {
                self.section(&name, rows, |p, row| put!(p, "line {}: {}\n", row.line, row.start));
            }
            Contents::LocalVariableTable(rows) | Contents::LocalVariableTypeTable(rows) => self.locals(&name, rows),
            Contents::ConstantValue(index) | Contents::NestHost(index) => {
                put!(self, "{name}: {}\n", constants.operand(index));
            }
            Contents::Exceptions(classes) => {
                put!(self, "{name}:\n  throws ");
                self.joined(classes, ", ", |p, index| put!(p, "{}", constants.class(index)));
                put!(self, "\n");
            }
            Contents::Signature(index) => {
                put!(self, "{name}: #{index}");
                comment!(self, "{}", constants.utf8(index));
            }
            Contents::SourceFile(index) => put!(self, "{name}: \"{}\"\n", constants.utf8(index)),
            Contents::SourceDebugExtension(bytes) => self.debug_extension(&String::from_utf8_lossy(bytes)),
            Contents::InnerClasses(rows) => self.inner_classes(rows),
            Contents::EnclosingMethod(enclosing) => self.enclosing_method(enclosing),
            Contents::Synthetic(()) | Contents::Deprecated(()) => put!(self, "{name}: true\n"),
            Contents::BootstrapMethods(rows) => self.section(&name, rows.enumerate(), Self::bootstrap_method),
            Contents::MethodParameters(rows) => self.parameters(rows),
            Contents::NestMembers(classes) | Contents::PermittedSubclasses(classes) => {
                self.section(&name, classes, |p, index| put!(p, "{}\n", constants.value(index)));
            }
            Contents::Record(components) => self.section(&name, components, Self::record_component),
            Contents::RuntimeVisibleAnnotations(list) | Contents::RuntimeInvisibleAnnotations(list) => {
                self.annotations(&name, &list);
            }
            Contents::RuntimeVisibleParameterAnnotations(lists)
            | Contents::RuntimeInvisibleParameterAnnotations(lists) => {
                self.section(&name, lists.iter().enumerate(), |p, (position, list)| {
                    p.annotations(&format!("parameter {position}"), list);
                });
            }
            Contents::RuntimeVisibleTypeAnnotations(list) | Contents::RuntimeInvisibleTypeAnnotations(list) => {
                self.section(&name, list.into_iter().enumerate(), Self::type_annotation);
            }
            Contents::AnnotationDefault(value) => self.section(&name, [&value], Self::default_value),
            Contents::Module(module) => self.section(&name, [&*module], Self::module),
            Contents::ModulePackages(packages) => self.section(&name, packages, |p, index| {
                put!(p, "#{index}");
                comment!(p, "{}", constants.dotted(constants.pool.package_name(index)));
            }),
            Contents::ModuleMainClass(index) => {
                put!(self, "{name}: #{index}");
                comment!(self, "{}", constants.class(index));
            }
            Contents::Unknown(_) => self.vendor_attribute(&name, attribute),
        }
        Ok(())
    }

    /// A heading, and rows under it.
    pub(super) fn section<T>(&mut self, name: &str, rows: impl IntoIterator<Item = T>, row: impl FnMut(&mut Self, T)) {
        put!(self, "{name}:\n");
        self.rows(rows, row);
    }

    /// An attribute as bytes, with the reason why it is not shown in another way.
    pub(super) fn opaque(&mut self, attribute: Attribute<'a>, reason: &str) {
        let name = self.constants.raw(attribute.name());
        let bytes = attribute.bytes();
        put!(self, "  {name}: length = {:#X} ({reason})\n   ", bytes.len());
        for (position, byte) in bytes.iter().enumerate() {
            put!(self, "{byte:02X}{}", if position % 16 == 15 { "\n   " } else { " " });
        }
        put!(self, "\n");
    }

    fn locals(&mut self, heading: &str, rows: Table<'a, LocalVariable>) {
        put!(self, "{heading}:\n  Start  Length  Slot  Name   Signature\n");
        self.rows(rows, |p, LocalVariable { start, length, name, descriptor, slot }| {
            let (name, descriptor) = (p.constants.value(name), p.constants.value(descriptor));
            put!(p, "{start:5} {length:7} {slot:5} {}{name}   {descriptor}\n", padding(&name, 5));
        });
    }

    fn debug_extension(&mut self, text: &str) {
        // Of the empty lines, only a first one is shown, and not if line ends are all there is.
        let is_break = |c| c == '\r' || c == '\n';
        let only_breaks = !text.is_empty() && text.chars().all(is_break);
        let lines = text.split(is_break).enumerate();
        let lines = lines.filter(|(position, line)| !line.is_empty() || (*position == 0 && !only_breaks));
        self.section("SourceDebugExtension", lines, |p, (_, line)| put!(p, "{line}\n"));
    }

    fn inner_classes(&mut self, rows: Table<'a, InnerClass>) {
        let rows: Vec<_> = rows.filter(|row| self.shows(row.flags.bits())).collect();
        if rows.is_empty() {
            return;
        }
        self.section("InnerClasses", rows, |p, row| {
            put!(p, "{}", flags::class_modifiers(row.flags.bits(), flags::INNER_CLASS_MODIFIERS));
            let mut meaning = p.constants.operand(row.inner);
            if row.name != 0 {
                put!(p, "#{}= ", row.name);
                meaning = format!("{}={meaning}", p.constants.utf8(row.name));
            }
            put!(p, "#{}", row.inner);
            if row.outer != 0 {
                put!(p, " of #{}", row.outer);
                meaning = format!("{meaning} of {}", p.constants.operand(row.outer));
            }
            put!(p, ";");
            comment!(p, "{meaning}");
        });
    }

    fn enclosing_method(&mut self, EnclosingMethod { class, method }: EnclosingMethod) {
        put!(self, "EnclosingMethod: #{class}.#{method}");
        let class = self.constants.class(class);
        if method == 0 {
            return comment!(self, "{class}");
        }
        let name = self.constants.pool.name_and_type(method).map(|method| method.name);
        comment!(self, "{class}.{}", self.constants.raw(name));
    }

    fn bootstrap_method(&mut self, (position, row): (usize, BootstrapMethod<'a>)) {
        put!(self, "{position}: #{} {}\n", row.method, self.constants.value(row.method));
        self.indented(|p| {
            p.section("Method arguments", row.arguments, |p, index| put!(p, "#{index} {}\n", p.constants.value(index)));
        });
    }

    fn parameters(&mut self, rows: Table<'a, MethodParameter>) {
        const NAME_WIDTH: usize = 31;
        put!(self, "MethodParameters:\n  {:NAME_WIDTH$}Flags\n", "Name");
        self.rows(rows, |p, row| {
            let name = if row.name == 0 { "<no name>".into() } else { p.constants.value(row.name) };
            put!(p, "{name}{}{}\n", padding(&name, NAME_WIDTH), flags::each(row.flags, PARAMETER_MODIFIERS, "", " "));
        });
    }

    fn record_component(&mut self, RecordComponent { name, descriptor, attributes }: RecordComponent<'a>) {
        self.variable(name, descriptor, &attributes);
        put!(self, ";\n");
        self.indented(|p| {
            put!(p, "descriptor: {}\n", p.constants.utf8(descriptor));
            p.attributes(attributes, None);
        });
        put!(self, "\n");
    }
}
