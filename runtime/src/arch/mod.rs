//! What depends on the processor: calls whose signature is known only at run time, the floating-point mode,
//! and going on after a fault.

#[cfg(target_arch = "x86_64")]
mod x86_64;
#[cfg(target_arch = "x86_64")]
mod x86_64_float_mode;
#[cfg(target_arch = "x86_64")]
mod x86_64_recovery;
#[cfg(target_arch = "x86_64")]
pub use x86_64::*;
#[cfg(target_arch = "x86_64")]
pub use x86_64_float_mode::*;
#[cfg(target_arch = "x86_64")]
pub(crate) use x86_64_recovery::*;
