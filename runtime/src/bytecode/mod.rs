//! Analyses of verified bytecode that the interpreter, the compiler and the natives share.

pub mod dataflow;
mod effect;
mod structured_locking;

pub use effect::{Effect, constant_kind, effect, field_kind};
pub use structured_locking::LockedLocals;
