//! What depends on the processor: receiving C's variable argument lists.

#[cfg(target_arch = "x86_64")]
#[macro_use]
mod x86_64;
#[cfg(target_arch = "x86_64")]
pub(crate) use x86_64::*;
