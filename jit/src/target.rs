//! What one compilation is of.

use std::fmt;

use runtime::MethodId;

/// Something to compile: a method from its start, or from one of its loops.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Target {
    pub method: MethodId,
    pub loop_pc: Option<u32>,
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.method)?;
        self.loop_pc.map_or(Ok(()), |pc| write!(f, " from its loop at {pc}"))
    }
}
