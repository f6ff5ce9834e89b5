//! What the compiler tells an observer that shows its work.

use crate::{JavaValue, StackFrame};

pub struct CodeListing {
    /// Whether it replaces earlier code, whose calls were sampled.
    pub is_tuned: bool,
    /// How often the interpreter had run the method, and each of its branches and calls, by their offsets.
    pub calls: u32,
    pub counts: Vec<(u32, u32)>,
    pub decisions: Vec<Decision>,
    pub graph: Vec<CodeLine>,
    pub machine: Vec<CodeLine>,
}

pub struct CodeLine {
    pub text: String,
    /// The instruction that it is for, and then each call into which that was inlined.
    pub origin: Vec<StackFrame>,
}

/// What became of a call or of a `new`.
pub struct Decision {
    /// `inlined`, `intrinsic` or `called`; or `heap`, `stack` or `scalars`.
    pub outcome: &'static str,
    /// The method or the class.
    pub subject: String,
    pub reason: Option<String>,
    pub origin: Vec<StackFrame>,
}

pub struct Deoptimization {
    pub guard: StackFrame,
    pub reason: &'static str,
    /// Innermost first.
    pub frames: Vec<RebuiltView>,
}

/// A frame that the interpreter goes on in. A slot that it will not read has no value.
pub struct RebuiltView {
    pub at: StackFrame,
    pub locals: Vec<Option<JavaValue>>,
    pub stack: Vec<Option<JavaValue>>,
}
