//! The native methods of `java.lang` and `jdk.internal` that need no reflection.

pub(crate) mod internals;
pub(crate) mod math;
pub(crate) mod object;
pub(crate) mod system;
pub(crate) mod thread;

use std::time::Duration;

use runtime::{JavaResult, Thread, Thrown, known};

/// The argument of `sleep` or `wait`.
pub(crate) fn timeout(thread: &Thread, millis: i64) -> JavaResult<Duration> {
    let negative = |_| thread.throw(&known::ILLEGAL_ARGUMENT_EXCEPTION, "timeout value is negative");
    u64::try_from(millis).map(Duration::from_millis).map_err(negative)
}

pub(crate) fn unsupported(thread: &Thread, feature: impl std::fmt::Display) -> Thrown {
    thread.throw(&known::UNSUPPORTED_OPERATION_EXCEPTION, format_args!("Cortado does not support {feature}"))
}
