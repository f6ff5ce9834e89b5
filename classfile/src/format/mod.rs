//! The format checks (JVMS §4.8): what a class must satisfy before a VM defines it.
//!
//! They refuse what HotSpot refuses with `ClassFormatError`, in its words, and are as lenient as it
//! is with old versions. Each piece of text is examined once however often it is used, so the time
//! is linear in the size of the file.

/// Fails with a formatted message, at the item being checked, unless the condition holds.
macro_rules! require {
    ($checker:expr, $condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($checker.illegal(format_args!($($message)*)));
        }
    };
}

mod attributes;
mod code;
mod constants;
mod members;
mod names;

use std::fmt;

use hashbrown::HashSet;

use crate::pool::tag;
use crate::{ClassFile, ClassFlags, ConstantPool, Error, JavaStr, Result, release};

impl ClassFile<'_> {
    /// Makes the format checks of JVMS §4.8, as HotSpot does when it defines a class.
    ///
    /// Once they pass, every constant, name and descriptor can be read without error, and so can
    /// each attribute that a VM needs, in the places and versions for which it is defined. As on
    /// HotSpot, the contents of annotations and `MethodParameters` are left to reflection, and
    /// instructions and the `StackMapTable` to the verifier. Whether the version is supported is
    /// for the caller to say. A module descriptor passes if it is a sound one.
    pub fn check_format(&self) -> Result<()> {
        let mut checker = Checker {
            class: self,
            pool: self.pool(),
            major: self.version().major,
            at: 0,
            texts: names::Texts::new(self.pool()),
            bootstraps_needed: 0,
        };
        checker.constants()?;
        checker.header()?;
        checker.fields()?;
        checker.methods()?;
        checker.class_attributes()
    }
}

struct Checker<'a> {
    class: &'a ClassFile<'a>,
    pool: &'a ConstantPool<'a>,
    major: u16,
    /// The offset of the item being checked.
    at: usize,
    texts: names::Texts<'a>,
    /// One more than the highest bootstrap method that a constant names.
    bootstraps_needed: usize,
}

impl<'a> Checker<'a> {
    fn class_name(&self) -> JavaStr<'a> {
        self.class.name().unwrap_or(JavaStr::new(b"<Unknown>"))
    }

    /// An error whose message ends as most of HotSpot's do.
    #[cold]
    fn illegal(&self, message: fmt::Arguments<'_>) -> Error {
        self.worded(format_args!("{message} in class file {}", self.class_name()))
    }

    #[cold]
    fn worded(&self, message: fmt::Arguments<'_>) -> Error {
        Error::illegal(self.at, message.to_string())
    }

    fn is(&self, index: u16, tag: u8) -> bool {
        self.pool.tag(index) == tag
    }

    fn is_absent_or(&self, index: u16, tag: u8) -> bool {
        index == 0 || self.is(index, tag)
    }

    fn is_array(&self, class: u16) -> bool {
        self.pool.class_name(class).is_ok_and(|name| name.as_bytes().starts_with(b"["))
    }

    fn is_interface(&self) -> bool {
        self.class.flags().contains(ClassFlags::INTERFACE)
    }

    fn is_module(&self) -> bool {
        self.major >= release::JAVA_9 && self.class.flags().contains(ClassFlags::MODULE)
    }

    fn header(&mut self) -> Result<()> {
        self.at = self.class.flags_offset();
        let this = self.class.this_class();
        require!(self, self.is(this, tag::CLASS), "Invalid this class index {this} in constant pool");
        require!(self, !self.is_array(this), "Bad class name");
        if self.is_module() {
            return self.module_header();
        }
        self.class_flags(self.class.flags() - (ClassFlags::PRIVATE | ClassFlags::PROTECTED | ClassFlags::STATIC))?;

        let is_root = self.class_name() == "java/lang/Object";
        let parent = self.class.super_class().unwrap_or(0);
        require!(self, self.is(parent, tag::CLASS) || (parent == 0 && is_root), "Invalid superclass index {parent}");
        require!(self, !self.is_array(parent), "Bad superclass name");
        let extends_root = self.class.super_name()?.is_none_or(|name| name == "java/lang/Object");
        require!(self, extends_root || !self.is_interface(), "Interfaces must have java.lang.Object as superclass");

        let mut seen = HashSet::new();
        for interface in self.class.interfaces() {
            require!(self, self.is(interface, tag::CLASS), "Interface name has bad constant pool index {interface}");
            require!(self, !self.is_array(interface), "Bad interface name");
            require!(self, !is_root, "java.lang.Object cannot implement an interface");
            let name = self.pool.class_name(interface)?;
            require!(self, seen.insert(name), "Duplicate interface name \"{name}\"");
        }
        Ok(())
    }

    fn module_header(&self) -> Result<()> {
        let class = self.class;
        require!(self, class.flags() == ClassFlags::MODULE, "Illegal module modifiers");
        require!(self, self.class_name() == "module-info", "Bad name for a module descriptor");
        let parts = class.interfaces().len() + class.fields().len() + class.methods().len();
        require!(self, parts == 0 && class.super_class().is_none(), "Supertypes or members of a module");
        require!(self, class.attributes().module()?.is_some(), "Missing Module attribute");
        Ok(())
    }

    /// Checks the flags of this class or of one that `InnerClasses` lists.
    fn class_flags(&self, flags: ClassFlags) -> Result<()> {
        let mut flags = flags & ClassFlags::all();
        if self.major < release::JAVA_9 {
            flags -= ClassFlags::MODULE;
        }
        let is_interface = flags.contains(ClassFlags::INTERFACE);
        if is_interface && self.major < release::JAVA_6 {
            flags |= ClassFlags::ABSTRACT;
        }
        let since_java_5 = if is_interface { ClassFlags::SUPER | ClassFlags::ENUM } else { ClassFlags::ANNOTATION };
        if flags.contains(ClassFlags::ABSTRACT | ClassFlags::FINAL)
            || flags.contains(ClassFlags::MODULE)
            || (is_interface && !flags.contains(ClassFlags::ABSTRACT))
            || (self.major >= release::JAVA_5 && flags.intersects(since_java_5))
        {
            let class = self.class_name();
            let bits = flags.bits();
            return Err(self.worded(format_args!("Illegal class modifiers in class {class}: {bits:#X}")));
        }
        Ok(())
    }
}
