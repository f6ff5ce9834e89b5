//! Compiled code calls a helper as its row says, so the function's Rust type must say the same.

use runtime::Id;

use super::*;
use crate::graph::{Convention, Type};

/// A Rust type that travels as a value of the graph's.
trait Passed {
    const TYPE: Type;
}

macro_rules! passed_as {
    ($ty:ident: $($rust:ty),*) => { $(impl Passed for $rust { const TYPE: Type = Type::$ty; })* };
}

passed_as!(Void: ());
passed_as!(Int: i32, u32);
passed_as!(Long: i64, u64, usize);
passed_as!(Float: f32);
passed_as!(Double: f64);
passed_as!(Ref: Argument, Option<Argument>, Option<Unrooted>);

macro_rules! generic_passed_as {
    ($ty:ident: $($rust:ty),*) => { $(impl<T> Passed for $rust { const TYPE: Type = Type::$ty; })* };
}

generic_passed_as!(Int: Id<T>);
generic_passed_as!(Long: &T, &mut T, *const T, *mut T, Widened<T>);

trait Function {
    /// The parameters and the result.
    fn types(&self) -> (Vec<Type>, Type);
}

macro_rules! functions {
    ($(($($parameter:ident),*))*) => {$(
        impl<$($parameter: Passed,)* R: Passed> Function for unsafe extern "sysv64" fn($($parameter),*) -> R {
            fn types(&self) -> (Vec<Type>, Type) {
                (vec![$($parameter::TYPE),*], R::TYPE)
            }
        }
    )*};
}

functions!(()(A)(A, B)(A, B, C)(A, B, C, D)(A, B, C, D, E)(A, B, C, D, E, F)(A, B, C, D, E, F, G, H));
functions!((A, B, C, D, E, F, G, H, I, J, K, L, M, N, O, P));

/// The type of a pointer to a row's function. Only the number of parameters is the row's, and the rest is inferred.
macro_rules! pointer {
    (@inferred $parameter:ident) => { _ };
    (Leaf $($parameter:ident)*) => { unsafe extern "sysv64" fn($(pointer!(@inferred $parameter)),*) -> _ };
    (Foreign $($parameter:ident)*) => {
        unsafe extern "sysv64" fn($(pointer!(@inferred $parameter),)* &'static Thread) -> _
    };
    ($other:ident $($parameter:ident)*) => {
        unsafe extern "sysv64" fn(&'static Thread, $(pointer!(@inferred $parameter)),*) -> _
    };
}

macro_rules! define_rust_types {
    ($($name:ident: $convention:ident $function:ident($($parameter:ident),*) -> $result:ident, $effect:expr;)*) => {
        fn rust_types(helper: Helper) -> (Vec<Type>, Type) {
            match helper { $(Helper::$name => ($function as pointer!($convention $($parameter)*)).types(),)* }
        }
    };
}

with_helpers!(define_rust_types);

#[test]
fn each_function_has_the_signature_of_its_row() {
    for &helper in Helper::ALL {
        let (mut parameters, result) = rust_types(helper);
        // The thread is not in the row.
        match helper.convention() {
            Convention::Leaf => {}
            Convention::Framed | Convention::Preserving => _ = parameters.remove(0),
            Convention::Foreign => _ = parameters.pop(),
        }
        assert_eq!((&parameters[..], result), (helper.parameters(), helper.result()), "{helper:?}");
    }
}

#[test]
fn each_row_fits_its_convention() {
    for &helper in Helper::ALL {
        let most_parameters = match helper.convention() {
            Convention::Leaf => 8,
            Convention::Framed => 5,
            Convention::Foreign => 15,
            Convention::Preserving => 2,
        };
        assert!(helper.parameters().len() <= most_parameters, "{helper:?}");
        if helper.convention() == Convention::Preserving {
            assert!(matches!(helper.result(), Type::Void | Type::Long), "{helper:?} must fill the scratch word");
        }
        if !helper.size_arguments().is_empty() {
            assert!(matches!(helper.result(), Type::Void | Type::Int), "`in_bulk` would cut {helper:?}'s result");
        }
    }
}
