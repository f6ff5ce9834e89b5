//! Access flags. Bits without a name are kept, so that a class can be written back as it was.

bitflags::bitflags! {
    /// The flags of a class (JVMS §4.1) or of an inner class (§4.7.6).
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    #[repr(transparent)]
    pub struct ClassFlags: u16 {
        /// Accessible from other packages.
        const PUBLIC = 0x0001;
        /// Inner classes only: declared `private`.
        const PRIVATE = 0x0002;
        /// Inner classes only: declared `protected`.
        const PROTECTED = 0x0004;
        /// Inner classes only: has no enclosing instance.
        const STATIC = 0x0008;
        /// Has no subclasses.
        const FINAL = 0x0010;
        /// `invokespecial` selects from the superclass.
        const SUPER = 0x0020;
        /// An interface.
        const INTERFACE = 0x0200;
        /// Has no direct instances.
        const ABSTRACT = 0x0400;
        /// Not in the source code.
        const SYNTHETIC = 0x1000;
        /// An annotation interface.
        const ANNOTATION = 0x2000;
        /// An enum class.
        const ENUM = 0x4000;
        /// A module descriptor.
        const MODULE = 0x8000;
    }

    /// The flags of a field (JVMS §4.5).
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct FieldFlags: u16 {
        /// Accessible from other packages.
        const PUBLIC = 0x0001;
        /// Accessible only in its nest.
        const PRIVATE = 0x0002;
        /// Accessible from subclasses.
        const PROTECTED = 0x0004;
        /// Belongs to the class.
        const STATIC = 0x0008;
        /// Assigned only by initialisers.
        const FINAL = 0x0010;
        /// Never cached.
        const VOLATILE = 0x0040;
        /// Not serialised.
        const TRANSIENT = 0x0080;
        /// Not in the source code.
        const SYNTHETIC = 0x1000;
        /// A constant of an enum class.
        const ENUM = 0x4000;
    }

    /// The flags of a method (JVMS §4.6).
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct MethodFlags: u16 {
        /// Accessible from other packages.
        const PUBLIC = 0x0001;
        /// Accessible only in its nest.
        const PRIVATE = 0x0002;
        /// Accessible from subclasses.
        const PROTECTED = 0x0004;
        /// Has no receiver.
        const STATIC = 0x0008;
        /// Cannot be overridden.
        const FINAL = 0x0010;
        /// Holds a monitor while it runs.
        const SYNCHRONIZED = 0x0020;
        /// Made by the compiler to forward to another method.
        const BRIDGE = 0x0040;
        /// Takes any number of arguments.
        const VARARGS = 0x0080;
        /// Implemented in another language.
        const NATIVE = 0x0100;
        /// Has no implementation.
        const ABSTRACT = 0x0400;
        /// Declared `strictfp`.
        const STRICT = 0x0800;
        /// Not in the source code.
        const SYNTHETIC = 0x1000;
    }
}

macro_rules! from_bits {
    ($($flags:ty),*) => {$(
        impl From<u16> for $flags {
            #[inline]
            fn from(bits: u16) -> Self {
                Self::from_bits_retain(bits)
            }
        }

        impl From<$flags> for u16 {
            #[inline]
            fn from(flags: $flags) -> Self {
                flags.bits()
            }
        }
    )*};
}
from_bits!(ClassFlags, FieldFlags, MethodFlags);
