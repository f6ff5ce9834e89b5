//! Making a VM from the options, and running the program on its main thread.

use std::path::Path;

use monitoring::VmMonitoring;
use natives::{Jdk, JdkNatives, Launch, Main};
use runtime::Setup;
use runtime::events::Observer;
use runtime::threads::{self, CurrentThread};

use crate::options::Options;

pub const DEFAULT_STACK_SIZE: usize = 1 << 20;
const LARGEST_STACK_SIZE: usize = 1 << 30;
const HOT_CALLS: u32 = 2000;
/// A trip round a loop counts as this much less than a call.
const TRIPS_PER_CALL: u32 = 4;

/// Runs the program and gives its exit status. The error is one line for the user.
pub fn run(jdk: Jdk, options: Options) -> Result<i32, String> {
    create(jdk, &options)?;
    // The size of the process's first stack is the shell's to choose, so Java code runs on one of our own.
    let main = threads::spawn_os_thread("main", runtime::vm().options.stack_size, move || {
        let thread = attach_main()?;
        let compiles_everything = options.compile_everything && !options.interpret_only;
        Ok(natives::run(thread, &options.launch, |thread| {
            if compiles_everything {
                jit::compile_everything(thread)
            }
        }))
    });
    main.map_err(cannot_start)?.join().unwrap_or_else(|_| Err("the VM has failed".to_owned()))
}

pub fn create(jdk: Jdk, options: &Options) -> Result<(), String> {
    if !options.keep_file_limit {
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
    let stack_size = options.stack_size.unwrap_or(DEFAULT_STACK_SIZE);
    if stack_size > LARGEST_STACK_SIZE {
        return Err("-Xss is too large; a stack can have at most 1g".to_owned());
    }
    let monitoring = Box::new(VmMonitoring::default());
    let natives = JdkNatives::new(jdk, &options.launch, monitoring).map_err(|error| error.to_string())?;
    let (hot_calls, hot_loops) = match options.compile_threshold {
        None if options.jit.stress_jit => (1, 1),
        None => (HOT_CALLS, HOT_CALLS * TRIPS_PER_CALL),
        Some(calls) => (calls, calls.saturating_mul(TRIPS_PER_CALL)),
    };
    Ok(Setup {
        options: runtime::Options {
            heap: heap_config(options),
            stack_size,
            hot_calls,
            hot_loops,
            contended: options.contended,
            exit_on_out_of_memory: options.exit_on_out_of_memory,
            abort_on_out_of_memory: options.abort_on_out_of_memory,
            output_to_stderr: options.output_to_stderr,
            out_of_memory_commands: options.out_of_memory_commands.clone(),
            heap_dump_path: options.dump_on_out_of_memory.then(|| options.heap_dump_path.clone()),
        },
        interpreter: Box::new(interp::Interpreter::default()),
        compiler: (!options.interpret_only).then(|| Box::new(jit::Jit::new(options.jit.clone())) as _),
        natives: Box::new(natives),
        observers: observers(options)?,
        tools: Box::new(jvmti::Agents::default()),
    })
}

fn observers(options: &Options) -> Result<Vec<Box<dyn Observer>>, String> {
    let mut observers: Vec<Box<dyn Observer>> = Vec::new();
    if options.verbose_class || options.verbose_gc {
        observers.push(Box::new(inspect::VerboseLog::new(options.verbose_class, options.verbose_gc)));
    }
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

fn heap_config(options: &Options) -> gc::Config {
    let (max_bytes, initial_bytes) = options.heap_size.choose(options.launch.ignore_container);
    let defaults = gc::Config::with_max(max_bytes);
    gc::Config {
        max_bytes,
        initial_bytes,
        stress_bytes: options.stress_gc_bytes,
        verify: options.verify_heap,
        marking_threads: options.marking_threads,
        pause_goal: options.pause_goal.unwrap_or(defaults.pause_goal),
        stress_moving: options.stress_moving,
        stress_marking: options.stress_marking,
    }
}
