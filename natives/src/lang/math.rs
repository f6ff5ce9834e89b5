//! `StrictMath`, on which `Math` rests. From JDK 21 it is written in Java, and the VM replaces only `sqrt`.
//!
//! libjava's functions are pure and quick, so they are called directly: a JNI transition would take longer than they do.

use std::ffi::{CString, c_void};
use std::sync::LazyLock;

use crate::installation;

/// The implementation that calls libjava's, which uses neither its `JNIEnv` nor its class.
macro_rules! fdlibm {
    ($name:ident($($parameter:ident),*)) => {
        |$($parameter: f64),*| {
            type Function = extern "C" fn(*const c_void, *const c_void, $($parameter: f64),*) -> f64;
            // SAFETY: that is the type that JNI gives the method.
            static FUNCTION: LazyLock<Function> = LazyLock::new(|| unsafe { find(stringify!($name)) });
            FUNCTION(std::ptr::null(), std::ptr::null(), $($parameter),*)
        }
    };
}

natives! {
    "java/lang/StrictMath" {
        "sqrt" "(D)D" => f64::sqrt,
    }
    "java/lang/StrictMath" [17] {
        "sin" "(D)D" => fdlibm!(sin(x)),
        "cos" "(D)D" => fdlibm!(cos(x)),
        "tan" "(D)D" => fdlibm!(tan(x)),
        "asin" "(D)D" => fdlibm!(asin(x)),
        "acos" "(D)D" => fdlibm!(acos(x)),
        "atan" "(D)D" => fdlibm!(atan(x)),
        "atan2" "(DD)D" => fdlibm!(atan2(y, x)),
        "sinh" "(D)D" => fdlibm!(sinh(x)),
        "cosh" "(D)D" => fdlibm!(cosh(x)),
        "tanh" "(D)D" => fdlibm!(tanh(x)),
        "log" "(D)D" => fdlibm!(log(x)),
        "log10" "(D)D" => fdlibm!(log10(x)),
        "log1p" "(D)D" => fdlibm!(log1p(x)),
        "expm1" "(D)D" => fdlibm!(expm1(x)),
        "IEEEremainder" "(DD)D" => fdlibm!(IEEEremainder(x, y)),
    }
}

/// # Safety
/// `F` is the type of a pointer to the method's function.
#[cold]
unsafe fn find<F: Copy>(method: &str) -> F {
    let symbol = CString::new(format!("Java_java_lang_StrictMath_{method}")).expect("a name has no NUL");
    // SAFETY: by this function's contract.
    let function = unsafe { installation().libjava.function(&symbol) };
    function.unwrap_or_else(|reason| runtime::fatal(format_args!("this JDK's libjava is not supported: {reason}")))
}
