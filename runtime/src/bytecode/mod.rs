//! Analyses of verified bytecode that the interpreter, the compiler and the natives share.

pub mod dataflow;
mod effect;
mod local_kinds;
mod structured_locking;

pub use effect::{Effect, constant_kind, effect, field_kind};
pub use local_kinds::LocalKinds;
pub use structured_locking::LockedLocals;
