//! The `cortado` command: it reads the options, wires the VM's crates together and gives the exit status.

mod module_options;
mod options;
mod start;
mod tools;

use std::io::Write;

use options::Command;

fn main() {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let status = match tools::run(&arguments) {
        Some(status) => status.into(),
        None => options::parse(arguments).and_then(execute).unwrap_or_else(|problem| {
            runtime::report(format_args!("cortado: {}", inspect::printable(&problem)));
            1
        }),
    };
    let _ = std::io::stdout().flush();
    runtime::events::exit(status)
}

fn execute(command: Command) -> Result<i32, String> {
    let (text, to_stdout) = match command {
        Command::Run(options) => return start::run(*options),
        Command::Help { to_stdout } => (include_str!("help.txt").to_owned(), to_stdout),
        Command::Version { to_stdout } => (version()?, to_stdout),
    };
    // A reader that has gone away has seen enough.
    let _ = if to_stdout {
        std::io::stdout().write_all(text.as_bytes())
    } else {
        std::io::stderr().write_all(text.as_bytes())
    };
    Ok(0)
}

/// The first line has the form that scripts look for in the output of `java -version`.
fn version() -> Result<String, String> {
    let jdk = natives::Jdk::find().map_err(|error| error.to_string())?;
    let (ours, theirs, home) = (env!("CARGO_PKG_VERSION"), jdk.version(), jdk.home().display());
    Ok(format!("openjdk version \"{theirs}\"\nCortado {ours}, on the class library in {home}\n"))
}
