//! The helpers through which compiled code makes a downcall.
//!
//! They get every argument register as the C function wants it, and pass them all on while the thread counts as
//! stopped. The function ignores those that it has no use for. It is called as a variadic one, which suits any other too.

use runtime::Thread;

macro_rules! define_calls {
    ($($name:ident -> $result:ty;)*) => {$(
        /// # Safety
        /// Whoever linked `function` vouches for its signature.
        pub(super) unsafe extern "sysv64" fn $name(
            rdi: u64, rsi: u64, rdx: u64, rcx: u64, r8: u64, r9: u64,
            xmm0: f64, xmm1: f64, xmm2: f64, xmm3: f64, xmm4: f64, xmm5: f64, xmm6: f64, xmm7: f64,
            function: usize,
            thread: &Thread,
        ) -> $result {
            // SAFETY: by this function's contract.
            thread.in_native_code(|| unsafe {
                let function = std::mem::transmute::<usize, unsafe extern "C" fn(u64, ...) -> $result>(function);
                function(rdi, rsi, rdx, rcx, r8, r9, xmm0, xmm1, xmm2, xmm3, xmm4, xmm5, xmm6, xmm7)
            })
        }
    )*};
}

define_calls! {
    call_c -> u64;
    call_c_for_double -> f64;
}
