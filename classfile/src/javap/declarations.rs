//! The outline of a listing: the declarations of the class and its members, in Java's syntax.

use super::constants::UNKNOWN;
use super::flags::{self, Words};
use super::{Printer, signature};
use crate::attribute::Attributes;
use crate::{ClassFlags, Field, Member, Method, MethodFlags, Result, release};

impl<'a> Printer<'a> {
    pub(super) fn class(&mut self) {
        let class = self.class;
        let verbose = self.options.verbose;
        if let Some(source) = self.found(class.attributes().source_file()) {
            let indent = if verbose || self.options.file_header { "  " } else { "" };
            put!(self, "{indent}Compiled from \"{}\"\n", self.constants.utf8(source));
        }

        let is_module = class.flags().contains(ClassFlags::MODULE);
        // A malformed attribute is reported even on a class that is no module.
        let attribute = self.found(class.attributes().module());
        let module = if is_module { attribute } else { None };
        put!(self, "{}", flags::class_modifiers(class.flags().bits(), flags::CLASS_MODIFIERS));
        match &module {
            Some(module) => self.module_name(module),
            None => {
                let keyword = if self.is_interface() { "interface" } else { "class" };
                put!(self, "{keyword} {}", self.constants.class(class.this_class()));
            }
        }
        self.supertypes();
        if verbose {
            put!(self, "\n");
            self.indented(Self::summary);
            self.constant_pool();
        }
        put!(self, "{}{{\n", if verbose { "" } else { " " });
        self.indented(|p| {
            if !verbose && let Some(module) = module {
                p.directives(&module);
            }
            p.members();
        });
        put!(self, "}}\n");
        if verbose {
            self.attributes(class.attributes(), None);
        }
    }

    /// An attribute that is there and not damaged.
    pub(super) fn found<T>(&self, attribute: Result<Option<T>>) -> Option<T> {
        self.constants.check(attribute).flatten()
    }

    /// What `parse` makes of the generic signature among `attributes`.
    fn generic<T>(&self, attributes: &Attributes<'a>, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let expected = "a generic signature, nested at most 256 deep";
        self.constants.parsed(self.found(attributes.signature())?, expected, parse)
    }

    fn is_interface(&self) -> bool {
        self.class.flags().contains(ClassFlags::INTERFACE)
    }

    fn supertypes(&mut self) {
        let class = self.class;
        let is_interface = self.is_interface();
        let parse = |text: &str| signature::class(text, is_interface, self.options.verbose);
        if let Some(supertypes) = self.generic(&class.attributes(), parse) {
            return put!(self, "{}", supertypes.replace('/', "."));
        }
        let superclass = class.super_class().map(|index| self.constants.class(index));
        if let Some(name) = superclass.filter(|name| !is_interface && name != "java.lang.Object") {
            put!(self, " extends {name}");
        }
        if !class.interfaces().is_empty() {
            put!(self, " {} ", if is_interface { "extends" } else { "implements" });
            self.joined(class.interfaces(), ",", |p, index| put!(p, "{}", p.constants.class(index)));
        }
    }

    fn summary(&mut self) {
        let class = self.class;
        put!(self, "minor version: {}\nmajor version: {}\n", class.version().minor, class.version().major);
        self.flags(class.flags().bits(), flags::CLASS);
        put!(self, "this_class: ");
        self.reference(class.this_class());
        put!(self, "super_class: ");
        self.reference(class.super_class().unwrap_or(0));
        put!(self, "interfaces: {}, fields: {}, ", class.interfaces().len(), class.fields().len());
        put!(self, "methods: {}, attributes: {}\n", class.methods().len(), class.attributes().count());
    }

    /// Ends the line with an index, and with its constant unless it is 0.
    pub(super) fn reference(&mut self, index: u16) {
        put!(self, "#{index}");
        if index == 0 { put!(self, "\n") } else { comment!(self, "{}", self.constants.value(index)) }
    }

    fn flags(&mut self, bits: u16, words: Words) {
        put!(self, "flags: ({bits:#06x}) {}\n", flags::list(bits, words));
    }

    fn members(&mut self) {
        let class = self.class;
        let options = self.options;
        let has_details = options.verbose || options.code || options.lines;
        let fields: Vec<_> = class.fields().filter(|field| self.shows(field.flags().bits())).collect();
        for field in fields {
            self.field(field);
            put!(self, "{}", if has_details { "\n" } else { "" });
        }
        let methods: Vec<_> = class.methods().filter(|method| self.shows(method.flags().bits())).collect();
        self.joined(methods, if has_details || options.descriptors { "\n" } else { "" }, Self::method);
    }

    /// The type and name of a field or a record's component.
    pub(super) fn variable(&mut self, name: u16, descriptor: u16, attributes: &Attributes<'a>) {
        let erased = || self.constants.parsed(descriptor, "a field descriptor", signature::field);
        let java_type = self.generic(attributes, signature::field).or_else(erased).unwrap_or(UNKNOWN.into());
        put!(self, "{} {}", java_type.replace('/', "."), self.constants.utf8(name));
    }

    fn field(&mut self, field: Field<'a>) {
        let bits = field.flags().bits();
        put!(self, "{}", flags::modifiers(bits & flags::FIELD_MODIFIERS));
        self.variable(field.name_index(), field.descriptor_index(), &field.attributes());
        if self.options.constants
            && let Some(value) = self.found(field.attributes().constant_value())
        {
            put!(self, " = {}", self.constants.literal(value, &self.constants.raw(field.descriptor())));
        }
        put!(self, ";\n");
        self.indented(|p| p.details(field, bits, flags::FIELD, None));
    }

    fn details<F: Copy>(&mut self, member: Member<'a, F>, bits: u16, words: Words, method: Option<Method<'a>>) {
        if self.options.verbose || self.options.descriptors {
            put!(self, "descriptor: {}\n", self.constants.raw(member.descriptor()));
        }
        if self.options.verbose {
            self.flags(bits, words);
            self.attributes(member.attributes(), method);
        }
    }

    fn method(&mut self, method: Method<'a>) {
        self.method_declaration(method);
        self.indented(|p| {
            p.details(method, method.flags().bits(), flags::METHOD, Some(method));
            let options = p.options;
            let Some(code) = p.found(method.code()) else { return };
            if options.verbose {
                return;
            }
            if options.code {
                put!(p, "Code:\n");
                p.instructions_and_handlers(&code);
            }
            if options.lines {
                for name in ["LineNumberTable", "LocalVariableTable"] {
                    let last = code.attributes().filter(|table| table.name().is_ok_and(|found| found == name)).last();
                    p.attributes(last, None);
                }
            }
        });
    }

    fn method_declaration(&mut self, method: Method<'a>) {
        let access = method.flags();
        let name = self.constants.raw(method.name());
        put!(self, "{}", flags::modifiers(access.bits() & flags::METHOD_MODIFIERS));
        let is_inherited_body = !access.intersects(MethodFlags::ABSTRACT | MethodFlags::STATIC | MethodFlags::PRIVATE);
        if self.is_interface()
            && self.class.version().major >= release::JAVA_8
            && is_inherited_body
            && name != "<clinit>"
        {
            put!(self, "default ");
        }

        let parse = |text: &str| signature::method(text, self.options.verbose);
        let erased = || self.constants.parsed(method.descriptor_index(), "a method descriptor", parse);
        let Some(types) = self.generic(&method.attributes(), parse).or_else(erased) else {
            return put!(self, "{UNKNOWN} {name}{UNKNOWN};\n");
        };
        if !types.type_parameters.is_empty() {
            put!(self, "{} ", types.type_parameters.replace('/', "."));
        }
        let mut parameters = types.parameters.join(", ").replace('/', ".");
        if access.contains(MethodFlags::VARARGS)
            && let Some(last) = parameters.rfind("[]")
        {
            parameters.replace_range(last..last + 2, "...");
        }
        match &*name {
            "<clinit>" => put!(self, "{{}}"),
            "<init>" => put!(self, "{}({parameters})", self.constants.class(self.class.this_class())),
            _ => put!(self, "{} {name}({parameters})", types.result.replace('/', ".")),
        }

        if let Some(exceptions) = self.found(method.attributes().exceptions()) {
            // `javap` leaves the slashes in the names of a generic signature's exceptions.
            put!(self, " throws {}", types.throws.join(", "));
            if types.throws.is_empty() {
                self.joined(exceptions, ", ", |p, index| put!(p, "{}", p.constants.class(index)));
            }
        }
        put!(self, ";\n");
    }
}
