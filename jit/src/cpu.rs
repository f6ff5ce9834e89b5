//! The instructions that only some processors have. Without one, the parser makes no node that needs it, and calls no
//! helper that does, so the JDK's own code runs.

pub fn has_rounding() -> bool {
    is_x86_feature_detected!("sse4.1")
}

pub fn has_multiply_add() -> bool {
    is_x86_feature_detected!("avx") && is_x86_feature_detected!("fma")
}

pub fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2")
}

pub fn has_aes() -> bool {
    is_x86_feature_detected!("aes") && has_avx2()
}

/// Whether floating-point instructions can have three operands.
pub fn has_avx() -> bool {
    is_x86_feature_detected!("avx")
}

/// Whether a shift can take its count from any register.
pub fn has_free_shifts() -> bool {
    is_x86_feature_detected!("bmi2")
}

pub fn has_bit_counts() -> bool {
    is_x86_feature_detected!("popcnt") && is_x86_feature_detected!("lzcnt") && is_x86_feature_detected!("bmi1")
}
