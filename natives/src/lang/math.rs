//! `Math` and `StrictMath`.
//!
//! Where HotSpot has routines of its own for `Math`, we call the C library's. Both nearly always round correctly, so they
//! agree far more often than either does with `StrictMath`. That is written in Java from JDK 21; before, it is in libjava.
//! All these functions are pure and quick, so they are called directly: a JNI transition would take longer than they do.

use std::ffi::{CString, c_void};
use std::sync::LazyLock;

use runtime::MethodId;

use crate::state::installation;

/// Defines functions that take what JNI would pass, as libjava's do, and lists them by name.
macro_rules! elementary {
    ($($name:ident($($parameter:ident),*) = $value:expr;)*) => {
        $(extern "C" fn $name(_: usize, _: usize, $($parameter: f64),*) -> f64 { $value })*

        fn elementary(name: &str) -> Option<usize> {
            match name {
                $(stringify!($name) => Some($name as *const () as usize),)*
                _ => None,
            }
        }
    };
}

/// A little above this, glibc reduces an angle with too few bits of π to stay within Java's 1 ulp near a multiple of π/2.
const LARGE_ANGLE: f64 = 1e8;

elementary! {
    sin(x) = if x.abs() < LARGE_ANGLE { x.sin() } else { libm::sin(x) };
    cos(x) = if x.abs() < LARGE_ANGLE { x.cos() } else { libm::cos(x) };
    tan(x) = if x.abs() < LARGE_ANGLE { x.tan() } else { libm::tan(x) };
    exp(x) = x.exp();
    log(x) = x.ln();
    // glibc's is up to 2 ulp off.
    log10(x) = libm::log10(x);
    pow(x, y) = match y {
        // The compiler makes a product of this.
        2.0 => x * x,
        // C makes 1 of these.
        _ if y.is_nan() || y.is_infinite() && x.abs() == 1.0 => f64::NAN,
        _ => x.powf(y),
    };
}

/// The function that compiled code may call for one of these methods, with two unused words before the arguments.
pub(crate) fn pure_function(method: MethodId) -> Option<usize> {
    let name = method.name().to_str();
    match method.class.name().as_bytes() {
        b"java/lang/Math" => elementary(&name),
        b"java/lang/StrictMath" => installation().libjava.symbol(&symbol(&name)).map(|function| function.addr().get()),
        _ => None,
    }
}

fn symbol(method: &str) -> CString {
    CString::new(format!("Java_java_lang_StrictMath_{method}")).expect("a name has no NUL")
}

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
    "java/lang/Math" {
        "sin" "(D)D" => |x: f64| sin(0, 0, x),
        "cos" "(D)D" => |x: f64| cos(0, 0, x),
        "tan" "(D)D" => |x: f64| tan(0, 0, x),
        "exp" "(D)D" => |x: f64| exp(0, 0, x),
        "log" "(D)D" => |x: f64| log(0, 0, x),
        "log10" "(D)D" => |x: f64| log10(0, 0, x),
        "pow" "(DD)D" => |x: f64, y: f64| pow(0, 0, x, y),
    }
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
    // SAFETY: by this function's contract.
    let function = unsafe { installation().libjava.function(&symbol(method)) };
    function.unwrap_or_else(|reason| runtime::fatal(format_args!("this JDK's libjava is not supported: {reason}")))
}
