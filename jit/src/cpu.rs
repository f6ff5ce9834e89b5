//! The instructions that only some processors have. Without one, Cranelift would call a library, so the parser makes no
//! node that needs it.

pub fn has_rounding() -> bool {
    is_x86_feature_detected!("sse4.1")
}

pub fn has_multiply_add() -> bool {
    is_x86_feature_detected!("avx") && is_x86_feature_detected!("fma")
}
