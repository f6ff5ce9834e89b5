//! A class's modifiers as its source declared them, which for a nested class are in the `InnerClasses` attribute.

use classfile::ClassFlags;
use classfile::attribute::InnerClass;

use super::{Class, ClassId};

/// The bits that mean something in a class's own flags, and in its row of `InnerClasses`.
const CLASS_FLAGS: u16 = 0x7631;
const INNER_CLASS_FLAGS: u16 = 0x763f;
/// Public, private and protected.
const ACCESS_FLAGS: u16 = 0x7;

impl Class {
    /// The flags in its class file.
    pub fn access_flags(&self) -> u16 {
        self.flags.bits() & CLASS_FLAGS
    }

    /// `Class.getModifiers`.
    pub fn modifiers(&self) -> u16 {
        *self.modifiers.get_or_init(|| self.find_modifiers())
    }

    fn find_modifiers(&self) -> u16 {
        if let Some(component) = self.component {
            return component.modifiers() & ACCESS_FLAGS | (ClassFlags::ABSTRACT | ClassFlags::FINAL).bits();
        }
        let mut flags = self.own_inner_class().map_or(self.access_flags().into(), |row| row.flags) - ClassFlags::SUPER;
        if flags.contains(ClassFlags::INTERFACE) {
            flags |= ClassFlags::ABSTRACT;
        }
        flags.bits() & INNER_CLASS_FLAGS
    }

    /// The rows of its `InnerClasses` attribute.
    pub fn inner_classes(&self) -> impl Iterator<Item = InnerClass> {
        self.file().and_then(|file| file.attributes().inner_classes().ok()?).unwrap_or_default()
    }

    /// The row that describes this class itself, if it is nested.
    pub fn own_inner_class(&self) -> Option<InnerClass> {
        self.inner_classes().find(|row| self.names(row.inner, self.id))
    }

    /// Whether the constant at `index` is the name of `class`. It loads nothing.
    pub fn names(&self, index: u16, class: ClassId) -> bool {
        self.file().is_some_and(|file| match index == file.this_class() {
            true => self.id == class,
            false => file.pool().class_name(index).is_ok_and(|name| name == class.name()),
        })
    }
}
