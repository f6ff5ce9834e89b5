//! The compiler's options.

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
}

impl Default for Options {
    fn default() -> Options {
        Options {
            batch: false,
            stress_jit: false,
            stress_deopt: false,
            stress_async_deopt: false,
            tune_threshold: 400_000,
            escape_analysis: true,
            omits_traces: true,
            code_cache_bytes: 240 << 20,
            print_compilation: false,
            print_assembly: false,
            explain: None,
            print_graph: None,
            fail_on: None,
            perf_map: false,
        }
    }
}
