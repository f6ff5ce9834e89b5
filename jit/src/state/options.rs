//! The compiler's options.

use runtime::flags::{Flag, Flags};

#[derive(Clone, Debug)]
pub struct Options {
    /// Wait for the code of each method that is asked for.
    pub batch: bool,
    /// Likewise, and give code up as soon as it deoptimises again.
    pub stress_jit: bool,
    /// Make guards fail at random.
    pub stress_deopt: bool,
    /// Keep deoptimising frames at random from another thread.
    pub stress_async_deopt: bool,
    /// Code is compiled again, from samples of its calls, once it has made this many. It is above zero.
    pub tune_threshold: u32,
    pub escape_analysis: bool,
    /// Let an instruction that keeps failing throw with no message or stack trace.
    pub omits_traces: bool,
    pub code_cache_bytes: usize,
    /// Report each compilation and deoptimisation on standard error.
    pub print_compilation: bool,
    /// Print the machine code of each method.
    pub print_assembly: bool,
    /// Say what was done to each method whose name has this in it.
    pub explain: Option<String>,
    /// Print the optimised graph of each method whose name has this in it.
    pub print_graph: Option<String>,
    /// Panic on each method whose name has this in it, to test that the run goes on.
    pub fail_on: Option<String>,
    /// Write the file from which `perf` learns the names of compiled methods.
    pub perf_map: bool,
}

impl Options {
    /// Whether a thread waits for the code that it asks for.
    pub(crate) fn waits(&self) -> bool {
        self.batch || self.stress_jit
    }

    pub fn new(flags: &Flags, explain: Option<String>) -> Options {
        let text = |flag| flags.is_given(flag).then(|| flags.text(flag).to_string_lossy().into_owned());
        Options {
            batch: !flags.is_on(Flag::BackgroundCompilation),
            stress_jit: flags.is_on(Flag::StressJit),
            stress_deopt: flags.is_on(Flag::StressDeopt),
            stress_async_deopt: flags.is_on(Flag::StressAsyncDeopt),
            tune_threshold: flags.number(Flag::TuneThreshold) as u32,
            escape_analysis: flags.is_on(Flag::DoEscapeAnalysis),
            omits_traces: flags.is_on(Flag::OmitStackTraceInFastThrow),
            code_cache_bytes: flags.number(Flag::ReservedCodeCacheSize) as usize,
            print_compilation: flags.is_on(Flag::PrintCompilation),
            print_assembly: flags.is_on(Flag::PrintAssembly),
            explain,
            print_graph: text(Flag::PrintGraph),
            fail_on: text(Flag::FailCompilation),
            perf_map: flags.is_on(Flag::PerfMap),
        }
    }
}
