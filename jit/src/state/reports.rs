//! Telling the user, the trace and `perf` what the compiler does.

use std::fs::File;

use runtime::Thread;
use runtime::events::{self, CodeListing, Deoptimization, Event};

use super::Jit;
use crate::explain;
use crate::target::Target;

/// Writes text that has a program's names in it, which must not control the terminal.
pub fn report(text: &str) {
    let shown = |c: char| if c.is_control() && c != '\n' { char::REPLACEMENT_CHARACTER } else { c };
    runtime::report(format_args!("{}", text.chars().map(shown).collect::<String>()));
}

pub(super) fn create_perf_map() -> Option<File> {
    let file = File::create_new(format!("/tmp/perf-{}.map", std::process::id()));
    file.inspect_err(|error| runtime::report(format_args!("cortado: cannot write the perf map: {error}"))).ok()
}

impl Jit {
    pub(crate) fn announce_code(&self, thread: &Thread, target: Target, bytes: usize, listing: Option<&CodeListing>) {
        let Target { method, loop_pc } = target;
        events::emit(thread, &Event::Compiled { method, loop_pc, bytes, is_explained: self.explains(target), listing });
    }

    pub(crate) fn announce_failure(&self, thread: &Thread, target: Target, details: Option<&Deoptimization>) {
        let Target { method, loop_pc } = target;
        events::emit(thread, &Event::Deoptimized { method, loop_pc, is_explained: self.explains(target), details });
    }

    /// `--explain-jit` narrows the choice of methods.
    pub(crate) fn prints_assembly(&self, target: Target) -> bool {
        self.options.print_assembly && (self.options.explain.is_none() || self.explains(target))
    }

    pub(crate) fn explains(&self, target: Target) -> bool {
        self.options.explain.as_ref().is_some_and(|pattern| explain::name(target.method).contains(pattern))
    }

    pub(crate) fn log(&self, message: std::fmt::Arguments) {
        if self.options.print_compilation {
            report(&format!("[{:.3}s] {message}", self.start.elapsed().as_secs_f64()));
        }
    }
}
