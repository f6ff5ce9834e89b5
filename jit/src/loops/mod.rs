//! Analyses of loops, which change nothing. The passes ask them what a loop allows, and lowering how to lay it out.

pub mod counted;
pub mod strips;
pub mod vectorize;
