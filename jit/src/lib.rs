//! The compiler. Internal to Cortado.
//!
//! A background thread takes hot methods from the [queue], [parses](parse) each into a [graph], runs the [passes],
//! [lowers](lower) the result through Cranelift, and installs the [code]. Every speculation is a guard in the code
//! itself, so nothing ever has to patch it. Nothing here knows the interpreter's insides.

mod code;
mod compilation;
mod dependencies;
mod emit;
mod everything;
mod explain;
mod graph;
mod history;
mod lower;
mod parse;
mod passes;
mod queue;
mod recovery;
mod stress;
mod world;

use std::any::Any;
use std::fs::File;
use std::ops::ControlFlow;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use runtime::events::{self, Event};
use runtime::threads::{self, FrameVisitor, LocksVisitor, StoppedWorld};
use runtime::{Doomed, MethodId, StackFrame, Thread, Unrooted};

use code::{Code, CodeCache, CompiledFrame, Throws};
use dependencies::Dependents;
pub use everything::compile_everything;
use graph::FrameLayout;
use history::{Blame, History, Target};
use queue::Queue;
use recovery::Recovery;

/// Parsing recurses for each inlined call.
const STACK_BYTES: usize = 4 << 20;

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
    pub escape_analysis: bool,
    /// Let an instruction that keeps failing throw with no message or stack trace.
    pub omits_traces: bool,
    pub code_cache_bytes: usize,
    /// Report each compilation and deoptimisation on standard error.
    pub print_compilation: bool,
    /// Say what was done to each method whose name has this in it.
    pub explain: Option<String>,
    /// Print the optimised graph of each method whose name has this in it.
    pub print_graph: Option<String>,
    /// Panic on each method whose name has this in it, to test that the run goes on.
    pub fail_on: Option<String>,
    /// Write the file from which `perf` learns the names of compiled methods.
    pub perf_map: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            batch: false,
            stress_jit: false,
            stress_deopt: false,
            stress_async_deopt: false,
            escape_analysis: true,
            omits_traces: true,
            code_cache_bytes: 240 << 20,
            print_compilation: false,
            explain: None,
            print_graph: None,
            fail_on: None,
            perf_map: false,
        }
    }
}

/// The compiler, as the VM holds it.
pub struct Jit {
    options: Options,
    queue: Queue,
    history: History,
    /// Made, with the compiler's thread, for the first request. Without it everything stays interpreted.
    cache: OnceLock<Option<CodeCache>>,
    dependents: Dependents,
    throws: Throws,
    recovery: Recovery,
    /// The bytes of code since the cache was last swept.
    written: AtomicUsize,
    perf_map: Option<File>,
    start: Instant,
}

/// For helpers and threads, which have only the VM to start from.
fn engine() -> &'static Jit {
    let compiler: &dyn Any = runtime::vm().compiler.as_deref().expect("the VM has a compiler");
    compiler.downcast_ref().expect("the VM's compiler is this one")
}

/// Writes text that has a program's names in it, which must not control the terminal.
fn report(text: &str) {
    let shown = |c: char| if c.is_control() && c != '\n' { char::REPLACEMENT_CHARACTER } else { c };
    runtime::report(format_args!("{}", text.chars().map(shown).collect::<String>()));
}

fn create_perf_map() -> Option<File> {
    let file = File::create_new(format!("/tmp/perf-{}.map", std::process::id()));
    file.inspect_err(|error| runtime::report(format_args!("cortado: cannot write the perf map: {error}"))).ok()
}

impl Jit {
    pub fn new(options: Options) -> Jit {
        Jit {
            perf_map: if options.perf_map { create_perf_map() } else { None },
            options,
            queue: Queue::default(),
            history: History::default(),
            cache: OnceLock::new(),
            dependents: Dependents::default(),
            throws: Throws::default(),
            recovery: Recovery::default(),
            written: AtomicUsize::new(0),
            start: Instant::now(),
        }
    }

    fn cache(&self) -> Option<&CodeCache> {
        self.cache.wait().as_ref()
    }

    /// # Safety
    /// As for [`runtime::Compiler::walk`].
    unsafe fn frames(&self, frame: usize) -> impl Iterator<Item = CompiledFrame<'_>> {
        // SAFETY: by this function's contract.
        unsafe { code::frames(self.cache().expect("compiled code is running"), frame) }
    }

    fn waits(&self) -> bool {
        self.options.batch || self.options.stress_jit
    }

    /// Starts the compiler's thread if this is the first time, and says whether there is one.
    fn is_running(&self) -> bool {
        // The boot ends before any code could repay the compiler's start, which a short program then never pays for.
        if events::is_booting() && !self.waits() {
            return false;
        }
        let start = || {
            let cache = CodeCache::new(self.options.code_cache_bytes)?;
            if self.options.stress_async_deopt {
                stress::spawn()?;
            }
            self.spawn().map(|()| cache)
        };
        let report = |error| {
            runtime::report(format_args!("cortado: the compiler cannot start, so nothing is compiled: {error}"))
        };
        self.cache.get_or_init(|| start().map_err(report).ok()).is_some()
    }

    fn spawn(&self) -> std::io::Result<()> {
        threads::spawn_os_thread("Compiler", STACK_BYTES, || engine().serve()).map(drop)
    }

    fn serve(&self) {
        let thread = threads::attach_current();
        let thread = thread.unwrap_or_else(|error| runtime::fatal(format_args!("the compiler cannot start: {error}")));
        thread.set_passive(true);
        let mut backend = lower::Backend::default();
        loop {
            thread.blocking(|| self.queue.wait_for_request());
            // No safepoint comes between taking a target and pinning its class.
            let Some((target, earlier)) = self.queue.take(self.waits()) else { continue };
            // SAFETY: the code lists what it depends on, and no safepoint comes before the queue has it.
            let code = unsafe { thread.with_pins(|| self.compile(&thread, &mut backend, target, earlier)) };
            let code = code.map_err(|reason| match self.explains(target) {
                true => report(&format!("did not compile {}: {reason}", explain::title(target))),
                false => self.log(format_args!("did not compile {target}: {reason}")),
            });
            self.queue.finish(target, code.ok());
        }
    }

    fn note_deoptimization(&self, code: &Arc<Code>, blame: Option<Blame>, at: FrameLayout) {
        let target = code.target;
        match blame {
            Some(Blame { method, pc, reason }) => {
                self.log(format_args!("deoptimised {target}: {reason:?} in {method} at {pc}"))
            }
            None => self.log(format_args!("deoptimised {target}: a guard after {} at {}", at.method, at.pc)),
        }
        if code.penalty.load(Relaxed) == 0 && self.explains(target) {
            let (method, pc) = blame.map_or((at.method, at.pc), |blame| (blame.method, blame.pc));
            report(&explain::deoptimization(target, method, pc, blame.map(|blame| blame.reason)));
        }
        blame.into_iter().for_each(|blame| self.history.note_failure(blame));
        self.queue.penalize(code, self.options.stress_jit);
    }

    fn announce(&self, thread: &Thread, target @ Target { method, loop_pc }: Target, bytes: Option<usize>) {
        events::report(thread, || Event::Compiled { method, loop_pc, bytes, is_explained: self.explains(target) });
    }

    fn explains(&self, target: Target) -> bool {
        self.options.explain.as_ref().is_some_and(|pattern| explain::name(target.method).contains(pattern))
    }

    fn log(&self, message: std::fmt::Arguments) {
        if self.options.print_compilation {
            report(&format!("[{:.3}s] {message}", self.start.elapsed().as_secs_f64()));
        }
    }
}

impl runtime::Compiler for Jit {
    fn method_is_hot(&self, thread: &Thread, method: MethodId) {
        let target = Target { method, loop_pc: None };
        if self.is_running() {
            self.queue.request(target);
            if self.waits() {
                thread.blocking(|| self.queue.wait_for(target));
            }
        }
    }

    fn loop_is_hot(&self, thread: &Thread, method: MethodId, pc: u32) -> Option<usize> {
        let target = Target { method, loop_pc: Some(pc) };
        let code = self.is_running().then(|| self.queue.enter_loop(target))?;
        if code.is_some() || !self.waits() {
            return code;
        }
        thread.blocking(|| self.queue.wait_for(target));
        self.queue.enter_loop(target)
    }

    fn is_compiled_code(&self, address: usize) -> bool {
        self.cache.get().and_then(Option::as_ref).is_some_and(|cache| cache.contains(address))
    }

    fn method_in_progress(&self) -> Option<MethodId> {
        self.queue.in_progress().map(|target| target.method)
    }

    fn survive(&self, cause: &str) {
        self.recover(cause);
    }

    fn sweep(&self, full: bool, is_live: &dyn Fn(Unrooted) -> bool) {
        self.dependents.sweep(&self.queue, full, is_live);
    }

    fn deoptimize(&self, world: &StoppedWorld, thread: &Thread, is_chosen: &mut dyn FnMut(StackFrame) -> bool) {
        if let Some(Some(cache)) = self.cache.get() {
            code::choose(cache, world, thread, is_chosen);
        }
    }

    fn forget(&self, doomed: &Doomed) {
        self.queue.forget(doomed);
        self.history.forget(doomed);
    }

    unsafe fn walk(&self, frame: usize, visit: FrameVisitor) -> ControlFlow<()> {
        // SAFETY: by this function's contract.
        unsafe { self.frames(frame) }.try_for_each(|frame| frame.walk(visit))
    }

    unsafe fn walk_locks(&self, frame: usize, visit: LocksVisitor) {
        // SAFETY: by this function's contract.
        unsafe { self.frames(frame) }.for_each(|frame| frame.walk_locks(visit));
    }

    unsafe fn scan(&self, frame: usize, visit: &mut dyn FnMut(Unrooted)) {
        let mut callee: Option<&Code> = None;
        // SAFETY: by this function's contract.
        for frame in unsafe { self.frames(frame) } {
            frame.roots().for_each(&mut *visit);
            // A deep recursion has the same code in frame after frame.
            if callee.replace(frame.code()).is_none_or(|callee| !std::ptr::eq(callee, frame.code())) {
                frame.code().dependencies.iter().copied().for_each(&mut *visit);
            }
        }
    }
}
