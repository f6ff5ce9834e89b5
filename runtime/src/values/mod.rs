//! Java's values as Rust code has them: their [kinds](Kind), the [`Slot`]s of the engines, the [`JavaValue`]s of safe code,
//! and boxes and strings, which the VM makes and reads itself.

pub mod boxing;
mod java_value;
mod kind;
mod slot;
pub mod strings;

pub use java_value::{Assignable, JavaType, JavaValue};
pub use kind::Kind;
pub use slot::{Slot, Value};
