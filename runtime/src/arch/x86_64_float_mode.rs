//! The processor's floating-point mode, which is in the register `MXCSR`.
//!
//! Java always rounds to nearest and keeps subnormal numbers (JVMS §2.8). C code may change both, and a library that was
//! built with `-ffast-math` does so just by being loaded. So the mode is set on each way from C code to Java code.

use std::arch::asm;

/// The bits below these only record what has happened.
const CONTROL_BITS: u32 = 0xffc0;
/// Round to nearest, keep subnormals, and trap nothing.
const JAVA_MODE: u32 = 0x1f80;

/// Holds Java's mode while C code calls in, and gives that code its own mode back when it is dropped.
pub struct JavaFloatMode {
    callers: Option<u32>,
}

impl JavaFloatMode {
    #[inline]
    pub fn enter() -> JavaFloatMode {
        JavaFloatMode { callers: replace_mode() }
    }
}

impl Drop for JavaFloatMode {
    #[inline]
    fn drop(&mut self) {
        if let Some(mode) = self.callers {
            write(mode);
        }
    }
}

/// Sets Java's mode. Reading the register takes eight times as long as writing it, so this does not look first.
#[inline]
pub(crate) fn reset_float_mode() {
    write(JAVA_MODE);
}

/// Sets Java's mode, and returns the one that it replaces if that is another.
#[inline]
fn replace_mode() -> Option<u32> {
    let mut mode = 0u32;
    // SAFETY: it only writes the local.
    unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack, preserves_flags)) };
    if mode & CONTROL_BITS == JAVA_MODE {
        return None;
    }
    write(JAVA_MODE);
    Some(mode)
}

#[inline]
fn write(mode: u32) {
    // SAFETY: Rust assumes Java's mode, and any other is set only on the way back to the C code that had it.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack, readonly)) };
}
