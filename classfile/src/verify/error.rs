//! Why a class does not verify.

use std::fmt;

use crate::Error;
use crate::bytecode::Opcode;

/// Why a class does not verify. `E` is the error of the [`Hierarchy`](super::Hierarchy).
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum VerifyError<E> {
    /// The class is malformed, which a VM reports as `ClassFormatError`.
    Format(Error),
    /// A method's code is unsound, which a VM reports as `VerifyError`.
    Code(Box<CodeError>),
    /// Another class was needed, and could not be loaded.
    Hierarchy(E),
}

/// What is wrong with a method's code, and where. Its text may quote names from the class as they are.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CodeError {
    /// The name of the class: `java/lang/String`.
    pub class: String,
    /// The name and descriptor of the method: `charAt(I)C`.
    pub method: String,
    /// The offset in the code.
    pub offset: u32,
    /// The instruction at that offset, if there is one.
    pub opcode: Option<Opcode>,
    /// The rule that is broken: "Bad type on operand stack".
    pub reason: String,
    /// The types, if one does not fit another.
    pub mismatch: Option<Mismatch>,
}

/// A value of one type where another is needed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// What is needed: `java/lang/Number`, `int`, `a reference`.
    pub expected: String,
    /// What is there.
    pub found: String,
}

impl fmt::Display for CodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{} at offset {}", self.class, self.method, self.offset)?;
        if let Some(opcode) = self.opcode {
            write!(f, " ({opcode})")?;
        }
        write!(f, ": {}", self.reason)?;
        match &self.mismatch {
            Some(Mismatch { expected, found }) => write!(f, ": expected {expected}, found {found}"),
            None => Ok(()),
        }
    }
}

impl<E: fmt::Display> fmt::Display for VerifyError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Format(error) => error.fmt(f),
            Self::Code(error) => error.fmt(f),
            Self::Hierarchy(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for CodeError {}
impl<E: fmt::Debug + fmt::Display> std::error::Error for VerifyError<E> {}

impl<E> From<Error> for VerifyError<E> {
    fn from(error: Error) -> Self {
        Self::Format(error)
    }
}

/// A [`VerifyError`] on its way out. The hierarchy's own error waits elsewhere, so nothing in between is generic.
pub(super) struct Stop(pub Box<VerifyError<()>>);

pub(super) type Checked<T = ()> = Result<T, Stop>;

impl Stop {
    #[cold]
    pub fn refused(reason: fmt::Arguments<'_>) -> Self {
        Self::code(reason.to_string(), None)
    }

    #[cold]
    pub fn code(reason: String, mismatch: Option<Mismatch>) -> Self {
        Self(Box::new(VerifyError::Code(Box::new(CodeError { reason, mismatch, ..CodeError::default() }))))
    }
}

impl From<Error> for Stop {
    #[cold]
    fn from(error: Error) -> Self {
        Self(Box::new(VerifyError::Format(error)))
    }
}
