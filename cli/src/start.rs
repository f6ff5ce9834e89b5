//! Making a VM from the options, and running the program on its main thread.

use std::path::Path;
use std::time::Duration;

use monitoring::VmMonitoring;
use natives::{Jdk, JdkNatives, Launch, Main};
use runtime::Setup;
use runtime::events::Observer;
use runtime::flags::{Flag, Flags};
use runtime::linking::Contended;
use runtime::threads::{self, CurrentThread};

use crate::options::Options;

pub const DEFAULT_STACK_SIZE: usize = 1 << 20;
const LARGEST_STACK_SIZE: usize = 1 << 30;
/// A trip round a loop counts as this much less than a call.
const TRIPS_PER_CALL: u32 = 4;

/// Runs the program and gives its exit status. The error is one line for the user.
pub fn run(jdk: Jdk, options: Options) -> Result<i32, String> {
    create(jdk, &options)?;
    // The size of the process's first stack is the shell's to choose, so Java code runs on one of our own.
    let main = threads::spawn_os_thread("main", runtime::vm().options.stack_size, move || {
        let thread = attach_main()?;
        let compiles_everything = options.flags.is_on(Flag::CompileEverything) && !options.interpret_only;
        Ok(natives::run(thread, &options.launch, |thread| {
            if compiles_everything {
                jit::compile_everything(thread)
            }
        }))
    });
    main.map_err(cannot_start)?.join().unwrap_or_else(|_| Err("the VM has failed".to_owned()))
}

pub fn create(jdk: Jdk, options: &Options) -> Result<(), String> {
    if options.flags.is_on(Flag::MaxFDLimit) {
        runtime::os::raise_file_limit();
    }
    runtime::create(set_up(jdk, options)?)?;
    jvmti::start(&options.launch.agents)
}

/// Makes the caller the VM's first thread.
pub fn attach_main() -> Result<CurrentThread, String> {
    let thread = threads::attach_current().map_err(cannot_start)?;
    runtime::bootstrap(&thread).map_err(|_| "the JDK's core classes cannot be loaded")?;
    Ok(thread)
}

fn cannot_start(error: std::io::Error) -> String {
    format!("cannot start the main thread: {error}; try a smaller -Xss")
}

fn set_up(jdk: Jdk, options: &Options) -> Result<Setup, String> {
    let flags = &options.flags;
    let stack_size = match flags.number(Flag::ThreadStackSize) as usize {
        0 => DEFAULT_STACK_SIZE,
        kib => kib.saturating_mul(1024),
    };
    if stack_size > LARGEST_STACK_SIZE {
        return Err("-Xss is too large; a stack can have at most 1g".to_owned());
    }
    let monitoring = Box::new(VmMonitoring::new(&options.logs)?);
    let natives = JdkNatives::new(jdk, &options.launch, monitoring).map_err(|error| error.to_string())?;
    let (hot_calls, hot_loops) = match flags.number(Flag::CompileThreshold) as u32 {
        _ if flags.is_on(Flag::StressJit) && !flags.is_given(Flag::CompileThreshold) => (1, 1),
        calls => (calls, calls.saturating_mul(TRIPS_PER_CALL)),
    };
    let trace_depth = match flags.number(Flag::MaxJavaStackTraceDepth) {
        _ if !flags.is_on(Flag::StackTraceInThrowable) => 0,
        0 => usize::MAX,
        depth => depth as usize,
    };
    let contended = Contended {
        is_enabled: flags.is_on(Flag::EnableContended),
        is_restricted: flags.is_on(Flag::RestrictContended),
        padding: flags.number(Flag::ContendedPaddingWidth) as u32,
    };
    let compiler = || Box::new(jit::Jit::new(jit::Options::new(flags, options.explain.clone()))) as _;
    Ok(Setup {
        flags: flags.clone(),
        options: runtime::Options {
            heap: heap_config(flags),
            stack_size,
            hot_calls,
            hot_loops,
            contended,
            trace_depth,
            shows_hidden_frames: flags.is_on(Flag::ShowHiddenFrames),
        },
        interpreter: Box::new(interp::Interpreter::default()),
        compiler: (!options.interpret_only).then(compiler),
        natives: Box::new(natives),
        observers: observers(options)?,
        tools: Box::new(jvmti::Agents::default()),
    })
}

fn observers(options: &Options) -> Result<Vec<Box<dyn Observer>>, String> {
    let mut observers: Vec<Box<dyn Observer>> = vec![Box::new(monitoring::Reporter::default())];
    if let Some(watcher) = options.watch.observer(&inputs(&options.launch), source_file(&options.launch))? {
        observers.push(watcher);
    }
    if options.stats {
        observers.push(Box::new(inspect::Stats::default()));
    }
    Ok(observers)
}

fn source_file(launch: &Launch) -> Option<&Path> {
    match &launch.main {
        Main::Source(path) => Some(path),
        _ => None,
    }
}

/// All that may name a file which the program reads.
fn inputs(launch: &Launch) -> Vec<&Path> {
    let mut inputs = vec![Path::new("/dev/stdin")];
    inputs.extend(launch.arguments.iter().map(Path::new));
    inputs.extend(launch.properties.iter().map(|(_, value)| Path::new(value)));
    if let Main::Jar(path) | Main::Source(path) = &launch.main {
        inputs.push(path);
    }
    inputs
}

fn heap_config(flags: &Flags) -> gc::Config {
    gc::Config {
        max_bytes: flags.number(Flag::MaxHeapSize) as usize,
        initial_bytes: flags.number(Flag::InitialHeapSize) as usize,
        stress_bytes: flags.given_size(Flag::StressGC).map(|kib| kib << 10),
        verify: flags.is_on(Flag::VerifyHeap),
        marking_threads: flags.given_size(Flag::ParallelGCThreads).filter(|&count| count > 0),
        pause_goal: Duration::from_millis(flags.number(Flag::MaxGCPauseMillis) as u64),
        stress_moving: flags.is_on(Flag::StressCompaction),
        stress_marking: flags.is_on(Flag::StressConcurrentMark),
    }
}
