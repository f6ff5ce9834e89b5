//! The `cortado` command: it reads the options, wires the VM's crates together and gives the exit status.
//!
//! As in `java`, there are two layers. `command_line` finds what to run and collects the VM's options in one spelling.
//! `options` applies them, and serves `libjvm.so` too, whose options come from another launcher.

mod command_line;
mod home;
mod options;
mod sharing;
mod start;
mod tools;
mod words;

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;

use command_line::{Request, Stream};
use natives::{Jdk, Launch, Main, Report};
use options::Options;
use runtime::arch::JavaFloatMode;
use runtime::threads::CurrentThread;
pub use start::DEFAULT_STACK_SIZE;

/// Does what the arguments ask, and gives the exit status.
pub fn run(arguments: Vec<OsString>) -> i32 {
    let status = dispatch(arguments).unwrap_or_else(|problem| {
        complain(&problem);
        1
    });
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

fn dispatch(arguments: Vec<OsString>) -> Result<i32, String> {
    let started_from = home::of_process();
    let made_home = started_from.as_ref().map(|(home, _)| home.as_path());
    if let Some((home, tool)) = &started_from
        && let Some(line) = home::tools::command_line(home, tool, &arguments)?
    {
        return execute(command_line::parse_for_tool(line)?, made_home);
    }
    if let [option, rest @ ..] = &arguments[..]
        && option == "--make-home"
    {
        let [folder] = rest else { return Err("--make-home needs one folder after it".to_owned()) };
        Stream::Output.write(&home::make(folder.as_ref())?);
        return Ok(0);
    }
    match tools::run(&arguments) {
        Some(status) => Ok(status.into()),
        None => execute(command_line::parse(arguments)?, made_home),
    }
}

/// `made_home` is the one that the process was started from.
fn execute(request: Request, made_home: Option<&Path>) -> Result<i32, String> {
    if let Some(stream) = request.help {
        stream.write(include_str!("help.txt"));
        return Ok(0);
    }
    // A preloaded library may have changed it, and threads inherit it.
    let _mode = JavaFloatMode::enter();
    let mut options = Options::read(request.launch, request.vm_options, false)?;
    let jdk = made_home.map_or_else(Jdk::find, |home| Jdk::examine(home, "this `java`'s home"));
    let jdk = jdk.map_err(|error| error.to_string())?;
    let mut version = request.version.map(|stream| (stream, version(&jdk)));
    // What takes it for `java` expects all three of the JDK's lines.
    if let Some((stream, _)) = version.take_if(|_| made_home.is_some()) {
        options.launch.reports.push(Report::Version { to_stderr: stream == Stream::Error });
    }
    let show_version = || version.iter().for_each(|(stream, text)| stream.write(text));
    let Launch { main, reports, agents, .. } = &options.launch;
    if *main != Main::None || options.sharing == sharing::Sharing::Dump {
        show_version();
        return start::run(home::with_own_home(jdk), options);
    }
    let has_nothing_to_do = reports.is_empty() && agents.is_empty() && options.logs.is_empty();
    let status = if has_nothing_to_do { 0 } else { start::run(home::with_own_home(jdk), options)? };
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
