//! Reads Java class files of versions 45 to 69, borrowing from the input and decoding on demand.

#![forbid(unsafe_code)]

pub mod attribute;
pub mod build;
pub mod bytecode;
mod class;
mod descriptor;
mod error;
mod flags;
mod format;
pub mod hexdump;
pub mod javap;
mod parse;
mod pool;
mod release;
mod string;
mod table;
pub mod verify;

pub use class::{ClassFile, Field, Member, Method, Version};
pub use descriptor::{FieldType, Kind, MethodDescriptor, Parameters, Primitive};
pub use error::{Error, ErrorKind, Result};
pub use flags::{ClassFlags, FieldFlags, MethodFlags};
pub use pool::{Constant, ConstantPool, DynamicRef, HandleKind, MemberKind, MemberRef, MethodHandle, NameAndType};
pub use string::{JavaStr, JavaString};
pub use table::Table;
