//! Which attributes count where (JVMS tables 4.7-B and C), and the format checks of a class's own.

use hashbrown::HashSet;

use super::Checker;
use crate::attribute::{Attributes, BootstrapMethod, Contents, EnclosingMethod, InnerClass, RecordComponent};
use crate::pool::tag;
use crate::release::{JAVA_5, JAVA_6, JAVA_7, JAVA_11, JAVA_16, JAVA_17};
use crate::{ClassFlags, Result, Table};

bitflags::bitflags! {
    /// What an attribute belongs to.
    #[derive(Clone, Copy)]
    pub(super) struct Place: u8 {
        const CLASS = 1;
        const STATIC_FIELD = 2;
        const INSTANCE_FIELD = 4;
        const METHOD = 8;
        const CODE = 16;
        const COMPONENT = 32;
        const DECLARATION = 1 | 2 | 4 | 8;
        const ANNOTATED = 1 | 2 | 4 | 8 | 32;
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Rule {
    /// At most one, which must decode.
    One,
    /// Any number, which must all decode.
    Many,
    /// At most one, whose contents are someone else's concern.
    Opaque,
}

/// Each attribute that is checked, with its places and first version. Elsewhere it is as any unknown one.
const RULES: [(&str, Place, u16, Rule); 27] = [
    ("Code", Place::METHOD, 0, Rule::One),
    ("LineNumberTable", Place::CODE, 0, Rule::Many),
    ("LocalVariableTable", Place::CODE, 0, Rule::Many),
    ("StackMapTable", Place::CODE, JAVA_6, Rule::Opaque),
    ("LocalVariableTypeTable", Place::CODE, JAVA_5, Rule::Many),
    ("Signature", Place::ANNOTATED, JAVA_5, Rule::One),
    ("Exceptions", Place::METHOD, 0, Rule::Many),
    ("ConstantValue", Place::STATIC_FIELD, 0, Rule::One),
    ("MethodParameters", Place::METHOD, 0, Rule::One),
    ("Synthetic", Place::DECLARATION, 0, Rule::Many),
    ("Deprecated", Place::DECLARATION, 0, Rule::Many),
    ("SourceFile", Place::CLASS, 0, Rule::One),
    ("SourceDebugExtension", Place::CLASS, 0, Rule::Opaque),
    ("InnerClasses", Place::CLASS, 0, Rule::One),
    ("EnclosingMethod", Place::CLASS, JAVA_5, Rule::One),
    ("BootstrapMethods", Place::CLASS, JAVA_7, Rule::One),
    ("NestHost", Place::CLASS, JAVA_11, Rule::One),
    ("NestMembers", Place::CLASS, JAVA_11, Rule::One),
    ("Record", Place::CLASS, JAVA_16, Rule::One),
    ("PermittedSubclasses", Place::CLASS, JAVA_17, Rule::One),
    ("RuntimeVisibleAnnotations", Place::ANNOTATED, JAVA_5, Rule::Opaque),
    ("RuntimeInvisibleAnnotations", Place::ANNOTATED, JAVA_5, Rule::Opaque),
    ("RuntimeVisibleTypeAnnotations", Place::ANNOTATED, JAVA_5, Rule::Opaque),
    ("RuntimeInvisibleTypeAnnotations", Place::ANNOTATED, JAVA_5, Rule::Opaque),
    ("RuntimeVisibleParameterAnnotations", Place::METHOD, JAVA_5, Rule::Opaque),
    ("RuntimeInvisibleParameterAnnotations", Place::METHOD, JAVA_5, Rule::Opaque),
    ("AnnotationDefault", Place::METHOD, JAVA_5, Rule::Opaque),
];

impl Checker<'_> {
    /// Applies [`RULES`] to a list of attributes, and hands those that it decodes to `check`.
    pub(super) fn attributes<'b>(
        &mut self,
        attributes: Attributes<'b>,
        place: Place,
        mut check: impl FnMut(&mut Self, Contents<'b>) -> Result<()>,
    ) -> Result<()> {
        let mut seen = [false; RULES.len()];
        for attribute in attributes {
            self.at = attribute.offset() - 6;
            let index = attribute.name_index();
            require!(self, self.is(index, tag::UTF8), "Attribute name has bad constant pool index {index}");
            let name = attribute.name()?;
            let Some(position) = RULES.iter().position(|rule| rule.0.as_bytes() == name.as_bytes()) else { continue };
            let (_, places, since, rule) = RULES[position];
            if !places.contains(place) || self.major < since {
                continue;
            }
            let is_repeated = std::mem::replace(&mut seen[position], true);
            require!(self, rule == Rule::Many || !is_repeated, "Multiple '{name}' attributes");
            if rule == Rule::Opaque {
                continue;
            }
            match attribute.decode() {
                Ok(Contents::Signature(text) | Contents::SourceFile(text)) => {
                    require!(self, self.is(text, tag::UTF8), "Invalid constant pool index {text} in {name} attribute");
                }
                Ok(contents) => check(self, contents)?,
                Err(_) => return Err(self.illegal(format_args!("{name} attribute has wrong length"))),
            }
        }
        Ok(())
    }

    pub(super) fn classes(&self, classes: impl IntoIterator<Item = u16>, what: &str) -> Result<()> {
        for class in classes {
            require!(self, self.is(class, tag::CLASS), "{what} has bad type at constant pool {class}");
        }
        Ok(())
    }

    pub(super) fn class_attributes(&mut self) -> Result<()> {
        let mut has_bootstraps = false;
        let mut nest_attributes = 0;
        self.attributes(self.class.attributes(), Place::CLASS, |checker, contents| {
            nest_attributes += u32::from(matches!(contents, Contents::NestHost(_) | Contents::NestMembers(_)));
            require!(checker, nest_attributes < 2, "Conflicting NestHost and NestMembers attributes");
            match contents {
                Contents::InnerClasses(rows) => checker.inner_classes(rows),
                Contents::EnclosingMethod(enclosing) => checker.enclosing_method(enclosing),
                Contents::BootstrapMethods(rows) => {
                    has_bootstraps = true;
                    checker.bootstrap_methods(rows)
                }
                Contents::NestHost(host) => checker.classes([host], "Nest host"),
                Contents::NestMembers(members) => checker.classes(members, "Nest member"),
                Contents::Record(components) => components.into_iter().try_for_each(|part| checker.component(part)),
                Contents::PermittedSubclasses(subclasses) => {
                    let is_final = checker.class.flags().contains(ClassFlags::FINAL);
                    require!(checker, !is_final, "PermittedSubclasses attribute in final class");
                    require!(checker, !subclasses.is_empty(), "PermittedSubclasses attribute is empty");
                    checker.classes(subclasses, "Permitted subclass")
                }
                _ => Ok(()),
            }
        })?;
        require!(self, has_bootstraps || self.bootstraps_needed == 0, "Missing BootstrapMethods attribute");
        Ok(())
    }

    fn inner_classes(&self, rows: Table<'_, InnerClass>) -> Result<()> {
        let mut seen = HashSet::with_capacity(rows.len());
        for row in rows {
            let InnerClass { inner, outer, name, flags } = row;
            require!(self, self.is(inner, tag::CLASS), "inner_class_info_index {inner} has bad constant type");
            require!(
                self,
                self.is_absent_or(outer, tag::CLASS),
                "outer_class_info_index {outer} has bad constant type"
            );
            require!(self, !self.is_array(outer), "Outer class is an array class in InnerClasses attribute");
            require!(self, self.is_absent_or(name, tag::UTF8), "inner_name_index {name} has bad constant type");
            require!(self, inner != outer, "Class is both outer and inner class");
            self.class_flags(flags)?;
            require!(self, self.major < JAVA_5 || seen.insert(row), "Duplicate entry in InnerClasses attribute");
        }
        Ok(())
    }

    fn enclosing_method(&self, EnclosingMethod { class, method }: EnclosingMethod) -> Result<()> {
        require!(self, self.is(class, tag::CLASS), "Invalid class index in EnclosingMethod attribute");
        let is_method = self.is_absent_or(method, tag::NAME_AND_TYPE);
        require!(self, is_method, "Invalid or out-of-range method index in EnclosingMethod attribute");
        Ok(())
    }

    fn bootstrap_methods(&self, rows: Table<'_, BootstrapMethod<'_>>) -> Result<()> {
        require!(self, rows.len() >= self.bootstraps_needed, "Short length on BootstrapMethods");
        for BootstrapMethod { method, arguments } in rows {
            require!(
                self,
                self.is(method, tag::METHOD_HANDLE),
                "bootstrap_method_index {method} has bad constant type"
            );
            for argument in arguments {
                let is_loadable =
                    matches!(self.pool.tag(argument), tag::INTEGER..=tag::STRING | tag::METHOD_HANDLE..=tag::DYNAMIC);
                require!(self, is_loadable, "argument_index {argument} has bad constant type");
            }
        }
        Ok(())
    }

    fn component(&mut self, RecordComponent { name, descriptor, attributes }: RecordComponent<'_>) -> Result<()> {
        for index in [name, descriptor] {
            require!(self, self.is(index, tag::UTF8), "Invalid constant pool index {index} in Record attribute");
        }
        self.legal_field(name, descriptor)?;
        self.attributes(attributes, Place::COMPONENT, |_, _| Ok(()))
    }
}
