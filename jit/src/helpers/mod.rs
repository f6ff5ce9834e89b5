//! The functions behind each [`Helper`], and the thunks through which compiled code calls them.
//!
//! A helper that throws leaves the exception pending on the thread, and the code tests for that.

mod aes;
mod array_loops;
mod base64;
mod big_numbers;
mod digests;
mod faults;
mod foreign;
mod outside;
mod remainders;
mod sampling;
mod services;
mod stream_ciphers;
#[cfg(test)]
mod tests;
mod text;
mod wide_ciphers;
mod wide_poly1305;
mod x86_64;

use self::base64::*;
use aes::*;
use array_loops::*;
use big_numbers::*;
use digests::*;
use faults::*;
use foreign::*;
use outside::*;
use remainders::*;
use runtime::{Object, Thread, Unrooted};
use sampling::*;
use services::*;
use stream_ciphers::*;
use text::*;

use crate::code::Thunk;
use crate::deoptimize::deoptimize;
use crate::graph::{Helper, with_helpers};
use crate::machine::{Location, WORD_BYTES};
use crate::x86_64::INTEGER_ARGUMENTS;

/// In the order of the helpers' numbers.
pub fn thunks() -> Vec<Thunk> {
    Helper::ALL.iter().map(|&helper| x86_64::thunk(helper)).collect()
}

macro_rules! define_address_of {
    ($($name:ident: $convention:ident $function:ident $parameters:tt -> $result:ident, $effect:expr;)*) => {
        fn address_of(helper: Helper) -> usize {
            match helper { $(Helper::$name => $function as *const () as usize,)* }
        }
    };
}

with_helpers!(define_address_of);

/// An id that compiled code has at hand as the address of its record, and so passes in 64 bits.
#[repr(C, align(8))]
struct Widened<T>(T);

/// A reference that compiled code passes to a helper, and keeps alive until that returns.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Argument(Unrooted);

impl std::ops::Deref for Argument {
    type Target = Object;

    fn deref(&self) -> &Object {
        // SAFETY: a helper's inputs are among the roots of its safepoint.
        unsafe { self.0.object() }
    }
}

/// Runs the part of a helper that may pin something. Only compiled code uses its result, and has roots of its own.
fn serve<R>(thread: &Thread, action: impl FnOnce() -> R) -> R {
    // SAFETY: no helper keeps an id.
    unsafe { thread.with_pins(action) }
}

/// Calls the leaf with this `number`, which takes long, while the thread counts as stopped. Its arguments are where
/// compiled code has put them for that call, and the frame keeps the arrays that they point into alive.
unsafe extern "sysv64" fn in_bulk(thread: &Thread, number: u32) -> u64 {
    type Leaf = unsafe extern "sysv64" fn(u64, u64, u64, u64, u64, u64, u64, u64) -> u32;
    let stub = thread.pc_register.frame();
    // SAFETY: the stub has saved the registers below its link, and the caller's words lie above that.
    let read = |address: usize| unsafe { (address as *const u64).read_volatile() };
    let [a, b, c, d, e, f] = INTEGER_ARGUMENTS.map(|register| read(Location::register(register).address(0, stub)));
    let [g, h] = [2, 3].map(|word| read(stub + word * WORD_BYTES));
    // SAFETY: these are the leaf's arguments, and System V lets it ignore the others. It touches only primitives.
    let call = || unsafe {
        std::mem::transmute::<usize, Leaf>(address_of(Helper::ALL[number as usize]))(a, b, c, d, e, f, g, h)
    };
    thread.in_bulk(usize::MAX, call).into()
}
