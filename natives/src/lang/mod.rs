//! The small native methods of `java.lang` and `jdk.internal`, which need no threads, stacks or reflection.

pub(crate) mod checksums;
pub(crate) mod internals;
pub(crate) mod math;
pub(crate) mod object;
pub(crate) mod references;
pub(crate) mod system;

use runtime::{Thread, Thrown, known};

/// Throws `UnsupportedOperationException`.
pub fn unsupported(thread: &Thread, feature: impl std::fmt::Display) -> Thrown {
    thread.throw(&known::UNSUPPORTED_OPERATION_EXCEPTION, format_args!("Cortado does not support {feature}"))
}
