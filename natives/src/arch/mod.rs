//! What depends on the processor: receiving C's variable argument lists, and foreign calls.

#[cfg(target_arch = "x86_64")]
#[macro_use]
mod x86_64;
#[cfg(target_arch = "x86_64")]
#[macro_use]
mod x86_64_foreign;
#[cfg(target_arch = "x86_64")]
pub(crate) use {x86_64::*, x86_64_foreign::*};
