//! What depends on the processor: calls whose signature is known only at run time, and capturing registers.

#[cfg(target_arch = "x86_64")]
mod x86_64;
#[cfg(target_arch = "x86_64")]
pub use x86_64::*;
