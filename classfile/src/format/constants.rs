//! The format checks of the constant pool (JVMS §4.4).

use super::Checker;
use super::names::is_legal_text;
use crate::pool::tag;
use crate::{Constant, HandleKind, JavaStr, NameAndType, Result, release};

impl Checker<'_> {
    pub(super) fn constants(&mut self) -> Result<()> {
        // What a constant means can be judged only once those that it leads to are known to be there.
        for check in [Self::references, Self::meaning] {
            for index in self.pool.indices() {
                self.at = self.pool.offset_of(index);
                check(self, index)?;
            }
        }
        Ok(())
    }

    fn refers(&self, index: u16, tag: u8) -> Result<()> {
        require!(self, self.is(index, tag), "Invalid constant pool index {index}");
        Ok(())
    }

    /// Checks that the constant may be in this file, and that it refers to constants of the right kinds.
    fn references(&mut self, index: u16) -> Result<()> {
        let found = self.pool.tag(index);
        let since = match found {
            tag::METHOD_HANDLE | tag::METHOD_TYPE | tag::INVOKE_DYNAMIC => release::JAVA_7,
            tag::DYNAMIC => release::JAVA_11,
            _ => 0,
        };
        require!(self, self.major >= since, "Class file version does not support constant tag {found}");
        let Ok(constant) = self.pool.get(index) else {
            return Err(self.illegal(format_args!("Bad method handle kind at constant pool index {index}")));
        };
        match constant {
            Constant::Utf8(text) => {
                require!(self, is_legal_text(text.as_bytes(), self.major), "Illegal UTF8 string in constant pool");
                Ok(())
            }
            Constant::Integer(_) | Constant::Float(_) | Constant::Long(_) | Constant::Double(_) => Ok(()),
            Constant::Class { name: text } | Constant::String { text } | Constant::MethodType { descriptor: text } => {
                self.refers(text, tag::UTF8)
            }
            Constant::Module { name } | Constant::Package { name } => {
                require!(self, self.is_module(), "Unknown constant tag {found}");
                self.refers(name, tag::UTF8)
            }
            Constant::Fieldref { class, name_and_type }
            | Constant::Methodref { class, name_and_type }
            | Constant::InterfaceMethodref { class, name_and_type } => {
                self.refers(class, tag::CLASS)?;
                self.refers(name_and_type, tag::NAME_AND_TYPE)
            }
            Constant::NameAndType { name, descriptor } => {
                self.refers(name, tag::UTF8)?;
                self.refers(descriptor, tag::UTF8)
            }
            Constant::MethodHandle { kind, member } => self.refers(member, self.tag_for_handle(kind, member)),
            Constant::Dynamic { bootstrap, name_and_type } | Constant::InvokeDynamic { bootstrap, name_and_type } => {
                self.bootstraps_needed = self.bootstraps_needed.max(usize::from(bootstrap) + 1);
                self.refers(name_and_type, tag::NAME_AND_TYPE)
            }
        }
    }

    fn tag_for_handle(&self, kind: HandleKind, member: u16) -> u8 {
        use HandleKind::*;
        match kind {
            GetField | GetStatic | PutField | PutStatic => tag::FIELDREF,
            InvokeStatic | InvokeSpecial if self.major >= release::JAVA_8 && !self.is(member, tag::METHODREF) => {
                tag::INTERFACE_METHODREF
            }
            InvokeVirtual | NewInvokeSpecial | InvokeStatic | InvokeSpecial => tag::METHODREF,
            InvokeInterface => tag::INTERFACE_METHODREF,
        }
    }

    /// Checks the names and descriptors that the constant leads to.
    fn meaning(&mut self, index: u16) -> Result<()> {
        if self.is(index, tag::UTF8) {
            return Ok(());
        }
        match self.pool.get(index)? {
            Constant::Class { name } => self.legal_class_name(name)?,
            Constant::NameAndType { name, descriptor } if is_for_method(self.pool.utf8(descriptor)?) => {
                self.legal_method(name, descriptor)?;
            }
            Constant::NameAndType { name, descriptor } => self.legal_field(name, descriptor)?,
            Constant::MethodType { descriptor } => {
                self.legal_method_descriptor(JavaStr::default(), descriptor)?;
            }
            Constant::Fieldref { name_and_type, .. } | Constant::Dynamic { name_and_type, .. } => {
                let NameAndType { name, descriptor } = self.pool.name_and_type(name_and_type)?;
                if is_for_method(descriptor) {
                    return Err(self.illegal_signature("Field", name, descriptor));
                }
            }
            Constant::Methodref { name_and_type, .. }
            | Constant::InterfaceMethodref { name_and_type, .. }
            | Constant::InvokeDynamic { name_and_type, .. } => {
                let NameAndType { name, descriptor } = self.pool.name_and_type(name_and_type)?;
                if !is_for_method(descriptor) {
                    return Err(self.illegal_signature("Method", name, descriptor));
                }
                let is_callable = name != "<clinit>" || !self.is(index, tag::METHODREF);
                require!(self, is_callable, "Bad method name at constant pool index {index}");
            }
            Constant::MethodHandle { kind, member } => {
                let is_constructor = self.pool.member_ref(member)?.name == "<init>";
                match kind {
                    HandleKind::NewInvokeSpecial => {
                        require!(self, is_constructor, "Bad constructor name at constant pool index {member}");
                    }
                    HandleKind::InvokeVirtual | HandleKind::InvokeStatic | HandleKind::InvokeSpecial => {
                        require!(self, !is_constructor, "Bad method name at constant pool index {member}");
                    }
                    _ => {}
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn is_for_method(descriptor: JavaStr<'_>) -> bool {
    descriptor.as_bytes().starts_with(b"(")
}
