//! All that the natives do differently for JDK 17, 21 and 25. The runtime's share is [`runtime::release`].
//!
//! A native method that not every release declares is listed in this folder, under the releases that do.

pub(crate) mod classes;
pub(crate) mod features;
pub(crate) mod libraries;
pub(crate) mod main_method;
pub(crate) mod stacks;
pub(crate) mod threads;
