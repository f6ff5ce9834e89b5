//! From an attached thread to the program's `main`, as the `java` launcher goes about it.

mod advice;
mod boot;
pub(crate) mod launcher;
mod main_method;
pub(crate) mod properties;
pub(crate) mod purity;
mod resuming;
pub(crate) mod saving;
pub(crate) mod variable;
