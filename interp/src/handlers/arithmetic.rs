//! Arithmetic, conversions and comparisons: `a = b op c`, where `c` is a slot or, for integers, a constant.

use std::cmp::Ordering;

use classfile::bytecode::{BinaryOp, Comparison};
use runtime::{Kind, Slot, Thread, Value};

use crate::cell::{Handler, Ip, Next, dispatch};
use crate::frame::{Fp, Position};
use crate::unwind::raise;

/// An operand that is a slot, or else a constant that stands for itself.
#[inline(always)]
pub(super) fn operand<T: Value, const CONSTANT: bool>(fp: Fp, operand: i32) -> T {
    if CONSTANT { Slot::from(i64::from(operand)).get() } else { fp.get(operand) }
}

macro_rules! unary {
    ($from:ty, $operation:expr) => {{
        fn handler(ip: Ip, fp: Fp, thread: &Thread) -> Next {
            fp.set(ip.a(), $operation(fp.get::<$from>(ip.b())));
            dispatch(ip.next(), fp, thread)
        }
        handler
    }};
}

/// The operation gives `None` for a division by zero.
macro_rules! checked {
    ($left:ty, $right:ty, $is_constant:expr, $operation:expr) => {{
        fn handler<const CONSTANT: bool>(ip: Ip, fp: Fp, thread: &Thread) -> Next {
            let operation: fn($left, $right) -> Option<_> = $operation;
            let Some(result) = operation(fp.get(ip.b()), operand::<$right, CONSTANT>(fp, ip.c())) else {
                return division_by_zero(ip, fp, thread);
            };
            fp.set(ip.a(), result);
            dispatch(ip.next(), fp, thread)
        }
        specialize!(handler [] $is_constant)
    }};
}

macro_rules! integer {
    ($type:ty, $unsigned:ty, $op:expr, $constant:expr) => {
        match $op {
            BinaryOp::Add => checked!($type, $type, $constant, |x, y| Some(x.wrapping_add(y))),
            BinaryOp::Sub => checked!($type, $type, $constant, |x, y| Some(x.wrapping_sub(y))),
            BinaryOp::Mul => checked!($type, $type, $constant, |x, y| Some(x.wrapping_mul(y))),
            BinaryOp::Div => checked!($type, $type, $constant, |x, y| (y != 0).then(|| x.wrapping_div(y))),
            BinaryOp::Rem => checked!($type, $type, $constant, |x, y| (y != 0).then(|| x.wrapping_rem(y))),
            BinaryOp::And => checked!($type, $type, $constant, |x, y| Some(x & y)),
            BinaryOp::Or => checked!($type, $type, $constant, |x, y| Some(x | y)),
            BinaryOp::Xor => checked!($type, $type, $constant, |x, y| Some(x ^ y)),
            BinaryOp::Shl => checked!($type, i32, $constant, |x, y| Some(x.wrapping_shl(y as u32))),
            BinaryOp::Shr => checked!($type, i32, $constant, |x, y| Some(x.wrapping_shr(y as u32))),
            BinaryOp::Ushr => {
                checked!($type, i32, $constant, |x, y| Some((x as $unsigned).wrapping_shr(y as u32) as $type))
            }
        }
    };
}

macro_rules! floating {
    ($type:ty, $op:expr) => {
        match $op {
            BinaryOp::Add => checked!($type, $type, false, |x, y| Some(x + y)),
            BinaryOp::Sub => checked!($type, $type, false, |x, y| Some(x - y)),
            BinaryOp::Mul => checked!($type, $type, false, |x, y| Some(x * y)),
            BinaryOp::Div => checked!($type, $type, false, |x, y| Some(x / y)),
            BinaryOp::Rem => checked!($type, $type, false, |x, y| Some(x % y)),
            op => unreachable!("there is no floating {op:?}"),
        }
    };
}

pub(crate) fn binary_for(op: BinaryOp, kind: Kind, is_constant: bool) -> Handler {
    match kind {
        Kind::Long => integer!(i64, u64, op, is_constant),
        Kind::Float => floating!(f32, op),
        Kind::Double => floating!(f64, op),
        _ => integer!(i32, u32, op, is_constant),
    }
}

#[cold]
#[inline(never)]
fn division_by_zero(ip: Ip, fp: Fp, thread: &Thread) -> Next {
    raise(Position { ip, fp }, thread, || thread.throw_division_by_zero())
}

pub(crate) fn negation(kind: Kind) -> Handler {
    match kind {
        Kind::Long => unary!(i64, i64::wrapping_neg),
        Kind::Float => unary!(f32, std::ops::Neg::neg),
        Kind::Double => unary!(f64, std::ops::Neg::neg),
        _ => unary!(i32, i32::wrapping_neg),
    }
}

/// Rust's casts round and saturate just as Java's do.
pub(crate) fn conversion(from: Kind, to: Kind) -> Handler {
    macro_rules! casts {
        ($($from:ident $source:ty: $($to:ident $target:ty),*;)*) => {
            match (from, to) {
                $($((Kind::$from, Kind::$to) => unary!($source, |value| value as $target),)*)*
                _ => unreachable!("no instruction converts {from:?} to {to:?}"),
            }
        };
    }
    casts! {
        Int i32: Long i64, Float f32, Double f64, Byte i8, Char u16, Short i16;
        Long i64: Int i32, Float f32, Double f64;
        Float f32: Int i32, Long i64, Double f64;
        Double f64: Int i32, Long i64, Float f32;
    }
}

/// -1, 0 or 1. `NAN_IS_GREATER` says what to make of operands that have no order.
fn compare<T: Value + PartialOrd, const NAN_IS_GREATER: bool>(ip: Ip, fp: Fp, thread: &Thread) -> Next {
    let unordered = if NAN_IS_GREATER { Ordering::Greater } else { Ordering::Less };
    fp.set(ip.a(), fp.get::<T>(ip.b()).partial_cmp(&fp.get(ip.c())).unwrap_or(unordered) as i32);
    dispatch(ip.next(), fp, thread)
}

pub(crate) fn comparison_for(comparison: Comparison) -> Handler {
    match comparison {
        Comparison::Long => compare::<i64, false>,
        Comparison::FloatLess => compare::<f32, false>,
        Comparison::FloatGreater => compare::<f32, true>,
        Comparison::DoubleLess => compare::<f64, false>,
        Comparison::DoubleGreater => compare::<f64, true>,
    }
}
