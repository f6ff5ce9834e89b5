//! A field, and where its value lies.

use std::fmt;
use std::sync::atomic::Ordering::Relaxed;

use classfile::bytecode::Instruction;
use classfile::{FieldFlags, JavaStr};

use super::{ClassId, Version};
use crate::arena::IdSlice;
use crate::{Id, JavaValue, Kind, Object, Place};

pub type FieldId = Id<Field>;

pub struct Field {
    pub class: ClassId,
    /// From the start of the instance or, for a static field, of the class's mirror.
    pub offset: u32,
    pub kind: Kind,
    /// `@Stable`, in a class of the JDK: once it is not zero, it never changes. So too an array's elements.
    pub stable: bool,
    pub flags: FieldFlags,
    /// The position among the fields of the class file. Injected fields come after those.
    pub index: u16,
    pub(crate) name: IdSlice<u8>,
    pub(crate) descriptor: IdSlice<u8>,
}

impl Field {
    pub fn name(&self) -> JavaStr<'_> {
        JavaStr::new(&self.name)
    }

    pub fn descriptor(&self) -> JavaStr<'_> {
        JavaStr::new(&self.descriptor)
    }

    /// The field in its class's original file. An injected field is in none.
    pub fn declaration(&self) -> Option<classfile::Field<'_>> {
        self.class.file()?.field(self.index.into())
    }

    #[inline]
    pub fn is_static(&self) -> bool {
        self.flags.contains(FieldFlags::STATIC)
    }

    #[inline]
    pub fn is_final(&self) -> bool {
        self.flags.contains(FieldFlags::FINAL)
    }

    #[inline]
    pub fn is_volatile(&self) -> bool {
        self.flags.contains(FieldFlags::VOLATILE)
    }

    /// Whether it is final even to reflection: it is static, or its class is hidden or a record.
    pub fn is_trusted_final(&self) -> bool {
        let is_record = || {
            self.class.superclass.is_some_and(|superclass| superclass.name() == "java/lang/Record")
                && self.class.file().is_some_and(|file| file.attributes().get("Record").is_some())
        };
        self.is_final() && (self.is_static() || self.class.is_hidden() || is_record())
    }

    /// Whether the field is final, and only an initialiser has an instruction that assigns it. Before version 53, any
    /// method of a class may assign its final fields.
    pub fn is_assigned_once(&self) -> bool {
        self.is_final() && !self.class.latest().is_some_and(|version| version.reassigns_finals())
    }

    /// The value of an instance field. Panics unless `object` has it.
    pub fn get(&self, object: &Object) -> JavaValue {
        assert!(!self.is_static() && object.is_instance_of(self.class), "{object:?} has no field {self}");
        // SAFETY: it has the field, and keeps alive what is there.
        unsafe { JavaValue::from_slot(self.kind, object.field(self.offset).load(self.kind, Relaxed)) }
    }

    pub fn get_static(&self) -> JavaValue {
        // SAFETY: the place is read at once, and a class keeps alive what is there.
        unsafe { JavaValue::from_slot(self.kind, self.static_place().load(self.kind, Relaxed)) }
    }

    /// Where a static field's value is, for as long as its class lives.
    ///
    /// # Safety
    /// As for [`Place::at`], but for the address.
    #[inline]
    pub unsafe fn static_place(&self) -> Place {
        assert!(self.is_static());
        // SAFETY: the mirror has the static fields.
        unsafe { self.class.unrooted_mirror().object().field(self.offset) }
    }
}

impl Version {
    /// Whether a method may assign a final field of the class, without being the initialiser for that kind of field.
    pub(crate) fn reassigns_finals(&self) -> bool {
        let search = || self.file().methods().any(|method| self.assigns_final_field_late(method));
        self.file().version().major < 53 && *self.reassigns_finals.get_or_init(search)
    }

    fn assigns_final_field_late(&self, method: classfile::Method) -> bool {
        let (Ok(name), Ok(Some(code))) = (method.name(), method.code()) else { return false };
        code.bytecode.instructions().flatten().any(|(_, instruction)| {
            let Instruction::Field { op, index } = instruction else { return false };
            if !op.is_put() || name == if op.is_static() { "<clinit>" } else { "<init>" } {
                return false;
            }
            // The class in the reference does not matter, since a subclass's name leads to the same field.
            let Ok(member) = self.file().pool().member_ref(index) else { return false };
            let field = self.class.declared_field(member.name.as_bytes(), member.descriptor.as_bytes());
            field.is_some_and(|field| field.is_final())
        })
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.class, self.name())
    }
}
