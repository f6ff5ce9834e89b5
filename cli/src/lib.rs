//! The `cortado` command: it reads the options, wires the VM's crates together and gives the exit status.
//!
//! As in `java`, there are two layers. `command_line` finds what to run and collects the VM's options in one spelling.
//! `options` applies them, and serves `libjvm.so` too, whose options come from another launcher.

mod command_line;
mod options;
mod start;
mod tools;
mod words;

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;

use command_line::Request;
use natives::{Jdk, Launch, Main};
use options::Options;
use runtime::arch::JavaFloatMode;
use runtime::threads::CurrentThread;
pub use start::DEFAULT_STACK_SIZE;

/// Does what the arguments ask, and gives the exit status.
pub fn run(arguments: Vec<OsString>) -> i32 {
    let status = match tools::run(&arguments) {
        Some(status) => status.into(),
        None => command_line::parse(arguments).and_then(execute).unwrap_or_else(|problem| {
            complain(&problem);
            1
        }),
    };
    let _ = std::io::stdout().flush();
    status
}

/// Makes a VM with the calling thread as its main thread, and boots the JDK, for a program that embeds it.
/// `launcher_home` is the JDK that holds that program, if one does. If it gives nothing, it has said why.
pub fn embed(
    launch: Launch,
    options: Vec<OsString>,
    ignore_unknown: bool,
    launcher_home: Option<&Path>,
) -> Option<CurrentThread> {
    let _mode = JavaFloatMode::enter();
    let thread = Options::read(launch, options, ignore_unknown).and_then(|options| {
        let named = options.launch.properties.iter().rfind(|(name, _)| name == "java.home");
        let home =
            named.map(|(_, home)| (home.as_ref(), "-Djava.home")).or(launcher_home.map(|home| (home, "the launcher")));
        let jdk = home.map_or_else(Jdk::find, |(home, origin)| Jdk::examine(home, origin));
        start::create(jdk.map_err(|error| error.to_string())?, &options)?;
        start::attach_main()
    });
    thread.inspect_err(|problem| complain(problem)).ok().filter(|thread| natives::start(thread))
}

fn complain(problem: &str) {
    runtime::report(format_args!("cortado: {}", inspect::printable(problem)));
}

fn execute(request: Request) -> Result<i32, String> {
    if let Some(stream) = request.help {
        stream.write(include_str!("help.txt"));
        return Ok(0);
    }
    // A preloaded library may have changed it, and threads inherit it.
    let _mode = JavaFloatMode::enter();
    let options = Options::read(request.launch, request.vm_options, false)?;
    let jdk = Jdk::find().map_err(|error| error.to_string())?;
    let version = version(&jdk);
    let show_version = || {
        if let Some(stream) = request.version {
            stream.write(&version);
        }
    };
    if options.launch.main != Main::None {
        show_version();
        return start::run(jdk, options);
    }
    let status = if options.launch.reports.is_empty() && options.launch.agents.is_empty() {
        0
    } else {
        start::run(jdk, options)?
    };
    show_version();
    Ok(status)
}

/// The first line has the form that scripts look for in the output of `java -version`.
fn version(jdk: &Jdk) -> String {
    let ours = env!("CARGO_PKG_VERSION");
    let theirs = jdk.version();
    let home = jdk.home().display();
    format!("openjdk version \"{theirs}\"\nCortado {ours}, on the class library in {home}\n")
}
