//! The `cortado` command.

mod tools;

use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    tools::run(&arguments).map_or(ExitCode::FAILURE, ExitCode::from)
}
