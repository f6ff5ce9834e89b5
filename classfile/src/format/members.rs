//! The format checks of fields (JVMS §4.5) and methods (§4.6).

use hashbrown::HashSet;

use super::Checker;
use super::attributes::Place;
use crate::attribute::Contents;
use crate::pool::tag;
use crate::{Field, FieldFlags, Member, Method, MethodFlags, Result, release};

const MAX_PARAMETER_SLOTS: u16 = 255;

/// Whether more than one of public, private and protected is set.
fn has_two_visibilities(flags: u16) -> bool {
    (flags & 0b111).count_ones() > 1
}

impl Checker<'_> {
    /// Starts on a member, which must differ from those `seen`.
    fn declare<Flags: Copy>(&mut self, member: &Member<'_, Flags>, what: &str, seen: &mut HashSet<u32>) -> Result<()> {
        self.at = member.offset();
        let (name, descriptor) = (member.name_index(), member.descriptor_index());
        require!(self, self.is(name, tag::UTF8), "Invalid constant pool index {name} for {what} name");
        require!(self, self.is(descriptor, tag::UTF8), "Invalid constant pool index {descriptor} for {what} signature");
        let is_new = seen.insert(u32::from(self.identity(name)?) << 16 | u32::from(self.identity(descriptor)?));
        require!(
            self,
            is_new,
            "Duplicate {what} name \"{}\" with signature \"{}\"",
            member.name()?,
            member.descriptor()?
        );
        Ok(())
    }

    pub(super) fn fields(&mut self) -> Result<()> {
        let mut seen = HashSet::with_capacity(self.class.fields().len());
        for field in self.class.fields() {
            self.declare(&field, "field", &mut seen)?;
            let flags = field.flags() & FieldFlags::all();
            if !self.are_legal_field_flags(flags) {
                let class = self.class_name();
                let bits = flags.bits();
                return Err(self.worded(format_args!("Illegal field modifiers in class {class}: {bits:#X}")));
            }
            self.legal_field(field.name_index(), field.descriptor_index())?;
            let place = if flags.contains(FieldFlags::STATIC) { Place::STATIC_FIELD } else { Place::INSTANCE_FIELD };
            self.attributes(field.attributes(), place, |checker, contents| match contents {
                Contents::ConstantValue(value) => checker.initial_value(&field, value),
                _ => Ok(()),
            })?;
        }
        Ok(())
    }

    fn are_legal_field_flags(&self, flags: FieldFlags) -> bool {
        use FieldFlags as F;
        if !self.is_interface() {
            return !has_two_visibilities(flags.bits()) && !flags.contains(F::FINAL | F::VOLATILE);
        }
        let optional = if self.major >= release::JAVA_5 { F::SYNTHETIC } else { F::SYNTHETIC | F::ENUM };
        flags - optional == F::PUBLIC | F::STATIC | F::FINAL
    }

    fn initial_value(&self, field: &Field<'_>, value: u16) -> Result<()> {
        require!(
            self,
            (1..self.pool.count()).contains(&value),
            "Bad initial value index {value} in ConstantValue attribute"
        );
        let wanted = match field.descriptor()?.as_bytes() {
            b"J" => tag::LONG,
            b"F" => tag::FLOAT,
            b"D" => tag::DOUBLE,
            [_] => tag::INTEGER,
            b"Ljava/lang/String;" if self.is(value, tag::STRING) => tag::STRING,
            [b'L', ..] => return Err(self.illegal(format_args!("Bad string initial value"))),
            _ => return Err(self.illegal(format_args!("Unable to set initial value {value}"))),
        };
        require!(self, self.is(value, wanted), "Inconsistent constant value type");
        Ok(())
    }

    pub(super) fn methods(&mut self) -> Result<()> {
        let mut seen = HashSet::with_capacity(self.class.methods().len());
        for method in self.class.methods() {
            self.declare(&method, "method", &mut seen)?;
            let parameters = self.legal_method(method.name_index(), method.descriptor_index())?;
            self.method_flags(&method)?;
            let flags = method.effective_flags();
            let arguments = parameters.saturating_add(u16::from(!flags.contains(MethodFlags::STATIC)));
            require!(self, arguments <= MAX_PARAMETER_SLOTS, "Too many arguments in method signature");

            let needs_code = !flags.intersects(MethodFlags::NATIVE | MethodFlags::ABSTRACT);
            let mut has_code = false;
            self.attributes(method.attributes(), Place::METHOD, |checker, contents| match contents {
                Contents::Code(code) => {
                    require!(checker, needs_code, "Code attribute in native or abstract methods");
                    require!(checker, arguments <= code.max_locals, "Arguments can't fit into locals");
                    has_code = true;
                    checker.code(&code)
                }
                Contents::Exceptions(classes) => checker.classes(classes, "Exception name"),
                _ => Ok(()),
            })?;
            self.at = method.offset();
            require!(self, has_code == needs_code, "Absent Code attribute in method that is not native or abstract");
        }
        Ok(())
    }

    fn method_flags(&self, method: &Method<'_>) -> Result<()> {
        let name = method.name()?;
        let flags = method.flags() & MethodFlags::all();
        if name == "<clinit>" {
            let is_static = self.major < release::JAVA_7 || flags.contains(MethodFlags::STATIC);
            require!(self, is_static, "Method <clinit> is not static");
            return Ok(());
        }
        let is_constructor = name == "<init>";
        let is_legal = if self.is_interface() {
            self.are_legal_in_interface(flags)
        } else {
            !has_two_visibilities(flags.bits()) && !flags.intersects(self.banned_in_class(flags, is_constructor))
        };
        if !is_legal {
            let class = self.class_name();
            let bits = flags.bits();
            return Err(self.worded(format_args!("Method {name} in class {class} has illegal modifiers: {bits:#X}")));
        }
        require!(self, !(is_constructor && self.is_interface()), "Interface cannot have a method named <init>");
        Ok(())
    }

    fn banned_when_abstract(&self) -> MethodFlags {
        use MethodFlags as M;
        let always = M::FINAL | M::NATIVE | M::PRIVATE | M::STATIC;
        match self.major {
            ..release::JAVA_5 => always,
            release::JAVA_5..release::JAVA_17 => always | M::SYNCHRONIZED | M::STRICT,
            _ => always | M::SYNCHRONIZED,
        }
    }

    fn banned_in_class(&self, flags: MethodFlags, is_constructor: bool) -> MethodFlags {
        use MethodFlags as M;
        if is_constructor {
            let bridge = if self.major >= release::JAVA_5 { M::BRIDGE } else { M::empty() };
            M::STATIC | M::FINAL | M::SYNCHRONIZED | M::NATIVE | M::ABSTRACT | bridge
        } else if flags.contains(M::ABSTRACT) {
            self.banned_when_abstract()
        } else {
            M::empty()
        }
    }

    fn are_legal_in_interface(&self, flags: MethodFlags) -> bool {
        use MethodFlags as M;
        let is_public_abstract = flags.contains(M::PUBLIC | M::ABSTRACT);
        match self.major {
            ..release::JAVA_5 => is_public_abstract && !flags.intersects(M::STATIC | M::FINAL | M::NATIVE),
            release::JAVA_5..release::JAVA_8 => {
                is_public_abstract && !flags.intersects(self.banned_when_abstract() | M::PROTECTED)
            }
            _ => {
                flags.contains(M::PUBLIC) != flags.contains(M::PRIVATE)
                    && !flags.intersects(M::NATIVE | M::PROTECTED | M::FINAL | M::SYNCHRONIZED)
                    && !(flags.contains(M::ABSTRACT) && flags.intersects(self.banned_when_abstract()))
            }
        }
    }
}
