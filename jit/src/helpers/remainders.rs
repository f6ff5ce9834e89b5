//! The helpers for `frem` and `drem`, for which the processor has no instruction.

pub(super) extern "sysv64" fn float_remainder(left: f32, right: f32) -> f32 {
    left % right
}

pub(super) extern "sysv64" fn double_remainder(left: f64, right: f64) -> f64 {
    // Script engines take the remainders of whole numbers, which the general method is slow at.
    let (dividend, divisor) = (left as i64, right as i64);
    match dividend as f64 == left && divisor as f64 == right && divisor > 0 && dividend.max(divisor) < i64::MAX {
        true => ((dividend % divisor) as f64).copysign(left),
        false => left % right,
    }
}
