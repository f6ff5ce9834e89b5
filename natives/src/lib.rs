//! The `natives` crate.
