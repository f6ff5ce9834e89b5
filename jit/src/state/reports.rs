//! Telling the user, the trace and `perf` what the compiler does.

use std::fs::File;

use runtime::Thread;
use runtime::events::{self, Event};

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
    pub(crate) fn announce(&self, thread: &Thread, target @ Target { method, loop_pc }: Target, bytes: Option<usize>) {
        events::report(thread, || Event::Compiled { method, loop_pc, bytes, is_explained: self.explains(target) });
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
