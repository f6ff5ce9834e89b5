//! The `classfile` crate.
