//! The releases of the JDK that the VM runs on.
//!
//! Code that differs for them lies beside what it differs from, and names a [`Release`].

/// A feature release of the JDK.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Release {
    Jdk17 = 17,
    Jdk21 = 21,
    Jdk25 = 25,
}

impl Release {
    pub const ALL: [Release; 3] = [Release::Jdk17, Release::Jdk21, Release::Jdk25];

    /// The first number of its version.
    pub fn feature(self) -> u32 {
        self as u32
    }

    /// The newest major version of a class file.
    pub fn class_file_version(self) -> u16 {
        self as u16 + 44
    }
}
