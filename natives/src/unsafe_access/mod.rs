//! `jdk.internal.misc.Unsafe` and `ScopedMemoryAccess`.
//!
//! Offsets are real: a field's is from the start of its object, or of its class's mirror if it is static, and with a
//! null base an offset is an address.

pub(crate) mod memory;
pub(crate) mod objects;
pub(crate) mod scopes;
