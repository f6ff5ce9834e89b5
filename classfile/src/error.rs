//! What goes wrong while reading: where it happened, and what should have been there.

use std::fmt;

/// The result of reading a class file or a part of one.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A fault in a class file. It is one word wide, so that results stay cheap to return.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<(usize, ErrorKind, Option<String>)>);

/// The cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The file, or the attribute being read, ends where the named item should be.
    Truncated(&'static str),
    /// The bytes are there, but they are not the named item.
    Invalid(&'static str),
    /// The file starts with this number instead of `0xCAFEBABE`.
    Magic(u32),
    /// A constant has this unknown tag.
    ConstantTag(u8),
    /// An index is outside the constant pool, or names the wrong kind of constant.
    ConstantIndex {
        /// The index that was looked up.
        index: u16,
        /// The kind of constant that was wanted.
        expected: &'static str,
    },
    /// Bytes follow the end of the class or attribute.
    ExtraBytes,
    /// The class breaks one of the rules of [`check_format`](crate::ClassFile::check_format), which
    /// [`Error::message`] names.
    Illegal,
}

impl Error {
    #[cold]
    pub(crate) fn new(offset: usize, kind: ErrorKind) -> Self {
        Self(Box::new((offset, kind, None)))
    }

    #[cold]
    pub(crate) fn illegal(offset: usize, message: String) -> Self {
        Self(Box::new((offset, ErrorKind::Illegal, Some(message))))
    }

    /// Where the fault is, in bytes from the start of the class file. Errors of
    /// [`Bytecode`](crate::bytecode::Bytecode) count from the start of the method's code.
    pub fn offset(&self) -> usize {
        self.0.0
    }

    /// What the fault is.
    pub fn kind(&self) -> ErrorKind {
        self.0.1
    }

    /// The fault in words, without its offset. It may quote names from the class file as they are.
    pub fn message(&self) -> String {
        self.0.2.clone().unwrap_or_else(|| self.kind().to_string())
    }
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Truncated(expected) => write!(f, "expected {expected}, found the end of the data"),
            Self::Invalid(expected) => write!(f, "expected {expected}"),
            Self::Magic(found) => write!(f, "expected the magic number 0xCAFEBABE, found {found:#010X}"),
            Self::ConstantTag(found) => write!(f, "expected a constant's tag, found {found}"),
            Self::ConstantIndex { index, expected } => {
                write!(f, "expected #{index} to be a constant of kind {expected}")
            }
            Self::ExtraBytes => write!(f, "expected the end of the data, found more bytes"),
            Self::Illegal => write!(f, "expected a class that passes the format checks"),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at offset {}: {}", self.offset(), self.message())
    }
}

impl std::error::Error for Error {}
